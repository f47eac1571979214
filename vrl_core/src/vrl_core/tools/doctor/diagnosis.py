"""One line of what `vrl doctor` prints."""

from typing import Literal

import attrs


@attrs.frozen
class Diagnosis:
    status: Literal["ok", "note", "FAILED"]
    text: str

    @property
    def has_failed(self) -> bool:
        return self.status == "FAILED"


def ok(text: str) -> Diagnosis:
    return Diagnosis("ok", text)


def note(text: str) -> Diagnosis:
    """Return something that is worth knowing, and does not keep a study from running."""
    return Diagnosis("note", text)


def failed(text: str) -> Diagnosis:
    return Diagnosis("FAILED", text)
