"""Memory methods, within a case and across tasks. Each is one file beside its prompt."""

from vrl_core import CrossTaskMemory, CrossTrialUpdate, Scheduler, hookimpl
from vrl_plugins_updates.ace import ACE
from vrl_plugins_updates.cheatsheet import Cheatsheet
from vrl_plugins_updates.epsilon import Epsilon
from vrl_plugins_updates.memories import MEMORIES
from vrl_plugins_updates.recent_failures import RecentFailures
from vrl_plugins_updates.reflexion import Reflexion
from vrl_plugins_updates.vex2 import VEX2

__all__ = ["ACE", "VEX2", "Cheatsheet", "Epsilon", "RecentFailures", "Reflexion"]


@hookimpl
def vrl_updates() -> dict[str, type[CrossTrialUpdate]]:
    return {
        "recent-failures": RecentFailures,
        "reflexion": Reflexion,
        "dc-cu": Cheatsheet,
        "ace": ACE,
        "vex2": VEX2,
    }


@hookimpl
def vrl_memories() -> dict[str, type[CrossTaskMemory]]:
    return MEMORIES


@hookimpl
def vrl_schedulers() -> dict[str, type[Scheduler]]:
    return {"epsilon": Epsilon}
