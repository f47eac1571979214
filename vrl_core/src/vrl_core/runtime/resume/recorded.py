"""Builds a run's environment again, to replay recorded actions with no model.

A run may come from a stranger. The files and programs that its config names are run only if this
user has run that very configuration before, or hands over a study file that says the same.
"""

import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from vrl_core.contract.errors import ConfigError, Halt, suggest
from vrl_core.contract.specs import Environment
from vrl_core.protocol.threads import call
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.plugins.registry import find
from vrl_core.runtime.plugins.secrets import REDACTED
from vrl_core.runtime.resume import trust
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import EnvironmentRecord
from vrl_core.runtime.study.study import Study

_NAME_A_STUDY = "Name a study that configures it, with --study."


class RecordedArchive:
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
    """Give the environment, started. With `study`, it is that file's table of the same label."""
    with at(f"environments.{label}"), contextlib.ExitStack() as guards:
        if study is None:
            environment = _as_recorded(record, guards).ready()
        elif label in study.every_environment:
            environment = study.every_environment[label].environment.ready()
        else:
            raise ConfigError(f"{study.source} lacks it. {suggest(label, study.environments)}")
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
