PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
FLOORS_VENV := .venv-floors
INTEGRATIONS_VENV := .venv-integrations

.PHONY: bench demo test test-floors test-integrations lint setup

demo: setup  ## Train an agent for two minutes, then measure it.
	$(BIN)/python train.py --out runs/demo --opponent greedy --learner batch_ppo --minutes 1.9 --overwrite
	$(BIN)/python evaluate.py runs/demo --against random greedy expert --matches 10000

test: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

bench: setup  ## Measure the speed beside other environments, and update docs/performance.md.
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	$(BIN)/python benchmarks/run.py

test-floors: $(FLOORS_VENV)/ready  ## The tests, with the oldest version allowed of each library.
	$(FLOORS_VENV)/bin/python -m pytest --numprocesses 2 --dist worksteal

# Linux only. Ray's start would contact outside hosts, so the tests get loopback and nothing else.
test-integrations: $(INTEGRATIONS_VENV)/ready  ## The TorchRL, Tianshou and RLlib examples.
	RAY_ENABLE_AUTO_CONNECT=0 unshare --map-root-user --net \
		$(INTEGRATIONS_VENV)/bin/python -m pytest tests/examples/libraries

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

setup: $(VENV)/ready

# torch goes first, in the version that we test with, or in any where a platform lacks that one.
$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet torch==2.13.0 || $(BIN)/python -m pip install --quiet torch
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

$(FLOORS_VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python tools/floors.py > $(@D)/floors.txt
	$(@D)/bin/python -m pip install --quiet --constraint $(@D)/floors.txt --editable ".[test]"
	touch $@

# Kept apart from the main one, since RLlib pins an older Gymnasium.
$(INTEGRATIONS_VENV)/ready: pyproject.toml examples/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet torch==2.13.0 || $(@D)/bin/python -m pip install --quiet torch
	$(@D)/bin/python -m pip install --quiet --editable . --requirement examples/requirements.txt pytest
	touch $@
