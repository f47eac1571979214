"""Outcomes from any other harness: a table with one row for each case and condition."""

import functools
from pathlib import Path

import attrs
import numpy as np

from vrl_core.analysis.outcomes import NEVER, UNFINISHED, Arm, Setting
from vrl_core.analysis.sheets import Sheet, whole_number
from vrl_core.errors import ConfigError, suggest

MAX_ARMS = 10_000
MAX_CELLS = 20_000_000
_EMPTY = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "never", "inf", "-", "–", "—"}

_Pair = tuple[str, int | str]


@attrs.define
class _Rows:
    """Those of one setting."""

    pairs: dict[_Pair, int] = attrs.field(factory=dict)
    outcomes: dict[str, dict[int, tuple[int, int]]] = attrs.field(factory=dict)
    """By condition and pair: the first success, and the line that gave it."""


def read_outcomes(
    path: Path, baseline: str | None, trials: int | None
) -> tuple[list[Setting], str]:
    """The table's settings and its baseline: by default `retry`, or else the first condition."""
    found, families = _read(path)
    labels = {label.casefold(): label for rows in found.values() for label in rows.outcomes}
    if not labels:
        raise ConfigError(f"{path} has a header but no rows. Add one for each case and condition.")
    if baseline is not None and baseline.casefold() not in labels:
        hint = suggest(baseline, labels.values())
        raise ConfigError(f"--baseline: {path} has no condition {baseline!r}. {hint}")
    baseline = labels.get((baseline or "retry").casefold(), next(iter(labels.values())))
    arms = sum(len(rows.outcomes) for rows in found.values())
    if arms > MAX_ARMS or sum(len(r.outcomes) * len(r.pairs) for r in found.values()) > MAX_CELLS:
        raise ConfigError(
            f"{path} has {arms:,} conditions over its settings. A report takes {MAX_ARMS:,}, and "
            f"{MAX_CELLS:,} outcomes. Check that the columns are not swapped, or split the table."
        )
    if trials is None:
        raise ConfigError(
            f"{path} does not say how many trials each condition had, and the results depend on "
            "it. Give the number that all of them had, such as --trials 6."
        )
    settings = []
    for (environment, model), rows in found.items():
        firsts = {
            label: np.full(len(rows.pairs), UNFINISHED) for label in [baseline, *rows.outcomes]
        }
        for label, outcomes in rows.outcomes.items():
            firsts[label][list(outcomes)] = [first for first, _ in outcomes.values()]
        cases, repeats = zip(*rows.pairs, strict=True)
        kin = [families.get((environment, case)) for case in cases]
        by_label = {label: Arm(first, trials) for label, first in firsts.items()}
        settings.append(Setting(environment or None, model or None, cases, kin, repeats, by_label))
    return settings, baseline


def _read(path: Path) -> tuple[dict[tuple[str, str], _Rows], dict[tuple[str, str], str]]:
    sheet = Sheet(
        path, ["case", "condition", "first_success"], ["family", "environment", "model", "repeat"]
    )
    spellings: dict[tuple[str, str], str] = {}

    @functools.cache
    def spelt(column: str, name: str) -> str:
        return spellings.setdefault((column, name.casefold()), name)

    first_success, repeat_of = functools.cache(_first_success), functools.cache(_repeat)
    found: dict[tuple[str, str], _Rows] = {}
    families: dict[tuple[str, str], str] = {}
    for line, (case, condition, success, family, environment, model, repeat) in sheet.rows():
        if not (case and condition):
            empty = "condition" if case else "case"
            raise sheet.error(line, f"{empty} is empty. Fill it in, or remove the row.")
        if (first := first_success(success)) is None:
            raise sheet.error(
                line,
                f"first_success is {success[:40]!r}. Write the number of the trial that first "
                "succeeded, counting from 1, or leave it empty if none did.",
            )
        environment = spelt("environment", environment)
        family = spelt("family", family)
        if family and (known := families.setdefault((environment, case), family)) != family:
            raise sheet.error(
                line,
                f"case {case!r} is in the family {family!r} here, and in {known!r} above. "
                "Give each case an id of its own, such as family/number.",
            )
        key = (environment, spelt("model", model))
        rows = found.get(key) or found.setdefault(key, _Rows())
        pair = rows.pairs.setdefault((case, repeat_of(repeat)), len(rows.pairs))
        outcomes = rows.outcomes.setdefault(spelt("condition", condition), {})
        if pair in outcomes:
            raise sheet.error(
                line,
                f"case {case!r} under {condition!r} is a duplicate of line {outcomes[pair][1]}. "
                "Remove one, or tell them apart in a column repeat, model or environment.",
            )
        outcomes[pair] = first, line
    return found, families


def _first_success(text: str) -> int | None:
    return NEVER if text.lower() in _EMPTY else whole_number(text) or None


def _repeat(text: str) -> int | str:
    number = whole_number(text or "1")
    return text if number is None else number
