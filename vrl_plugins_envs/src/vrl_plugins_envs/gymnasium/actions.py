"""How a line of text becomes an action of a Gymnasium space."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

import attrs
from gymnasium import spaces

from vrl_core import ConfigError

MAX_ACTIONS = 1000
_MARKUP = " \t`*\"'.!"
_REMARK = re.compile(r"\s[(#–—-]")


@attrs.frozen
class Choices:
    """The actions of a discrete space, by name."""

    names: Sequence[str]
    numbers: dict[str, int]

    def find(self, text: str) -> int | None:
        """Return the number of the action that a line names, or None.

        `**Right** (towards the goal)` names one. "Right, so I go down" does not.
        """
        for form in (text, _REMARK.split(text, maxsplit=1)[0]):
            for key in (_key(form), _key(form).strip(_MARKUP)):
                if key in self.numbers:
                    return self.numbers[key]
        return None


def choices_of(space: spaces.Space[Any], names: Sequence[str] | None) -> Choices | None:
    """Return the actions of a discrete space under `names`, or None if the space holds texts."""
    if not isinstance(space, spaces.Discrete):
        if not _is_text(space):
            raise ConfigError(
                f"id: its actions are {space}, and only text and Discrete actions can be played. "
                "Register it with a wrapper, such as gymnasium.wrappers.DiscretizeAction."
            )
        if names is not None:
            raise ConfigError("actions: this environment takes text. Use `instructions` instead.")
        return None
    if space.n > MAX_ACTIONS:
        raise ConfigError(f"id: it has over {MAX_ACTIONS:,} actions. Wrap it to take text instead.")
    numbers = range(int(space.start), int(space.start + space.n))
    names = [str(number) for number in numbers] if names is None else names
    if len(names) != len(numbers):
        raise ConfigError(
            f"actions: there are {len(names)} names for {len(numbers)} actions. "
            "Name each one, in the order of their numbers."
        )
    known = dict(zip(map(_key, names), numbers, strict=True))
    if len(known) < len(names) or "" in known or not all(map(str.isprintable, names)):
        raise ConfigError("actions: a name is empty, repeated or not on one line. Change it.")
    return Choices(names, known)


def _key(name: str) -> str:
    return " ".join(name.casefold().split())


def _is_text(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Text):
        return True
    with contextlib.suppress(Exception):  # text environments often bring a space of their own
        return type(space).__module__.partition(".")[0] != "gymnasium" and space.contains("look")
    return False
