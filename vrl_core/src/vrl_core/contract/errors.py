"""The three ways in which a plugin says that something is wrong."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class ConfigError(Exception):
    """Bad input. The message names the file or key and the cure; the command exits 2."""


class Outage(Exception):
    """A passing fault of a provider or an environment. The work is retried and scores nothing."""

    def __init__(
        self,
        message: str,
        *,
        retry_after: float | None = None,
        rate_limited: bool = False,
        unpaid: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry_after = amount_or_none(retry_after)
        """Seconds that the server asked us to wait."""
        self.rate_limited = rate_limited
        """The server wants fewer calls at once."""
        self.unpaid = unpaid
        """The request was surely not billed. Otherwise it keeps its reservation under a cap."""


class Halt(Exception):
    """A fault that waiting cannot cure, such as a bad key. The study stops, and can be resumed."""


def amount_or_none(value: Any) -> float | None:
    """Read seconds or dollars as a server gave them. What is no such amount is unknown."""
    try:
        amount = float(value)
    except (TypeError, ValueError):
        return None
    return amount if 0 <= amount < math.inf else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists some."""
    names = {name.lower(): name for name in known}
    if close := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    listed = sorted(names.values())
    more = f" and {len(listed) - 20} more" if len(listed) > 20 else ""
    return f"Choose from: {', '.join(listed[:20])}{more}." if listed else "There are none."
