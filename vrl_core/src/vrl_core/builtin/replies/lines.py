"""Splits a reply into lines, and says how each is laid out: label, quotation, list or code."""

import re
from collections.abc import Iterator
from typing import Literal

import attrs

from vrl_core.builtin.replies import wording
from vrl_core.builtin.replies.syntax import Syntax
from vrl_core.builtin.replies.verbatim import FENCE, fenced_rows, rows_after_label

Label = Literal["thought", "action", "observation"]
Marker = Literal["", "quote", "bullet", "number"]

_LABELS: dict[Label, str] = {
    "thought": "thought|gedanke|pensée|pensamiento|pensamento|pensiero|мысль|思考|想法|생각",
    "action": (
        "actions?|act|command|aktion|handlung|acci[oó]n|a[cç][aã]o|acció|azione|actie|acțiune"
        "|akcja|akce|åtgärd|handling|toiminto|eylem|aksi|tindakan|hành động|δράση|ενέργεια"
        "|действие|дія|动作|動作|行动|行動|操作|アクション|행동|액션|동작|إجراء|الإجراء|פעולה|क्रिया"
    ),
    "observation": (
        "observation|obs|result|user|human|environment|beobachtung|observación|наблюдение|观察"
    ),
}
_NAMES = "|".join(f"(?P<{label}>{names})" for label, names in _LABELS.items())
_COLON = r"(?: ?\d+)?[*_]{0,2} ?[:：](?:[*_]{1,2}(?=\s|$))?"
_LABEL = re.compile(
    rf"(?P<heading>#{{1,6}} )?[ \t#*_`]{{0,9}}(?:(?:next|final) )?(?:{_NAMES})"
    rf"(?:{_COLON}|(?(heading) ?$|(?!)))",
    re.IGNORECASE,
)
_INLINE_LABEL = re.compile(rf"(?<=\S) {{1,3}}(?=[*_]{{0,2}}Action{_COLON})")
_OTHER_LABEL = re.compile(r"[*_]{0,2}([^\W\d_]{2,20})[*_]{0,2} ?[:：][*_]{0,2}")
_OPEN_CALL = re.compile(r"\w[(\[][^)\]\n]*\Z")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_MARKER = re.compile(r"(?P<quote>(?:>[ \t]*)+)|(?P<bullet>[-*•][ \t]+)|(?P<number>\d+[.)][ \t]+)")
_WRAPPED = re.compile(r"""`+([^`]+)`+(.*)|\*\*(.+)\*\*(.*)|\*([^*]+)\*(\.?)|"([^"]+)"(\.?)""")
_FENCE_AT_END = re.compile(r"(?<=\s)`{3,}[\w+-]*$|(?<!`)`{3,}$")


@attrs.define
class Line:
    raw: str
    body: str = ""
    """The text without its label, its marker, and the backticks, bold or quotes around it."""
    tail: str = ""
    """What follows the backticks around `body`."""
    label: Label | None = None
    marker: Marker = ""
    indent: str = ""
    inline: bool = False
    """Its label stood in the middle of a line."""
    fence: int = 0
    """The number of the row, from 1, that opens the code fence that it is in."""
    is_fence_mark: bool = False
    whole: bool = False
    """`body` is one action over several lines, as it was written."""
    after_label: str = ""

    @property
    def is_blank(self) -> bool:
        return not self.label and not self.body

    @property
    def words(self) -> str:
        return self.body + self.tail


def lines_of(text: str, syntax: Syntax) -> list[Line]:
    rows = text.split("\n")
    lines: list[Line] = []
    fence = number = 0
    while number < len(rows):
        whole = _whole_fence(rows, number) if syntax.is_verbatim and not fence else None
        pieces = [] if whole else _pieces(rows[number], syntax)
        for piece, inline in pieces:
            if FENCE.fullmatch(piece.strip()):
                fence = 0 if fence else number + 1
                lines.append(Line(piece, is_fence_mark=True))
                continue
            line = _parse(piece, fence, inline=inline)
            if line.label == "action" and (whole := _whole_action(line, rows, number, syntax)):
                break
            lines.append(line)
        if whole:
            lines.append(whole[0])
        number = whole[1] if whole else number + 1
    return _with_foreign_labels(lines, syntax)


def _pieces(row: str, syntax: Syntax) -> Iterator[tuple[str, bool]]:
    """Split a row where a label or a fence begins in mid-line. The flag is set for a label."""
    fence_mark = None
    if not syntax.is_verbatim:
        row = row.rstrip("\r")
    if not syntax.is_verbatim and row.count("```") == 1 and not FENCE.fullmatch(row.strip()):
        if found := _FENCE_AT_END.search(row.rstrip()):
            row, fence_mark = row[: found.start()], found[0]
        elif row.lstrip().startswith("```"):
            yield "```", False
            row = row.lstrip().lstrip("`")
    start = 0
    for gap in _gaps_before_labels(row, syntax):
        yield row[start : gap.start()], start > 0
        start = gap.end()
    yield row[start:], start > 0
    if fence_mark:
        yield fence_mark, False


def _gaps_before_labels(row: str, syntax: Syntax) -> Iterator[re.Match[str]]:
    """Find each `Action:` in the middle of a row that is no part of an action's argument."""
    if row.find("Action", 1) < 0:
        return
    marker = _MARKER.match(row.lstrip())
    begins = len(row) - len(row.lstrip()) + (marker.end() if marker else 0)
    label = _LABEL.match(row, begins)
    in_action = bool(label and label["action"])
    for gap in _INLINE_LABEL.finditer(row, label.end() if label else begins + 1):
        if in_action and syntax.is_verbatim:
            return
        before = _BRACKETED.sub(" ", row[max(0, gap.start() - 200) : gap.start()])
        if not _OPEN_CALL.search(before):
            yield gap
            in_action = True


def _parse(row: str, fence: int, *, inline: bool = False) -> Line:
    rest = row.lstrip()
    indent = row[: len(row) - len(rest)]
    marker, rest = _split_marker(rest)
    label = None
    if found := _LABEL.match(rest):
        label = next(name for name in _LABELS if found[name])
        rest = rest[found.end() :]
        if found[0].count("**") % 2:  # The whole line is bold.
            rest = rest.replace("**", "", 1)
        elif found[0].count("`") % 2:
            rest = rest.replace("`", "", 1)
    body, tail = _unwrapped(_split_marker(rest.strip())[1] if label else rest.strip())
    return Line(row, body, tail, label, marker, indent, inline, fence, after_label=rest)


def _split_marker(text: str) -> tuple[Marker, str]:
    found = _MARKER.match(text)
    if not found:
        return "", text
    marker: Marker = "quote" if found["quote"] else "bullet" if found["bullet"] else "number"
    return marker, text[found.end() :]


def _unwrapped(text: str) -> tuple[str, str]:
    if wrapped := _WRAPPED.fullmatch(text):
        body, tail = (group for group in wrapped.groups() if group is not None)
        return body.strip(), tail
    return text.removeprefix("```"), ""


def _whole_action(
    line: Line, rows: list[str], number: int, syntax: Syntax
) -> tuple[Line, int] | None:
    """Return an action that has to be read in one piece, and the number of the row after it."""
    if line.marker == "quote":
        return None
    if not syntax.is_verbatim and (syntax.is_free or syntax.read(line.body)):
        return None
    taken, end = rows_after_label(line.after_label, rows, number + 1, in_fence=line.fence > 0)
    text = "\n".join(taken).removesuffix("\r")
    if syntax.is_verbatim:
        if len(taken) == 1 and re.fullmatch(r"`+[^`]+`+", text.strip()):
            text = text.strip().strip("`")
    elif any(syntax.read(_parse(row, 0).body) for row in taken) or not syntax.read(text):
        return None
    return attrs.evolve(line, body=text, tail="", whole=True), end


def _whole_fence(rows: list[str], number: int) -> tuple[Line, int] | None:
    """Return a code fence with no label as one action, unless it wraps the reply's own labels."""
    if not FENCE.fullmatch(rows[number].strip()):
        return None
    if "".join(rows[number + 1 : number + 2]).startswith(("Thought:", "Action:")):
        return None
    taken, end = fenced_rows(rows[number], rows, number + 1)
    return Line("", "\n".join(taken).removesuffix("\r"), fence=number + 1, whole=True), end


def _with_foreign_labels(lines: list[Line], syntax: Syntax) -> list[Line]:
    """Label a reply that has the form that was asked for, in a language that is not listed."""
    if any(line.label for line in lines):
        return lines
    written = [line for line in lines if not line.is_blank]
    labels = [_OTHER_LABEL.match(line.raw) for line in written]
    if len(written) < 2 or any(labels[1:-1]):
        return lines
    first, last = labels[0], labels[-1]
    if not first or not last or wording.stance(last[1]) is not wording.Stance.NEUTRAL:
        return lines
    thought = _parse(f"Thought:{written[0].raw[first.end() :]}", 0)
    action = _parse(f"Action:{written[-1].raw[last.end() :]}", 0)
    if not syntax.read(action.body):
        return lines
    relabelled = {id(written[0]): thought, id(written[-1]): action}
    return [relabelled.get(id(line), line) for line in lines]
