import json

import pytest

from vrl_core import Failure, Reply, Step
from vrl_core.builtin.baseline import Always
from vrl_core.protocol.adviser import Adviser
from vrl_core.protocol.model import Channel
from vrl_plugins_updates import ACE, VEX2, Cheatsheet, RecentFailures, Reflexion


async def consult(update, *replies, trials, task="Find it."):
    """The briefings before trials 2 and on, and the prompts that the writer got."""
    queue, prompts, briefings = list(replies), [], []

    async def write(request, role):
        prompts.append(request.messages[0].content)
        reply = queue.pop(0)
        return Reply(reply) if isinstance(reply, str) else reply

    adviser = Adviser(update, Always(), task, "THE RULES", "seed")
    for trial in range(1, trials):
        failure = Failure(
            "Find it.", "start", [Step(f"act-{trial}", f"seen-{trial}", "MUSING")], trial
        )
        writer = Channel(write, history_chars=1000)
        briefings.append(await adviser.brief(failure, trial + 1, trials - trial, writer))
    assert not queue
    assert not any(briefing.error for briefing in briefings)
    return briefings, prompts


def adding(*bullets):
    return json.dumps(
        {"operations": [{"type": "ADD", "section": s, "content": c} for s, c in bullets]}
    )


async def test_recent_failures_shows_the_last_transcripts_as_they_are():
    briefings, _ = await consult(RecentFailures(window=2), trials=4)
    assert [f"act-{n}" in briefings[-1].guidance for n in (1, 2, 3)] == [False, True, True]


async def test_reflexion_appends_and_the_writer_sees_its_earlier_reflections():
    briefings, prompts = await consult(Reflexion(), "R-one", "", "R-three", trials=4)
    assert briefings[-1].guidance == "After trial 1: R-one\n\nAfter trial 3: R-three"
    assert [len(briefing.unusable) for briefing in briefings] == [0, 1, 0]
    assert all(text in prompts[-1] for text in ("R-one", "act-3", "MUSING", "THE RULES"))
    briefings, _ = await consult(Reflexion(window=1), "R-one", "R-two", trials=3)
    assert "R-one" not in briefings[-1].guidance


@pytest.mark.parametrize(
    "bad",
    [
        "no tags",
        Reply("<cheatsheet>cut of", stop_reason="length"),
        "<cheatsheet> </cheatsheet>",
        "x</cheatsheet>",
    ],
)
async def test_the_cheatsheet_is_rewritten_whole_or_left_alone(bad):
    replies = [
        "In <cheatsheet> tags:\n<cheatsheet>S-one</cheatsheet>",
        bad,
        "<cheatsheet>S-two</cheatsheet>",
    ]
    briefings, prompts = await consult(Cheatsheet(), *replies, trials=4)
    assert [briefing.guidance for briefing in briefings] == ["S-one", "S-one", "S-two"]
    assert [len(briefing.unusable) for briefing in briefings] == [0, 1, 0]
    assert "S-one" in prompts[-1]


async def test_ace_merges_additions_under_stable_ids():
    first = adding(("common_mistakes", "One."), ("made up", "Two."))
    second = adding(("Strategies and Rules", "Three."), ("others", "one."))
    second = f"Sure:\n```json\n{second[:-2]},]}}\n```"
    briefings, prompts = await consult(ACE(), "DIAGNOSIS", first, "again", second, trials=3)
    assert briefings[-1].guidance == (
        "## Strategies and rules\n- [b3] Three.\n\n## Common mistakes\n- [b1] One.\n\n"
        "## Others\n- [b2] Two."
    )
    assert "DIAGNOSIS" in prompts[1]
    assert "[b1] One." in prompts[2]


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
async def test_ace_keeps_its_playbook_when_the_curator_adds_nothing_usable(reply, unusable):
    briefings, _ = await consult(ACE(), "d", adding(("others", "Kept.")), "d", reply, trials=3)
    assert briefings[1].guidance == briefings[0].guidance
    assert len(briefings[1].unusable) == unusable


async def test_vex2_plans_from_actions_and_observations_alone_and_is_passed_on_unchanged():
    plans = ["  PLAN-one {{ x }}\r\n\n", "[next, 99] not checked"]
    briefings, prompts = await consult(VEX2(), *plans, trials=3, task="THE FAMILY")
    assert [briefing.guidance for briefing in briefings] == plans
    assert ("R = 2" in prompts[0], "R = 1" in prompts[1]) == (True, True)
    assert prompts[1].index("seen-1") < prompts[1].index("seen-2")
    assert "THE FAMILY" in prompts[1]
    assert not any(text in prompts[1] for text in ("MUSING", "PLAN-one"))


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
