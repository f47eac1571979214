"""Finds `Finish[answer]` in a model's text. An answer may hold brackets, paired or not."""

import itertools
import re

_OPENING = re.compile(r"^[ \t]*(finish[ \t]*\[)", re.IGNORECASE | re.MULTILINE)
_BREAK = re.compile(r"[.,;]?(?:\s|$)")
_WRAPPERS = [
    ("**", "**"),
    ("`", "`"),
    ("$$", "$$"),
    ("$", "$"),
    ("\\(", "\\)"),
    ("\\[", "\\]"),
    ("\\boxed{", "}"),
    ("\\text{", "}"),
]
_MOST_WRAPPERS = 4


def find_action(text: str) -> str | None:
    """Return the first `Finish[...]` that starts a line, without any chatter after it."""
    opening = _OPENING.search(text)
    if not opening:
        return None
    rest = text[opening.end() :]
    end = _closing(rest)
    return None if end is None else opening[1] + rest[: end + 1]


def answer_in(action: str) -> str | None:
    """Return what stands between the outer brackets of an action."""
    action = action.strip()
    opening = _OPENING.match(action)
    if not opening or not action.endswith("]"):
        return None
    return action[opening.end() : -1]


def unwrapped(answer: str) -> str:
    """Return an answer without the Markdown or LaTeX around it, such as `**` or `$`."""
    answer = answer.strip()
    for _ in range(_MOST_WRAPPERS):
        for opening, closing in _WRAPPERS:
            inner = answer[len(opening) : -len(closing)].strip()
            is_wrapped = answer.startswith(opening) and answer.endswith(closing)
            if is_wrapped and inner and not _closes_early(inner, closing):
                answer = inner
    return answer


def _closes_early(inner: str, closing: str) -> bool:
    """Tell whether the wrapper ends inside, as it does in `$1$ or $2$`."""
    if closing != "}":
        return closing in inner
    depths = itertools.accumulate(1 if each == "{" else -1 for each in inner if each in "{}")
    return any(depth < 0 for depth in depths)


def _closing(text: str) -> int | None:
    """Return the position of the bracket that ends an answer which starts `text`.

    Round and square brackets close each other, so that `[0, 1)` and `(0, 1]` count as pairs.
    """
    depth, end = 0, len(text)
    for match in re.finditer(r"[()\[\]]", text):
        if match[0] in "([":
            depth += 1
        elif depth:
            depth -= 1
        elif match[0] == "]":
            if _BREAK.match(text, match.end()):  # `Finish[4] (see [1])` is over here.
                return match.start()
            end = match.end() + len(text[match.end() :].partition("\n")[0])
            break
    # The brackets do not pair, as in `Finish[]0, 1[]` or `Finish[:(]`, so take the last one.
    last = text.rfind("]", 0, end)
    return last if last >= 0 else None
