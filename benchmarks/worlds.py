"""Simulated agents for the benchmarks of verdicts.

In each world a case has a difficulty, trial 1 is shared, and a method shifts the chance of each
later trial. A shift of 0 is retry.
"""

import attrs
import numpy as np
from scipy.optimize import brentq
from scipy.special import expit


@attrs.frozen
class World:
    mean: float = -2.6
    spread: float = 3.4
    """The mean and the standard deviation of a case's logit."""
    trials: int = 6
    families: int = 0
    family_share: float = 0.5
    """The share of the logit's variance that lies between families."""
    family_effects: float = 0.0
    """The standard deviation of a method's shift from family to family."""
    fixed_families: bool = False
    """Every study has the same families, as when the claim is about those families only."""
    stuck: float = 0.0
    """The share of cases on which later trials do not vary: they all fail, or the first wins."""

    def family_of(self, cases):
        return [f"family {n % self.families}" if self.families else None for n in range(cases)]

    def draw(self, random, cases, shifts):
        """Return the trial of first success under each shift, past the last trial if never."""
        logits = random.normal(0, self.spread, cases)
        effects = np.zeros((len(shifts), cases))
        if self.families:
            source = np.random.default_rng(1) if self.fixed_families else random
            family = np.arange(cases) % self.families
            between = source.normal(0, self.spread, self.families)[family]
            logits = logits * (1 - self.family_share) ** 0.5 + between * self.family_share**0.5
            effects = source.normal(0, self.family_effects, (1, self.families))[:, family]
        logits += self.mean
        at_once = random.random(cases) < expit(logits)
        shifts = np.array(shifts)[:, None]
        chance = expit(logits + shifts + effects * (shifts != 0)).clip(1e-9)
        later = 1 + random.geometric(chance)
        later[(random.random(cases) < self.stuck) & (later > 2)] = self.trials + 1
        return np.where(at_once, 1, later.clip(max=self.trials + 1))

    def gain(self, shift):
        """Return the true gain in success rate, to about a tenth of a point."""
        if not shift:
            return 0.0
        wide = self if self.fixed_families else attrs.evolve(self, families=self.families * 500)
        retry, method = wide.draw(np.random.default_rng(0), 200_000, [0, shift]) <= self.trials
        return float(method.mean() - retry.mean())

    def shift(self, gain):
        """Return the shift that is worth this gain."""
        return brentq(lambda shift: self.gain(shift) - gain, -4, 4.1, xtol=0.004) if gain else 0.0


WEBSHOP = World()
"""Close to the paper's WebShop: retry goes from 25% to 46%. The stopping rule was tuned here."""
MANY_FAMILIES = World(families=64, family_effects=0.4)
FEW_FAMILIES = World(families=6, family_effects=0.4, fixed_families=True)
UNTUNED = World(mean=-0.3, spread=1.6, trials=3, stuck=0.3)
"""Easier cases, fewer trials, more noise, and retries that are not independent."""
ALL = {
    "like WebShop": WEBSHOP,
    "64 families": MANY_FAMILIES,
    "6 families as strata": FEW_FAMILIES,
    "not tuned to": UNTUNED,
}
