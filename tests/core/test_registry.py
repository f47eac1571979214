import importlib.metadata
import sys

import pytest

from tests.processes import vrl_process
from tests.studies import install, save, study, trials, vrl

DESIGN_EXAMPLE = """\
import attrs
from vrl_core import CrossTrialUpdate, hookimpl

@attrs.define
class Lessons(CrossTrialUpdate):
    keep: int = 3
    lessons: list[str] = attrs.field(factory=list, init=False)

    async def learn(self, failure, ctx):
        reply = await ctx.model.complete(f"What went wrong?\\n{failure.transcript}")
        self.lessons.append(reply.text)

    async def advise(self, ctx):
        return "\\n".join(self.lessons[-self.keep:])

@hookimpl
def vrl_updates():
    return {"lessons": Lessons}
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    yield folder
    for file in folder.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.mark.parametrize("name", ["lessons", "my_update.py:Lessons"])
def test_a_whole_plugin_works_installed_and_as_a_file(tmp_path, site, name):
    install(site, "vrl-lessons", DESIGN_EXAMPLE)
    (tmp_path / "my_update.py").write_text(DESIGN_EXAMPLE)
    model = {"plugin": "scripted", "replies": ["Action: look"]}
    config = study({"mine": {"update": {"plugin": name, "keep": 2}}}, model=model, trials=4)
    assert vrl("run", save(config, tmp_path), "--out", tmp_path / "run").exit_code == 0
    lessons = [line["guidance"].count("Action: look") for line in trials(tmp_path / "run")]
    assert lessons == [0, 1, 2, 2] * 4
    shown = vrl("plugins", "lessons").output
    assert "vrl-lessons 1.0" in shown
    assert "keep: a whole number, default 3" in shown


@pytest.mark.parametrize(
    "source",
    [
        "import a_module_that_is_not_there",
        "raise SystemExit(3)",
        "def vrl_updates(): return {}",
        "import vrl_core\n@vrl_core.hookimpl\ndef vrl_update(): return {}",
        "import vrl_core\n@vrl_core.hookimpl\ndef vrl_updates(): return {'x': int}",
        "import vrl_core\n@vrl_core.hookimpl\ndef vrl_updates(): return 1 / 0",
    ],
)
def test_a_broken_plugin_does_not_stop_the_others(tmp_path, site, source):
    install(site, "vrl-broken", source)
    assert vrl("run", save(study(), tmp_path)).exit_code == 0
    assert "Failed to load: vrl-broken" in vrl("plugins").output
    assert "Failed to load: vrl-broken" in vrl("run", save(study({"x": {}}), tmp_path)).stderr
    assert vrl("doctor").exit_code == 1


def test_two_plugins_with_one_name_are_an_error_that_names_both(tmp_path, site):
    install(site, "vrl-one", DESIGN_EXAMPLE)
    install(site, "vrl-two", DESIGN_EXAMPLE)
    for result in (vrl("run", save(study({"lessons": {}}), tmp_path)), vrl("plugins")):
        assert result.exit_code == 2
        assert "vrl-one" in result.stderr
        assert "vrl-two" in result.stderr


def test_a_plugin_that_is_not_installed_gets_its_install_command(tmp_path, monkeypatch):
    found = importlib.metadata.entry_points(group="vrl")
    core = [entry for entry in found if entry.dist.name == "vrl-core"]
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda group: core)
    result = vrl("run", save(study({"vex2": {}}), tmp_path))
    assert result.exit_code == 2
    assert "pip install" in result.stderr
    assert 'vrl_plugins_updates"' in result.stderr


def test_a_missing_extra_gets_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    result = vrl("run", save(study(environment={"plugin": "miniwob"}), tmp_path))
    assert result.exit_code == 2
    assert 'vrl_plugins_envs[miniwob]"' in result.stderr


def test_a_missing_key_or_browser_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    keyless = study(model={"plugin": "openai", "model": "gpt-5.4-nano"})
    browserless = study(
        environment={"plugin": "miniwob", "limit": 1, "browser": "/nowhere/chromium"}
    )
    for config, named in ((keyless, "OPENAI_API_KEY"), (browserless, "/nowhere/chromium")):
        result = vrl("run", save(config, tmp_path))
        assert result.exit_code == 2
        assert named in result.stderr


def test_a_file_that_does_not_load_is_named_with_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("x = 1\ny = z\n")
    result = vrl("run", save(study({"mine": {"update": "mine.py:Mine"}}), tmp_path))
    assert result.exit_code == 2
    assert "mine.py, line 2 failed to load: NameError" in result.stderr


def test_help_imports_nothing_heavy():
    imported = vrl_process("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "vrl_core.cli" in imported
    assert not [name for name in ("numpy", "rich", "jinja2", "cattrs") if f" {name}\n" in imported]


def test_a_plugin_can_add_a_command_but_not_replace_one(tmp_path):
    source = (
        "import click, vrl_core\n"
        "@click.command(help='Say hello.')\n"
        "def greet(): click.echo('Hello.')\n"
        "@vrl_core.hookimpl\n"
        "def vrl_commands(): return {'greet': greet, 'plugins': greet}\n"
    )
    install(tmp_path, "greeter", source)
    env = {"PYTHONPATH": str(tmp_path)}
    assert vrl_process("greet", env=env).stdout == "Hello.\n"
    assert "Say hello." in vrl_process("--help", env=env).stdout
    listing = vrl_process("plugins", env=env).stdout
    assert "reflexion" in listing
    assert "Failed" not in listing


@pytest.mark.parametrize(
    ("condition", "cure"),
    [
        ({"memory": "my_update.py:Lessons"}, "name it as the `update`"),
        ({"update": "my_update:Lessons"}, "write 'my_update.py:Lessons'"),
    ],
)
def test_a_class_that_is_named_wrongly_gets_the_cure(tmp_path, condition, cure):
    (tmp_path / "my_update.py").write_text(DESIGN_EXAMPLE)
    result = vrl("plan", save(study({"mine": condition}), tmp_path))
    assert result.exit_code == 2
    assert cure in result.stderr
