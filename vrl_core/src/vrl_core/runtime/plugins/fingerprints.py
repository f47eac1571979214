"""Digests of plugins' options and code, by which a resumed run tells what has changed."""

import datetime
import enum
import hashlib
import inspect
import itertools
import json
import re
import secrets
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from vrl_core.contract.options import NEUTRAL
from vrl_core.contract.prompts import Prompt
from vrl_core.runtime.plugins.options import options_of
from vrl_core.runtime.store.records import PluginRecord
from vrl_core.runtime.store.writer import digest
from vrl_core.runtime.study.study import Configured

_SECRET = re.compile(
    r"(^|[_-])(api[_-]?key|secret|password|authorization)$|(^|(api|access|auth|hf)[_-])token$",
    re.IGNORECASE,
)
_CODE_SUFFIXES = {".py", ".js", ".md", ".txt", ".j2", ".jinja", ".toml", ".yaml", ".yml", ".json"}
_LARGEST_SOURCE = 2**20
_MOST_FILES = 1000


def short(content: Any) -> str:
    text = content if isinstance(content, str | bytes) else json.dumps(content, sort_keys=True)
    return digest(text).hex()[:12]


def plugin_record(configured: Configured[Any]) -> PluginRecord:
    plugin, made = configured.plugin, configured.make()
    options: dict[str, Any] = {}
    neutral: dict[str, Any] = {}
    for key, field in options_of(plugin.cls).items():
        incidental = bool(NEUTRAL.keys() & field.metadata.keys())
        value = as_data({key: getattr(made, field.name)}, contents=not incidental)[key]
        (neutral if incidental else options)[key] = value
    title, caveat = (getattr(plugin.cls, name, None) for name in ("title", "caveat"))
    labels = [text if isinstance(text, str) else None for text in (title, caveat)]
    return PluginRecord(plugin.name, plugin.package, plugin.version, options, neutral, *labels)


def changed_options(configured: Configured[Any]) -> dict[str, Any]:
    """Those that bear on results and are not at their defaults."""
    defaults = {key: as_data(f.default) for key, f in options_of(configured.plugin.cls).items()}
    options = plugin_record(configured).options
    return {k: v for k, v in options.items() if k in configured.arguments and v != defaults[k]}


def as_data(value: Any, *, contents: bool = True) -> Any:
    """JSON data with no key in it. With `contents`, a file stands for what it holds."""
    if isinstance(value, Prompt):
        return f"prompt {short(value.text)}"
    if isinstance(value, Path):
        if not contents:
            return str(value)
        return f"file {_file_digest(value)}" if value.is_file() else value.name
    if attrs.has(type(value)):
        value = {key: getattr(value, f.name) for key, f in options_of(type(value)).items()}
    if isinstance(value, Mapping):
        return {
            str(key): "[key]" if is_secret(key, item) else as_data(item, contents=contents)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | set | frozenset):
        items = [as_data(item, contents=contents) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=repr)
    if isinstance(value, enum.Enum | datetime.date | datetime.time):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    return getattr(value, "__qualname__", type(value).__name__)


def is_secret(key: object, value: object) -> bool:
    return isinstance(value, str) and bool(value) and bool(_SECRET.search(str(key)))


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def code_digest(*plugins: Configured[Any]) -> str:
    """Changes whenever these plugins might behave differently. A change is checked by replay."""
    parts = [each.plugin.version for each in plugins]
    for cls in (base for each in plugins for base in each.plugin.cls.__mro__):
        if cls.__module__ in ("builtins", "typing", "abc", "vrl_core.contract.specs"):
            continue
        module = sys.modules.get(cls.__module__)
        file = Path(getattr(module, "__file__", None) or "")
        if file.is_file():
            parts += map(_file_digest, sorted(_sources(file, bool(module and module.__package__))))
        else:  # defined in a notebook
            try:
                parts.append(inspect.getsource(cls))
            except (OSError, TypeError):
                parts.append(secrets.token_hex())
    return short(parts)


def _sources(file: Path, packaged: bool) -> set[Path]:
    """A module's package. Else the module and, in turn, the files and folders that it mentions."""
    if packaged:
        return set(_code_under(file.parent))
    found, unread, beside = {file}, [file], {path.name for path in file.parent.iterdir()}
    while unread:
        words = set(re.findall(r"\w[\w.-]{0,99}", unread.pop().read_text("utf-8", "replace")))
        names = words | {word.partition(".")[0] + end for word in words for end in ("", ".py")}
        new = {path for name in names & beside for path in _code_under(file.parent / name)} - found
        found |= new
        unread += [path for path in new if path.suffix == ".py"]
    return found


def _code_under(place: Path) -> Iterator[Path]:
    for path in itertools.islice(place.rglob("*"), _MOST_FILES) if place.is_dir() else [place]:
        if (
            path.suffix in _CODE_SUFFIXES
            and path.is_file()
            and path.stat().st_size < _LARGEST_SOURCE
        ):
            yield path
