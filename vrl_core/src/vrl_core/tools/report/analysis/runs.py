"""Analyses a run: its outcomes, and all that it recorded about how they came about."""

import itertools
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
from vrl_core.runtime.store import tallies
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import ArmRecord, Pair, StudyRecord
from vrl_core.runtime.store.servers import servers
from vrl_core.runtime.store.tallies import Rows
from vrl_core.runtime.study.claims import check_primary
from vrl_core.tools.report.analysis import effort, treatments
from vrl_core.tools.report.analysis.choices import Choices
from vrl_core.tools.report.analysis.design import Design
from vrl_core.tools.report.analysis.faults import with_faults
from vrl_core.tools.report.analysis.learning import Memories
from vrl_core.tools.report.analysis.ledger import ledger
from vrl_core.tools.report.analysis.novelty import novelty
from vrl_core.tools.report.analysis.outcomes import (
    NEVER,
    UNFINISHED,
    Outcomes,
    Setting,
    grouped,
)
from vrl_core.tools.report.analysis.pilots import without_comparisons
from vrl_core.tools.report.analysis.summary import analysed_pairs, summarise
from vrl_core.tools.report.analysis.verifier import Labels, score_verifier
from vrl_core.tools.report.results.details import ConditionDetails
from vrl_core.tools.report.results.study import (
    ConditionResult,
    Results,
    RunDetails,
    SettingDetails,
    SettingResult,
)


class _Index:
    """Finds the rows of a condition in a setting, with their pairs numbered as in that setting."""

    def __init__(self, rows: Rows, planned: Sequence[Sequence[Pair]], cut: int | None) -> None:
        setting_of = {
            pair.id: (pair.environment, pair.model) for pairs in planned for pair in pairs
        }
        place_of = {pair.id: place for pairs in planned for place, pair in enumerate(pairs)}
        pairs = rows["pair"].tolist()
        self._rows = rows
        self._last_trial = cut or NEVER
        self._places = np.array([place_of.get(pair, -1) for pair in pairs], np.intp)
        self._found = grouped(zip(map(setting_of.get, pairs), rows["arm"].tolist(), strict=True))

    def of(self, setting: Setting, label: str) -> Rows:
        """Return the rows by pair and then by trial, including those of the first trial."""
        key = (setting.environment or "", setting.model or "")
        first_trial = setting.outcomes[label].start or ""
        found = np.array(self._found[key, first_trial] + self._found[key, label], np.intp)
        found = found[self._rows["trial"][found] <= self._last_trial]
        found = found[np.lexsort((self._rows["trial"][found], self._places[found]))]
        rows = self._rows.take(found)
        rows["pair"] = self._places[found]
        return rows


def analyse_run(run: Run, choices: Choices, labels: Path | None) -> Results:
    study = run.study
    baseline = study.baseline if choices.baseline is None else choices.baseline
    cut = _cut(study, baseline, choices.trials)
    truths = Labels.read(labels) if labels else None
    planned = _planned(run)
    all_calls, arms, sessions = tallies.calls(run), run.arms(), run.sessions()
    all_trials = tallies.trials(run)
    used_calls = all_calls.compress(~(all_calls["redone"] | all_calls["void"]))
    memories = None
    if study.has_memory:
        taught = run.streams.lessons(), run.streams.rebuilt()
        memories = Memories(study, planned, run.streams.training_pairs(), all_trials, *taught)
    played = _Index(all_trials, planned, cut)
    called = _Index(memories.with_training(used_calls) if memories else used_calls, planned, cut)

    settings = [_with_matched_trials(_setting(study, p, arms, cut), played) for p in planned]
    settings = with_faults(settings, played.of)
    if memories:
        settings = [memories.with_faults(setting, played.of) for setting in settings]
    recorded = Evidence.of(run, study, arms)
    asked = _as_asked(study, baseline, choices)
    evidence = recorded
    if not same_analysis(asked, study, recorded.families):
        evidence = Evidence.of(run, attrs.evolve(asked, stopping=None), arms)
    as_planned = study.stopping is None or (evidence is recorded and not cut)
    method = choices.interval or study.interval
    if study.stopping and method == "bootstrap":
        raise ConfigError(
            "--interval: the run has a stopping rule, and the bootstrap is too narrow where a "
            "comparison stops. Leave the option out."
        )
    if method == "bootstrap" and any(each.learns for each in study.conditions.values()):
        raise ConfigError(
            "--interval: the bootstrap is far too narrow on a few streams. Leave the option out."
        )
    design = Design(evidence.claims, evidence.groups, method, evidence, as_planned)
    settings = [
        _on_prefix(s, pairs, evidence, recorded) for s, pairs in zip(settings, planned, strict=True)
    ]
    results = summarise(study.name, settings, design, "not reached yet")

    detailed = []
    for setting, result in zip(settings, results.settings, strict=True):
        details = {}
        for label, pairs in analysed_pairs(setting, baseline).items():
            own = _details(setting, label, pairs, played, called, truths)
            if memories:
                rows = played.of(setting, label), called.of(setting, label)
                own = memories.added_to(own, setting, (label, baseline), pairs, rows)
            details[label] = own
        detailed.append(_with_details(run, setting, result, details))

    trials_of = {
        label: [played.of(setting, label)[["trial", "session"]] for setting in settings]
        for label in study.conditions
    }
    current = {pair.id for pairs in (*planned, run.streams.training_pairs()) for pair in pairs}
    run_details = RunDetails(
        cut_at=cut,
        conditions=treatments.describe(study, baseline, sessions, trials_of),
        labels=truths.summary() if truths else None,
        ledger=ledger(study, tallies.settings(run), current, all_calls, tallies.lost_calls(run)),
        sessions=sessions,
        servers=servers(run),
        pilot=evidence.is_pilot,
        changes=list(dict.fromkeys(evidence.history.changes(asked, evidence.families))),
    )
    results = attrs.evolve(results, settings=detailed, run=run_details)
    return without_comparisons(results) if run_details.pilot else results


def _as_asked(study: StudyRecord, baseline: str, choices: Choices) -> StudyRecord:
    """Return the study as if it had been written with the report's options."""
    with at("--primary"):
        check_primary(choices.primary, study.conditions, baseline)
    primary = choices.primary or study.primary
    if primary and baseline in primary:
        primary = tuple(label for label in primary if label != baseline) or None
    return attrs.evolve(study, baseline=baseline, primary=primary, unit=choices.unit or study.unit)


def _on_prefix(
    setting: Setting, pairs: Sequence[Pair], evidence: Evidence, recorded: Evidence
) -> Setting:
    """Keep only the outcomes that may be analysed. `recorded` knows what the run still owes."""
    positions = np.array([evidence.position_of[pair.id] for pair in pairs], np.intp)
    baseline = evidence.study.baseline
    prefixes = {k: evidence.prefix(k)[positions] for k in setting.outcomes if k != baseline}
    prefixes[baseline] = np.any([*prefixes.values()] or [evidence.prefix(baseline)[positions]], 0)
    outcomes = {}
    for label, own in setting.outcomes.items():
        left = ~own.finished & (positions < recorded.needed(label))
        outcomes[label] = attrs.evolve(own, left=left).within(prefixes[label])
    return attrs.evolve(
        setting,
        outcomes=outcomes,
        benchmark=evidence.benchmark_of[pairs[0].environment],
        asked_unit=evidence.study.unit,
        positions=positions,
    )


def _planned(run: Run) -> list[list[Pair]]:
    """Return the planned pairs of each setting, with the settings in the study's order."""
    by_setting = defaultdict(list)
    for pair in run.pairs():
        by_setting[pair.environment, pair.model].append(pair)
    order = itertools.product(run.study.environments, run.study.models)
    return [by_setting[key] for key in order if key in by_setting]


def _with_matched_trials(setting: Setting, played: _Index) -> Setting:
    """Set T of each condition that matches another's spend to the most trials that it played."""
    outcomes = dict(setting.outcomes)
    for label, own in setting.outcomes.items():
        if own.match:
            most = played.of(setting, label)["trial"].max(initial=own.trials)
            outcomes[label] = attrs.evolve(own, trials=int(most))
    return attrs.evolve(setting, outcomes=outcomes)


def _details(
    setting: Setting, label: str, pairs: Mask, played: _Index, called: _Index, truths: Labels | None
) -> ConditionDetails:
    trials, calls = played.of(setting, label), called.of(setting, label)
    analysed = trials.compress(pairs[trials["pair"]])
    return ConditionDetails(
        cost=effort.cost(setting, setting.outcomes[label], pairs, analysed, calls),
        mishaps=effort.mishaps(trials, calls),
        memory=effort.advice_size(trials),
        scores=effort.scores(setting, pairs, analysed),
        novelty=novelty(analysed),
        verifier=score_verifier(setting, label, trials, calls, truths),
    )


def _with_details(
    run: Run,
    setting: Setting,
    result: SettingResult,
    details: Mapping[str, ConditionDetails],
) -> SettingResult:
    def detailed(conditions: Mapping[str, ConditionResult]) -> dict[str, ConditionResult]:
        return {label: attrs.evolve(each, run=details[label]) for label, each in conditions.items()}

    study = run.study
    notes = list(study.environments[setting.environment or ""].notes)
    for service, served in run.services(setting.environment or "").items():
        names = ", and then ".join(shorten(each, 300) for each in served)
        changed = " changed within the run, so its results mix" if len(served) > 1 else ""
        notes.append(f"The {service} of {setting.environment}{changed}: {names}")
    if caveat := study.models[setting.model or ""].plugin.caveat:
        notes.append(caveat)
    return attrs.evolve(
        result,
        conditions=detailed(result.conditions),
        other_budgets=detailed(result.other_budgets),
        run=SettingDetails(notes, treatments.sweeps(study, setting, result)),
    )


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


def _setting(
    study: StudyRecord,
    pairs: Sequence[Pair],
    records: Mapping[tuple[int, str], ArmRecord],
    cut: int | None,
) -> Setting:
    environment, model = pairs[0].environment, pairs[0].model
    outcomes = {}
    for label, condition in study.conditions.items():
        found = [records.get((pair.id, label)) for pair in pairs]
        outcomes[label] = Outcomes(
            first=np.array([_first_success(record) for record in found], np.intp),
            trials=min(condition.trials, cut or NEVER),
            reasons={place: r.unfinished for place, r in enumerate(found) if r and r.unfinished},
            start=condition.first[environment],
            budget=condition.budget_in(environment),
            match=None if cut else condition.match,
            learns=condition.learns,
        )
    cases, families, repeats = zip(*((p.case, p.family, p.repeat) for p in pairs), strict=True)
    return Setting(
        environment, model, cases, families, repeats, outcomes, study.recipe(environment, model)
    )


def _first_success(record: ArmRecord | None) -> int:
    if record is None or record.unfinished is not None:
        return UNFINISHED
    return record.first_success or NEVER
