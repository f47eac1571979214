"""Install from conda-forge, on a machine that has a client for it. No machine needs to."""

import shutil
import subprocess

CLIENT = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def create(folder, *packages):
    """Make a conda environment in `folder`, and return whether that worked."""
    shutil.rmtree(folder, ignore_errors=True)
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    command = [CLIENT, "create", "--prefix", folder, *options, *packages]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        shutil.rmtree(folder, ignore_errors=True)
        return False
    return True
