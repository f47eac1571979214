"""Notices when a key is used after the trial or the call that it was made for has ended.

Such a request gets a 401, which many libraries swallow. A memory that keeps its first client would
then learn nothing, and be scored as a method that does not help. So each such use is noted here,
and the runtime checks for one before it scores a plugin's work.
"""

import asyncio
import time

import attrs

_used: "set[Lapse]" = set()
"""The lapsed keys that have been used, in any study: a module may keep a client beyond one."""


@attrs.define(eq=False)
class Lapse:
    """A key whose trial or call has ended."""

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
        is_unreported = loop is not None and lapse.unreported_on is loop
        if lapse.role == role and (lapse.used_at >= began or is_unreported):
            lapse.unreported_on = None
            return (
                f"the endpoint's key that was taken at {lapse.taken_at} was used after its trial "
                "or call had ended, so that request was lost. Give the client the present "
                "`trial.endpoint.api_key` or `ctx.endpoint.api_key` each time, share no client "
                "between trials, and wait for work in the background before returning."
            )
    return None
