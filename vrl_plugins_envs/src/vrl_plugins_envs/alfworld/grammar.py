"""Reads the grammar of a game: how each command is spell and answered, and the named phrases."""

import functools
import json
import re
from collections.abc import Mapping

import attrs

from vrl_core import ConfigError

_GAP = r"\s*(?:\#.*(?:\n\s*|\Z))*"
_PART = re.compile(
    rf"""{_GAP}(?:
        action\s+(?P<action>[\w/-]+){_GAP}\{{
      | (?P<field>template|feedback){_GAP}::{_GAP}"(?P<text>[^"]*)"{_GAP};
      | grammar{_GAP}::{_GAP}"{{3}}(?P<phrases>[^"]*(?:"(?!"")[^"]*)*)"{{3}}{_GAP};
      | (?P<close>\}})
      | (?P<end>\Z)
    )""",
    re.VERBOSE,
)
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)


@attrs.frozen
class Alternative:
    text: str
    condition: str = ""


Phrases = Mapping[str, tuple[Alternative, ...]]


@attrs.frozen
class Grammar:
    templates: Mapping[str, str]
    """The command of each action, by the action's name in lower case."""
    feedback: Mapping[str, str]
    phrases: Phrases
    """A phrase is said as the first of its alternatives whose condition holds."""


def read_grammar(text: str) -> Grammar:
    fields: dict[str, dict[str, str]] = {"template": {}, "feedback": {}}
    phrases: dict[str, tuple[Alternative, ...]] = {}
    action, position = None, 0
    while part := _PART.match(text, position):
        if part["phrases"] is not None:
            phrases.update(_phrases(part["phrases"]))
        elif part["action"] and not action:
            action = part["action"].lower()
        elif part["field"] and action:
            fields[part["field"]][action] = part["text"]
        elif part["close"] and action:
            action = None
        elif part["end"] is not None and not action:
            return Grammar(fields["template"], fields["feedback"], phrases)
        else:
            break
        position = part.end()
    rest = text[position:].strip()
    raise ConfigError(f"{rest[:60]!r} is not understood" if rest else "it ends inside an action")


@functools.lru_cache(maxsize=64)
def _phrases(block: str) -> Phrases:
    try:
        phrases = json.loads(_COMMENT_LINE.sub("", block))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"a block of phrases is not JSON ({error})") from None
    if not isinstance(phrases, dict) or not all(isinstance(x, list) for x in phrases.values()):
        raise ConfigError("a block of phrases must give a list of alternatives for each name")
    return {name: tuple(map(_alternative, some)) for name, some in phrases.items()}


def _alternative(entry: object) -> Alternative:
    match entry:
        case {"rhs": str(text), **rest} if rest.keys() <= {"condition", "weight"}:
            if isinstance(condition := rest.get("condition", ""), str):
                return Alternative(text, condition)
    raise ConfigError(f"the alternative {json.dumps(entry)[:120]} is not understood")
