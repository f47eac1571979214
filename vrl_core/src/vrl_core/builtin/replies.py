"""Reads a thought and actions out of what chat models really send."""

import re
from collections.abc import Callable

import attrs

from vrl_core import Reply, split_thinking

Read = Callable[[str], list[str]]
"""Picks the actions out of plain lines, by the environment's syntax."""

_COLON = r"(?: ?\d+)?[*_]{0,2} ?[:：](?:[*_]{1,2}(?=\s|$))?"
_LABEL = re.compile(
    r"^(?P<bullet>[ \t]{0,8}(?:[-*•]|\d+[.)]) )?[ \t>#*_`]{0,9}(?:(?:next|final) )?"
    rf"(?P<opening>thought|actions?|observation){_COLON}"
    r"|^#{1,6} (?P<heading>thought|actions?|observation) ?$"
    rf"|(?<=\S) {{1,3}}[*_]{{0,2}}(?P<inline>(?-i:Action)){_COLON}",
    re.IGNORECASE | re.MULTILINE,
)
_OPEN_CALL = re.compile(r"\w[(\[][^)\]\n]*\Z")
_FENCED = re.compile(r"```(?:[\w+-]*[ \t]*\n)?(.*?)(?:```|\Z)", re.DOTALL)
_BULLET = re.compile(r"(?:[-*•>]|\d+[.)])[ \t]+")
_WRAPPED = re.compile(r"""`([^`]+)`.*|\*\*(.+)\*\*\.?|"([^"]+)"\.?""")
_LONGEST = 100_000


@attrs.frozen
class Move:
    thought: str
    actions: list[str]


def read_move(reply: Reply, read: Read) -> Move:
    text = split_thinking(reply.text)[0].replace("\r\n", "\n")[:_LONGEST]
    if reply.stop_reason == "length":  # "go to shelf 1" may be what is left of "go to shelf 12"
        text = text.rpartition("\n")[0]
    thoughts, orders = _sections(text)
    thought = "\n".join(filter(None, (_FENCED.sub("", part).strip() for part in thoughts)))
    if orders:
        lines = _until_chatter("\n".join(_plain(_ordered(each)) for each in orders), read)
        # What the environment cannot read is still sent, since it explains its syntax best.
        return Move(thought, read(lines) or lines.strip().splitlines()[:1])
    if len(thoughts) == 1:  # no label at all
        actions = read(_until_chatter(_plain(_fenced(text)), read))
        said = [line for line in thought.splitlines() if not any(a in line for a in actions)]
        return Move("\n".join(said).strip(), actions)
    last = thoughts[-1]
    below = _fenced(last) if "```" in last else last.strip().partition("\n")[2]
    return Move(thought, read(_plain(below.strip("\n").rpartition("\n\n")[2])))


def _sections(text: str) -> tuple[list[str], list[str]]:
    """The text before any label and under `Thought`, and that under the first run of `Action`."""
    labels = _labels(text)
    ends = [label.start() for label in labels] + [len(text)]
    thoughts, orders = [text[: ends[0]]], []
    for label, end in zip(labels, ends[1:], strict=True):
        body = text[label.end() : end]
        if label[0].count("**") % 2:  # the whole line is bold
            body = body.replace("**", "", 1)
        if _kind(label) == "action":
            orders.append(body)
        elif orders:
            break
        elif _kind(label) == "thought":
            thoughts.append(body)
    return thoughts, orders


def _labels(text: str) -> list[re.Match[str]]:
    """Up to an invented observation. An `Action` that opens its line beats one in a list, which
    may recount the past, and that beats one in mid-line."""
    labels: list[re.Match[str]] = []
    plainest = None
    for label in _LABEL.finditer(text):
        if label["inline"] and _OPEN_CALL.search(text, max(0, label.start() - 200), label.start()):
            continue  # it is part of an action's argument
        labels.append(label)
        if _kind(label) == "action":
            plainest = _rank(label) if plainest is None else min(plainest, _rank(label))
        elif _kind(label) == "observation" and plainest is not None and not label["bullet"]:
            break
    return [label for label in labels if _kind(label) != "action" or _rank(label) == plainest]


def _kind(label: re.Match[str]) -> str:
    return (label["opening"] or label["heading"] or label["inline"]).lower().removesuffix("s")


def _rank(label: re.Match[str]) -> int:
    return 2 if label["inline"] else 1 if label["bullet"] else 0


def _ordered(body: str) -> str:
    """What follows `Action:`. A code fence counts only if no action comes before it."""
    before = body.partition("```")[0].strip()
    return before if before and not before.partition("\n")[0].endswith(":") else _fenced(body)


def _fenced(text: str) -> str:
    fenced = _FENCED.search(text)
    return fenced[1] if fenced and fenced[1].strip() else text.replace("```", "")


def _plain(text: str) -> str:
    """Without bullets, and without backticks, bold or quotes around a line. Indents stay."""
    lines = []
    for line in text.lstrip(" \t").splitlines():
        bare = line.strip()
        bare = bare[bullet.end() :] if (bullet := _BULLET.match(bare)) else bare
        bare = wrapped[wrapped.lastindex or 0] if (wrapped := _WRAPPED.fullmatch(bare)) else bare
        lines.append(line[: len(line) - len(line.lstrip())] + bare)
    return "\n".join(lines).strip("\n")


def _until_chatter(text: str, read: Read) -> str:
    """A sentence after an action ends the block: what follows may be only a fallback."""
    lines, acted = text.split("\n"), False
    for number, line in enumerate(lines):
        if read(line.strip()):
            acted = True
        elif acted and line[:1].isupper():
            return "\n".join(lines[:number])
    return text
