"""Checks what is installed, and whether a study's parts work. The cheapest checks come first."""

import asyncio
import tempfile
from collections.abc import Iterator

import attrs

from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.contract.transcripts import clip
from vrl_core.protocol.threads import call, call_now
from vrl_core.runtime.plugins import installs
from vrl_core.runtime.plugins.options import options_of
from vrl_core.runtime.plugins.registry import Registered, Registry
from vrl_core.runtime.run.prepared import Prepared, prepare
from vrl_core.runtime.run.run import run
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.study.keys import StudyKeys
from vrl_core.runtime.study.study import Study
from vrl_core.tools.doctor.diagnosis import Diagnosis, failed, note, ok
from vrl_core.tools.doctor.server import check_server

TRIED_STEPS = 5
CALL_SECONDS = 60
QUOTED_CHARS = 200


def check_plugins() -> Iterator[Diagnosis]:
    registry = Registry()
    yield ok(f"{len(registry.claims)} plugins are installed")
    for problem in registry.broken:
        yield failed(f"a plugin does not load: {problem}")
    for conflict in registry.conflicts():
        yield failed(conflict)


def check_defaults() -> Iterator[Diagnosis]:
    """Try each environment and model with its default options. One that is not ready is a note."""
    registry = Registry()
    for (kind, name), (plugin, *_) in sorted(registry.claims.items()):
        if kind in ("environment", "model"):
            try:
                yield ok(f"{kind} {name}: {_readiness(plugin)}")
            except Exception as error:
                yield note(f"{kind} {name}: {error}")


def _readiness(plugin: Registered) -> str:
    installs.require(plugin.kind, plugin.name, plugin.cls.requires)
    if any(field.default is attrs.NOTHING for field in options_of(plugin.cls).values()):
        return "installed"
    call_now(plugin.cls().check)
    return "ready"


def check_study(study: Study) -> Iterator[Diagnosis]:
    prepared = prepare(study)
    yield ok(f"{study.source} is valid")
    for label, cases in prepared.cases.items():
        yield ok(f"environments.{label}: its data and programs are there; {len(cases):,} cases")
    models_work = True
    for label in prepared.models:
        for diagnosis in _check_model(prepared, label):
            yield diagnosis
            if diagnosis.has_failed:
                models_work = False
    if models_work:
        for label in study.environments:
            yield _one_case(study, label)


def _check_model(prepared: Prepared, label: str) -> list[Diagnosis]:
    study = prepared.study
    if study.is_idle(label):
        return []
    if label == study.embedder:
        return [asyncio.run(_embeds(prepared, label))] if study.needs_embedder else []
    return asyncio.run(check_server(prepared, label))


async def _embeds(prepared: Prepared, label: str) -> Diagnosis:
    model = prepared.models[label]
    try:
        await call(model.start)
        (vector,) = (await call(model.embed, ["Is this working?"])).vectors
    except (ConfigError, Halt, Outage) as fault:
        return failed(prepared.secrets.redact(f"{label}: {fault}"))
    finally:
        await call(model.close)
    return ok(f"{label}: it gives vectors of {len(vector):,} numbers")


def _one_case(study: Study, label: str) -> Diagnosis:
    """Play a few steps of the baseline's first trial, in a run that is thrown away."""
    small = _smallest_study(study, label)
    with tempfile.TemporaryDirectory() as folder:
        result = run(small, folder, progress=False)
        if problems := [*result.unfinished, *result.errors, *filter(None, [result.stopped])]:
            return failed(f"environments.{label}: {problems[0]}")
        with Run(folder) as stored:
            (pair,) = stored.pairs()
            taken = stored.history(pair, study.baseline)[0].played.steps
    valid = sum(step.valid for step in taken)
    text = f"{study.acting_models[0]} played {pair.case}; {valid} of {len(taken)} actions valid"
    if taken and not valid:
        action, answer = (
            clip(each, QUOTED_CHARS) for each in (taken[0].action, taken[0].observation)
        )
        text += f". The first was {action!r}, and the answer to it was {answer!r}"
    return Diagnosis("ok" if valid else "note", f"environments.{label}: {text}")


def _smallest_study(study: Study, label: str) -> Study:
    """Cut a study down to one short trial of the baseline, in the environment `label`."""
    environment, baseline = study.environments[label], study.conditions[study.baseline]
    steps = min(TRIED_STEPS, baseline.budget(environment).steps)
    limits = attrs.evolve(study.keys.limits, outage_seconds=CALL_SECONDS)
    model = study.acting_models[0]
    keys = attrs.evolve(baseline.keys, steps=steps)
    return attrs.evolve(
        study,
        keys=StudyKeys(trials=1, seed=study.keys.seed, limits=limits),
        environments={
            label: attrs.evolve(environment, keys=attrs.evolve(environment.keys, limit=1))
        },
        models={model: study.models[model]},
        conditions={
            baseline.label: attrs.evolve(baseline, trials=1, writer=None, keys=keys, memory=None)
        },
        embedder=None,
    )
