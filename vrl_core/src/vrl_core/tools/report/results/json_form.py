"""Turns the records into the JSON report, which is flatter than they are.

Give one of the marks below as a field's `metadata` to change how that field is written.
"""

from typing import Any

import attrs
import cattrs

INLINE = {"inline": True}
"""The keys of the field's record are written among those of its owner. None writes nothing."""

PREFIXED = {"prefixed": True}
"""Like `INLINE`, but each key starts with the field's name: `sr.diff` is written as `sr_diff`."""

OPTIONAL = {"optional": True}
"""The key is left out if the value is None."""

_converter = cattrs.Converter(unstruct_collection_overrides={tuple: list})


def to_json(record: attrs.AttrsInstance) -> dict[str, Any]:
    """Return the record as dictionaries, lists and scalars."""
    data: dict[str, Any] = _converter.unstructure(record)
    return data


def _unstructure(record: attrs.AttrsInstance) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for field in attrs.fields(type(record)):
        value = _converter.unstructure(getattr(record, field.name))
        if value is None and field.metadata in (INLINE, OPTIONAL):
            continue
        if field.metadata == INLINE:
            data.update(value)
        elif field.metadata == PREFIXED:
            data.update({f"{field.name}_{key}": item for key, item in value.items()})
        else:
            data[field.name.removesuffix("_")] = value  # A keyword is spelt like `from_`.
    return data


_converter.register_unstructure_hook_func(attrs.has, _unstructure)
