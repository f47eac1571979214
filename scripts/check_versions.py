"""Run tests with the lowest declared versions, on Debian 12's Python, and on the newest Python.

    make versions                          a sample of the tests, in each of the three
    make versions TESTS=tests              all the tests
    make versions ONLY=lowest TESTS="tests/core -x"

What is installed is read from the pyproject.toml files: every extra but those that need torch.
Each environment is kept under .venv/versions, and is made again when those files change.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass

import conda_forge
from install_packages import ROOT, VENV, fingerprint, project, say, succeeds
from install_tagger import copy_tagger
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from vrl_plugins_envs.chromium import find_browser

HOME = VENV / "versions"
UV = [sys.executable, "-m", "uv"]
PROGRAM = "Scripts/python.exe" if os.name == "nt" else "bin/python"
LINTERS = ("import-linter", "mypy", "ruff", "types-")
MEMBERS = project(".")["tool"]["uv"]["workspace"]["members"]
OLDEST = project(".")["project"]["requires-python"].removeprefix(">=")


@dataclass(frozen=True)
class Target:
    python: str | None
    """The versions of Python that will do. None stands for the newest that can be installed."""
    resolution: str = "highest"


TARGETS = {
    "lowest": Target(f"=={OLDEST}.*", "lowest-direct"),
    "debian": Target(">=3.11,<=3.11.2"),
    "newest": Target(None),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=TARGETS)
    options, tests = parser.parse_known_args()
    if browser := find_browser():
        # Another version of Playwright would not find the browser that `make setup` downloaded.
        os.environ["VRL_BROWSER"] = str(browser)
    results = {}
    for name in options.only or TARGETS:
        started = time.monotonic()
        python = environment(name)
        say(f"{name}: testing on {output(python, '--version')}.")
        sample = ["-p", "scripts.sample_tests", f"--sample={name}"]
        command = [python, "-m", "pytest", "-q", "-n", "2", *(tests or sample)]
        passed = subprocess.run(command, cwd=ROOT).returncode == 0
        results[name] = passed, time.monotonic() - started
    for name, (passed, seconds) in results.items():
        say(f"{name}: {'passed' if passed else 'FAILED'} in {seconds:.0f} s.")
    if not all(passed for passed, _ in results.values()):
        sys.exit(1)


def environment(name):
    """Return the Python of the target's environment, which is made if it is out of date."""
    folder, target = HOME / name, TARGETS[name]
    python, stamp = folder / PROGRAM, folder / "installed-by-make"
    wanted = f"{fingerprint()} {target}"
    if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
        say(f"{name}: making {folder.relative_to(ROOT)}.")
        shutil.rmtree(folder, ignore_errors=True)
        run(*UV, "venv", "-q", "--no-project", "--python", find_python(name, target.python), folder)
        install(python, target)
        stamp.write_text(wanted)
    copy_tagger(output(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    return python


def find_python(name, versions):
    """Take a Python that is on the machine, else conda-forge's, else the one that uv downloads."""
    search = [*UV, "python", "find", "--system", "--no-project"]
    if versions and (found := output(*search, versions)):
        return found
    folder = HOME / f"{name}-python"
    from_conda = folder / ("python.exe" if os.name == "nt" else "bin/python")
    if conda_forge.CLIENT:
        if not (from_conda.exists() or conda_forge.create(folder, f"python{versions or ''}")):
            sys.exit(f"conda-forge gave no Python {versions or ''}, as it says above.")
        return from_conda
    request = versions or "cpython"
    run(*UV, "python", "install", "--no-bin", "--install-dir", folder, request)
    return output(*search, "--managed-python", request, UV_PYTHON_INSTALL_DIR=str(folder))


def install(python, target):
    pip = [*UV, "pip", "install", "-q", "--no-config", "--python", python]
    declared = []
    for name, needed in dependencies():
        is_extra = name.endswith("]")
        # Some libraries take months to publish wheels for a new Python.
        if is_extra and target.python is None and not succeeds(*pip, "--dry-run", *needed):
            say(f"{name} cannot be installed on this Python yet, and is left out.")
        else:
            declared += needed
    run(*pip, f"--resolution={target.resolution}", *declared)
    versions = installed(python)
    # The tools of the tests may be of any version, but must not move what is under test.
    held = python.parent.parent / "held.txt"
    held.write_text("".join(f"{name}=={version}\n" for name, version in versions.items()))
    dev = project(".")["dependency-groups"]["dev"]
    tools = [each for each in dev if not each.startswith(LINTERS)]
    run(*pip, "--constraints", held, "pip", "uv", *tools)
    run(*pip, "--no-deps", *(f"--editable={ROOT / member}" for member in MEMBERS))
    if target.resolution != "highest":
        say_which_floors_were_not_reached(map(Requirement, declared), versions)


def dependencies():
    """Yield each of our packages, and each extra without torch, with what it needs from others."""
    projects = [project(member)["project"] for member in MEMBERS]
    ours = {each["name"] for each in projects}
    for each in projects:
        groups = {each["name"]: each["dependencies"]}
        for extra, needed in each.get("optional-dependencies", {}).items():
            groups[f"{each['name']}[{extra}]"] = needed
        for name, needed in groups.items():
            names = {text: Requirement(text).name for text in needed}
            others = [text for text in needed if names[text] not in ours]
            if others and "torch" not in names.values():
                yield name, others


def installed(python):
    lines = output(*UV, "pip", "freeze", "--python", python).splitlines()
    return dict(line.split("==") for line in lines)


def say_which_floors_were_not_reached(declared, versions):
    for requirement in dict.fromkeys(declared):
        version = versions.get(canonicalize_name(requirement.name))
        floors = [each.version for each in requirement.specifier if each.operator in (">=", "==")]
        if version and Version(version) not in map(Version, floors):
            say(f"{requirement} is tested with {version}, the lowest that installs. Declare that.")


def run(*command):
    if subprocess.run(command, cwd=ROOT).returncode:
        sys.exit("The environment could not be made, as it says above.")


def output(*command, **variables):
    """What the command prints, or nothing if it fails."""
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else ""


if __name__ == "__main__":
    main()
