"""Decides what a reply does: the one proposal that has no rival, or nothing, with the reason."""

import functools
from collections.abc import Iterator

import attrs

from vrl_core.builtin.replies import wording
from vrl_core.builtin.replies.lines import Line, lines_of
from vrl_core.builtin.replies.markup import with_plain_labels
from vrl_core.builtin.replies.proposals import Commitment, Layout, Proposal, proposals_in
from vrl_core.builtin.replies.runs import RunFinder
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
    finder = RunFinder(lines, syntax)
    proposals = proposals_in(lines, finder.runs(), in_blocks=finder.in_blocks)
    invented_at = _invented_observation(lines, proposals)
    if invented_at is not None:
        lines = lines[:invented_at]
        proposals = [each for each in proposals if each.run.first < invented_at]

    if reply.stop_reason != "end":
        # It may be thinking whose opening tag the chat template wrote. So it counts only if it has
        # the form of an answer, and had gone on to invent an observation before it was stopped.
        opening = next((line for line in lines if not line.is_blank), None)
        in_form = opening is not None and opening.label is not None
        if not in_form or invented_at is None:
            thought = _thought(lines[:-1], proposals) if in_form else ""
            return Move(thought, [], _CUT_OFF if reply.stop_reason == "length" else _REFUSED)

    meant = [each for each in proposals if each.standing is Commitment.MEANT]
    if not meant:
        return Move(_thought(lines, proposals), [], _NOT_MEANT if proposals else NO_ACTION)
    chosen = min(meant, key=lambda each: each.form)
    others = [each for each in proposals if each is not chosen]
    is_all_said = chosen.run.last == len(lines) - 1 and not chosen.run.tail
    if is_all_said and not others and chosen.form is Layout.LABELLED:
        return Move(_thought(lines, [chosen]), list(chosen.run.actions))
    contest = _Contest(chosen, lines, syntax, finder.in_blocks)
    mentions = list(contest.mentions(proposals))
    if any(map(contest.is_rival, others)) or any(mentions):
        return Move(_thought(lines, proposals), [], _RIVALS)
    passed_over = mentions or any(each.run.actions != chosen.run.actions for each in others)
    remark = _PASSED_OVER if finder.in_blocks and passed_over else ""
    return Move(_thought(lines, [chosen]), list(chosen.run.actions), remark)


def _invented_observation(lines: list[Line], proposals: list[Proposal]) -> int | None:
    """Return the line from which the model plays the environment's part, if it does."""
    plainest = min((each.form for each in proposals), default=Layout.LABELLED)
    for proposal in proposals:
        if proposal.observation is None or proposal.standing is Commitment.REJECTED:
            continue
        if _is_set_apart(lines[proposal.observation]) and proposal.form > plainest:
            continue
        is_last = proposal is proposals[-1]
        if is_last or (proposal.standing is Commitment.MEANT and not proposal.may_be_past):
            return proposal.observation
    return None


def _is_set_apart(line: Line) -> bool:
    return bool(line.marker or line.fence or line.indent)


@attrs.define
class _Contest:
    """Looks for anything else in the reply that the model may have meant."""

    chosen: Proposal
    lines: list[Line]
    syntax: Syntax
    in_blocks: bool

    def is_rival(self, other: Proposal) -> bool:
        chosen = self.chosen
        if other.run.actions == chosen.run.actions:
            # Where blocks are allowed, a second `Action:` may ask for the same again.
            return (
                self.in_blocks and other.form is chosen.form and other.standing is Commitment.MEANT
            )
        is_earlier = other.run.first < chosen.run.first
        is_set_apart = other.form > max(chosen.form, Layout.UNLABELLED)
        is_observed = other.run.last <= self._last_observation
        if is_observed and not is_set_apart and not other.is_recounted:
            return True  # The chosen one may answer an invented observation.
        if other.standing in (Commitment.REJECTED, Commitment.POSTPONED):
            return False
        if not is_earlier:
            return other.form is not Layout.QUOTED or chosen.form is Layout.QUOTED
        if is_set_apart:
            return False
        if chosen.is_exhibit:
            return True
        if other.standing is Commitment.RETRACTED:
            return chosen.form > other.form and not chosen.run.lead
        if other.form <= chosen.form:
            return True
        may_open_block = self.in_blocks and not self.syntax.is_free
        return may_open_block and not self._chosen_actions.issuperset(other.run.actions)

    @functools.cached_property
    def _chosen_actions(self) -> set[str]:
        return set(self.chosen.run.actions)

    @functools.cached_property
    def _last_observation(self) -> int:
        """The line of the last plain observation before the chosen run, or -1."""
        before = enumerate(self.lines[: self.chosen.run.first])
        plain = (n for n, line in before if line.label == "observation" and not _is_set_apart(line))
        return max(plain, default=-1)

    def mentions(self, proposals: list[Proposal]) -> Iterator[bool]:
        """Yield, for each other action that the prose names, whether the model may mean it."""
        run = self.chosen.run
        # What comes before an action is the thought that led to it, unless it may open the block.
        may_open_block = self.in_blocks and self.chosen.form >= Layout.UNLABELLED
        start = 0 if may_open_block else run.last + 1
        in_runs = {n for each in proposals for n in range(each.run.first, each.run.last + 1)}
        prose = [self.lines[n].words for n in range(start, len(self.lines)) if n not in in_runs]
        spellings = tuple({action.casefold() for action in run.actions})
        for sentence in wording.sentences("\n".join([*prose, run.tail])):
            for before, rest in self.syntax.mentions(sentence):
                if not rest.casefold().removeprefix("agent.").startswith(spellings):
                    yield not self._is_dismissed(before, rest)

    def _is_dismissed(self, before: str, rest: str) -> bool:
        if wording.is_fallback(before) or wording.dismisses(before, self.syntax.after_action(rest)):
            return True
        # Where blocks are allowed, a bare "and then ..." may as well continue the block.
        return wording.foresees(before, in_future_tense=self.in_blocks)


def _thought(lines: list[Line], proposals: list[Proposal]) -> str:
    """Return what comes before the first of the proposals, without code or echoed observations."""
    end = proposals[0].run.first if proposals else len(lines)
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
    return "\n".join(filter(None, ("\n".join(section).strip() for section in sections)))
