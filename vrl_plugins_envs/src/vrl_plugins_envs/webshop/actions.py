"""The shop's strict syntax for an action, and the lenient reading of a model's reply."""

import re

_OPENING = re.compile(r"(search|click)[ \t]*\[", re.IGNORECASE)
_PADDED_LABEL = re.compile(
    r"""[\s"'`]*(back to search|< prev|next >|description|features|reviews|buy now|b0\w{8})"""
    r"""[\s"'`]*""",
    re.IGNORECASE,
)
_CLOSING_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’"}
PATTERN = rf"{_OPENING.pattern}.*\]"


def parse(action: str) -> tuple[str, str]:
    """Return the verb and the lower-case argument as the original finds them, or two empty
    texts."""
    line = action.partition("\n")[0]
    end = line.rfind("]")
    start = line.rfind("[", 1, max(end - 1, 0))
    return (line[:start], line[start + 1 : end].lower()) if start > 0 else ("", "")


def read(text: str) -> list[str]:
    """Return the first action in a reply, spelt as the shop wants it."""
    for line in map(str.strip, text.splitlines()):
        if (opening := _OPENING.match(line)) and "]" in line:
            verb, argument = opening[1].lower(), _bracketed(line[opening.end() :])
            if verb == "search":
                return [search_for(argument)]
            label = _PADDED_LABEL.fullmatch(argument)
            return [f"click[{label[1] if label else unquoted(argument)}]"]
    return []


def unquoted(label: str) -> str:
    """Return a label without the quotes around it. Those that stand for inches stay."""
    bare = label.strip()
    if len(bare) > 2 and _CLOSING_QUOTES.get(bare[0]) == bare[-1]:
        return bare[1:-1].replace(f"\\{bare[-1]}", bare[-1])
    return label


def search_for(words: str) -> str:
    """Return a valid search for any text. Square brackets, which would break it, become round."""
    return f"search[{' '.join(words.splitlines()).replace('[', '(').replace(']', ')')}]"


def _bracketed(rest: str) -> str:
    """Return the text up to the bracket that closes an open one, or else up to the last bracket."""
    depth = 1
    for bracket in re.finditer(r"[\[\]]", rest):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0:
            return rest[: bracket.start()]
    return rest[: rest.rindex("]")]
