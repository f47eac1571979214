"""Works out what a study would do, what it will cost, and what it can detect."""

from collections.abc import Iterator

from vrl_core.inference.claims import ACROSS, Claim
from vrl_core.inference.power import assumptions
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
from vrl_core.tools.plan.notes import study_notes
from vrl_core.tools.plan.pilot import Pilot
from vrl_core.tools.plan.results import Expected, Plan
from vrl_core.tools.plan.usage import PilotUsage
from vrl_core.tools.plan.worst_case import Most, worst_case

DEFAULT_EFFECT = 0.1
BYTES_PER_CALL = 2000
"""What a call is taken to add to the run, where no pilot says otherwise."""


def plan(prepared: Prepared, run: Tables | None = None, effect: float | None = None) -> Plan:
    """Plan a study. `run` holds its pilot, or whatever else it has played so far."""
    notes = []
    if run and (why := incomparable(run, prepared.record)):
        notes.append(f"The stored run is left out of this plan, since {why}")
        run = None
    if run:
        prepared = continued(prepared, run)
    planner = _Planner(prepared, run)
    if effect is None:
        stopping = prepared.record.stopping
        effect = stopping.effect if stopping else DEFAULT_EFFECT
    return planner.plan(effect, notes)


class _Planner:
    def __init__(self, prepared: Prepared, run: Tables | None) -> None:
        self._prepared, self._record = prepared, prepared.record
        self._evidence = evidence = _evidence(prepared, run)
        stored = {pair.id: pair.position for pair in run.pairs()} if run else {}
        settings = prepared.record.settings
        self._pilots = {setting: Pilot.of(evidence, setting, stored) for setting in settings}
        self._most = {setting: worst_case(prepared, *setting) for setting in settings}
        self._detection = Detection(evidence, self._pilots)
        self._usage = None
        if run and all(pilot.can_forecast for pilot in self._pilots.values()):
            self._usage = PilotUsage(run, self._detection)
        self._methods = evidence.claims.labels or tuple(evidence.claims.widest)
        """The primary conditions or, if there are none, all but the baseline."""

    def plan(self, effect: float, notes: list[str]) -> Plan:
        record, evidence, usage = self._record, self._evidence, self._usage
        primary = list(evidence.groups.primary)
        cases_needed = self._detection.cases_needed(primary, effect)
        has_streams = evidence.is_over_streams(*record.conditions)
        most = sum(self._most.values(), Most())
        notes = [*notes, *self._pilot_notes(), *study_notes(self._prepared, evidence)]
        return Plan(
            trials=record.trials,
            repeats=record.repeats,
            streams=record.repeats if has_streams else None,
            baseline=record.baseline,
            conditions={label: _condition(each) for label, each in record.conditions.items()},
            primary=list(evidence.claims.labels),
            stopping=record.stopping,
            settings=[self._setting(*setting) for setting in record.settings],
            across_settings=self._across_settings(),
            smallest_effect=self._detection.smallest_effect(primary),
            effect=effect,
            cases_needed=cases_needed,
            effect_assumptions=assumptions(has_streams),
            expected=usage.expected() if usage else Expected(),
            cases_needed_cost_usd=usage.cost_of(cases_needed) if usage and cases_needed else None,
            expected_disk_bytes=usage.disk_bytes() if usage else None,
            most=most,
            most_disk_bytes=most.calls * BYTES_PER_CALL,
            caps=results.PlannedCaps(record.limits.tokens, record.limits.cost_usd),
            notes=list(dict.fromkeys(notes)),
            manifest=_manifest(self._prepared),
        )

    def _setting(self, environment: str, model: str) -> results.SettingPlan:
        cases, baseline = self._prepared.cases[environment], self._record.baseline
        claims = [Claim.in_setting(label, baseline, environment, model) for label in self._methods]
        _, units = self._evidence.benchmarks[self._evidence.benchmark_of[environment]]
        return results.SettingPlan(
            environment,
            model,
            cases=len(cases),
            families=len({case.family for case in cases} - {None}),
            unit=units.unit,
            smallest_effect=self._detection.smallest_effect(claims),
            pilot_pairs=len(self._pilots[environment, model].played),
            expected=self._usage.expected((environment, model)) if self._usage else Expected(),
            most=self._most[environment, model],
        )

    def _across_settings(self) -> results.AcrossPlan | None:
        claims = [Claim(label, self._record.baseline, ACROSS) for label in self._methods]
        made = [claim for claim in claims if claim in self._evidence.claims.every]
        return results.AcrossPlan(self._detection.smallest_effect(made)) if made else None

    def _pilot_notes(self) -> Iterator[str]:
        for (environment, model), pilot in self._pilots.items():
            if pilot.uneven:
                yield (
                    f"{environment}/{model}: what has been played does not cover the families "
                    "evenly, so it gives no forecast. Run a longer pilot, or one in a new --out."
                )


def _condition(condition: ConditionRecord) -> results.ConditionPlan:
    memory = None
    if condition.memory:
        name = condition.memory.plugin.name
        memory = f"{name} (blank)" if condition.memory.blank else name
    return results.ConditionPlan(
        update=condition.update.name,
        scheduler=condition.scheduler.name,
        actor=condition.actor.name,
        writer=condition.writer,
        extra_budget=condition.extra_budget,
        match=condition.match,
        memory=memory,
    )


def _evidence(prepared: Prepared, run: Tables | None) -> Evidence:
    """Return the evidence as it would stand at the start of the study's next session."""
    ids = run.pair_ids() if run else {}
    pairs = []
    for position, entry in enumerate(prepared.manifest):
        pair_id = ids.get(entry.key, -1 - position)  # A pair that is not stored yet has no id.
        family, place = entry.case.family, entry.stream_position
        pairs.append(Pair(pair_id, *entry.key, family, entry.ordinal, position, place))

    def identities(environment: str) -> list[tuple[object, ...]]:
        entries = [entry for entry in prepared.manifest if entry.environment == environment]
        return [tuple(entry.identity.values()) for entry in entries]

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
