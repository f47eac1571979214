"""The Actor that acts by native tool calls. In all else it is `react`, so the two compare."""

import json
from collections.abc import Sequence
from typing import ClassVar, Literal

import attrs

from vrl_core import Message, Prompt, Reply, Tool, ToolCall, Trial
from vrl_core.builtin.history import History
from vrl_core.builtin.react import ReAct
from vrl_core.builtin.replies import Move, Syntax

ACT = Tool(
    "act",
    "Take an action in the environment, and see what happens.",
    {
        "type": "object",
        "properties": {
            "thought": {
                "type": "string",
                "description": "A sentence or two on where things stand and what to do next.",
            },
            "action": {"type": "string", "description": "The action, in the syntax of the rules."},
        },
        "required": ["thought", "action"],
        "additionalProperties": False,
    },
)
_NO_CALL = "Your reply called no tool, so no action was taken. Call `act`."
_BAD_CALL = "No action was taken. Call `act` with a JSON object whose `action` is text."
_PASSED_OVER = "Only the first of your calls was carried out. Make one at a time."
_SEE_LAST = "See the result of the last call."


@attrs.define
class Tools(ReAct):
    """Thinks briefly, then acts by a native tool call."""

    needs_tools: ClassVar[bool] = True

    prompt: Prompt = Prompt.beside(__file__, "tools.md", "rules", "examples")
    """The system prompt."""
    tool_choice: Literal["auto", "required"] = "auto"
    """With "required", the server makes the model call the tool. Some refuse that with thinking."""
    choice_prompt: Prompt = attrs.field(
        default=attrs.fields(ReAct).choice_prompt.default, init=False
    )

    async def play(self, trial: Trial) -> None:
        history = History(trial, self.system_prompt(trial), self.opening(trial), self.window)
        verifier = self._verifier()
        replies: list[Reply] = []
        while not trial.done:
            if verifier and verifier.is_due(history):
                await verifier.judge(trial, history)
            messages = _as_tool_turns(history.messages(), replies)
            reply = await trial.model.complete(
                messages, max_tokens=self.max_tokens, tools=[ACT], tool_choice=self.tool_choice
            )
            move = self.read_reply(reply, trial)
            steps_before = len(trial.steps)
            await self.act(move, trial)
            remark = move.remark if move.actions else ""
            history.add(trial.steps[steps_before:], reply.text, remark)
            replies.append(reply)

    def system_prompt(self, trial: Trial) -> str:
        return self.prompt.render(
            rules=trial.rules, examples=trial.examples if self.examples else ()
        )

    def read_reply(self, reply: Reply, trial: Trial) -> Move:
        """Several calls are one block of actions, where the environment allows blocks."""
        if not reply.tool_calls:
            return Move(reply.text.strip(), [], _NO_CALL)
        calls = [_arguments(call) for call in reply.tool_calls]
        thought, action = calls[0]
        thought = thought or reply.text.strip()
        if not action.strip():
            return Move(thought, [], _BAD_CALL)
        syntax = Syntax(trial.read)
        is_block = not syntax.is_verbatim and syntax.allows_block_of(action)
        if is_block:
            action = "\n".join(each for _, each in calls)
        # What the environment cannot read is still sent, since it explains its syntax best.
        actions = trial.read(action) or [action.strip()]
        return Move(thought, actions, _PASSED_OVER if len(calls) > 1 and not is_block else "")


def _arguments(call: ToolCall) -> tuple[str, str]:
    """Return the thought and the action of a call. Either is empty if it is not there."""
    try:
        arguments = json.loads(call.arguments, strict=False)
    except (ValueError, RecursionError):
        return "", ""
    if call.name != ACT.name or not isinstance(arguments, dict):
        return "", ""
    thought, action = arguments.get("thought"), arguments.get("action")
    if type(action) in (int, float):  # Some environments take a number as the action.
        action = str(action)
    return thought if isinstance(thought, str) else "", action if isinstance(action, str) else ""


def _as_tool_turns(messages: Sequence[Message], replies: Sequence[Reply]) -> list[Message]:
    """Put the model's own calls in the place of the history's text, and answer each of them."""
    system, opening, *turns = messages
    answers = turns[1::2]
    converted = [system, opening]
    for reply, answer in zip(replies[len(replies) - len(answers) :], answers, strict=True):
        if not reply.tool_calls:
            converted += [Message("assistant", reply.text.strip() or "(no reply)"), answer]
            continue
        *earlier, last = reply.tool_calls
        converted.append(reply.as_message())
        converted += [Message("tool", _SEE_LAST, tool_call_id=call.id) for call in earlier]
        converted.append(attrs.evolve(answer, role="tool", tool_call_id=last.id))
    return converted
