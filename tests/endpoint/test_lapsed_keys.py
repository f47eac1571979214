"""A key that is used after its time stops the study, even if a library swallows the 401."""

import asyncio
import contextlib
import threading

import openai
import pytest

from tests.endpoint.agents import ask
from tests.loopback import Loopback
from tests.studies import run, served_by, study, trials
from vrl_core import Actor, ConfigError, CrossTaskMemory, CrossTrialUpdate
from vrl_core.protocol.memory_calls import CURRENT_CALL

CURE = r"taken at .*test_lapsed_keys.py, line \d+, was used after .* each time"
ONE_AT_A_TIME = {"environment": {"rooms": 3, "steps": 1}, "limits": {"episodes": 1}}
STREAM = {"learning": {"window": 1, "embedder": "scripted"}, "trials": 1, "repeats": 1}


def quietly(endpoint):
    with contextlib.suppress(openai.OpenAIError):
        return ask(endpoint, "Well?", max_retries=0)


class KeepsItsClient(CrossTaskMemory):
    endpoint = None

    def remember(self, experiences, ctx):
        self.endpoint = self.endpoint or ctx.endpoint
        quietly(self.endpoint)

    def recall(self, task, ctx):
        return ""


def test_a_memory_that_keeps_its_first_client_stops_the_study(tmp_path):
    with pytest.raises(ConfigError, match=CURE):
        run(study({"mine": {"memory": KeepsItsClient}}, **ONE_AT_A_TIME, **STREAM), tmp_path)
    assert len(trials(tmp_path)) == 2
    assert run(study(**ONE_AT_A_TIME), tmp_path / "next").complete


def test_a_memory_that_learns_in_the_background_stops_the_study(tmp_path):
    class Background(CrossTaskMemory):
        thread = None

        def remember(self, experiences, ctx):
            self.thread = threading.Thread(target=quietly, args=[ctx.endpoint])

        def recall(self, task, ctx):
            if self.thread:
                self.thread.start()
                self.thread.join()
            return ""

    with pytest.raises(ConfigError, match=CURE):
        run(study({"mine": {"memory": Background}}, **ONE_AT_A_TIME, **STREAM), tmp_path)
    assert len(trials(tmp_path)) == 1


def test_a_request_that_is_under_way_when_a_memory_returns_stops_the_study(tmp_path):
    asked, returned, threads = threading.Event(), threading.Event(), []

    class Hurried(CrossTaskMemory):
        def remember(self, experiences, ctx):
            if "prize" not in experiences[0].task:  # The rehearsal is not held up.
                return
            CURRENT_CALL.get().guard.when_ended(returned.set)
            threads.append(threading.Thread(target=quietly, args=[ctx.endpoint]))
            threads[-1].start()
            asked.wait(120)

        def recall(self, task, ctx):
            for thread in threads:
                thread.join()
            return ""

    async def answer(request):
        if request.text == "Well?":
            asked.set()
            await asyncio.to_thread(returned.wait, 120)
        return "Action: open 9"

    with Loopback(answer) as server, pytest.raises(ConfigError, match=CURE):
        conditions = {"mine": {"memory": Hurried}}
        run(study(conditions, model=served_by(server), **ONE_AT_A_TIME, **STREAM), tmp_path)
    assert len(trials(tmp_path)) == 1


def test_an_update_that_keeps_its_first_client_stops_the_study(tmp_path):
    class Keeps(CrossTrialUpdate):
        endpoint = None

        def advise(self, ctx):
            self.endpoint = self.endpoint or ctx.endpoint
            return quietly(self.endpoint)

    config = study({"mine": {"update": Keeps}}, answer=lambda _: "Action: open 9", **ONE_AT_A_TIME)
    with pytest.raises(ConfigError, match=CURE):
        run(config, tmp_path)
    assert max(each["trial"] for each in trials(tmp_path)) == 2


def test_an_actor_that_keeps_its_first_client_is_not_scored_on_its_fallback(tmp_path):
    kept = []

    class Keeps(Actor):
        def play(self, trial):
            kept.append(trial.endpoint)
            trial.step(quietly(kept[0]) or "open 1")

    config = study({"retry": {"actor": Keeps}}, answer=lambda _: "open 9", **ONE_AT_A_TIME)
    with pytest.raises(ConfigError, match=CURE):
        run(config, tmp_path)
    assert [each["steps"][0]["action"] for each in trials(tmp_path)] == ["open 9"]
