PYTHON ?= python3
BIN := .venv/bin
# Three for every two cores, since the tests often wait for a process or the disk.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) '*' 3 / 2)
# The tests start hundreds of interpreters, each of which would compile the gate anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint self-check schemas

demo: .venv/ready
	$(BIN)/tracegate demo

# Sandboxed processes cannot write bytecode, so it is made for them.
test: .venv/ready
	$(BIN)/python -m compileall -q validation
	$(BIN)/pytest -q -n $(WORKERS) --dist worksteal

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

self-check: .venv/ready
	scripts/self-check/run

schemas: .venv/ready
	$(BIN)/python tests/docs/schemas.py

.venv/ready: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tracegate needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
