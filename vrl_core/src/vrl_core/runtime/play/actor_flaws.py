"""Refuses an Actor that would void the comparison or the cap, before anything is spent."""

import functools
import warnings
from typing import Any, Literal

import attrs

from vrl_core.contract.calls import Reply
from vrl_core.contract.errors import ConfigError
from vrl_core.protocol.faults import PluginFault
from vrl_core.runtime.play.forked import run_check
from vrl_core.runtime.play.metering import key_that_counts_spend, unmetered_message
from vrl_core.runtime.play.rehearsal import Script, rehearse
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.entry_points import is_vrls_own
from vrl_core.runtime.study.study import Study

Flaw = Literal["unmetered", "ignores guidance", "hides guidance"]

IGNORES_GUIDANCE = (
    "its Actor never reads trial.guidance, so no advice or memory could reach the model, and any "
    "method would seem to gain nothing. Read it at the start of play(), and put it in the prompt."
)
HIDES_GUIDANCE = (
    "on a made-up case, its Actor read trial.guidance but put it in no prompt. Unless the Actor "
    "uses it in another way, any method will seem to gain nothing."
)


def require_sound_actors(study: Study) -> None:
    """Rehearse each Actor from outside vrl that is given guidance, or whose spend is counted."""
    seconds = study.keys.limits.plugin_deadline
    rehearsed: list[tuple[Configured[Any], Flaw | None]] = []

    def flaw_of(actor: Configured[Any], where: str) -> Flaw | None:
        if all(actor != known for known, _ in rehearsed):
            check = functools.partial(_flaw, actor, Script(seconds=seconds))
            subject = f"{actor.plugin.name}'s prompts"
            rehearsed.append((actor, run_check(check, seconds, where, subject)))
        return next(flaw for known, flaw in rehearsed if known == actor)

    for label, condition in study.conditions.items():
        cls, key = condition.actor.plugin.cls, key_that_counts_spend(study, condition)
        if not (key or condition.guides) or not cls.calls_model or is_vrls_own(cls.__module__):
            continue
        where = f"{study.source}: conditions.{label}"
        flaw = flaw_of(condition.actor, where)
        if flaw == "unmetered" and key:
            raise ConfigError(f"{where}: {unmetered_message(key)}")
        if flaw == "ignores guidance" and condition.guides:
            raise ConfigError(f"{where}: {IGNORES_GUIDANCE}")
        if flaw == "hides guidance" and condition.guides:
            warnings.warn(f"{where}: {HIDES_GUIDANCE}", stacklevel=1)


async def _flaw(actor: Configured[Any], script: Script) -> Flaw | None:
    """Return the flaw that a rehearsal shows, if it gets to its end and shows one."""
    try:
        rehearsal = await rehearse(actor, script)
        if rehearsal.error and rehearsal.called_tools:  # A tool may not take made-up arguments.
            rehearsal = await rehearse(actor, attrs.evolve(script, reply=Reply("Action: look")))
    except PluginFault:
        return None  # The run itself will meet this fault, and deal with it.
    if rehearsal.error:
        return None
    kinds = {text.partition(":")[0] for text in rehearsal.said}
    if "prompt" not in kinds:
        return "unmetered" if "action" in kinds else None
    if any(script.guidance in text for text in rehearsal.said):
        return None
    if "guidance" in rehearsal.read:
        return "hides guidance"
    return None if "recalled" in rehearsal.read else "ignores guidance"
