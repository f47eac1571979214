"""Analyses a study that vrl played, from its run or from a table that was exported from it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import shorten

import attrs
import numpy as np

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.inference.intervals import Mask
from vrl_core.runtime.evidence.evidence import Evidence
from vrl_core.runtime.evidence.history import same_analysis
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.store.records import ArmRecord, Pair, StudyRecord
from vrl_core.runtime.store.tallies import Rows
from vrl_core.runtime.study.claims import check_primary
from vrl_core.tools.report.analysis import treatments
from vrl_core.tools.report.analysis.choices import Choices
from vrl_core.tools.report.analysis.design import Design
from vrl_core.tools.report.analysis.outcomes import NEVER, UNFINISHED, Outcomes, Setting
from vrl_core.tools.report.analysis.pilots import without_comparisons
from vrl_core.tools.report.analysis.recorded import Recorded
from vrl_core.tools.report.analysis.summary import analysed_pairs, summarise
from vrl_core.tools.report.analysis.usage import cost_of
from vrl_core.tools.report.analysis.verifier import Labels
from vrl_core.tools.report.results.spending import Cost
from vrl_core.tools.report.results.study import (
    ConditionResult,
    ExportedDetails,
    Results,
    RunDetails,
    SettingDetails,
    SettingResult,
)
from vrl_core.tools.report.sources.source import Source

_NO_TRIALS = np.zeros(0, [("trial", "i8"), ("session", "i8")])


class StudyAnalysis:
    """The analysis of one source under the report's options."""

    def __init__(self, source: Source, choices: Choices) -> None:
        study = source.study
        self._source = source
        self.baseline = study.baseline if choices.baseline is None else choices.baseline
        self._cut = _cut(study, self.baseline, choices.trials)
        self._asked = _as_asked(study, self.baseline, choices)
        self.recorded = Recorded(source, self._cut) if source.recording else None

        as_run = self._evidence = _evidence(source, study)
        if not same_analysis(self._asked, study, as_run.families):
            self._evidence = _evidence(source, attrs.evolve(self._asked, stopping=None))
        evidence = self._evidence
        as_planned = study.stopping is None or (evidence is as_run and not self._cut)
        method = _method(study, choices)
        self._design = Design(evidence.claims, evidence.groups, method, evidence, as_planned)

        self.pairs = list(source.planned().values())
        settings = [_setting(source, self._asked, pairs, self._cut) for pairs in self.pairs]
        if self.recorded:
            settings = self.recorded.judged(settings)
        self.settings = [
            _on_prefix(_with_judgements(setting, source, self._cut), pairs, evidence, as_run)
            for setting, pairs in zip(settings, self.pairs, strict=True)
        ]

    def results(self, labels: Path | None = None) -> Results:
        """`labels` is a table to score verifiers against."""
        source, evidence = self._source, self._evidence
        truths = Labels.read(labels) if labels else None
        unplayed = "not reached yet" if not source.parts else "played in none of the runs"
        results = summarise(source.study.name, self.settings, self._design, unplayed)
        settings = [
            self._with_details(*each, truths)
            for each in zip(results.settings, self.settings, self.pairs, strict=True)
        ]
        sessions = list(source.sessions.values())
        run = RunDetails(
            cut_at=self._cut,
            conditions=treatments.describe(
                source.study, self.baseline, sessions, source.history, self._played()
            ),
            labels=truths.summary() if truths else None,
            ledger=self.recorded.ledger() if self.recorded else None,
            sessions=sessions,
            servers=source.recording.servers if source.recording else {},
            pilot=evidence.is_pilot,
            changes=list(dict.fromkeys(evidence.history.changes(self._asked, evidence.families))),
        )
        notes = [*source.notes, *self._beyond_a_table(settings)]
        results = attrs.evolve(results, settings=settings, run=run, notes=notes)
        return without_comparisons(results) if run.pilot else results

    def _with_details(
        self, result: SettingResult, setting: Setting, pairs: Sequence[Pair], truths: Labels | None
    ) -> SettingResult:
        analysed = analysed_pairs(setting, self.baseline)

        def detailed(label: str, condition: ConditionResult) -> ConditionResult:
            own = analysed[label]
            if not np.array_equal(own, analysed[self.baseline]):
                baseline_cost = self._cost(setting, self.baseline, own, pairs)
                condition = attrs.evolve(condition, baseline_cost=baseline_cost)
            if self.recorded:
                details = self.recorded.details(setting, label, self.baseline, own, truths)
                return attrs.evolve(condition, run=details)
            cost = self._cost(setting, label, own, pairs)
            return attrs.evolve(condition, exported=ExportedDetails(cost) if cost else None)

        sweeps = treatments.sweeps(self._source.study, setting, result)
        return attrs.evolve(
            result,
            conditions={k: detailed(k, each) for k, each in result.conditions.items()},
            other_budgets={k: detailed(k, each) for k, each in result.other_budgets.items()},
            run=SettingDetails(_notes(self._source, pairs[0].environment, pairs[0].model), sweeps),
        )

    def _cost(
        self, setting: Setting, label: str, among: Mask, pairs: Sequence[Pair]
    ) -> Cost | None:
        """Return what a condition used on some of a setting's `pairs`, if that is known."""
        if self.recorded:
            return self.recorded.cost(setting, label, among)
        usage = [self._source.usage.get((pair.id, label)) for pair in pairs]
        return None if self._cut else cost_of(setting, label, among, usage)

    def _played(self) -> Mapping[str, Sequence[Rows]]:
        """Return the number and the session of each condition's trials."""
        labels, recorded = self._source.study.conditions, self.recorded
        if recorded is None:
            return dict.fromkeys(labels, (_NO_TRIALS,))
        played = defaultdict(list)
        for setting in self.settings:
            for label in setting.outcomes:
                played[label].append(recorded.trials(setting, label)[["trial", "session"]])
        return played

    def _beyond_a_table(self, settings: Sequence[SettingResult]) -> list[str]:
        """Say what a report on tables cannot tell."""
        if self.recorded:
            return []
        notes = [
            "A table has no trials or calls. Mishaps, scores, what memories did, and the total "
            "that was paid are only in the report on the run."
        ]
        conditions = (each for setting in settings for each in setting.all_conditions.items())
        if unknown := dict.fromkeys(label for label, each in conditions if not each.cost):
            why = "the rows do not all say what was used"
            if self._cut:
                why = f"the rows do not say what was used by trial {self._cut}"
            notes.append(f"The cost of {', '.join(unknown)} is left out where {why}.")
        return notes


def _evidence(source: Source, study: StudyRecord) -> Evidence:
    in_order = sorted(source.pairs, key=lambda pair: pair.position)
    return Evidence(study, in_order, source.arms, source.history, source.benchmark_of)


def _cut(study: StudyRecord, baseline: str, trials: int | None) -> int | None:
    """Return the trial after which everything is ignored, if the report is to stop early."""
    if baseline not in study.conditions:
        hint = suggest(baseline, study.conditions)
        raise ConfigError(f"--baseline: the run has no condition {baseline!r}. {hint}")
    most = study.conditions[baseline].trials
    if trials and trials < most and any(each.learns for each in study.conditions.values()):
        raise ConfigError(
            "--trials: a memory has learnt from the later trials, so they cannot be ignored. Read "
            "SR by trial in the full report."
        )
    if trials and trials > most:
        raise ConfigError(f"--trials: the run gave {baseline} {most}. Choose that many or fewer.")
    return trials if trials != most else None


def _as_asked(study: StudyRecord, baseline: str, choices: Choices) -> StudyRecord:
    """Return the study as if it had been written with the report's options."""
    with at("--primary"):
        check_primary(choices.primary, study.conditions, baseline)
    primary = choices.primary or study.primary
    if primary and baseline in primary:
        primary = tuple(label for label in primary if label != baseline) or None
    return attrs.evolve(study, baseline=baseline, primary=primary, unit=choices.unit or study.unit)


def _method(study: StudyRecord, choices: Choices) -> str:
    """Return the kind of interval, if it suits the study."""
    method = choices.interval or study.interval
    if method == "bootstrap" and study.stopping:
        raise ConfigError(
            "--interval: the run has a stopping rule, and the bootstrap is too narrow where a "
            "comparison stops. Leave the option out."
        )
    if method == "bootstrap" and any(each.learns for each in study.conditions.values()):
        raise ConfigError(
            "--interval: the bootstrap is far too narrow on a few streams. Leave the option out."
        )
    return method


def _setting(source: Source, study: StudyRecord, pairs: Sequence[Pair], cut: int | None) -> Setting:
    environment, model = pairs[0].environment, pairs[0].model
    outcomes = {}
    for label, condition in study.conditions_in(environment, model).items():
        arms = [source.arms.get((pair.id, label)) for pair in pairs]
        outcomes[label] = Outcomes(
            first=np.array(list(map(_first_success, arms)), np.intp),
            trials=min(condition.trials, cut or NEVER),
            reasons={n: arm.unfinished for n, arm in enumerate(arms) if arm and arm.unfinished},
            start=condition.first[environment],
            budget=condition.budget_in(environment),
            match=None if cut else condition.match,
            learns=condition.learns,
        )
    cases, families, repeats = zip(*((p.case, p.family, p.repeat) for p in pairs), strict=True)
    return Setting(
        environment, model, cases, families, repeats, outcomes, study.recipe(environment, model)
    )


def _first_success(arm: ArmRecord | None) -> int:
    if arm is None or arm.unfinished is not None:
        return UNFINISHED
    return arm.first_success or NEVER


def _with_judgements(setting: Setting, source: Source, cut: int | None) -> Setting:
    """Add what was concluded before the outcomes were exported, or joined with others."""
    outcomes = dict(setting.outcomes)
    for label, own in setting.outcomes.items():
        if known := source.judgements.get((setting.environment or "", setting.model or "", label)):
            outcomes[label] = attrs.evolve(
                own,
                trials=own.trials if cut else max(own.trials, known.trials),
                fault=own.fault or known.fault,
                withheld=known.withheld,
            )
    return attrs.evolve(setting, outcomes=outcomes)


def _on_prefix(
    setting: Setting, pairs: Sequence[Pair], evidence: Evidence, as_run: Evidence
) -> Setting:
    """Keep only the outcomes that may be analysed. `as_run` knows what the run still owes."""
    positions = np.array([evidence.position_of[pair.id] for pair in pairs], np.intp)
    baseline = evidence.study.baseline
    rivals = [label for label in setting.outcomes if label != baseline]
    prefixes = {label: evidence.prefix(label)[positions] for label in rivals or [baseline]}
    prefixes[baseline] = np.any(list(prefixes.values()), axis=0)
    outcomes = {}
    for label, own in setting.outcomes.items():
        left = ~own.finished & (positions < as_run.needed(label))
        outcomes[label] = attrs.evolve(own, left=left).within(prefixes[label])
    return attrs.evolve(
        setting,
        outcomes=outcomes,
        benchmark=evidence.benchmark_of[pairs[0].environment],
        asked_unit=evidence.study.unit,
        positions=positions,
    )


def _notes(source: Source, environment: str, model: str) -> list[str]:
    """Return what a setting's environment and model want a reader of their results to know."""
    notes = list(source.study.environments[environment].notes)
    for service, served in source.services.get(environment, {}).items():
        names = ", and then ".join(shorten(each, 300) for each in served)
        changed = " changed within the run, so its results mix" if len(served) > 1 else ""
        notes.append(f"The {service} of {environment}{changed}: {names}")
    if caveat := source.study.models[model].plugin.caveat:
        notes.append(caveat)
    return notes
