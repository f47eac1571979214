"""Made-up replies in the shapes that a plugin may ask for, under every name that it mentions."""

import inspect
import json
import re
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from vrl_core.contract.calls import Reply, Usage

MOST_NAMES = 60
_NAME = re.compile(r"[A-Za-z_]{2,30}")


def reply_shapes(cls: type[Any], prompt: str) -> Iterator[Callable[[str], Reply]]:
    """Yield functions that turn the word of a made-up case into a reply."""
    names = list(dict.fromkeys([*_names_in_code(cls), *re.findall(r'["<](\w+)[">]', prompt)]))
    names = names[:MOST_NAMES]

    def fields(value: object) -> dict[str, object]:
        return dict.fromkeys(names, value)

    shapes: list[Callable[[str], str]] = [
        lambda lesson: json.dumps(fields(lesson)),
        lambda lesson: json.dumps(fields([lesson])),
        lambda lesson: json.dumps(fields([fields(lesson)])),
        lambda lesson: json.dumps([lesson]),
        lambda lesson: json.dumps([fields(lesson)]),
        lambda lesson: "\n".join(
            [f"- {lesson}", f"1. {lesson}"]
            + [f"{name}: {lesson}\n<{name}>{lesson}</{name}>" for name in names]
        ),
    ]
    for shape in shapes:

        def reply(word: str, shape: Callable[[str], str] = shape) -> Reply:
            return Reply(shape(f"Mind the {word}."), Usage(10, 10))

        yield reply


def _names_in_code(cls: type[Any]) -> Iterator[str]:
    """Yield the words in the short strings of the class's methods and its module's functions."""
    members = [*vars(cls).values(), *vars(inspect.getmodule(cls) or cls).values()]
    functions = (each for each in members if inspect.isfunction(each))
    unread = [each.__code__ for each in functions if each.__module__ == cls.__module__]
    for code in unread:
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                unread.append(constant)
            elif isinstance(constant, str) and len(constant) < 60:
                yield from _NAME.findall(constant)
