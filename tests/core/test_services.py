"""Episodes that call an outside service, and whose actions take several steps."""

import asyncio
import contextlib
import itertools
import os

import attrs
import pytest

from tests.studies import calls, prompt, run, study, trials
from vrl_core import (
    Case,
    ConfigError,
    Environment,
    MeteredEpisode,
    Outage,
    ServiceReply,
    StepResult,
    report,
)
from vrl_core.runtime.store.reader import Run


class Die:
    """A service whose every reply is new."""

    def __init__(self):
        self.throws, self.name, self.prepared = itertools.count(1), "die 1", 0
        self.faults = {}
        """What goes wrong before a throw, by its number."""
        self.last = 0

    async def throw(self):
        if faults := self.faults.get(self.last + 1):
            fault = faults.pop()
            if isinstance(fault, Exception):
                raise fault
            await fault()
        self.last = next(self.throws)
        return ServiceReply(str(self.last), self.name)

    async def prepare(self):
        self.prepared += 1


DIE = Die()


@pytest.fixture(autouse=True)
def die():
    DIE.__init__()
    return DIE


class Walk(MeteredEpisode):
    task, observation = "Walk.", "At the start."

    def __init__(self):
        self.start_fingerprint = os.environ.get("HIDDEN_STATE", "level")
        self.walked = 0

    async def step(self, action):
        steps = min(int(action), self.steps_left)
        throws = [await self.throw() for _ in range(steps)]
        return self.result(throws)

    def throw(self):
        self.walked += 1
        return self.journal.call("die", f"throw {self.walked}", DIE.throw, DIE.prepare)

    def result(self, throws):
        return StepResult(" ".join(throws), cost=len(throws), counts={"paces": self.walked})


class PlainWalk(Walk):
    def step(self, action):
        return self.result([self.throw() for _ in range(min(int(action), self.steps_left))])


class Overrun(Walk):
    async def step(self, action):
        return StepResult("", cost=self.steps_left + 1)


@attrs.define
class Road(Environment):
    step_unit = "paces"
    rules = "Write a number of paces."
    kind: str = "Walk"

    def cases(self):
        return [Case("0")]

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        yield globals()[self.kind]()


def walking(replies=("3",), limits=None, **options):
    def answer(request):
        assert "at most 7 paces" in prompt(request)
        return f"Action: {replies[(len(request.messages) // 2 - 1) % len(replies)]}"

    road = {"plugin": Road, "steps": 7}
    return study(answer=answer, environment=road | options, trials=1, limits=limits)


def observations(out):
    return [step["observation"] for line in trials(out) for step in line["steps"]]


@pytest.mark.parametrize("kind", ["Walk", "PlainWalk"])
def test_the_budget_counts_what_each_action_costs(kind, tmp_path):
    assert run(walking(["3", "", "3"], kind=kind), tmp_path).complete
    [line] = trials(tmp_path)
    assert [step["cost"] for step in line["steps"]] == [3, 1, 3]
    assert (line["ending"], line["turns"], line["counts"]) == ("steps", 3, {"paces": 6})
    results = report(tmp_path)
    assert results["settings"][0]["conditions"]["retry"]["cost"]["counts"] == {"paces": 6}
    assert "The die of doors: die 1" in results.render()


def test_an_environment_cannot_take_more_than_is_left(tmp_path):
    assert "from 1 to 7, not 8" in run(walking(kind="Overrun"), tmp_path).stopped


def test_an_outage_is_waited_out_and_a_slow_service_is_no_hung_step(die, tmp_path):
    die.faults = {2: [Outage("down")] * 9, 4: [asyncio.Event().wait]}
    limits = {"step_seconds": 1, "call_seconds": 1.2, "backoff_seconds": 0.0001}
    assert run(walking(limits=limits), tmp_path).complete
    assert (observations(tmp_path), die.prepared) == (["1 2 3", "4 5 6", "7"], 7)


def test_a_resume_gets_the_stored_replies_and_a_redo_does_not(die, tmp_path):
    die.faults = {5: [Outage("down")]}
    stopped = run(walking(limits={"outage_seconds": 0}), tmp_path)
    assert "gave up on the die: down" in stopped.stopped and not trials(tmp_path)
    assert run(walking(), tmp_path).complete
    assert (observations(tmp_path), len(calls(tmp_path))) == (["1 2 3", "4 5 6", "7"], 3)
    with Run(tmp_path) as stored:
        assert not stored.value("SELECT count(*) FROM service_calls")
    assert run(walking(), tmp_path, redo=["retry"]).complete
    assert observations(tmp_path) == ["8 9 10", "11 12 13", "14"]


def test_a_service_or_a_start_may_not_change_in_the_middle_of_a_run(die, tmp_path, monkeypatch):
    die.faults = {5: [Outage("down")]}
    run(walking(limits={"outage_seconds": 0}), tmp_path)
    with pytest.raises(ConfigError, match="kind was"):
        run(walking(kind="PlainWalk"), tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("HIDDEN_STATE", "tilted")
        assert "start mismatch" in next(iter(run(walking(), tmp_path).unfinished))
    die.name = "die 2"
    assert "changed from 'die 1' to 'die 2'" in run(walking(), tmp_path).stopped
    assert not trials(tmp_path)
    assert run(walking(accept_served=["die 2"]), tmp_path).complete
    assert "its results mix: die 1, and then die 2" in " ".join(report(tmp_path)["notes"])
