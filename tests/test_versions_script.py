"""What `make versions` installs, and which tests it picks."""

import shutil
from pathlib import Path

from tests.processes import python

ROOT = Path(__file__).parent.parent


def test_dependencies_follow_the_project_files_and_leave_out_torch_and_our_own(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "pyproject.toml").write_text(
        'project.requires-python = ">=3.11"\ntool.uv.workspace.members = ["member"]\n'
    )
    (tmp_path / "member").mkdir()
    (tmp_path / "member/pyproject.toml").write_text(
        '[project]\nname = "ours"\ndependencies = ["base>=1"]\n'
        "[project.optional-dependencies]\n"
        'light = ["ours[other]", "added>=2"]\nheavy = ["torch>=2", "transformers"]\n'
    )
    code = "from check_versions import dependencies; print(dict(dependencies()))"
    found = python("-c", code, cwd=tmp_path / "scripts").strip()
    assert found == str({"ours": ["base>=1"], "ours[light]": ["added>=2"]})


def test_a_sample_is_one_test_from_each_of_sixty_files(tmp_path):
    shutil.copy(ROOT / "scripts/sample_tests.py", tmp_path)
    for number in range(70):
        (tmp_path / f"test_{number}.py").write_text("def test_a(): pass\ndef test_b(): pass\n")
    listed = python("-m", "pytest", "-p", "sample_tests", "--sample=x", "--co", "-q", cwd=tmp_path)
    files = [line.partition("::")[0] for line in listed.splitlines() if "::" in line]
    assert len(files) == len(set(files)) == 60
