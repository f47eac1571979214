"""One trial. The budget is kept here, so that no Actor has to be trusted to keep it."""

import asyncio
import random
from collections.abc import Awaitable, Mapping

import attrs

from vrl_core.contract.calls import Endpoint, Reply, Request
from vrl_core.contract.codec import well_formed
from vrl_core.contract.records import Step, StepResult
from vrl_core.contract.services import MeteredEpisode
from vrl_core.contract.specs import Actor, Environment, Episode
from vrl_core.protocol.endpoints import is_endpoint_role
from vrl_core.protocol.faults import Interrupted, TrialOver
from vrl_core.protocol.guard import DEFAULT_SECONDS, Guard
from vrl_core.protocol.model import Channel, ModelHandle
from vrl_core.protocol.records import Budget, StepRecord, TrialResult, Verdict
from vrl_core.protocol.shielded_tasks import ShieldedTasks
from vrl_core.protocol.threads import call
from vrl_core.protocol.turns import Turns

NO_ACTION = "Your reply held no usable action."


class LiveTrial:
    """The `Trial` that an Actor plays."""

    def __init__(
        self,
        environment: Environment,
        episode: Episode,
        channel: Channel,
        budget: Budget,
        guidance: str,
        rng: random.Random,
        seconds: float = DEFAULT_SECONDS,
        *,
        recalled: str = "",
    ) -> None:
        self.task, self.observation = episode.task, episode.observation
        self.rules, self.examples = budget.stated_after(environment.rules), environment.examples
        self.guidance, self.recalled, self.rng = guidance, recalled, rng
        self.image: bytes | None = None
        self._guard = Guard(seconds)
        self.model = ModelHandle(attrs.evolve(channel, send=self._ask), self._guard, "actor")
        self._environment, self._episode = environment, episode
        self._channel = channel
        self._turns = Turns(budget.turns)
        self._acting = asyncio.Lock()
        self._steps_under_way = ShieldedTasks()
        self._steps: list[StepRecord] = []
        self._steps_left = budget.steps
        self._seen: list[Step] = []
        self._verdicts: list[Verdict] = []
        self._images: dict[int, bytes] = {}
        self._shows_pictures = environment.shows_pictures and channel.sees_images
        self._result = StepResult(episode.observation)
        self._ending: str | None = None
        self._flaw: str | None = None
        """This says what was wrong with the last reply, if no action has followed it."""
        self._endpoint_flaw: str | None = None
        """This says what was wrong with the last reply that came through the endpoint."""

    @property
    def endpoint(self) -> Endpoint:
        return self.model.endpoint

    @property
    def done(self) -> bool:
        return self._over or self._turns.used_up

    @property
    def steps(self) -> list[Step]:
        return self._seen.copy()

    def step(self, action: str, thought: str = "") -> Awaitable[str]:
        if not isinstance(action, str):
            raise TypeError(f"an action is a string, not {action!r}")
        return self._serve_step(action, str(thought), NO_ACTION)

    def skip(self, reason: str, thought: str = "") -> Awaitable[str]:
        return self._serve_step("", str(thought), str(reason))

    def choices(self) -> Awaitable[Mapping[str, str]]:
        return self._guard.serve(self._choices, progress=False)

    def read(self, text: str) -> list[str]:
        if not isinstance(text, str):
            raise TypeError(f"read() takes text, not {text!r}")
        try:
            return self._environment.read(text)
        except Exception as error:
            raise self._guard.not_the_plugins(error) from error

    def judge(self, on_course: bool | None, evidence: str) -> None:
        verdict = None if on_course is None else bool(on_course)
        self._verdicts.append(Verdict(len(self._steps), verdict, str(evidence)))

    async def run(self, actor: Actor, number: int) -> tuple[TrialResult, Mapping[int, bytes]]:
        """Let the Actor play. Return the record, and the pictures that it was shown, by step."""
        self._shows_pictures = self._shows_pictures and getattr(actor, "sees_pictures", True)
        await self._take_picture()
        async with self._steps_under_way:
            guarded = await self._guard.run(lambda: call(actor.play, self))
        if guarded.error and self._endpoint_flaw:
            # An agent's library raises on an overlong prompt or a refusal, which is no bug.
            self._ending = self._ending or self._endpoint_flaw
            guarded = attrs.evolve(guarded, error=None)
        for _ in range(self._turns.asking):  # The Actor left without waiting for these replies.
            self._turns.end(costs_a_step=True)
        await self._charge_replies_without_action()
        self._ending = self._ending or self._why_it_ended(guarded.error)
        played = TrialResult(
            trial=number,
            task=self._episode.task,
            observation=self._episode.observation,
            steps=tuple(self._steps),
            ending=self._ending,
            reward=self._result.reward,
            scores=self._result.scores,
            turns=self._turns.taken,
            verdicts=tuple(self._verdicts),
            error=guarded.error,
            start_fingerprint=self._episode.start_fingerprint,
            counts=self._result.counts,
        )
        return played, self._images

    def _why_it_ended(self, error: str | None) -> str:
        if error:
            return "actor_error"
        if not self.done:
            return "stopped"
        if self._flaw:
            return self._flaw
        return "steps" if self._over else "turns"

    @property
    def _over(self) -> bool:
        return self._ending is not None or self._steps_left <= 0

    async def _ask(self, request: Request, role: str) -> Reply:
        """Pass a call on to the model, if the budget has room for what would follow it."""
        if role != "actor":
            return await self._side_call(request, role)
        await self._charge_replies_without_action()
        if self.done or self._turns.asking >= self._steps_left:
            raise TrialOver
        self._turns.begin()
        try:
            reply = await self._channel.send(request, role)
        except asyncio.CancelledError:  # The Actor gave up on it, which makes it no cheaper.
            self._turns.end(costs_a_step=True)
            raise
        too_long = reply.stop_reason in ("overflow", "prompt_cut")
        self._turns.end(costs_a_step=not too_long)
        if too_long:
            self._ending = self._ending or reply.stop_reason
            raise TrialOver
        self._flaw = _flaw_of(reply)
        return reply

    async def _side_call(self, request: Request, role: str) -> Reply:
        if self._over:
            raise TrialOver
        self._turns.note_side_call()
        reply = await self._channel.send(request, role)
        if is_endpoint_role(role):
            self._endpoint_flaw = _flaw_of(reply)
        return reply

    async def _charge_replies_without_action(self) -> None:
        while self._turns.unacted and not self._over:
            async with self._acting:
                if self._turns.unacted and not self._over:
                    self._turns.act()
                    self._record_skip(NO_ACTION, "")

    def _serve_step(self, action: str, thought: str, reason: str) -> Awaitable[str]:
        """Take a step, which is finished and charged even if the Actor stops waiting for it."""

        def begin() -> Awaitable[str]:
            return asyncio.shield(self._steps_under_way.begin(self._step(action, thought, reason)))

        return self._guard.serve(begin)

    async def _step(self, action: str, thought: str, reason: str) -> str:
        async with self._acting:
            if self._over or not self._turns.act():
                raise TrialOver
            if not action.strip():
                self._record_skip(reason, thought)
                return reason
            action, turn = well_formed(action), self._turns.taken
            if isinstance(self._episode, MeteredEpisode):
                self._episode.steps_left = self._steps_left
            try:
                self._result = result = await self._episode.step(action)
            except Interrupted:
                self._ending = "stopped"  # The trial is void, so queued actions are not sent.
                raise
            self.observation = result.observation
            self._flaw = self._endpoint_flaw = None
            self._record(
                StepRecord(
                    action,
                    result.observation,
                    thought,
                    valid=result.valid,
                    reward=result.reward,
                    turn=turn,
                    brief=result.brief,
                    cost=result.cost,
                )
            )
            if result.success or result.done:
                self._ending = "success" if result.success else "ended"
            await self._take_picture()
            return result.observation

    def _record_skip(self, reason: str, thought: str) -> None:
        reward, turn = self._result.reward, self._turns.taken
        self._record(
            StepRecord("", reason, thought, sent=False, valid=False, reward=reward, turn=turn)
        )
        self.observation = f"{reason}\n\n{self._result.observation}"

    def _record(self, step: StepRecord) -> None:
        self._steps.append(step)
        self._steps_left -= step.cost
        self._seen.append(step.as_step())

    async def _choices(self) -> Mapping[str, str]:
        async with self._acting:
            if self._over:
                raise TrialOver
            actions = await self._episode.actions() or ()
        return actions if isinstance(actions, Mapping) else {each: each for each in actions}

    async def _take_picture(self) -> None:
        if self._shows_pictures:
            self.image = await self._episode.picture()
            if self.image:
                self._images[len(self._steps)] = self.image


def _flaw_of(reply: Reply) -> str | None:
    """Return the trial ending that names what is wrong with a reply, or None if nothing is."""
    if reply.stop_reason != "end":
        return reply.stop_reason
    return "empty" if reply.is_blank else None
