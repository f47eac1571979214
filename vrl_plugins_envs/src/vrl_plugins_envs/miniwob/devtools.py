"""A running Chromium, and the DevTools protocol to it.

Commands go down a private pipe. No port is open, and Chromium exits when the pipe closes, so it
cannot outlive this process. Where a child cannot inherit such a pipe, Playwright relays them, which
makes a trial about a third slower.
"""

import asyncio
import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from vrl_core import Outage

Command = tuple[str, dict[str, Any]]

DEADLINE = 30.0
"""Seconds without an answer, after which the browser counts as hung."""


class DevTools:
    """Once it has failed, it stays failed, and every command raises `Outage`."""

    flat: ClassVar[bool]
    """Whether messages to a tab carry its session id, or are wrapped in a command of their own."""

    def __init__(self) -> None:
        self.failure: str | None = None
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}

    async def launch(self, program: Path, flags: Sequence[str], *, sandbox: bool) -> None:
        raise NotImplementedError

    async def close(self) -> None:
        raise NotImplementedError

    def _write(self, message: dict[str, Any], session: str | None) -> None:
        raise NotImplementedError

    def post(self, command: Command, session: str | None) -> asyncio.Future[dict[str, Any]]:
        """Send it now. The future never raises: a failure is a reply with "error"."""
        reply: asyncio.Future[dict[str, Any]] = asyncio.get_running_loop().create_future()
        if self.failure:
            reply.set_result({"error": {"message": self.failure}})
        else:
            number = next(self._ids)
            self._waiting[number] = reply
            self._write({"id": number, "method": command[0], "params": command[1]}, session)
        return reply

    async def results(self, replies: Sequence[asyncio.Future[dict[str, Any]]]) -> list[Any]:
        if unanswered := [reply for reply in replies if not reply.done()]:
            _, late = await asyncio.wait(unanswered, timeout=DEADLINE)
            if late:
                self.fail(f"it did not answer for {DEADLINE:g} s")
        for reply in replies:
            if error := reply.result().get("error"):
                raise self.fail(error["message"])
        return [reply.result()["result"] for reply in replies]

    async def send(self, method: str, **parameters: Any) -> Any:
        [result] = await self.results([self.post((method, parameters), None)])
        return result

    def fail(self, reason: str) -> Outage:
        self.failure = self.failure or reason
        while self._waiting:
            self._waiting.popitem()[1].set_result({"error": {"message": self.failure}})
        return Outage(f"MiniWoB's browser failed: {self.failure}")

    def _receive(self, message: dict[str, Any]) -> None:
        if reply := self._waiting.pop(message.get("id", 0), None):
            reply.set_result(message)
        elif message.get("method") == "Inspector.targetCrashed":
            self.fail("a page crashed")


class Piped(DevTools, asyncio.Protocol):
    flat = True

    # Chromium reads descriptor 3 and writes to 4. The shell tidies up even if Python was killed.
    _SCRIPT = """
        "$@" 3<&0 4<&0 </dev/null >"$0/log" 2>&1
        tail -n 3 "$0/log" >&2
        rm -rf "$0"
    """

    _process: subprocess.Popen[bytes] | None = None
    _transport: asyncio.WriteTransport | None = None
    _partial = b""

    async def launch(self, program: Path, flags: Sequence[str], *, sandbox: bool) -> None:
        self._profile = tempfile.mkdtemp(prefix="vrl-chromium-")
        flags = [
            *flags,
            "--headless",
            "--remote-debugging-pipe",
            f"--user-data-dir={self._profile}",
        ]
        flags += [] if sandbox else ["--no-sandbox"]
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", self._SCRIPT, self._profile, str(program), *flags],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env={**os.environ, "LANGUAGE": "en_US"},
                start_new_session=True,  # out of the reach of Ctrl-C
            )
        self._transport, _ = await asyncio.get_running_loop().create_connection(
            lambda: self, sock=ours
        )
        try:
            await self.send("Browser.getVersion")
        except Outage:
            said = self._kill().decode(errors="replace").strip()
            raise Outage(f"{program} did not start: {said or self.failure}") from None

    async def close(self) -> None:
        healthy = self._process if not self.failure else None
        self.fail("it was closed")
        if self._transport:
            self._transport.abort()
        try:
            # Left to itself, it collects its own children. Poll, since no thread starts at exit.
            deadline = time.monotonic() + 2
            while healthy and healthy.poll() is None and time.monotonic() < deadline:
                await asyncio.sleep(0.005)
        finally:
            self._kill()

    def _kill(self) -> bytes:
        """End all its processes, and return its last words."""
        process, self._process = self._process, None
        if not process:
            return b""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        said = process.communicate()[1]
        shutil.rmtree(self._profile, ignore_errors=True)
        return said

    def _write(self, message: dict[str, Any], session: str | None) -> None:
        assert self._transport
        addressed = {**message, "sessionId": session} if session else message
        if not self._transport.is_closing():
            self._transport.write(json.dumps(addressed).encode() + b"\0")

    def data_received(self, data: bytes) -> None:
        *messages, self._partial = (self._partial + data).split(b"\0")
        for message in messages:
            self._receive(json.loads(message))

    def connection_lost(self, exc: Exception | None) -> None:
        self.fail("it exited")


class Relayed(DevTools):
    flat = False

    _playwright: Any = None

    async def launch(self, program: Path, flags: Sequence[str], *, sandbox: bool) -> None:
        from playwright.async_api import Error, async_playwright

        self._sending: set[asyncio.Task[None]] = set()
        self._playwright = await async_playwright().start()
        try:
            browser = await self._playwright.chromium.launch(
                executable_path=program, args=flags, chromium_sandbox=sandbox, handle_sigint=False
            )
            self._root = await browser.new_browser_cdp_session()
        except Error as error:
            raise Outage(f"{program} did not start: {error.message}") from None
        browser.on("disconnected", lambda _: self.fail("it exited"))
        self._root.on(
            "Target.receivedMessageFromTarget",
            lambda event: self._receive(json.loads(event["message"])),
        )

    async def close(self) -> None:
        self.fail("it was closed")
        playwright, self._playwright = self._playwright, None
        if playwright:
            await playwright.stop()

    def _write(self, message: dict[str, Any], session: str | None) -> None:
        task = asyncio.create_task(self._relay(message, session))
        self._sending.add(task)
        task.add_done_callback(self._sending.discard)

    async def _relay(self, message: dict[str, Any], session: str | None) -> None:
        try:
            if session:
                wrapped = {"sessionId": session, "message": json.dumps(message)}
                await self._root.send("Target.sendMessageToTarget", wrapped)
            else:
                result = await self._root.send(message["method"], message["params"])
                self._receive({"id": message["id"], "result": result})
        except Exception as error:  # a dead driver raises a bare Exception
            self.fail(str(error))


Connection: type[DevTools] = Piped if os.name == "posix" else Relayed
