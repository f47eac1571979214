"""What each built-in memory writes and recalls, given scripted replies."""

import re

from tests.streams.studies import written
from vrl_core import Experience, PastTrial, Reply, Step
from vrl_core.testing import drive_memory
from vrl_plugins_updates.memories import MEMORIES
from vrl_plugins_updates.memories.expel_rules import Rule, Rules


def experience(task, *outcomes, action="look"):
    steps = (Step(action, "seen"),)
    past = [PastTrial(f"{task}, try {n}", steps, each) for n, each in enumerate(outcomes, 1)]
    return Experience(task, outcomes[-1], "", tuple(past))


def test_nearest_recalls_similar_successes_with_the_nearest_last():
    windows = [
        [experience("heat an egg", True), experience("cool an egg now", False)],
        [experience("cool a mug", True), experience("read the book", True)],
    ]
    recalled = drive_memory(MEMORIES["nearest"](k=2), windows, task="cool an egg").recalled
    assert re.findall("(.*), try", recalled) == ["cool a mug", "heat an egg"]


def test_reasoning_bank_keeps_three_whole_items_and_recalls_one_tasks():
    window = [experience("heat an egg", True), experience("cool a mug", False)]
    five = "Here they are.\n" + "".join(f"{n}. **Title:** T{n}\nLesson: L{n}\n" for n in range(5))
    replies = [five, Reply("Title: whole\nLesson: done\n\nTitle: cut\nLess", None, "length")]
    trace = drive_memory(MEMORIES["reasoning-bank"](), [window], replies, task="heat egg")
    assert re.findall(r"L\d|Here|whole", trace.recalled) == ["L0", "L1", "L2"]
    assert ["attempt succeeded." in each for each in trace.prompts] == [True, False]
    trace = drive_memory(MEMORIES["reasoning-bank"](), [window], replies, task="cool mug")
    assert trace.recalled.endswith("Title: whole\nLesson: done")


def test_ace_counts_the_tags_of_entries_that_the_case_was_shown():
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
    trace = drive_memory(MEMORIES["ace"](), windows, replies)
    assert "[b1] helpful=1 harmful=1 :: one\n- [b2] helpful=0 harmful=0 :: two" in trace.recalled
    assert ":: two" in trace.prompts[-1]
    assert trace.unusable == ["the curator gave no usable JSON"]


def test_awm_writes_from_one_success_of_each_template_first():
    window = [experience(f"look {n}", True) for n in range(9)]
    window += [experience("heat", True, action="heat egg 1"), experience("lost", False)]
    trace = drive_memory(MEMORIES["awm"](examples=2), [window, window[-1:]], ["## Flow"])
    (prompt,) = trace.prompts
    assert sorted(re.findall(r"(look|heat|lost).*, try", prompt)) == ["heat", "look"]
    assert trace.recalled.endswith("## Flow")


def test_a_cheatsheet_outlasts_a_bad_reply_and_dc_rs_falls_back_on_the_attempts():
    window = [experience("a", None), experience("b", None)]
    trace = drive_memory(MEMORIES["dc-cu"](), [window], [written("<cheatsheet>", "S1"), "Hm."])
    assert trace.recalled.endswith("S1")
    assert "S1" in trace.prompts[1]
    trace = drive_memory(MEMORIES["dc-rs"](), [window], ["Hm."], task="a")
    assert trace.recalled.endswith("b, try 1\n\na, try 1")


def test_expel_contrasts_each_failure_with_the_success_on_its_task():
    window = [experience("a", False, False, True), experience("b", False), experience("c", True)]
    trace = drive_memory(MEMORIES["expel"](k=1), [window], ["ADD: Look first.", "", ""], task="c")
    seen = [re.findall(r"\w, try \d", prompt) for prompt in trace.prompts]
    assert seen == [["a, try 1", "a, try 3"], ["a, try 2", "a, try 3"], ["a, try 3", "c, try 1"]]
    assert "1. Look first." in trace.recalled
    assert trace.recalled.endswith("c, try 1")


def test_expels_counts_follow_its_authors_code():
    rules = Rules([Rule("one", 1), Rule("two"), Rule("three")])
    reply = "Add the egg first, I think.\nADD 4: four\n- **REMOVE 1:** one\nAGREE 3\nREMOVE 3: x"
    assert rules.apply([*reply.splitlines(), "EDIT 9: none", "Edit rule 2: better", "ADD: fifth"])
    assert rules.rules == [Rule("better", 3), Rule("three", 3), Rule("four", 2)]
    crowded = Rules([Rule(str(n), 3) for n in range(25)])
    crowded.apply(["REMOVE 1: 0"])
    assert len(crowded.rules) == 24
    assert not rules.apply(["I have no changes."])
