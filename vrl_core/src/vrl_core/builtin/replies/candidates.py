"""Finds the candidates in a reply: each group of lines that gives one action, or one block."""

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
_COMMAND_IN_WORDS = re.compile(r"[a-z][\w ]*|Repeat\b.*")
_NO_ACTION = "(none)"
"""How the history shows a turn with no action, which a model may copy."""
_BLANK = re.compile(r"\W*(?:none|null|n/a)?\W*", re.IGNORECASE)
_PREFIX = re.compile(r"(.{1,300}?[:：])[ \t]+`?(?=\w)")


@attrs.define
class Candidate:
    """Consecutive lines that give actions. Whether the model means them is judged later."""

    first: int
    last: int
    """The numbers of its first and its last line."""
    actions: list[str]
    suffix: str = ""
    """The words that follow its last action, on the same line."""
    prefix: str = ""
    """The words that come before its first action, on the same line."""


class CandidateFinder:
    def __init__(self, lines: list[Line], syntax: Syntax) -> None:
        self._lines, self._syntax = lines, syntax
        self._has_label = any(line.label == "action" for line in lines)
        self.allows_blocks = any(
            syntax.allows_block_of(line.body)
            for line in lines
            if line.body and line.label != "thought" and not line.is_multiline
        )
        """The environment takes several actions from one reply."""

    def candidates(self) -> list[Candidate]:
        candidates, number = [], 0
        while number < len(self._lines):
            last = self._last_line(number)
            if last is None:
                candidate, last = self._after_colon(number), number
            else:
                candidate = self._read(number, last)
            if candidate and candidate.actions:
                candidates.append(candidate)
            number = last + 1
        return candidates if self.allows_blocks else self._without_those_in_thought(candidates)

    def _without_those_in_thought(self, candidates: list[Candidate]) -> list[Candidate]:
        """Drop what the opening thought only names, on its way to a plainly labelled action."""
        answer = next(filter(self._is_answer, candidates), None) if len(candidates) > 1 else None
        if answer is None:
            return candidates
        before = self._lines[: answer.first]
        thoughts = [number for number, line in enumerate(before) if line.label == "thought"]
        if len(thoughts) != 1:
            return candidates
        kept = [
            candidate
            for candidate in candidates
            if not thoughts[0] <= candidate.first < answer.first
        ]
        in_thought = [
            candidate for candidate in candidates if thoughts[0] <= candidate.first < answer.first
        ]
        return candidates if any(map(self._may_be_a_turn, in_thought)) else kept

    def _is_answer(self, candidate: Candidate) -> bool:
        """Return whether a candidate is a valid action under a plain `Action:`."""
        line = self._lines[candidate.first]
        is_plain = line.label == "action" and not (line.marker or line.inline or line.fence)
        return is_plain and not line.indent and bool(self._syntax.read(candidate.actions[0]))

    def _may_be_a_turn(self, candidate: Candidate) -> bool:
        """Return whether a candidate has the label of an action, unlike "Act 2: he dies"."""
        line = self._lines[candidate.first]
        if line.label != "action":
            return False
        is_readable = self._syntax.read(candidate.actions[0]) or _CODE.match(line.body)
        return bool(is_readable) or "action:" in line.raw.lower()

    def _is_action(self, line: Line) -> bool:
        """Return whether a line is an action, and not a sentence that begins with one."""
        if line.label or not line.body or not self._syntax.read(line.body):
            return False
        if self._syntax.is_verbatim:
            return False  # Such actions come as whole lines.
        if self._syntax.is_free_text:
            if self._has_label and not line.fence:
                return False  # Any chatter would read as an action.
            is_prose = wording.is_sentence(line.words) or line.words.endswith(":")
            return not is_prose and not (_is_afterthought(line) and not line.words.isalpha())
        return wording.is_aside(self._suffix(line))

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

    def _suffix(self, line: Line) -> str:
        """Return the words that follow the action on a line."""
        return self._syntax.after_action(line.body) + line.suffix

    def _last_line(self, first: int) -> int | None:
        """Return the number of the last line of the candidate that starts here, if one does."""
        opening = self._lines[first]
        if opening.is_multiline:
            return first
        if opening.label == "action":
            if opening.body.endswith(":") and not _CODE.match(opening.body):
                return None  # The words after the label only introduce what follows.
        elif not (self._is_action(opening) or (self.allows_blocks and self._is_code(opening))):
            return None
        elif not (self.allows_blocks or opening.fence or opening.marker == "number"):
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
        """Return whether `line` continues the candidate that goes from `opening` to `previous`."""
        if line.label:
            is_alike = line.label == opening.label and line.marker == opening.marker
            stands_apart = has_gap or opening.inline or line.inline or line.is_multiline
            return self.allows_blocks and is_alike and not stands_apart
        if previous.label and not previous.body:
            return True
        if (line.marker == "quote") != (previous.marker == "quote"):
            return False
        if self._syntax.is_free_text and self.allows_blocks and not has_gap:
            return not _is_afterthought(line)
        if has_gap and not self.allows_blocks and not 0 < line.fence == previous.fence:
            return False
        if has_gap and not line.fence and line.marker != previous.marker:
            return False
        suffix = self._suffix(previous)
        if wording.calls_it_wrong(suffix):
            return False
        if self.allows_blocks and line.body and not self._is_complete(previous, suffix):
            return False
        # A command in words, right under a block, goes with it, for the environment to refuse.
        is_command = self.allows_blocks and not has_gap and _COMMAND_IN_WORDS.fullmatch(line.body)
        return self._is_code(line) or bool(is_command and not _is_afterthought(line))

    def _is_complete(self, line: Line, suffix: str) -> bool:
        """Return False if words after an action may change it, as "three times" would."""
        return wording.is_aside(suffix) or len(self._syntax.read(line.words)) > 1

    def _read(self, first: int, last: int) -> Candidate:
        """Return the candidate on these lines. It has no actions if the lines are only prose."""
        if self._lines[first].is_multiline:
            body = self._lines[first].body
            return Candidate(first, last, self._syntax.read(body) if body.strip() else [])
        lines = [line for line in self._lines[first : last + 1] if line.body]
        if not lines:
            return Candidate(first, last, [])
        actions = self._syntax.read(self._text(lines))
        if self._lines[first].label and not self._syntax.read(lines[0].body):
            actions = self._after_unreadable_opening(lines, actions)
        if actions == [_NO_ACTION]:
            actions = []
        last_read = lines[-1] if self.allows_blocks else lines[0]
        return Candidate(first, last, actions, self._suffix(last_read))

    def _after_unreadable_opening(self, lines: list[Line], readable: list[str]) -> list[str]:
        """Return the actions under an `Action:` whose first line the environment cannot read.

        That line is still sent, since the environment explains its syntax best. A readable line
        below does not replace a misspelt action, because it may be a later step of a plan.
        """
        opening = lines[0].body
        is_attempt = not self.allows_blocks and (opening[0].islower() or _CODE.match(opening))
        if readable and not (is_attempt and any(self._is_action(line) for line in lines)):
            return readable
        is_prose = wording.is_statement(opening) or _BLANK.fullmatch(opening)
        return [] if is_prose else [opening]

    def _text(self, lines: list[Line]) -> str:
        """Return the lines as the environment gets them. A block is passed on with every word."""
        if not self.allows_blocks or self._syntax.is_free_text:
            return "\n".join(line.indent + line.body for line in lines).lstrip()
        return "\n".join(("" if line.label else line.indent) + line.words for line in lines)

    def _after_colon(self, number: int) -> Candidate | None:
        """Find the action in a line such as "Correct action: Search[Foo]"."""
        line = self._lines[number]
        if self._syntax.is_free_text or line.label == "observation":
            return None
        if not (prefix := _PREFIX.match(line.words)):
            return None
        rest = line.words[prefix.end() :].replace("`", "")
        actions, suffix = self._syntax.read(rest), self._syntax.after_action(rest)
        is_call = _CODE.match(rest) or " " in rest.removesuffix(suffix).strip()
        if not is_call or not wording.is_aside(suffix):
            return None
        return Candidate(number, number, actions, suffix, prefix[1])


def _is_afterthought(line: Line) -> bool:
    """Return whether a line takes back what came before it, or objects to it."""
    words = line.words
    return (
        wording.retracts(words) or wording.begins_with_but(words) or wording.calls_it_wrong(words)
    )
