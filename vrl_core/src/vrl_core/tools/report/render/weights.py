"""How much a note matters, which decides where a report shows it.

A note that is a plain string is a warning, and stands above the findings in every format. It takes
one of the marks below to move it further down, so no new note is hidden by an oversight.
"""

import attrs


@attrs.frozen
class Limit:
    """A note on how far the verdicts reach. It is part of the answer, after the findings."""

    text: str


@attrs.frozen
class Aside:
    """A note that bears on no verdict, or that a finding already tells. It may be folded away."""

    text: str


Note = str | Limit | Aside


def text_of(note: Note) -> str:
    return note if isinstance(note, str) else note.text


def prefixed(note: Note, prefix: str) -> Note:
    return prefix + note if isinstance(note, str) else attrs.evolve(note, text=prefix + note.text)
