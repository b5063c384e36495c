PYTHON ?= python3
# Where torch comes from. PyPI's build for Linux brings about 3 GB of CUDA, which nothing here needs.
TORCH_INDEX ?=
VENV := .venv
BIN := $(VENV)/bin
FLOORS_VENV := .venv-floors
INTEGRATIONS_VENV := .venv-integrations
# Python compiles what it imports, which is a small part of these libraries. It must keep that, or
# each of the tests' many processes would compile anew.
INSTALL := -m pip install --no-compile
unexport PYTHONDONTWRITEBYTECODE
PYTEST := -m pytest --numprocesses 2 --dist worksteal
FIGURES := ladder champion champion_tables attacks blocked_rounds hoarding demo replay_gain \
	review_quality own_network example_runs exact exact_speed exploitability_curves bots lobby jax_examples

.PHONY: bench demo docs figures lint setup test test-fast test-floors test-integrations

demo: setup  ## Train an agent for two minutes, then measure it.
	$(BIN)/maumau train --config demo --out runs/demo --overwrite
	$(BIN)/maumau evaluate runs/demo --against random greedy expert --matches 10000

test: setup
	$(BIN)/python $(PYTEST)

test-fast: setup  ## All but the slow tests, in about a minute.
	$(BIN)/python $(PYTEST) -m "not slow"

test-floors: $(FLOORS_VENV)/ready  ## The tests, with the oldest version allowed of each library.
	$(FLOORS_VENV)/bin/python $(PYTEST)

# Linux only. Ray's start would contact outside hosts, so the tests get loopback and nothing else.
test-integrations: $(INTEGRATIONS_VENV)/ready  ## The examples that need other libraries.
	RAY_ENABLE_AUTO_CONNECT=0 unshare --map-root-user --net \
		$(INTEGRATIONS_VENV)/bin/python -m pytest tests/examples/libraries

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: setup  ## Build the manual into site/.
	$(BIN)/python tools/update_docs.py
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

bench: setup  ## Measure the speed beside other environments, for docs/performance.md.
	$(BIN)/python $(INSTALL) --quiet --editable ".[bench]"
	$(BIN)/python benchmarks/run.py
	$(BIN)/python tools/update_docs.py

figures: demo  ## Measure the manual's other figures, in about four hours.
	for name in $(FIGURES); do $(BIN)/python benchmarks/$$name.py || exit; done
	$(BIN)/python tools/update_docs.py

setup: $(VENV)/ready

# torch goes first, in the version that we test with, or in any where a platform lacks that one.
define new_venv
	$(PYTHON) -m venv $(@D)
	@echo "Installing torch. For its small CPU build, see TORCH_INDEX in the README."
	$(@D)/bin/python $(INSTALL) $(TORCH_INDEX:%=--index-url %) torch==2.13.0 || \
		$(@D)/bin/python $(INSTALL) $(TORCH_INDEX:%=--index-url %) torch
endef

$(VENV)/ready: pyproject.toml
	$(new_venv)
	$(BIN)/python $(INSTALL) --quiet --editable ".[dev]"
	touch $@

$(FLOORS_VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python tools/floors.py > $(@D)/floors.txt
	$(@D)/bin/python $(INSTALL) --quiet --constraint $(@D)/floors.txt --editable ".[test]"
	touch $@

# Kept apart from the main one, since RLlib pins an older Gymnasium.
$(INTEGRATIONS_VENV)/ready: pyproject.toml examples/requirements.txt
	$(new_venv)
	$(@D)/bin/python $(INSTALL) --quiet --editable . --requirement examples/requirements.txt \
		mctx optax pytest pytest-timeout
	touch $@
