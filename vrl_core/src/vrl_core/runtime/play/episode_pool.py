"""Opens an environment's episodes, a limited number at once, and checks how each one starts."""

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
    host: Environment
    """Episodes are opened here. It is `environment` itself, unless they run on a cluster."""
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
            opening = open_episode(self.host, case, trial, self.step_seconds, thread)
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
    environments: Mapping[str, Environment],
    hosts: Mapping[str, Environment],
    study: Study,
    store: Store,
    control: Control,
) -> dict[str, EpisodePool]:
    """Return a pool for each environment. They share their slots, unless one asks for fewer."""
    limits = study.keys.limits

    def make_slots(count: int) -> Slots:
        return Slots(count, limits.outage_seconds, lambda: control.stop(JAMMED))

    shared = make_slots(limits.most_episodes)
    pools = {}
    for label, environment in environments.items():
        host, slots = hosts[label], shared
        if host.max_episodes and not limits.episodes:
            slots = make_slots(min(limits.most_episodes, host.max_episodes))
        accepted = study.every_environment[label].keys.accept_served
        services = Services(label, store, control, limits, accepted)
        pools[label] = EpisodePool(
            label, environment, host, slots, limits.step_seconds, store, control, services
        )
    return pools
