PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCHMARKS ?= haaqi scoring features enhance ratings esr listening scale

.PHONY: demo test lint benchmark test-setup

demo: $(VENV)/.core
	$(BIN)/clarity-kit demo

test: test-setup
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

test-setup: $(VENV)/.test

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.benchmark
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@

$(VENV)/.lint: $(VENV)/.test
	$(BIN)/pip install --quiet --editable ".[lint]"
	touch $@

# The peers. pyclarity's HAAQI and NAL-R need few of its 27 dependencies.
$(VENV)/.benchmark: $(VENV)/.test
	$(BIN)/pip install --quiet librosa pyflac
	$(BIN)/pip install --quiet --no-deps pyclarity==0.9.0
	touch $@
