"""Finds the command in what a chat model wrote. It removes decoration, and never rewords."""

import re
from collections.abc import Sequence

from vrl_plugins_envs.alfworld.commands import Command

MAX_LINE = 300
_FENCE = re.compile(r"```[a-z]+\r?\n")
_TAG = re.compile(r"</?[\w|:]+>")
_MARKS = re.compile(r"""[*`"“”‘<>\[\]]|(?<!\w)['’_]+|['’_]+(?!\w)""")
_LEAD = re.compile(r"^(?:[\s•$-]|\d+[.)]\s|(?:action|act|command)\s?\d*:)+", re.IGNORECASE)
_ASIDE = re.compile(r"(?<=\d)(?:[.,;:!]\s|\s[(#–—-]).*")
_OTHER_VERBS = {"put", "place", "drop", "pick", "grab", "get", "walk", "turn", "check", "wash"}
_IMPERATIVE = re.compile(
    r"([A-Za-z]+)(?: [a-z][\w/]*){1,3}(?: \d+(?:(?: [a-z][\w/]*){2,4}(?: \d+)?)?)?"
)
_VERB_OF_PROSE = re.compile(r"\b(?:is|are|was|were|would|will|has|had|did|does|failed)\b")
_ONE_WORD = re.compile(r"[a-z]+")


def read_command(text: str, commands: Sequence[Command]) -> list[str]:
    """Return the first line that is a command or an attempt at one or, failing that, one word.

    An attempt is sent as it stands, so that the game rejects it as the original would.
    """
    lines = [_without_decoration(line[:MAX_LINE]) for line in _FENCE.sub("", text).splitlines()]
    verbs = {command.form.partition(" ")[0] for command in commands} | _OTHER_VERBS
    for line in lines:
        for command in commands:
            if match := re.fullmatch(command.pattern.pattern, line, re.IGNORECASE):
                return [command.spell([name.lower() for name in match.groups()])]
        if _is_attempted_command(line, verbs):
            return [line]
    return [line for line in lines if _ONE_WORD.fullmatch(line)][:1]


def _is_attempted_command(line: str, verbs: set[str]) -> bool:
    """Return whether a line is a short order, such as "Grab mug 1", and not a statement."""
    order = _IMPERATIVE.fullmatch(line)
    if not order or order[1].lower() not in verbs or _VERB_OF_PROSE.search(line):
        return False
    return line[0].islower() or line[-1].isdigit()


def _without_decoration(line: str) -> str:
    line = " ".join(_MARKS.sub("", _TAG.sub(" ", line)).split())
    return _ASIDE.sub("", _LEAD.sub("", line)).rstrip(" .!;,")
