"""Which comparisons a study makes, which of them are primary, and how many share an error rate."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import attrs

Scope = tuple[str | None, ...]
"""The settings that a comparison covers. Its first item tells the kind: see `Claim`."""
ACROSS: Scope = ("across",)
"""The scope of a comparison that pools all settings."""


@attrs.frozen
class Recipe:
    """The settings that are training seeds of one `group`, of models or of environments."""

    group: str
    environment: str | None
    """The environment that its settings share. None if the environments are the seeds."""
    model: str | None
    """The model that its settings share. None if the models are the seeds."""


@attrs.frozen
class ClaimScope:
    """What is compared in one setting."""

    environment: str | None
    model: str | None
    recipe: Recipe | None
    rivals: Mapping[str, bool]
    """Every condition but the baseline, and whether it has the baseline's budget."""
    matches: Mapping[str, str] = attrs.Factory(dict)
    """The conditions that spend as much as a method does, each with that method."""


@attrs.frozen
class Claim:
    """One comparison that gets a verdict: the condition `label` against the condition `other`.

    It is made in one setting, over the training seeds of one recipe, or across all settings.
    """

    label: str
    other: str
    scope: Scope

    @classmethod
    def in_setting(
        cls, label: str, other: str, environment: str | None, model: str | None
    ) -> "Claim":
        return cls(label, other, ("setting", environment, model))

    @classmethod
    def over_seeds(cls, label: str, other: str, recipe: Recipe) -> "Claim":
        return cls(label, other, ("seeds", *attrs.astuple(recipe)))


@attrs.frozen
class Claims:
    """The comparisons of one version of a study."""

    baseline: str
    widest: Mapping[str, Sequence[Claim]]
    """Each condition's broadest comparisons with the baseline, such as the one across settings."""
    every: frozenset[Claim]
    labels: tuple[str, ...]
    """The primary conditions."""

    @classmethod
    def of(
        cls, places: Sequence[ClaimScope], baseline: str, primary: Sequence[str] | None
    ) -> "Claims":
        every: set[Claim] = set()
        widest: dict[str, list[Claim]] = {}
        settings_at_equal_budget: Counter[str] = Counter()
        for place in places:
            settings_at_equal_budget.update(label for label, same in place.rivals.items() if same)
        may_pool = not any(place.recipe for place in places)  # It would ignore how seeds vary.
        for place in places:
            for matched, method in place.matches.items():
                every.add(Claim.in_setting(method, matched, place.environment, place.model))
            for label, same_budget in place.rivals.items():
                own = Claim.in_setting(label, baseline, place.environment, place.model)
                if place.recipe:
                    wide = Claim.over_seeds(label, baseline, place.recipe)
                elif may_pool and same_budget and settings_at_equal_budget[label] > 1:
                    wide = Claim(label, baseline, ACROSS)
                else:
                    wide = own
                every.update([own, wide])
                if wide not in widest.setdefault(label, []):
                    widest[label].append(wide)
        labels = tuple(label for label in widest if primary is None or label in primary)
        return cls(baseline, widest, frozenset(every), labels)

    @property
    def primary(self) -> set[Claim]:
        return {claim for label in self.labels for claim in self.widest[label]}


@attrs.frozen
class Groups:
    """The primary verdicts share one error rate, and all the others share another."""

    primary: frozenset[Claim]
    primary_count: int
    secondary_count: int

    @classmethod
    def of(
        cls,
        now: Claims,
        shown: Sequence[Claims] = (),
        analyses: int = 1,
        redone: Sequence[str] = (),
    ) -> "Groups":
        """Count the comparisons, with those of the earlier versions that have `shown` results.

        `analyses` is the number of ways in which each has been analysed. `redone` names a
        condition once for each time that it was played again after its results could be seen.
        """

        def attempts(label: str, other: str) -> int:
            return 1 + redone.count(label) + redone.count(other)

        versions = [*shown, now]
        # A comparison that several versions make counts once, so counters are joined by `|`.
        counted: Counter[tuple[str, str]] = Counter()
        for number, version in enumerate(versions):
            counted |= _count(version, version.labels)
            for earlier in versions[:number]:
                # A condition that was promoted after its results were seen was picked from all.
                were_secondary = set(earlier.widest) - set(earlier.labels)
                if were_secondary & set(version.labels):
                    counted |= _count(earlier, earlier.widest)
        secondary = {claim for each in versions for claim in each.every - each.primary}
        primary_count = sum(count * attempts(*labels) for labels, count in counted.items())
        secondary_count = sum(attempts(claim.label, claim.other) for claim in secondary)
        return cls(frozenset(now.primary), analyses * primary_count, analyses * secondary_count)

    def size(self, claim: Claim) -> int:
        """Return the number of comparisons that this one shares its error rate with."""
        return max(1, self.primary_count if claim in self.primary else self.secondary_count)


def _count(claims: Claims, labels: Iterable[str]) -> Counter[tuple[str, str]]:
    """Count the broadest comparisons of these conditions, by condition and baseline."""
    return Counter({(label, claims.baseline): len(claims.widest[label]) for label in labels})
