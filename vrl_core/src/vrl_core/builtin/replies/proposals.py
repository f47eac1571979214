"""Judges each run of actions by the text around it: is it meant, quoted, or taken back?"""

import enum
import re
from collections.abc import Iterator

import attrs

from vrl_core.builtin.replies import wording
from vrl_core.builtin.replies.lines import Line
from vrl_core.builtin.replies.runs import ActionRun
from vrl_core.builtin.replies.wording import Stance


class Layout(enum.IntEnum):
    """How plainly a run is given as the action to take, the plainest first."""

    LABELLED = 0
    LABELLED_ASIDE = 1
    """Its label is in mid-line, indented or in a code fence."""
    UNLABELLED = 2
    LISTED = 3
    QUOTED = 4


class Commitment(enum.Enum):
    MEANT = enum.auto()
    DOUBTFUL = enum.auto()
    """Nothing shows whether it is meant. It is never played, but it can be a rival."""
    RETRACTED = enum.auto()
    POSTPONED = enum.auto()
    REJECTED = enum.auto()
    """It is recounted from the past, or named as one to avoid."""


@attrs.define
class _Place:
    """A run with what stands around it, up to the runs before and after."""

    run: ActionRun
    form: Layout
    own: list[Line]
    before: list[Line]
    after: list[Line]
    next_lead: str
    transcript_ends_apart: bool
    """The paragraph that it is in ends with an observation, and more of the reply follows."""
    is_only_answer: bool
    """It is the reply's only run, and has the plain label that the prompt asks for."""

    @property
    def follows_thought(self) -> bool:
        labels = [line.label for line in self.before if line.label]
        return labels[-1:] == ["thought"]

    @property
    def lines_to_observation(self) -> int | None:
        return next((n for n, line in enumerate(self.after) if line.label == "observation"), None)

    @property
    def remarks(self) -> list[str]:
        """What the model goes on to say about the run."""
        end = self.lines_to_observation
        remarks = [self.run.tail, *(line.words for line in self.after[:end])]
        return [*remarks, self.next_lead] if end is None else remarks

    @property
    def sentence_goes_on(self) -> bool:
        """Whether the line below continues a sentence, as "which failed." does."""
        return "".join(self.remarks[1:])[:1].islower()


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
class Proposal:
    """A run, with what the text around it says about it."""

    run: ActionRun
    form: Layout
    standing: Commitment
    _place: _Place
    _lead: _Lead

    @property
    def is_exhibit(self) -> bool:
        """Whether an unfinished sentence points to it, and does not say why."""
        return self._lead.is_open and self._lead.stance is not Stance.FOR

    @property
    def observation(self) -> int | None:
        """The line of the observation that follows it, if one does."""
        distance = self._place.lines_to_observation
        return None if distance is None else self.run.last + 1 + distance

    @property
    def is_recounted(self) -> bool:
        """Whether the words around it plainly put it in the past."""
        around = " ".join([self._lead.sentence, *self._place.remarks[:2]])
        return self.standing is Commitment.REJECTED and wording.is_past(around)

    @property
    def may_be_past(self) -> bool:
        place, sentence = self._place, self._lead.sentence
        # A thought often recalls a failure and then acts, so there it has to point at the run.
        may_introduce = not place.follows_thought or wording.points(sentence)
        if may_introduce and wording.recalls(sentence) and self._lead.stance is not Stance.FOR:
            return True
        # A model that invents an observation seldom lets itself fail.
        observed = " ".join(line.words for line in place.after if line.label == "observation")
        if sentence and wording.reports_failure(observed):
            return True
        prose = " ".join(line.words for line in place.after if not line.label)
        return self.is_exhibit or wording.recalls(prose)


@attrs.define
class _Heading:
    """An unfinished sentence, which governs the list or the transcript below it."""

    sentence: str
    form: Layout | None = None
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
        if place.form >= Layout.LISTED or (is_observed and is_first):
            return _Lead(self.sentence, is_open=True)
        if is_observed and observed_before:
            # It may be the model's own next action, with an observation that it made up.
            is_unsure = place.own[0].fence == 0 and not place.transcript_ends_apart
            return _Lead(self.sentence, is_open=True, is_unsure=is_unsure)
        if observed_before > 1 or not (observed_before or lead.sentence):
            return _Lead(self.sentence, is_open=True, is_unsure=True)
        return lead


def proposals_in(lines: list[Line], runs: list[ActionRun], *, in_blocks: bool) -> list[Proposal]:
    proposals: list[Proposal] = []
    heading = None
    is_answered = False
    for place in _places(lines, runs):
        if _closes_a_thought(place):
            return [Proposal(place.run, place.form, Commitment.MEANT, place, _Lead())]
        lead = _lead(place)
        if heading := _heading_over(place.before, heading):
            lead = heading.govern(place, lead)
        standing = _standing(place, lead)
        if lead.is_open and proposals and _follows_on(proposals[-1], place, lead, in_blocks):
            standing = Commitment.POSTPONED
        elif standing is Commitment.REJECTED and is_answered and _may_correct(place, lead):
            standing = Commitment.DOUBTFUL
        is_answered = is_answered or standing is Commitment.MEANT
        proposals.append(Proposal(place.run, place.form, standing, place, lead))
    return proposals


def _closes_a_thought(place: _Place) -> bool:
    """Return whether a reply has just the form that was asked for: a thought, then its action.

    No word of such a thought counts against the action, unless the thought ends by introducing it.
    """
    if not place.is_only_answer or place.run.tail or any(line.body for line in place.after):
        return False
    written = [line for line in place.before if not line.is_blank]
    if not written:
        return True
    if written[0].label != "thought":
        return False
    sentence = _last_sentence(written[-1].words)
    return not wording.introduces(sentence)


def _may_correct(place: _Place, lead: _Lead) -> bool:
    """Return whether the words against a run may be about an earlier one, which it replaces."""
    is_against = lead.is_open and lead.stance is Stance.AGAINST
    return is_against and place.form < Layout.LISTED and not wording.sets_aside(lead.sentence)


def _places(lines: list[Line], runs: list[ActionRun]) -> Iterator[_Place]:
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
        form = _form(lines[run.first], run)
        yield _Place(
            run,
            form,
            own=lines[run.first : run.last + 1],
            before=lines[start : run.first],
            after=lines[run.last + 1 : following.first if following else None],
            next_lead=following.lead if following else "",
            transcript_ends_apart=ends_apart[run.last],
            is_only_answer=len(runs) == 1 and form is Layout.LABELLED,
        )


def _form(line: Line, run: ActionRun) -> Layout:
    if line.marker == "quote":
        return Layout.QUOTED
    if line.marker:
        return Layout.LISTED
    if line.label != "action" or run.lead:
        return Layout.UNLABELLED
    if line.inline or line.fence or len(line.indent.expandtabs(4)) >= 4:
        return Layout.LABELLED_ASIDE
    return Layout.LABELLED


def _last_sentence(text: str) -> str:
    return "".join(wording.sentences(text[-500:].rstrip("*_ "))[-1:])


def _is_title(line: Line) -> bool:
    """Return whether a line is a Markdown heading, or bold from end to end."""
    raw = line.raw.strip()
    is_marked = raw.startswith("#") or (raw.startswith("**") and raw.endswith(("**", ":")))
    return is_marked and not line.label and not line.words.endswith(".")


def _runs_on(line: Line, sentence: str) -> bool:
    """An item of a list needs no full stop, so it runs on only if it says so."""
    return wording.introduces(sentence) if line.marker else wording.runs_on(sentence)


def _heading_over(before: list[Line], heading: _Heading | None) -> _Heading | None:
    """Carry a heading on through lists and transcripts, up to a blank line or other prose."""
    is_fresh = False
    for line in before:
        if line.is_blank:
            if not is_fresh:
                heading = None
            continue
        sentence = _last_sentence(line.words)
        is_fresh = line.label != "observation" and (_runs_on(line, sentence) or _is_title(line))
        if is_fresh:
            heading = _Heading(sentence)
        elif not line.label and not line.marker:
            heading = None
        elif heading and line.marker and heading.form is None:
            heading.form = Layout.QUOTED if line.marker == "quote" else Layout.LISTED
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
    # A thought and an action that each open a line belong together, in a code fence as elsewhere.
    is_plain = place.form is Layout.LABELLED or (
        line.label == "thought" and place.own[0].label == "action" and not place.own[0].inline
    )
    may_be_title = _is_title(line) or (is_unpunctuated and not is_plain and not line.marker)
    is_open = _runs_on(line, sentence) or (
        may_be_title and wording.stance(sentence) is Stance.AGAINST
    )
    # Of several `Action:` lines in one block, the sentence may be about the first alone.
    labels = sum(line.label == "action" for line in place.own)
    return _Lead(sentence, is_open, is_unsure=is_open and labels > 1)


def _standing(place: _Place, lead: _Lead) -> Commitment:
    said = [remark for remark in place.remarks if re.search(r"\w|❌|✗", remark)]
    if lead.is_unsure and lead.stance is not Stance.FOR:
        return Commitment.DOUBTFUL
    if lead.is_open and _is_own_answer(place, lead, said):
        lead = _Lead()
    if (lead.is_open and lead.stance is Stance.AGAINST) or (said and wording.condemns(said[0])):
        return Commitment.REJECTED
    if any(_takes_back(sentence, place) for sentence in wording.sentences("\n".join(said))):
        return Commitment.RETRACTED
    return Commitment.DOUBTFUL if _is_doubtful(place, lead, said) else Commitment.MEANT


def _is_own_answer(place: _Place, lead: _Lead, said: list[str]) -> bool:
    """Return whether a reply's only action stands, though an unfinished sentence leads to it."""
    if not place.is_only_answer or place.lines_to_observation is not None:
        return False
    if place.sentence_goes_on or _is_discussed_in_another_language(lead, said):
        return False
    return not wording.disowns(lead.sentence)


def _is_discussed_in_another_language(lead: _Lead, said: list[str]) -> bool:
    words = " ".join([lead.sentence, *said])
    return lead.is_open and len(" ".join(said)) > 5 and not wording.is_english(words)


def _takes_back(sentence: str, place: _Place) -> bool:
    if wording.retracts(sentence):
        return True
    if not wording.objects(sentence):
        return False
    # After an answer in the form that was asked for, "But ..." only adds a caveat.
    is_caveat = place.is_only_answer and place.follows_thought
    return not is_caveat or wording.is_past(sentence) or wording.reports_failure(sentence)


def _is_doubtful(place: _Place, lead: _Lead, said: list[str]) -> bool:
    first, stance = place.own[0], lead.stance
    labels_before = [line.label for line in place.before if line.label]
    if not first.label and labels_before[-1:] == ["observation"]:
        return True
    tail = place.run.tail
    if len(tail.split()) > 1 and not wording.explains(tail) and not wording.is_english(tail):
        return True  # It is the subject of a sentence that no cue can read.
    if stance is Stance.FOR:
        return False
    if first.inline and said and lead.sentence[-1:].isalnum():
        return True  # The label stands in the middle of a sentence.
    if _is_discussed_in_another_language(lead, said):
        return True
    if lead.is_open:
        is_marked = place.form is Layout.LABELLED or (first.fence > 0 and not first.marker)
        return stance is Stance.MIXED or not is_marked or place.sentence_goes_on
    if place.form is Layout.QUOTED and lead.sentence:
        is_discussed = bool(said) or any(line.marker == "quote" for line in place.after)
        return is_discussed or bool(first.label) or stance is not Stance.NEUTRAL
    if first.label or not lead.sentence:
        return False
    if stance is Stance.NEUTRAL:
        return first.marker == "bullet"
    return place.form is Layout.LISTED or wording.points(lead.sentence)


def _follows_on(last: Proposal, place: _Place, lead: _Lead, in_blocks: bool) -> bool:
    """Return whether a run is only what the model plans to do after the one before it.

    Where blocks are allowed, "Then:" may as well continue the block, so only a fallback counts.
    """
    is_fallback = wording.is_fallback(lead.sentence)
    if not is_fallback and (in_blocks or not wording.postpones(lead.sentence)):
        return False
    between = wording.sentences("\n".join(line.words for line in place.before))
    if not is_fallback and place.form is Layout.LABELLED and len(between) > 1:
        return False  # What came before "Next:" may have taken the last run back.
    is_firm = (
        last.standing is Commitment.MEANT and not last.may_be_past and last.form < Layout.LISTED
    )
    return is_firm or last.standing is Commitment.POSTPONED
