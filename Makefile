PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet
SERVED := .venv/share/jupyter/labextensions/pipeline-magic

.PHONY: demo lab test lint bench bundle lint-panel

demo: .venv/installed
	$(BIN)/python notebooks/show.py notebooks/spaceflights.ipynb

lab: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter-lab notebooks/spaceflights.ipynb --ServerApp.root_dir=. $(ARGS)

test: .venv/installed
	$(BIN)/python -m pytest -n auto --dist loadgroup $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

# Only these two need Node.
bundle: .venv/installed labextension/node_modules/.package-lock.json
	cd labextension && PATH="$(CURDIR)/$(BIN):$$PATH" npm run build

lint-panel: labextension/node_modules/.package-lock.json
	cd labextension && npm run lint

labextension/node_modules/.package-lock.json: labextension/package-lock.json
	cd labextension && npm ci --ignore-scripts

# pip copies the bundle even for an editable install. A link serves the current one.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	rm -rf $(SERVED)
	$(INSTALL) --editable '.[test,lint]'
	rm -rf $(SERVED)
	ln -s ../../../../labextension/prebuilt $(SERVED)
	touch $@
