"""Seeds and other whole numbers as a config lists them, and the seeds of later trials."""

import hashlib
import re
from collections.abc import Iterable

from vrl_core import ConfigError, expand_ids

MAX_CASES = 1_000_000
WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


def whole_numbers(key: str, spec: int | str | Iterable[int | str], what: str) -> list[int]:
    """Return the numbers that the option `key` lists, as in "0-9".

    `what` is how an error calls one of them, such as "a seed".
    """
    try:
        names = expand_ids(spec)
    except ConfigError as error:
        raise ConfigError(f"{key}: {error}") from None
    for name in names or [""]:
        if not WHOLE_NUMBER.fullmatch(name):
            raise ConfigError(f'{key}: {name!r} is not {what}. Write them like "0-9" or [0, 5].')
    return [int(name) for name in names]


def check_case_count(key: str, count: int) -> None:
    """Refuse an option `key` that makes more cases than are worth listing."""
    if count > MAX_CASES:
        raise ConfigError(f"{key}: that makes over {MAX_CASES:,} cases. Name fewer.")


def fresh_seed(seed: int, trial: int) -> int:
    """Return the case's seed for trial 1, and for each later trial another that is below 2**31."""
    if trial == 1:
        return seed
    return int.from_bytes(hashlib.sha256(f"{seed}/{trial}".encode()).digest()[:4]) // 2
