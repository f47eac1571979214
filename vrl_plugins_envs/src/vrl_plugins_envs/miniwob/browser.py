"""One browser, whose tabs are reused, and which is replaced when it fails."""

import asyncio
import contextlib
import json
import os
import secrets
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

from vrl_core import Outage
from vrl_plugins_envs.miniwob.devices import Command
from vrl_plugins_envs.miniwob.pages import Page
from vrl_plugins_envs.miniwob.syntax import Refusal

WIDTH, HEIGHT = 500, 400
_SCRIPTS = ("clock", "mirror", "targets", "choices", "tame", "host")


def host_page() -> str:
    folder = Path(__file__).with_name("scripts")
    code = "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    nonce = secrets.token_hex(16)
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; img-src data:"
    )
    return (
        f'<!DOCTYPE html><meta http-equiv="Content-Security-Policy" content="{policy}">'
        "<style>iframe { position: fixed; inset: 0; border: 0; width: 100%; height: 100% }</style>"
        f'<body><script nonce="{nonce}">{code}</script>'
    )


class Tab:
    def __init__(self, session: Any) -> None:
        self._session = session
        self._sources: set[str] = set()

    async def send(self, commands: Sequence[Command]) -> list[Any]:
        try:
            async with asyncio.timeout(30):
                return await asyncio.gather(*(self._session.send(*each) for each in commands))
        except Exception as error:
            raise Outage(f"the browser failed: {error}") from error

    async def load(self, page: Page, seed: int, boxes: bool) -> Any:
        new = {name: code for name, code in page.scripts.items() if name not in self._sources}
        self._sources.update(new)
        parts = {"head": page.head, "scripts": list(page.scripts), "body": page.body}
        return await self._evaluate("open", parts, new, seed, boxes)

    async def call(self, method: str, *arguments: object) -> Any:
        return await self._evaluate("call", method, *arguments)

    async def _evaluate(self, function: str, *arguments: object) -> Any:
        expression = f"vrl.{function}(...{json.dumps(arguments)})"
        options = {"expression": expression, "returnByValue": True, "awaitPromise": True}
        [reply] = await self.send([("Runtime.evaluate", options)])
        if "exceptionDetails" in reply:
            raise Outage(f"the page failed: {reply['result'].get('description')}")
        answer = reply["result"]["value"]
        if "refusal" in answer:
            raise Refusal(answer["refusal"])
        return answer.get("value")


class Browser:
    def __init__(self, program: Path) -> None:
        self._program = program
        self._idle: list[Tab] = []
        self._lock = asyncio.Lock()
        self._playwright: Any = None
        self._context: Any = None

    @contextlib.asynccontextmanager
    async def tab(self) -> AsyncIterator[Tab]:
        tab = self._idle.pop() if self._idle else await self._new_tab()
        yield tab
        self._idle.append(tab)

    async def _new_tab(self) -> Tab:
        from playwright.async_api import async_playwright

        async with self._lock:
            if not self._playwright:
                self._playwright = await async_playwright().start()
                browser = await self._playwright.chromium.launch(
                    executable_path=self._program,
                    args=[
                        f"--renderer-process-limit={min(os.cpu_count() or 1, 8)}",
                        "--host-resolver-rules=MAP * ~NOTFOUND",
                        "--disable-smooth-scrolling",
                        "--disable-gpu",
                    ],
                )
                self._context = await browser.new_context(
                    viewport={"width": WIDTH, "height": HEIGHT}, locale="en-US", timezone_id="UTC"
                )
            page = await self._context.new_page()
            await page.set_content(host_page())
            return Tab(await self._context.new_cdp_session(page))

    async def close(self) -> None:
        if self._playwright:
            await self._playwright.stop()
