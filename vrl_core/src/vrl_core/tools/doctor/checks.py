"""`vrl doctor`: what is installed, and whether a study's parts work, cheapest check first."""

import asyncio
import tempfile
from collections.abc import Iterator

import attrs

from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.protocol.threads import call, call_now
from vrl_core.runtime.plugins import installs
from vrl_core.runtime.plugins.options import options_of
from vrl_core.runtime.plugins.registry import Registered, Registry
from vrl_core.runtime.run.prepared import Prepared, prepare
from vrl_core.runtime.run.run import run
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.study.keys import StudyKeys
from vrl_core.runtime.study.study import Study
from vrl_core.tools.doctor.server import Check, check_server

TRIED_STEPS = 5
CALL_SECONDS = 60


def check_plugins() -> Iterator[Check]:
    registry = Registry()
    yield "ok", f"{len(registry.claims)} plugins are installed"
    yield from (("FAILED", f"a plugin does not load: {problem}") for problem in registry.broken)
    yield from (("FAILED", conflict) for conflict in registry.conflicts())


def check_defaults() -> Iterator[Check]:
    """Each environment and model as it comes. One that nobody needs is not a failure."""
    registry = Registry()
    for (kind, name), (plugin, *_) in sorted(registry.claims.items()):
        if kind in ("environment", "model"):
            try:
                yield "ok", f"{kind} {name}: {_readiness(plugin)}"
            except Exception as error:
                yield "note", f"{kind} {name}: {error}"


def _readiness(plugin: Registered) -> str:
    installs.require(plugin.kind, plugin.name, plugin.cls.requires)
    if any(field.default is attrs.NOTHING for field in options_of(plugin.cls).values()):
        return "installed"
    call_now(plugin.cls().check)
    return "ready"


def check_study(study: Study) -> Iterator[Check]:
    prepared = prepare(study)
    yield "ok", f"{study.source} is valid"
    for label, cases in prepared.cases.items():
        yield "ok", f"environments.{label}: its data and programs are there; {len(cases):,} cases"
    working = True
    for label in prepared.models:
        if study.is_idle(label):
            continue
        if label == study.embedder:
            checks = [asyncio.run(_embeds(prepared, label))] if study.needs_embedder else []
        else:
            checks = asyncio.run(check_server(prepared, label))
        working &= all(status != "FAILED" for status, _ in checks)
        yield from checks
    for label in study.environments if working else ():
        yield _one_case(study, label)


async def _embeds(prepared: Prepared, label: str) -> Check:
    model = prepared.models[label]
    try:
        await call(model.start)
        (vector,) = (await call(model.embed, ["Is this working?"])).vectors
    except (ConfigError, Halt, Outage) as fault:
        return "FAILED", prepared.secrets.redact(f"{label}: {fault}")
    finally:
        await call(model.close)
    return "ok", f"{label}: it gives vectors of {len(vector):,} numbers"


def _one_case(study: Study, label: str) -> Check:
    """A few steps of the baseline's first trial, in a run that is thrown away."""
    environment, baseline = study.environments[label], study.conditions[study.baseline]
    steps = min(TRIED_STEPS, baseline.budget(environment).steps)
    limits = attrs.evolve(study.keys.limits, outage_seconds=CALL_SECONDS)
    model = study.acting_models[0]
    keys = attrs.evolve(baseline.keys, steps=steps)
    small = attrs.evolve(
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
    with tempfile.TemporaryDirectory() as folder:
        result = run(small, folder, progress=False)
        if problems := [*result.unfinished, *result.errors, *filter(None, [result.stopped])]:
            return "FAILED", f"environments.{label}: {problems[0]}"
        with Run(folder) as stored:
            (pair,) = stored.pairs()
            taken = stored.history(pair, baseline.label)[0].played.steps
    valid = sum(step.valid for step in taken)
    text = (
        f"environments.{label}: {model} played {pair.case}; {valid} of {len(taken)} actions valid"
    )
    return "ok" if valid else "note", text
