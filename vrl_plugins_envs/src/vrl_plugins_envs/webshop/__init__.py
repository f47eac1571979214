"""WebShop (Yao et al. 2022) on the official data files, with no Java and no server."""

from vrl_core import Environment, hookimpl
from vrl_plugins_envs.webshop.environment import WebShop

__all__ = ["WebShop"]


@hookimpl
def vrl_environments() -> dict[str, type[Environment]]:
    return {"webshop": WebShop}
