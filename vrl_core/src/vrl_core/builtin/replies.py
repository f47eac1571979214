"""Reads a thought and actions out of what chat models really send."""

import re
from collections.abc import Callable

import attrs

from vrl_core import Reply, split_thinking

_LABEL = re.compile(
    r"(?:^[ \t>#*_`-]*(?:\d+[.)][ \t*_]*)?(?:(?:next|final) )?(thought|actions?|observation)"
    r"|(?<=[.!?] )[*_]*((?-i:Action)))"  # after a thought, on its line
    r"(?: ?\d+)?[*_]*[ \t]*[:：](?:[*_]{1,2}(?=\s|$))?"
    r"|^#{1,6} +(thought|actions?|observation)[ \t]*$",
    re.IGNORECASE | re.MULTILINE,
)
_FENCED = re.compile(r"```(?:[\w+-]*[ \t]*\n)?(.*?)(?:```|\Z)", re.DOTALL)
_ORNAMENT = re.compile(r"^([ \t]*)(?:(?:[-*•>]|\d+[.)])[ \t]+)?(`|\*\*)?(.*?)(?(2)\2\.?)[ \t]*$")
_LONGEST = 100_000


@attrs.frozen
class Move:
    thought: str
    actions: list[str]


def read_move(reply: Reply, read: Callable[[str], list[str]]) -> Move:
    """`read` picks the actions out of plain lines, by the environment's syntax."""
    text = split_thinking(reply.text)[0].replace("\r\n", "\n")[:_LONGEST]
    if reply.stop_reason == "length":  # "go to shelf 1" may be what is left of "go to shelf 12"
        text = text.rpartition("\n")[0]
    thoughts, orders = _sections(text)
    thought = "\n".join(filter(None, (_FENCED.sub("", part).strip() for part in thoughts)))
    if orders:
        lines = "\n".join(map(_plain, orders))
        # What the environment cannot read is still sent, since it explains its syntax best.
        return Move(thought, read(lines) or lines.strip().splitlines()[:1])
    if len(thoughts) == 1:  # no label at all
        actions = read(_plain(text))
        said = [line for line in thought.splitlines() if not any(a in line for a in actions)]
        return Move("\n".join(said).strip(), actions)
    below = [part if "```" in part else part.strip().partition("\n")[2] for part in thoughts[1:]]
    return Move(thought, read(_plain(below[-1].rpartition("\n\n")[2] or below[-1])))


def _sections(text: str) -> tuple[list[str], list[str]]:
    """The text before any label and under `Thought`, and that under the first run of `Action`."""
    labels = [label for label in _LABEL.finditer(text) if not _is_quoted(label)]
    ends = [label.start() for label in labels] + [len(text)]
    thoughts, orders = [text[: ends[0]]], []
    for label, end in zip(labels, ends[1:], strict=True):
        kind, body = (label[1] or label[2] or label[3]).lower(), text[label.end() : end]
        if label[0].count("**") % 2:  # the whole line is bold
            body = body.replace("**", "", 1)
        if kind.startswith("action"):
            orders.append(body)
        elif orders:  # the model has gone on to invent what happens next
            break
        elif kind == "thought":
            thoughts.append(body)
    return thoughts, orders


def _is_quoted(label: re.Match[str]) -> bool:
    line = label.string.rfind("\n", 0, label.start()) + 1
    return label.string.count('"', line, label.start()) % 2 == 1


def _plain(text: str) -> str:
    """The lines of a leading or only code fence, or else all, without bullets and backticks."""
    before, fence, _ = text.partition("```")
    fenced = _FENCED.search(text)
    if fenced and fenced[1].strip() and (text.count(fence) > 1 or not before.strip()):
        text = fenced[1]
    lines = text.replace("```", "").lstrip(" \t").splitlines()
    return "\n".join(_ORNAMENT.sub(r"\1\3", line.rstrip()) for line in lines).strip("\n")
