"""An update in your own agent loop, with no orchestrator, store or caps."""

import asyncio
import itertools
from collections.abc import Coroutine, Iterable
from typing import Any, Self

import attrs

from vrl_core.builtin.baseline import Always
from vrl_core.contract.calls import Reply, Request
from vrl_core.contract.records import Step
from vrl_core.contract.retries import Retries
from vrl_core.contract.specs import CrossTrialUpdate, Model, Scheduler
from vrl_core.contract.transcripts import Failure
from vrl_core.contract.vectors import as_reply
from vrl_core.protocol.adviser import Adviser
from vrl_core.protocol.deadlines import NO_DEADLINE
from vrl_core.protocol.faults import Interrupted, PluginFault
from vrl_core.protocol.model import Channel, for_plugins
from vrl_core.protocol.threads import PluginThread, call, call_now
from vrl_core.runtime.calls.forms import generate_with_less_room

ATTEMPTS = 6


class Memory:
    """The memory of one case. It keeps its own thread and loop, so call it from anywhere."""

    def __init__(
        self,
        update: CrossTrialUpdate,
        model: Model,
        *,
        task: str,
        rules: str = "",
        trials: int = 6,
        scheduler: Scheduler | None = None,
        seed: int = 0,
        history_chars: int | None = None,
    ) -> None:
        """`history_chars` limits a transcript's observations. It defaults to the model's limit."""
        call_now(model.check)
        self.guidance = ""
        """This is the guidance for the next trial."""
        self._model, self._trials, self._trial = model, trials, 1
        self._seeds = itertools.count(seed * 1_000_000)
        self._adviser = Adviser(update, scheduler or Always(), task, rules, str(seed), NO_DEADLINE)
        self._writer = Channel(
            self._send,
            model.picks_choices,
            model.calls_tools,
            history_chars or model.default_history_chars,
        )
        self._thread = PluginThread()
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._run(call(model.start))

    def failed(self, observation: str, steps: Iterable[Step | tuple[str, str]]) -> str:
        """Learn from a trial, given its first observation and its (action, observation) pairs.

        Returns the guidance for the next trial. After the last one, it makes no call.
        """
        taken = [step if isinstance(step, Step) else Step(*step) for step in steps]
        failure = Failure(
            self._adviser.task,
            observation,
            taken,
            self._trial,
            history_chars=self._writer.history_chars,
        )
        self._trial += 1
        if self._trial <= self._trials:
            is_eligible = any(step.action for step in taken)
            self._run(self._brief(failure if is_eligible else None))
        return self.guidance

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._thread, self._adviser:
            self._run(call(self._model.close))
            self._thread.submit(self._runner.close).result()

    def _run(self, work: Coroutine[Any, Any, object]) -> None:
        self._thread.submit(self._runner.run, work).result()

    async def _brief(self, failure: Failure | None) -> None:
        left = self._trials - self._trial + 1
        try:
            briefing = await self._adviser.brief(failure, self._trial, left, self._writer)
        except PluginFault as fault:  # There is no run to resume, so the caller gets the cause.
            raise fault.cause from None
        except Interrupted as fault:
            raise fault.__cause__ or fault from None
        if briefing.error:
            raise RuntimeError(f"the update failed:\n{briefing.error}")
        self.guidance = briefing.guidance

    async def _send(self, request: Request, role: str) -> Reply:
        retries = Retries(attempts=ATTEMPTS)
        if request.embed:
            texts = [message.content for message in request.messages]
            embeddings = await retries.run(lambda: call(self._model.embed, texts))
            return for_plugins(as_reply(embeddings, len(texts)))
        seeded = attrs.evolve(request, seed=next(self._seeds))
        return for_plugins(await retries.run(lambda: generate_with_less_room(self._model, seeded)))
