"""Scores answers in processes of their own, so that no answer can hang or exhaust a study."""

import asyncio
import concurrent.futures
import contextlib
import json
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import psutil

from vrl_core import ConfigError, Outage

MAX_PROCESSES = min(4, os.cpu_count() or 1)
MAX_GROWTH_BYTES = 10**9
_POLL_SECONDS = 0.05


@attrs.frozen
class Verdict:
    right: bool
    unscored: str | None = None
    """Why the scorer could not judge the answer, which then counts as wrong."""


class _ScoringProcess:
    """One process that runs `worker.py`, and judges one answer at a time."""

    def __init__(self, scorer: str, seconds: float) -> None:
        self._seconds = seconds
        most_wall_seconds = max(60, 10 * seconds)
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker", scorer, str(most_wall_seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONHASHSEED": "0"},  # SymPy's path depends on the order of sets.
        )
        self._replies: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._child.stdout
        with self._child.stdout as lines:
            for line in lines:
                self._replies.put(json.loads(line))
        self._replies.put({"outage": "its process ended"})

    def wait_until_ready(self) -> list[str]:
        """Return the user's files that the scorer's code is in."""
        return list(self._checked(self._replies.get())["files"])

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def judge(self, answer: str, expected: Any, row: Mapping[str, Any]) -> Verdict:
        """Judge an answer. The limit is on CPU time, so that a busy machine changes no verdict."""
        assert self._child.stdin
        watched = psutil.Process(self._child.pid)
        most_seconds = _cpu_seconds(watched) + self._seconds
        most_bytes = watched.memory_info().rss + MAX_GROWTH_BYTES
        pickle.dump((answer, expected, row), self._child.stdin)
        self._child.stdin.flush()
        while True:
            with contextlib.suppress(queue.Empty):
                reply = self._checked(self._replies.get(timeout=_POLL_SECONDS))
                return Verdict(reply.get("right", False), reply.get("unscored"))
            if _cpu_seconds(watched) > most_seconds:
                self.close()
                return Verdict(False, f"it took more than {self._seconds:g} s of CPU time")
            if watched.memory_info().rss > most_bytes:
                self.close()
                return Verdict(False, f"it took more than {MAX_GROWTH_BYTES / 10**9:g} GB")

    def _checked(self, reply: dict[str, Any]) -> dict[str, Any]:
        if "refused" in reply:
            raise ConfigError(f"scorer: {reply['refused']}")
        if "outage" in reply:
            raise Outage(f"the scorer failed: {reply['outage']}")
        return reply

    def close(self) -> None:
        assert self._child.stdin
        self._child.kill()
        self._child.wait()
        with contextlib.suppress(OSError):
            self._child.stdin.close()


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system)


class ScoringPool:
    """A few processes that have loaded one scorer. Each starts when it is first needed."""

    def __init__(self, scorer: str, seconds: float) -> None:
        self._scorer, self._seconds = scorer, seconds
        self._threads = concurrent.futures.ThreadPoolExecutor(MAX_PROCESSES)
        self._idle: queue.LifoQueue[_ScoringProcess] = queue.LifoQueue()
        self._started: set[_ScoringProcess] = set()
        self.files: list[str] = []
        """The user's files that the scorer's code is in, known after the first verdict."""

    async def judge(self, answer: str, expected: Any, row: Mapping[str, Any]) -> Verdict:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, self.judge_now, answer, expected, row)

    def judge_now(self, answer: str, expected: Any, row: Mapping[str, Any]) -> Verdict:
        with self._borrowed() as process:
            try:
                return process.judge(answer, expected, row)
            except (OSError, psutil.Error) as error:
                raise Outage(f"the scorer's process was lost: {error}") from None

    @contextlib.contextmanager
    def _borrowed(self) -> Iterator[_ScoringProcess]:
        try:
            process = self._idle.get_nowait()
        except queue.Empty:
            process = _ScoringProcess(self._scorer, self._seconds)
        try:
            if process not in self._started:
                self._started.add(process)
                self.files = process.wait_until_ready()
            yield process
        except BaseException:
            process.close()
            raise
        finally:
            if process.alive:
                self._idle.put(process)
            else:
                self._started.discard(process)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._started):
            process.close()
