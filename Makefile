PYTHON ?= python3
BIN := .venv/bin
# The release that the tests and benchmarks ran on. Set TORCH=torch for the newest.
TORCH ?= torch==2.13.0
# The tests start hundreds of processes, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test pytest lint litellm-packages litellm-env release-check

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) "$(TORCH)" --editable ".[dev]"
	$(BIN)/python -m compileall -q redteam attacks guards
	touch $@

demo: install
	$(BIN)/redteam demo

test:
	$(MAKE) --jobs 2 install litellm-packages
	$(MAKE) --jobs 2 lint pytest

pytest: litellm-env
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

litellm-packages:
	sh .ci/litellm-env packages

litellm-env: install
	sh .ci/litellm-env

release-check: install
	TORCH="$(TORCH)" sh .ci/release-check

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
