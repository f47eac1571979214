"""What happens between two trials: the update learns and advises, and the scheduler exposes."""

import random
from typing import Self

import attrs

from vrl_core.contract.codec import well_formed
from vrl_core.contract.specs import Context, CrossTrialUpdate, Scheduler
from vrl_core.contract.transcripts import Failure
from vrl_core.protocol.guard import DEFAULT_SECONDS, Guard
from vrl_core.protocol.model import Channel, ModelHandle
from vrl_core.protocol.records import Briefing
from vrl_core.protocol.threads import PluginThread


@attrs.define
class Adviser:
    """One condition's update and scheduler on one case. Use it in a `with` block."""

    update: CrossTrialUpdate
    scheduler: Scheduler
    task: str
    rules: str
    seed: str
    """Names the study's seed, the case and the repeat, and not the condition."""
    seconds: float = DEFAULT_SECONDS
    _failures: tuple[Failure, ...] = attrs.field(default=(), init=False)
    _last: Briefing = attrs.field(factory=Briefing, init=False)
    _models: dict[str, ModelHandle] = attrs.field(factory=dict, init=False)
    _update_thread: PluginThread = attrs.field(factory=PluginThread, init=False)
    _scheduler_thread: PluginThread = attrs.field(factory=PluginThread, init=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._update_thread.close()
        self._scheduler_thread.close()

    async def brief(
        self, failure: Failure | None, trial: int, remaining: int, writer: Channel
    ) -> Briefing:
        """Return the guidance for `trial`. `failure` is the trial before it, if that was eligible.

        If the update raises, the previous advice stands. If the scheduler does, the previous
        guidance stands.
        """
        if failure:
            self._failures += (failure,)
        advice, guidance = self._last.advice, self._last.guidance
        unusable: list[str] = []

        def context(guard: Guard, kind: str) -> Context:
            model = ModelHandle(writer, guard, "writer")
            if kind in self._models:
                self._models[kind].hand_over_to(model)
            self._models[kind] = model
            return Context(
                task=self.task,
                rules=self.rules,
                failures=self._failures,
                trial=trial,
                remaining=remaining,
                model=model,
                rng=random.Random(f"{self.seed}/{trial}/{kind}"),
                unusable=lambda reason: unusable.append(str(reason)),
            )

        async def consult(ctx: Context) -> str:
            if failure:
                await self._update_thread.call(self.update.learn, failure, ctx)
            return as_text(await self._update_thread.call(self.update.advise, ctx), "advise")

        async def expose(ctx: Context) -> str:
            exposed = await self._scheduler_thread.call(self.scheduler.expose, advice, ctx)
            return as_text(exposed, "expose")

        guard = Guard(self.seconds)
        advised = await guard.run(lambda: consult(context(guard, "update")))
        if advised.value is not None:
            advice = advised.value
        guard = Guard(self.seconds)
        exposed = await guard.run(lambda: expose(context(guard, "scheduler")))
        if exposed.value is not None:
            guidance = exposed.value
        self._last = Briefing(advice, guidance, tuple(unusable), advised.error or exposed.error)
        return self._last


def as_text(value: object, method: str) -> str:
    if not isinstance(value, str | None):
        raise TypeError(f"{method}() has to return a string or None, not {type(value).__name__}")
    return well_formed(value or "")
