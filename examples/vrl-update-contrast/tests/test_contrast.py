from pathlib import Path

from vrl_update_contrast import Contrast

import vrl_core
from vrl_core.testing import ScriptedModel, check


def test_it_keeps_the_contract():
    check("update", "contrast")


def test_it_waits_for_two_failures_and_then_shows_the_writer_both():
    echo = ScriptedModel(answer=lambda request: request.messages[0].content)
    with vrl_core.Memory(Contrast(), echo, task="Find the prize.") as memory:
        assert memory.failed("Three doors.", [("open 1", "A wall.")]) == ""
        guidance = memory.failed("Three doors.", [("open 2", "A wall.")])
    assert "open 1" in guidance
    assert "open 2" in guidance


def test_its_study_runs_to_the_end(tmp_path):
    result = vrl_core.run(Path(__file__).parent.parent / "study.toml", out=tmp_path)
    assert result.complete
    assert not result.errors
