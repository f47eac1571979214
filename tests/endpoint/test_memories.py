"""Memories across tasks that have clients of their own, on a stream of questions."""

import json
import os
import subprocess
import sys
import threading
import tomllib
import uuid
import zlib
from pathlib import Path

import attrs
import pytest

from benchmarks.figures import peer_python
from tests.endpoint.agents import ask, client_of
from tests.endpoint.bills import billed, booked
from tests.loopback import Error, Loopback
from tests.studies import calls, run, save, served_by, study, trials, vrl
from vrl_core import Actor, CrossTaskMemory

EXAMPLE = Path(__file__).parents[2] / "examples/mem0"
KEEPS_ITS_KEY = """

class KeepsItsKey(Mem0):
    def connected(self, ctx):
        return self.store or super().connected(ctx)
"""
RUNNER = """
import json, sys, vrl_core

for line in sys.stdin:
    try:
        result = vrl_core.run(*json.loads(line), progress=False)
        print(repr(result.stopped or result.errors or result.complete), flush=True)
    except vrl_core.ConfigError as error:
        print(repr(error), flush=True)
"""
"""It runs one study after another, so that mem0 is imported once in a process."""


def answer(request):
    if "response_format" in request.body:
        task = request.text.rpartition("Task: ")[2].partition("\n")[0]
        return json.dumps({"memory": [{"text": f"A fact about {task}"}]})
    return f"Action: Finish[{zlib.crc32(request.text.encode()) % 50}]"


def with_mem0(folder):
    """Return an environment for a process in which mem0 can be imported.

    mem0 pins an older protobuf than Ray takes, so it is installed apart.
    """
    home = peer_python("mem0", "mem0ai==2.2.1").parent.parent
    (folder / "spacy.py").write_text("raise ImportError('mem0 would download a model for it')")
    path = os.pathsep.join(map(str, [folder, *home.glob("**/site-packages")]))
    return {**os.environ, "PYTHONPATH": path, "MEM0_DIR": str(folder)}


@pytest.mark.slow
def test_mem0_is_counted_capped_resumed_after_a_kill_and_refused_an_old_key(tmp_path):
    config = tomllib.loads((EXAMPLE / "study.toml").read_text(encoding="utf-8"))
    questions = {"data": str(EXAMPLE.parent / "own-tasks/maths.csv"), "scorer": "exact", "limit": 6}
    config["environments"]["questions"] |= questions
    config["repeats"] = 1
    source = (EXAMPLE / "memory.py").read_text(encoding="utf-8")
    (tmp_path / "memory.py").write_text(source + KEEPS_ITS_KEY, encoding="utf-8")
    environment, time_to_kill = with_mem0(tmp_path), threading.Event()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def start(process, memory="Mem0", out="run", **limits):
        config["conditions"]["mem0"]["memory"] = f"memory.py:{memory}"
        path = save(config | {"limits": {"concurrency": 1, **limits}}, tmp_path)
        print(json.dumps([str(path), str(tmp_path / out)]), file=process.stdin, flush=True)
        return process.stdout

    def watched(request):
        if sum("response_format" in each.body for each in server.answered) >= 3:
            time_to_kill.set()
        return answer(request)

    with Loopback(watched) as server:
        config["models"]["openai"] |= served_by(server, max_tokens=100)
        config["learning"]["embedder"] |= served_by(server)
        with subprocess.Popen([sys.executable, "-c", RUNNER], env=environment, **pipes) as process:
            assert "limits.tokens" in start(process, tokens=50_000).readline()
            assert 0 < sum(map(sum, billed(server))) <= 50_000
            assert booked(tmp_path / "run") == billed(server)
            start(process)
            assert time_to_kill.wait(120)
            process.kill()
        with subprocess.Popen([sys.executable, "-c", RUNNER], env=environment, **pipes) as process:
            assert start(process).readline() == "True\n"
            sent = server.count
            assert "was used after" in start(process, "KeepsItsKey", "stale").readline()
    made = calls(tmp_path / "run")
    assert 0 <= sent - len(made) <= 1
    assert {"writer-endpoint", "embedder-endpoint"} <= {call["role"] for call in made}
    recalled = [each["guidance"] for each in trials(tmp_path / "run")]
    assert sum("A fact about" in text for text in recalled) == 4
    assert vrl("verify", tmp_path / "run").exit_code == 0


@attrs.define
class Journal(CrossTaskMemory):
    """Its prompts hold a random id."""

    notes: list[str] = attrs.field(factory=list, init=False)

    def remember(self, experiences, ctx):
        self.notes.append(ask(ctx.endpoint, f"Note {uuid.uuid4()}"))

    def recall(self, task, ctx):
        return "\n".join(self.notes)


def test_a_memory_with_random_ids_is_rebuilt_without_paying_again(tmp_path):
    last_good = 5

    def numbered(request):
        return Error(401) if server.count > last_good else f"Action: open 9 #{server.count}"

    with Loopback(numbered) as server:
        config = study(
            {"journal": {"memory": Journal}},
            model=served_by(server),
            environment={"rooms": 4, "steps": 1},
            learning={"window": 1, "embedder": "scripted"},
            trials=1,
            repeats=1,
        )
        assert not run(config, tmp_path).complete
        before, last_good = trials(tmp_path), 100
        assert run(config, tmp_path).complete
    assert len(before) == 3 and all(trial in trials(tmp_path) for trial in before)
    assert len(calls(tmp_path)) == len(server.answered) == 4 + 3


def test_a_rebuilt_memory_gets_each_reply_for_its_own_request_in_any_order(tmp_path):
    topics, down = ["doors", "keys"], True

    class Threaded(CrossTaskMemory):
        notes = None

        def remember(self, experiences, ctx):
            self.notes = {each: ask(ctx.endpoint, f"Note {each} {uuid.uuid4()}") for each in topics}

        def recall(self, task, ctx):
            return self.notes and f"{self.notes['doors']}, {self.notes['keys']}"

    def echo(request):
        if request.text.startswith("Note"):
            return f"on {request.text.split()[1]}"
        has_learnt = any(each.text.startswith("Note") for each in server.answered)
        return Error(401) if down and has_learnt else "Action: open 9"

    with Loopback(echo) as server:
        config = study(
            {"threaded": {"memory": Threaded}},
            model=served_by(server),
            environment={"rooms": 2, "steps": 1},
            learning={"window": 1, "embedder": "scripted"},
            trials=1,
            repeats=1,
        )
        assert not run(config, tmp_path).complete
        topics, down = ["keys", "doors"], False
        assert run(config, tmp_path).complete
    assert {each["guidance"] for each in trials(tmp_path)} == {"", "on doors, on keys"}
    assert sum(each.text.startswith("Note") for each in server.answered) == 2


class Embeds(Actor):
    def play(self, trial):
        with client_of(trial.endpoint) as client:
            trial.step(f"open {len(client.embeddings.create(model='m', input='a door').data)}")


def test_an_actor_gets_embeddings_from_the_studys_embedder(tmp_path):
    config = study({"retry": {"actor": Embeds}}, learning={"embedder": "scripted"}, trials=1)
    assert run(config, tmp_path).complete
    assert [call["role"] for call in calls(tmp_path)] == ["embedder-endpoint"] * 4
