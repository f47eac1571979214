"""Changed plugin code is accepted if, with no model call, it reproduces what the old code did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vrl_core.contract.errors import ConfigError, Halt
from vrl_core.protocol.faults import Interrupted
from vrl_core.runtime.calls.journal import Diverged
from vrl_core.runtime.resume.changes import latest, redo_flags
from vrl_core.runtime.run.arms import PairWork, Unrecorded, Workplace
from vrl_core.runtime.study.prepared import Entry


class CodeCheck:
    def __init__(self, workplace: Workplace, manifest: list[Entry], redo: Sequence[str]) -> None:
        self._workplace, self._redo = workplace, redo
        self._store, self._study = workplace.traffic.store, workplace.prepared.record
        ids = self._store.pair_ids()
        self._entries = {ids[entry.key]: entry for entry in manifest if entry.key in ids}
        self._diverged: dict[str, tuple[list[str], str]] = {}
        """By arm: the conditions that stand on it, and the first difference."""
        self.stale: dict[int, dict[str, bool]] = defaultdict(dict)
        """By pair and arm that other code made: whether its trials have to be played again."""
        for pair, arm, *made_by in self._store.codes():
            code = self._code(pair, arm) if pair in self._entries and arm not in redo else None
            if code and tuple(made_by) != code:
                self.stale[pair][arm] = self.stale[pair].get(arm) or made_by[0] != code[0]

    def environments(self) -> Iterator[str]:
        """Those in which trials will be played."""
        played = (pair for pair, arms in self.stale.items() if any(arms.values()))
        return (self._entries[pair].environment for pair in played)

    async def replay(self, pair: int) -> None:
        entry, arms = self._entries[pair], self.stale[pair]
        work = PairWork(self._workplace, entry, pair, 0, frozenset(filter(arms.get, arms)))
        for arm in sorted(arms.keys() - self._diverged.keys(), key=lambda arm: arm[0] != "#"):
            labels = self._study.sharing(entry.environment, arm) or [arm]
            condition = self._workplace.prepared.study.conditions[labels[0]]
            try:
                await (work.outcome(arm) if arm in labels else work.first_trial(condition))
            except Diverged as change:
                self._diverged.setdefault(arm, (labels, f"{entry}: {change}"))
            except Unrecorded:
                pass
            except (Interrupted, Halt) as fault:
                self._workplace.traffic.control.stop(f"changed code could not be checked: {fault}")

    def conclude(self) -> list[str]:
        """Refuse the run, or accept the code and return the arms to discard."""
        if reason := self._workplace.traffic.control.reason:
            raise Halt(reason)
        redo, diverged = self._redo, self._diverged
        if refused := [each for each in diverged.values() if not set(each[0]) <= set(redo)]:
            lines = "".join(f"\n  {', '.join(labels)}: {why}" for labels, why in refused)
            flags = redo_flags([*redo, *(label for labels, _ in refused for label in labels)])
            raise ConfigError(
                f"plugin code has changed, and does not reproduce {self._store.path.parent}:{lines}"
                f"\nUndo the change, run again with {flags}, or start a new run with --out."
            )
        self._store.accept_code(
            (*code, pair, arm)
            for pair, arms in self.stale.items()
            for arm in arms.keys() - diverged.keys()
            if (code := self._code(pair, arm))
        )
        return [*redo, *self._first_trials_to_discard()]

    def _first_trials_to_discard(self) -> Iterator[str]:
        """Those that only redone conditions stand on. And those that are not reproduced, with the
        conditions that have left the study and stand on them."""
        standing: dict[str, set[str]] = defaultdict(set)
        studies = [self._study, *self._store.studies()]
        for label, condition in latest([study.conditions for study in studies]).items():
            for first in condition.first.values():
                standing[first].add(label)
        for first, labels in standing.items():
            if first in self._diverged or labels <= set(self._redo):
                yield from (first, *labels)

    def _code(self, pair: int, arm: str) -> tuple[str, str] | None:
        return self._workplace.codes.get((self._entries[pair].environment, arm))
