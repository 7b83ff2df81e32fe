PYTHON ?= python3
VENV ?= .venv
REPO ?= .
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
EXTRAS := api,otel,temporal,dev
export REPO

.PHONY: install audit demo test test-marked lint bench cluster constraints

install: $(VENV)/.base

# REPO comes through the environment, so that any path is safe. ARGS are more flags.
audit: $(VENV)/.base
	@$(BIN)/handrail audit "$$REPO" $(ARGS)

demo: $(VENV)/.base
	@$(BIN)/python examples/demo/run.py

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto

# Needs Node 20, Chromium, bubblewrap, promtool and iproute2: see .ci/run.
test-marked: $(VENV)/.dev
	scripts/install-agents.sh
	scripts/install-servers.sh
	scripts/install-runners.sh
	scripts/install-managers.sh
	scripts/install-linters.sh
	scripts/loopback-only.sh $(BIN)/pytest -q -n 2 -m "real_cli or browser"
	$(BIN)/pytest -q -n 2 -m "real_runner or system_tool or slow"
	$(BIN)/pytest -q -m "server or install"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python bench/speed.py $(ARGS)
	$(BIN)/python bench/checkouts.py
	$(BIN)/python bench/checkpoints.py
	$(BIN)/python bench/relay.py

cluster: $(VENV)/.dev
	scripts/install-servers.sh
	$(BIN)/python scripts/dev-cluster.py

# Needs uv.
constraints:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate pyproject.toml -o constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Handrail needs Python 3.11 or newer. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e '.[$(EXTRAS)]'
	@touch $@ $(VENV)/.base

$(VENV)/.bench: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e '.[bench]'
	@touch $@ $(VENV)/.base
