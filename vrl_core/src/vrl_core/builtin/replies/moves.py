"""Decides what a reply does: the one proposal that has no rival, or nothing, with the reason."""

import attrs

from vrl_core.builtin.replies.candidates import CandidateFinder
from vrl_core.builtin.replies.lines import Line, lines_of
from vrl_core.builtin.replies.markup import with_plain_labels
from vrl_core.builtin.replies.proposals import Commitment, Proposal, proposals_in
from vrl_core.builtin.replies.rivals import RivalSearch
from vrl_core.builtin.replies.surroundings import Layout
from vrl_core.builtin.replies.syntax import Read, Syntax
from vrl_core.contract.calls import Reply

LONGEST_REPLY = 200_000
"""The most characters in a reply, without its thinking."""

NO_ACTION = "Your reply held no action. End it with `Action:` and the action to take."
_CUT_OFF = "Your reply was cut off before its action. Keep it shorter."
_REFUSED = "Your reply was refused or filtered, so no action was taken."
_TOO_LONG = f"Your reply has over {LONGEST_REPLY:,} characters, so no action was taken."
_NOT_MEANT = (
    "Your reply only quoted, weighed or took back an action, so none was taken. "
    "End it with `Action:` and the action to take."
)
_RIVALS = (
    "Your reply gave different actions in different places, so none was taken. "
    "Write `Action:` once, at the end, and under it only what is to be done now."
)
_PASSED_OVER = "Only the actions shown in your turn were taken, not the others that you named."


@attrs.frozen
class Move:
    """What a reply says to do."""

    thought: str
    actions: list[str]
    remark: str = ""
    """What to tell the model: why there is no action, or that some were passed over."""


def read_move(reply: Reply, read: Read) -> Move:
    """Return the thought and the actions in a reply, given the environment's `trial.read`."""
    syntax = Syntax(read)
    text = with_plain_labels(reply.text, syntax)
    if len(text) > LONGEST_REPLY:
        return Move("", [], _TOO_LONG)
    lines = lines_of(text, syntax)
    finder = CandidateFinder(lines, syntax)
    proposals = proposals_in(lines, finder.candidates(), allows_blocks=finder.allows_blocks)
    invented_at = _invented_observation(lines, proposals)
    if invented_at is not None:
        lines = lines[:invented_at]
        proposals = [each for each in proposals if each.candidate.first < invented_at]
    if reply.stop_reason != "end":
        # A reply that was stopped may be all thinking, whose opening tag the chat template wrote.
        # It counts only if it opens with a label, and had gone on to invent an observation.
        why = _CUT_OFF if reply.stop_reason == "length" else _REFUSED
        if not _opens_with_label(lines):
            return Move("", [], why)
        if invented_at is None:
            return Move(_thought(lines[:-1], proposals), [], why)
    return _choose(lines, proposals, syntax, finder.allows_blocks)


def _choose(
    lines: list[Line], proposals: list[Proposal], syntax: Syntax, allows_blocks: bool
) -> Move:
    """Play the most plainly given of the proposals that are meant, unless it has a rival."""
    meant = [each for each in proposals if each.commitment is Commitment.MEANT]
    if not meant:
        return Move(_thought(lines, proposals), [], _NOT_MEANT if proposals else NO_ACTION)
    chosen = min(meant, key=lambda each: each.layout)
    others = [each for each in proposals if each is not chosen]
    search = RivalSearch(chosen, others, lines, syntax, allows_blocks)
    if search.finds_rival():
        return Move(_thought(lines, proposals), [], _RIVALS)
    remark = _PASSED_OVER if allows_blocks and search.finds_other_action() else ""
    return Move(_thought(lines, [chosen]), list(chosen.actions), remark)


def _opens_with_label(lines: list[Line]) -> bool:
    opening = next((line for line in lines if not line.is_blank), None)
    return opening is not None and opening.label is not None


def _invented_observation(lines: list[Line], proposals: list[Proposal]) -> int | None:
    """Return the number of the line from which the model plays the environment's part, if it does.

    An observation that is quoted from an earlier turn or trial does not count.
    """
    plainest = min((each.layout for each in proposals), default=Layout.LABELLED)
    for proposal in proposals:
        number = proposal.observation_line
        if number is None or proposal.commitment is Commitment.REJECTED:
            continue
        if lines[number].is_set_apart and proposal.layout > plainest:
            continue
        is_last = proposal is proposals[-1]
        if is_last or (proposal.commitment is Commitment.MEANT and not proposal.may_be_past):
            return number
    return None


def _thought(lines: list[Line], proposals: list[Proposal]) -> str:
    """Return what comes before the first of the proposals, without code or echoed observations."""
    end = proposals[0].candidate.first if proposals else len(lines)
    sections: list[list[str]] = [[]]
    is_thought = True
    for line in lines[:end]:
        if line.label == "thought":
            sections.append([line.after_label])
            is_thought = True
        elif line.label == "observation" and "observation" in line.raw.lower():
            is_thought = False  # Its synonyms, such as "Result:", also head parts of a thought.
        elif is_thought and not line.fence and not line.is_fence_mark:
            sections[-1].append(line.raw)
    texts = ["\n".join(section).strip() for section in sections]
    return "\n".join(text for text in texts if text)
