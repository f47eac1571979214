"""`vrl plan`: what a study would do, what it will cost, and what it can detect."""

import itertools
from collections.abc import Iterator

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.inference.claims import ACROSS, Claim
from vrl_core.inference.power import ASSUMPTIONS, STREAM_ASSUMPTIONS
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.evidence.benchmarks import benchmarks
from vrl_core.runtime.evidence.evidence import Evidence
from vrl_core.runtime.evidence.history import StudyHistory
from vrl_core.runtime.resume.changes import incomparable
from vrl_core.runtime.run.continued import continued
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.runtime.store.reader import Tables
from vrl_core.runtime.store.records import ConditionRecord, Pair
from vrl_core.tools.plan import results
from vrl_core.tools.plan.detection import Detection
from vrl_core.tools.plan.learning import learning_notes
from vrl_core.tools.plan.pilot import FEWEST_PAIRS, Pilot
from vrl_core.tools.plan.results import Expected, Plan
from vrl_core.tools.plan.usage import PilotUsage
from vrl_core.tools.plan.worst_case import ASSUMED_CALLS, Most, advises, worst_case

DEFAULT_EFFECT = 0.1
BYTES_PER_CALL = 2000
"""What a call is taken to add to the run, where no pilot says otherwise."""


def plan(prepared: Prepared, run: Tables | None = None, effect: float | None = None) -> Plan:
    """`run` holds a pilot, or whatever else the study has played."""
    notes = []
    if run and (why := incomparable(run, prepared.record)):
        notes.append(f"The stored run is left out of this plan, since {why}")
        run = None
    if run:
        prepared = continued(prepared, run)
    record, evidence = prepared.record, _evidence(prepared, run)
    stored = {pair.id: pair.position for pair in run.pairs()} if run else {}
    pilots = {setting: Pilot.of(evidence, setting, stored) for setting in record.settings}
    notes += [
        f"{environment}/{model}: what has been played does not cover the families evenly, so it "
        "gives no forecast. A pilot needs more pairs than that, or a new --out."
        for (environment, model), pilot in pilots.items()
        if pilot.uneven
    ]
    detection = Detection(evidence, pilots)
    usage = None
    if run and all(
        len(each.played) >= min(FEWEST_PAIRS, len(each.planned)) for each in pilots.values()
    ):
        usage = PilotUsage(run, detection)
    most = {setting: worst_case(prepared, *setting) for setting in record.settings}
    whole = sum(most.values(), Most())
    effect = effect or (record.stopping.effect if record.stopping else DEFAULT_EFFECT)
    primary = list(evidence.groups.primary)
    cases_needed = detection.cases_needed(primary, effect)
    labels = evidence.claims.labels or tuple(evidence.claims.widest)
    across = [Claim(label, record.baseline, ACROSS) for label in labels]
    across = [claim for claim in across if claim in evidence.claims.every]
    learns = evidence.is_over_streams(*record.conditions)

    def setting_plan(environment: str, model: str) -> results.SettingPlan:
        cases = prepared.cases[environment]
        claims = [Claim.in_setting(label, record.baseline, environment, model) for label in labels]
        return results.SettingPlan(
            environment,
            model,
            cases=len(cases),
            families=len({case.family for case in cases} - {None}),
            unit=evidence.benchmarks[evidence.benchmark_of[environment]][1].unit,
            smallest_effect=detection.smallest_effect(claims),
            pilot_pairs=len(pilots[environment, model].played),
            expected=usage.expected((environment, model)) if usage else Expected(),
            most=most[environment, model],
        )

    return Plan(
        trials=record.trials,
        repeats=record.repeats,
        streams=record.repeats if learns else None,
        baseline=record.baseline,
        conditions={
            label: results.ConditionPlan(
                c.update.name,
                c.scheduler.name,
                c.actor.name,
                c.writer,
                c.extra_budget,
                c.match,
                _memory(c),
            )
            for label, c in record.conditions.items()
        },
        primary=list(evidence.claims.labels),
        stopping=record.stopping,
        settings=list(itertools.starmap(setting_plan, record.settings)),
        across_settings=results.AcrossPlan(detection.smallest_effect(across)) if across else None,
        smallest_effect=detection.smallest_effect(primary),
        effect=effect,
        cases_needed=cases_needed,
        effect_assumptions=ASSUMPTIONS + (STREAM_ASSUMPTIONS if learns else ""),
        expected=usage.expected() if usage else Expected(),
        cases_needed_cost_usd=usage.cost_of(cases_needed) if usage and cases_needed else None,
        expected_disk_bytes=usage.disk_bytes() if usage else None,
        most=whole,
        most_disk_bytes=whole.calls * BYTES_PER_CALL,
        caps=results.PlannedCaps(record.limits.tokens, record.limits.cost_usd),
        notes=list(dict.fromkeys([*notes, *_notes(prepared, evidence), *learning_notes(prepared)])),
        manifest=_manifest(prepared),
    )


def _memory(condition: ConditionRecord) -> str | None:
    if condition.memory is None:
        return None
    return condition.memory.plugin.name + (" (blank)" if condition.memory.blank else "")


def _evidence(prepared: Prepared, run: Tables | None) -> Evidence:
    """Return the evidence as it would stand at the start of the study's next session."""
    ids = run.pair_ids() if run else {}
    pairs = [
        Pair(
            ids.get(entry.key, -1 - position),
            *entry.key,
            entry.case.family,
            entry.ordinal,
            position,
        )
        for position, entry in enumerate(prepared.manifest)
    ]

    def identities(environment: str) -> list[tuple[object, ...]]:
        return [
            tuple(e.identity.values()) for e in prepared.manifest if e.environment == environment
        ]

    arms, history = (run.arms(), StudyHistory.of(run)) if run else ({}, StudyHistory())
    return Evidence(prepared.record, pairs, arms, history, benchmarks(prepared.record, identities))


def _manifest(prepared: Prepared) -> list[results.PairPlan]:
    record = prepared.record
    budgets = {
        environment: {
            label: results.PairBudget(each.trials, each.budgets[environment])
            for label, each in record.conditions.items()
        }
        for environment in record.environments
    }
    methods = list(record.conditions)
    return [
        results.PairPlan(
            entry.environment,
            entry.model,
            entry.case.id,
            entry.case.family,
            entry.repeat,
            entry.identity,
            entry.ordinal,
            budgets[entry.environment],
            methods,
        )
        for entry in prepared.manifest
    ]


def _notes(prepared: Prepared, evidence: Evidence) -> Iterator[str]:
    study, record = prepared.study, prepared.record
    for change in evidence.history.changes(record, evidence.families):
        yield f"Changed after results could be seen, and still counted: {change}."
    for label in study.environments:
        environment = prepared.environments[label]
        yield from (f"{label}: {note}" for note in record.environments[label].notes)
        fixed = environment.describe(prepared.cases[label][0]) is None
        for model in study.acting_models:
            forgetful = [
                c.label for c in study.conditions.values() if not advises(c) and c.trials > 1
            ]
            if fixed and forgetful and prepared.models[model].greedy:
                yield (
                    f"{label}/{model}: {forgetful[0]} cannot vary. At temperature 0 on a fixed "
                    "instance, each retry repeats the first trial, which flatters any method. "
                    "Remove `temperature`, or raise it."
                )
    for (one, a), (other, b) in itertools.combinations(record.conditions.items(), 2):
        if attrs.evolve(a, sweep=None) == attrs.evolve(b, sweep=None):
            yield f"{one} and {other} are the same condition."
    for label, condition in study.conditions.items():
        if condition.update.plugin.cls.calls_per_trial is None:
            yield f"{label}: its update is assumed to make at most {ASSUMED_CALLS} calls a trial."
    for label, backend in prepared.models.items():
        if not prepared.tariffs[label]:
            yield f"models.{label} has no known price. Add `price` to its table."
        if label == study.embedder and not study.needs_embedder:
            continue
        try:
            call_now(backend.check)
        except ConfigError as error:
            yield f"models.{label} cannot run yet: {error}"
