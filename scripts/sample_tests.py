"""A pytest plugin: `--sample SEED` imports every test file, and runs one test from each."""

import hashlib
from collections import defaultdict

# These tests make environments of their own, so they say nothing about the one that runs them.
LEFT_OUT = {"test_installs.py"}


def pytest_addoption(parser):
    parser.addoption("--sample", metavar="SEED", help="Run one test from each file.")


def pytest_collection_modifyitems(config, items):
    if (seed := config.getoption("--sample")) is None:
        return

    def rank(item):
        return hashlib.sha256(f"{seed} {item.nodeid}".encode()).digest()

    by_file = defaultdict(list)
    for item in items:
        if item.path.name not in LEFT_OUT:
            by_file[item.path].append(item)
    items[:] = [min(tests, key=rank) for tests in by_file.values()]
