"""Put spaCy's English model, with which WebShop scores, into .venv. It is not on PyPI.

It comes from conda-forge where the machine has a client for that, and else from spaCy's makers.
If that fails, set-up goes on: the few tests that need the real model skip.
"""

import importlib.metadata
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import conda_forge
from install_packages import say

from vrl_plugins_envs.webshop.nouns import MODEL, MODEL_VERSION

SITE_PACKAGES = Path(sysconfig.get_path("purelib"))
DOWNLOAD_SECONDS = 120


def main():
    if is_installed():
        return
    say(f"Installing spaCy's {MODEL} for WebShop (13 MB).")
    installed = from_conda_forge() if conda_forge.CLIENT else from_its_makers()
    if not installed:
        say("It could not be had. Before using WebShop, run `vrl data fetch webshop --set tagger`.")


def is_installed():
    return any(importlib.metadata.distributions(name=MODEL))


def from_conda_forge():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "model")
        if not conda_forge.create(folder, "--no-deps", f"spacy-model-{MODEL}={MODEL_VERSION}"):
            return False
        for metadata in folder.rglob(f"{MODEL}-*.dist-info"):
            copy_tagger(SITE_PACKAGES, source=metadata.parent)
            return True
    return False


def from_its_makers():
    command = [sys.executable, "-m", "spacy", "download", f"{MODEL}-{MODEL_VERSION}", "--direct"]
    try:
        done = subprocess.run(command, capture_output=True, timeout=DOWNLOAD_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def copy_tagger(target, source=None):
    """Copy the model's package between site-packages folders, by default from this Python's."""
    if source is None:
        if not is_installed():
            return
        source = Path(importlib.metadata.distribution(MODEL).locate_file(""))
    # The package sorts before its metadata, so a copy that is cut short does not look installed.
    for folder in sorted(source.glob(f"{MODEL}*")):
        shutil.copytree(folder, Path(target, folder.name), dirs_exist_ok=True)


if __name__ == "__main__":
    main()
