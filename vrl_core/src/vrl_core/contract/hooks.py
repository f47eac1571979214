"""The hooks of the entry-point group `vrl`. Each only registers things by name."""

from typing import TYPE_CHECKING

import pluggy

from vrl_core.contract.memories import CrossTaskMemory
from vrl_core.contract.specs import Actor, CrossTrialUpdate, Environment, Model, Scheduler

if TYPE_CHECKING:
    import click

hookspec = pluggy.HookspecMarker("vrl")
hookimpl = pluggy.HookimplMarker("vrl")


@hookspec
def vrl_environments() -> dict[str, type[Environment]]:
    raise NotImplementedError


@hookspec
def vrl_actors() -> dict[str, type[Actor]]:
    raise NotImplementedError


@hookspec
def vrl_updates() -> dict[str, type[CrossTrialUpdate]]:
    raise NotImplementedError


@hookspec
def vrl_memories() -> dict[str, type[CrossTaskMemory]]:
    raise NotImplementedError


@hookspec
def vrl_schedulers() -> dict[str, type[Scheduler]]:
    raise NotImplementedError


@hookspec
def vrl_models() -> dict[str, type[Model]]:
    raise NotImplementedError


@hookspec
def vrl_commands() -> dict[str, "click.Command"]:
    raise NotImplementedError
