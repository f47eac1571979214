"""Builds a run's environment again, to replay recorded actions with no model.

A run may come from a stranger. The files and programs that its config names are run only if this
user has run that very configuration before, or hands over a study file that says the same.
"""

import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import attrs

from vrl_core.contract.errors import ConfigError, Halt, suggest
from vrl_core.contract.specs import Environment
from vrl_core.protocol.threads import call
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.plugins.registry import find
from vrl_core.runtime.plugins.secrets import REDACTED
from vrl_core.runtime.resume import trust
from vrl_core.runtime.resume.former_defaults import former_defaults
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import EnvironmentRecord
from vrl_core.runtime.study.study import Study

_NAME_A_STUDY = "Name a study that configures it, with --study."


class RecordedArchive:
    """Serves the texts that a run has stored for an environment, and fetches none."""

    def __init__(self, run: Path, environment: str) -> None:
        self._run, self._environment = run, environment

    async def keep(self, key: str, fetch: Callable[[], Awaitable[str]]) -> str:
        with Run(self._run) as run:
            text = run.archived(self._environment, key)
        if text is None:
            raise Halt(f"the run holds no text for {key!r}")
        return text


@contextlib.asynccontextmanager
async def recorded_environment(
    run: Path, label: str, record: EnvironmentRecord, study: Study | None = None
) -> AsyncIterator[Environment]:
    """Start a run's environment, as the run recorded it or as `study` configures it."""
    with at(f"environments.{label}"), contextlib.ExitStack() as guards:
        if study is None:
            configured = _as_recorded(record, guards)
        elif label in study.every_environment:
            configured = study.every_environment[label].environment
        else:
            raise ConfigError(f"{study.source} lacks it. {suggest(label, study.environments)}")
        environment = _with_former_defaults(configured, record, guards).ready()
        await call(environment.start, RecordedArchive(run, label))
        try:
            yield environment
        finally:
            await call(environment.close)


def _as_recorded(
    record: EnvironmentRecord, guards: contextlib.ExitStack
) -> Configured[Environment]:
    if json.dumps(REDACTED) in json.dumps(record.given):
        raise ConfigError(f"one of its options is a secret, which no run stores. {_NAME_A_STUDY}")
    trusted = trust.was_run_here(record)
    options = dict(record.given) if trusted else trust.harmless_options(record)
    try:
        plugin = find("environment", options.pop("plugin"))
        if not trusted:
            options = trust.without_programs(options, plugin)
            guards.enter_context(trust.running_none_of(options, plugin))
        return Configured.of(plugin, options, Path())
    except ConfigError as error:
        raise ConfigError(f"{error} {_NAME_A_STUDY}") from None


def _with_former_defaults(
    configured: Configured[Environment], record: EnvironmentRecord, guards: contextlib.ExitStack
) -> Configured[Environment]:
    """Set each option whose default has changed to the value that the run had.

    The user has vouched only for what a config says, so these count as a stranger's options.
    """
    former = former_defaults(configured, record)
    if not former:
        return configured
    plugin = configured.plugin
    former = trust.harmless_options(attrs.evolve(record, given=former))
    former = trust.without_programs(former, plugin)
    if not all(isinstance(value, int | float) for value in former.values()):
        guards.enter_context(trust.running_none_of(former, plugin))
    return Configured.of(plugin, {**configured.arguments, **former}, Path())
