"""The built-in memories, judged by the requests that a server sees."""

import itertools
import json
import re

import pytest

from tests.loopback import Loopback
from tests.streams.studies import own, room
from tests.studies import guess, run, served_by, study, trials, vrl
from vrl_core import Embeddings, Experience, PastTrial, Reply, Step
from vrl_core.contract.vectors import as_reply
from vrl_core.protocol.keeper import Keeper
from vrl_core.protocol.model import Channel
from vrl_core.runtime.play.stream_rehearsal import counted_words
from vrl_plugins_updates.memories import MEMORIES
from vrl_plugins_updates.memories.expel_rules import Rule, Rules

OUTCOME = "Behind it is|The task was solved|without success|[Rr]eward"


def is_actors(request):
    return request.messages[0][0] == "system"


def written(prompt, text):
    """A reply that says `text`, in the form that the prompt asks for."""
    if "You judge" in prompt:
        return "Verdict: success"
    if "<cheatsheet>" in prompt:
        return f"<cheatsheet>\n{text}\n</cheatsheet>"
    if '"operations"' in prompt:
        return json.dumps({"operations": [{"type": "ADD", "section": "others", "content": text}]})
    return f"ADD: {text}" if "AGREE <number>" in prompt else f"Title: {text}"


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


def test_a_blank_memory_has_its_heading_and_makes_no_call(tmp_path):
    with Loopback(guess) as server:
        conditions = {"blank": {"memory": "expel", "blank": True}}
        keys = {"trials": 1, "repeats": 1, "learning": {"embedder": served_by(server)}}
        run(study(conditions, model=served_by(server), **keys), tmp_path)
    assert [each.text.count("(empty)") for each in server.answered] == [2] * 4


def experience(task, *outcomes, action="look"):
    steps = (Step(action, "seen"),)
    past = [PastTrial(f"{task}, try {n}", steps, each) for n, each in enumerate(outcomes, 1)]
    return Experience(task, outcomes[-1], "", tuple(past))


async def taught(name, windows, replies, task="a task", **options):
    """What a memory recalls after the windows, the prompts that it wrote, and its complaints."""
    queue, prompts, unusable = itertools.chain(replies, itertools.repeat("")), [], []

    async def send(request, role):
        if request.embed:
            vectors = tuple(counted_words(each.content) for each in request.messages)
            return as_reply(Embeddings(vectors), len(vectors))
        prompts.append(request.messages[0].content)
        reply = next(queue)
        return Reply(reply) if isinstance(reply, str) else reply

    async with Keeper(MEMORIES[name](**options), "RULES", "seed") as keeper:
        for number, window in enumerate(windows):
            lesson = await keeper.remember(window, number, Channel(send), measure=True)
            assert not lesson.error
            unusable += lesson.unusable
        return (await keeper.recall(task, "case", Channel(send))).guidance, prompts, unusable


async def test_nearest_recalls_similar_successes_with_the_nearest_last():
    windows = [
        [experience("heat an egg", True), experience("cool an egg now", False)],
        [experience("cool a mug", True), experience("read the book", True)],
    ]
    recalled, _, _ = await taught("nearest", windows, [], "cool an egg", k=2)
    assert re.findall("(.*), try", recalled) == ["cool a mug", "heat an egg"]


async def test_reasoning_bank_keeps_three_whole_items_and_recalls_one_tasks():
    window = [experience("heat an egg", True), experience("cool a mug", False)]
    five = "Here they are.\n" + "".join(f"{n}. **Title:** T{n}\nLesson: L{n}\n" for n in range(5))
    replies = [five, Reply("Title: whole\nLesson: done\n\nTitle: cut\nLess", None, "length")]
    recalled, prompts, _ = await taught("reasoning-bank", [window], replies, "heat egg")
    assert re.findall(r"L\d|Here|whole", recalled) == ["L0", "L1", "L2"]
    assert ["attempt succeeded." in each for each in prompts] == [True, False]
    recalled, _, _ = await taught("reasoning-bank", [window], replies, "cool mug")
    assert recalled.endswith("Title: whole\nLesson: done")


async def test_ace_counts_the_tags_of_entries_that_the_case_was_shown():
    def adding(text):
        return written('"operations"', text)

    replies = [
        "Fine.",
        adding("one"),
        "Helpful: b1, b2, b1",
        "**Harmful:** [b1]",
        adding("two"),
        "?",
    ]
    windows = [[experience("a", True)], [experience("b", True), experience("c", False)]]
    recalled, prompts, unusable = await taught("ace", windows, replies)
    assert "[b1] helpful=1 harmful=1 :: one\n- [b2] helpful=0 harmful=0 :: two" in recalled
    assert ":: two" in prompts[-1]
    assert unusable == ["the curator gave no usable JSON"]


async def test_awm_writes_from_one_success_of_each_template_first():
    window = [experience(f"look {n}", True) for n in range(9)]
    window += [experience("heat", True, action="heat egg 1"), experience("lost", False)]
    recalled, (prompt,), _ = await taught("awm", [window, window[-1:]], ["## Flow"], examples=2)
    assert sorted(re.findall(r"(look|heat|lost).*, try", prompt)) == ["heat", "look"]
    assert recalled.endswith("## Flow")


async def test_a_cheatsheet_outlasts_a_bad_reply_and_dc_rs_falls_back_on_the_attempts():
    window = [experience("a", None), experience("b", None)]
    recalled, prompts, _ = await taught("dc-cu", [window], [written("<cheatsheet>", "S1"), "Hm."])
    assert recalled.endswith("S1")
    assert "S1" in prompts[1]
    assert (await taught("dc-rs", [window], ["Hm."], "a"))[0].endswith("b, try 1\n\na, try 1")


async def test_expel_contrasts_each_failure_with_the_success_on_its_task():
    window = [experience("a", False, False, True), experience("b", False), experience("c", True)]
    recalled, prompts, _ = await taught("expel", [window], ["ADD: Look first."], "c", k=1)
    seen = [re.findall(r"\w, try \d", prompt) for prompt in prompts]
    assert seen == [["a, try 1", "a, try 3"], ["a, try 2", "a, try 3"], ["a, try 3", "c, try 1"]]
    assert "1. Look first." in recalled
    assert recalled.endswith("c, try 1")


def test_expels_counts_follow_its_authors_code():
    rules = Rules([Rule("one", 1), Rule("two"), Rule("three")])
    reply = "Add the egg first, I think.\nADD 4: four\n- **REMOVE 1:** one\nAGREE 3\nREMOVE 3: x"
    assert rules.apply([*reply.splitlines(), "EDIT 9: none", "Edit rule 2: better", "ADD: fifth"])
    assert rules.rules == [Rule("better", 3), Rule("three", 3), Rule("four", 2)]
    crowded = Rules([Rule(str(n), 3) for n in range(25)])
    crowded.apply(["REMOVE 1: 0"])
    assert len(crowded.rules) == 24
    assert not rules.apply(["I have no changes."])
