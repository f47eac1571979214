"""How numbers and names are written, in every format."""

import math
from collections.abc import Iterable

from vrl_core.runtime.terminal import printable
from vrl_core.tools.report.analysis.outcomes import Data

UNDEFINED = "n/a"
UNKNOWN = "unknown"


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ").replace("\t", " ")


def number(value: float | None, digits: int = 1) -> str:
    return UNDEFINED if value is None else f"{value:,.{digits}f}"


def percent(value: float | None) -> str:
    return UNDEFINED if value is None else f"{100 * value:.1f}%"


def points(value: float | None) -> str:
    """A difference of rates, in percentage points."""
    return signed(value and 100 * value, 1)


def signed(value: float | None, digits: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:+.{digits}f}" if value else f"{0:.{digits}f}"


def interval(ends: list[float] | None, rate: bool = True) -> str:
    return f"[{', '.join(map(points if rate else signed, ends))}]" if ends else UNDEFINED


def p_value(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.3f}" if value >= 0.001 else f"{value:.1e}"


def tokens(usage: Data, name: str = "tokens", per: int = 1) -> str:
    if usage[name] is None:
        return UNKNOWN
    return f"{_estimated(usage)}{usage[name] / per:,.0f}"


def dollars(usage: Data, per: int = 1) -> str:
    if usage["cost_usd"] is not None:
        return _estimated(usage) + money(usage["cost_usd"] / per)
    known = usage["priced_cost_usd"]
    return f"{_estimated(usage)}{money(known / per)} + {UNKNOWN}" if known else UNKNOWN


def money(value: float) -> str:
    """With enough digits that a small amount does not read as nothing."""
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


def title(report: Data, label: str) -> str:
    return str(report.get("conditions", {}).get(label, {}).get("title", label))


def place(setting: Data) -> str:
    return " / ".join(filter(None, [setting["environment"], setting["model"]]))


def _estimated(usage: Data) -> str:
    return "~" if usage["estimated_calls"] else ""
