# `make run` and `make test` set up .venv on first use. PYTHON must be 3.11 to 3.14.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-fast lint wheel

run: .venv/installed
	$(BIN)/stereoviz serve $(if $(PORT),--port $(PORT))

test: .venv/installed-dev
	$(BIN)/pytest

test-fast: .venv/installed-dev
	HF_HUB_OFFLINE=1 $(BIN)/pytest -m "not (browser or download or slow)"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/installed-dev
	$(BIN)/python -m build --wheel

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -I stereoviz/cli/platform_check.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_FLAGS) --requirement requirements.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install $(PIP_FLAGS) --requirement requirements-dev.txt
	touch $@
