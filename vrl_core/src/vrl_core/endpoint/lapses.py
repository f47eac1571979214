"""Notices when a key is used after its time.

Such a request gets a 401, which many libraries swallow. A memory that keeps its first client would
then learn nothing, and be scored as a method that does not help. So the use is noted here, where
the plugins' turns look for it before anything of them is scored.
"""

import asyncio
import time

import attrs

_used: "set[Lapse]" = set()
"""This is for the whole process, because a client that is kept in a module outlives a study."""


@attrs.define(eq=False)
class Lapse:
    """A key whose time is over."""

    role: str
    taken_at: str
    """The file and line at which the plugin took the key."""
    unreported_on: asyncio.AbstractEventLoop | None
    """The loop of the key's study, until that study has been told of a use."""
    used_at: float = 0.0

    def note_use(self) -> None:
        self.used_at = time.perf_counter()
        _used.add(self)


def misuse_since(began: float, role: str, loop: asyncio.AbstractEventLoop | None) -> str | None:
    """Describe the use of a lapsed key since `began`, a reading of `time.perf_counter`.

    An earlier use counts too if its key was given out on `loop` and it has not been reported. A
    thread in the background may call between two turns.
    """
    for lapse in _used.copy():
        if lapse.role == role and (
            lapse.used_at >= began or (loop and lapse.unreported_on is loop)
        ):
            lapse.unreported_on = None
            return (
                f"the endpoint's key that was taken at {lapse.taken_at} was used after its trial "
                "or call had ended, so that request was lost. Give the client the present "
                "`trial.endpoint.api_key` or `ctx.endpoint.api_key` each time, share no client "
                "between trials, and wait for work in the background before returning."
            )
    return None
