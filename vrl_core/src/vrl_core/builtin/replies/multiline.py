"""Finds where an action of several lines ends, without looking into what it says.

A row is a raw line of the reply, before `lines` has parsed it.
"""

import re

import attrs

from vrl_core.builtin.replies import wording

FENCE = re.compile(r"(`{3,}|~{3,}) ?[\w+#-]*(?: \w+=\S+)*")
"""A row that opens or closes a code fence, with its language and attributes."""
_NEXT_PART = re.compile(r"(?:Thought|Action|Observation)(?: \d+)?:(?! [\w.\[\]]+ = )")


@attrs.frozen
class ActionRows:
    """The rows of one action."""

    rows: list[str]
    end: int
    """The number of the row at which the rest of the reply goes on."""

    @property
    def text(self) -> str:
        return "\n".join(self.rows).removesuffix("\r")


def rows_after_label(
    after_label: str, rows: list[str], start: int, *, in_fence: bool
) -> ActionRows:
    """Take the code fence that follows a label or, without one, all up to the next label."""
    first = after_label.lstrip(" \t")
    while not first.strip() and start < len(rows):
        if _NEXT_PART.match(rows[start]):
            return ActionRows([], start)
        first, start = rows[start], start + 1
    if first.rstrip().endswith(":") and wording.is_sentence(first.strip()):
        # Words such as "Here is the code:" may introduce the fence.
        below = next((n for n in range(start, len(rows)) if rows[n].strip()), None)
        if below is not None and FENCE.fullmatch(rows[below].strip()):
            first, start = rows[below], below + 1
    if FENCE.fullmatch(first.strip()):
        return fenced_rows(first, rows, start)
    taken, in_string = [first], _toggles_string(first)
    while start < len(rows):
        row = rows[start]
        if not in_string and (_NEXT_PART.match(row) or (in_fence and row.rstrip() == "```")):
            break
        if _toggles_string(row):
            in_string = not in_string
        taken.append(row)
        start += 1
    while taken and not taken[-1].strip():
        taken.pop()
    return ActionRows(taken, start)


def fenced_rows(opening: str, rows: list[str], start: int) -> ActionRows:
    """Take the rows up to the mark that closes a fence. A docstring may hold fences of its own."""
    mark = opening.lstrip()[0]
    closing = opening[: len(opening) - len(opening.lstrip().lstrip(mark))]
    inner_fences, in_string = 0, False
    closings_in_strings = []
    for number in range(start, len(rows)):
        row = rows[number].rstrip()
        if row == closing and not inner_fences:
            if not in_string:
                return ActionRows(rows[start:number], number + 1)
            closings_in_strings.append(number)
        elif row.startswith(closing) and FENCE.fullmatch(row.strip()):
            inner_fences += -1 if row == closing else 1
        if _toggles_string(row):
            in_string = not in_string
    if closings_in_strings:
        return ActionRows(rows[start : closings_in_strings[-1]], closings_in_strings[-1] + 1)
    return ActionRows(_loosely_closed(rows[start:], closing.strip()), len(rows))


def _loosely_closed(rows: list[str], mark: str) -> list[str]:
    """Take the rows up to a closing mark that is indented, or that ends the last row of code."""
    ends = [number for number, row in enumerate(rows) if row.rstrip().endswith(mark)]
    if not ends:
        return rows
    if len(ends) > 1:
        return []  # Nothing shows which of them closes the fence.
    last = rows[ends[0]].rstrip().removesuffix(mark)
    return [*rows[: ends[0]], last] if last.strip() else rows[: ends[0]]


def _toggles_string(row: str) -> bool:
    """Return whether a row opens or closes one of Python's triple-quoted strings."""
    return (row.count('"""') + row.count("'''")) % 2 == 1
