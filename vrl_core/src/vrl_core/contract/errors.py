"""The three ways in which a plugin says that something is wrong."""

import math
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vrl_core.contract.calls import Reply

_MOST_LISTED = 20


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
        """A model sets this if the prompt may be at fault. It is the reply that is scored if
        control questions then show that the server works."""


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
        """This has the same meaning as `Outage.outcome`."""
        self.too_large = too_large
        """The request may exceed a size limit of the account or of a proxy, which is never
        scored."""
        self.advises = tuple(advises)
        """The message asks the user to change these options of the model, so a resume allows
        that."""


def amount_or_none(value: Any) -> float | None:
    """Read seconds or dollars as a server gave them, and return None if they make no sense."""
    try:
        amount = float(value)
    except (TypeError, ValueError):
        return None
    return amount if 0 <= amount < math.inf else None


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to `word`, or else lists some."""
    names = {name.lower(): name for name in known}
    if not names:
        return "There are none."
    if close := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    listed = ", ".join(sorted(names.values())[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        listed += f" and {len(names) - _MOST_LISTED} more"
    return f"Choose from: {listed}."
