"""Starts each environment and model once, when it is first needed, and closes them all."""

import contextlib
import warnings
from collections.abc import Iterable, Mapping
from typing import Self

from vrl_core.contract.archive import MemoryArchive
from vrl_core.contract.errors import ConfigError, Halt
from vrl_core.contract.specs import Environment, Model
from vrl_core.protocol.deadlines import NO_DEADLINE, deadline
from vrl_core.protocol.faults import PluginFault, plugins_error
from vrl_core.protocol.threads import call
from vrl_core.runtime.plugins.secrets import Secrets
from vrl_core.runtime.store.writer import Store

CLOSING_SECONDS = 60


class StoredArchive(MemoryArchive):
    """An environment's archive, kept in the run."""

    def __init__(self, store: Store, environment: str) -> None:
        super().__init__()
        self._store, self._environment = store, environment

    def load(self, key: str) -> str | None:
        return self._store.archived(self._environment, key)

    def save(self, key: str, text: str) -> None:
        self._store.archive(self._environment, key, text)


class Lifetimes:
    """Use it in an `async with` block. `source` is the study's file, for error messages."""

    def __init__(
        self, environments: Mapping[str, Environment], store: Store, source: str, secrets: Secrets
    ) -> None:
        self._environments, self._store = environments, store
        self._source, self._secrets = source, secrets
        self._started: set[str] = set()
        self._closers = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._closers.aclose()

    async def start_environments(self, labels: Iterable[str]) -> None:
        for label in dict.fromkeys(labels):
            archive = StoredArchive(self._store, label)
            await self._start(f"environments.{label}", self._environments[label], archive)

    async def start_models(self, models: Mapping[str, Model]) -> None:
        for label, model in models.items():
            await self._start(f"models.{label}", model)

    async def _start(self, table: str, plugin: Environment | Model, *arguments: object) -> None:
        if table in self._started:
            return
        self._started.add(table)
        self._closers.push_async_callback(self._close, table, plugin)
        try:
            async with deadline(NO_DEADLINE):
                await call(plugin.start, *arguments)
        except BaseException as raised:
            fault = PluginFault(plugins_error(raised))
            message = self._secrets.redact(f"{table}: {fault}")
            if isinstance(fault.cause, ConfigError):
                raise ConfigError(f"{self._source}: {message}") from None
            raise Halt(message) from None

    async def _close(self, table: str, plugin: Environment | Model) -> None:
        try:
            async with deadline(CLOSING_SECONDS):
                await call(plugin.close)
        except Exception as error:  # A poor clean-up changes no result.
            message = self._secrets.redact(f"{table} could not be closed: {error!r}")
            warnings.warn(message, stacklevel=1)
