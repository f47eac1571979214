"""The Actor `tools`, whose actions are native tool calls."""

import json

import pytest

from tests.envs.alfworld.games import write_games
from tests.envs.hotpotqa.questions import write_questions
from tests.envs.webshop.catalogue import write_catalogue
from tests.loopback import Answer, Call, Loopback
from tests.studies import answering, calls, run, served_by, study, trials, vrl
from vrl_core import ConfigError, Reply, ToolCall
from vrl_core.testing import Doors, check

ACTIONS = {
    "miniwob": ['click_xpath("//input")\ntype("a")', 'click_xpath("//button")'],
    "webshop": ["search[shirt]", "click[Back to Search]", "search[blue]"],
    "alfworld": ["look", "inventory", "examine the moon"],
    "hotpotqa": ["Search[Tarn]", "Lookup[the]", "Finish[Durnwick]"],
}
MARKS = {"xpath": "miniwob", "Lookup[": "hotpotqa", "search[": "webshop", "": "alfworld"}
"""A word by which each benchmark's rules can be told from those after it."""


def act(action, **more):
    return ToolCall("c", "act", json.dumps({"action": action, **more}))


@pytest.mark.slow
def test_it_plays_the_four_benchmarks_as_react_does_through_both_sdks(tmp_path):
    write_games(tmp_path)
    environments = {
        "miniwob": {"families": ["login-user"], "episodes": "20"},
        "webshop": {"data": str(write_catalogue(tmp_path / "shop")), "limit": 1},
        "alfworld": {"data": str(tmp_path), "limit": 1},
        "hotpotqa": {"data": str(write_questions(tmp_path)), "limit": 1},
    }

    def answer(request):
        system = request.messages[0][1]
        plan = ACTIONS[next(name for word, name in MARKS.items() if word in system)]
        action = plan[sum(role == "assistant" for role, _ in request.messages)]
        if not request.tools:
            return f"Thought: On we go.\nAction: {action}"
        return Answer(None, tool_calls=[Call("act", {"thought": "On we go.", "action": action})])

    with Loopback(answer) as server:
        config = study(
            {"react": {"actor": "react"}, "tools": {"actor": "tools"}},
            environments={name: table | {"steps": 3} for name, table in environments.items()},
            models={name: served_by(server, plugin=name) for name in ("openai", "anthropic")},
            trials=1,
        )
        result = run(config, tmp_path / "run")
    assert result.complete and not result.errors
    for name, plan in ACTIONS.items():
        played = [each["steps"] for each in trials(tmp_path / "run") if each["environment"] == name]
        assert played == [played[0]] * 4
        assert "\n".join(step["action"] for step in played[0]) == "\n".join(plan)
    assert {each.api for each in server.answered if each.tool_results} == {"openai", "anthropic"}
    assert vrl("verify", tmp_path / "run").exit_code == 0


def played(tmp_path, replies, **options):
    """Return the steps that these replies lead to, and the requests."""
    requests = []

    def answer(request):
        requests.append(request)
        return replies[len(requests) - 1]

    conditions = {"tools": {"actor": {"plugin": "tools", **options}}}
    doors = {"rooms": 1, "steps": len(replies)}
    run(study(conditions, answer=answer, environment=doors, trials=1), tmp_path)
    return trials(tmp_path)[0]["steps"], requests


def test_a_reply_with_no_usable_call_costs_a_step_and_is_told_why(tmp_path):
    unusable = [(), (ToolCall("c", "act", '{"action": "op'),), (ToolCall("c", "jump", "{}"),)]
    replies = [Reply("Action: open 1", tool_calls=each) for each in unusable]
    steps, requests = played(tmp_path, [*replies, Reply("", tool_calls=(act("open 9"),))])
    assert [step["sent"] for step in steps] == [False, False, False, True]
    answers = [message for message in requests[-1].messages[2:] if message.role != "assistant"]
    assert [message.role for message in answers] == ["user", "tool", "tool"]
    assert "called no tool" in answers[0].content and "JSON object" in answers[1].content


def test_several_calls_get_no_more_actions_than_react_would_and_each_is_answered(tmp_path):
    both = (act("open 8", thought="Why not?"), ToolCall("d", "act", '{"action": "open 9"}'))
    reply = Reply("", tool_calls=both, continuation="signed")
    steps, requests = played(tmp_path, [reply] * 3, window=1)
    assert [(step["action"], step["thought"]) for step in steps] == [("open 8", "Why not?")] * 3
    _, _, said, first, second = requests[-1].messages
    assert said == reply.as_message()
    assert (first.tool_call_id, second.tool_call_id) == ("c", "d")
    assert "Observation 2" in second.content and "Only the first" in second.content


def test_a_block_of_calls_with_a_malformed_one_is_not_played_in_part(tmp_path):
    class Form(Doors):
        def read(self, text):
            return [line for line in text.splitlines() if line.startswith("open ")]

    reply = Reply("", tool_calls=(act("open 8"), ToolCall("d", "act", "{"), act("open 9")))
    doors = {"plugin": Form, "rooms": 1, "steps": 2}
    conditions = {"tools": {"actor": "tools"}}
    run(study(conditions, answer=lambda request: reply, environment=doors, trials=1), tmp_path)
    assert [step["sent"] for step in trials(tmp_path)[0]["steps"]] == [False, False]


def test_a_model_without_tools_is_refused_before_the_run(tmp_path):
    class Plain(answering(lambda request: "")):
        calls_tools = False

    with pytest.raises(ConfigError, match=r"its Actor calls tools, which models\.m cannot"):
        run(study({"tools": {"actor": "tools"}}, model={"plugin": Plain}), tmp_path)


def test_it_keeps_the_contract():
    check("actor", "tools")


def test_tool_calls_are_exported_and_shown(tmp_path):
    played(tmp_path, [Reply("", tool_calls=(act("open 9"),))] * 2)
    sent = {"id": "c", "name": "act", "arguments": '{"action": "open 9"}'}
    last = calls(tmp_path)[-1]
    assert (last["tools"][0]["name"], last["tool_calls"]) == ("act", [sent])
    assert last["messages"][-2]["tool_calls"] == [sent]
    assert last["messages"][-1]["tool_call_id"] == "c"
    shown = vrl("show", tmp_path, last["case"]).output
    assert shown.count('Tool call:   act({"action": "open 9"})') == 2
