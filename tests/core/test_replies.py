import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrl_core import Environment, Reply
from vrl_core.builtin.replies import read_move
from vrl_plugins_envs.miniwob import MiniWoB


class Shop(Environment):
    action_pattern = r"(?:search|click)\[.+\]"


@pytest.mark.parametrize(
    "text",
    [
        "Thought: find it\nAction: search[red shoes]",
        "Action: search[red shoes]",
        "search[red shoes]",
        "> search[red shoes]",
        "**Thought:** find it\n**Action:** search[red shoes]",
        "**Thought**: find it\n\n**Action**: `search[red shoes]`",
        "**Action: search[red shoes]**",
        "THOUGHT: find it\r\nACTION: search[red shoes]\r\n",
        "Thought 3: find it\nAction 3: search[red shoes]",
        "Thought: find it. Action: search[red shoes]",
        "Thought: find it\nAction:\n```\nsearch[red shoes]\n```",
        "Thought: find it\nAction:\n```text\nsearch[red shoes]\n```\nGood luck!",
        "Action: ```search[red shoes]```",
        "```\nThought: find it\nAction: search[red shoes]\n```",
        "Here you go:\n```python\nsearch[red shoes]\n```",
        "### Thought\nfind it\n### Action\nsearch[red shoes]",
        "- Thought: find it\n- Action: search[red shoes]",
        "Thought: find it\nAction:\n1. search[red shoes]\n2. click[buy now]",
        "Thought: find it\nsearch[red shoes]",
        "Thought: my next action: click[x] would be wrong\nAction: search[red shoes]",
        "<think>Action: click[wrong]</think>\nAction: search[red shoes]",
        "Action: click[wrong]</think>Action: search[red shoes]",
        "Action: search[red shoes]\n\nAfter that I will run:\n```\nclick[buy now]\n```",
        "- Action 1: click[a]\n- Action 2: click[b]\nNow search.\nAction: search[red shoes]",
        'Thought: a 12" pan, "find it."  Action: search[red shoes]\nObservation:\nAction: b',
        "**Thought:** find it **Action:** search[red shoes]",
        "Action: `search[red shoes]` should do",
        'Action: "search[red shoes]"',
        "Action: search[red shoes]\n\nLet me know if you need more!",
        "Action: search[red shoes]\nObservation: 3 results\nThought: buy\nAction: click[buy now]",
    ],
)
@pytest.mark.parametrize("environment", [Shop(), Environment()], ids=["syntax", "free text"])
def test_the_action_is_found_in_what_chat_models_send(text, environment):
    move = read_move(Reply(text), environment.read)
    assert move.actions == ["search[red shoes]"]
    assert ("find it" in move.thought) == ("find it" in text)
    assert "click[wrong]" not in move.thought
    assert "results" not in move.thought


@pytest.mark.parametrize(
    "reply",
    [
        Reply(""),
        Reply("I cannot decide."),
        Reply("Thought: maybe search[x]"),
        Reply("Thought: hmm\nAction:"),
        Reply("<think>Action: search[x]"),
        Reply("Thought: go\nAction: click[shelf 1]", stop_reason="length"),
        Reply("Observation: search[x] worked"),
    ],
)
def test_no_action_is_made_up(reply):
    assert read_move(reply, Shop().read).actions == []


def test_a_labelled_action_in_unknown_syntax_is_left_to_the_environment():
    assert read_move(Reply("Action: buy it"), Shop().read).actions == ["buy it"]


@pytest.mark.parametrize(
    "text",
    [
        'Action: click_xpath("//input")\ntype("a. Action: `b`")\nIf that fails:\n- type("c")',
        'Action: click_xpath("//input")\nAction: type("a. Action: `b`")\nObservation:\nAction: x',
        'Thought: go\n```python\nagent.click_xpath("//input")\nagent.type("a. Action: `b`")\n```',
    ],
)
def test_a_block_is_read_where_the_environment_allows_one(text):
    actions = read_move(Reply(text), MiniWoB().read).actions
    assert actions == ['click_xpath("//input")', 'type("a. Action: `b`")']


PIECES = [
    "Action:",
    "Thought:",
    "Observation:",
    "```",
    "`",
    "**",
    "\n",
    " ",
    "x",
    "<think>",
    "- ",
    ".",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["end", "length"]))
def test_any_reply_gives_at_most_one_single_line_action(text, stop):
    actions = read_move(Reply(text, None, stop), Environment().read).actions
    assert len(actions) <= 1
    assert all(action.strip() and "\n" not in action for action in actions)
