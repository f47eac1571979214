"""The Actor that acts by native tool calls. In all else it is `react`, so they can be compared."""

import json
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
    # It never picks among choices, so this option of `react` is not one of its own.
    choice_prompt: Prompt = attrs.field(
        default=attrs.fields(ReAct).choice_prompt.default, init=False
    )

    async def _next_move(self, trial: Trial, history: History) -> tuple[Reply, Move]:
        reply = await trial.model.complete(
            _as_tool_turns(history),
            max_tokens=self.max_tokens,
            tools=[ACT],
            tool_choice=self.tool_choice,
        )
        return reply, self.read_reply(reply, trial)

    def system_prompt(self, trial: Trial) -> str:
        return self.prompt.render(
            rules=trial.rules, examples=trial.examples if self.examples else ()
        )

    def read_reply(self, reply: Reply, trial: Trial) -> Move:
        """Return what a reply's calls say to do. Where blocks are allowed, several make one."""
        if not reply.tool_calls:
            return Move(reply.text.strip(), [], _NO_CALL)
        calls = [_arguments(call) for call in reply.tool_calls]
        thought = calls[0].thought or reply.text.strip()
        syntax = Syntax(trial.read)
        is_block = not syntax.is_verbatim and syntax.allows_block_of(calls[0].action)
        taken = calls if is_block else calls[:1]
        # A block with a gap is not played, as its later actions may count on the missing one.
        if not all(call.action.strip() for call in taken):
            return Move(thought, [], _BAD_CALL)
        text = "\n".join(call.action for call in taken)
        # What the environment cannot read is still sent, since it explains its syntax best.
        actions = trial.read(text) or [text.strip()]
        return Move(thought, actions, _PASSED_OVER if len(taken) < len(calls) else "")


@attrs.frozen
class _Arguments:
    """The arguments of a call of `act`. One that is missing or malformed is empty."""

    thought: str = ""
    action: str = ""


def _arguments(call: ToolCall) -> _Arguments:
    try:
        arguments = json.loads(call.arguments, strict=False)
    except (ValueError, RecursionError):
        return _Arguments()
    if call.name != ACT.name or not isinstance(arguments, dict):
        return _Arguments()
    thought, action = arguments.get("thought"), arguments.get("action")
    if type(action) in (int, float):  # Some environments take a number as the action.
        action = str(action)
    return _Arguments(
        thought if isinstance(thought, str) else "", action if isinstance(action, str) else ""
    )


def _as_tool_turns(history: History) -> list[Message]:
    """Return the history's messages, with each turn as the model's own calls and their results."""
    system, opening, *later = history.messages()
    converted = [system, opening]
    for turn, answer in zip(history.turns_in_window(), later[1::2], strict=True):
        reply = turn.reply
        if not reply.tool_calls:
            converted += [Message("assistant", reply.text.strip() or "(no reply)"), answer]
            continue
        *earlier, last = reply.tool_calls
        converted.append(reply.as_message())
        converted += [Message("tool", _SEE_LAST, tool_call_id=call.id) for call in earlier]
        converted.append(attrs.evolve(answer, role="tool", tool_call_id=last.id))
    return converted
