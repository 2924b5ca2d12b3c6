PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed

.PHONY: demo install install-all test test-all lint format proto constraints

demo: install
	$(BIN)/wikkg demo

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("WikKG needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable '.[dev]'
	touch $@

# With colbert-ai, Pyserini and bitsandbytes, for the slow tests and the benchmarks.
install-all: install
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable '.[dev,colbert,paper,pyserini]'

test: install
	$(BIN)/pytest -m 'not slow'

test-all: install-all
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/protos.py --check

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

proto: install
	$(BIN)/python scripts/protos.py

# Pins what pyproject.toml adds, and keeps the pins there are. Delete a line to upgrade a package.
constraints:
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --all-extras --no-header --no-annotate pyproject.toml --output-file constraints.txt
