"""Finds state that a plugin carries from one case to another, which would void the comparison."""

import asyncio
import collections
import functools
import sys
from collections.abc import Callable
from typing import Any

import attrs

from vrl_core.contract.calls import Reply
from vrl_core.contract.errors import ConfigError
from vrl_core.protocol.faults import PluginFault
from vrl_core.runtime.play.forked import run_check
from vrl_core.runtime.play.made_up_replies import reply_shapes
from vrl_core.runtime.play.rehearsal import NEVER_TAUGHT, Rehearsal, Script, rehearse
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.entry_points import is_vrls_own
from vrl_core.runtime.study.study import Study

CURE = "Keep state in attrs.field(factory=..., init=False), not in the class, the module or a file."
RECALL_CURE = "Only remember() may change a memory. It is given each task, and what was recalled."
MADE_UP = "This showed on made-up cases. If it saved them in a file, take them out of that file."
WORDS = ("aardvark", "bandicoot", "capybara")
_CONTAINERS = (list, dict, set, collections.deque)


def require_no_leaks(study: Study) -> None:
    """Rehearse each part of a condition that comes from outside vrl, before anything is spent."""
    seconds = study.keys.limits.plugin_deadline
    checked: list[Configured[Any]] = []
    for condition in study.conditions.values():
        for plugin in condition.parts:
            if is_vrls_own(plugin.plugin.cls.__module__) or plugin in checked:
                continue
            checked.append(plugin)
            where = f"{study.source}: conditions.{condition.label}"
            subject = f"{plugin.plugin.name} for leaks between cases"
            check = functools.partial(_leak_if_any, plugin, Script(length=3, seconds=seconds))
            if problem := run_check(check, seconds, where, subject):
                raise ConfigError(f"{where}: {problem}")


async def _leak_if_any(plugin: Configured[Any], script: Script) -> str | None:
    try:
        if leak := await find_leak(plugin, script):
            return f"{leak} {CURE} {MADE_UP}"
        if plugin.plugin.kind == "memory":
            return await find_learning_in_recall(plugin, script)
        return None
    except PluginFault:
        return None  # The run itself will meet this fault, and deal with it.


def require_fresh_defaults(cls: type[object]) -> None:
    """Refuse a field whose default is an empty container, which all cases would share."""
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
    first = await rehearse(plugin, attrs.evolve(script, word=WORDS[0]))
    if not first.said:
        return None
    if leak := await _leak_with(plugin, script, first.said, lambda word: None):
        return leak
    prompts = [text for text in first.said if text.startswith("prompt: ")]
    quotes_replies = any(
        text.startswith(("guidance: ", "recalled: ")) and "Lesson" in text for text in first.said
    )
    if not prompts or quotes_replies or plugin.plugin.kind == "actor":
        return None
    # A plugin that wants JSON or tags learns nothing from prose, and so would leak nothing.
    for shape in reply_shapes(plugin.plugin.cls, prompts[0]):
        if leak := await _leak_with(plugin, script, None, shape):
            return leak
    return None


async def find_learning_in_recall(plugin: Configured[Any], script: Script) -> str | None:
    """Describe how a task that a memory only recalled for shows later, if it does."""
    undisturbed = attrs.evolve(script, reply=Reply("A lesson."))
    disturbed = await rehearse(plugin, attrs.evolve(undisturbed, asides=True))
    for text in disturbed.said:
        if NEVER_TAUGHT in text:
            start = max(0, text.index(NEVER_TAUGHT) - 100)
            around = text[start : start + 200]
            return f"recall() keeps the tasks that it is asked about: {around!r}. {RECALL_CURE}"

    def recalled(rehearsal: Rehearsal) -> list[str]:
        return [text for text in rehearsal.said if text.startswith("recalled: ")]

    usual = recalled(await rehearse(plugin, undisturbed))
    if disturbed.error or usual == recalled(disturbed):
        return None
    if usual != recalled(await rehearse(plugin, undisturbed)):
        return None  # It never says the same twice, as with a clock, so this shows nothing.
    return f"what recall() returns depends on what it was asked before. {RECALL_CURE}"


async def _leak_with(
    plugin: Configured[Any],
    script: Script,
    first: list[str] | None,
    reply: Callable[[str], Reply | None],
) -> str | None:
    """Rehearse three cases, each twice, and describe any leak between them.

    `reply(word)` is what the model says on a case. `first` is what the plugin has already said on
    the first case, if that has been rehearsed.
    """

    async def said(word: str) -> list[str]:
        rehearsal = await rehearse(plugin, attrs.evolve(script, word=word, reply=reply(word)))
        return rehearsal.said

    unit = "stream" if plugin.plugin.kind == "memory" else "case"
    before = _shared_state(plugin.plugin.cls)
    fresh = [first or await said(WORDS[0]), *await asyncio.gather(*map(said, WORDS[1:]))]
    again = [await said(word) for word in WORDS]
    after = _shared_state(plugin.plugin.cls)
    changed = sorted(name for name in after if after[name] != before.get(name))
    through = f", probably through {changed[0]}" if changed else ""
    for word, texts in zip(WORDS, fresh, strict=True):
        for text in texts:
            if any(other in text for other in WORDS if other != word):
                return f"text leaks from one {unit} to another{through}: {text[-200:]!r}."
    # Unlike the texts themselves, these counts do not change with a date or a random id.
    at_first = {"".join(texts).count(word) for word, texts in zip(WORDS, fresh, strict=True)}
    later = {"".join(texts).count(word) for word, texts in zip(WORDS, again, strict=True)}
    if len(at_first) == len(later) == 1 and at_first != later:
        return f"what it learns on a {unit} leaks to other conditions on that {unit}{through}."
    return None


def _shared_state(cls: type[Any]) -> dict[str, str]:
    """Describe the contents of each container that all objects of a class share, by its name."""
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
