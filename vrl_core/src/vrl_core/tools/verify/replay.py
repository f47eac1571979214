"""Audits every pair, and sends its recorded actions to the environment again."""

import asyncio
import itertools
from collections.abc import Mapping, Sequence

import attrs

from vrl_core.contract.records import Case, StepResult
from vrl_core.contract.retries import Retries
from vrl_core.contract.specs import Environment
from vrl_core.protocol.faults import EnvironmentFault
from vrl_core.protocol.records import TrialResult
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.play.replays import reopen, send_again, shows_the_same
from vrl_core.runtime.play.retrying import may_pass
from vrl_core.runtime.play.trials import first_difference
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.resume.recorded import recorded_environment
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import ArmRecord, EnvironmentRecord, Pair
from vrl_core.runtime.study.study import Study, training_label
from vrl_core.tools.verify.audit import Finding, audit
from vrl_core.tools.verify.streams import order_problems, stream_findings

AT_ONCE = 8
ATTEMPTS = 3


@attrs.define
class Verification:
    """Call `perform`, and then read `problems` and the number of `trials` that were replayed."""

    run: Run
    study: Study | None = None
    """The study to take the environments from, if their data has moved since the run."""
    trials: int = 0
    problems: list[str] = attrs.Factory(list)

    async def perform(self) -> None:
        self.problems += self.run.damage()
        tables, training = self.run.study.environments, self.run.streams.training_pairs()
        for label, pairs in itertools.groupby(self.run.pairs(), lambda pair: pair.environment):
            await self._environment(label, tables[label], list(pairs))
        for label, pairs in itertools.groupby(training, lambda pair: pair.environment):
            if record := tables[label].training:
                await self._environment(training_label(label), record, list(pairs))
        if self.run.study.has_memory:
            try:
                self.problems += map(str, stream_findings(self.run))
            except Exception as error:
                self.problems.append(f"its streams are unreadable: {error!r}")
        self.problems.sort()

    async def _environment(
        self, label: str, record: EnvironmentRecord, pairs: Sequence[Pair]
    ) -> None:
        """Check the pairs of one environment, several at a time."""
        arms = self.run.arms()
        async with recorded_environment(self.run.path, label, record, self.study) as environment:
            ids = list(dict.fromkeys(pair.case for pair in pairs))
            with at(f"environments.{label}"):
                cases = dict(zip(ids, call_now(environment.select, ids), strict=True))
            for key, value in call_now(environment.provenance).items():
                if record.provenance.get(key, str(value)) != str(value):
                    self.problems.append(f"{label}: the data ({key}) is not what the run used")
            if self.run.study.has_memory:
                self.problems += order_problems(self.run, pairs, cases)
            queue = iter(pairs)

            async def work_through_queue() -> None:
                for pair in queue:
                    await self._pair(label, pair, arms, environment, cases[pair.case])

            bounds = (AT_ONCE, environment.max_episodes, self.run.study.limits.episodes)
            workers = min(bound for bound in bounds if bound)
            await asyncio.gather(*(work_through_queue() for _ in range(workers)))

    async def _pair(
        self,
        label: str,
        pair: Pair,
        arms: Mapping[tuple[int, str], ArmRecord],
        environment: Environment,
        case: Case,
    ) -> None:
        try:
            names = self.run.study.arms(pair.environment)
            trials = {arm: self.run.trials(pair.id, arm) for arm in names}
            findings = list(audit(self.run, pair, trials, arms))
        except Exception as error:  # A damaged record may fail in any way.
            self.problems.append(f"{label}, case {pair.case}: unreadable: {error!r}")
            return
        for arm, records in trials.items():
            for record in records:
                self.trials += 1
                if problem := await self._replay(environment, case, record.played):
                    findings.append(Finding(pair, arm, record.played.trial, problem))
        self.problems += map(str, findings)

    async def _replay(
        self, environment: Environment, case: Case, played: TrialResult
    ) -> str | None:
        seconds = self.run.study.limits.step_seconds
        retries = Retries(first_wait=0, attempts=ATTEMPTS, may_pass=may_pass)
        try:
            return await retries.run(lambda: _difference(environment, case, played, seconds))
        except EnvironmentFault as fault:
            return f"it could not be replayed: {fault}"


async def _difference(
    environment: Environment, case: Case, played: TrialResult, seconds: float
) -> str | None:
    """Replay one trial, and return the first way in which it differs from its record, if any."""
    async with reopen(environment, case, played, seconds) as episode:
        for was, now in ((played.task, episode.task), (played.observation, episode.observation)):
            if was != now:
                return f"its start differs: {first_difference(was, now)}"
        if played.start_fingerprint not in ("", episode.start_fingerprint):
            return "its start differs, in what the Actor could not see"
        result = StepResult("")
        for number, step in enumerate(played.steps, 1):
            if result.done or result.success:
                return f"step {number} comes after the episode's end"
            if step.sent:
                result = await send_again(episode, step)
                if not shows_the_same(step, result):
                    change = first_difference(step.observation, result.observation)
                    return f"the observation after step {number} differs: {change}"
    recorded, replayed = (played.success, played.reward), (result.success, result.reward)
    if recorded != replayed:
        return f"success and reward are recorded as {recorded}, and replay as {replayed}"
    if played.counts != result.counts:
        return f"its counts replay as {result.counts}"
    return None if played.scores == result.scores else f"its scores replay as {result.scores}"
