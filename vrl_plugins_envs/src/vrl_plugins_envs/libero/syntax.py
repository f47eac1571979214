"""The Actor's two actions, as text."""

import attrs

from vrl_plugins_envs.calls import parse_call

NAMES = ("run", "stop")
MAX_INSTRUCTION = 500
USAGE = (
    f'Write run("an instruction", 50), with at most {MAX_INSTRUCTION} characters and a positive '
    "whole number of steps, or stop()."
)


@attrs.frozen
class Run:
    instruction: str
    steps: int | None = None
    """None runs to the end of the trial."""


@attrs.frozen
class Stop:
    """Ends the trial."""


def parse(action: str, task: str) -> Run | Stop | None:
    """Return the action that a text spells, or None. The task's own words run it to the end."""
    if action == task:
        return Run(task)
    call = parse_call(action)
    if call is None or call.name not in NAMES:
        return None
    if call.name == "stop":
        return Stop()
    try:
        run = Run(*call.arguments, **call.keywords)
    except TypeError:
        return None
    instruction = run.instruction.strip() if isinstance(run.instruction, str) else ""
    if not 0 < len(instruction) <= MAX_INSTRUCTION:
        return None
    if run.steps is not None and not (type(run.steps) is int and run.steps > 0):
        return None
    return Run(instruction, run.steps)
