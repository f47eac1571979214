"""How much a mean varies from stream to stream, where the cases of a stream share a memory.

Cases and streams are both samples. The interval by case knows nothing of a stream's own luck, and
Student's t on the streams' means knows nothing of the cases'. Their squared margins are added, less
the noise of single pairs, which both contain. Each keeps its own critical value, since a pooled
number of degrees of freedom is too high just when a few streams happen to agree.
"""

import attrs
import numpy as np
from numpy.typing import NDArray


@attrs.frozen
class Spread:
    streams: int
    variance: float = 0.0
    """Of the mean of the streams' means."""
    noise: float = 0.0
    """The part of that which single pairs would cause on their own."""

    @classmethod
    def of(
        cls,
        means: NDArray[np.float64],
        values: NDArray[np.float64],
        case_of: NDArray[np.intp],
        stream_of: NDArray[np.intp],
    ) -> "Spread":
        """`means` has a number for each stream, and the other arrays have one for each pair."""
        if len(means) < 2:
            return cls(len(means))
        rest, freedom = values - values.mean(), len(values) + 1
        for group_of in (case_of, stream_of):
            sizes = np.bincount(group_of)
            rest = rest - (np.bincount(group_of, rest) / sizes.clip(1))[group_of]
            freedom -= int(np.count_nonzero(sizes))
        noise = float(rest @ rest) / freedom / len(values) if freedom > 0 else 0.0
        return cls(len(means), float(means.var(ddof=1)) / len(means), noise)
