"""The protocol over random outcomes, budgets, conditions and interruption points."""

import asyncio
import contextlib
import itertools
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import attrs
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.studies import calls, run, study, trials
from vrl_core import Actor, Case, CrossTrialUpdate, Environment, Halt, Outage, StepResult

REPLIES = ["win", "lose", "wait", "wait wait wait wait", "wait win wait", "lose win", ""]


class Spendthrift(Actor):
    """Ignores `done`, asks twice for one action, and sends whole blocks at once."""

    async def play(self, trial):
        while True:
            with contextlib.suppress(Exception):
                reply = await trial.model.complete(f"{trial.guidance}|{trial.observation}")
                if trial.rng.random() < 0.8:
                    await asyncio.gather(*map(trial.step, reply.text.split()))


@attrs.define
class Notes(CrossTrialUpdate):
    notes: list = attrs.field(factory=list, init=False)

    async def learn(self, failure, ctx):
        self.notes.append(f"{failure.trial}:{(await ctx.model.complete(failure.transcript)).text}")

    async def advise(self, ctx):
        return ";".join(self.notes)


def world(interrupt, episodes):
    class World(Environment):
        rules = "win, lose or wait"

        def cases(self):
            return [Case(str(number), f"family {number % 2}") for number in range(3)]

        @contextlib.asynccontextmanager
        async def open(self, case, trial):
            episodes.append(received := [])

            class Episode:
                task, observation = f"task {case.id}", f"start {trial}"

                async def step(self, action):
                    interrupt()
                    received.append(action)
                    return StepResult(action, done=action != "wait", success=action == "win")

            yield Episode()

    return World


CONDITIONS = [
    {"update": "retry"},
    {"update": Notes},
    {"update": "vex2"},
    {"update": Notes, "scheduler": {"plugin": "epsilon", "epsilon": 0.5}},
    {"update": Notes, "actor": "react"},
]


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    most=st.integers(1, 4),
    steps=st.integers(1, 5),
    turns=st.none() | st.integers(1, 3),
    arms=st.lists(st.sampled_from(CONDITIONS), min_size=1, max_size=3),
    concurrency=st.sampled_from([1, 3, 64]),
    faults=st.dictionaries(st.integers(0, 60), st.sampled_from([Halt, Outage]), max_size=4),
)
def test_the_protocol_holds_whatever_happens(seed, most, steps, turns, arms, concurrency, faults):
    def play(out, faults):
        events, episodes, paid = itertools.count(), [], []

        def interrupt():
            if fault := faults.get(next(events)):
                raise fault("planted")

        def answer(request):
            interrupt()
            paid.append(request.seed)
            return random.Random(request.seed).choice(REPLIES)

        config = study(
            {f"c{n}": {"actor": Spendthrift, **arm} for n, arm in enumerate(arms)},
            answer=answer,
            environment={"plugin": world(interrupt, episodes), "steps": steps, "turns": turns},
            limits={"concurrency": concurrency},
            trials=most,
            seed=seed,
        )
        assert any(run(config, out).complete for _ in range(len(faults) + 1))
        return episodes, paid

    with tempfile.TemporaryDirectory() as folder:
        clean, broken = Path(folder, "clean"), Path(folder, "broken")
        _, needed = play(clean, {})
        episodes, paid = play(broken, faults)
        lines, journal = trials(broken), calls(broken)
        assert lines == trials(clean)

    assert sorted(paid) == sorted(needed)
    assert len(set(paid)) == len(paid) == len(journal)
    for received in episodes:
        assert len(received) <= steps
        assert all(action == "wait" for action in received[:-1])

    histories = defaultdict(list)
    for line in lines:
        assert line["turns"] <= min(len(line["steps"]), turns or steps)
        assert len(line["steps"]) <= steps
        assert line["success"] == any(step["action"] == "win" for step in line["steps"])
        for label in line.get("shared_by") or [line["condition"]]:
            histories[line["case"], label].append(line)
    assert len(histories) == 3 * len(arms)
    written = Counter((c["case"], c["condition"]) for c in journal if c["role"] == "writer")
    for (case, label), history in histories.items():
        assert [line["trial"] for line in history] == list(range(1, len(history) + 1))
        assert not history[0]["guidance"]
        assert not any(line["success"] for line in history[:-1])
        assert len(history) == most or (history[-1]["success"] and len(history) < most)
        expected = {
            "retry": 0,
            "vex2": len(history) - 1,
            Notes: sum(line["eligible"] for line in history[:-1]),
        }
        assert written[case, label] == expected[arms[int(label[1:])]["update"]]
