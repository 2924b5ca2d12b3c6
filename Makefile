PYTHON ?= python3
VENV ?= .venv
# Which torch: auto for this machine's hardware, or one of uv's --torch-backend, such as cpu.
TORCH ?= auto

BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt
# Each build of torch pins its own GPU libraries.
GPU_LIBRARIES := ^(cuda-|nvidia-|triton==)

.PHONY: demo install install-dev install-all test test-all lint format proto constraints

demo: install
	$(BIN)/wikkg demo

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("WikKG needs Python 3.11 to 3.14: make PYTHON=python3.13")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	@$(INSTALL) --torch-backend $(TORCH) torch 2> $(VENV)/torch.log \
		|| echo "PyTorch's own build could not be had (see $(VENV)/torch.log). Taking the ordinary one, which on Linux is larger."
	$(INSTALL) --editable .
	touch $@

install-dev: $(VENV)/installed-dev

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) --group dev
	touch $@

# With colbert-ai, Pyserini and bitsandbytes, for the slow tests and the benchmarks.
install-all: install-dev
	$(INSTALL) --editable '.[colbert,paper,pyserini]'

test: install-dev
	$(BIN)/pytest -m 'not slow'

test-all: install-all
	$(BIN)/pytest

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/protos.py --check

format: install-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

proto: install-dev
	$(BIN)/python scripts/protos.py

# Pins what pyproject.toml adds, and keeps the pins there are. Delete a line to upgrade a package.
constraints:
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --python-version 3.11.0 --all-extras --group dev \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt
	grep -Ev '$(GPU_LIBRARIES)' constraints.txt > constraints.new && mv constraints.new constraints.txt
