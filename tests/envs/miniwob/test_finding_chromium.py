"""The browser that is found is one that runs."""

import platform
import sys

import pytest

from vrl_core import ConfigError
from vrl_plugins_envs.miniwob import MiniWoB, find_browser

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a machine is imitated on Linux")

UBUNTUS_STUB = "echo 'Command chromium-browser requires the chromium snap' >&2; exit 1"


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Puts a program on a machine that has no browser."""
    monkeypatch.delenv("VRL_BROWSER", raising=False)
    for variable in ("PATH", "HOME", "PLAYWRIGHT_BROWSERS_PATH", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(tmp_path))

    def install(name, script="echo Chromium 140"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    return install


def test_a_stub_is_passed_over_for_a_browser_that_runs(install):
    install("chromium-browser", UBUNTUS_STUB)
    install("chromium").write_bytes(b"\0 a program for another processor")
    chrome = install("google-chrome")
    assert find_browser() == chrome


def test_a_stub_alone_is_refused_in_its_own_words_until_it_is_mended(install):
    stub = install("chromium-browser", UBUNTUS_STUB)
    with pytest.raises(ConfigError, match=r"(?s)playwright install.*does not run: .*chromium snap"):
        MiniWoB().check()
    install("chromium-browser")
    assert find_browser() == stub


@pytest.mark.parametrize(
    ("system", "place"),
    [
        ("Darwin", "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
        ("Windows", "Google/Chrome/Application/chrome.exe"),
    ],
)
def test_an_application_is_found_though_it_is_not_on_path(install, monkeypatch, system, place):
    chrome = install(place)
    monkeypatch.setattr(platform, "system", lambda: system)
    assert find_browser() == chrome
