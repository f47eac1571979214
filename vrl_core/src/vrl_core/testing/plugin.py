"""Registers the stand-ins, so that a study can be tried with no key, browser or download."""

from vrl_core import Environment, Model, hookimpl
from vrl_core.testing.doors import Doors
from vrl_core.testing.scripted import ScriptedModel


@hookimpl
def vrl_environments() -> dict[str, type[Environment]]:
    return {"doors": Doors}


@hookimpl
def vrl_models() -> dict[str, type[Model]]:
    return {"scripted": ScriptedModel}
