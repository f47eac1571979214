"""Finds a Chromium that works."""

import functools
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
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
_MACOS_APPS = ("Chromium", "Google Chrome", "Microsoft Edge")
_WINDOWS_PROGRAMS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
_ANSWER_SECONDS = 30


def find_browser() -> Path | None:
    """Return the Chromium that `$VRL_BROWSER` names, or else the first one found that runs."""
    if named := os.environ.get("VRL_BROWSER"):
        return _program(named)
    return next((program for program in _installed() if not fault(program)), None)


def require_browser(setting: Path | None) -> Path:
    """Return the Chromium that the option `browser` names, or else any. Raise if there is none."""
    found = _program(setting) if setting else find_browser()
    if found:
        return found
    if named := setting or os.environ.get("VRL_BROWSER"):
        raise ConfigError(
            f"{'browser' if setting else 'VRL_BROWSER'}: there is no program at {str(named)!r}. "
            "Give the path of Chromium or Chrome, or leave this unset."
        )
    broken = "".join(f"\n  {program} does not run: {fault(program)}" for program in _installed())
    raise ConfigError(
        "browser: MiniWoB needs Chromium, and none that works was found. "
        f"Run `{sys.executable} -m playwright install chromium --with-deps`, install Chrome or "
        f"Chromium, or set `browser` or VRL_BROWSER to its path.{broken}"
    )


def fault(program: Path) -> str | None:
    """Return why the program cannot be used, or None if it tells its version.

    Ubuntu's `chromium-browser` is a stub that fails where there is no snap, as in Docker and WSL,
    and a downloaded browser fails where the system lacks its libraries.
    """
    if platform.system() == "Windows":  # There, `--version` opens a window.
        return None
    try:
        _ask_version(program)
    except subprocess.CalledProcessError as error:
        return " ".join(error.stderr.split())[:300] or f"it exits with status {error.returncode}"
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return None


@functools.cache
def _ask_version(program: Path) -> None:
    """Run `program --version`. Only a success is cached, so a browser that is mended is found."""
    subprocess.run(
        [program, "--version"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=_ANSWER_SECONDS,
        check=True,
    )


def _installed() -> Iterator[Path]:
    """Yield the browsers on PATH, then Playwright's downloads, then the desktop's applications."""
    yield from filter(None, map(_program, _NAMES))
    yield from filter(None, map(_program, _downloaded()))
    yield from filter(None, map(_program, _applications()))


def _program(name: str | Path) -> Path | None:
    found = shutil.which(Path(name).expanduser())
    return Path(found) if found else None


def _downloaded() -> list[Path]:
    """Return where Playwright puts its downloads, the lighter build first."""
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        return []

    def ask() -> Path:
        with sync_playwright() as playwright:
            return Path(playwright.chromium.executable_path)

    with ThreadPoolExecutor(1) as thread:  # The sync API refuses a thread with a running loop.
        full = thread.submit(ask).result()
    # Playwright does not say where the headless shell is, but it is beside the full build.
    for folder in full.parents:
        if (revision := folder.name.removeprefix("chromium-")).isdigit():
            shells = folder.parent.glob(f"chromium_headless_shell-{revision}/*/*headless?shell*")
            return [*sorted(shells), full]
    return [full]


def _applications() -> list[Path]:
    """Return where the installers of macOS and Windows put browsers, which is not on PATH."""
    if platform.system() == "Darwin":
        folders = [Path("/Applications"), Path.home() / "Applications"]
        programs = [f"{app}.app/Contents/MacOS/{app}" for app in _MACOS_APPS]
    elif platform.system() == "Windows":
        variables = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
        folders = [Path(os.environ[name]) for name in variables if name in os.environ]
        programs = list(_WINDOWS_PROGRAMS)
    else:
        return []
    return [folder / program for program in programs for folder in folders]
