"""Any BrowserGym task, such as those of WebArena and WorkArena, in BrowserGym's own Python."""

from vrl_core import Environment, hookimpl
from vrl_plugins_envs.browsergym.environment import BrowserGym

__all__ = ["BrowserGym"]


@hookimpl
def vrl_environments() -> dict[str, type[Environment]]:
    return {"browsergym": BrowserGym}
