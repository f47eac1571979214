"""Checks that more than one kind of plugin has to pass, and the parts that checks are made of."""

import asyncio
import difflib
import inspect
import os
import pickle
import sys
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import attrs

from vrl_core.contract.calls import Reply
from vrl_core.runtime.play import leaks
from vrl_core.runtime.play.rehearsal import ENDPOINT_PROMPT, Script, rehearse
from vrl_core.runtime.play.trials import first_difference
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.registry import KINDS
from vrl_core.testing.contract.stalls import longest_stall

Check = Callable[[Configured[Any]], Awaitable[None]]
Trace = Callable[[Configured[Any]], Coroutine[Any, Any, list[str]]]
"""Puts a fresh plugin through a fixed exercise, and gives all that it said."""

BLOCKING_SECONDS = 0.04

_MADE_UP_TOOL_CALLS = (
    "Its tools were called with made-up arguments. A real model sends bad ones too, so have a "
    "tool return its error as text."
)

BAD_REPLIES = {
    "an empty reply": Reply(""),
    "a blank reply": Reply(" \n"),
    "a refusal": Reply("", None, "refusal"),
    "a prompt that was too long": Reply("", None, "overflow"),
    "a reply that was cut off": Reply('Thought: ```json\n{"a": ["<b>', None, "length"),
    "prose where a format was asked for": Reply("Sure! Here is what I think."),
    "JSON of an unexpected shape": Reply("[null, 1, {}]"),
    "a garbled reply": Reply("}{ %s {0} {{ x }} \\1 \x00 \ufffd </think> :: ]["),
}


class Broken(Exception):
    """The property does not hold. The message says how, and what to do."""


class NotShown(Exception):
    """The property could not be tested, so the check is skipped."""


async def fits_its_spec(plugin: Configured[Any]) -> None:
    """Catch a class that lacks `@attrs.define`, and a method whose name is misspelt."""
    cls, spec = plugin.plugin.cls, KINDS[plugin.plugin.kind]
    for name, value in vars(cls).items():
        if isinstance(value, type(attrs.field())):
            raise Broken(f"{name} is an attrs field, but the class lacks @attrs.define.")
    not_overridden = [
        name for name in _methods_of(spec) if inspect.getattr_static(cls, name) is vars(spec)[name]
    ]
    for name in _methods_of(cls):
        close = difflib.get_close_matches(name, not_overridden, n=1, cutoff=0.8)
        if close and not name.startswith("_") and not hasattr(spec, name):
            raise Broken(f"nothing calls {name}(). Did you mean {close[0]}()?")


def _methods_of(cls: type[Any]) -> list[str]:
    """Return the names of the methods that a class defines itself."""
    return [name for name, value in vars(cls).items() if inspect.isfunction(value)]


def require_equal(first: list[str], second: list[str], what: str, cure: str) -> None:
    if first != second:
        difference = first_difference(" | ".join(first), " | ".join(second))
        raise Broken(f"{what}: {difference}. {cure}")


async def require_repeatable(plugin: Configured[Any], trace: Trace, what: str, cure: str) -> None:
    """Require that `trace` gives the same result twice here, and once more in a new process.

    A resumed run is a new process, in which sets of strings have another order.
    """
    first = await trace(plugin)
    require_equal(first, await trace(plugin), what, cure)
    if not (plugin.plugin.package or plugin.plugin.file):
        return
    job = pickle.dumps((trace, plugin.plugin.kind, plugin.plugin.address, plugin.arguments))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "vrl_core.testing.contract.new_process"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env={**os.environ, "PYTHONHASHSEED": "random"},
    )
    output, errors = await process.communicate(job)
    if process.returncode:
        raise Broken(f"it failed in a new process.\n{errors.decode(errors='replace')}")
    require_equal(first, pickle.loads(output), f"{what} in a new process", cure)


async def require_no_crash(exercise: Callable[[Reply], Awaitable[object]], cure: str) -> None:
    """Require that no bad reply makes the plugin raise an exception.

    `exercise(reply)` runs a fresh plugin whose every model call gets that reply.
    """
    for name, reply in BAD_REPLIES.items():
        try:
            await exercise(reply)
        except Broken as crash:
            raise Broken(f"after {name} ({reply.text!r}), {crash}{cure}") from None


async def require_surviving(plugin: Configured[Any], script: Script, why: str) -> None:
    """Require that the plugin raises nothing under `script`. `why` says when a study is like it."""
    try:
        await exercise(plugin, script)
    except Broken as crash:
        raise Broken(f"{crash}{why}") from None


async def require_not_blocking(work: Callable[[], Coroutine[Any, Any, object]]) -> None:
    """Require that `work` never holds up the event loop.

    The best of three runs counts, so that imports and a busy machine are not held against it.
    """
    stalls = []
    for _ in range(3):
        stalls.append(await longest_stall(work))
        if stalls[-1] < BLOCKING_SECONDS:
            return
    raise Broken(
        f"an `async def` ran for {min(stalls):.2f} s without awaiting, which stalls every other "
        "case. Await the slow call, or make the method a plain `def` to give it its own thread."
    )


async def exercise(plugin: Configured[Any], script: Script | None = None) -> list[str]:
    """Return all that a fresh Actor, update or scheduler says on a made-up case."""
    rehearsal = await rehearse(plugin, script or Script())
    if rehearsal.error:
        hint = f"\n{_MADE_UP_TOOL_CALLS}" if rehearsal.called_tools else ""
        raise Broken(f"it raised an exception on a made-up case.\n{rehearsal.error.rstrip()}{hint}")
    return rehearsal.said


async def replayed(plugin: Configured[Any]) -> list[str]:
    """Return what has to be the same on a resume. A prompt through the endpoint need not be."""
    return [text for text in await exercise(plugin) if not text.startswith(ENDPOINT_PROMPT)]


async def leaves_the_event_loop_free(plugin: Configured[Any]) -> None:
    await require_not_blocking(lambda: exercise(plugin))


async def keeps_cases_apart(plugin: Configured[Any]) -> None:
    """Require that nothing passes from one case to another.

    This is stricter than the check before a run, since the plugin's class may not change at all.
    """
    cls = plugin.plugin.cls
    before = _class_state(cls)
    await exercise(plugin, Script("dormouse"))
    if changed := [name for name, _ in before.items() - _class_state(cls).items()]:
        raise Broken(f"state leaks between cases through {cls.__name__}.{changed[0]}. {leaks.CURE}")
    if leak := await leaks.find_leak(plugin, Script()):
        raise Broken(f"{leak} {leaks.CURE}")


def _class_state(cls: type[Any]) -> dict[str, str]:
    """Return the plain data that a class holds, with the defaults of its fields, as text."""
    values = {name: value for base in cls.__mro__ for name, value in vars(base).items()}
    if attrs.has(cls):
        values |= {field.name: field.default for field in attrs.fields(cls)}
    return {
        name: repr(value)
        for name, value in values.items()
        if isinstance(value, list | dict | set | int | float | str) and not name.startswith("__")
    }
