"""Groups the lines of a reply into runs, each of which names one action or one block of them."""

import re

import attrs

from vrl_core.builtin.replies import wording
from vrl_core.builtin.replies.lines import Line
from vrl_core.builtin.replies.syntax import Syntax

_CODE = re.compile(
    r"""(?:await[ ])?[\w.]+[(\[]           # a call
    | [\w.\[\], ]{1,80}[-+*/]?=[^=]        # an assignment
    | (?:if|elif|for|while|with|def|except|repeat|async)\b.*:
    | (?:else|try|finally|except):
    | (?:break|continue|pass|return)\b(?![ ]to)
    | [)\]}] | \#[^\#] | //
    """,
    re.VERBOSE,
)
_ORDER = re.compile(r"[a-z][\w ]*|Repeat\b.*")
_NO_ACTION = "(none)"
"""How the history shows a turn with no action, which a model may copy."""
_BLANK = re.compile(r"\W*(?:none|null|n/a)?\W*", re.IGNORECASE)
_LEAD_IN = re.compile(r"(.{1,300}?[:：])[ \t]+`?(?=\w)")


@attrs.define
class ActionRun:
    first: int
    last: int
    """The numbers of its first and its last line."""
    actions: list[str]
    tail: str = ""
    """The words that follow its last action, on the same line."""
    lead: str = ""
    """The words that come before its first action, on the same line."""


class RunFinder:
    def __init__(self, lines: list[Line], syntax: Syntax) -> None:
        self._lines, self._syntax = lines, syntax
        self._has_label = any(line.label == "action" for line in lines)
        self.in_blocks = any(
            syntax.allows_block_of(line.body)
            for line in lines
            if line.body and line.label != "thought" and not line.whole
        )
        """The environment takes several actions from one reply."""

    def runs(self) -> list[ActionRun]:
        runs, number = [], 0
        while number < len(self._lines):
            line = self._lines[number]
            last = self._extent(number)
            if last is None:
                run = self._after_colon(number)
            elif line.whole:
                run = ActionRun(
                    number, last, self._syntax.read(line.body) if line.body.strip() else []
                )
            else:
                run = self._read(number, last)
            if run and run.actions:
                runs.append(run)
            number = (number if last is None else last) + 1
        return runs if self.in_blocks else self._without_musings(runs)

    def _without_musings(self, runs: list[ActionRun]) -> list[ActionRun]:
        """Drop what the opening thought only names, on its way to a plainly labelled action."""
        answer = next(filter(self._is_answer, runs), None) if len(runs) > 1 else None
        if answer is None:
            return runs
        before = self._lines[: answer.first]
        thoughts = [number for number, line in enumerate(before) if line.label == "thought"]
        if len(thoughts) != 1:
            return runs
        kept = [run for run in runs if not thoughts[0] <= run.first < answer.first]
        musings = [run for run in runs if thoughts[0] <= run.first < answer.first]
        return runs if any(map(self._may_be_a_turn, musings)) else kept

    def _is_answer(self, run: ActionRun) -> bool:
        line = self._lines[run.first]
        is_plain = line.label == "action" and not (line.marker or line.inline or line.fence)
        return is_plain and not line.indent and bool(self._syntax.read(run.actions[0]))

    def _may_be_a_turn(self, run: ActionRun) -> bool:
        """Return whether a run is labelled as an action, and not just as in "Act 2: he dies"."""
        line = self._lines[run.first]
        if line.label != "action":
            return False
        is_readable = self._syntax.read(run.actions[0]) or _CODE.match(line.body)
        return bool(is_readable) or "action:" in line.raw.lower()

    def _is_action(self, line: Line) -> bool:
        """Return whether a line is an action, and not a sentence that begins with one."""
        if line.label or not line.body or not self._syntax.read(line.body):
            return False
        if self._syntax.is_verbatim:
            return False  # Such actions come as whole lines.
        if self._syntax.is_free:
            if self._has_label and not line.fence:
                return False  # Any chatter would read as an action.
            is_prose = wording.is_sentence(line.words) or line.words.endswith(":")
            return not is_prose and not (_is_afterthought(line) and not line.words.isalpha())
        return wording.explains(self._tail(line))

    def _is_code(self, line: Line) -> bool:
        """Return whether a line belongs to a block, though it may be no action."""
        if line.label or not line.body:
            return False
        if line.fence:
            return True
        if self._syntax.read(line.body):
            return self._is_action(line)
        is_continued = bool(line.indent) and not line.marker and line.raw.lstrip()[0] in "\"'"
        return is_continued or _CODE.match(line.body) is not None

    def _tail(self, line: Line) -> str:
        return self._syntax.after_action(line.body) + line.tail

    def _extent(self, first: int) -> int | None:
        """Return the last line of the run that starts here, or None if none does."""
        opening = self._lines[first]
        if opening.whole:
            return first
        if opening.label == "action":
            if opening.body.endswith(":") and not _CODE.match(opening.body):
                return None  # The words after the label only introduce what follows.
        elif not (self._is_action(opening) or (self.in_blocks and self._is_code(opening))):
            return None
        elif not (self.in_blocks or opening.fence or opening.marker == "number"):
            return first
        last, has_gap = first, False
        for number in range(first + 1, len(self._lines)):
            line = self._lines[number]
            if line.is_blank:
                has_gap = True
            elif self._continues(opening, self._lines[last], line, has_gap=has_gap):
                last, has_gap = number, False
            else:
                break
        return last

    def _continues(self, opening: Line, previous: Line, line: Line, *, has_gap: bool) -> bool:
        if line.label:
            is_alike = line.label == opening.label and line.marker == opening.marker
            stands_apart = has_gap or opening.inline or line.inline or line.whole
            return self.in_blocks and is_alike and not stands_apart
        if previous.label and not previous.body:
            return True
        if (line.marker == "quote") != (previous.marker == "quote"):
            return False
        if self._syntax.is_free and self.in_blocks and not has_gap:
            return not _is_afterthought(line)
        if has_gap and not self.in_blocks and not 0 < line.fence == previous.fence:
            return False
        if has_gap and not line.fence and line.marker != previous.marker:
            return False
        tail = self._tail(previous)
        if wording.condemns(tail):
            return False
        if self.in_blocks and line.body and not self._is_whole_order(previous, tail):
            return False
        # An order in words, right under a block, goes with it, for the environment to refuse.
        is_order = self.in_blocks and not has_gap and _ORDER.fullmatch(line.body)
        return self._is_code(line) or bool(is_order and not _is_afterthought(line))

    def _is_whole_order(self, line: Line, tail: str) -> bool:
        """Return False if words after an action may change it, as "three times" would."""
        return wording.explains(tail) or len(self._syntax.read(line.words)) > 1

    def _read(self, first: int, last: int) -> ActionRun:
        lines = [line for line in self._lines[first : last + 1] if line.body]
        if not lines:
            return ActionRun(first, last, [])
        actions = self._syntax.read(self._text(lines))
        opening = lines[0].body
        if self._lines[first].label and not self._syntax.read(opening):
            # What the environment cannot read is still sent, since it explains its syntax best.
            # That holds before a readable line too, which may be a later step of a plan.
            is_attempt = not self.in_blocks and (opening[0].islower() or _CODE.match(opening))
            if not actions or (is_attempt and any(map(self._is_action, lines))):
                is_prose = wording.is_statement(opening) or _BLANK.fullmatch(opening)
                actions = [] if is_prose else [opening]
        if actions == [_NO_ACTION]:
            actions = []
        return ActionRun(
            first, last, actions, self._tail(lines[-1] if self.in_blocks else lines[0])
        )

    def _text(self, lines: list[Line]) -> str:
        """Return the lines as the environment gets them. Of a block it gets every word."""
        if not self.in_blocks or self._syntax.is_free:
            return "\n".join(line.indent + line.body for line in lines).lstrip()
        return "\n".join(("" if line.label else line.indent) + line.words for line in lines)

    def _after_colon(self, number: int) -> ActionRun | None:
        """Find the action in a line such as "Correct action: Search[Foo]"."""
        line = self._lines[number]
        if self._syntax.is_free or line.label == "observation":
            return None
        if not (lead := _LEAD_IN.match(line.words)):
            return None
        rest = line.words[lead.end() :].replace("`", "")
        actions, tail = self._syntax.read(rest), self._syntax.after_action(rest)
        is_call = _CODE.match(rest) or " " in rest.removesuffix(tail).strip()
        if not is_call or not wording.explains(tail):
            return None
        return ActionRun(number, number, actions, tail, lead[1])


def _is_afterthought(line: Line) -> bool:
    return any(cue(line.words) for cue in (wording.retracts, wording.objects, wording.condemns))
