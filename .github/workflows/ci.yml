name: CI

on: [push, pull_request]

permissions:
  contents: read

env:
  CI: "false" # Skip the tests whose browser or compiler a runner lacks.

jobs:
  with-make:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: make test
      - run: make lint
      - run: make docs
      - run: make demo

  windows:
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: pip install -e ".[test]"
      - run: maumau train --config demo --out runs/demo
      - run: maumau evaluate runs/demo --against greedy expert
      - run: python -m pytest
