import pytest

from vrl_core.runtime.play import leaks


@pytest.fixture(autouse=True)
def _no_rehearsal(request, monkeypatch):
    """Rehearsing the same plugins before each of these studies would take most of their time."""
    if "rehearsed" not in request.fixturenames:
        monkeypatch.setattr(leaks, "run_forked", lambda check, seconds: None)


@pytest.fixture
def rehearsed():
    """A test that asks for this has its plugins rehearsed, as every real study has."""
