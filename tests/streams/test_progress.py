"""The progress line moves while streams play and while changed code is replayed."""

import re

import pytest

import vrl_core
from tests.streams.studies import study
from vrl_core.protocol.keeper import Keeper
from vrl_core.runtime.run import progress

MEMORY = """
from vrl_core import CrossTaskMemory

class Hint(CrossTaskMemory):
    async def remember(self, experiences, ctx):
        pass

    async def recall(self, task, ctx):
        return "Try door 2."
"""


@pytest.fixture
def lines(monkeypatch, capsys):
    """Runs a study, with a line of progress whenever a stream turns to a case."""
    displays, enter, recall = [], progress.Progress.__enter__, Keeper.recall

    def entered(display):
        displays.append(display)
        return enter(display)

    def refreshed(*arguments, **options):
        if displays:  # The check for leaks recalls before there is one.
            displays[-1].refresh()
        return recall(*arguments, **options)

    monkeypatch.setattr(progress, "LOG_SECONDS", -1)
    monkeypatch.setattr(progress.Progress, "__enter__", entered)
    monkeypatch.setattr(Keeper, "recall", refreshed)

    def run(config, out):
        assert vrl_core.run(config, out).complete
        return capsys.readouterr().err

    return run


def partway(pattern, text):
    return {int(percent) for percent in re.findall(pattern, text)} - {0, 100}


def test_it_moves_before_a_matched_condition_has_played(lines, tmp_path):
    text = lines(study(others={"equal": {"update": "retry", "match": "bank"}}), tmp_path)
    assert len(partway(r"(\d+)% played, \d+ calls", text)) > 1
    assert text.splitlines()[-1].startswith("100% played, 12/12 cases")


def test_it_moves_while_changed_code_is_replayed(lines, tmp_path):
    file = tmp_path / "hint.py"
    file.write_text(MEMORY)
    assert "replayed" not in lines(study(f"{file}:Hint"), tmp_path / "run")
    file.write_text(MEMORY.replace("pass", "return None"))
    assert len(partway(r"(\d+)% replayed", lines(study(f"{file}:Hint"), tmp_path / "run"))) > 1
