import pytest

from tests.processes import python
from tests.studies import vrl
from vrl_core.runtime.plugins.registry import KINDS


@pytest.mark.slow
def test_a_new_plugin_of_each_kind_installs_and_passes_as_generated(tmp_path):
    packages = [tmp_path / kind for kind in KINDS]
    for folder in packages:
        assert vrl("new", folder.name, f"my-{folder.name}", "--out", folder).exit_code == 0
    python("-m", "uv", "pip", "install", "--no-deps", "--target", "site", *packages, cwd=tmp_path)
    env = {"PYTHONPATH": str(tmp_path / "site")}
    assert "14 passed" in python("-m", "pytest", "-q", *packages, cwd=tmp_path, env=env)


@pytest.mark.parametrize(
    ("kind", "name", "told"),
    [
        ("updat", "x", "Did you mean 'update'?"),
        ("update", "../My Idea", "cannot name a plugin"),
        ("update", "reflexion", "already is"),
        ("update", "taken", "already exists"),
    ],
)
def test_a_bad_name_is_refused_and_nothing_is_overwritten(tmp_path, monkeypatch, kind, name, told):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/README.md").write_text("mine")
    result = vrl("new", kind, name)
    assert result.exit_code == 2
    assert told in result.stderr
    assert [file.read_text() for file in tmp_path.rglob("*.*")] == ["mine"]
