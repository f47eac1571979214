"""MiniWoB++: small web tasks, played in a real browser."""

from vrl_core import Environment, hookimpl
from vrl_plugins_envs.chromium import find_browser
from vrl_plugins_envs.miniwob.environment import MiniWoB

__all__ = ["MiniWoB", "find_browser"]


@hookimpl
def vrl_environments() -> dict[str, type[Environment]]:
    return {"miniwob": MiniWoB}
