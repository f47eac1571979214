"""How much a mean varies from stream to stream, where the cases of a stream share a memory.

Cases and streams are both random samples. An interval over cases misses the luck of a whole stream,
and Student's t on the streams' means misses the choice of cases. So `Estimate.over_streams` adds
their squared margins, and subtracts the noise of single pairs, which both contain. Each margin
keeps its own critical value, since pooled degrees of freedom are too high just when a few streams
happen to agree.
"""

import attrs
import numpy as np
from numpy.typing import NDArray


@attrs.frozen
class Spread:
    """How the streams of one sample differ."""

    streams: int
    variance: float = 0.0
    """The variance of the mean of the streams' means."""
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
        """Estimate the spread from `means`, which has a number for each stream.

        The other arrays have one for each pair. The noise is what is left of `values` once the
        means of cases and of streams are taken out, as in a two-way analysis of variance.
        """
        if len(means) < 2:
            return cls(len(means))
        residuals, freedom = values - values.mean(), len(values) + 1
        for group_of in (case_of, stream_of):
            sizes = np.bincount(group_of)
            residuals = residuals - (np.bincount(group_of, residuals) / sizes.clip(1))[group_of]
            freedom -= int(np.count_nonzero(sizes))
        noise = float(residuals @ residuals) / freedom / len(values) if freedom > 0 else 0.0
        return cls(len(means), float(means.var(ddof=1)) / len(means), noise)
