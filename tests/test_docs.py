"""The manual is true: its links lead somewhere, its configs load, and its commands run."""

import json
import os
import re
import subprocess
import sys
import tomllib

import click
import pytest

from tests.envs.webshop.catalogue import write_catalogue
from tests.loopback import Loopback
from tests.manual import ROOT, blocks, commands, text_of
from tests.processes import vrl_process
from tests.studies import save, vrl
from vrl_core.cli import main
from vrl_core.runtime.study.loading import load

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])
SAVED_FILE = r"`(\w+\.py)`:\n\n```python\n(.*?)```"
"""A block of Python that the reader is told to save under a name."""
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def each_config():
    for page in PAGES:
        for number, block in enumerate(blocks(page, "toml"), 1):
            yield pytest.param(page, block, id=f"{page.relative_to(ROOT)}-{number}")


@pytest.mark.parametrize(("page", "block"), list(each_config()))
def test_a_config_loads(page, block, tmp_path):
    """A block that shows a part of a study is completed with stand-ins."""
    if "[models.local]" in block:
        pytest.importorskip("torch")
    shown = tomllib.loads(block)
    config = {"environments": {"doors": {}}, "conditions": {"retry": {}}, **shown}
    config["models"] = {"scripted": {}, **shown.get("models", {})}
    for name, code in re.findall(SAVED_FILE, text_of(page), re.DOTALL):
        (tmp_path / name).write_text(code, encoding="utf-8")
    assert load(save(config, tmp_path)).conditions


def test_commands_have_only_options_that_exist():
    found = [words[1:] for page in PAGES for words in commands(page) if words[:1] == ["vrl"]]
    assert len(found) > 15
    for words in found:
        command = main
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        arguments = words[: words.index(">")] if ">" in words else words
        assert command.make_context("vrl", arguments).params


@pytest.mark.parametrize("page", ["docs/studies.md", "docs/gymnasium.md", "docs/plugins.md"])
def test_python_examples_run(page, tmp_path):
    write_catalogue(tmp_path / "data/webshop")
    (code,) = blocks(page, "python")
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_readmes_study_and_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = tomllib.loads(blocks("README.md", "toml")[0])
    plan = json.loads(vrl("plan", save(config, tmp_path), "--format", "json").stdout)
    assert plan["smallest_effect"] <= config["stopping"]["effect"]
    config["environments"]["miniwob"] |= {"episodes": 0, "steps": 1}
    with Loopback('Action: click_xpath("//button")') as server:
        config["models"]["openai"]["base_url"] = server.url
        save(config, tmp_path)
        # `vrl view` does not exit by itself, and has tests of its own.
        ours = [
            words[1:] for words in commands("README.md") if words[0] == "vrl" and words[1] != "view"
        ]
        assert [vrl(*words).exit_code for words in ours] == [0] * 5


@pytest.mark.slow
def test_the_plugin_tutorial_runs(tmp_path):
    folder, site = tmp_path, tmp_path / "site"
    for program, *words in commands("docs/plugins.md"):
        if program == "cd":
            folder /= words[0]
        elif program == "pip":  # not into the environment that runs the tests
            install = [sys.executable, "-m", "uv", "pip", "install", "--target", site, "."]
            subprocess.run(install, cwd=folder, capture_output=True, check=True)
        else:
            done = vrl_process(*words, cwd=folder, env={"PYTHONPATH": os.fspath(site)})
            assert done.returncode == 0, done.stderr
    assert "Verdicts against retry" in done.stdout


def test_the_reference_is_up_to_date():
    assert text_of("docs/reference.md") == vrl("plugins", "--markdown").output
