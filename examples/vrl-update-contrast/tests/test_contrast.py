from pathlib import Path

from vrl_update_contrast import Contrast

import vrl_core
from vrl_core.testing import check, drive_update


def test_it_keeps_the_contract():
    check("update", "contrast")


def test_it_waits_for_two_failures_and_then_shows_the_writer_both():
    failures = [[("open 1", "A wall.")], [("open 2", "A wall.")]]
    trace = drive_update(Contrast(), failures, replies=["Open another door."])
    assert trace.advice == ["", "Open another door."]
    assert "open 1" in trace.prompts[0]
    assert "open 2" in trace.prompts[0]


def test_its_study_runs_to_the_end(tmp_path):
    result = vrl_core.run(Path(__file__).parent.parent / "study.toml", out=tmp_path)
    assert result.complete
    assert not result.errors
