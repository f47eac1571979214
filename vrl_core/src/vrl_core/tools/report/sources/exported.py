"""Reads the tables that `vrl export --outcomes` writes, also after they were edited or joined."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import attrs

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.runtime.evidence.history import SettingKey, StudyHistory
from vrl_core.runtime.store.records import ArmRecord, Pair, StudyRecord
from vrl_core.tables.table import Table, lacking
from vrl_core.tools.report.analysis import usage
from vrl_core.tools.report.analysis.sheets import (
    EMPTY_WORDS,
    plain,
    require_whole,
    texts,
    whole_number,
    with_rows,
)
from vrl_core.tools.report.sources.cells import GUARD, unguarded
from vrl_core.tools.report.sources.design_cell import (
    PREFIX,
    DesignCell,
    checksums,
    column_name,
    unpack,
)
from vrl_core.tools.report.sources.source import (
    ArmKey,
    ArmUsage,
    ConditionKey,
    PartialStudy,
    Source,
)

CHANGED = "rows of the exported table were removed or changed"
_CURE = (
    "Export the run again. To read it as a table from another harness, which knows nothing of "
    "budgets, streams or earlier looks, keep only the columns environment, model, condition, "
    "case, family, repeat and first_success."
)
NAMES = ("run", "environment", "model", "condition", "case", "family")
_REQUIRED = ("run", "environment", "model", "repeat", "order", "case_number", "session")
_OTHERS = ("first_success", "instance", "first_trial", *usage.TOTALS, *usage.BY_TRIAL)
_DIGITS = re.compile("[0-9]{1,15}").fullmatch
_OPEN_ENDED = re.compile(r"\s*(calls|count)[_ -](.+?)\s*", re.IGNORECASE)


@attrs.frozen
class ExportedRow:
    table: Table
    index: int
    columns: Mapping[str, Sequence[str]]
    """The whole table, by the names that the export gave its columns."""

    def __getitem__(self, name: str) -> str:
        return self.columns[name][self.index] if name in self.columns else ""

    def integer(self, name: str) -> int:
        number = whole_number(self[name])
        if number is None:
            raise self.error(name, "a whole number")
        return number

    def amounts(self, name: str) -> list[float] | None:
        """Return the numbers in a cell, which spaces separate. An empty cell is unknown."""
        text = self[name]
        if text.lower() in EMPTY_WORDS:
            return None
        if self.table.separator != ",":
            text = text.replace(",", ".")
        try:
            numbers = list(map(float, text.split()))
        except ValueError:
            raise self.error(name, "a plain number") from None
        if not all(0 <= number < math.inf for number in numbers):
            raise self.error(name, "a number from 0 up")
        return numbers

    def amount(self, name: str) -> float | None:
        if _DIGITS(text := self[name]):  # Most cells are like this, and need no further check.
            return float(text)
        numbers = self.amounts(name)
        if numbers and len(numbers) > 1:
            raise self.error(name, "a plain number")
        if numbers and usage.is_count(name) and whole_number(self[name], digits=15) is None:
            raise self.error(name, "a whole number with no separator of thousands")
        return numbers[0] if numbers else None

    def design(self) -> tuple[str, ...]:
        """Return the pieces of the design, which most rows do not have."""
        cells = (self[column_name(number)].removeprefix(GUARD) for number in itertools.count(1))
        return tuple(itertools.takewhile(lambda cell: cell.lower() not in EMPTY_WORDS, cells))

    def error(self, name: str, expected: str) -> ConfigError:
        problem = f"{name} is {self[name][:40]!r}, where the export had {expected}."
        return self.table.error(self.index, f"{problem} Mend it, or export the run again.")


def is_exported(table: Table) -> bool:
    if table.has("design") and any(PREFIX in cell[:9] for cell in texts(table, "design")):
        return True
    return table.has("case_number") and table.has("first_trial")


def read_exported(tables: Sequence[Table]) -> tuple[list[tuple[Table, Source]], list[Table]]:
    """Return a source for each run, with the first table that has rows of it.

    Rows that name no run were added by the user, and are returned as tables of their own.
    """
    by_run, added = defaultdict(list), []
    for table in tables:
        columns = _columns(table)
        for index, run in enumerate(columns["run"]):
            by_run[run].append(ExportedRow(table, index, columns))
        if strays := by_run.pop("", None):
            added.append(with_rows(table, [row.index for row in strays]))
    sources = []
    for run, rows in by_run.items():
        table = rows[0].table
        name = f"{table.path} ({run})" if len(by_run) > len(tables) else str(table.path)
        sources.append((table, _source(name, rows)))
    return sources, added


def _columns(table: Table) -> dict[str, list[str]]:
    """Return the cells of each column as they were exported, under the name that it had then."""
    if missing := lacking(_REQUIRED, table.names):
        raise ConfigError(
            f"{table.path} was exported from a run, but has lost the column "
            f"{' and '.join(missing)}. {_CURE}"
        )
    require_whole(table)
    design = itertools.takewhile(table.has, map(column_name, itertools.count(1)))
    spellings = {name: name for name in (*NAMES, *_REQUIRED, *_OTHERS, *design) if table.has(name)}
    for name in table.names:
        if found := _OPEN_ENDED.fullmatch(name):
            exported = f"{found[1]}_{found[2]}"  # It has capitals only if the header was restyled.
            spellings[exported if found[1].islower() else exported.lower()] = name
    columns = {k: [cell.strip() for cell in texts(table, name)] for k, name in spellings.items()}
    # The design has a guard exactly if the names have, whatever format they were saved in since.
    if designs := set(columns.get("design", ())) - EMPTY_WORDS:
        has_guards = any(design.startswith(GUARD) for design in designs)
    else:
        has_guards = table.separator is not None
    if has_guards:
        columns |= {name: list(map(unguarded, columns[name])) for name in NAMES if name in columns}
    if "family" in columns:  # A space or an accent that is encoded otherwise makes no new family.
        first: dict[str, str] = {}
        columns["family"] = [first.setdefault(plain(text), text) for text in columns["family"]]
    return columns


def _source(name: str, rows: Sequence[ExportedRow]) -> Source:
    cell = _design(rows)
    pairs, row_of = _distinct(rows, cell.study)
    study = _as_filtered(cell, {(*_setting(pairs[id]), label) for id, label in row_of})
    measures = list(filter(usage.is_total, rows[0].columns))
    arms = {key: _arm(row) for key, row in row_of.items()}
    instances = {id: row["instance"] for (id, _), row in row_of.items() if row["instance"]}
    first_trials = {key: row["first_trial"] for key, row in row_of.items()}
    for omitted in cell.omitted:
        if _setting(omitted.pair) in study.settings:
            id = omitted.pair.id
            pairs.setdefault(id, omitted.pair)
            instances.setdefault(id, omitted.instance)
            arms |= {(id, label): arm for label, arm in omitted.arms.items()}
            first_trials |= {(id, label): mark for label, mark in omitted.first_trials.items()}
    most_trials = {key: judgement.trials for key, judgement in cell.judgements}
    used = {}
    for (id, label), row in row_of.items():
        used[id, label] = _usage(row, measures, most_trials.get((*_setting(pairs[id]), label), 0))
    source = Source(
        name=name,
        study=study,
        pairs=sorted(pairs.values(), key=lambda pair: (pair.ordinal, pair.repeat)),
        arms=arms,
        sessions=cell.sessions,
        instances=instances,
        services=cell.services,
        code=cell.code,
        taught_on=cell.taught_on,
        first_trials=first_trials,
        usage=used,
    )
    return _with_design(source, cell)


def _design(rows: Sequence[ExportedRow]) -> DesignCell:
    carriers = {pieces: row for row in rows if (pieces := row.design())}
    if not carriers:
        raise ConfigError(
            f"{rows[0].table.path}: the verdicts of {rows[0]['run']} rest on the column design, "
            "which is filled in the first row of each setting and condition. None of those cells "
            f"is left. {_CURE}"
        )
    (pieces, row), *others = carriers.items()
    cell = unpack(pieces)
    if cell is None:
        raise row.table.error(
            row.index,
            "design is damaged or cut short, has lost a column such as design_2, or was written "
            f"by a later vrl. {_CURE}",
        )
    if others:
        _, other = others[0]
        raise other.table.error(
            other.index,
            "design differs from that in an earlier row of the same run. Export the run again or, "
            "if these are two exports, give each its own value in the column run.",
        )
    return cell


def _distinct(
    rows: Sequence[ExportedRow], study: StudyRecord
) -> tuple[dict[int, Pair], dict[ArmKey, ExportedRow]]:
    """Return the pairs by id, and the row of each arm. A row may come again if it agrees."""
    pairs: dict[int, Pair] = {}
    row_of: dict[ArmKey, ExportedRow] = {}
    settings = study.settings
    for row in rows:
        pair = _pair(row, study)
        if _setting(pair) not in settings:
            raise row.error("model", f"a model that acted in {pair.environment}")
        pairs.setdefault(pair.id, pair)
        earlier = row_of.setdefault((pair.id, _label(row, "condition", study.conditions)), row)
        if earlier is not row and _arm(earlier) != _arm(row):
            where = f"{earlier.table.path}, {earlier.table.place(earlier.index)}"
            problem = f"it has another outcome than {where}, for the same pair and condition."
            raise row.table.error(row.index, f"{problem} Remove one.")
    return pairs, row_of


def _setting(pair: Pair) -> SettingKey:
    return pair.environment, pair.model


def _pair(row: ExportedRow, study: StudyRecord) -> Pair:
    """A pair's place in the order of play serves as its id."""
    if not row["case"]:
        raise row.error("case", "a name")
    order = row.integer("order")
    return Pair(
        id=order,
        environment=_label(row, "environment", study.environments),
        model=_label(row, "model", study.models),
        case=row["case"],
        repeat=row.integer("repeat"),
        family=row["family"] or None,
        ordinal=row.integer("case_number"),
        position=order,
    )


def _label(row: ExportedRow, column: str, known: Mapping[str, object]) -> str:
    """Return a label as the study spells it."""
    text = row[column]
    if text in known:
        return text
    for label in known:
        if plain(label).casefold() == plain(text).casefold():
            return label
    raise row.table.error(
        row.index,
        f"the run had no {column} {text[:40]!r}. {suggest(text, known)} For a row of your own, "
        "leave the column run empty.",
    )


def _arm(row: ExportedRow) -> ArmRecord:
    first_success = None
    if row["first_success"].lower() not in EMPTY_WORDS:
        first_success = whole_number(row["first_success"])
        if not first_success:
            raise row.error("first_success", "a trial, counting from 1, or nothing")
    return ArmRecord(None, first_success, row.integer("session"))


def _usage(row: ExportedRow, measures: Sequence[str], trials: int) -> ArmUsage:
    by_trial = []
    for name in usage.BY_TRIAL:
        amounts = row.amounts(name)
        if amounts and len(amounts) > trials:
            raise row.error(name, f"at most {trials} numbers, one for each trial")
        by_trial.append(amounts)
    return ArmUsage({name: row.amount(name) for name in measures}, *by_trial)


def _as_filtered(cell: DesignCell, left: set[ConditionKey]) -> StudyRecord:
    """Return the study without the settings and conditions that had rows, and have none `left`."""
    study = cell.study
    removed_labels = {key[2] for key in cell.exported} - {key[2] for key in left}
    removed_settings = {key[:2] for key in cell.exported} - {key[:2] for key in left}
    labels = study.conditions.keys() - removed_labels
    conditions = {label: each for label, each in study.conditions.items() if label in labels}
    for label, condition in conditions.items():
        if condition.match and condition.match not in labels:
            conditions[label] = attrs.evolve(condition, match=None, extra_budget=True)
    baseline = study.baseline if study.baseline in labels else next(iter(conditions))
    primary = tuple(label for label in study.primary or () if label in labels - {baseline})
    study = attrs.evolve(study, conditions=conditions, baseline=baseline, primary=primary or None)
    if len(conditions) < 2:
        study = attrs.evolve(study, stopping=None)
    return PartialStudy.of(study, [each for each in study.settings if each not in removed_settings])


def _with_design(source: Source, cell: DesignCell) -> Source:
    """Leaving out a setting or a condition costs what it would in the run. Other edits cost more.

    Rows may have been picked or changed for their outcomes, so their verdicts are withheld.
    """
    changed = list(_changed(source, cell))
    judgements = dict(cell.judgements)
    for key in changed:
        judgements[key] = attrs.evolve(judgements[key], withheld=CHANGED)
    dropped = Counter({(environment, model): pairs for environment, model, pairs in cell.dropped})
    for environment, model in cell.study.settings:
        if (environment, model) not in source.study.settings:
            dropped[environment, model] += cell.study.environments[environment].cases
    notes = []
    if changed:
        labels = ", ".join(dict.fromkeys(label for _, _, label in changed))
        notes.append(
            f"{source.name} is not as it was exported: rows of {labels} were removed or changed. "
            "Verdicts that rest on them are withheld, since rows can be picked for their outcomes."
        )
    return attrs.evolve(
        source,
        history=StudyHistory(cell.shown, dropped, {*cell.tilted, *(key[:2] for key in changed)}),
        benchmark_of={label: cell.benchmark_of[label] for label in source.study.environments},
        judgements=judgements,
        notes=notes,
    )


def _changed(source: Source, cell: DesignCell) -> Iterator[ConditionKey]:
    exported = dict(cell.checksums)
    for key, checksum in checksums(source).items():
        if checksum != exported[key]:
            yield key
