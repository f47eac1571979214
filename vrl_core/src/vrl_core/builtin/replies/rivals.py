"""Looks for anything beside the chosen action that the model may have meant instead."""

import functools
from collections.abc import Iterator

import attrs

from vrl_core.builtin.replies import wording
from vrl_core.builtin.replies.lines import Line
from vrl_core.builtin.replies.proposals import Commitment, Proposal
from vrl_core.builtin.replies.surroundings import Layout
from vrl_core.builtin.replies.syntax import Mention, Syntax


@attrs.define
class RivalSearch:
    """Compares the chosen proposal with the others, and with the actions that the prose names."""

    chosen: Proposal
    others: list[Proposal]
    lines: list[Line]
    syntax: Syntax
    allows_blocks: bool

    def finds_rival(self) -> bool:
        if any(self._is_rival(other) for other in self.others):
            return True
        return not all(self._is_dismissed(mention) for mention in self._mentions())

    def finds_other_action(self) -> bool:
        """Return whether the reply names any other action, even one that is no rival."""
        if any(other.actions != self.chosen.actions for other in self.others):
            return True
        return next(self._mentions(), None) is not None

    def _is_rival(self, other: Proposal) -> bool:
        chosen = self.chosen
        if other.actions == chosen.actions:
            # Where blocks are allowed, a second `Action:` may ask for the same again.
            is_alike = other.layout is chosen.layout and other.commitment is Commitment.MEANT
            return self.allows_blocks and is_alike
        is_set_apart = other.layout > max(chosen.layout, Layout.UNLABELLED)
        is_observed = other.candidate.last <= self._last_observation
        if is_observed and not is_set_apart and not other.is_surely_past:
            return True  # The chosen one may answer an observation that the model made up.
        if other.commitment in (Commitment.REJECTED, Commitment.POSTPONED):
            return False
        if other.candidate.first > chosen.candidate.first:
            return other.layout is not Layout.QUOTED or chosen.layout is Layout.QUOTED
        return not is_set_apart and not self._is_superseded(other)

    def _is_superseded(self, earlier: Proposal) -> bool:
        """Return whether the chosen proposal plainly takes the place of an earlier one."""
        chosen = self.chosen
        if chosen.is_only_shown:
            return False
        if earlier.commitment is Commitment.RETRACTED:
            return chosen.layout <= earlier.layout or bool(chosen.candidate.prefix)
        if earlier.layout <= chosen.layout:
            return False
        may_open_block = self.allows_blocks and not self.syntax.is_free_text
        return not may_open_block or self._chosen_actions.issuperset(earlier.actions)

    @functools.cached_property
    def _chosen_actions(self) -> set[str]:
        return set(self.chosen.actions)

    @functools.cached_property
    def _last_observation(self) -> int:
        """The number of the line of the last plain observation above the chosen action, or -1."""
        for number in reversed(range(self.chosen.candidate.first)):
            line = self.lines[number]
            if line.label == "observation" and not line.is_set_apart:
                return number
        return -1

    def _mentions(self) -> Iterator[Mention]:
        """Yield each action that the prose names, other than the chosen ones."""
        spellings = tuple({action.casefold() for action in self.chosen.actions})
        for sentence in wording.sentences(self._prose()):
            for mention in self.syntax.mentions(sentence):
                if not mention.rest.casefold().removeprefix("agent.").startswith(spellings):
                    yield mention

    def _prose(self) -> str:
        """Return the text outside the proposals in which another action would matter."""
        chosen = self.chosen.candidate
        # What comes before an action is the thought that led to it, unless it may open the block.
        may_open_block = self.allows_blocks and self.chosen.layout >= Layout.UNLABELLED
        numbers = set(range(0 if may_open_block else chosen.last + 1, len(self.lines)))
        for proposal in (self.chosen, *self.others):
            numbers -= set(range(proposal.candidate.first, proposal.candidate.last + 1))
        return "\n".join([*(self.lines[number].words for number in sorted(numbers)), chosen.suffix])

    def _is_dismissed(self, mention: Mention) -> bool:
        """Return whether a sentence names an action only to recall it, refuse it or put it off."""
        before, after = mention.before, self.syntax.after_action(mention.rest)
        if wording.is_fallback(before) or wording.dismisses(before, after):
            return True
        # Where blocks are allowed, a bare "and then ..." may as well continue the block.
        return wording.plans_for_later(before, needs_future_tense=self.allows_blocks)
