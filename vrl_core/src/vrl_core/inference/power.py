"""The smallest effect that a study can detect, before it is run."""

import math
from statistics import NormalDist

POWER = 0.8
LOST = 0.05
FAMILY_SPREAD = 0.1

ASSUMPTIONS = (
    f"with {POWER:.0%} power, if the method also loses {LOST:.0%} of the cases, half of a case's "
    f"variance recurs in repeats, and families' effects spread by {FAMILY_SPREAD * 100:g} points"
)


def smallest_effect(
    cases: int, families: int = 0, repeats: int = 1, comparisons: int = 1
) -> float | None:
    """The least gain in success rate, as a fraction, that would be given the verdict `helps`.

    `cases` and `families` are one setting's, with 0 where cases have no family. `comparisons` is
    the whole report's: settings times conditions other than the baseline, plus one more for each
    such condition if there are several settings. `ASSUMPTIONS` is a phrase to print beside the
    figure. None means that the sample is too small to detect any gain.
    """
    from vrl_core.inference.intervals import Inference, critical
    from vrl_core.tools.report.analysis.outcomes import pseudo_family

    clustered = 1 < families < cases
    n = families if clustered else cases
    pseudo = pseudo_family(cases / n) if clustered else 1.0
    margin = critical(
        Inference(comparisons=comparisons).alphas[1], n + 1 if clustered else math.inf
    )
    luck = NormalDist().inv_cdf(POWER)
    for gain in (step / 1000 for step in range(1, round(1000 * (1 - 2 * LOST)) + 1)):
        variance = (2 * LOST + gain - gain**2) * (1 + 1 / repeats) / 2
        if clustered:
            variance = variance * n / cases + FAMILY_SPREAD**2
        centre = n * gain / (n + 2)
        squares = n * (variance + gain**2) + 2 * pseudo**2 - (n + 2) * centre**2
        error = math.sqrt(squares / (n + 2 - clustered) / (n + 2))
        if centre - margin * error >= luck * math.sqrt(n * variance) / (n + 2):
            return gain
    return None
