"""Builds a run's environment again, to replay recorded actions with no model.

A run may come from a stranger. The files and programs that its config names are run only if this
user has run that very configuration before, or hands over a study file that says the same.
"""

import contextlib
import re
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from vrl_core.contract.errors import ConfigError, Halt, suggest
from vrl_core.contract.options import cache_folder
from vrl_core.contract.specs import Environment
from vrl_core.protocol.threads import call
from vrl_core.runtime.plugins.fingerprints import short
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.plugins.registry import find
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import EnvironmentRecord, StudyRecord
from vrl_core.runtime.study.study import Configured, Study

_CODE = re.compile(r"\.py:|^[\w.]+:[A-Za-z_]")
"""`file.py:Class` or `module:Name`."""


class RecordedArchive:
    def __init__(self, run: Path, environment: str) -> None:
        self._run, self._environment = run, environment

    async def keep(self, key: str, fetch: Callable[[], Awaitable[str]]) -> str:
        with Run(self._run) as run:
            text = run.archived(self._environment, key)
        if text is None:
            raise Halt(f"the run holds no text for {key!r}")
        return text


def remember(study: StudyRecord) -> None:
    for record in study.environments.values():
        with contextlib.suppress(OSError):  # then `vrl verify` asks for the study file
            _mark(record).parent.mkdir(parents=True, exist_ok=True)
            _mark(record).touch()


def _mark(record: EnvironmentRecord) -> Path:
    return cache_folder("configured") / short(record.given)


@contextlib.asynccontextmanager
async def recorded_environment(
    run: Path, label: str, record: EnvironmentRecord, study: Study | None = None
) -> AsyncIterator[Environment]:
    """The environment, started. With `study`, it is that file's table of the same label."""
    with at(f"environments.{label}"):
        if study is None:
            environment = _as_recorded(record).ready()
        elif label in study.environments:
            environment = study.environments[label].environment.ready()
        else:
            raise ConfigError(f"{study.source} lacks it. {suggest(label, study.environments)}")
        await call(environment.start, RecordedArchive(run, label))
    try:
        yield environment
    finally:
        await call(environment.close)


def _as_recorded(record: EnvironmentRecord) -> Configured[Environment]:
    options = dict(record.given)
    name = options.pop("plugin")
    if not _mark(record).exists():
        for code in (each for each in (name, *options.values()) if _CODE.search(str(each))):
            raise ConfigError(
                f"replaying it would run {code}, which you have not run before. If you trust "
                "that code, name its study with --study."
            )
        programs = [key for key in record.plugin.neutral if shutil.which(str(options.get(key)))]
        options = {key: value for key, value in options.items() if key not in programs}
    try:
        return Configured.of(find("environment", name), options, Path())
    except ConfigError as error:
        raise ConfigError(f"{error} Or name a study that configures it, with --study.") from None
