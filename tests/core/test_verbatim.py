"""An environment may ask for actions as they were written, and `ReAct` may be extended."""

import contextlib
import re

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.loopback import Loopback
from tests.studies import prompt, run, served_by, study, trials
from vrl_core import Environment, Episode, Move, ReAct, Reply, StepResult, read_move
from vrl_core.testing import Doors

LINES = [
    "def count(text):",
    '    """Count things.',
    "",
    "    - item",
    "    1. `first`",
    "    > quoted",
    "    Action: none",
    "    ```",
    "    count('a')",
    "    ```",
    '    """',
    "    # Thought: this is a comment",
    "    observation: int = 1",
    "    action: str = '**bold**'  ",
    '\tparts = text.split("</think>")',
    '    return {"action": "<action>go</action></s>"}',
    "observation: int = 2",
    "# Observation: so is this",
]
CODE = "\n".join(LINES)


class Editor(Doors):
    verbatim = True

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        class Writing(Episode):
            task, observation = "Write it.", "An empty file."

            async def step(self, action):
                return StepResult("Saved.")

        yield Writing()


@pytest.mark.parametrize(
    "reply",
    [
        f"Thought: So.\nAction:\n```python\n{CODE}\n```\nThat is all.",
        f"Thought: So. Action: ```python\n{CODE}\n```\nObservation: Saved.\nAction: more",
        f"<think>Action: pass</think>**Action:**\n\n````\n{CODE}\n````</s>",
        f"Thought: So.\nAction: {CODE}\n",
        f"Action:\n{CODE}\nObservation 1: Saved.\nAction: more",
        f"Here is the code:\n```python\n{CODE}\n```",
        f"Last time I wrote:\n```\npass\n```\nIt failed.\nAction:\n```\n{CODE}\n```",
        f"<action>\n{CODE}\n</action>",
    ],
    ids=range(8),
)
def test_code_is_read_byte_for_byte(reply):
    assert read_move(Reply(reply), Editor().read).actions == [CODE]


def test_code_reaches_the_environment_and_the_history_through_a_real_backend(tmp_path):
    environment = {"plugin": Editor, "rooms": 1, "steps": 2}
    with Loopback(lambda request: f"Action:\n```python\n{CODE}\n```") as server:
        run(study(model=served_by(server), environment=environment, trials=1), tmp_path)
    assert [step["action"] for step in trials(tmp_path)[0]["steps"]] == [CODE, CODE]
    assert "exactly as you write it" in server.requests[0].text
    assert f"Action:\n````\n{CODE}\n````" in server.requests[1].text


@given(st.lists(st.sampled_from([*LINES, "Observation: x", "Action: y", "\r"]), min_size=1))
def test_any_fenced_lines_arrive_unchanged(lines):
    code = "\n".join(["start", *lines, "end"])
    assert read_move(Reply(f"Action:\n````\n{code}\n````"), Editor().read).actions == [code]


@pytest.mark.parametrize(
    "reply",
    [
        Reply("I do not know."),
        Reply("```\na = 1\n```\nOr:\n```\na = 2\n```"),
        Reply("Action:\n```\na = 1\nb = ", stop_reason="length"),
    ],
)
def test_prose_a_choice_and_half_a_program_are_not_sent(reply):
    assert read_move(reply, Editor().read).actions == []


def test_an_environments_own_syntax_may_span_lines():
    class Essays(Environment):
        def read(self, text):
            return re.findall(r"(?s)\Asubmit\[.*\]", text.strip())

    essay = "submit[Title\n\n- item\nobservation: it holds]"
    assert read_move(Reply(f"Action: {essay}\nGood luck!"), Essays().read).actions == [essay]


@attrs.define
class Careful(ReAct):
    forbidden: str = "open 1"

    def system_prompt(self, trial):
        return f"{super().system_prompt(trial)}\nNever {self.forbidden}."

    async def act(self, move, trial):
        if self.forbidden in move.actions:
            move = Move(move.thought, [], "That is forbidden.")
        await super().act(move, trial)


def test_react_can_be_extended(tmp_path):
    asked = []

    def answer(request):
        asked.append(prompt(request))
        return "Action: look" if "That is forbidden." in asked[-1] else "Action: open 1"

    environment = {"rooms": 1, "steps": 2}
    conditions = {"careful": {"actor": {"plugin": Careful}}}
    run(study(conditions, answer=answer, environment=environment, trials=1), tmp_path)
    assert "Never open 1." in asked[0]
    assert [step["action"] for step in trials(tmp_path)[0]["steps"]] == ["", "look"]
