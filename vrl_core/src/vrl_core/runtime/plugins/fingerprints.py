"""A plugin's options as JSON data, by which a resumed run tells what has changed."""

import datetime
import enum
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vrl_core.contract.prompts import Prompt
from vrl_core.runtime.plugins.digests import file_digest, folder_digest, short_digest
from vrl_core.runtime.plugins.options import as_table
from vrl_core.runtime.plugins.secrets import REDACTED, is_secret

EMPTY_FOLDER = "empty folder"


def by_contents(path: Path) -> str:
    """Describe a path by what it holds, so that it may move but not change."""
    if path.is_file():
        return f"file {file_digest(path)}"
    contents = folder_digest(path)
    return f"folder {contents}" if contents else EMPTY_FOLDER


def by_place(folder: Path) -> Callable[[Path], str]:
    """Describe a file by what it holds, and a folder by where it lies, as seen from `folder`."""

    def describe(path: Path) -> str:
        if path.is_file():
            return by_contents(path)
        if path.anchor != folder.anchor:
            return path.as_posix()
        return Path(os.path.relpath(path, folder)).as_posix()

    return describe


def as_data(value: Any, path: Callable[[Path], str] = by_contents) -> Any:
    """Return `value` as JSON data with no secret in it. `path` describes files and folders."""
    if isinstance(value, Prompt):
        return f"prompt {short_digest(value.text)}"
    if isinstance(value, Path):
        return path(value)
    if (table := as_table(value)) is not None:
        return {
            str(key): REDACTED if is_secret(key, item) else as_data(item, path)
            for key, item in table.items()
        }
    if isinstance(value, functools.partial):
        return as_data([value.func, value.args, value.keywords], path)
    if hasattr(value, "tolist") and not isinstance(value, type):  # It is one of numpy's.
        return f"array {short_digest(repr(value.tolist()))}"
    if isinstance(value, list | tuple):
        return [as_data(item, path) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((as_data(item, path) for item in value), key=repr)
    if isinstance(value, enum.Enum | datetime.date | datetime.time):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    return getattr(value, "__qualname__", type(value).__name__)
