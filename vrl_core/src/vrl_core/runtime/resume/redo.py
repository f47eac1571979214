"""`--redo`: which arms, on which cases, are thrown away and played again."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import attrs

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.runtime.resume.stale_arms import stale_arms
from vrl_core.runtime.store.records import StudyRecord
from vrl_core.runtime.store.writer import Discard, Store
from vrl_core.runtime.study.arms import ArmPlans


@attrs.frozen
class Redo:
    """What the user has asked to be played again."""

    conditions: tuple[str, ...] = ()
    """Those that are redone on every case."""
    cases: Mapping[str, Sequence[str]] = attrs.field(factory=dict)
    """The other conditions that are redone, each with its cases."""

    def covers(self, label: str, case: str) -> bool:
        return label in self.conditions or case in self.cases.get(label, ())

    def discards(
        self, sharers: Mapping[str, Collection[str]], cases_of_pairs: Mapping[int, str]
    ) -> Iterator[Discard]:
        """Yield the trials to throw away.

        `sharers` gives the conditions that share each first trial, which goes only if they all do.
        """
        yield from map(Discard, self.conditions)
        for first, labels in sharers.items():
            if set(labels) <= set(self.conditions):
                yield Discard(first)
        named = {case for cases in self.cases.values() for case in cases}
        for pair, case in cases_of_pairs.items():
            if case in named:
                for label in self.cases:
                    if self.covers(label, case):
                        yield Discard(label, pair)
                for first, labels in sharers.items():
                    if all(self.covers(label, case) for label in labels):
                        yield Discard(first, pair)


def read_redo(names: Iterable[str], study: StudyRecord, known_cases: Collection[str]) -> Redo:
    """Read names such as `CONDITION` or `CONDITION:CASE`. A swept table means all its copies."""
    tables: dict[str, list[str]] = defaultdict(list)
    for label, condition in study.conditions.items():
        tables[label].append(label)
        if condition.sweep:
            tables[condition.sweep.of].append(label)
    whole: list[str] = []
    cases: dict[str, list[str]] = defaultdict(list)
    for name in names:
        if name in tables:
            whole += tables[name]
            continue
        table = max((each for each in tables if name.startswith(f"{each}:")), key=len, default=None)
        if table is None:
            hint = suggest(name.partition(":")[0], study.conditions)
            if name in known_cases:
                hint = f"To redo that case, write {next(iter(tables))}:{name} for each condition."
            raise ConfigError(f"--redo: there is no condition {name!r}. {hint}")
        case = name.removeprefix(f"{table}:")
        if case not in known_cases:
            raise ConfigError(f"--redo: there is no case {case!r}. {suggest(case, known_cases)}")
        if any(study.conditions[label].learns for label in tables[table]):
            raise ConfigError(
                f"--redo: the cases of {table} share a memory, so none can be redone alone. Write "
                f"{redo_flags([table])}."
            )
        for label, condition in study.conditions.items():
            if label in tables[table] or condition.match in tables[table]:
                cases[label].append(case)
    partly = {label: sorted(set(ids)) for label, ids in cases.items() if label not in whole}
    return Redo(tuple(dict.fromkeys(whole)), partly)


def is_under_way(redo: Redo, store: Store, study: StudyRecord, plans: ArmPlans) -> bool:
    """Tell whether this very redo was begun and cut short, with nothing changed since.

    The same command then resumes it, so that the calls it has paid for are not thrown away.
    """
    labels = {*redo.conditions, *redo.cases}
    arms = store.arms().items()
    has_gaps = any(arm.unfinished for (_, label), arm in arms if label in labels)
    for session, then in zip(reversed(store.sessions()), store.studies(), strict=True):
        was_cut_short = session.stopped is not None or session.seconds is None or has_gaps
        is_same_config = all(then.conditions.get(k) == study.conditions[k] for k in labels)
        if not (was_cut_short and is_same_config):
            return False
        if session.redone or session.redone_cases:
            is_same_redo = (
                set(session.redone) == set(redo.conditions) and session.redone_cases == redo.cases
            )
            return is_same_redo and _is_same_code(store, plans, labels)
    return False


def _is_same_code(store: Store, plans: ArmPlans, labels: Collection[str]) -> bool:
    """Tell whether the present code played all the stored trials of these conditions."""
    names = set(labels)
    for in_environment in plans.values():
        firsts = (plan.first for label, plan in in_environment.items() if label in labels)
        names |= {first.name for first in firsts if first}
    return all(names.isdisjoint(arms) for arms in stale_arms(store, plans).values())


def redo_flags(names: Iterable[str]) -> str:
    return " ".join(f"--redo {shlex.quote(name)}" for name in dict.fromkeys(names))
