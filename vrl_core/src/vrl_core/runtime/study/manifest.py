"""The manifest: every pair that a study plans, in the order in which they are played."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.records import Case
from vrl_core.runtime.study.study import Study

MAX_PAIRS = 2_000_000


@attrs.frozen
class Entry:
    """One line of the manifest: one case and repeat in one setting."""

    environment: str
    model: str
    case: Case
    repeat: int
    ordinal: int
    """The case's place in its environment."""
    suite: str
    """The name of the environment's plugin."""

    @property
    def key(self) -> tuple[str, str, str, int]:
        return self.environment, self.model, self.case.id, self.repeat

    @property
    def identity(self) -> dict[str, str | int | None]:
        case = self.case
        task, state = case.task or case.family or case.id, case.state or case.id
        return {"suite": self.suite, "task": task, "state": state, "seed": case.seed}

    def __str__(self) -> str:
        repeat = f", repeat {self.repeat}" if self.repeat > 1 else ""
        return f"{self.environment}/{self.model}, case {self.case.id}{repeat}"


def manifest(study: Study, cases: Mapping[str, Sequence[Case]]) -> list[Entry]:
    """Order the pairs so that, wherever a run stops, settings and families are evenly covered."""
    models, repeats = study.acting_models, study.keys.repeats
    if sum(map(len, cases.values())) * len(models) * repeats > MAX_PAIRS:
        raise ConfigError(f"it has more than {MAX_PAIRS:,} pairs. Split it into several.")
    queue = [
        (place / len(cases[label]), label, ordinal)
        for label in cases
        for place, ordinal in enumerate(_in_turn_by_family(cases[label]))
    ]
    queue.sort(key=lambda queued: queued[0])
    suites = {label: each.environment.plugin.name for label, each in study.environments.items()}
    return [
        Entry(label, model, cases[label][ordinal], repeat, ordinal, suites[label])
        for repeat in range(1, repeats + 1)
        for _, label, ordinal in queue
        for model in models
    ]


def _in_turn_by_family(cases: Sequence[Case]) -> Iterator[int]:
    """Yield the cases' ordinals: the first of each family, then the second of each, and so on."""
    seen: Counter[str | None] = Counter()
    places = []
    for ordinal, case in enumerate(cases):
        places.append((seen[case.family or case.task], ordinal))
        seen[case.family or case.task] += 1
    return (ordinal for _, ordinal in sorted(places))
