"""Splits a reply into lines, and says how each is laid out: label, quotation, list or code."""

import re
from collections.abc import Iterator
from typing import Literal, cast

import attrs

from vrl_core.builtin.replies import wording
from vrl_core.builtin.replies.multiline import FENCE, ActionRows, fenced_rows, rows_after_label
from vrl_core.builtin.replies.syntax import Syntax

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
    """One line of a reply, in its parts.

    "- Action: `look` to be sure" has the marker "bullet", the label "action", the body "look" and
    the suffix " to be sure".
    """

    raw: str
    body: str = ""
    """The text without its label, its marker, and the backticks, bold or quotes around it."""
    suffix: str = ""
    """What follows the backticks around `body`."""
    label: Label | None = None
    marker: Marker = ""
    indent: str = ""
    inline: bool = False
    """Its label stood in the middle of a line."""
    fence: int = 0
    """The number of the row, from 1, that opens the code fence that it is in; else 0."""
    is_fence_mark: bool = False
    """It opens or closes a code fence."""
    is_multiline: bool = False
    """`body` is one action over several lines, as it was written."""
    after_label: str = ""
    """The text after its label, as it was written."""

    @property
    def is_blank(self) -> bool:
        return not self.label and not self.body

    @property
    def is_set_apart(self) -> bool:
        """Whether it is listed, quoted, indented or in a code fence."""
        return bool(self.marker or self.fence or self.indent)

    @property
    def words(self) -> str:
        return self.body + self.suffix


@attrs.frozen
class _Piece:
    """A part of a row that counts as a line of its own."""

    text: str
    inline: bool = False


def lines_of(text: str, syntax: Syntax) -> list[Line]:
    """Parse a reply. One row of its text may hold several lines, and one line may span rows."""
    return _with_foreign_labels(_LineReader(text.split("\n"), syntax).read(), syntax)


@attrs.define
class _LineReader:
    _rows: list[str]
    _syntax: Syntax
    _lines: list[Line] = attrs.Factory(list)
    _fence: int = 0
    """The code fence that is open, as in `Line.fence`."""

    def read(self) -> list[Line]:
        number = 0
        while number < len(self._rows):
            number = self._read_row(number)
        return self._lines

    def _read_row(self, number: int) -> int:
        """Add the lines that begin in a row, and return the number of the next row to read."""
        if taken := self._fence_as_action(number):
            self._lines.append(Line("", taken.text, fence=number + 1, is_multiline=True))
            return taken.end
        for piece in _pieces(self._rows[number], self._syntax):
            if FENCE.fullmatch(piece.text.strip()):
                self._fence = 0 if self._fence else number + 1
                self._lines.append(Line(piece.text, is_fence_mark=True))
                continue
            line = _parse(piece.text, self._fence, inline=piece.inline)
            if taken := self._multiline_action(line, number):
                self._lines.append(
                    attrs.evolve(line, body=taken.text, suffix="", is_multiline=True)
                )
                return taken.end
            self._lines.append(line)
        return number + 1

    def _fence_as_action(self, number: int) -> ActionRows | None:
        """Take a code fence with no label as one action, unless it wraps the reply's own labels."""
        rows = self._rows
        if not self._syntax.is_verbatim or self._fence or not FENCE.fullmatch(rows[number].strip()):
            return None
        if number + 1 < len(rows) and rows[number + 1].startswith(("Thought:", "Action:")):
            return None
        return fenced_rows(rows[number], rows, number + 1)

    def _multiline_action(self, line: Line, number: int) -> ActionRows | None:
        """Take the rows after `Action:` as one action, if they have to be read in one piece."""
        syntax = self._syntax
        if line.label != "action" or line.marker == "quote":
            return None
        if not syntax.is_verbatim and (syntax.is_free_text or syntax.read(line.body)):
            return None
        taken = rows_after_label(line.after_label, self._rows, number + 1, in_fence=line.fence > 0)
        if syntax.is_verbatim:
            if len(taken.rows) == 1 and re.fullmatch(r"`+[^`]+`+", taken.text.strip()):
                return ActionRows([taken.text.strip().strip("`")], taken.end)
            return taken
        if any(syntax.read(_parse(row, 0).body) for row in taken.rows):
            return None
        return taken if syntax.read(taken.text) else None


def _pieces(row: str, syntax: Syntax) -> Iterator[_Piece]:
    """Split a row where a label or a code fence begins in mid-line."""
    fence_mark = None
    if not syntax.is_verbatim:
        row = row.rstrip("\r")
    if not syntax.is_verbatim and row.count("```") == 1 and not FENCE.fullmatch(row.strip()):
        if found := _FENCE_AT_END.search(row.rstrip()):
            row, fence_mark = row[: found.start()], found[0]
        elif row.lstrip().startswith("```"):
            yield _Piece("```")
            row = row.lstrip().lstrip("`")
    start = 0
    for gap in _gaps_before_labels(row, syntax):
        yield _Piece(row[start : gap.start()], inline=start > 0)
        start = gap.end()
    yield _Piece(row[start:], inline=start > 0)
    if fence_mark:
        yield _Piece(fence_mark)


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
    text = rest.strip()
    if label:  # A marker may also follow the label, as in "Action: 1. look".
        _, text = _split_marker(text)
    body, suffix = _unwrapped(text)
    return Line(row, body, suffix, label, marker, indent, inline, fence, after_label=rest)


def _split_marker(text: str) -> tuple[Marker, str]:
    """Return the kind of list or quotation marker that opens a text, and the text without it."""
    if found := _MARKER.match(text):
        return cast(Marker, found.lastgroup), text[found.end() :]
    return "", text


def _unwrapped(text: str) -> tuple[str, str]:
    """Return what is inside the backticks, bold or quotes that open a text, and what follows."""
    if wrapped := _WRAPPED.fullmatch(text):
        body, suffix = (group for group in wrapped.groups() if group is not None)
        return body.strip(), suffix
    return text.removeprefix("```"), ""


def _with_foreign_labels(lines: list[Line], syntax: Syntax) -> list[Line]:
    """Label a reply that has the form that was asked for, in a language that is not listed.

    Its first line opens with some word and a colon, and so does its last, which holds an action.
    """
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
