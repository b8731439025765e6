PYTHON ?= python3
BIN = .venv/bin
unexport PYTHONDONTWRITEBYTECODE  # Tests start many processes, and each would compile the source again.

.PHONY: install demo test lint pytest gpu-check

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/pomarium demo

test: install
	$(MAKE) --jobs 2 lint pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Three workers keep two cores busy, since tests wait on servers and browsers.
pytest: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist worksteal

gpu-check: install
	$(BIN)/python -m benchmarks.gpu_check
