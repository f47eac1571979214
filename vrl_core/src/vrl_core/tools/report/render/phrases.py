"""How numbers and names are written, in every format."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import attrs

from vrl_core.runtime.terminal import printable
from vrl_core.tools.report.results.spending import Spend
from vrl_core.tools.report.results.study import Results

UNDEFINED = "n/a"
UNKNOWN = "unknown"
MOST_VALUES = 3
"""A sentence gives only the range of more values than this."""

Record = TypeVar("Record")


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ").replace("\t", " ")


def on_one_line(record: Record) -> Record:
    """Return a copy of the record with `one_line` applied to every text in it."""

    def cleaned(value: Any) -> Any:
        if isinstance(value, str):
            return one_line(value)
        if isinstance(value, list | tuple):
            return type(value)(map(cleaned, value))
        if attrs.has(type(value)):
            fields = attrs.asdict(value, recurse=False)
            return type(value)(**{name: cleaned(field) for name, field in fields.items()})
        return value

    copy: Record = cleaned(record)
    return copy


def amount(value: float) -> str:
    """Write a mean count, with a decimal only if it is small."""
    return number(value, 1 if value < 100 else 0)


def times(ratio: float) -> str:
    """Write a ratio with enough digits that a small one does not read as nothing."""
    if 0 < ratio < 0.1:
        return number(ratio, 1 - math.floor(math.log10(ratio)))
    return number(ratio, 2 if ratio < 2 else 1)


def several(values: Sequence[float], write: Callable[[float], str]) -> str:
    """Write one value if all read the same, else a few in their order, else their range."""
    words = list(map(write, values))
    if len(set(words)) == 1:
        return words[0]
    if len(words) <= MOST_VALUES:
        return listed(words)
    return f"between {write(min(values))} and {write(max(values))}"


def number(value: float | None, digits: int = 1) -> str:
    return UNDEFINED if value is None else f"{value:,.{digits}f}"


def percent(value: float | None) -> str:
    return UNDEFINED if value is None else f"{100 * value:.1f}%"


def percents_at(rates: Sequence[float | None], trials: Iterable[int]) -> list[str]:
    """Write the rate at each of `trials`, and leave those past the last rate empty."""
    return [percent(rates[trial - 1]) if trial <= len(rates) else "" for trial in trials]


def points(value: float | None) -> str:
    """Write a difference of rates in percentage points."""
    return UNDEFINED if value is None else signed(100 * value, 1)


def signed(value: float | None, digits: int = 3) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:+.{digits}f}" if value else f"{0:.{digits}f}"


def interval(ends: Sequence[float] | None, rate: bool = True) -> str:
    return f"[{', '.join(map(points if rate else signed, ends))}]" if ends else UNDEFINED


def reach(ends: Sequence[float] | None) -> str:
    """Write an interval of rates as it is read out in a sentence."""
    return " to ".join(map(points, ends)) if ends else UNDEFINED


def p_value(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:.3f}" if value >= 0.001 else f"{value:.1e}"


def tokens(count: int | None, spend: Spend, per: int = 1) -> str:
    """Write one of the counts of tokens in `spend`, marked if any of that spend is estimated."""
    if count is None:
        return UNKNOWN
    return f"{_estimated(spend)}{count / per:,.0f}"


def dollars(spend: Spend, per: int = 1) -> str:
    if spend.cost_usd is not None:
        return _estimated(spend) + money(spend.cost_usd / per)
    if spend.priced_cost_usd:
        return f"{_estimated(spend)}{money(spend.priced_cost_usd / per)} + {UNKNOWN}"
    return UNKNOWN


def money(value: float) -> str:
    """Write dollars with enough digits that a small amount does not read as nothing."""
    digits = 2 - math.floor(math.log10(value)) if 0 < value < 1 else 2
    return f"${value:,.{digits}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return "families" if noun == "family" else f"{noun}s"


def listed(names: Iterable[object], most: int = 5) -> str:
    """Write "a, b and c". A longer list than `most` ends in a count of the rest."""
    words = list(map(str, names))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def title(results: Results, label: str) -> str:
    return results.run.title(label) if results.run else label


def _estimated(spend: Spend) -> str:
    return "~" if spend.estimated_calls else ""
