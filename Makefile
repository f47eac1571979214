PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: help setup packages demo test lint bench
.NOTPARALLEL:

help:
	@echo "make demo   compare three memory methods on MiniWoB, with a local model and no key"
	@echo "make test   run the tests"
	@echo "make lint   check style, types and the import rules"
	@echo "make bench  measure speed against other tools"
	@echo "make setup  only install: .venv, with vrl and its extras, and a browser"

packages:
	@$(PYTHON) scripts/install_packages.py

setup: packages
	@$(BIN)/python scripts/install_browser.py

demo: setup
	$(BIN)/vrl run examples/quickstart.toml
	@cat examples/quickstart/next.txt

test: setup
	$(BIN)/python -m pytest -n 2

lint: packages
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks
