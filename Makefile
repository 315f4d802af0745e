PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test lint dev

serve: .venv/installed
	$(BIN)/abreast serve $(ARGS)

test: dev
	$(BIN)/pytest $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dev: .venv/dev-installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

# SimulEval pins old releases of packages that we need new, so it comes without its dependencies.
.venv/dev-installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/pip install --quiet --no-deps simuleval==1.1.4
	touch $@ .venv/installed
