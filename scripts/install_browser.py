"""See that MiniWoB has a Chromium: one that is here, else Playwright's, else the system's."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys

import psutil
from install_packages import say

from vrl_plugins_envs.chromium import fault, find_browser

DOWNLOAD_SECONDS = 300
PLAYWRIGHT = [sys.executable, "-m", "playwright"]
APT = ["apt-get", "install", "-y", "-qq", "--no-install-recommends"]
SYSTEM_COMMANDS = {
    "apt-get": [
        ["apt-get", "update", "-qq"],
        [*APT, "chromium-headless-shell"],
        [*PLAYWRIGHT, "install-deps", "chromium"],  # Ubuntu has no such package
        [*APT, "chromium"],
    ],
    "dnf": [["dnf", "install", "-y", "chromium"]],
    "pacman": [["pacman", "-S", "--noconfirm", "chromium"]],
    "zypper": [["zypper", "--non-interactive", "install", "chromium"]],
}


def main():
    if has_browser():
        return
    if named := os.environ.get("VRL_BROWSER"):
        sys.exit(f"VRL_BROWSER: {named!r} does not run. Name Chromium's executable, or unset it.")
    download()
    for command in system_commands():
        if has_browser():
            break
        say(f"There is no working Chromium yet. Running: {shlex.join(command)}")
        subprocess.run(command, stdout=subprocess.DEVNULL)
    if not has_browser():
        sys.exit(
            "Chromium could not be installed. Install it or Chrome yourself, set VRL_BROWSER to "
            "the executable if that is not on PATH, and run the same command again."
        )
    say(f"MiniWoB will use {find_browser()}.")


def has_browser():
    """A browser that VRL_BROWSER names is found even if it does not run."""
    browser = find_browser()
    return bool(browser) and not fault(browser)


def download():
    say("MiniWoB needs a working Chromium. Downloading Playwright's (about 100 MB).")
    process = psutil.Popen(
        [*PLAYWRIGHT, "install", "--only-shell", "chromium"],
        env={"PLAYWRIGHT_DOWNLOAD_CONNECTION_TIMEOUT": "10000", **os.environ},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        if process.wait(DOWNLOAD_SECONDS):
            say("The download failed.")
    except psutil.TimeoutExpired:
        say(f"The download did not finish in {DOWNLOAD_SECONDS} s.")
        for each in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()


def system_commands():
    manager = next(filter(shutil.which, SYSTEM_COMMANDS), None)
    if sys.platform != "linux" or not manager:
        return []
    if os.geteuid() == 0:
        return SYSTEM_COMMANDS[manager]
    sudo = ["sudo"] if sys.stdin.isatty() else ["sudo", "--non-interactive"]
    return [[*sudo, *command] for command in SYSTEM_COMMANDS[manager] if shutil.which("sudo")]


if __name__ == "__main__":
    main()
