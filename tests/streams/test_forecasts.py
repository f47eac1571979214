"""A pilot sees only the start of a stream, and still forecasts all of it."""

import json

import pytest

from tests.streams.studies import study
from tests.studies import calls, run, save, vrl

MEMORY = """
import attrs
from vrl_core import CrossTaskMemory

@attrs.define
class Pile(CrossTaskMemory):
    keep: int
    notes: list[str] = attrs.field(factory=list, init=False)

    async def remember(self, experiences, ctx):
        self.notes += [each.task * 20 for each in experiences]

    async def recall(self, task, ctx):
        return "".join(self.notes[-self.keep:])
"""


@pytest.mark.parametrize("keep", [1000, 8], ids=["grows", "levels off"])
def test_the_forecast_follows_a_memorys_growth(tmp_path, keep):
    (tmp_path / "pile.py").write_text(MEMORY)
    memory = {"plugin": "pile.py:Pile", "keep": keep}
    file = save(study(memory, rooms=100, learning={"window": 4}), tmp_path)
    out = tmp_path / "run"
    run(file, out, pilot=16)
    plan = json.loads(vrl("plan", file, "--out", out, "--format", "json").stdout)
    run(file, out)
    used = sum(
        call["usage"]["input_tokens"] + call["usage"]["output_tokens"] for call in calls(out)
    )
    low, high = plan["expected_tokens_interval"]
    assert low <= used <= high
    assert 0.85 < plan["expected_tokens"] / used < 1.15
