"""The workers of one environment: started on need, reused between trials, replaced if they fail."""

import contextlib
import threading
import time
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path

from vrl_core import ConfigError, Outage
from vrl_plugins_envs.workers.worker import DriverError, Worker

CHECK_SECONDS = 300


class Pool:
    """Lends a worker to each open episode. The study limits how many of those there are.

    `variables` are defaults for the workers' environment variables.
    """

    def __init__(
        self, python: Path, driver: Path, variables: Mapping[str, str] | None = None
    ) -> None:
        self.python, self._driver, self._variables = python, driver, variables or {}
        self._idle: dict[Worker, Hashable] = {}
        """The workers that wait for an episode, each with the scene of its last."""
        self._busy: set[Worker] = set()
        self._versions: dict[str, str] = {}

    @contextlib.contextmanager
    def worker(self, scene: Hashable = None) -> Iterator[Worker]:
        """Lend a worker for an episode.

        `scene` names whatever is slow to load, such as a robot's task. A worker whose last episode
        had the same one is preferred.
        """
        worker = self._take_idle(scene) or self._start()
        self._busy.add(worker)
        try:
            yield worker
        finally:
            self._busy.discard(worker)
            if worker.reusable:
                self._idle[worker] = scene
            else:
                worker.close()

    @contextlib.contextmanager
    def checking(self) -> Iterator[Worker]:
        """Lend a worker for a check before a run, and turn its faults into `ConfigError`.

        The worker is not kept, since `vrl plan` and `vrl doctor` never close an environment.
        """
        worker = self._start()
        began = time.monotonic()
        deadline = threading.Timer(CHECK_SECONDS, worker.kill)
        deadline.daemon = True
        deadline.start()
        try:
            self._versions = self._versions or worker.call("versions")
            yield worker
        except Outage as outage:
            if time.monotonic() - began >= CHECK_SECONDS:
                raise ConfigError(
                    f"python: {self.python} gave no answer within {CHECK_SECONDS} s. Try it and "
                    "its simulator by hand."
                ) from None
            cure = "" if self._versions else "\nIt has to be Python 3.8 or newer."
            raise ConfigError(f"python: {outage}{cure}") from None
        except DriverError as error:
            raise ConfigError(f"python: in {self.python}: {error}") from None
        finally:
            deadline.cancel()
            worker.close()

    @property
    def versions(self) -> dict[str, str]:
        """The versions of the interpreter, as "python", and of every package that it has."""
        if not self._versions:
            with self.checking():  # A check begins by asking for them.
                pass
        return self._versions

    def versions_of(self, *packages: str) -> dict[str, str]:
        return {name: self.versions[name] for name in packages if name in self.versions}

    def close(self) -> None:
        for worker in [*self._idle, *self._busy]:
            worker.close()
        self._idle.clear()

    def _start(self) -> Worker:
        return Worker(self.python, self._driver, self._variables)

    def _take_idle(self, scene: Hashable) -> Worker | None:
        same_scene_first = sorted(self._idle, key=lambda each: self._idle[each] != scene)
        for worker in same_scene_first:
            del self._idle[worker]
            if worker.reusable:
                return worker
            worker.close()
        return None
