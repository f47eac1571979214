"""Checks of memories across tasks, on a made-up stream and a scripted writer."""

import contextlib
import pickle
from collections.abc import Sequence
from typing import Any

from vrl_core.contract.memories import CrossTaskMemory, Experience, MemoryContext, state_of
from vrl_core.protocol.threads import PluginThread
from vrl_core.runtime.play import leaks
from vrl_core.runtime.play.rehearsal import Script, perform
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.testing.contract import shared, updates
from vrl_core.testing.contract.shared import Broken, Check, exercise


async def keeps_streams_apart(plugin: Configured[Any]) -> None:
    await shared.keeps_cases_apart(plugin)


async def recall_changes_nothing(plugin: Configured[Any]) -> None:
    if leak := await leaks.find_learning_in_recall(plugin, Script()):
        raise Broken(leak)
    watched = _Watched(plugin.make())
    await perform("memory", watched, Script())
    if watched.changed:
        raise Broken(f"recall() changes its field {min(watched.changed)}. {leaks.RECALL_CURE}")


async def behaves_the_same_on_replay(plugin: Configured[Any]) -> None:
    cure = (
        "A resumed run teaches a fresh memory the same cases, and pays again for each prompt that "
        "differs. Draw from ctx.rng, and use no clock, global state or order of a set."
    )
    await shared.require_repeatable(plugin, exercise, "the same stream went differently", cure)


async def survives_unknown_outcomes(plugin: Configured[Any]) -> None:
    why = 'success is None under feedback = "none", and where a judge gives no verdict.'
    await shared.require_surviving(plugin, Script(told=False), why)


class _Watched(CrossTaskMemory):
    """Passes every call on to a memory, and notes the fields that its `recall` changes."""

    def __init__(self, memory: Any) -> None:
        self.changed: set[str] = set()
        self._memory = memory
        self._thread = PluginThread()

    async def remember(self, experiences: Sequence[Experience], ctx: MemoryContext) -> None:
        await self._thread.call(self._memory.remember, experiences, ctx)

    async def recall(self, task: str, ctx: MemoryContext) -> Any:
        before = _state(self._memory)
        recalled = await self._thread.call(self._memory.recall, task, ctx)
        after = _state(self._memory)
        self.changed |= {
            name for name in before.keys() & after.keys() if before[name] != after[name]
        }
        return recalled

    async def close(self) -> None:
        with self._thread:
            await self._thread.call(self._memory.close)


def _state(memory: Any) -> dict[str, bytes]:
    """Return the fields that can be pickled. One that is None may yet be set up on first use."""
    state = {}
    for name, value in state_of(memory).items():
        if value is not None:
            with contextlib.suppress(Exception):
                state[name] = pickle.dumps(value)
    return state


CHECKS: list[Check] = [
    keeps_streams_apart,
    recall_changes_nothing,
    behaves_the_same_on_replay,
    updates.survives_bad_replies,
    survives_unknown_outcomes,
    shared.leaves_the_event_loop_free,
]
