"""A pytest plugin: `--sample SEED` imports every test file, and runs a test from many."""

import hashlib
from collections import defaultdict

MOST_TESTS = 60


def pytest_addoption(parser):
    parser.addoption("--sample", metavar="SEED", help=f"Run one test from {MOST_TESTS} files.")


def pytest_collection_modifyitems(config, items):
    if (seed := config.getoption("--sample")) is None:
        return

    def rank(name):
        return hashlib.sha256(f"{seed} {name}".encode()).digest()

    by_file = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("slow"):
            by_file[item.path].append(item)
    files = sorted(by_file, key=lambda path: rank(path.relative_to(config.rootpath).as_posix()))
    chosen = {min(by_file[path], key=lambda item: rank(item.nodeid)) for path in files[:MOST_TESTS]}
    items[:] = [item for item in items if item in chosen]
