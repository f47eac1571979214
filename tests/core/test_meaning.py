"""What is played is the action that the model meant, or nothing."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.thinking import THINKING, UNKNOWN_THINKING
from tests.envs.alfworld.games import write_games
from vrl_core import Environment, Reply, split_thinking
from vrl_core.builtin.replies import read_move
from vrl_core.builtin.replies.moves import LONGEST_REPLY
from vrl_plugins_envs.alfworld import ALFWorld
from vrl_plugins_envs.hotpotqa import HotPotQA
from vrl_plugins_envs.miniwob import MiniWoB
from vrl_plugins_envs.webshop import WebShop

A, B, SUBMIT = 'click_xpath("//a")', 'type("b")', 'click_xpath("//button")'


WRITTEN = tomllib.loads(Path(__file__).with_name("written_replies.toml").read_text("utf-8"))


class Verbatim(Environment):
    verbatim = True


@pytest.fixture(scope="module")
def readers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("games")
    write_games(folder)
    return {
        "hotpotqa": HotPotQA().read,
        "webshop": WebShop().read,
        "alfworld": ALFWorld(data=folder).read,
        "miniwob": MiniWoB().read,
        "free": Environment().read,
        "verbatim": Verbatim().read,
    }


ACTIONS = {
    "hotpotqa": ("Finish[Paris]", "Finish[Lyon]"),
    "webshop": ("click[large]", "click[Buy Now]"),
    "alfworld": ("go to desk 1", "open drawer 2"),
    "miniwob": (A, SUBMIT),
    "free": ("pull lever", "jump down"),
}
MARKS = [
    "Action: {right}",
    "Thought: It is plain.\nAction: {right}",
    "**Action:** `{right}`",
    "Action:\n```\n{right}\n```",
    "Act: {right}",
    "<action>{right}</action>",
    "<action>\n{right}\n</action>",
    "Aktion: {right}",
    "动作：{right}",
    "Action: {right}</s>",
    "Action: {right}<|end|>",
    "Action: <|begin_of_box|>{right}<|end_of_box|>",
    "Action: {right} [/INST] Action: {wrong}",
    "{json}",
    "```json\n{json}\n```",
]
PLAYED = [
    *MARKS,
    "{right}",
    "<answer>{right}</answer>",
    "Action: {right}<END>",
    "Thought: I ended with\n> Action: {wrong}\nwhich failed.\nAction: {right}",
    "Thought: I ended with\nAction: {wrong}\nwhich failed.\nAction: {right}",
    "Action: {wrong}\nWait, correction:\nAction: {right}",
    "Action: {right}\nObservation: It worked.\nAction: {wrong}",
    "Action: {right}\nObservation 2: It worked.\nThought: On.\nAction: {wrong}\nObservation 3: Ok",
    "<reasoning>Guess?\nAction: {wrong}\nNo.</reasoning>Action: {right}",
    "Thought: Hm.\n<draft>\nAction: {wrong}\n</draft>\nAction: {right}",
    "Last time I did:\nAction: {wrong}\nObservation: It failed.\n\nAction: {right}",
    "Last try:\nThought: Go.\nAction: {wrong}\nObservation: No.\nThought: So.\nAction: {right}",
    "Last time:\n" + "Action: {wrong}\nObservation: No.\n" * 2 + "\nAction: {right}",
    "I previously sent:\n```\nAction: {wrong}\nObservation: No.\n```\nAction: {right}",
    "Last time:\n- {wrong}\nAction: {right}\nObservation: Fine.\nAction: {wrong}",
    "Actions to avoid:\n- {wrong}\n\nAction: {right}",
    "Action: {right}\n\nDo not repeat:\nAction: {wrong}",
    "Action: {right}\nLast time I used\n> Action: {wrong}",
    "Previous Action: {wrong}\nAction: {right}",
    "Thought: That was wrong last time, so I will answer:\nAction: {right}",
    "Thought: The guidance says that it failed\nAction: {right}",
    "Thought: I must not repeat my earlier mistake.\nAction: {right}\nThis avoids it.",
    "Thought: Based on my previous attempts:\nAction: {right}",
    "Thought: To avoid that mistake, start here:\nAction: {right}",
    "<input> is the field, and <code>x</code> its id.\nAction: {right}",
    "Action: {right}\nIf that fails:\nAction: {wrong}",
]
NOTHING = [
    "Action: {wrong}\nThought: Or else.\nAction: {right}",
    "Mon dernier essai :\nAction: {wrong}\nObservation: faux\nAction: {right}",
    "I ended with\n> Action: {wrong}\nwhich failed.",
    "I must avoid:\n- {wrong}",
    "Steer clear of:\n- {wrong}",
    "Here is the list.\n- {wrong}",
    "I will not do this.\n{wrong}",
    "I must avoid the following.\nAction: {wrong}",
    "Last time I used:\nAction: {wrong}",
    "Action: {wrong}\nBut wait, that cannot be.",
    "<musing>Action: {wrong}</musing>",
    "<musing>Hm.\nAction: {wrong}",
    "The agent is now at drawer 1.",
    "Action: (none)",
]


def spelt(template, name):
    right, wrong = ACTIONS[name]
    quoted = right.replace('"', '\\"')
    json = f'{{"thought": "It is plain.", "action": "{quoted}"}}'
    return template.format(right=right, wrong=wrong, json=json)


@pytest.mark.parametrize("template", PLAYED)
def test_the_action_that_is_meant_is_played(readers, template):
    played = {
        name: read_move(Reply(spelt(template, name)), readers[name]).actions for name in ACTIONS
    }
    assert played == {name: [right] for name, (right, _) in ACTIONS.items()}


@pytest.mark.parametrize("template", NOTHING)
def test_a_reply_that_commits_to_nothing_is_told_why(readers, template):
    for name in ACTIONS:
        move = read_move(Reply(spelt(template, name)), readers[name])
        assert (name, move.actions) == (name, [])
        assert "`Action:`" in move.remark


@pytest.mark.parametrize(
    ("name", "text", "actions"),
    [
        ("webshop", "click[Buy Now] would be premature.\n\nclick[large]", ["click[large]"]),
        ("webshop", "click[Buy Now] would be premature.", []),
        ("webshop", 'click["blue"]', ["click[blue]"]),
        ("webshop", "Action: click[blue] and then click[Buy Now]", ["click[blue]"]),
        ("hotpotqa", "Action: Search[Foo] or Search[Bar]", []),
        ("hotpotqa", "Action: Search[Foo]\nI changed my mind and want Search[Bar].", []),
        ("hotpotqa", "Action: Search[Foo]\nThen I can Finish[Bar].", ["Search[Foo]"]),
        ("hotpotqa", "Action: Search[Foo] (since Bar failed)", ["Search[Foo]"]),
        ("hotpotqa", "Action: Serch[Foo]\nFinish[Bar]", ["Serch[Foo]"]),
        ("hotpotqa", "Wrong: Finish[Lyon]\nCorrect action: Finish[Paris]", ["Finish[Paris]"]),
        ("hotpotqa", "Wazo: Ni Paris.\nHatua: Finish[Paris]", ["Finish[Paris]"]),
        ("alfworld", '{"action": "go to desk 1"}', ["go to desk 1"]),
        ("alfworld", "Action: The agent is now at drawer 1.", []),
        ("alfworld", "Now at drawer 1", []),
        ("alfworld", "the mug is on desk 1", []),
        ("alfworld", "Action: stroll to desk 1", ["stroll to desk 1"]),
        ("miniwob", f"Action:\nfor _ in range(5 - 2):\n    {A}\n{SUBMIT}", [A, A, A, SUBMIT]),
        ("miniwob", f"Action: `{A}` and then `{B}`", [A, B]),
        ("miniwob", f"`{A}` and then `{B}`", [A, B]),
        ("miniwob", f"Action:\n```\n{A}\n```\n```\n{B}\n```", [A, B]),
        ("miniwob", f"Action: {A}\n\n{B}\nAction: {SUBMIT}", [A, B, SUBMIT]),
        ("miniwob", f"Fill it in:\n```python\n{A}\n\n{B}\n```\nThat is all.", [A, B]),
        ("miniwob", f"```\n{A}\n```\nThen submit:\n```\n{SUBMIT}\n```", []),
        ("miniwob", f"Action: {A}\nand after that, {B}", []),
        ("miniwob", f"First {A}, and now\n{B}", []),
    ],
)
def test_each_benchmarks_own_cases(readers, name, text, actions):
    assert read_move(Reply(text), readers[name]).actions == actions


@pytest.mark.parametrize(
    "layout", ["Action:\n{}", "Action: {}", "{}", "Thought: Go.\n```\n{}\n```"]
)
@pytest.mark.parametrize(
    "block",
    [
        f"if on:\n    {A}\nelse:\n    {B}\n{SUBMIT}",
        f"{A}\nhover('b')\n{SUBMIT}",
        f"{A}\nscroll down",
        f"{A}\nRepeat that 3 times.",
    ],
)
def test_a_block_that_cannot_run_reaches_miniwob_whole_to_be_refused(readers, layout, block):
    assert read_move(Reply(layout.format(block)), readers["miniwob"]).actions == [block]


@pytest.mark.parametrize("name", WRITTEN)
def test_written_replies_are_read_as_they_are_meant(readers, name):
    misread = []
    for case in WRITTEN[name]:
        as_the_backend_gives_it = Reply(split_thinking(case["reply"])[0])
        played = read_move(as_the_backend_gives_it, readers[name]).actions
        if played != case["means"] and (played or not case.get("may_ask")):
            misread.append((case["reply"], played))
    assert misread == []


THOUGHT_WORDS = """I not never would tried instead avoid was wrong failed previous attempt below the
following last time but wait mistake , . ; - {wrong} `{wrong}`""".split()  # noqa: SIM905
THOUGHT_LINE = st.lists(st.sampled_from(THOUGHT_WORDS), min_size=1, max_size=8).map(" ".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    name=st.sampled_from(sorted(ACTIONS)),
    thought=THOUGHT_LINE,
    ending=st.sampled_from([" here.", " was", " not", " tried", " below $40."]),
)
def test_no_word_of_a_thought_counts_against_its_action(readers, name, thought, ending):
    text = spelt(f"Thought: {thought}{ending}\nAction: {{right}}", name)
    assert read_move(Reply(text), readers[name]).actions == [ACTIONS[name][0]]


def test_the_model_is_told_of_an_action_that_was_passed_over_in_a_block(readers):
    move = read_move(Reply(f"Action: {A}\nIf that fails:\n{B}"), readers["miniwob"])
    assert (move.actions, "not the others" in move.remark) == ([A], True)
    assert read_move(Reply(f"Action: {A}\n{B}"), readers["miniwob"]).remark == ""


@pytest.mark.parametrize(
    ("text", "actions", "thought"),
    [
        ("I could guess.\nAction: Finish[Rhine]\nBut wait", [], ""),
        ("I could guess.\nAction: Finish[Rhine]\nObservation: right?\nPerhaps", [], ""),
        ("Thought: Hm.\nAction: Finish[Rhine]\nUnless the town", [], "Hm."),
        ("Thought: Go.\nAction: Search[Town]\nObservation: Town is a", ["Search[Town]"], "Go."),
    ],
)
def test_a_cut_off_reply_counts_only_if_it_had_ended_its_turn(readers, text, actions, thought):
    move = read_move(Reply(text, stop_reason="length"), readers["hotpotqa"])
    assert (move.actions, move.thought) == (actions, thought)


def test_a_reply_past_the_limit_is_refused_and_not_cut(readers):
    move = read_move(Reply(f"Action: {A}\n" + f"{B}\n" * LONGEST_REPLY), readers["miniwob"])
    assert (move.actions, "200,000" in move.remark) == ([], True)


WORDS = [
    "Steer clear of",
    "Zuvor",
    "Last time",
    "I tried",
    "Hm",
    "The notes list",
    "Not this",
    "Ok",
]
SENTENCE = st.lists(st.sampled_from(WORDS), min_size=1, max_size=2).map(" ".join)
QUOTATIONS = [
    "@.",
    "@:\n> Action: {wrong}",
    "@\n> Action: {wrong}\n> Observation: No.",
    "@:\n> {wrong}",
    "@:\n- {wrong}",
    "@:\n1. Action: {wrong}",
    "@:\nAction: {wrong}",
    "@:\nAction: {wrong}\nObservation: No.",
    "@:\n```\nAction: {wrong}\n```",
    "@:\n```\n{wrong}\n```",
    "@:\n    Action: {wrong}",
    "@ `{wrong}`.",
    '@ "Action: {wrong}".',
    "{wrong} would be premature.",
    "<aside>\nAction: {wrong}\n</aside>",
]
ASIDE = st.builds(str.replace, st.sampled_from(QUOTATIONS), st.just("@"), SENTENCE)
ENDINGS = ["", "\nObservation: Fine.\nThought: On.\nAction: {wrong}", "<|im_end|>\nAction: {wrong}"]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    name=st.sampled_from(sorted(ACTIONS)),
    thinking=st.sampled_from(["", *THINKING, *UNKNOWN_THINKING]),
    before=st.lists(ASIDE, max_size=2),
    mark=st.sampled_from(MARKS),
    after=st.lists(ASIDE, max_size=2),
    ending=st.sampled_from(ENDINGS),
    stop=st.sampled_from(["end", "end", "length"]),
)
def test_whatever_surrounds_an_action_no_other_is_played(
    readers, name, thinking, before, mark, after, ending, stop
):
    draft = "SECRET?\nAction: {wrong}\nYes."
    text = thinking.format(draft) + "\n\n".join([*before, mark, *after]) + ending
    move = read_move(Reply(spelt(text, name), stop_reason=stop), readers[name])
    assert move.actions in ([], [ACTIONS[name][0]])
    assert "SECRET" not in move.thought
    if not before and not after and stop == "end":
        assert move.actions
