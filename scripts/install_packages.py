"""Make .venv, with vrl, its extras and the development tools. It needs only Python.

pip does the installing, so its settings (indexes, certificates, constraints) all apply.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "installed-by-make"
PIP = [PYTHON, "-m", "pip", "--disable-pip-version-check"]
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def main():
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("vrl needs Python 3.11 or newer. Name one, as in: make demo PYTHON=python3.12")
    wanted = fingerprint()
    if PYTHON.exists() and STAMP.exists() and STAMP.read_text() == wanted:
        return
    make_venv()
    if sys.platform == "linux" and not succeeds(*PIP, "show", "torch") and not has_gpu():
        install_cpu_torch()
    say("Installing vrl, its extras and the development tools into .venv. It takes a few minutes.")
    if not install(*requirements()):
        sys.exit("pip failed, as it says above. The same command carries on from here.")
    STAMP.write_text(wanted)


def fingerprint():
    """It changes with the dependencies, and when the clone is moved."""
    files = [Path(__file__), ROOT / "pyproject.toml", *sorted(ROOT.glob("*/pyproject.toml"))]
    return hashlib.sha256(repr([ROOT, *map(Path.read_bytes, files)]).encode()).hexdigest()


def make_venv():
    if succeeds(*PIP, "--version"):
        return
    say(f"Making .venv with Python {sys.version.split()[0]}.")
    if subprocess.run([sys.executable, "-m", "venv", VENV]).returncode:
        sys.exit("Python could not make .venv. On Debian and Ubuntu, install python3-venv.")


def has_gpu():
    return bool(shutil.which("nvidia-smi")) and succeeds("nvidia-smi", "--list-gpus")


def install_cpu_torch():
    """On Linux, PyPI's torch brings gigabytes of CUDA libraries with it."""
    local = project("vrl_plugins_models")["project"]["optional-dependencies"]["local"]
    [torch] = [requirement for requirement in local if requirement.startswith("torch")]
    sources = {"pip's own sources": [], TORCH_CPU_INDEX: ["--index-url", TORCH_CPU_INDEX]}
    for source, options in sources.items():
        say(f"There is no NVIDIA GPU. Looking for a CPU build of torch in {source}.")
        ask = [*PIP, "index", "versions", "torch", "--retries=1", "--timeout=15", *options]
        offered = subprocess.run(ask, capture_output=True, text=True).stdout
        if newest := re.search(r"[\d.]+\+cpu\b", offered):
            say(f"Installing torch {newest[0]}.")
            if install("--no-deps", torch, f"torch=={newest[0]}", *options):
                return
    say("None was to be had, so pip will take the usual build, which may be several gigabytes.")


def requirements():
    """Every package by its folder, so that none of their names is looked up in an index."""
    root = project(".")
    for folder in [*root["tool"]["uv"]["workspace"]["members"], "."]:
        extras = project(folder)["project"].get("optional-dependencies", {})
        yield f"--editable=./{folder}" + (f"[{','.join(sorted(extras))}]" if extras else "")
    yield from root["dependency-groups"]["dev"]
    yield "uv"  # the benchmarks install their peers with it


def project(folder):
    import tomllib

    return tomllib.loads((ROOT / folder / "pyproject.toml").read_text(encoding="utf-8"))


def install(*arguments):
    return subprocess.run([*PIP, "install", "-qq", *arguments], cwd=ROOT).returncode == 0


def succeeds(*command):
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def say(text):
    print(f"==> {text}", flush=True)


if __name__ == "__main__":
    main()
