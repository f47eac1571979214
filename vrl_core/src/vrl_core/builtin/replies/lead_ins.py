"""Finds the sentence that leads in to a candidate action.

It is usually the last sentence before the candidate. A heading such as "Actions to avoid:" leads in
to every item of the list or the transcript below it.
"""

import attrs

from vrl_core.builtin.replies import wording
from vrl_core.builtin.replies.lines import Line
from vrl_core.builtin.replies.surroundings import Layout, Surroundings
from vrl_core.builtin.replies.wording import Stance


@attrs.frozen
class LeadIn:
    sentence: str = ""
    is_unfinished: bool = False
    """The candidate completes the sentence, as after "Last time I sent:", so it is about it."""
    is_unsure: bool = False
    """The sentence may be only about an action further up."""

    @property
    def stance(self) -> Stance:
        return wording.stance(self.sentence)


@attrs.define
class _Heading:
    """An unfinished sentence or a title, above a list or a transcript."""

    sentence: str
    layout: Layout | None = None
    """The layout of the first item under it. It leads in only to items that are laid out alike."""
    observed_items: int = 0
    """How many of the candidates under it so far were followed by an observation."""


class LeadInFinder:
    """Call `lead_in` for each candidate of one reply, from top to bottom."""

    def __init__(self) -> None:
        self._heading: _Heading | None = None

    def lead_in(self, around: Surroundings) -> LeadIn:
        own = _own_lead_in(around)
        self._follow_headings(around.before)
        return _under_heading(self._heading, around, own) if self._heading else own

    def _follow_headings(self, lines: list[Line]) -> None:
        """Carry a heading on through lists and transcripts, up to a blank line or other prose."""
        is_new_heading = False
        for line in lines:
            if line.is_blank:
                if not is_new_heading:
                    self._heading = None
                continue
            sentence = wording.last_sentence(line.words)
            may_head = _is_unfinished(line, sentence) or _is_title(line)
            is_new_heading = may_head and line.label != "observation"
            if is_new_heading:
                self._heading = _Heading(sentence)
            elif not line.label and not line.marker:
                self._heading = None
            elif self._heading and line.marker and self._heading.layout is None:
                self._heading.layout = Layout.QUOTED if line.marker == "quote" else Layout.LISTED


def _under_heading(heading: _Heading, around: Surroundings, own: LeadIn) -> LeadIn:
    """Count a candidate under its heading, and return the heading as its lead-in if it applies."""
    is_first, observed_before = heading.layout is None, heading.observed_items
    is_observed = around.lines_to_observation is not None
    if is_first:
        heading.layout = around.layout
    if is_observed:
        heading.observed_items += 1

    if own.is_unfinished or around.layout is not heading.layout:
        return own
    if around.layout >= Layout.LISTED or (is_observed and is_first):
        return LeadIn(heading.sentence, is_unfinished=True)
    if is_observed and observed_before:
        # It may be the model's own next action, with an observation that it made up.
        is_unsure = not around.own[0].fence and not around.is_in_closed_transcript
        return LeadIn(heading.sentence, is_unfinished=True, is_unsure=is_unsure)
    if observed_before > 1 or not (observed_before or own.sentence):
        return LeadIn(heading.sentence, is_unfinished=True, is_unsure=True)
    return own


def _own_lead_in(around: Surroundings) -> LeadIn:
    """Return the last sentence before a candidate, whatever heading stands further up."""
    if around.candidate.prefix:
        return LeadIn(wording.last_sentence(around.candidate.prefix), is_unfinished=True)
    written = [line for line in around.before if line.body]
    if not written or written[-1].label == "observation":
        return LeadIn()
    line, first = written[-1], around.own[0]
    sentence = wording.last_sentence(line.words)
    is_unpunctuated = sentence[-1:].isalnum()
    if first.inline and not line.label and is_unpunctuated:  # as in "Previous Action: ..."
        return LeadIn(f"{sentence} action:", is_unfinished=True)
    # A thought and an action that each open a line belong together, in a code fence as elsewhere.
    is_plain = around.layout is Layout.LABELLED or (
        line.label == "thought" and first.label == "action" and not first.inline
    )
    may_be_title = _is_title(line) or (is_unpunctuated and not is_plain and not line.marker)
    is_unfinished = _is_unfinished(line, sentence) or (
        may_be_title and wording.stance(sentence) is Stance.AGAINST
    )
    # Of several `Action:` lines in one block, the sentence may be about the first alone.
    labels = sum(line.label == "action" for line in around.own)
    return LeadIn(sentence, is_unfinished, is_unsure=is_unfinished and labels > 1)


def _is_title(line: Line) -> bool:
    """Return whether a line is a Markdown heading, or bold from end to end."""
    raw = line.raw.strip()
    is_marked = raw.startswith("#") or (raw.startswith("**") and raw.endswith(("**", ":")))
    return is_marked and not line.label and not line.words.endswith(".")


def _is_unfinished(line: Line, sentence: str) -> bool:
    """Return whether the next line completes this line's last sentence."""
    if line.marker:  # An item of a list needs no full stop, so it has to say that more follows.
        return wording.introduces(sentence)
    return wording.is_unfinished(sentence)
