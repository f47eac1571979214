"""For plugins' own tests: drivers, a scripted model, a tiny environment and the checks."""

from typing import Any

from vrl_core.testing.doors import Doors
from vrl_core.testing.drivers import (
    MemoryTrace,
    UpdateTrace,
    drive_memory,
    drive_update,
    experience,
)
from vrl_core.testing.scripted import ScriptedModel

__all__ = [
    "Doors",
    "MemoryTrace",
    "ScriptedModel",
    "UpdateTrace",
    "check",
    "drive_memory",
    "drive_update",
    "experience",
]


def check(kind: str, plugin: str | type[Any], **options: Any) -> None:
    """Run the checks of `vrl check` on a plugin's name or class, with these options.

    Raises `AssertionError`, which names and explains each property that does not hold.
    """
    from vrl_core.testing.contract import configured, results

    __tracebackhide__ = True
    failed = [
        each for each in results(configured(kind, plugin, options)) if each.status == "FAILED"
    ]
    if failed:
        raise AssertionError("\n".join(f"{each.name}: {each.detail}" for each in failed))
