"""What happens between two trials: the update learns and advises, and the scheduler exposes."""

import random

import attrs

from vrl_core.contract.specs import Context, CrossTrialUpdate, Scheduler
from vrl_core.contract.transcripts import Failure
from vrl_core.protocol.metered import Metered, well_formed
from vrl_core.protocol.records import Briefing
from vrl_core.protocol.threads import PluginThread


@attrs.define
class Adviser:
    """One condition's memory of one case."""

    update: CrossTrialUpdate
    scheduler: Scheduler
    task: str
    rules: str
    seed: str
    """Names the study's seed, the case and the repeat, and not the condition."""
    lane: PluginThread
    _failures: tuple[Failure, ...] = ()
    _last: Briefing = attrs.Factory(Briefing)

    async def brief(
        self, failure: Failure | None, trial: int, remaining: int, model: Metered
    ) -> Briefing:
        """The guidance for `trial`. `failure` is the trial before it, if that was eligible."""
        self._failures += (failure,) if failure else ()
        unusable: list[str] = []
        advice, guidance = self._last.advice, self._last.guidance

        def context(kind: str) -> Context:
            rng = random.Random(f"{self.seed}/{trial}/{kind}")
            known = (self.task, self.rules, self._failures, trial, remaining)
            return Context(*known, model, rng, lambda reason: unusable.append(str(reason)))

        async def expose() -> None:
            nonlocal guidance
            exposed = await self.lane.call(self.scheduler.expose, advice, context("scheduler"))
            guidance = _text(exposed, "expose")

        async def consult() -> None:
            nonlocal advice
            try:
                ctx = context("update")
                if failure:
                    await self.lane.call(self.update.learn, failure, ctx)
                advice = _text(await self.lane.call(self.update.advise, ctx), "advise")
            except (Exception, SystemExit):
                await expose()  # the trial goes ahead on the previous advice
                raise
            await expose()

        error = await model.guard(consult())
        self._last = Briefing(advice, guidance, tuple(unusable), error)
        return self._last


def _text(value: object, method: str) -> str:
    if not isinstance(value, str | None):
        raise TypeError(f"{method}() has to return a string or None, not {type(value).__name__}")
    return well_formed(value or "")
