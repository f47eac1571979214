"""Outcomes from any other harness: a table with one row for each case and condition."""

import functools
from collections import Counter
from pathlib import Path

import attrs
import numpy as np

from vrl_core.analysis.outcomes import NEVER, UNFINISHED, Arm, Data, Setting
from vrl_core.analysis.sheets import Sheet, plain, whole_number
from vrl_core.analysis.summary import summarise
from vrl_core.errors import ConfigError, suggest

MAX_ARMS = 10_000
MAX_OUTCOMES = 20_000_000
_EMPTY = {"", "na", "n/a", "<na>", "nan", "null", "none", "never", "inf", "-", "–", "—"}
"""How programs and people write an empty cell."""


@attrs.define
class _Rows:
    """Those of one setting."""

    pairs: dict[tuple[str, int | str], int] = attrs.field(factory=dict)
    outcomes: dict[str, dict[int, tuple[int, int]]] = attrs.field(factory=dict)
    """By condition and pair: the first success, and the line that gave it."""


def analyse_table(path: Path, baseline: str | None, trials: int | None, method: str) -> Data:
    """The baseline is by default `retry`, or else the first condition."""
    table = _Table(path)
    baseline = table.baseline(baseline)
    if trials is None:
        raise ConfigError(
            f"{path} does not say how many trials each condition had, and the results depend on "
            "it. Give the number that all of them had, such as --trials 6."
        )
    settings = [table.setting(key, baseline, trials) for key in table.rows]
    firsts = {text: _first_success(text) or NEVER for text in table.cells}
    return {
        "name": path.stem,
        **summarise(settings, baseline, method, "no row"),
        "late_successes": sum(table.cells[x] for x, t in firsts.items() if trials < t < NEVER),
        "read_as_never": {x: table.cells[x] for x, t in firsts.items() if x and t == NEVER},
    }


class _Table:
    def __init__(self, path: Path) -> None:
        optional = ["family", "environment", "model", "repeat"]
        self.sheet = Sheet(path, ["case", "condition", "first_success"], optional)
        self.rows: dict[tuple[str, str], _Rows] = {}
        self.families: dict[tuple[str, str], str] = {}
        self.cells = Counter[str]()
        """How often each text comes in the column first_success."""
        self._spellings: dict[tuple[str, str], str] = {}
        self._read()
        sizes = [(len(rows.outcomes), len(rows.pairs)) for rows in self.rows.values()]
        if not (arms := sum(arms for arms, _ in sizes)):
            raise ConfigError(f"{path} has a header but no rows. Add one for each outcome.")
        if arms > MAX_ARMS or sum(arms * pairs for arms, pairs in sizes) > MAX_OUTCOMES:
            raise ConfigError(
                f"{path} has {arms:,} conditions over its settings. A report takes {MAX_ARMS:,}, "
                f"and {MAX_OUTCOMES:,} outcomes. Check that its columns are not swapped."
            )

    def baseline(self, name: str | None) -> str:
        labels = [label for rows in self.rows.values() for label in rows.outcomes]
        if (label := self._spelt("condition", name or "retry")) in labels:
            return label
        if name:
            hint = suggest(name, labels)
            raise ConfigError(f"--baseline: {self.sheet.path} has no condition {name!r}. {hint}")
        return labels[0]

    def setting(self, key: tuple[str, str], baseline: str, trials: int) -> Setting:
        (environment, model), rows, arms = key, self.rows[key], {}
        for label in dict.fromkeys([baseline, *rows.outcomes]):
            outcomes = rows.outcomes.get(label, {})
            arms[label] = Arm(np.full(len(rows.pairs), UNFINISHED), trials)
            arms[label].first[list(outcomes)] = [first for first, _ in outcomes.values()]
        cases, repeats = zip(*rows.pairs, strict=True)
        families = [self.families.get((environment, case)) for case in cases]
        return Setting(environment or None, model or None, cases, families, repeats, arms)

    def _spelt(self, column: str, name: str) -> str:
        """As it was first spelt. Letter case tells case ids apart, but not other names."""
        key = plain(name) if column == "case" else plain(name).casefold()
        return self._spellings.setdefault((column, key), name)

    def _read(self) -> None:
        spelt, error = functools.cache(self._spelt), self.sheet.error
        first_success, repeat_of = functools.cache(_first_success), functools.cache(_repeat)
        for line, (case, label, success, family, environment, model, repeat) in self.sheet.rows():
            if not (case and label):
                empty = "condition" if case else "case"
                raise error(line, f"{empty} is empty. Fill it in, or remove the row.")
            if (first := first_success(success)) is None:
                raise error(
                    line,
                    f"first_success is {success[:40]!r}. Write the number of the trial that first "
                    "succeeded, counting from 1, or leave it empty if none did.",
                )
            self.cells[success] += 1
            case, environment = spelt("case", case), spelt("environment", environment)
            family = "" if family.lower() in _EMPTY else spelt("family", family)
            if family and (was := self.families.setdefault((environment, case), family)) != family:
                raise error(
                    line,
                    f"case {case!r} is in the family {family!r} here, and in {was!r} above. "
                    "Give each case an id of its own, such as family/number.",
                )
            key = (environment, spelt("model", model))
            rows = self.rows.get(key) or self.rows.setdefault(key, _Rows())
            pair = rows.pairs.setdefault((case, repeat_of(repeat)), len(rows.pairs))
            outcomes = rows.outcomes.setdefault(spelt("condition", label), {})
            if pair in outcomes:
                raise error(
                    line,
                    f"case {case!r} under {label!r} is a duplicate of line {outcomes[pair][1]}. "
                    "Remove one, or tell them apart in a column repeat, model or environment.",
                )
            outcomes[pair] = first, line


def _first_success(text: str) -> int | None:
    return NEVER if text.lower() in _EMPTY else whole_number(text) or None


def _repeat(text: str) -> int | str:
    number = whole_number(text or "1")
    return text if number is None else number
