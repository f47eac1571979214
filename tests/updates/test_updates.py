import json

import pytest

from tests.studies import prompt
from vrl_core import (
    Memory,
    Reply,
    Step,
)
from vrl_core.testing import ScriptedModel, drive_update
from vrl_plugins_updates import ACE, VEX2, Cheatsheet, RecentFailures, Reflexion


def failures(count):
    return [[Step(f"act-{n}", f"seen-{n}", "MUSING")] for n in range(1, count + 1)]


def adding(*bullets):
    return json.dumps(
        {"operations": [{"type": "ADD", "section": s, "content": c} for s, c in bullets]}
    )


def test_recent_failures_shows_the_last_transcripts_as_they_are():
    trace = drive_update(RecentFailures(window=2), failures(3))
    assert [f"act-{n}" in trace.advice[-1] for n in (1, 2, 3)] == [False, True, True]


def test_reflexion_appends_and_the_writer_sees_its_earlier_reflections():
    trace = drive_update(Reflexion(), failures(3), ["R-one", "", "R-three"], rules="THE RULES")
    assert trace.advice[-1] == "After trial 1: R-one\n\nAfter trial 3: R-three"
    assert [len(reasons) for reasons in trace.unusable] == [0, 1, 0]
    assert all(text in trace.prompts[-1] for text in ("R-one", "act-3", "MUSING", "THE RULES"))
    trace = drive_update(Reflexion(window=1), failures(2), ["R-one", "R-two"])
    assert trace.advice[-1] == "After trial 2: R-two"


@pytest.mark.parametrize(
    "bad",
    [
        "no tags",
        Reply("<cheatsheet>cut of", stop_reason="length"),
        "<cheatsheet> </cheatsheet>",
        "x</cheatsheet>",
    ],
)
def test_the_cheatsheet_is_rewritten_whole_or_left_alone(bad):
    replies = [
        "In <cheatsheet> tags:\n<cheatsheet>S-one</cheatsheet>",
        bad,
        "<cheatsheet>S-two</cheatsheet>",
    ]
    trace = drive_update(Cheatsheet(), failures(3), replies)
    assert trace.advice == ["S-one", "S-one", "S-two"]
    assert [len(reasons) for reasons in trace.unusable] == [0, 1, 0]
    assert "S-one" in trace.prompts[-1]


def test_ace_merges_additions_under_stable_ids():
    first = adding(("common_mistakes", "One."), ("made up", "Two."))
    second = adding(("Strategies and Rules", "Three."), ("others", "one."))
    second = f"Sure:\n```json\n{second[:-2]},]}}\n```"
    trace = drive_update(ACE(), failures(2), ["DIAGNOSIS", first, "again", second])
    assert trace.advice[-1] == (
        "## Strategies and rules\n- [b3] Three.\n\n## Common mistakes\n- [b1] One.\n\n"
        "## Others\n- [b2] Two."
    )
    assert "DIAGNOSIS" in trace.prompts[1]
    assert "[b1] One." in trace.prompts[2]


@pytest.mark.parametrize(
    ("reply", "unusable"),
    [
        ('{"operations": []}', 0),
        ("no JSON at all", 1),
        ('{"operations": "all"}', 1),
        ('{"operations": [{"type": "DELETE", "content": "b1"}]}', 1),
        ('{"operations": [{"type": "ADD", "content": "breaks off mid', 1),
        ('{"operations": [{"type": "ADD", "content": "use search[x] and th', 1),
        (Reply(adding(("others", "Cut.")), stop_reason="length"), 1),
        ('{"operations":' + "[" * 5000 + "]}", 1),
    ],
    ids=range(8),
)
def test_ace_keeps_its_playbook_when_the_curator_adds_nothing_usable(reply, unusable):
    trace = drive_update(ACE(), failures(2), ["d", adding(("others", "Kept.")), "d", reply])
    assert trace.advice == ["## Others\n- [b1] Kept."] * 2
    assert len(trace.unusable[1]) == unusable


def test_vex2_plans_from_actions_and_observations_alone_and_is_passed_on_unchanged():
    plans = ["  PLAN-one {{ x }}\r\n\n", "[next, 99] not checked"]
    trace = drive_update(VEX2(), failures(2), plans, task="THE FAMILY")
    assert trace.advice == plans
    assert ("R = 2" in trace.prompts[0], "R = 1" in trace.prompts[1]) == (True, True)
    assert trace.prompts[1].index("seen-1") < trace.prompts[1].index("seen-2")
    assert "THE FAMILY" in trace.prompts[1]
    assert not any(text in trace.prompts[1] for text in ("MUSING", "PLAN-one"))


def test_the_examples_in_vex2s_prompt_keep_its_rules_and_can_be_displayed():
    examples = [
        part.partition("</example>")[0] for part in VEX2().prompt.text.split("<example>")[1:]
    ]
    outlines = [VEX2.outline(example) for example in examples]
    assert [each.tag for each in outlines] == [
        "quotas 3 + 2 + 0",
        "quotas 2 + 1 + 0",
        "quotas 1 + 0",
    ]
    (decision,) = outlines[0].children
    assert [[leaf.tag for leaf in branch.children] for branch in decision.children] == [
        ["next, 3"],
        ["reserve, 2", "parked, 0"],
    ]
    assert VEX2.outline("Just try again.") is None


def test_in_ones_own_loop_the_models_history_limit_holds():
    class Small(ScriptedModel):
        default_history_chars = 500

    asked = []
    model = Small(answer=lambda request: asked.append(prompt(request)) or "Lesson.")
    with Memory(Reflexion(), model, task="Find it.") as memory:
        memory.failed("start", [(f"look {n}", f"page {n} " * 500) for n in range(5)])
    assert len(asked[0]) < 3000
