"""Plays episodes on a Ray cluster. The store, the caps and the model calls stay on the driver."""

import contextlib
from collections.abc import Iterator

from vrl_core.contract.specs import Environment
from vrl_core.runtime.plugins import installs
from vrl_core.runtime.run.cluster.connection import connected
from vrl_core.runtime.run.prepared import Prepared


@contextlib.contextmanager
def on_cluster(address: str, prepared: Prepared) -> Iterator[dict[str, Environment]]:
    """Give, for each of the study's environments, the one that opens its episodes."""
    installs.require("extra", "ray", ["ray"])
    with connected(address) as (workers, variables):
        # Only now: Ray reads the variables that keep it on loopback when it is first imported.
        from vrl_core.runtime.run.cluster.remote import RemoteEnvironment

        tables = prepared.study.every_environment
        yield {
            label: RemoteEnvironment(local, tables[label], workers, variables)
            if local.portable
            else local
            for label, local in prepared.environments.items()
        }
