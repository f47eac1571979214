import sys

import pytest

from tests.envs.libero import stand_in


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-in")
    stand_in.install(folder)
    return folder


@pytest.fixture
def options(packages, monkeypatch):
    """The options of `libero` on the stand-in simulator, but for `policy`."""
    monkeypatch.setenv("PYTHONPATH", str(packages))
    return {"python": sys.executable, "suite": "libero_goal"}


@pytest.fixture
def renders(tmp_path, monkeypatch):
    """A function that tells how often both cameras have been drawn."""
    log = tmp_path / "renders"
    log.touch()
    monkeypatch.setenv("RENDER_LOG", str(log))
    return lambda: log.stat().st_size / 2
