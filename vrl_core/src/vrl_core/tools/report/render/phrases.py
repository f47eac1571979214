"""How numbers and names are written, in every format."""

import math
from collections.abc import Iterable, Sequence

from vrl_core.runtime.terminal import printable
from vrl_core.tools.report.results.spending import LedgerLine, Spend
from vrl_core.tools.report.results.study import Results, SettingResult

UNDEFINED = "n/a"
UNKNOWN = "unknown"


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ").replace("\t", " ")


def number(value: float | None, digits: int = 1) -> str:
    return UNDEFINED if value is None else f"{value:,.{digits}f}"


def percent(value: float | None) -> str:
    return UNDEFINED if value is None else f"{100 * value:.1f}%"


def percents_at(rates: Sequence[float | None], trials: Iterable[int]) -> list[str]:
    """Write the rate at each of `trials`, and leave those past the last rate empty."""
    return [percent(rates[trial - 1]) if trial <= len(rates) else "" for trial in trials]


def points(value: float | None) -> str:
    """Write a difference of rates in percentage points."""
    return signed(value and 100 * value, 1)


def signed(value: float | None, digits: int = 3) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:+.{digits}f}" if value else f"{0:.{digits}f}"


def interval(ends: Sequence[float] | None, rate: bool = True) -> str:
    return f"[{', '.join(map(points if rate else signed, ends))}]" if ends else UNDEFINED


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
    words = list(map(str, names))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def title(results: Results, label: str) -> str:
    return results.run.title(label) if results.run else label


def place(setting: SettingResult | LedgerLine) -> str:
    return " / ".join(filter(None, [setting.environment, setting.model]))


def _estimated(spend: Spend) -> str:
    return "~" if spend.estimated_calls else ""
