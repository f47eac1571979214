"""ALFWorld (Shridhar et al. 2021): household tasks in text, played from the official game files."""

from vrl_core import Environment, hookimpl
from vrl_plugins_envs.alfworld.environment import ALFWorld

__all__ = ["ALFWorld"]


@hookimpl
def vrl_environments() -> dict[str, type[Environment]]:
    return {"alfworld": ALFWorld}
