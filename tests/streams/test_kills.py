"""The results depend neither on concurrency nor on kills, and no answered call is paid twice."""

import asyncio
import random
import subprocess

import pytest

from tests.loopback import Loopback
from tests.processes import VRL
from tests.streams.studies import written
from tests.studies import calls, guess, is_actors, run, save, served_by, study, trials
from vrl_core.contract.codec import digest


@pytest.mark.slow
def test_the_export_is_the_same_at_any_concurrency_and_after_kills(tmp_path):
    draws, victims = random.Random(0), []

    async def answer(request):
        if victims:
            victims[-1]["left"] -= 1
            if not victims[-1]["left"]:
                victims[-1]["process"].kill()
        await asyncio.sleep(draws.random() / 200)
        if request.api == "openai" and is_actors(request):
            return guess(request)
        return written(request.text, digest(request.text).hex())

    with Loopback(answer) as server:

        def config(concurrency):
            conditions = {name: {"memory": name} for name in ("reasoning-bank", "dc-rs", "ace")}
            return study(
                {"retry": {}, **conditions, "equal": {"match": "ace"}},
                model=served_by(server),
                environment={"rooms": 6},
                limits={"concurrency": concurrency},
                trials=1,
                repeats=2,
                learning={"window": 2, "feedback": "judge", "embedder": served_by(server)},
            )

        assert run(config(1), tmp_path / "one").complete
        assert run(config(256), tmp_path / "many").complete
        command = [*VRL, "run", save(config(8), tmp_path), "--out", tmp_path / "killed"]
        for _ in range(3):
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            victims.append({"process": process, "left": draws.randint(20, 50)})
            assert process.wait() < 0
        victims.clear()
        assert run(config(8), tmp_path / "killed").complete
    assert trials(tmp_path / "one") == trials(tmp_path / "many") == trials(tmp_path / "killed")
    assert len(calls(tmp_path / "one")) == len(calls(tmp_path / "killed"))
