"""One `vrl run`: check what is stored, then work through the pairs that are not finished."""

import asyncio
import contextlib
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from vrl_core.contract.archive import MemoryArchive
from vrl_core.contract.errors import Halt, Outage
from vrl_core.contract.specs import Environment
from vrl_core.protocol.faults import Interrupted
from vrl_core.protocol.threads import call
from vrl_core.runtime.calls.caps import Caps
from vrl_core.runtime.calls.control import Control, Stopped
from vrl_core.runtime.calls.endpoint import Endpoint, Traffic
from vrl_core.runtime.calls.journal import Diverged
from vrl_core.runtime.calls.throttle import Throttle
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.resume.changed_code import CodeCheck
from vrl_core.runtime.resume.changes import latest, redo_flags
from vrl_core.runtime.run.arms import PairWork, Workplace
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.prepared import Entry, Prepared

T = TypeVar("T")


class StoredArchive(MemoryArchive):
    def __init__(self, store: Store, environment: str) -> None:
        super().__init__()
        self._store, self._environment = store, environment

    def load(self, key: str) -> str | None:
        return self._store.archived(self._environment, key)

    def save(self, key: str, text: str) -> None:
        self._store.archive(self._environment, key, text)


class Session:
    def __init__(
        self, prepared: Prepared, store: Store, environments: Mapping[str, Environment]
    ) -> None:
        limits = prepared.study.keys.limits
        self.prepared, self.store = prepared, store
        self.control = Control(limits.backoff_seconds, prepared.secrets())
        slots = asyncio.Semaphore(limits.concurrency)
        self.traffic = Traffic(store, limits, self.control, Caps(limits, 0, 0), slots)
        self.manifest = prepared.manifest()
        self.pairs_done = self.pairs_done_before = 0
        self.solved = dict.fromkeys(prepared.study.conditions, 0)
        """Among the pairs that are done."""
        self.unfinished: Counter[str] = Counter()
        """This session's arms, by reason."""
        self._started: set[str] = set()
        self._closers = contextlib.AsyncExitStack()
        endpoints = {
            label: Endpoint(
                label,
                model,
                prepared.tariffs[label],
                prepared.study.models[label].history_chars,
                self.traffic,
                Throttle(limits.concurrency),
            )
            for label, model in prepared.models.items()
        }
        episodes = limits.episodes or 2 * limits.concurrency
        shared = asyncio.Semaphore(episodes)
        episode_slots = {
            label: asyncio.Semaphore(min(episodes, each.max_episodes))
            if each.max_episodes and not limits.episodes
            else shared
            for label, each in environments.items()
        }
        self.workplace = Workplace(
            prepared, self.traffic, endpoints, environments, episode_slots, prepared.codes()
        )

    async def run(self, redo: Sequence[str]) -> None:
        async with self._closers:
            discarded = await self._check_changed_code(redo)
            self._reprice()
            rows = map(self.prepared.row, self.manifest)
            self.store.begin(self.prepared.record, rows, self.prepared.versions(), redo, discarded)
            try:
                await self._play_what_is_left()
            finally:
                if self.traffic.caps.reached and self.pairs_done < len(self.manifest):
                    self.control.stop(self.traffic.caps.reached)
                with contextlib.suppress(Halt):  # a full disk is already the reason
                    self.store.end(self.control.reason)

    async def _play_what_is_left(self) -> None:
        ids, arms = self.store.pair_ids(), self.store.arms()
        left: list[tuple[Entry, int, int, dict[str, int | None]]] = []
        for entry in self.manifest:
            pair = ids[entry.key]
            stored = ((label, arms.get((pair, label))) for label in self.solved)
            known = {
                label: arm.first_success for label, arm in stored if arm and not arm.unfinished
            }
            if not self._count_if_done(known):
                left.append((entry, pair, len(left), known))
        del ids, arms
        self.pairs_done_before = self.pairs_done
        if not left:
            return
        if self.traffic.caps.active:
            self.traffic.caps = Caps(self.traffic.limits, *self.store.held())
        await self._start_environments(entry.environment for entry, *_ in left)
        for label, model in self.prepared.models.items():
            await self._start(f"models.{label}", model)
        await self._each(left, lambda job: self._play(*job))

    async def _each(self, jobs: Sequence[T], work: Callable[[T], Awaitable[None]]) -> None:
        """Keep enough pairs open to fill every slot, and no more than the caps can finish."""
        limits, caps = self.traffic.limits, self.traffic.caps
        most = max(limits.concurrency * 5 // 4 + 1, limits.episodes or 0)
        trials = sum(each.trials for each in self.prepared.study.conditions.values())
        opened = closed = 0
        changed = asyncio.Event()

        def has_room() -> bool:
            # The last wave starts early, or the run would end on a few long chains of calls.
            last_wave = len(jobs) - closed < 2 * most
            affordable = caps.affords_another_pair(opened - closed, closed, trials)
            return affordable and (opened - closed < most or last_wave)

        async def track(job: T) -> None:
            nonlocal closed
            await work(job)
            closed += 1
            changed.set()

        async with asyncio.TaskGroup() as group:
            for job in jobs:
                while not has_room():
                    changed.clear()
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(0.05):  # a cap's estimate moves with each call
                            await changed.wait()
                if self.control.reason or caps.reached:
                    break
                opened += 1
                group.create_task(track(job))
                await asyncio.sleep(0)

    async def _play(self, entry: Entry, id: int, rank: int, known: dict[str, int | None]) -> None:
        """`known` holds the first success of each condition that has finished this pair."""
        pair = PairWork(self.workplace, entry, id, rank)

        async def settle(label: str) -> None:
            try:
                first_success, unfinished = await self._outcome(pair, label)
                self.store.save_arm(pair.id, label, first_success, unfinished)
            except Stopped:
                return
            except Halt as halt:
                self.control.stop(str(halt))
                return
            if unfinished:
                self.unfinished[unfinished] += 1
            else:
                known[label] = first_success

        await asyncio.gather(*(settle(label) for label in self.solved if label not in known))
        self._count_if_done(known)

    async def _outcome(self, pair: PairWork, label: str) -> tuple[int | None, str | None]:
        """The first success, or why the arm stays unfinished."""
        try:
            return await pair.outcome(label), None
        except (Stopped, Halt):
            raise
        except Diverged as change:
            reason = f"{label} behaves differently on replay ({change}). Use {redo_flags([label])}."
        except Interrupted as fault:
            reason = str(fault)
        except Exception:
            reason = traceback.format_exc()
        return None, self.control.blanked(reason)

    def _count_if_done(self, known: Mapping[str, int | None]) -> bool:
        if len(known) < len(self.solved):
            return False
        self.pairs_done += 1
        for label, first_success in known.items():
            self.solved[label] += first_success is not None
        return True

    async def _check_changed_code(self, redo: Sequence[str]) -> list[str]:
        """Returns the arms to discard."""
        check = CodeCheck(self.workplace, self.manifest, redo)
        await self._start_environments(check.environments())
        await self._each(list(check.stale), check.replay)
        return check.conclude()

    def _reprice(self) -> None:
        """A price that is given or corrected later holds for the earlier calls too."""
        earlier = latest([study.models for study in self.store.studies()])
        for label, model in self.prepared.record.models.items():
            was = earlier.get(label, model)
            tariff = self.prepared.tariffs[label]
            if tariff and (was.price, was.priced) != (model.price, model.priced):
                self.store.reprice(label, tariff.cost, tariff.most)

    async def _start_environments(self, labels: Iterable[str]) -> None:
        for label in dict.fromkeys(labels):
            archive = StoredArchive(self.store, label)
            await self._start(f"environments.{label}", self.workplace.environments[label], archive)

    async def _start(self, table: str, plugin: Any, *arguments: object) -> None:
        if table not in self._started:
            self._started.add(table)
            self._closers.push_async_callback(call, plugin.close)
            try:
                with at(self.prepared.study.source), at(table):
                    await call(plugin.start, *arguments)
            except (Outage, Halt) as fault:
                raise Halt(self.control.blanked(f"{table}: {fault}")) from None
