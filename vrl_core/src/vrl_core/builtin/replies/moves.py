"""Decides what a reply does: the one proposal that has no rival, or nothing, with the reason."""

import attrs

from vrl_core.builtin.replies import wording
from vrl_core.builtin.replies.lines import Line, lines_of
from vrl_core.builtin.replies.markup import with_plain_labels
from vrl_core.builtin.replies.proposals import Form, Proposal, Standing, proposals_in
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

    meant = [each for each in proposals if each.standing is Standing.MEANT]
    if not meant:
        return Move(_thought(lines, proposals), [], _NOT_MEANT if proposals else NO_ACTION)
    chosen = min(meant, key=lambda each: each.form)
    others = [each for each in proposals if each is not chosen]
    contest = _Contest(chosen, lines, syntax, finder.in_blocks)
    named = contest.named_in_prose(proposals)
    if any(map(contest.is_rival, others)) or any(is_open for _, is_open in named):
        return Move(_thought(lines, proposals), [], _RIVALS)
    passed_over = named or any(each.run.actions != chosen.run.actions for each in others)
    remark = _PASSED_OVER if finder.in_blocks and passed_over else ""
    return Move(_thought(lines, [chosen]), list(chosen.run.actions), remark)


def _invented_observation(lines: list[Line], proposals: list[Proposal]) -> int | None:
    """Return the line from which the model plays the environment's part, if it does."""
    plainest = min((each.form for each in proposals), default=Form.LABELLED)
    for proposal in proposals:
        if proposal.observation is None or proposal.standing is Standing.REJECTED:
            continue
        if _is_set_apart(lines[proposal.observation]) and proposal.form > plainest:
            continue
        is_last = proposal is proposals[-1]
        if is_last or (proposal.standing is Standing.MEANT and not proposal.may_be_past):
            return proposal.observation
    return None


def _is_set_apart(line: Line) -> bool:
    return bool(line.marker or line.fence or line.indent)


@attrs.frozen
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
            return self.in_blocks and other.form is chosen.form and other.standing is Standing.MEANT
        is_earlier = other.run.first < chosen.run.first
        is_set_apart = other.form > max(chosen.form, Form.UNLABELLED)
        if is_earlier and not is_set_apart and not other.is_recounted:
            between = self.lines[other.run.last : chosen.run.first]
            if any(line.label == "observation" and not _is_set_apart(line) for line in between):
                return True  # The chosen one may answer an invented observation.
        if other.standing in (Standing.REJECTED, Standing.POSTPONED):
            return False
        if not is_earlier:
            return other.form is not Form.QUOTED or chosen.form is Form.QUOTED
        if is_set_apart:
            return False
        if chosen.is_exhibit:
            return True
        if other.standing is Standing.RETRACTED:
            return chosen.form > other.form and not chosen.run.lead
        if self.in_blocks and not self.syntax.is_free:
            return other.form <= chosen.form or not set(other.run.actions) <= set(
                chosen.run.actions
            )
        return other.form <= chosen.form

    def named_in_prose(self, proposals: list[Proposal]) -> list[tuple[str, bool]]:
        """Return the sentences that name another action, and whether each may mean it."""
        run = self.chosen.run
        in_runs = {n for each in proposals for n in range(each.run.first, each.run.last + 1)}
        texts = [(line.words, n) for n, line in enumerate(self.lines) if n not in in_runs]
        spellings = tuple(action.casefold() for action in set(run.actions))
        named = []
        for text, number in [*texts, (run.tail, run.last + 1)]:
            is_later = number > run.last
            # What comes before a labelled action is the thought that led to it.
            counts = is_later or (self.in_blocks and self.chosen.form >= Form.UNLABELLED)
            if not is_later and not self.in_blocks:
                continue
            for sentence in wording.sentences(text):
                for before, rest in self.syntax.mentions(sentence):
                    if not rest.casefold().removeprefix("agent.").startswith(spellings):
                        named.append((sentence, counts and not self._is_dismissed(before, rest)))
        return named

    def _is_dismissed(self, before: str, rest: str) -> bool:
        if wording.is_fallback(before) or wording.dismisses(before, self.syntax.after_action(rest)):
            return True
        return not self.in_blocks and wording.postpones(before)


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
