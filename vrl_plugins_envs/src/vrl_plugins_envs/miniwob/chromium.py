"""Where the browser is."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from vrl_core import ConfigError

_NAMES = (
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
    "chrome",
)


def find_browser() -> Path | None:
    """The Chromium named by `$VRL_BROWSER`, else one on PATH, else Playwright's own download."""
    if named := os.environ.get("VRL_BROWSER"):
        return _program(named)
    return next(filter(None, map(_program, _NAMES)), None) or _downloaded()


def require_browser(setting: Path | None) -> Path:
    if found := _program(setting) if setting else find_browser():
        return found
    if named := setting or os.environ.get("VRL_BROWSER"):
        raise ConfigError(
            f"{'browser' if setting else 'VRL_BROWSER'}: there is no program at {str(named)!r}. "
            "Give the path of Chromium or Chrome, or leave this unset."
        )
    raise ConfigError(
        "browser: MiniWoB needs Chromium, and none was found. "
        f"Run `{sys.executable} -m playwright install chromium`, install your system's "
        "chromium-headless-shell or chromium package, or set `browser` or VRL_BROWSER to its path."
    )


def _program(name: str | Path) -> Path | None:
    found = shutil.which(Path(name).expanduser())
    return Path(found) if found else None


def _downloaded() -> Path | None:
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        return None

    def ask() -> Path:
        with sync_playwright() as playwright:
            return Path(playwright.chromium.executable_path)

    with ThreadPoolExecutor(1) as thread:  # the sync API refuses a thread with a running loop
        full = thread.submit(ask).result()
    # The headless shell is the lighter build, and Playwright does not say where it puts that.
    for folder in full.parents:
        if (revision := folder.name.removeprefix("chromium-")).isdigit():
            shells = folder.parent.glob(f"chromium_headless_shell-{revision}/*/*headless?shell*")
            return next(filter(None, map(_program, [*sorted(shells), full])), None)
    return _program(full)
