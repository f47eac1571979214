"""`--redo`: which arms, on which cases, are thrown away and played again."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import attrs

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.runtime.store.records import StudyRecord
from vrl_core.runtime.store.writer import Discard


@attrs.frozen
class Redo:
    conditions: tuple[str, ...] = ()
    """Those that are redone on every case."""
    cases: Mapping[str, Sequence[str]] = attrs.field(factory=dict)
    """The other conditions that are redone, each with its cases."""

    def covers(self, label: str, case: str) -> bool:
        return label in self.conditions or case in self.cases.get(label, ())

    def discards(
        self, standing: Mapping[str, Collection[str]], cases_of_pairs: Mapping[int, str]
    ) -> Iterator[Discard]:
        """`standing` gives the conditions on each first trial, which goes only if they all do."""
        yield from map(Discard, self.conditions)
        for first, labels in standing.items():
            if set(labels) <= set(self.conditions):
                yield Discard(first)
        named = {case for cases in self.cases.values() for case in cases}
        for pair, case in cases_of_pairs.items():
            if case in named:
                yield from (
                    Discard(label, pair) for label in self.cases if self.covers(label, case)
                )
                for first, labels in standing.items():
                    if all(self.covers(label, case) for label in labels):
                        yield Discard(first, pair)


def read_redo(names: Iterable[str], study: StudyRecord, known_cases: Collection[str]) -> Redo:
    """Each name is `CONDITION` or `CONDITION:CASE`. A swept table stands for all its copies."""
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


def redo_flags(names: Iterable[str]) -> str:
    return " ".join(f"--redo {shlex.quote(name)}" for name in dict.fromkeys(names))
