PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo example test quick lint install

# With pytest's options in ARGS, as in make run ARGS="-k framing", it replays the demo alone.
run: $(if $(ARGS),,example) demo

demo: install
	$(BIN)/pytest $(ARGS)

# The accepted prompt passes. The friendly one is meant to fail the gate, which is exit code 1.
example: install
	$(BIN)/pytest examples/refunds -q
	$(BIN)/pytest examples/refunds -q --sway-target friendly --tb=no; test $$? -eq 1
	cd examples/refunds && ../../$(BIN)/unswayed blame

# With no bytecode, each process that a test starts would compile every module again.
test: install
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest tests -n 2 $(ARGS)

quick:
	$(MAKE) test ARGS="--quick $(ARGS)"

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
