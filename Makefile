PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv-oldest

# One process a core. With more threads than cores, torch would mostly wait.
ONE_THREAD := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST_OPTIONS ?= --numprocesses auto --maxprocesses 8 --dist loadfile

.PHONY: demo test test-oldest lint pytest bench reference

demo: .venv/installed
	$(BIN)/hyperloom demo --force

test: lint pytest

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/installed
	$(ONE_THREAD) $(BIN)/pytest $(PYTEST_OPTIONS)

test-oldest: $(OLDEST)/installed
	$(ONE_THREAD) $(OLDEST)/bin/pytest $(PYTEST_OPTIONS)

reference: .venv/installed
	$(BIN)/python docs/make_reference.py

bench: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/hgnn.py
	$(BIN)/python benchmarks/knn.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,plot,pretrained]"
	touch $@

# Every lower bound in pyproject.toml becomes a pin, except torch's, which is a download of gigabytes.
$(OLDEST)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(OLDEST)
	grep -oE '[[:alnum:]_.-]+>=[0-9.]+' pyproject.toml | grep -v '^torch>' | sed 's/>=/==/' \
		> $(OLDEST)/bounds.txt
	$(OLDEST)/bin/pip install --quiet --only-binary :all: --constraint constraints.txt \
		--constraint $(OLDEST)/bounds.txt --editable ".[test,plot,pretrained]"
	touch $@
