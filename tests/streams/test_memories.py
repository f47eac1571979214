"""The built-in memories, judged by the requests that a server sees."""

import re

import pytest

from tests.loopback import Answer, Loopback
from tests.streams.studies import own, reported, room, written
from tests.studies import guess, is_actors, run, served_by, study, trials, vrl
from vrl_plugins_updates.memories import MEMORIES

OUTCOME = "Behind it is|The task was solved|without success|[Rr]eward"


def answer(request):
    """A writer passes on the number of every room that its prompt tells it about."""
    if is_actors(request):
        return "Action: open 1"
    told = request.text.partition("<next_task>")[0]
    rooms = sorted(set(re.findall(r"in room (\d+)", told)))
    return written(request.text, " ".join(["WRITTEN", *(f"in room {each}" for each in rooms)]))


@pytest.mark.parametrize(
    ("feedback", "frozen"),
    [("success", False), ("judge", False), ("none", False), ("success", True)],
)
def test_every_memory_passes_on_earlier_windows_and_nothing_else(tmp_path, feedback, frozen):
    rooms = {"cases": "0-5", "doors": 1, **({"train": {"cases": "6-9"}} if frozen else {})}
    with Loopback(answer) as server:
        conditions = {
            name: {"memory": name, "actor": {"plugin": "react", "max_tokens": 100 + number}}
            for number, name in enumerate(MEMORIES)
        }
        learning = {"window": 2, "feedback": feedback, "embedder": served_by(server)}
        keys = {"trials": 1, "repeats": 1, "learning": learning}
        result = run(
            study(conditions, model=served_by(server), environment=rooms, **keys), tmp_path
        )
    assert result.complete
    assert not result.errors
    acting = [each for each in server.answered if each.api == "openai" and is_actors(each)]
    least = min(each.limit for each in acting)
    for number, name in enumerate(MEMORIES):
        lines = sorted(own(trials(tmp_path), name), key=lambda line: line["position"])
        order = [line["case"] for line in lines if line["training"] == frozen]
        prompts = [each.text for each in acting if each.limit == least + number]
        assert len(prompts) == len(lines)
        for prompt in prompts:
            *recalled, case = re.findall(r"in room (\d+)", prompt)
            taught = order[: order.index(case) // 2 * 2] if case in order else order
            assert set(recalled) <= set(taught), name
            assert bool(recalled) == bool(taught), name
            assert "WRITTEN" in prompt or not taught or name in ("recent", "nearest")
    others = [each.text for each in server.answered if each.api == "openai" and each not in acting]
    if frozen:
        attempts = (text.partition("<next_task>")[0] for text in others)
        assert all(int(room(text)) > 5 for text in attempts if "in room" in text)
    told = any(re.search(OUTCOME, each.text) for each in server.answered)
    assert told == (feedback == "success")
    assert vrl("verify", tmp_path).exit_code == 0


@pytest.mark.parametrize("name", ["ace", "awm", "dc-cu", "reasoning-bank"])
@pytest.mark.parametrize(("frozen", "is_cut_off"), [(False, False), (False, True), (True, True)])
def test_a_memory_that_keeps_only_its_heading_gets_no_verdict(tmp_path, name, frozen, is_cut_off):
    def writes(request):
        is_writers = "in room" in request.text and not is_actors(request)
        return Answer("Let me", stop="length") if is_cut_off and is_writers else answer(request)

    rooms = {"cases": "0-5", "doors": 1, **({"train": {"cases": "6-9"}} if frozen else {})}
    with Loopback(writes) as server:
        conditions = {"retry": {}, "bank": {"memory": name}}
        keys = {"trials": 1, "repeats": 2, "learning": {"window": 2, "embedder": "scripted"}}
        run(study(conditions, model=served_by(server), environment=rooms, **keys), tmp_path)
    reason = reported(tmp_path)["vs_baseline"].get("withheld_reason") or ""
    assert ("learnt nothing" in reason) == is_cut_off


def test_a_blank_memory_has_its_heading_and_makes_no_call(tmp_path):
    with Loopback(guess) as server:
        conditions = {"blank": {"memory": "expel", "blank": True}}
        keys = {"trials": 1, "repeats": 1, "learning": {"embedder": served_by(server)}}
        run(study(conditions, model=served_by(server), **keys), tmp_path)
    assert [each.text.count("(empty)") for each in server.answered] == [2] * 4
