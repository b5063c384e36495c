PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: bench demo test lint setup

demo: setup  ## Train an agent for two minutes, then measure it.
	$(BIN)/python train.py --out runs/demo --opponent greedy --minutes 1.9 --overwrite
	$(BIN)/python evaluate.py runs/demo --against random greedy expert --matches 10000

test: setup
	$(BIN)/python -m pytest --numprocesses 2

bench: setup  ## Measure the speed beside other environments, and update docs/performance.md.
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	$(BIN)/python benchmarks/run.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: $(VENV)/ready

# torch goes first, in the version that we test with, or in any where a platform lacks that one.
$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet torch==2.13.0 || $(BIN)/python -m pip install --quiet torch
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
