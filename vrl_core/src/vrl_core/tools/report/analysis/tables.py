"""Analyses outcomes from any other harness: a table with one row for each case and condition."""

import operator
from collections.abc import Sequence
from pathlib import Path
from typing import SupportsIndex

import attrs
import numpy as np

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.inference.intervals import Ints, Mask
from vrl_core.inference.units import Unit
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.study.claims import check_primary
from vrl_core.tables.table import Table
from vrl_core.tools.report.analysis.choices import Choices
from vrl_core.tools.report.analysis.design import Design
from vrl_core.tools.report.analysis.outcomes import NEVER, UNFINISHED, Outcomes, Setting
from vrl_core.tools.report.analysis.sheets import (
    EMPTY_WORDS,
    Column,
    Sheet,
    plain,
    texts,
    whole_number,
    with_rows,
)
from vrl_core.tools.report.analysis.summary import summarise
from vrl_core.tools.report.results.study import Results, TableDetails

MAX_TRIALS = 1000
MAX_ARMS = 10_000
MAX_OUTCOMES = 20_000_000
REQUIRED = ("case", "condition", "first_success")
OPTIONAL = ("family", "environment", "model", "repeat")
_UNPLAYED = {"unfinished", "not played"}
"""A row with one of these in a column `status` has no outcome."""


def analyse_tables(tables: Sequence[Table], choices: Choices) -> Results:
    """The baseline is by default `retry`, or else the first condition."""
    parts = list(map(OutcomeRows, tables))
    table = parts[0] if len(parts) == 1 else OutcomeRows(_joined(parts))
    name = " + ".join(dict.fromkeys(each.path.stem for each in tables))
    baseline = table.baseline(choices.baseline)
    primary = choices.primary and [table.condition("--primary", name) for name in choices.primary]
    with at("--primary"):
        check_primary(primary, table.label.texts, baseline)
    trials = _trials(tables, choices.trials)
    settings = table.settings(baseline, trials, choices.unit)
    design = Design.of_table(settings, baseline, choices.interval or "default", primary)
    cells = zip(table.success.texts, np.bincount(table.success.codes).tolist(), strict=True)
    details = TableDetails(
        late_successes=int(np.sum((trials < table.first) & (table.first < NEVER))),
        read_as_never={text: n for text, n in cells if text and text.lower() in EMPTY_WORDS},
    )
    return attrs.evolve(summarise(name, settings, design, "no row"), table=details)


def _trials(tables: Sequence[Table], asked: int | None) -> int:
    """Return T. A table that was cut down from an export may still have it, as `max_trials`."""
    stated = [fewest_trials(table) for table in tables]
    fewest = min(filter(None, stated), default=None)
    if asked and fewest and asked > fewest:
        raise ConfigError(
            f"--trials: by the column max_trials, some rows had only {fewest}. Choose that many "
            "or fewer."
        )
    if asked:
        return asked
    if fewest and all(stated):
        return fewest
    raise ConfigError(
        f"{tables[stated.index(None)].path} does not say how many trials each condition had, and "
        "the results depend on it. Give the number that all of them had, such as --trials 6."
    )


def fewest_trials(table: Table) -> int | None:
    """Return None unless every row has a number of trials that a report can take."""
    if not table.has("max_trials"):
        return None
    fewest = min(whole_number(text) or 0 for text in set(texts(table, "max_trials")))
    return fewest if 1 <= fewest <= MAX_TRIALS else None


class OutcomeRows:
    """The checked rows of a table. A setting or a pair is numbered by the first row that has it."""

    def __init__(self, table: Table) -> None:
        sheet = Sheet.of(_with_outcomes(table), REQUIRED, OPTIONAL)
        self.source = sheet.table
        case, label, self.success, family, *place, repeat = sheet.columns
        if not self.source.rows:
            raise ConfigError(f"{table.path} has a header but no rows. Add one for each outcome.")
        self.case, self.repeat = case.merged(plain), repeat.merged(_repeat)
        self.label, self.environment, self.model = (c.merged(name_key) for c in (label, *place))
        self.first = self.success.map(_first_success)
        self.setting_of = _leaders(self.environment.codes, self.model.codes)
        self.pair_of = _leaders(self.setting_of, self.case.codes, self.repeat.codes)
        self._check_cells()
        self.family = self._families(family.merged(name_key))
        self._check_rows()

    def baseline(self, name: str | None) -> str:
        if name:
            return self.condition("--baseline", name)
        return next((each for each in self.label.texts if name_key(each) == "retry"), self.label[0])

    def condition(self, option: str, name: str) -> str:
        """Return a condition's label as the table spells it."""
        labels = {name_key(label): label for label in self.label.texts}
        if name_key(name) not in labels:
            hint = suggest(name, labels.values())
            raise ConfigError(f"{option}: {self.source.path} has no condition {name!r}. {hint}")
        return labels[name_key(name)]

    def settings(self, baseline: str, trials: int, unit: Unit | None) -> list[Setting]:
        return [self._setting(rows, baseline, trials, unit) for rows in _split(self.setting_of)]

    def _setting(self, rows: Ints, baseline: str, trials: int, unit: Unit | None) -> Setting:
        pairs, places = np.unique(self.pair_of[rows], return_inverse=True)
        groups = {self.label[rows[own[0]]]: own for own in _split(self.label.codes[rows])}
        outcomes = {
            label: Outcomes(np.full(len(pairs), UNFINISHED), trials)
            for label in [baseline, *groups]
        }
        for label, own in groups.items():
            outcomes[label].first[places[own]] = self.first[rows[own]]
        environment, model = self.environment[rows[0]] or None, self.model[rows[0]] or None
        cases, families, repeats = (c.at(pairs) for c in (self.case, self.family, self.repeat))
        return Setting(environment, model, cases, families, repeats, outcomes, asked_unit=unit)

    def _check_cells(self) -> None:
        for name, column in [("case", self.case), ("condition", self.label)]:
            if (row := _first_where(column.map(bool) == 0)) is not None:
                raise self._error(row, f"{name} is empty. Fill it in, or remove the row.")
        if (row := _first_where(self.first == UNFINISHED)) is not None:
            raise self._error(
                row,
                f"first_success is {self.success[row][:40]!r}. Write the number of the trial that "
                "first succeeded, counting from 1, or leave it empty if none did.",
            )

    def _families(self, column: Column) -> Column:
        """Return each row's family. It is enough for one row of a case to name it."""
        case_of = _leaders(self.environment.codes, self.case.codes)
        named = np.flatnonzero(column.map(lambda text: text.lower() not in EMPTY_WORDS))
        first_named = named[_leaders(case_of[named])]
        if (clash := _first_where(column.codes[named] != column.codes[first_named])) is not None:
            row, earlier = named[clash], first_named[clash]
            raise self._error(
                row,
                f"case {self.case[row]!r} is in the family {column[row]!r} here, and in "
                f"{column[earlier]!r} above. Give each case its own id, such as family/number.",
            )
        codes = np.full(len(case_of), len(column.texts))
        codes[case_of[named]] = column.codes[named]
        return Column([*column.texts, ""], codes[case_of])

    def _check_rows(self) -> None:
        rows = np.arange(len(self.source.rows))
        earlier = _leaders(self.pair_of, self.label.codes)
        if (row := _first_where(earlier != rows)) is not None:
            raise self._error(
                row,
                f"case {self.case[row]!r} under {self.label[row]!r} is a duplicate of "
                f"{self.source.place(earlier[row])}. Remove one, or tell them apart in a column "
                "repeat, model or environment.",
            )
        starts_a_condition = _leaders(self.setting_of, self.label.codes) == rows
        arms = np.bincount(self.setting_of, starts_a_condition)  # Both are counts by setting.
        pairs = np.bincount(self.setting_of, self.pair_of == rows)
        if arms.sum() > MAX_ARMS or arms @ pairs > MAX_OUTCOMES:
            raise ConfigError(
                f"{self.source.path} has {arms.sum():,.0f} conditions over its settings. A report "
                f"takes {MAX_ARMS:,}, and {MAX_OUTCOMES:,} outcomes. Check for swapped columns."
            )

    def _error(self, row: SupportsIndex, problem: str) -> ConfigError:
        return self.source.error(operator.index(row), problem)


def _with_outcomes(table: Table) -> Table:
    """Leave out the rows whose empty `first_success` means "not played", and not "never"."""
    if not table.has("status"):
        return table
    kept = [n for n, text in enumerate(texts(table, "status")) if name_key(text) not in _UNPLAYED]
    return with_rows(table, kept)


def _joined(parts: Sequence[OutcomeRows]) -> Table:
    """Put the rows of several tables into one. A row that comes again is kept once."""
    found: dict[tuple[object, ...], tuple[OutcomeRows, int]] = {}
    for part in parts:
        for row in range(len(part.first)):
            names = (name_key(each[row]) for each in (part.environment, part.model, part.label))
            key = *names, plain(part.case[row]), _repeat(part.repeat[row])
            earlier, place = found.setdefault(key, (part, row))
            if earlier.first[place] != part.first[row]:
                raise part.source.error(
                    row,
                    f"case {part.case[row]!r} under {part.label[row]!r} has another outcome in "
                    f"{earlier.source.path}, {earlier.source.place(place)}. Remove one, or tell "
                    "them apart in a column repeat, model or environment.",
                )
    rows = [
        [c[row] for c in (p.case, p.label, p.success, p.family, p.environment, p.model, p.repeat)]
        for p, row in found.values()
    ]
    path = Path(" + ".join(str(part.source.path) for part in parts))
    return Table(path, "", [*REQUIRED, *OPTIONAL], rows, range(1, len(rows) + 1))


def _first_where(mask: Mask) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def _leaders(*keys: Ints) -> Ints:
    """Return, for each row, the first row with the same keys."""
    found = np.zeros(len(keys[0]), np.intp)
    for key in keys:
        joint = found * (key.max(initial=0) + 1) + key
        _, firsts, inverse = np.unique(joint, return_index=True, return_inverse=True)
        found = firsts[inverse]
    return found


def _split(keys: Ints) -> list[Ints]:
    """Return the numbers of the rows that have each key, in order."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def name_key(text: str) -> str:
    """Letter case tells case ids apart, but not other names."""
    return plain(text).casefold()


def _first_success(text: str) -> int:
    """Return `UNFINISHED` for a text that is neither empty nor the number of a trial."""
    if text.lower() in EMPTY_WORDS:
        return NEVER
    return whole_number(text) or UNFINISHED


def _repeat(text: str) -> int | str:
    number = whole_number(text or "1")
    return text if number is None else number
