"""The three ways in which a plugin says that something is wrong."""

import math
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vrl_core.contract.calls import Reply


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
        outcome: "Reply | None" = None,
    ) -> None:
        super().__init__(message)
        self.retry_after = amount_or_none(retry_after)
        """Seconds that the server asked us to wait."""
        self.rate_limited = rate_limited
        """The server wants fewer calls at once."""
        self.unpaid = unpaid
        """The request was surely not billed. Otherwise it keeps its reservation under a cap."""
        self.outcome = outcome
        """From a model whose prompt may be to blame: the reply to score if control questions show
        that it is."""


class Halt(Exception):
    """A fault that waiting cannot cure, such as a bad key. The study stops, and can be resumed."""

    def __init__(
        self,
        *args: object,
        outcome: "Reply | None" = None,
        too_large: bool = False,
        advises: Sequence[str] = (),
    ) -> None:
        super().__init__(*args)
        self.outcome = outcome
        """As in `Outage`."""
        self.too_large = too_large
        """The request may pass a limit of the account or of a proxy, and that is no outcome."""
        self.advises = tuple(advises)
        """The model's options that the message asks the user to change. A resume accepts that."""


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
