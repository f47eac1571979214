"""Notices a count of prompt tokens that is lower than a server's other counts lead one to expect.

That is only a reason to look closer: caches, placeholders and dense text cause it too.
"""

from collections.abc import Hashable

import attrs

from vrl_core.contract.calls import Request

TOLERANCE = 0.1
SLACK_TOKENS = 4
LEAST_TOKENS_PER_CHAR = 0.2
"""At least this is expected of a server that has not yet shown how it counts."""
SMALLEST_CONTEXT = 250
CONVERSATIONS_KEPT = 8192


@attrs.frozen
class Counted:
    """A prompt, and the tokens that the server says it read."""

    messages: tuple[tuple[int, int], ...]
    """The length and the hash of each message's text."""
    chars: int
    tokens: int

    @classmethod
    def of(cls, request: Request, tokens: int) -> "Counted":
        messages = tuple((len(each.content), hash(each.content)) for each in request.messages)
        return cls(messages, sum(length for length, _ in messages), tokens)

    @property
    def density(self) -> float:
        return self.tokens / max(1, self.chars)


class PromptCounts:
    def __init__(self) -> None:
        self._previous: dict[Hashable, Counted] = {}
        self._densest: dict[int, float] = {}
        """The most tokens per character so far, for each power of two of a prompt's length."""
        self._highest: Counted | None = None
        self._have_varied = False

    def looks_low(self, now: Counted, conversation: Hashable) -> bool:
        """Tell whether a count is low enough to suggest that the prompt was truncated."""
        highest = self._highest
        have_varied = self._have_varied or (highest is not None and highest.tokens != now.tokens)
        if not have_varied and now.tokens < SMALLEST_CONTEXT:
            return False  # So far it looks like a placeholder.
        if highest and now.tokens == highest.tokens and now.chars > highest.chars + 40:
            return True  # The prompt has grown, but the count is stuck at its maximum.
        usual = self._usual_density(now.chars)
        least_density = usual * (1 - TOLERANCE) if usual else LEAST_TOKENS_PER_CHAR
        if now.tokens + SLACK_TOKENS < now.chars * least_density:
            return True
        if _fills_a_context(now.tokens) and (not usual or now.density < 0.99 * usual):
            return True
        before = self._previous.get(conversation)
        return before is not None and _grew_too_little(before, now)

    def _usual_density(self, chars: int) -> float | None:
        """Return the most tokens per character among prompts of this length or a little less."""
        sizes = sorted(size for size in self._densest if size <= chars.bit_length())
        return max((self._densest[size] for size in sizes[-2:]), default=None)

    def add(self, now: Counted, conversation: Hashable) -> None:
        self._previous.pop(conversation, None)
        self._previous[conversation] = now
        if len(self._previous) > CONVERSATIONS_KEPT:
            del self._previous[next(iter(self._previous))]
        size = now.chars.bit_length()
        self._densest[size] = max(self._densest.get(size, LEAST_TOKENS_PER_CHAR), now.density)
        if self._highest and self._highest.tokens != now.tokens:
            self._have_varied = True
        if not self._highest or now.tokens > self._highest.tokens:
            self._highest = now


def _fills_a_context(tokens: int) -> bool:
    """Tell whether a count is at or just below a power of two, as context windows are."""
    return tokens >= SMALLEST_CONTEXT and (1 << (tokens - 1).bit_length()) - tokens <= SLACK_TOKENS


def _grew_too_little(before: Counted, now: Counted) -> bool:
    """Compare two turns of one conversation, where even the loss of a short message shows."""
    changed = sum(length for length, _ in set(before.messages) ^ set(now.messages))
    expected = now.chars * before.density
    uncertain = max(changed, abs(now.chars - before.chars)) * before.density
    return now.tokens + SLACK_TOKENS < expected - TOLERANCE * uncertain
