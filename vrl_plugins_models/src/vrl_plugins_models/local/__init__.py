"""The model `local`: a Hugging Face model that runs in this process and needs no key."""

from vrl_core import Model, hookimpl
from vrl_plugins_models.local.backend import Local

__all__ = ["Local"]


@hookimpl
def vrl_models() -> dict[str, type[Model]]:
    return {"local": Local}
