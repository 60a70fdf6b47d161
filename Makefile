PYTHON ?= python3
BIN := .venv/bin
COMPILE := $(BIN)/pip-compile --quiet --strip-extras --allow-unsafe --no-emit-index-url \
	--no-emit-find-links --no-emit-trusted-host --no-annotate

.PHONY: catalog install test quick lint fuzz locks

catalog: install  ## make catalog LIB=optax [ARGS="-n 2"]
	$(if $(LIB),,$(error Name a library: make catalog LIB=optax))
	$(BIN)/everycall scrape $(LIB) $(ARGS)

install: .venv/tool.installed

test: .venv/dev.installed
	$(BIN)/python -m tests.prerequisites
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

quick: .venv/dev.installed  ## the tests that need no framework, browser or download
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: .venv/dev.installed  ## make fuzz READER=dil [ARGS=-max_total_time=600]
	$(BIN)/pip install --quiet -r requirements/fuzz.in
	$(BIN)/python -m tests.fuzz $(READER) $(ARGS)

locks: export CUSTOM_COMPILE_COMMAND = make locks
locks: .venv/dev.installed
	$(COMPILE) $(ARGS) -o requirements/tool.txt pyproject.toml
	$(COMPILE) $(ARGS) -c requirements/tool.txt -o requirements/dev.txt requirements/dev.in

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "everycall needs Python 3.11 or later: pass PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/tool.installed: requirements/tool.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements/tool.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

.venv/dev.installed: requirements/dev.txt .venv/tool.installed
	$(BIN)/pip install --quiet -r requirements/dev.txt
	@touch $@
