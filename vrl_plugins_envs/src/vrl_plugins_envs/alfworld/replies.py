"""Finds the command in what a chat model wrote. It removes decoration, and never rewords."""

import re
from collections.abc import Sequence

from vrl_plugins_envs.alfworld.commands import Command

MAX_LINE = 300
_FENCE = re.compile(r"```[a-z]+\r?\n")
_MARKS = re.compile(r"""[*`"“”‘<>\[\]]|(?<!\w)['’_]+|['’_]+(?!\w)""")
_LEAD = re.compile(r"^(?:[\s•$-]|\d+[.)]\s|(?:action|command)\s?\d*:)+", re.IGNORECASE)
_ASIDE = re.compile(r"(?<=\d)(?:[.,;:!]\s|\s[(#–—-]).*")
_NEAR_MISS = re.compile(r"[a-z]+(?: [\w/]+){1,7} \d+")
_PLAIN_WORDS = re.compile(r"[a-z][\w/]*(?: [\w/]+){0,7}|[A-Z][a-z]+(?: [\w/]+){1,7} \d+")


def read_command(text: str, commands: Sequence[Command]) -> list[str]:
    """The first line that is a command or nearly one or, failing that, is a few plain words.

    What is not a command is sent as it stands, so that the game rejects it as the original would.
    """
    lines = [_bare(line[:MAX_LINE]) for line in _FENCE.sub("", text).splitlines()]
    for line in lines:
        for command in commands:
            if match := re.fullmatch(command.pattern.pattern, line, re.IGNORECASE):
                return [command.spelt([name.lower() for name in match.groups()])]
        if _NEAR_MISS.fullmatch(line):
            return [line]
    return [line for line in lines if _PLAIN_WORDS.fullmatch(line)][:1]


def _bare(line: str) -> str:
    line = " ".join(_MARKS.sub("", line).split())
    return _ASIDE.sub("", _LEAD.sub("", line)).rstrip(" .!;,")
