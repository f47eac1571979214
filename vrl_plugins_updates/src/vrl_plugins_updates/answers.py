"""Takes a model's answer out of its reply, leaving behind what it thought on the way."""

from vrl_core import Reply, split_thinking

_WRAPPERS = ("answer", "final", "final_answer", "response", "output")


def answer_in(reply: Reply, *asked_for: str) -> str:
    """Return a reply's text without thinking, in whatever markup, and without control tokens.

    `asked_for` names what the prompt asks for, since a model may use those words as tags.
    """
    return split_thinking(reply.text, expected=(*asked_for, *_WRAPPERS))[0]
