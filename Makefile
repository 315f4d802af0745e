PYTHON ?= python3
BIN := .venv/bin
PACKAGING := pyproject.toml hatch_build.py $(wildcard models/abreast_models/kernels/*.[ch])
FLOORS := .venv/floors
AGENTS := .venv/agents
# Only the new versions in .venv have these plugins for pytest.
NEW_PLUGINS := -p no:platformdirs -p no:huggingface_hub
# The tests start many Python processes, and without cached bytecode each compiles Abreast again.
# They also wait for those processes, so two cores can keep three workers busy.
pytest = OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(1)/python -m pytest --numprocesses 3 --dist loadfile $(ARGS)

.PHONY: serve test agents firefox floors lint dev

serve: .venv/installed
	$(BIN)/abreast serve $(ARGS)

test: dev
	$(call pytest,$(BIN))

# LiveKit and Pipecat pin many packages, so they get an environment of their own.
agents: dev
	$(PYTHON) -m venv $(AGENTS)
	$(AGENTS)/bin/pip install --quiet --upgrade --requirement tests/agents/requirements.txt
	AGENTS_PYTHON=$(AGENTS)/bin/python $(BIN)/pytest tests/agents/check_frameworks.py

# From 1.65 on, Playwright sends a command that Firefox ESR 153 does not know.
firefox: dev
	$(BIN)/pip install --quiet --upgrade --target .venv/firefox "playwright==1.64.*"
	TEST_BROWSER=firefox PYTHONPATH=.venv/firefox $(BIN)/pytest tests/server/web $(ARGS)

# The server's requirements are the oldest that it allows. The tests' own tools come from .venv.
floors: dev
	$(PYTHON) -m venv --clear $(FLOORS)
	$(BIN)/python tests/support/floors.py > $(FLOORS)/requirements.txt
	$(FLOORS)/bin/pip install --quiet --requirement $(FLOORS)/requirements.txt --editable .
	realpath .venv/lib/*/site-packages > $$(realpath $(FLOORS)/lib/*/site-packages)/tools.pth
	$(call pytest,$(FLOORS)/bin) $(NEW_PLUGINS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dev: .venv/dev-installed tests/node/node_modules

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: $(PACKAGING) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[voice]"
	touch $@

# SimulEval pins old releases of packages that we need new, so it comes without its dependencies.
.venv/dev-installed: $(PACKAGING) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/pip install --quiet --no-deps simuleval==1.1.4
	touch $@ .venv/installed

# Without npm, the tests that need these are skipped.
tests/node/node_modules: tests/node/package.json
	if command -v npm >/dev/null; then npm install --silent --no-package-lock --prefix tests/node && touch $@; fi
