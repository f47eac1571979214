"""Any registered Gymnasium environment with text or discrete actions, as a benchmark."""

from vrl_core import Environment, hookimpl
from vrl_plugins_envs.gymnasium.environment import Gymnasium

__all__ = ["Gymnasium"]


@hookimpl
def vrl_environments() -> dict[str, type[Environment]]:
    return {"gymnasium": Gymnasium}
