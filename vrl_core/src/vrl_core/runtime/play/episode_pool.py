"""One environment as a study uses it: so many episodes at once, each from the recorded start."""

import contextlib
from collections.abc import AsyncIterator, Mapping

import attrs

from vrl_core.contract.records import Case
from vrl_core.contract.services import MeteredEpisode
from vrl_core.contract.specs import Environment
from vrl_core.protocol.faults import Interrupted
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.play.services import Services
from vrl_core.runtime.plugins.episodes import open_episode
from vrl_core.runtime.plugins.slots import Slots
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.study import Study

JAMMED = (
    "every open episode is stuck in a plain `def` of its environment, which cannot be cancelled. "
    "Give whatever it waits for a timeout."
)


@attrs.frozen
class EpisodePool:
    label: str
    environment: Environment
    slots: Slots
    step_seconds: float
    store: Store
    control: Control
    services: Services

    @contextlib.asynccontextmanager
    async def episode(self, case: Case, trial: int, code: str) -> AsyncIterator[MeteredEpisode]:
        """Open an episode. `code` is a digest of the environment's code, on which starts depend."""
        async with self.slots.hold() as thread:
            self.control.check()
            opening = open_episode(self.environment, case, trial, self.step_seconds, thread)
            async with opening as episode:
                start = f"{episode.task}\0{episode.observation}"
                if episode.start_fingerprint:
                    start += f"\0{episode.start_fingerprint}"
                if not self.store.same_start(self.label, case.id, trial, code, start):
                    raise Interrupted(
                        f"environments.{self.label}: start mismatch: a trial's first observation "
                        "or hidden state differs from the one recorded. See "
                        "`vrl check environment`."
                    )
                yield episode


def make_pools(
    environments: Mapping[str, Environment], study: Study, store: Store, control: Control
) -> dict[str, EpisodePool]:
    """Environments share the slots for open episodes, unless one asks for fewer of its own."""
    limits = study.keys.limits

    def slots(count: int) -> Slots:
        return Slots(count, limits.outage_seconds, lambda: control.stop(JAMMED))

    most = limits.episodes or 2 * limits.concurrency
    shared = slots(most)
    pools, seconds = {}, limits.step_seconds
    for label, environment in environments.items():
        own = shared
        if environment.max_episodes and not limits.episodes:
            own = slots(min(most, environment.max_episodes))
        accepted = study.every_environment[label].keys.accept_served
        services = Services(label, store, control, limits, accepted)
        pools[label] = EpisodePool(label, environment, own, seconds, store, control, services)
    return pools
