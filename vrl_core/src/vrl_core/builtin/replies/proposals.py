"""Judges each run of actions by the text around it: is it meant, quoted, or taken back?"""

import enum
import re
from collections.abc import Iterator

import attrs

from vrl_core.builtin.replies import wording
from vrl_core.builtin.replies.lines import Line
from vrl_core.builtin.replies.runs import Run
from vrl_core.builtin.replies.wording import Stance


class Form(enum.IntEnum):
    """How plainly a run is given as the action to take, the plainest first."""

    LABELLED = 0
    LABELLED_ASIDE = 1
    """Its label is in mid-line, indented or in a code fence."""
    UNLABELLED = 2
    LISTED = 3
    QUOTED = 4


class Standing(enum.Enum):
    MEANT = enum.auto()
    DOUBTFUL = enum.auto()
    """Nothing shows whether it is meant. It is never played, but it can be a rival."""
    RETRACTED = enum.auto()
    POSTPONED = enum.auto()
    REJECTED = enum.auto()
    """It is recounted from the past, or named as one to avoid."""


@attrs.frozen
class Proposal:
    run: Run
    form: Form
    standing: Standing
    is_exhibit: bool
    """An unfinished sentence points to it, and does not say why."""
    observation: int | None
    """The line of the observation that follows it, if one does."""
    is_recounted: bool
    """The words around it plainly put it in the past."""
    may_be_past: bool


@attrs.frozen
class _Place:
    """A run with what stands around it, up to the runs before and after."""

    run: Run
    own: list[Line]
    before: list[Line]
    after: list[Line]
    next_lead: str
    transcript_ends_apart: bool
    """The paragraph that it is in ends with an observation, and more of the reply follows."""

    @property
    def form(self) -> Form:
        return _form(self.own[0], self.run)

    @property
    def lines_to_observation(self) -> int | None:
        return next((n for n, line in enumerate(self.after) if line.label == "observation"), None)

    @property
    def remarks(self) -> list[str]:
        """What the model goes on to say about the run."""
        end = self.lines_to_observation
        remarks = [self.run.tail, *(line.words for line in self.after[:end])]
        return [*remarks, self.next_lead] if end is None else remarks


@attrs.frozen
class _Lead:
    """The sentence before a run."""

    sentence: str = ""
    is_open: bool = False
    """It is unfinished, and the run completes it."""
    is_unsure: bool = False
    """It may govern only the runs above this one."""

    @property
    def stance(self) -> Stance:
        return wording.stance(self.sentence)


@attrs.define
class _Heading:
    """An unfinished sentence, which governs the list or the transcript below it."""

    sentence: str
    form: Form | None = None
    observed_runs: int = 0

    def govern(self, place: _Place, lead: _Lead) -> _Lead:
        """Return what leads a run below the heading: the heading, or else the run's own lead."""
        is_first, observed_before = self.form is None, self.observed_runs
        self.form = place.form if self.form is None else self.form
        is_observed = place.lines_to_observation is not None
        if is_observed:
            self.observed_runs += 1
        if lead.is_open or place.form is not self.form:
            return lead
        if place.form >= Form.LISTED or (is_observed and is_first):
            return _Lead(self.sentence, is_open=True)
        if is_observed and observed_before:
            # It may be the model's own next action, with an observation that it made up.
            is_unsure = place.own[0].fence == 0 and not place.transcript_ends_apart
            return _Lead(self.sentence, is_open=True, is_unsure=is_unsure)
        if observed_before > 1 or not (observed_before or lead.sentence):
            return _Lead(self.sentence, is_open=True, is_unsure=True)
        return lead


def proposals_in(lines: list[Line], runs: list[Run], *, in_blocks: bool) -> list[Proposal]:
    proposals: list[Proposal] = []
    heading = None
    for place in _places(lines, runs):
        lead = _lead(place)
        if heading := _heading_over(place.before, heading):
            lead = heading.govern(place, lead)
        standing = _standing(place, lead)
        if lead.is_open and _follows_on(proposals, lead.sentence, in_blocks=in_blocks):
            standing = Standing.POSTPONED
        proposals.append(_proposal(place, lead, standing))
    return proposals


def _places(lines: list[Line], runs: list[Run]) -> Iterator[_Place]:
    if not runs:
        return
    ends_apart = [False] * len(lines)
    for number in reversed(range(len(lines) - 1)):
        if lines[number + 1].raw.strip():
            ends_apart[number] = ends_apart[number + 1]
        else:
            ends_apart[number] = lines[number].label == "observation" and number < runs[-1].first
    for index, run in enumerate(runs):
        start = runs[index - 1].last + 1 if index else 0
        following = runs[index + 1] if index + 1 < len(runs) else None
        yield _Place(
            run,
            own=lines[run.first : run.last + 1],
            before=lines[start : run.first],
            after=lines[run.last + 1 : following.first if following else None],
            next_lead=following.lead if following else "",
            transcript_ends_apart=ends_apart[run.last],
        )


def _proposal(place: _Place, lead: _Lead, standing: Standing) -> Proposal:
    is_exhibit = lead.is_open and lead.stance is not Stance.FOR
    is_past = wording.is_past(" ".join([lead.sentence, *place.remarks[:2]]))
    follows_recollection = wording.recalls(lead.sentence) and lead.stance is not Stance.FOR
    prose_after = " ".join(line.words for line in place.after if not line.label)
    distance = place.lines_to_observation
    return Proposal(
        place.run,
        place.form,
        standing,
        is_exhibit,
        observation=None if distance is None else place.run.last + 1 + distance,
        is_recounted=standing is Standing.REJECTED and is_past,
        may_be_past=is_exhibit or follows_recollection or wording.recalls(prose_after),
    )


def _form(line: Line, run: Run) -> Form:
    if line.marker == "quote":
        return Form.QUOTED
    if line.marker:
        return Form.LISTED
    if line.label != "action" or run.lead:
        return Form.UNLABELLED
    if line.inline or line.fence or len(line.indent.expandtabs(4)) >= 4:
        return Form.LABELLED_ASIDE
    return Form.LABELLED


def _last_sentence(text: str) -> str:
    return "".join(wording.sentences(text[-500:].rstrip("*_ "))[-1:])


def _is_title(line: Line) -> bool:
    return not line.label and line.raw.lstrip().startswith(("#", "**")) and line.words[-1] != "."


def _heading_over(before: list[Line], heading: _Heading | None) -> _Heading | None:
    """Carry a heading on through lists and transcripts, up to a blank line or other prose."""
    is_fresh = False
    for line in before:
        if line.is_blank:
            if not is_fresh:
                heading = None
            continue
        sentence = _last_sentence(line.words)
        is_fresh = line.label != "observation" and (wording.runs_on(sentence) or _is_title(line))
        if is_fresh:
            heading = _Heading(sentence)
        elif not line.label and not line.marker:
            heading = None
        elif heading and line.marker and heading.form is None:
            heading.form = Form.QUOTED if line.marker == "quote" else Form.LISTED
    return heading


def _lead(place: _Place) -> _Lead:
    if place.run.lead:
        return _Lead(_last_sentence(place.run.lead), is_open=True)
    written = [line for line in place.before if line.body]
    if not written or written[-1].label == "observation":
        return _Lead()
    line = written[-1]
    sentence = _last_sentence(line.words)
    is_unpunctuated = sentence[-1:].isalnum()
    if place.own[0].inline and not line.label and is_unpunctuated:
        return _Lead(f"{sentence} action:", is_open=True)
    may_be_title = _is_title(line) or (
        is_unpunctuated and place.form is not Form.LABELLED and not line.marker
    )
    is_against = wording.stance(sentence) is Stance.AGAINST
    is_open = wording.runs_on(sentence) or (may_be_title and is_against)
    # Of several `Action:` lines in one block, the sentence may be about the first alone.
    labels = sum(line.label == "action" for line in place.own)
    return _Lead(sentence, is_open, is_unsure=is_open and labels > 1)


def _standing(place: _Place, lead: _Lead) -> Standing:
    said = [remark for remark in place.remarks if re.search(r"\w|❌|✗", remark)]
    if lead.is_unsure and lead.stance is not Stance.FOR:
        return Standing.DOUBTFUL
    if (lead.is_open and lead.stance is Stance.AGAINST) or (said and wording.condemns(said[0])):
        return Standing.REJECTED
    if any(map(wording.retracts, wording.sentences("\n".join(said)))):
        return Standing.RETRACTED
    return Standing.DOUBTFUL if _is_doubtful(place, lead, said) else Standing.MEANT


def _is_doubtful(place: _Place, lead: _Lead, said: list[str]) -> bool:
    first, stance = place.own[0], lead.stance
    labels_before = [line.label for line in place.before if line.label]
    if not first.label and labels_before[-1:] == ["observation"]:
        return True
    if stance is Stance.FOR:
        return False
    if lead.is_open:
        is_marked = place.form is Form.LABELLED or (first.fence > 0 and not first.marker)
        sentence_goes_on = "".join(place.remarks[1:])[:1].islower()
        return stance is Stance.MIXED or not is_marked or sentence_goes_on
    if place.form is Form.QUOTED and lead.sentence:
        is_discussed = bool(said) or any(line.marker == "quote" for line in place.after)
        return is_discussed or bool(first.label) or stance is not Stance.NEUTRAL
    if first.label or not lead.sentence:
        return False
    if stance is Stance.NEUTRAL:
        return first.marker == "bullet"
    return place.form is Form.LISTED or wording.points(lead.sentence)


def _follows_on(earlier: list[Proposal], lead: str, *, in_blocks: bool) -> bool:
    """Return whether a run is only what the model plans to do after an earlier one.

    Where blocks are allowed, "Then:" may as well continue the block, so only a fallback counts.
    """
    is_later = wording.is_fallback(lead) if in_blocks else wording.postpones(lead)
    if not is_later or not earlier:
        return False
    last = earlier[-1]
    is_firm = last.standing is Standing.MEANT and not last.may_be_past and last.form < Form.LISTED
    return is_firm or last.standing is Standing.POSTPONED
