"""The manifest: every pair that a study plans, in the order in which they are played."""

from collections.abc import Mapping, Sequence

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.records import Case
from vrl_core.runtime.study.order import shuffled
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
        for place, ordinal in enumerate(
            shuffled(cases[label], study.keys.seed, study.keys.report.unit)
        )
    ]
    queue.sort(key=lambda queued: queued[0])
    suites = {label: each.environment.plugin.name for label, each in study.environments.items()}
    return [
        Entry(label, model, cases[label][ordinal], repeat, ordinal, suites[label])
        for repeat in range(1, repeats + 1)
        for _, label, ordinal in queue
        for model in models
    ]
