PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint pytest bench

demo: .venv/installed
	$(BIN)/hyperloom demo --force

test: lint pytest

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# One process a core. With more threads than cores, torch would mostly wait.
pytest: .venv/installed
	OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile

bench: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/hgnn.py
	$(BIN)/python benchmarks/knn.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,plot,pretrained]"
	touch $@
