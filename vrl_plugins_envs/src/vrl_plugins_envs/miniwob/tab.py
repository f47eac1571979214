"""A tab that stays on the host page (scripts/host.js) and plays one trial after another."""

import asyncio
import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from vrl_plugins_envs.miniwob.devices import mouse
from vrl_plugins_envs.miniwob.devtools import Command, DevTools
from vrl_plugins_envs.miniwob.pages import Page, handler_hashes
from vrl_plugins_envs.miniwob.syntax import Refusal

WIDTH, HEIGHT = 500, 700
"""The size of a task's frame."""
OUTSIDE = (WIDTH + 1, HEIGHT + 1)
"""A point of the host page that no task's frame covers."""

_SCRIPTS = ("clock", "tame", "mirror", "xpath", "reach", "choices", "host")
_BATCH = 100
_COLLECT = "Runtime.evaluate", {"expression": "gc()"}
_CLEAR = "Runtime.evaluate", {"expression": "vrl.clear()"}


class Tab:
    def __init__(self, devtools: DevTools, session: str) -> None:
        self._devtools = devtools
        self._session = session
        self._sources: set[str] = set()
        self._last: list[asyncio.Future[dict[str, Any]]] = []
        self._button_down = False
        self._used = False
        self._dropped = 0

    @classmethod
    async def create(cls, devtools: DevTools) -> Self:
        target = await devtools.send("Target.createTarget", url="about:blank", newWindow=True)
        attached = await devtools.send("Target.attachToTarget", **target, flatten=devtools.flat)
        tab = cls(devtools, attached["sessionId"])
        # Refused, harmlessly, if another tab of the same process has set it already.
        devtools.post(("Emulation.setLocaleOverride", {"locale": "en-US"}), tab._session)
        size = {"width": WIDTH + 2, "height": HEIGHT + 2, "deviceScaleFactor": 1, "mobile": False}
        await tab.send(
            [
                ("Emulation.setTimezoneOverride", {"timezoneId": "UTC"}),
                ("Emulation.setDeviceMetricsOverride", size),
                ("Emulation.setFocusEmulationEnabled", {"enabled": True}),
                ("Page.setDocumentContent", {"frameId": target["targetId"], "html": _host_page()}),
            ]
        )
        return tab

    async def send(self, commands: Sequence[Command]) -> list[Any]:
        """Send them without waiting in between, a batch at a time."""
        results = []
        for start in range(0, len(commands), _BATCH):
            self._post(commands[start : start + _BATCH])
            results += await self._devtools.results(self._last)
        return results

    async def call(self, method: str, *arguments: object) -> Any:
        """Call a method of the present `Task` in the host page."""
        return await self._evaluate("call", method, *arguments)

    async def load(self, page: Page, seed: int, boxes: bool) -> Any:
        await self._devtools.results(self._last)  # a cancelled trial's input must not land here
        if self._used:
            await self.send([_CLEAR])
        self._used = True
        if self._button_down:
            await self.send([mouse("mouseReleased", OUTSIDE)])
        if new := {name: text for name, text in page.sources.items() if name not in self._sources}:
            await self._evaluate("define", new)
            self._sources.update(new)
        return await self.call("start", page.documents, seed, boxes)

    def clear(self, collect_every: int) -> None:
        """Drop the trial's frame and make the next one now, while nobody waits for it.

        Left to itself, V8 lets dropped frames pile up to hundreds of megabytes.
        """
        if all(reply.done() for reply in self._last):
            self._dropped = (self._dropped + 1) % collect_every
            self._post([_CLEAR] if self._dropped else [_CLEAR, _COLLECT])
            self._used = False

    def _post(self, commands: Sequence[Command]) -> None:
        self._last = [self._devtools.post(command, self._session) for command in commands]
        for _, parameters in commands:
            self._button_down = bool(parameters.get("buttons", self._button_down))

    async def _evaluate(self, function: str, *arguments: object) -> Any:
        expression = f"vrl.{function}(...{json.dumps(arguments)})"
        options = {"expression": expression, "returnByValue": True, "awaitPromise": True}
        [reply] = await self.send([("Runtime.evaluate", options)])
        if "exceptionDetails" in reply:
            raise self._devtools.fail(f"a page raised {reply['result'].get('description')}")
        answer = reply["result"]["value"]
        if "refusal" in answer:
            raise Refusal(answer["refusal"])
        return answer.get("value")


def _host_page() -> str:
    """Its frames inherit its policy: they fetch nothing, and run only the scripts that it adds."""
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
