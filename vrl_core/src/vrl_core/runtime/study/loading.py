"""From a TOML file, or a mapping of the same shape, to a checked `Study`."""

import math
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import attrs

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.runtime.plugins import installs
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.files import read_text
from vrl_core.runtime.plugins.options import at, configure, options_of, split
from vrl_core.runtime.plugins.registry import Registry
from vrl_core.runtime.study import sweeps
from vrl_core.runtime.study.claims import check_claims
from vrl_core.runtime.study.keys import ConditionKeys, EnvironmentKeys, ModelKeys, StudyKeys
from vrl_core.runtime.study.learning import DEFAULT_EMBEDDER, EMBEDDER, STREAMS, check_learning
from vrl_core.runtime.study.no_model import NoModel
from vrl_core.runtime.study.study import (
    Condition,
    EnvironmentConfig,
    ModelConfig,
    Study,
    training_label,
)
from vrl_core.runtime.study.sweeps import Sweep

T = TypeVar("T")
Table = Mapping[str, Any]
StudySource = str | os.PathLike[str] | Table

DEFAULT_MODEL = "local"
DEFAULT_ACTOR = "react"


def load(source: StudySource) -> Study:
    """Read and check a study, and raise `ConfigError` for the first thing that is wrong."""
    if isinstance(source, Mapping):
        with at("the study"):
            return _Reader(Path.cwd()).study("the study", "study", source)
    path = Path(source)
    text = read_text(path)
    with at(path):
        try:
            table = tomllib.loads(text)
        except RecursionError:
            raise ConfigError("its values are nested too deeply. Flatten them.") from None
        except ValueError as error:
            raise ConfigError(f"it is not valid TOML: {error}. {_toml_cure(text, error)}") from None
        return _Reader(path.absolute().parent).study(str(path), path.stem, table)


def _toml_cure(text: str, error: Exception) -> str:
    if "\\" in str(error) or "hex value" in str(error):
        return "Write a Windows path with forward slashes, or in 'single quotes'."
    if any(quote in text for quote in "“”‘’"):
        return 'Replace curly quotes with straight ones (").'
    if "\xa0" in text:
        return "It holds non-breaking spaces, as text copied from a page does. Retype the spaces."
    return 'Each line there should read key = value, with text in "quotes" and true in lower case.'


class _Reader:
    """Reads the tables of one study. Paths in them are relative to `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.registry = Registry()
        self.keys = StudyKeys()
        self.models: dict[str, ModelConfig] = {}
        """Reading a condition's writer, or the embedder, adds a model here."""

    def study(self, source: str, name: str, table: Table) -> Study:
        self.keys = keys = configure(StudyKeys, table, folder=self.folder)
        if not keys.environments:
            raise ConfigError("it has no environment. Add a table such as [environments.miniwob].")
        if not keys.conditions:
            raise ConfigError("it has no condition. Add a table such as [conditions.retry].")
        environments = self.tables("environments", keys.environments, self.environment)
        self.models = self.tables("models", keys.models, self.model)
        conditions = self.tables("conditions", keys.conditions, self.condition)
        if not keys.models:
            defaults = self.tables("models", _default_models(conditions), self.model)
            self.models = defaults | self.models
        baseline = keys.baseline or next(iter(conditions))
        if baseline not in conditions:
            hint = suggest(baseline, conditions)
            raise ConfigError(f"baseline: there is no condition {baseline!r}. {hint}")
        memories = [each.memory for each in conditions.values() if each.memory]
        if memories and "repeats" not in table:
            keys = attrs.evolve(keys, repeats=STREAMS)
        with at("learning"), at("embedder"):
            given = keys.learning.embedder  # An Actor or an update can reach it by the endpoint.
            embedder = self.embedder(given, memories) if memories or given else None
        study = Study(
            source=source,
            folder=self.folder,
            name=name,
            keys=keys,
            environments=environments,
            models=self.models,
            conditions=conditions,
            baseline=baseline,
            embedder=embedder,
        )
        _check_study(study)
        return study

    def tables(
        self,
        section: str,
        tables: Mapping[str, Table],
        read: Callable[[str, str, Table, Sweep | None], T],
    ) -> dict[str, T]:
        """Read each table of a section, or each copy of a swept one, and return them by label.

        `read` takes the copy's label, the table's own name, its keys and its sweep.
        """
        found: dict[str, T] = {}
        for name, swept in tables.items():
            with at(f"{section}.{name}"):
                if not name.strip() or name.startswith("#") or not name.isprintable():
                    raise ConfigError("a label is printable text that does not start with '#'.")
                if numbers := [key for key in swept if key[:1].isdigit()]:
                    raise ConfigError(
                        f'a label with a dot needs quotes: [{section}."{name}.{numbers[0]}"].'
                    )
                for label, table, sweep in sweeps.expand(name, swept):
                    if label in found:
                        raise ConfigError(f"the label {label!r} is taken. Rename one table.")
                    found[label] = read(label, name, table, sweep)
        return found

    def plugin(self, kind: str, given: Any, default: str, *also: str) -> Configured[Any]:
        """Configure a plugin that is `given` as a name or a table, or else is named `default`.

        `also` holds the table's other keys, to suggest for a misspelt option.
        """
        options = dict(given) if isinstance(given, Mapping) else {"plugin": given}
        if "plugin" not in options and default not in self.registry.names(kind):
            for key in options:
                if get_close_matches(key.lower(), ["plugin"]):
                    raise ConfigError(f"there is no option {key!r}. Did you mean 'plugin'?")
        name = options.pop("plugin", None)
        if not isinstance(name, str | type | None):
            raise ConfigError(f"expected a plugin's name in quotes, or a table, not {name!r}.")
        try:
            plugin = self.registry.find(kind, name or default, self.folder)
        except ConfigError as error:
            key = "update" if kind == "update" else "plugin"
            if kind == "update" and not name and default in self.known("memory"):
                raise ConfigError(f'{default!r} is a memory. Add memory = "{default}".') from None
            hint = "" if name else f'\n  The label names the {kind} unless you add {key} = "...".'
            raise ConfigError(f"{error}{hint}") from None
        return Configured.of(plugin, options, self.folder, ("plugin", *also))

    def environment(
        self, label: str, name: str, table: Table, sweep: Sweep | None
    ) -> EnvironmentConfig:
        keys, rest = split(EnvironmentKeys, table, self.folder)
        plugin = self.plugin("environment", rest, name, *options_of(EnvironmentKeys))
        training = None
        if keys.train is not None:
            with at("train"):
                if fixed := keys.train.keys() & {"plugin", "train", "steps", "turns"}:
                    raise ConfigError(f"{min(fixed)}: training has the table's own. Remove it.")
                changed = {**table, **keys.train}
                del changed["train"]
                training = self.environment(training_label(label), name, changed, None)
        return EnvironmentConfig(label, plugin, keys, sweep, training)

    def model(self, label: str, name: str, table: Table, sweep: Sweep | None) -> ModelConfig:
        keys, rest = split(ModelKeys, table, self.folder)
        plugin = self.plugin("model", rest, name, *options_of(ModelKeys))
        return ModelConfig(label, plugin, keys, sweep)

    def condition(self, label: str, name: str, table: Table, sweep: Sweep | None) -> Condition:
        try:
            keys = configure(ConditionKeys, table, folder=self.folder)
        except ConfigError as error:
            inner = 'A plugin\'s own options go in its table: update = { plugin = "...", x = 1 }.'
            if "Choose from" in str(error):  # No key is like it, so it may be a plugin's.
                raise ConfigError(f"{error} {inner}") from None
            raise
        memory = None
        if keys.memory is not None:
            with at("memory"):
                memory = self.plugin("memory", keys.memory, name)
        update = self.default_update(name, table, keys, memory)
        parts = {}
        defaults = {"update": update, "scheduler": "always", "actor": DEFAULT_ACTOR}
        for kind, default in defaults.items():
            with at(kind):
                parts[kind] = self.plugin(kind, getattr(keys, kind), default)
        with at("writer"):
            writer = self.writer(label, keys.writer)
        trials = keys.trials or self.keys.trials
        return Condition(
            label, **parts, writer=writer, trials=trials, keys=keys, sweep=sweep, memory=memory
        )

    def default_update(
        self, name: str, table: Table, keys: ConditionKeys, memory: Configured[Any] | None
    ) -> str:
        """Return the update of a condition that names none.

        That is its label, unless the condition is about a memory, an Actor or a budget and its
        label is no update's name. It is then `retry`.
        """
        if memory:
            # `ace` names a memory as well as an update, and here it stands for the memory.
            if name != memory.plugin.name and name in self.known("update"):
                return name
            if keys.update is None:
                self.refuse_an_update_in(name, besides=memory.plugin.name)
            return "retry"
        compares_agents = keys.match or table.keys() & {"actor", "trials", "steps", "turns"}
        if not compares_agents or self.is_update(name):
            return name
        named = keys.update.get("plugin") if isinstance(keys.update, Mapping) else keys.update
        if not named:
            self.refuse_an_update_in(name, besides=keys.match or "")
        return "retry"

    def is_update(self, name: str) -> bool:
        """Tell whether a label names an update, installed or not, or comes close to one."""
        return bool(get_close_matches(name.lower(), self.known("update"), cutoff=0.8))

    def refuse_an_update_in(self, label: str, besides: str = "") -> None:
        """Refuse a label such as `reflexion-direct`, which would silently run as plain retry.

        The label may mention what is named in `besides`: its memory, or the condition that it
        matches.
        """
        words = [word for word in _words(label) if word not in _words(besides)]
        phrases = {
            "".join(words[start:end])
            for start in range(len(words))
            for end in range(start + 1, len(words) + 1)
        }
        conditions = self.keys.conditions.items()
        own = [name for name, table in conditions if table.get("update", "retry") != "retry"]
        for update in [*self.known("update"), *own]:
            spelt = "".join(_words(update))
            misspelt = len(spelt) > 5 and get_close_matches(spelt, phrases, cutoff=0.8)
            if update not in ("retry", label) and (spelt in phrases or misspelt):
                raise ConfigError(
                    f"its label mentions {update!r}, but it names no update. Add the `update` "
                    'that is meant or, for plain retry, update = "retry".'
                )

    def known(self, kind: str) -> list[str]:
        """Return the names of this kind of plugin: those installed, and vrl's own."""
        return [*self.registry.names(kind), *installs.known(kind)]

    def embedder(self, given: Any, memories: list[Configured[Any]]) -> str | None:
        """Return the embedder's label, or None if the default is neither installed nor needed."""
        if isinstance(given, str) and given in self.models and self.models[given].keys.writer_only:
            return given
        table = dict(given) if isinstance(given, Mapping) else {"plugin": given or "local"}
        if table.get("plugin") == "local" and not table.keys() & {"model", "folder"}:
            table["model"] = DEFAULT_EMBEDDER
        try:
            self.models[EMBEDDER] = self.model(
                EMBEDDER, "openai", {**table, "writer_only": True}, None
            )
        except ConfigError:
            if given is None and not any(each.plugin.cls.embeds for each in memories):
                return None
            raise
        return EMBEDDER

    def writer(self, condition: str, given: Any) -> str | None:
        """Return the label of a condition's writer, or None if that is the Actor's model."""
        if isinstance(given, Mapping):
            label = f"writer of {condition}"
            self.models[label] = self.model(label, "openai", {**given, "writer_only": True}, None)
            return label
        known = list(self.models) if self.keys.models else [DEFAULT_MODEL]
        if given is not None and str(given) not in known:
            raise ConfigError(f"there is no model {given!r}. {suggest(str(given), known)}")
        return None if given is None else str(given)


def _default_models(conditions: Mapping[str, Condition]) -> dict[str, Table]:
    if any(c.calls_setting_model or c.writer == DEFAULT_MODEL for c in conditions.values()):
        return {DEFAULT_MODEL: {}}
    return {"none": {"plugin": NoModel}}


def _words(label: str) -> list[str]:
    """Split `Vex2Direct` or `dc_cu-short` into words and numbers, in lower case."""
    plain = unicodedata.normalize("NFKC", label[:200])
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", plain)]


def _check_study(study: Study) -> None:
    """Check what depends on more than one table."""
    check_learning(study)
    if not study.acting_models:
        raise ConfigError("models: every one is writer_only. Add one for the Actor.")
    for condition in study.conditions.values():
        with at(f"conditions.{condition.label}"):
            _check_budget(study, condition)
        _check_actor(study, condition)
    check_claims(study)


def _check_actor(study: Study, condition: Condition) -> None:
    """Refuse a forgotten `actor`, whose effect would be put down to the condition's method."""
    baseline = study.conditions[study.baseline]
    has_method = (
        condition.keys.match
        or condition.memory != baseline.memory
        or condition.update != baseline.update
        or condition.scheduler != baseline.scheduler
    )
    if not has_method or condition.actor == baseline.actor:
        return
    if condition.keys.actor is None:
        unnamed, named = condition, baseline
    elif baseline.keys.actor is None and condition.memory:
        unnamed, named = baseline, condition
    else:
        return
    # A method cannot guide an Actor that calls no model, so there the two are meant to differ.
    if named.actor.plugin.cls.calls_model:
        raise ConfigError(
            f"conditions.{unnamed.label}: it names no actor, so it would be played by another "
            f"agent than {named.label!r}. Copy the `actor` of {named.label!r} into it or, if they "
            f'are meant to differ, add actor = "{DEFAULT_ACTOR}".'
        )


def _check_budget(study: Study, condition: Condition) -> None:
    """Refuse a condition that has more budget than the baseline, and does not declare it."""
    baseline, keys = study.conditions[study.baseline], condition.keys
    if condition is baseline and (keys.extra_budget or keys.match):
        raise ConfigError("the baseline cannot have extra budget. Name another `baseline`.")
    if keys.match:
        others = [label for label, other in study.conditions.items() if not other.keys.match]
        if keys.match not in others:
            hint = suggest(keys.match, others)
            raise ConfigError(f"match: there is no condition {keys.match!r} to match. {hint}")
    if keys.extra_budget:
        return
    for environment in study.environments.values():
        own, base = condition.budget(environment), baseline.budget(environment)
        for key, more, less in (
            ("trials", condition.trials, baseline.trials),
            ("steps", own.steps, base.steps),
            ("turns", own.turns or math.inf, base.turns or math.inf),
        ):
            if more > less:
                raise ConfigError(
                    f"{key}: it has {more} where the baseline {baseline.label!r} has {less}. "
                    "Give both the same, or add `extra_budget = true` to have it reported apart."
                )
