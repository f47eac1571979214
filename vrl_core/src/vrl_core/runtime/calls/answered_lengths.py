"""Keeps the length of the longest prompt that a server has answered in this run.

A server that is short of memory fails on long prompts and answers short ones. A control question of
a length that it used to answer shows that, and cannot itself be too long.
"""

from vrl_core.contract.calls import Reply, Request
from vrl_core.runtime.calls.forms import prompt_chars
from vrl_core.runtime.store.findings import Findings

FILLER_CHARS_PER_TOKEN = 4
"""A control question's filler takes more characters than this to make a token."""
SHARE = 0.9
"""Only this share of an answered length is relied on."""


class AnsweredLengths:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._longest: dict[str, int] = {}

    def answered(self, request: Request, reply: Reply) -> None:
        chars = prompt_chars(request)
        tokens = reply.usage.input_tokens if reply.usage else chars // (2 * FILLER_CHARS_PER_TOKEN)
        length = _rounded_down(int(SHARE * min(chars, tokens * FILLER_CHARS_PER_TOKEN)))
        name = _name(request)
        if length > self._get(name):
            self._longest[name] = length
            self._findings.put(name, length)

    def for_control(self, request: Request) -> int:
        """Return the length, up to this request's own, at which a control question has to work."""
        return min(_rounded_down(prompt_chars(request)), self._get(_name(request)))

    def _get(self, name: str) -> int:
        if name not in self._longest:
            self._longest[name] = self._findings.get(name) or 0
        return self._longest[name]


def _name(request: Request) -> str:
    """Return the name of the finding for requests like this one.

    The output limit and the tools take up some of the context, so each has a finding of its own.
    """
    return f"longest: {request.max_tokens} {request.output_ceiling} {len(request.tools)}"


def _rounded_down(chars: int) -> int:
    """Keep three binary digits, so that prompts of about one length share a question."""
    step = 1 << max(0, chars.bit_length() - 3)
    return chars // step * step
