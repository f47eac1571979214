"""The plugins that come with the core. They register like any other."""

from vrl_core import Actor, CrossTrialUpdate, Scheduler, hookimpl
from vrl_core.builtin.baseline import Always, Retry
from vrl_core.builtin.react import Direct, ReAct
from vrl_core.builtin.tools import Tools


@hookimpl
def vrl_actors() -> dict[str, type[Actor]]:
    return {"react": ReAct, "direct": Direct, "tools": Tools}


@hookimpl
def vrl_updates() -> dict[str, type[CrossTrialUpdate]]:
    return {"retry": Retry}


@hookimpl
def vrl_schedulers() -> dict[str, type[Scheduler]]:
    return {"always": Always}
