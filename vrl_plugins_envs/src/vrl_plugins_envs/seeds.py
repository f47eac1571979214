"""Seeds and other whole numbers as a config lists them, and the seeds of later trials."""

import hashlib
import re
from collections.abc import Iterable

from vrl_core import ConfigError, expand_ids

WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


def whole_numbers(key: str, spec: int | str | Iterable[int | str], what: str) -> list[int]:
    """Spell out the option `key`, such as "0-9". `what` names one of its numbers in an error."""
    try:
        names = expand_ids(spec)
    except ConfigError as error:
        raise ConfigError(f"{key}: {error}") from None
    for name in names or [""]:
        if not WHOLE_NUMBER.fullmatch(name):
            raise ConfigError(f'{key}: {name!r} is not {what}. Write them like "0-9" or [0, 5].')
    return [int(name) for name in names]


def fresh_seed(seed: int, trial: int) -> int:
    """Return the case's seed for trial 1, and for each later trial another that is below 2**31."""
    if trial == 1:
        return seed
    return int.from_bytes(hashlib.sha256(f"{seed}/{trial}".encode()).digest()[:4]) // 2
