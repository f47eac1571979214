"""One trial. The budget is kept here, so that no Actor has to be trusted to keep it."""

import asyncio
import random
from collections.abc import Awaitable, Mapping
from typing import TypeVar

import attrs

from vrl_core.contract.calls import Reply, Request
from vrl_core.contract.records import Step, StepResult
from vrl_core.contract.specs import Actor, Environment, Episode
from vrl_core.protocol.faults import Interrupted
from vrl_core.protocol.metered import Metered, TrialOver, well_formed
from vrl_core.protocol.records import Budget, StepRecord, TrialResult, Verdict
from vrl_core.protocol.threads import call

T = TypeVar("T")

NO_ACTION = "Your reply held no usable action."


class LiveTrial:
    """The `Trial` that an Actor plays."""

    def __init__(
        self,
        environment: Environment,
        episode: Episode,
        model: Metered,
        budget: Budget,
        guidance: str,
        rng: random.Random,
    ) -> None:
        self.task, self.observation = episode.task, episode.observation
        self.rules, self.examples = budget.stated_after(environment.rules), environment.examples
        self.guidance, self.rng = guidance, rng
        self.model = attrs.evolve(model, send=self._ask)
        self.image: bytes | None = None
        self._episode, self._budget, self._send = episode, budget, model.send
        self._images: dict[int, bytes] | None = {} if environment.shows_pictures else None
        self._acting, self._read = asyncio.Lock(), environment.read
        self._steps: list[StepRecord] = []
        self._verdicts: list[Verdict] = []
        self._result = StepResult(episode.observation)
        self._ending: str | None = None
        self._turns = self._asking = self._unacted = 0
        self._flaw: str | None = None

    @property
    def done(self) -> bool:
        return self._over or (self._turns == self._budget.turns and not self._unacted)

    @property
    def steps(self) -> list[Step]:
        return [step.as_step() for step in self._steps]

    def step(self, action: str, thought: str = "") -> Awaitable[str]:
        if not isinstance(action, str):
            raise TypeError(f"an action is a string, not {action!r}")
        return self.model.issue(self._step(action, str(thought), NO_ACTION))

    def skip(self, reason: str, thought: str = "") -> Awaitable[str]:
        return self.model.issue(self._step("", str(thought), str(reason)))

    def choices(self) -> Awaitable[Mapping[str, str]]:
        return self.model.issue(self._choices())

    def read(self, text: str) -> list[str]:
        if not isinstance(text, str):
            raise TypeError(f"read() takes text, not {text!r}")
        try:
            return self._read(text)
        except Exception:
            raise self.model.broke_down() from None

    def judge(self, on_course: bool | None, evidence: str) -> None:
        verdict = None if on_course is None else bool(on_course)
        self._verdicts.append(Verdict(len(self._steps), verdict, str(evidence)))

    @property
    def _over(self) -> bool:
        return self._ending is not None or len(self._steps) >= self._budget.steps

    def _require_open(self) -> None:
        if self.model.fault or self._over:
            raise self.model.fault or TrialOver

    async def _ask(self, request: Request, role: str) -> Reply:
        if role != "actor":
            self._require_open()
            return await self._send(request, role)
        await self._charge_unacted()
        promised = len(self._steps) + self._asking
        if self._over or self._turns == self._budget.turns or promised >= self._budget.steps:
            raise TrialOver
        self._turns += 1
        self._asking += 1
        try:
            reply = await self._send(request, role)
        finally:
            self._asking -= 1
        if reply.stop_reason in ("overflow", "prompt_cut"):
            self._ending = self._ending or reply.stop_reason
            raise TrialOver
        self._unacted += 1
        blank = None if reply.text.strip() else "empty"
        self._flaw = blank if reply.stop_reason == "end" else reply.stop_reason
        return reply

    async def _charge_unacted(self) -> None:
        while self._unacted and not self._over:
            await self._step("", "", NO_ACTION)

    async def _step(self, action: str, thought: str, reason: str) -> str:
        async with self._acting:
            self._require_open()
            self._unacted = max(0, self._unacted - 1)
            turn = self._turns
            if not action.strip():
                reward = self._result.reward
                self._steps.append(StepRecord("", reason, thought, False, False, reward, turn))
                self.observation = f"{reason}\n\n{self._result.observation}"
                return reason
            action = well_formed(action)
            self._result = result = await self._use(self._episode.step(action))
            self.observation, self._flaw = result.observation, None
            self._steps.append(
                StepRecord(
                    action,
                    result.observation,
                    thought,
                    True,
                    result.valid,
                    result.reward,
                    turn,
                    result.brief,
                )
            )
            if result.success or result.done:
                self._ending = "success" if result.success else "ended"
            await self._look()
            return result.observation

    async def _choices(self) -> Mapping[str, str]:
        async with self._acting:
            self._require_open()
            actions = await self._use(self._episode.actions()) or ()
        return actions if isinstance(actions, Mapping) else {each: each for each in actions}

    async def _look(self) -> None:
        if self._images is not None:
            self.image = await self._use(self._episode.picture())
            if self.image:
                self._images[len(self._steps)] = self.image

    async def _use(self, work: Awaitable[T]) -> T:
        try:
            return await work
        except Interrupted as fault:
            self.model.fault = fault
            raise
        except asyncio.CancelledError:  # an Actor gave up on an action that may have been sent
            self._ending = self._ending or "stopped"
            raise

    async def run(self, actor: Actor, number: int) -> tuple[TrialResult, Mapping[int, bytes]]:
        """Let the Actor play. Return the record, and the pictures that it was shown, by step."""
        await self._look()
        error = await self.model.guard(call(actor.play, self))
        await self._charge_unacted()
        async with self._acting:  # an action that the Actor did not wait for still counts
            if self.model.fault:
                raise self.model.fault
        if self._ending:
            ending = self._ending
        elif error or not self.done:
            ending = "actor_error" if error else "stopped"
        else:
            ending = self._flaw or ("steps" if self._over else "turns")
        self._ending = ending
        played = TrialResult(
            trial=number,
            task=self._episode.task,
            observation=self._episode.observation,
            steps=tuple(self._steps),
            ending=ending,
            reward=self._result.reward,
            scores=self._result.scores,
            turns=self._turns,
            verdicts=tuple(self._verdicts),
            error=error,
        )
        return played, self._images or {}
