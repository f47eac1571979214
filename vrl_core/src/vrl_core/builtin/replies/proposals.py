"""Judges each candidate action by the text around it: is it meant, quoted, or taken back?"""

import enum
import re

import attrs

from vrl_core.builtin.replies import wording
from vrl_core.builtin.replies.candidates import Candidate
from vrl_core.builtin.replies.lead_ins import LeadIn, LeadInFinder
from vrl_core.builtin.replies.lines import Line
from vrl_core.builtin.replies.surroundings import Layout, Surroundings, surroundings_of
from vrl_core.builtin.replies.wording import Stance


class Commitment(enum.Enum):
    """Whether the model means to take an action now. Only one that is `MEANT` is ever played."""

    MEANT = enum.auto()
    DOUBTFUL = enum.auto()
    """Nothing shows whether it is meant, so it can keep another action from being played."""
    RETRACTED = enum.auto()
    """It was given and then taken back, as with "Wait, no."."""
    POSTPONED = enum.auto()
    """It is for a later turn, as after "If that fails:"."""
    REJECTED = enum.auto()
    """It is recounted from the past, or named as one to avoid."""


@attrs.frozen
class Proposal:
    """A candidate, with what the text around it says about it."""

    around: Surroundings
    lead_in: LeadIn
    commitment: Commitment

    @property
    def candidate(self) -> Candidate:
        return self.around.candidate

    @property
    def layout(self) -> Layout:
        return self.around.layout

    @property
    def actions(self) -> list[str]:
        return self.candidate.actions

    @property
    def is_only_shown(self) -> bool:
        """Whether an unfinished sentence points to it without saying that it is to be taken."""
        return self.lead_in.is_unfinished and self.lead_in.stance is not Stance.FOR

    @property
    def observation_line(self) -> int | None:
        """The number of the line of the observation that follows it, if one does."""
        distance = self.around.lines_to_observation
        return None if distance is None else self.candidate.last + 1 + distance

    @property
    def is_surely_past(self) -> bool:
        """Whether the words around it plainly put it in the past."""
        words = " ".join([self.lead_in.sentence, *self.around.remarks[:2]])
        return self.commitment is Commitment.REJECTED and wording.is_past(words)

    @property
    def may_be_past(self) -> bool:
        """Whether anything hints that it is quoted from an earlier turn or trial."""
        after, sentence = self.around.after, self.lead_in.sentence
        # A thought often recalls a failure and then acts, so there it has to point at the action.
        is_about_it = self.around.label_before != "thought" or wording.has_pointing_word(sentence)
        if is_about_it and wording.recalls(sentence) and self.lead_in.stance is not Stance.FOR:
            return True
        # A model that invents an observation seldom lets itself fail.
        observed = " ".join(line.words for line in after if line.label == "observation")
        if sentence and wording.reports_failure(observed):
            return True
        prose = " ".join(line.words for line in after if not line.label)
        return self.is_only_shown or wording.recalls(prose)


def proposals_in(
    lines: list[Line], candidates: list[Candidate], *, allows_blocks: bool
) -> list[Proposal]:
    """Return a proposal for each candidate, in the order of the reply."""
    proposals: list[Proposal] = []
    finder = LeadInFinder()
    has_meant_one = False
    for around in surroundings_of(lines, candidates):
        if _is_thought_then_action(around):
            return [Proposal(around, LeadIn(), Commitment.MEANT)]
        lead_in = finder.lead_in(around)
        commitment = _commitment(around, lead_in)
        if proposals and _is_for_later(proposals[-1], around, lead_in, allows_blocks):
            commitment = Commitment.POSTPONED
        elif commitment is Commitment.REJECTED and has_meant_one and _may_correct(around, lead_in):
            commitment = Commitment.DOUBTFUL
        if commitment is Commitment.MEANT:
            has_meant_one = True
        proposals.append(Proposal(around, lead_in, commitment))
    return proposals


def _is_thought_then_action(around: Surroundings) -> bool:
    """Return whether a reply has just the form that was asked for: a thought, then its action.

    No word of such a thought counts against the action, unless the thought ends by introducing it.
    """
    has_words_after = around.candidate.suffix or any(line.body for line in around.after)
    if not around.is_only_answer or has_words_after:
        return False
    written = [line for line in around.before if not line.is_blank]
    if not written:
        return True
    if written[0].label != "thought":
        return False
    return not wording.introduces(wording.last_sentence(written[-1].words))


def _commitment(around: Surroundings, lead_in: LeadIn) -> Commitment:
    """Judge one candidate by its lead-in and the remarks after it, apart from the others."""
    remarks = [remark for remark in around.remarks if re.search(r"\w|❌|✗", remark)]
    if lead_in.is_unsure and lead_in.stance is not Stance.FOR:
        return Commitment.DOUBTFUL
    if lead_in.is_unfinished and _stands_despite_lead_in(around, lead_in, remarks):
        lead_in = LeadIn()
    if lead_in.is_unfinished and lead_in.stance is Stance.AGAINST:
        return Commitment.REJECTED
    if remarks and wording.calls_it_wrong(remarks[0]):
        return Commitment.REJECTED
    if any(_takes_back(sentence, around) for sentence in wording.sentences("\n".join(remarks))):
        return Commitment.RETRACTED
    return Commitment.DOUBTFUL if _is_doubtful(around, lead_in, remarks) else Commitment.MEANT


def _stands_despite_lead_in(around: Surroundings, lead_in: LeadIn, remarks: list[str]) -> bool:
    """Return whether a reply's only action stands, though an unfinished sentence leads to it."""
    if not around.is_only_answer or around.lines_to_observation is not None:
        return False
    if around.sentence_goes_on or _is_discussed_in_another_language(lead_in, remarks):
        return False
    return not wording.shows_no_intent(lead_in.sentence)


def _is_discussed_in_another_language(lead_in: LeadIn, remarks: list[str]) -> bool:
    words = " ".join([lead_in.sentence, *remarks])
    return lead_in.is_unfinished and len(" ".join(remarks)) > 5 and not wording.is_english(words)


def _takes_back(sentence: str, around: Surroundings) -> bool:
    """Return whether a sentence that comes after a candidate takes it back."""
    if wording.retracts(sentence):
        return True
    if not wording.begins_with_but(sentence):
        return False
    # After an answer in the form that was asked for, "But ..." only adds a caveat.
    is_caveat = around.is_only_answer and around.label_before == "thought"
    return not is_caveat or wording.is_past(sentence) or wording.reports_failure(sentence)


def _is_doubtful(around: Surroundings, lead_in: LeadIn, remarks: list[str]) -> bool:
    """Return whether a candidate that nothing speaks against may still be a mere mention."""
    first, stance, suffix = around.own[0], lead_in.stance, around.candidate.suffix
    if not first.label and around.label_before == "observation":
        return True  # It may be part of that observation.
    if len(suffix.split()) > 1 and not wording.is_aside(suffix) and not wording.is_english(suffix):
        return True  # It is the subject of a sentence in another language.
    if stance is Stance.FOR:
        return False
    if first.inline and remarks and lead_in.sentence[-1:].isalnum():
        return True  # The label stands in the middle of a sentence.
    if _is_discussed_in_another_language(lead_in, remarks):
        return True
    if lead_in.is_unfinished:
        is_marked = around.layout is Layout.LABELLED or (first.fence > 0 and not first.marker)
        return stance is Stance.MIXED or not is_marked or around.sentence_goes_on
    if around.layout is Layout.QUOTED and lead_in.sentence:
        is_discussed = bool(remarks) or any(line.marker == "quote" for line in around.after)
        return is_discussed or bool(first.label) or stance is not Stance.NEUTRAL
    if first.label or not lead_in.sentence:
        return False
    if stance is Stance.NEUTRAL:
        return first.marker == "bullet"
    return around.layout is Layout.LISTED or wording.has_pointing_word(lead_in.sentence)


def _is_for_later(
    previous: Proposal, around: Surroundings, lead_in: LeadIn, allows_blocks: bool
) -> bool:
    """Return whether a candidate is only what the model plans to do after the previous one.

    Where blocks are allowed, "Then:" may as well continue the block, so only a fallback such as
    "If that fails:" counts.
    """
    if not lead_in.is_unfinished:
        return False
    if not wording.is_fallback(lead_in.sentence):
        if allows_blocks or not wording.postpones(lead_in.sentence):
            return False
        between = wording.sentences("\n".join(line.words for line in around.before))
        if around.layout is Layout.LABELLED and len(between) > 1:
            return False  # What came before "Next:" may have taken the previous action back.
    if previous.commitment is Commitment.MEANT:
        return not previous.may_be_past and previous.layout < Layout.LISTED
    return previous.commitment is Commitment.POSTPONED


def _may_correct(around: Surroundings, lead_in: LeadIn) -> bool:
    """Return whether the words against a candidate may be about an earlier one that it replaces.

    In "Action: A / My mistake: / Action: B", the mistake is more likely A than B.
    """
    is_against = lead_in.is_unfinished and lead_in.stance is Stance.AGAINST
    return is_against and around.layout < Layout.LISTED and not wording.rules_out(lead_in.sentence)
