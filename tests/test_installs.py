"""Selective installs, in clean environments outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.envs.hotpotqa.questions import write_questions
from tests.loopback import Loopback
from tests.studies import save, served_by, study

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
PACKAGES = ["vrl_core", "vrl_plugins_envs", "vrl_plugins_models", "vrl_plugins_updates"]
UV = [sys.executable, "-m", "uv", "--quiet"]


def sh(*command, cwd, status=0):
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's packages, as a git repository of their own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "all"]):
        sh("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheels(repository):
    sh(*UV, "build", "--all-packages", "--wheel", cwd=repository)
    return {path.name.partition("-")[0]: path for path in repository.glob("dist/*.whl")}


def environment_with(folder, *requirements):
    """Returns the folder of its programs."""
    sh(*UV, "venv", "--python", sys.executable, "venv", cwd=folder)
    sh(*UV, "pip", "install", "--python", "venv", *requirements, cwd=folder)
    return folder / "venv" / ("Scripts" if os.name == "nt" else "bin")


def test_prompts_and_page_assets_ship_in_the_wheels(repository, wheels):
    for name in PACKAGES:
        source = repository / name / "src"
        files = {
            path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()
        }
        assert files <= set(zipfile.ZipFile(wheels[name]).namelist())


def test_the_core_alone_analyses_a_table_and_says_how_to_get_the_rest(tmp_path, wheels):
    programs = environment_with(tmp_path, wheels["vrl_core"])
    rows = [f"{n},{arm},{first}" for n in range(40) for arm, first in (("retry", ""), ("mine", 2))]
    (tmp_path / "outcomes.csv").write_text("\n".join(["case,condition,first_success", *rows]))
    assert "helps" in sh(programs / "vrl", "report", "outcomes.csv", "--trials", "3", cwd=tmp_path)
    said = sh(programs / "vrl", "run", save(study({"vex2": {}}), tmp_path), cwd=tmp_path, status=2)
    assert str(wheels["vrl_plugins_updates"]) in said


def test_a_text_study_needs_no_browser_and_no_torch(tmp_path, wheels):
    extras = {"vrl_plugins_envs": "[hotpotqa]", "vrl_plugins_models": "[openai]"}
    programs = environment_with(tmp_path, *(f"{wheels[n]}{extras.get(n, '')}" for n in PACKAGES))
    installed = sh(*UV[:-1], "pip", "freeze", "--python", "venv", cwd=tmp_path)
    assert not [
        name for name in ("torch", "playwright", "matplotlib") if f"\n{name}==" in installed
    ]
    with Loopback("Action: Finish[no]") as server:
        environment = {"plugin": "hotpotqa", "data": str(write_questions(tmp_path))}
        config = study({"retry": {}, "vex2": {}}, model=served_by(server), environment=environment)
        assert "3 of 3" in sh(programs / "vrl", "run", save(config, tmp_path), cwd=tmp_path)


def test_uv_takes_the_whole_suite_from_one_git_url(tmp_path, repository):
    url = f"git+{repository.as_uri()}"
    programs = environment_with(tmp_path, f"vrl-suite @ {url}")
    ours = sh(*UV[:-1], "pip", "freeze", "--python", "venv", cwd=tmp_path).splitlines()
    assert [url in line for line in ours if line.startswith("vrl-")] == [True] * 5
    environment = {"plugin": "miniwob", "families": ["click-test"], "limit": 1, "steps": 1}
    config = study({"retry": {}, "reflexion": {}}, environment=environment)
    assert "1 of 1" in sh(programs / "vrl", "run", save(config, tmp_path), cwd=tmp_path)
    said = sh(programs / "vrl", "run", ROOT / "examples/quickstart.toml", cwd=tmp_path, status=2)
    assert f'"vrl-plugins-models[local] @ {url}@' in said
