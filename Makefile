# Each target makes the environment that it needs. Only the development one holds PyTorch.
PYTHON ?= python3
DEMO := .venv-demo
DEV := .venv

.PHONY: demo test lint

demo: $(DEMO)/installed
	$(DEMO)/bin/wirelex demo

# Numba checks no bounds unless asked, and the parsers' fuzz tests rely on it. One thread trains the same on any machine.
test: $(DEV)/installed
	NUMBA_BOUNDSCHECK=1 OMP_NUM_THREADS=1 $(DEV)/bin/pytest $(TESTS)

lint: $(DEV)/installed
	$(DEV)/bin/ruff check
	$(DEV)/bin/ruff format --check
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

$(DEMO)/installed: pyproject.toml
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/python -m pip install --quiet --editable .
	touch $@

$(DEV)/installed: pyproject.toml constraints.txt
	test -x $(DEV)/bin/pip || $(PYTHON) -m venv $(DEV)
	$(DEV)/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[train,dev]'
	touch $@
