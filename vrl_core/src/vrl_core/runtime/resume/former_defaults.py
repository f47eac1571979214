"""Finds the options that a run left at a default which has changed since."""

import json
from typing import Any

from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.fingerprints import as_data
from vrl_core.runtime.plugins.options import options_of
from vrl_core.runtime.plugins.secrets import REDACTED
from vrl_core.runtime.store.records import EnvironmentRecord


def former_defaults(configured: Configured[Any], record: EnvironmentRecord) -> dict[str, Any]:
    """Return the recorded value of each option that nobody set and whose default has changed.

    A run holds only the digest of a file or a prompt, and no secret, so those are left out.
    """
    made, recorded = configured.make(), record.plugin.options
    former = {}
    for key, field in options_of(configured.plugin.cls).items():
        if key not in recorded or key in record.given or key in configured.arguments:
            continue
        today = getattr(made, field.name)
        has_secret = json.dumps(REDACTED) in json.dumps(recorded[key])
        if _is_plain_data(today) and not has_secret and as_data(today) != recorded[key]:
            former[key] = recorded[key]
    return former


def _is_plain_data(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain_data, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain_data, value))
    return isinstance(value, str | int | float | None)
