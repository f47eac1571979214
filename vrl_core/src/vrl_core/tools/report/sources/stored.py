"""Reads a stored run as a source, and works out what a table has to be told about it."""

from collections import defaultdict

import attrs

from vrl_core.runtime.evidence.benchmarks import benchmarks
from vrl_core.runtime.evidence.history import StudyHistory
from vrl_core.runtime.plugins.digests import short_digest
from vrl_core.runtime.store import tallies
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import dumps
from vrl_core.runtime.store.servers import servers
from vrl_core.tools.report.analysis.choices import Choices
from vrl_core.tools.report.analysis.runs import StudyAnalysis
from vrl_core.tools.report.analysis.usage import usage_by_pair
from vrl_core.tools.report.sources.source import (
    ArmKey,
    ArmUsage,
    ConditionKey,
    Judgement,
    Recording,
    Source,
)


def read_run(run: Run, name: str) -> Source:
    """Read all that a report on this run alone needs."""
    study, trials, calls = run.study, tallies.trials(run), tallies.calls(run)
    if study.has_memory:
        tallies.mark_new_guidance(run, trials, _untaught_pairs(run))
    sessions = zip(run.sessions(), reversed(list(run.studies())), strict=True)
    return Source(
        name=name,
        study=study,
        pairs=run.pairs(),
        arms=run.arms(),
        history=StudyHistory.of(run),
        benchmark_of=benchmarks(study, run.identities),
        sessions={short_digest([s.id, s.started, dumps(then)]): s for s, then in sessions},
        services={environment: run.services(environment) for environment in study.environments},
        recording=Recording(
            trials=trials,
            used_calls=calls.compress(~(calls["redone"] | calls["void"])),
            paid_calls=calls,
            lost_calls=tallies.lost_calls(run),
            pair_ids=run.pair_ids(),
            training=run.streams.training_pairs(),
            lessons=run.streams.lessons(),
            rebuilt=run.streams.rebuilt(),
            servers=servers(run),
        ),
    )


def _untaught_pairs(run: Run) -> set[int]:
    """Return the pair that each stream begins with. For a frozen memory, it is a training pair."""
    environments = run.study.environments
    online = [pair for pair in run.pairs() if environments[pair.environment].training is None]
    learnt_from = [*run.streams.training_pairs(), *online]
    return {pair.id for pair in learnt_from if pair.stream_position == 0}


def read_to_travel(run: Run, name: str) -> Source:
    """Read a run that is to be exported, or joined with others."""
    source = read_run(run, name)
    code = defaultdict(set)
    for _, arm, _, advice in run.codes():
        code[arm].add(advice)
    analysis = StudyAnalysis(source, Choices())
    recorded = analysis.recorded
    assert recorded
    judgements: dict[ConditionKey, Judgement] = {}
    usage: dict[ArmKey, ArmUsage] = {}
    for (place, pairs), setting in zip(source.planned().items(), analysis.settings, strict=True):
        for label, outcomes in setting.outcomes.items():
            judgements[*place, label] = Judgement(outcomes.trials, outcomes.fault)
            rows = recorded.trials(setting, label), recorded.calls(setting, label)
            for pair, used in zip(pairs, usage_by_pair(len(pairs), *rows), strict=True):
                usage[pair.id, label] = used
    return attrs.evolve(
        source,
        instances={pair: f"i{short_digest(text)}" for pair, text in run.pair_identities().items()},
        code={arm: sorted(digests) for arm, digests in code.items()},
        taught_on=_taught_on(source),
        first_trials=_first_trials(source),
        usage=usage,
        judgements=judgements,
    )


def _taught_on(source: Source) -> dict[str, str]:
    assert source.recording
    found = {}
    for label, environment in source.study.environments.items():
        training = environment.training
        pairs = source.recording.training if training else source.pairs
        cases = sorted({pair.case for pair in pairs if pair.environment == label})
        digest = short_digest([cases, training and [training.plugin.options, training.provenance]])
        found[label] = f"{len(cases)} {'training' if training else 'scored'} cases ({digest})"
    return found


def _first_trials(source: Source) -> dict[ArmKey, str]:
    """A trial is known by when its session started and how long it took, which a copy keeps."""
    assert source.recording
    trials = source.recording.trials
    started = {session.id: session.started for session in source.sessions.values()}
    firsts = trials[trials["trial"] == 1][["pair", "arm", "session", "seconds"]].tolist()
    marks = {
        (pair, arm): f"t{short_digest([arm, started.get(session), seconds])}"
        for pair, arm, session, seconds in firsts
    }
    return {
        (pair.id, label): mark
        for pair in source.pairs
        for label, condition in source.study.conditions.items()
        if source.has_finished(pair.id, label)
        and (mark := marks.get((pair.id, condition.first[pair.environment])))
    }
