"""Turns a TOML table into an attrs object, strictly, with errors that name the key."""

import contextlib
import dataclasses
import functools
import inspect
import math
import types
import typing
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import attrs
import cattrs

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.contract.prompts import Prompt
from vrl_core.runtime.plugins.files import read_text

T = TypeVar("T")

_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


@contextlib.contextmanager
def at(place: object) -> Iterator[None]:
    """Put `place` before the message of any `ConfigError` raised inside."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{place}: {error}") from None


def options_of(cls: type[Any]) -> dict[str, "attrs.Attribute[Any]"]:
    """Return the fields that a config can set, by the key that it uses for each."""
    if not attrs.has(cls):
        return {}
    return {field.alias: field for field in attrs.fields(cls) if field.init}


def as_table(value: Any) -> Mapping[Any, Any] | None:
    """Return the keys and values of a mapping or a record, or None if `value` is neither."""
    if attrs.has(type(value)):
        return {key: getattr(value, field.name) for key, field in options_of(type(value)).items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value if isinstance(value, Mapping) else None


def configure(cls: type[T], options: Mapping[str, Any], *, folder: Path = Path()) -> T:
    """Make a plugin from options as a config gives them. Paths are relative to `folder`."""
    return construct(cls, structure(cls, options, folder))


def construct(cls: type[T], arguments: Mapping[str, Any]) -> T:
    try:
        return cls(**arguments)
    except ConfigError:
        raise
    except Exception as error:  # a validator's message is its first argument
        raise ConfigError(str(error.args[0]) if error.args else repr(error)) from None


def structure(
    cls: type[Any], table: Mapping[str, Any], folder: Path, also: Iterable[str] = ()
) -> dict[str, Any]:
    """Check and convert a table into arguments for `cls`. `also` holds more keys to suggest."""
    fields, hints = options_of(cls), type_hints(cls)
    arguments = {}
    if unknown := [key for key in table if key not in fields]:
        key = unknown[0]
        if not attrs.has(cls) and (hasattr(cls, key) or key in inspect.signature(cls).parameters):
            raise ConfigError(f"{key!r} is an option only if {cls.__name__} has @attrs.define.")
        raise ConfigError(f"there is no option {key!r}. {suggest(str(key), [*fields, *also])}")
    for key, field in fields.items():
        with at(key):
            if key in table:
                arguments[key] = _value(table[key], field, hints.get(field.name, Any), folder)
            elif field.default is attrs.NOTHING:
                raise ConfigError(f"this option has no default. Add `{key} = ...`.")
    return arguments


def split(cls: type[T], table: Mapping[str, Any], folder: Path) -> tuple[T, dict[str, Any]]:
    """Make a `cls` from the keys of a table that it knows, and return it with the other keys."""
    own = options_of(cls)
    taken = configure(cls, {k: v for k, v in table.items() if k in own}, folder=folder)
    return taken, {k: v for k, v in table.items() if k not in own}


def _value(value: Any, field: "attrs.Attribute[Any]", hint: Any, folder: Path) -> Any:
    if isinstance(field.default, Prompt) and not isinstance(value, Prompt):
        path = _converter(folder).structure(value, Path)
        text = read_text(path)
        with at(path):
            return field.default.replaced_by(text)
    if field.converter and Path not in (hint, *typing.get_args(hint)):
        with contextlib.suppress(ConfigError):
            return _converter(folder).structure(value, hint)
        return value  # the field's own converter may take other types
    try:
        return _converter(folder).structure(value, hint)
    except (ValueError, TypeError, cattrs.StructureHandlerNotFoundError) as error:
        raise ConfigError(str(error)) from None


def type_hints(cls: type[Any]) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls)
    except NameError:  # a name imported for type checkers alone
        return {f.name: f.type for f in attrs.fields(cls) if f.type and not isinstance(f.type, str)}


@functools.lru_cache(16)
def _converter(folder: Path) -> cattrs.Converter:
    """Return a strict converter. By default, cattrs reads "no" as true and "abc" as a list."""
    converter = cattrs.Converter(
        detailed_validation=False, structure_fallback_factory=lambda _: lambda value, _: value
    )

    def scalar(value: Any, kind: type[Any]) -> Any:
        _expect(type(value) is kind or (kind is float and type(value) is int), value, kind)
        _expect(kind is not float or math.isfinite(value), value, kind)
        return kind(value)

    def path(value: Any, kind: Any) -> Path:
        _expect(isinstance(value, str | Path), value, kind)
        return (folder / Path(value).expanduser()).absolute()

    def literal(value: Any, kind: Any) -> Any:
        allowed = typing.get_args(kind)
        if value not in allowed:
            raise ConfigError(f"{value!r} is not allowed. {suggest(str(value), map(str, allowed))}")
        return value

    def union(value: Any, kind: Any) -> Any:
        members = [each for each in typing.get_args(kind) if each is not type(None)]
        if value is None and len(members) < len(typing.get_args(kind)):
            return None
        for member in members:
            try:
                return converter.structure(value, member)
            except ConfigError:
                if len(members) == 1:
                    raise
        return _expect(False, value, kind)

    def array(value: Any, kind: Any) -> Any:
        _expect(isinstance(value, list | tuple | range), value, kind)
        parameters = typing.get_args(kind)
        item = parameters[0] if parameters else Any
        build = tuple if _origin(kind) is tuple else list
        return build(converter.structure(each, item) for each in value)

    def table(value: Any, kind: Any) -> Any:
        if attrs.has(kind) and isinstance(value, kind):
            return value
        _expect(isinstance(value, Mapping), value, kind)
        if attrs.has(kind):
            return configure(kind, value, folder=folder)
        parameters = typing.get_args(kind)
        item = parameters[-1] if parameters else Any
        entries = {}
        for key in value:
            with at(key):
                entries[key] = converter.structure(value[key], item)
        return entries

    for kind in _WANTED:
        converter.register_structure_hook(kind, scalar)
    converter.register_structure_hook(Path, path)
    converter.register_structure_hook_func(lambda t: _origin(t) is Literal, literal)
    converter.register_structure_hook_func(_is_union, union)
    converter.register_structure_hook_func(_is_array, array)
    converter.register_structure_hook_func(_is_table, table)
    return converter


def _origin(kind: Any) -> Any:
    return typing.get_origin(kind) or kind


def _is_union(kind: Any) -> bool:
    return _origin(kind) in (typing.Union, types.UnionType)


def _is_array(kind: Any) -> bool:
    is_tuple_of_any_length = ... in typing.get_args(kind)[1:]
    return _origin(kind) in (list, Sequence) or is_tuple_of_any_length


def _is_table(kind: Any) -> bool:
    return _origin(kind) in (dict, Mapping) or attrs.has(kind)


def wanted(kind: Any) -> str:
    """Name a type in the words of someone who writes TOML."""
    members = [each for each in typing.get_args(kind) if each is not type(None)]
    if _is_union(kind):
        return " or ".join(dict.fromkeys(map(wanted, members)))
    if _origin(kind) is Literal:
        return " or ".join(f'"{each}"' for each in members)
    if kind in (Path, Prompt):
        return "a path"
    if _is_array(kind):
        return "a list"
    return "a table" if _is_table(kind) else _WANTED.get(kind, "any value")


def _expect(holds: bool, value: Any, kind: Any) -> None:
    if not holds:
        raise ConfigError(f"expected {wanted(kind)}, not {repr(value)[:80]}.")
