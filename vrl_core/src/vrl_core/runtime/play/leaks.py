"""Finds state that a plugin carries from one case to another, which would void the comparison."""

import asyncio
import collections
import functools
import sys
import warnings
from typing import Any

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.protocol.faults import PluginFault
from vrl_core.runtime.play.apart import run_apart
from vrl_core.runtime.play.rehearsal import Script, rehearse
from vrl_core.runtime.play.stream_rehearsal import NEVER_TAUGHT
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.entry_points import is_vrls_own
from vrl_core.runtime.study.study import Study

CURE = "Keep state in attrs.field(factory=..., init=False), not in the class, the module or a file."
RECALL_CURE = "Only remember() may change a memory. It is given each task, and what was recalled."
PATIENCE_SECONDS = 8.0
_CONTAINERS = (list, dict, set, collections.deque)


def require_no_leaks(study: Study) -> None:
    """Rehearse each part of a condition that comes from outside vrl, before anything is spent."""
    patience = min(PATIENCE_SECONDS, study.keys.limits.plugin_deadline)
    checked: list[Configured[Any]] = []
    for condition in study.conditions.values():
        for plugin in condition.parts:
            if is_vrls_own(plugin.plugin.cls.__module__) or plugin in checked:
                continue
            checked.append(plugin)
            where = f"{study.source}: conditions.{condition.label}"
            check = functools.partial(_leak_if_any, plugin, Script(length=3, seconds=patience))
            leak = run_apart(check, PATIENCE_SECONDS + patience)
            if leak:
                raise ConfigError(f"{where}: {leak}")
            if leak is None:
                warnings.warn(
                    f"{where}: {plugin.plugin.name} was too slow to be checked for leaks between "
                    f"cases. Check it with `vrl check {plugin.plugin.kind}`.",
                    stacklevel=1,
                )


async def _leak_if_any(plugin: Configured[Any], script: Script) -> str:
    try:
        if leak := await find_leak(plugin, script):
            return f"{leak} {CURE}"
        if plugin.plugin.kind == "memory":
            return await find_learning_in_recall(plugin, script) or ""
        return ""
    except PluginFault:
        return ""  # The run itself will meet this fault, and deal with it.


def require_fresh_defaults(cls: type[object]) -> None:
    for field in attrs.fields(cls) if attrs.has(cls) else ():
        if isinstance(field.default, list | dict | set) and not field.default:
            raise ConfigError(
                f"every case would share the default of {cls.__name__}.{field.name}. Write "
                f"{field.name} = attrs.field(factory={type(field.default).__name__}, init=False)."
            )


async def find_leak(plugin: Configured[Any], script: Script) -> str | None:
    """Describe how one made-up case shows in another, or return None if it does not.

    A log or a cache is shared state too, and harmless. So only what the plugin says counts.
    """
    cls = plugin.plugin.cls
    unit = "stream" if plugin.plugin.kind == "memory" else "case"

    async def said(word: str) -> list[str]:
        rehearsal = await rehearse(plugin, attrs.evolve(script, word=word))
        return rehearsal.said

    before = _shared_state(cls)
    first = await said("aardvark")
    if not first:
        return None
    together = await asyncio.gather(said("bandicoot"), said("capybara"))
    changed = sorted(name for name, _ in _shared_state(cls).items() - before.items())
    through = f", probably through {changed[0]}" if changed else ""
    for texts, other in zip(together, ("capybara", "bandicoot"), strict=True):
        for text in texts:
            if "aardvark" in text or other in text:
                return f"text leaks from one {unit} to another{through}: {text[-200:]!r}."
    again = await said("aardvark")
    if _mentions(again, "aardvark") != _mentions(first, "aardvark") and changed:
        return f"what it learns on a {unit} leaks to other conditions on that {unit}{through}."
    return None


async def find_learning_in_recall(plugin: Configured[Any], script: Script) -> str | None:
    """Describe how a task that a memory only recalled for shows later, if it does."""
    for text in (await rehearse(plugin, script)).said:
        if NEVER_TAUGHT in text:
            around = text[max(0, text.index(NEVER_TAUGHT) - 100) :][:200]
            return f"recall() keeps the tasks that it is asked about: {around!r}. {RECALL_CURE}"
    return None


def _mentions(said: list[str], word: str) -> int:
    """Unlike the texts themselves, this count does not change with a date or a random id."""
    return sum(text.count(word) for text in said)


def _shared_state(cls: type[Any]) -> dict[str, str]:
    """Return the containers that all objects of a class share, by name."""
    shared: dict[str, object] = {}
    for base in cls.__mro__:
        if base.__module__ != "builtins" and not is_vrls_own(base.__module__):
            shared |= getattr(sys.modules.get(base.__module__), "__dict__", {})
            shared |= {f"{cls.__name__}.{name}": value for name, value in vars(base).items()}
    return {
        name: f"{len(value)}:{repr(value)[-1000:]}"
        for name, value in shared.items()
        if isinstance(value, _CONTAINERS) and not name.rpartition(".")[2].startswith(("__", "@"))
    }
