"""The analysis of a run: its outcomes, and all that it recorded about how they came about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs
import numpy as np

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.runtime.store import tallies
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import ArmRecord, Pair, StudyRecord
from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.analysis import effort, treatments
from vrl_core.tools.report.analysis.ledger import ledger
from vrl_core.tools.report.analysis.novelty import novelty
from vrl_core.tools.report.analysis.outcomes import NEVER, UNFINISHED, Arm, Data, Setting, grouped
from vrl_core.tools.report.analysis.summary import analysed_pairs, summarise
from vrl_core.tools.report.analysis.verifier import Labels, score_verifier


class _Index:
    """Finds the rows of some arms, in order, with their pairs numbered as in the setting."""

    def __init__(self, rows: Rows, planned: Sequence[Sequence[Pair]]) -> None:
        settings = {pair.id: number for number, pairs in enumerate(planned) for pair in pairs}
        places = {pair.id: place for pairs in planned for place, pair in enumerate(pairs)}
        pairs = rows["pair"].tolist()
        self._rows, self._places = rows, np.array([places.get(pair, -1) for pair in pairs], np.intp)
        self._found = grouped(zip(map(settings.get, pairs), rows["arm"].tolist(), strict=True))

    def of(self, setting: int, arms: Sequence[str], through: int | None) -> Rows:
        found = np.array([row for arm in arms for row in self._found[setting, arm]], np.intp)
        found = found[self._rows["trial"][found] <= (through or NEVER)]
        found = found[np.lexsort((self._rows["trial"][found], self._places[found]))]
        rows = self._rows.take(found)
        rows["pair"] = self._places[found]
        return rows


def analyse_run(
    run: Run, baseline: str | None, trials: int | None, method: str | None, labels: Path | None
) -> Data:
    study = run.study
    baseline = study.baseline if baseline is None else baseline
    cut = _cut(study, baseline, trials)
    judged = Labels.read(labels) if labels else None
    by_setting = defaultdict(list)
    for pair in run.pairs():
        by_setting[pair.environment, pair.model].append(pair)
    order = [(environment, model) for environment in study.environments for model in study.models]
    planned = [by_setting[key] for key in order if key in by_setting]

    all_trials, all_calls, arms = tallies.trials(run), tallies.calls(run), run.arms()
    played = _Index(all_trials, planned)
    called = _Index(all_calls.compress(~all_calls["redone"]), planned)
    settings = [_setting(study, pairs, arms, cut) for pairs in planned]
    for number, setting in enumerate(settings):
        for label, arm in setting.arms.items():
            if arm.match:  # it has as many trials as it could afford
                most = played.of(number, [label], None)["trial"].max(initial=arm.trials)
                setting.arms[label] = attrs.evolve(arm, trials=int(most))

    report = summarise(settings, baseline, method or study.interval, "not reached yet")
    sessions: dict[str, list[Rows]] = defaultdict(list)
    for number, (setting, data) in enumerate(zip(settings, report["settings"], strict=True)):
        entries = data["conditions"] | data["other_budgets"]
        for label, pairs in analysed_pairs(setting, baseline).items():
            arm = setting.arms[label]
            own = [arm.start or "", label]
            rows, calls = played.of(number, own, cut), called.of(number, own, cut)
            analysed = rows.compress(pairs[rows["pair"]])
            entries[label] |= {
                "cost": effort.cost(setting, arm, pairs, analysed, calls),
                "mishaps": effort.mishaps(rows, calls),
                "memory": effort.memory(rows),
                "scores": effort.scores(setting, pairs, analysed),
                "novelty": novelty(analysed),
                "verifier": score_verifier(setting, label, rows, calls, judged),
            }
            sessions[label].append(rows[["trial", "session"]].copy())
        caveat = study.models[setting.model or ""].plugin.caveat
        data["notes"] = [
            *study.environments[setting.environment or ""].notes,
            *filter(None, [caveat]),
        ]
        data["sweeps"] = treatments.sweeps(study, setting, data)
    current = {pair.id for pairs in planned for pair in pairs}
    return {
        "name": study.name,
        **report,
        "cut_at": cut,
        "conditions": treatments.describe(study, baseline, run.sessions(), sessions),
        "labels": judged.summary() if judged else None,
        "ledger": ledger(study, tallies.settings(run), current, all_calls, tallies.lost_calls(run)),
        "sessions": [attrs.asdict(session) for session in run.sessions()],
    }


def _cut(study: StudyRecord, baseline: str, trials: int | None) -> int | None:
    """The trial after which everything is ignored, if the report is to stop early."""
    if baseline not in study.conditions:
        hint = suggest(baseline, study.conditions)
        raise ConfigError(f"--baseline: the run has no condition {baseline!r}. {hint}")
    most = study.conditions[baseline].trials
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
    arms = {}
    for label, condition in study.conditions.items():
        found = [records.get((pair.id, label)) for pair in pairs]
        first = [
            UNFINISHED if r is None or r.unfinished is not None else r.first_success or NEVER
            for r in found
        ]
        arms[label] = Arm(
            np.array(first, np.intp),
            min(condition.trials, cut or NEVER),
            {place: r.unfinished for place, r in enumerate(found) if r and r.unfinished},
            condition.first[environment],
            treatments.budget(condition, environment),
            None if cut else condition.match,
        )
    cases, families, repeats = zip(*((p.case, p.family, p.repeat) for p in pairs), strict=True)
    group, benchmark = study.models[model].group, study.environments[environment].plugin.name
    return Setting(environment, model, cases, families, repeats, arms, group, benchmark)
