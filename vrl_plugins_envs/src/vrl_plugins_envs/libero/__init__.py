"""LIBERO's robot tasks, played by a policy on an OpenPI server that the Actor instructs."""

from vrl_core import Actor, Environment, hookimpl
from vrl_plugins_envs.libero.environment import Libero
from vrl_plugins_envs.libero.passthrough import Passthrough

__all__ = ["Libero", "Passthrough"]


@hookimpl
def vrl_environments() -> dict[str, type[Environment]]:
    return {"libero": Libero}


@hookimpl
def vrl_actors() -> dict[str, type[Actor]]:
    return {"passthrough": Passthrough}
