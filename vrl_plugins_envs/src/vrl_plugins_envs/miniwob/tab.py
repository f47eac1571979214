"""A tab that stays on the host page (scripts/host.js) and plays one trial after another.

It sends commands of the DevTools protocol through Playwright. Playwright's own `mouse`, `keyboard`
and `evaluate` wait for each event in turn and cannot set its time.
"""

import asyncio
import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from vrl_plugins_envs.miniwob.devices import Command, mouse
from vrl_plugins_envs.miniwob.pages import Page, handler_hashes
from vrl_plugins_envs.miniwob.process import BrowserProcess
from vrl_plugins_envs.miniwob.syntax import Refusal

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

WIDTH, HEIGHT = 500, 700
"""The size of a task's frame."""
OUTSIDE = (WIDTH + 1, HEIGHT + 1)
"""A point of the host page that no task's frame covers."""

_SCRIPTS = ("clock", "tame", "mirror", "xpath", "reach", "choices", "host")
_BATCH = 100
"""The most commands in flight, which bounds what a cancelled trial leaves to wait for."""


class Start(NamedTuple):
    task: str
    html: str


class Tab:
    def __init__(self, process: BrowserProcess, session: "CDPSession") -> None:
        self._process = process
        self._session = session
        self._known_sources: set[str] = set()
        self._in_flight: list[asyncio.Task[Any]] = []
        self._button_down = False
        self._is_clear = True
        self._trials_since_collection = 0

    @classmethod
    async def create(cls, process: BrowserProcess) -> Self:
        return cls(process, await process.open_tab(_host_page(), WIDTH + 2, HEIGHT + 2))

    async def send(self, commands: Sequence[Command]) -> list[Any]:
        """Send commands a batch at a time, without waiting in between, and return their results."""
        results = []
        for start in range(0, len(commands), _BATCH):
            self._submit(commands[start : start + _BATCH])
            results += await self._process.results(self._in_flight)
        return results

    async def call(self, method: str, *arguments: object) -> Any:
        """Call a method of the present `Task` in the host page."""
        [reply] = await self.send([_host_command("call", method, *arguments)])
        if "exceptionDetails" in reply:
            raise self._process.fail(f"a page raised {reply['result'].get('description')}")
        answer = json.loads(reply["result"]["value"])
        if "refusal" in answer:
            raise Refusal(answer["refusal"])
        return answer.get("value")

    async def load(self, page: Page, seed: int, boxes: bool) -> Start:
        """Start a task, once nothing is left of the tab's last trial."""
        await self._process.results(self._in_flight)
        if not self._is_clear:
            await self.send([_host_command("clear")])
        self._is_clear = False
        if self._button_down:
            await self.send([mouse("mouseReleased", OUTSIDE)])
        new_sources = {
            name: text for name, text in page.sources.items() if name not in self._known_sources
        }
        state = await self.call("start", page.documents, new_sources, seed, boxes)
        self._known_sources.update(new_sources)
        return Start(state["task"], state["html"])

    def clear(self, *, collect_every: int, collect_in_full: bool) -> None:
        """Drop the trial's frame and prepare the next one, without waiting for that.

        Garbage is collected after every `collect_every` trials, since V8 would let dropped frames
        pile up to hundreds of megabytes. Memory still creeps up by some 80 kB a trial unless it is
        now and then collected in full, which slows the trials that follow.

        If the trial was cancelled with input still in flight, this does nothing, and `load` clears
        the tab instead.
        """
        if self._process.failure or not all(request.done() for request in self._in_flight):
            return
        self._trials_since_collection += 1
        collects_garbage = self._trials_since_collection >= collect_every
        if collects_garbage:
            self._trials_since_collection = 0
        commands = [_host_command("clear", collects_garbage)]
        if collect_in_full:
            commands.append(("HeapProfiler.collectGarbage", {}))
        self._submit(commands)
        self._is_clear = True

    def _submit(self, commands: Sequence[Command]) -> None:
        self._in_flight = []
        for method, parameters in commands:
            self._in_flight.append(self._process.submit(self._session.send(method, parameters)))
            if "buttons" in parameters:
                self._button_down = bool(parameters["buttons"])


def _host_command(function: str, *arguments: object) -> Command:
    """Return the command that calls a function of the host page's `vrl`."""
    expression = f"vrl.{function}(...{json.dumps(arguments)})"
    return "Runtime.evaluate", {"expression": expression, "awaitPromise": True}


def _host_page() -> str:
    """Return the HTML of the host page.

    Its frames inherit its content security policy, so they fetch nothing, and run only the scripts
    that it adds.
    """
    folder = Path(__file__).with_name("scripts")
    code = "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    nonce = secrets.token_hex(16)
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}' 'unsafe-hashes' {handler_hashes()}; "
        "style-src 'unsafe-inline'; img-src data:; form-action 'none'; base-uri 'none'"
    )
    frame = (
        f"position: fixed; inset: 0; border: 0; opacity: 0; width: {WIDTH}px; height: {HEIGHT}px"
    )
    return (
        f'<!DOCTYPE html><meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<style>iframe {{ {frame} }}</style><body><script nonce="{nonce}">{code}</script>'
    )
