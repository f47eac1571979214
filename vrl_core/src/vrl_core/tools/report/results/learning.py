"""Records of how a memory across tasks did, stream by stream and along its streams."""

import attrs

from vrl_core.tools.report.results.spending import Spend


@attrs.frozen
class Paired:
    """A condition and the baseline on the same pairs."""

    pairs: int
    sr: float
    baseline_sr: float
    sr_diff: float


@attrs.frozen
class StreamResult(Paired):
    repeat: int


@attrs.frozen
class Stretch(Paired):
    """Some whole windows, at the same positions of every stream."""

    from_: int
    to: int
    """The first position and the last, counted from 0."""
    recalled_chars: float


@attrs.frozen
class Size:
    """The characters that a memory held, on average, once it had been taught so many cases."""

    cases: int
    chars: float


@attrs.frozen
class LearningDetails:
    blank: bool
    frozen: bool
    window: int
    feedback: str
    streams: list[StreamResult]
    curve: list[Stretch]
    """It is empty if the memory did not learn on the scored cases."""
    sizes: list[Size]
    recalled: int
    """For how many of the analysed pairs it recalled any text."""
    recalled_chars: float | None
    spend: Spend
    """On training cases, judging and `remember`. It is part of the condition's cost."""
    rebuilt_streams: int
    """In how many a resume found that the memory did not repeat what it had done."""
