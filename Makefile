PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint install

# Replays the suite. Pass pytest's options in ARGS, as in: make run ARGS="-k framing"
run: install
	$(BIN)/pytest $(ARGS)

test: install
	$(BIN)/pytest tests -n 2 $(ARGS)

lint: install node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npm run --silent lint

# Only the linters of the report's scripts need Node.
node_modules/installed: package.json
	npm install --silent --no-audit --no-fund
	touch $@

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
