"""Describes how each candidate action is laid out, and which lines stand before and after it."""

import enum
from collections.abc import Iterator

import attrs

from vrl_core.builtin.replies.candidates import Candidate
from vrl_core.builtin.replies.lines import Line


class Layout(enum.IntEnum):
    """How plainly a candidate is given as the action to take. A lower number is plainer."""

    LABELLED = 0
    """`Action:` opens its line, as the prompt asks."""
    LABELLED_ASIDE = 1
    """Its `Action:` is in mid-line, indented, or in a code fence."""
    UNLABELLED = 2
    LISTED = 3
    QUOTED = 4


@attrs.frozen
class Surroundings:
    """A candidate's own lines, and the lines between it and the candidates on either side."""

    candidate: Candidate
    layout: Layout
    own: list[Line]
    before: list[Line]
    after: list[Line]
    next_prefix: str
    """The words that come before the next candidate, on that candidate's own line."""
    is_in_closed_transcript: bool
    """Its paragraph ends with an observation, and a later paragraph holds a candidate."""
    is_only_answer: bool
    """It is the reply's only candidate, and has the plain label that the prompt asks for."""

    @property
    def label_before(self) -> str | None:
        """The nearest label above the candidate, such as "thought"."""
        return next((line.label for line in reversed(self.before) if line.label), None)

    @property
    def lines_to_observation(self) -> int | None:
        """The number of lines between the candidate and an observation, or None if none follows."""
        return next((n for n, line in enumerate(self.after) if line.label == "observation"), None)

    @property
    def remarks(self) -> list[str]:
        """What the model goes on to say: the rest of the candidate's line, then each line below."""
        end = self.lines_to_observation
        remarks = [self.candidate.suffix, *(line.words for line in self.after[:end])]
        return [*remarks, self.next_prefix] if end is None else remarks

    @property
    def sentence_goes_on(self) -> bool:
        """Whether the line below continues a sentence, as "which failed." does."""
        return "".join(self.remarks[1:])[:1].islower()


def surroundings_of(lines: list[Line], candidates: list[Candidate]) -> Iterator[Surroundings]:
    if not candidates:
        return
    in_closed_transcript = _in_closed_transcript(lines, last_candidate=candidates[-1])
    for index, candidate in enumerate(candidates):
        start = candidates[index - 1].last + 1 if index else 0
        following = candidates[index + 1] if index + 1 < len(candidates) else None
        layout = _layout(lines[candidate.first], candidate)
        yield Surroundings(
            candidate,
            layout,
            own=lines[candidate.first : candidate.last + 1],
            before=lines[start : candidate.first],
            after=lines[candidate.last + 1 : following.first if following else None],
            next_prefix=following.prefix if following else "",
            is_in_closed_transcript=in_closed_transcript[candidate.last],
            is_only_answer=len(candidates) == 1 and layout is Layout.LABELLED,
        )


def _in_closed_transcript(lines: list[Line], last_candidate: Candidate) -> list[bool]:
    """Tell for each line if its paragraph ends with an observation above the last candidate."""
    flags = [False] * len(lines)
    for number in reversed(range(len(lines) - 1)):
        if lines[number + 1].raw.strip():
            flags[number] = flags[number + 1]
        else:
            flags[number] = lines[number].label == "observation" and number < last_candidate.first
    return flags


def _layout(line: Line, candidate: Candidate) -> Layout:
    if line.marker == "quote":
        return Layout.QUOTED
    if line.marker:
        return Layout.LISTED
    if line.label != "action" or candidate.prefix:
        return Layout.UNLABELLED
    if line.inline or line.fence or len(line.indent.expandtabs(4)) >= 4:
        return Layout.LABELLED_ASIDE
    return Layout.LABELLED
