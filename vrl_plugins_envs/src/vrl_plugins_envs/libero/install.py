"""What `vrl data fetch libero` does after its download: it makes the simulator's interpreter."""

import importlib.util
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from vrl_core import ConfigError, Download, Halt
from vrl_plugins_envs.workers import interpreter

COMMIT = "8f1084e"
REPOSITORY = Download(
    "LIBERO.zip",
    (f"https://github.com/Lifelong-Robot-Learning/LIBERO/archive/{COMMIT}.zip",),
    unpack=True,
)
"""The official repository, for its meshes and textures. No package of LIBERO's has them."""

NEWEST_PYTHON = (3, 12)
"""MuJoCo 3.2.3 and numpy 1 have no builds for a later one."""
SIMULATOR = ("hf-libero==0.1.6", "robosuite==1.4.1", "bddl==1.0.1")
"""These are installed without their dependencies, which are mostly for training."""
LIBRARIES = (
    "mujoco==3.2.3",
    "numpy<2",
    "cloudpickle",
    "easydict",
    "future",
    "gymnasium",
    "h5py",
    "matplotlib",
    "numba",
    "opencv-python-headless",
    "pillow",
    "pyyaml",
    "scipy",
    "termcolor",
)


def make_interpreter(folder: Path, say: Callable[[str], None]) -> Path:
    """Make `folder` a virtual environment with LIBERO. A second call finishes what is missing."""
    assets = next(folder.glob(f"LIBERO-{COMMIT}*/libero/libero/assets"), None)
    if assets is None:
        raise Halt(
            f"{folder / REPOSITORY.name} is not LIBERO's repository at {COMMIT}. Delete it and "
            "fetch again."
        )
    if not importlib.util.find_spec("uv"):
        raise ConfigError("LIBERO's interpreter is made with uv. Install it: pip install uv")
    python = interpreter(folder)
    if not python.exists():
        usable = sys.version_info[:2] <= NEWEST_PYTHON
        base = sys.executable if usable else ".".join(map(str, NEWEST_PYTHON))
        say(f"Making a virtual environment in {folder}, apart from vrl's own.")
        _uv(say, "venv", "--allow-existing", "--python", base, str(folder))
    say("Installing the simulator into it, about 1 GB.")
    _uv(say, "pip", "install", "--python", str(python), *LIBRARIES)
    _uv(say, "pip", "install", "--python", str(python), "--no-deps", *SIMULATOR)
    [package] = folder.glob("[Ll]ib/**/site-packages/libero/libero")
    link = package / "assets"
    say(f"Linking {link} to the repository's meshes and textures.")
    try:
        link.unlink(missing_ok=True)
        link.symlink_to(assets, target_is_directory=True)
    except OSError as error:
        raise Halt(f"cannot make the link: {error}. Copy {assets} there yourself.") from None
    return python


def _uv(say: Callable[[str], None], *arguments: str) -> None:
    say(f"  uv {shlex.join(arguments)}")
    if subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments]).returncode:
        raise Halt("uv failed, as it says above. The same command carries on from here.")
