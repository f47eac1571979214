"""HotPotQA (Yang et al. 2018), played with Search, Lookup and Finish as in ReAct."""

from vrl_core import Environment, hookimpl
from vrl_plugins_envs.hotpotqa.environment import HotPotQA

__all__ = ["HotPotQA"]


@hookimpl
def vrl_environments() -> dict[str, type[Environment]]:
    return {"hotpotqa": HotPotQA}
