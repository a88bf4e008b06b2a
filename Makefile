PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
# In this mode rpy2 installs without R, and finds R when it is first used.
export RPY2_CFFI_MODE := ABI

.PHONY: setup demo test lint bench stress pins

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(INSTALL) --python $(BIN)/python --constraint constraints.txt --editable ".[dev,r,dask]"
	touch $@

demo: setup
	$(BIN)/python examples/demo.py

test: setup
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv-peers/.installed: benchmarks/peers.txt .venv/.installed
	test -x .venv-peers/bin/python || $(PYTHON) -m venv .venv-peers
	$(INSTALL) --python .venv-peers/bin/python --requirement benchmarks/peers.txt
	touch $@

# One suite alone: make bench SUITES=pipeline
SUITES ?= $(filter-out harness% stress,$(basename $(notdir $(wildcard benchmarks/*.py))))
bench: .venv-peers/.installed
	for suite in $(SUITES); do $(BIN)/python benchmarks/$$suite.py || exit; done

stress: setup
	$(BIN)/python benchmarks/stress.py --kills 200
	$(BIN)/python benchmarks/stress.py --kills 0 --runs 1000 --cells 10000

pins: setup
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate --output-file constraints.txt pyproject.toml
