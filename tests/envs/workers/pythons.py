"""Other interpreters, for tests."""

import subprocess
import sys

import psutil

from tests.processes import has_ended
from vrl_plugins_envs.workers import interpreter


def make_python(folder, *packages):
    """A virtual environment that has these packages and nothing of ours."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    python = interpreter(folder)
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    if packages:
        subprocess.run([*uv, "pip", "install", "--python", python, *packages], check=True)
    return python


def workers_of(pid=None):
    """The worker processes that a process, by default this one, has started."""
    children = psutil.Process(pid).children()
    return [each for each in children if not has_ended(each) and "serve.py" in str(each.cmdline())]
