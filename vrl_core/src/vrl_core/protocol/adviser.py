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
    """It is made of the study's seed, the case and the repeat, so all conditions share it."""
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
        unusable: list[str] = []

        def context(kind: str, guard: Guard) -> Context:
            return Context(
                task=self.task,
                rules=self.rules,
                failures=self._failures,
                trial=trial,
                remaining=remaining,
                model=self._next_model(kind, writer, guard),
                rng=random.Random(f"{self.seed}/{trial}/{kind}"),
                unusable=lambda reason: unusable.append(str(reason)),
            )

        guard = Guard(self.seconds)
        advised = await guard.run(lambda: self._advise(failure, context("update", guard)))
        advice = self._last.advice if advised.value is None else advised.value

        guard = Guard(self.seconds)
        exposed = await guard.run(lambda: self._expose(advice, context("scheduler", guard)))
        guidance = self._last.guidance if exposed.value is None else exposed.value

        self._last = Briefing(advice, guidance, tuple(unusable), advised.error or exposed.error)
        return self._last

    async def _advise(self, failure: Failure | None, ctx: Context) -> str:
        if failure:
            await self._update_thread.call(self.update.learn, failure, ctx)
        return as_text(await self._update_thread.call(self.update.advise, ctx), "advise")

    async def _expose(self, advice: str, ctx: Context) -> str:
        exposed = await self._scheduler_thread.call(self.scheduler.expose, advice, ctx)
        return as_text(exposed, "expose")

    def _next_model(self, kind: str, writer: Channel, guard: Guard) -> ModelHandle:
        """Return a new `ctx.model`, and lead the one that the plugin had before to it."""
        model = ModelHandle(writer, guard, "writer")
        if kind in self._models:
            self._models[kind].hand_over_to(model)
        self._models[kind] = model
        return model


def as_text(value: object, method: str) -> str:
    """Check that a plugin's `method` returned text or None, and return that as text."""
    if not isinstance(value, str | None):
        raise TypeError(f"{method}() has to return a string or None, not {type(value).__name__}")
    return well_formed(value or "")
