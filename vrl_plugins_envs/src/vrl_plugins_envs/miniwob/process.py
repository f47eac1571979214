"""One run of Chromium, started and driven by Playwright.

Playwright's driver ends the browser when this program's pipe to it closes, so the browser does not
outlive this program, even after `kill -9`.
"""

import asyncio
import contextlib
import os
import re
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from vrl_core import Outage

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, CDPSession, Playwright

T = TypeVar("T")

DEADLINE = 30.0
"""Seconds without an answer, after which the browser counts as hung."""
_CLOSING_SECONDS = 5.0
_LONGEST_TMPDIR = 60
"""A full Chromium dies if its socket's path, which adds 45 bytes to this, is longer than 107."""
_TAB_PROCESSES = max(2, min(os.cpu_count() or 2, 8))
"""With at least two, one tab can clear while another plays."""

# These add to Playwright's own flags, which keep background tabs at full speed.
_FLAGS = (
    # Playwright replaces the default fonts of a browser that calls itself "HeadlessChrome". That
    # would move pixel values away from those in stored runs.
    "--user-agent=Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36",
    # Tabs share a few processes, and collect their garbage early, to save memory. A full
    # Chromium counts one more process against the limit, for its own toolbar.
    f"--renderer-process-limit={_TAB_PROCESSES + 1}",
    "--js-flags=--expose-gc --heap-growing-percent=60",
    # A page looks the same on every machine.
    "--lang=en-US",
    "--disable-gpu",
    "--disable-smooth-scrolling",
    # The browser calls nobody.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
)


class BrowserProcess:
    """A running Chromium. After any error or timeout it has failed, and requests raise `Outage`."""

    _context: "BrowserContext"

    def __init__(self) -> None:
        self.failure: str | None = None
        self._driver: asyncio.Task[Playwright] | None = None
        self._browser: Browser | None = None
        self._requests: set[asyncio.Task[Any]] = set()

    async def start(self, program: Path, *, sandbox: bool) -> None:
        """Start the browser. Call `close` afterwards, even if this raises or is cancelled."""
        from playwright.async_api import async_playwright

        self._driver = asyncio.create_task(async_playwright().start())
        try:
            await self.results([self.submit(self._launch(self._driver, program, sandbox))])
        except Outage as outage:
            raise Outage(f"{program} did not start: {_last_error_lines(str(outage))}") from None

    async def open_tab(self, html: str, width: int, height: int) -> "CDPSession":
        """Open a tab that shows `html`, and return a DevTools session with it."""
        opening = self.submit(self._open_tab(html, width, height))
        await self.results([opening])
        return opening.result()

    def submit(self, request: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start a request to Playwright. It goes on even if its caller is cancelled."""
        task = asyncio.create_task(request)
        self._requests.add(task)
        task.add_done_callback(self._on_request_done)
        return task

    async def results(self, requests: Sequence[asyncio.Task[Any]]) -> list[Any]:
        """Wait for submitted requests, and return their results in order."""
        unanswered = [request for request in requests if request in self._requests]
        if unanswered and not self.failure:
            _, late = await asyncio.wait(unanswered, timeout=DEADLINE)
            if late:
                self.fail(f"it did not answer for {DEADLINE:g} s")
        if self.failure:
            raise self.fail(self.failure)
        return [request.result() for request in requests]

    def fail(self, reason: str) -> Outage:
        """Give up on this browser and its open requests, and return the error to raise."""
        self.failure = self.failure or reason
        for request in self._requests:
            request.cancel()
        return Outage(f"MiniWoB's browser failed: {self.failure}")

    async def close(self) -> None:
        """End the browser and the driver. The driver kills a browser that does not go by itself."""
        self.fail("it was closed")
        try:
            if self._browser:
                await _close_within_deadline(self._browser.close)
        finally:
            await _close_within_deadline(self._stop_driver)

    async def _launch(
        self, driver: "asyncio.Task[Playwright]", program: Path, sandbox: bool
    ) -> None:
        playwright = await asyncio.shield(driver)  # A half-started driver could not be stopped.
        self._browser = await playwright.chromium.launch(
            executable_path=program,
            args=_FLAGS,
            env={**os.environ, **_short_tmpdir(), "LANGUAGE": "en_US"},
            chromium_sandbox=sandbox,
            handle_sigint=False,  # On Ctrl-C, the study ends its trials and then closes it.
        )
        self._browser.on("disconnected", lambda _: self._on_loss("it exited"))
        self._context = await self._browser.new_context(locale="en-US", timezone_id="UTC")

    async def _open_tab(self, html: str, width: int, height: int) -> "CDPSession":
        page = await self._context.new_page()
        page.on("crash", lambda _: self._on_loss("a page crashed"))
        await page.set_viewport_size({"width": width, "height": height})
        await page.set_content(html, wait_until="domcontentloaded")  # Its frame never loads.
        return await self._context.new_cdp_session(page)

    async def _stop_driver(self) -> None:
        if self._driver:
            playwright = await self._driver
            await playwright.stop()

    def _on_loss(self, reason: str) -> None:
        """Fail from one of Playwright's event handlers, which must return nothing."""
        self.fail(reason)

    def _on_request_done(self, request: asyncio.Task[Any]) -> None:
        self._requests.discard(request)
        if request.cancelled():
            self.fail("a request was cancelled")
        elif error := request.exception():
            self.fail(str(error))


def _short_tmpdir() -> dict[str, str]:
    """Return the variable to override if the user's temporary folder has too long a path."""
    is_long = len(os.fsencode(os.environ.get("TMPDIR", ""))) > _LONGEST_TMPDIR
    return {"TMPDIR": "/tmp"} if is_long else {}


async def _close_within_deadline(close: Callable[[], Awaitable[None]]) -> None:
    """Close something that may already be dead, in which case it raises, or hung."""
    with contextlib.suppress(Exception):
        async with asyncio.timeout(_CLOSING_SECONDS):
            await close()


def _last_error_lines(message: str) -> str:
    """Return the end of the browser's error output, which Playwright quotes amid a long log."""
    lines = list(dict.fromkeys(re.findall(r"\[pid=\d+\]\[err\] (.+)", message)))
    return "\n".join(lines[-3:]) or message.partition("\n")[0]
