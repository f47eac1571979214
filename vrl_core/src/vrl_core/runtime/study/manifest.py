"""The manifest: every pair that a study plans, in the order in which they are played."""

from collections.abc import Mapping, Sequence

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.records import Case
from vrl_core.runtime.study.order import shuffled, stream_order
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
    stream_position: int | None = None
    """Its place in its repeat's order, in a study that has a memory across tasks."""
    training: bool = False
    """It only teaches a memory. Its `environment` is then a `training_label`."""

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
    suites = {
        label: each.environment.plugin.name for label, each in study.every_environment.items()
    }
    seed, unit = study.keys.seed, study.keys.report.unit
    entries = []
    queue = _interleaved({label: shuffled(each, seed, unit) for label, each in cases.items()})
    for repeat in range(1, repeats + 1):
        if study.has_memory:  # Each repeat is a stream, with an order of its own.
            queue = _interleaved({k: stream_order(each, seed, repeat) for k, each in cases.items()})
        entries += [
            Entry(
                environment=label,
                model=model,
                case=cases[label][ordinal],
                repeat=repeat,
                ordinal=ordinal,
                suite=suites[label],
                stream_position=place if study.has_memory else None,
                training=label not in study.environments,
            )
            for label, place, ordinal in queue
            for model in models
        ]
    return entries


def _interleaved(orders: Mapping[str, Sequence[int]]) -> list[tuple[str, int, int]]:
    """Merge the environments' orders, so that each is spread over the whole.

    Each item is a case's environment, its place in that environment's order, and its ordinal.
    """
    queue = [
        (label, place, ordinal)
        for label, order in orders.items()
        for place, ordinal in enumerate(order)
    ]
    return sorted(queue, key=lambda queued: queued[1] / len(orders[queued[0]]))
