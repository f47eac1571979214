"""Markers and helpers for the config options of plugins."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from vrl_core.contract.errors import ConfigError

NEUTRAL = {"vrl_neutral": True}
"""`attrs.field(metadata=NEUTRAL)` marks an option that may change when a run is resumed, because
it alters no result of a case: where the browser is, or which cases there are."""

PROGRAM = NEUTRAL | {"vrl_program": True}
"""Marks a neutral option that names a program to start, such as an interpreter. When somebody
else's run is replayed, it is left at its default."""

MAX_RANGE = 1_000_000
_RANGE = re.compile(r"(\d{1,18})\s*[-–]\s*(\d{1,18})")


def expand_ids(spec: int | str | Iterable[int | str]) -> list[str]:
    """Return the ids in `"0-2, 7"`, `7` or `["0-2", "x"]`, in order and without repeats."""
    parts = str(spec).split(",") if isinstance(spec, int | str) else map(str, spec)
    ids: list[str] = []
    for part in filter(None, map(str.strip, parts)):
        if not (match := _RANGE.fullmatch(part)):
            ids.append(part)
            continue
        first, last = map(int, match.groups())
        if first > last:
            raise ConfigError(f"the range {part!r} runs backwards. Write '{last}-{first}'.")
        if len(ids) + last - first >= MAX_RANGE:
            raise ConfigError(f"{part!r} makes more than {MAX_RANGE:,} ids. Name fewer.")
        ids.extend(map(str, range(first, last + 1)))
    return list(dict.fromkeys(ids))


def cache_folder(name: str) -> Path:
    """Return the folder for downloads and indexes, under `$VRL_CACHE` or the user's cache."""
    import platformdirs

    return Path(os.environ.get("VRL_CACHE") or platformdirs.user_cache_dir("vrl")) / name
