PYTHON ?= python3
# Many tests wait for a process or a deadline, so three workers keep two cores busy.
WORKERS ?= 3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: help setup packages demo test test-slow test-all simulators versions lint bench
.NOTPARALLEL:

help:
	@echo "make demo        compare three memory methods on MiniWoB, with a local model and no key"
	@echo "make test        run the tests"
	@echo "make test-slow   run the slow tests: installs, Ray, Firefox, and the longer studies"
	@echo "make test-all    run both, with the long sweeps whole, where make test takes samples"
	@echo "make simulators  test against the real BrowserGym and LIBERO (installs 3 GB)"
	@echo "make versions    run a sample with the lowest versions, Python 3.11.2 and the newest Python"
	@echo "                 (TESTS=tests runs them all; ONLY=lowest, debian or newest picks one)"
	@echo "make lint        check style, types and the import rules"
	@echo "make bench       measure speed against other tools"
	@echo "make setup       only install: .venv, with vrl and its extras, a browser and a tagger"

packages:
	@$(PYTHON) scripts/install_packages.py

setup: packages
	@$(BIN)/python scripts/install_browser.py
	@$(BIN)/python scripts/install_tagger.py

demo: setup
	$(BIN)/vrl run examples/quickstart.toml
	@cat examples/quickstart/next.txt

test: setup
	$(BIN)/python -m pytest -n $(WORKERS) -m "not slow"

test-slow: setup
	$(BIN)/python -m pytest -n $(WORKERS) -m slow

test-all: setup
	VRL_EXHAUSTIVE=1 $(BIN)/python -m pytest -n $(WORKERS)

simulators: setup
	$(BIN)/python -m pytest tests/simulators

versions: setup
	$(BIN)/python scripts/check_versions.py $(addprefix --only=,$(ONLY)) $(TESTS)

lint: packages
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks
