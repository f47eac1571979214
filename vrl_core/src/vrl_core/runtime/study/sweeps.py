"""`option = { sweep = [...] }` makes one copy of its table for each value."""

import copy
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from vrl_core.contract.errors import ConfigError

MAX_COPIES = 1000
MAX_DEPTH = 32


@attrs.frozen
class Sweep:
    of: str
    """The label of the table that was swept."""
    values: dict[str, Any]


def expand(label: str, table: Mapping[str, Any]) -> Iterator[tuple[str, Any, Sweep | None]]:
    """Yield each copy of a table with its label, such as `gate[epsilon=0.25]`, and its sweep."""
    axes = dict(sorted(_axes(table, ())))
    if not axes:
        yield label, table, None
        return
    if math.prod(map(len, axes.values())) > MAX_COPIES:
        raise ConfigError(f"its sweeps make more than {MAX_COPIES} copies. List fewer values.")
    ends = [path[-1] for path in axes]
    names = [path[-1] if ends.count(path[-1]) == 1 else ".".join(path) for path in axes]
    for values in itertools.product(*axes.values()):
        filled = copy.deepcopy(dict(table))
        for path, value in zip(axes, values, strict=True):
            inner = filled
            for key in path[:-1]:
                inner = inner[key]
            inner[path[-1]] = value
        chosen = dict(zip(names, values, strict=True))
        suffix = ",".join(f"{name}={_spelt(value)}" for name, value in chosen.items())
        yield f"{label}[{suffix}]", filled, Sweep(label, chosen)


def _axes(
    table: Mapping[str, Any], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Yield each swept option's path of keys, with its values."""
    if len(path) > MAX_DEPTH:
        raise ConfigError(f"tables are nested more than {MAX_DEPTH} deep. Flatten them.")
    for key, value in table.items():
        if not isinstance(value, Mapping):
            continue
        if "sweep" not in value:
            yield from _axes(value, (*path, key))
            continue
        values = value["sweep"]
        if len(value) > 1 or not isinstance(values, list) or not values:
            raise ConfigError(f"{key}: write a sweep as {key} = {{ sweep = [first, second] }}.")
        if len(set(map(_spelt, values))) < len(values):
            raise ConfigError(f"{key}: the sweep lists a value twice. Remove one.")
        yield (*path, key), values


def _spelt(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, str):
        return value
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=str)
