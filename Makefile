PYTHON ?= python3
BIN := .venv/bin
UV ?= $(BIN)/uv
PLUGINS := $(patsubst %/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml))
SOURCES := hemm_core $(wildcard plugins/*/hemm_plugin_*/)

.PHONY: demo test lint bench dist release-check

demo: .venv/demo.stamp
	$(BIN)/hemm run -m hf:HuggingFaceTB/SmolVLM-256M-Instruct -o processor.do_image_splitting=false \
		-t starter --metric accuracy --metric bartscore

test: .venv/all.stamp
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/all.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(SOURCES)
	$(BIN)/lint-imports

bench: .venv/all.stamp
	$(BIN)/python tests/benchmarks/run.py $(ONLY)

# uv builds each wheel from its source archive.
dist: | $(UV)
	rm -rf dist
	for package in . $(PLUGINS); do $(UV) build --quiet --no-create-gitignore --out-dir dist $$package || exit; done

release-check: .venv/all.stamp | $(UV)
	UV=$(abspath $(UV)) $(BIN)/pytest -m release

$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet uv

.venv/demo.stamp: pyproject.toml plugins/hf/pyproject.toml plugins/neural-metrics/pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e . -e plugins/hf -e plugins/neural-metrics
	touch $@

.venv/all.stamp: pyproject.toml $(PLUGINS:%=%/pyproject.toml) | $(BIN)/pip
	$(BIN)/pip install --quiet -e '.[test,lint]' $(PLUGINS:%=-e '%[test]')
	touch $@ .venv/demo.stamp
