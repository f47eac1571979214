"""What the protocol records about a trial."""

import itertools
from collections.abc import Mapping

import attrs

from vrl_core.contract.records import Step
from vrl_core.contract.transcripts import Failure, without_stale_pages

ENDINGS = {
    "success": "The task was solved.",
    "ended": "The episode ended without success.",
    "steps": "The trial ran out of steps without success.",
    "turns": "The trial ran out of turns without success.",
    "stopped": "The agent stopped without success.",
    "empty": "The trial ran out of budget on an empty reply, without success.",
    "length": "The trial ran out of budget on a reply that was cut off, without success.",
    "rejected": "The trial ran out of budget on a prompt that got no reply, without success.",
    "refusal": "The trial ran out of budget on a refusal, without success.",
    "overflow": "The trial failed when its prompt grew too long for the model.",
    "prompt_cut": "The trial failed when its prompt grew too long for the server.",
    "actor_error": "The agent broke down without success.",
}


@attrs.frozen
class Budget:
    steps: int
    turns: int | None = None
    unit: str = "actions"
    """This names what `steps` counts."""

    def stated_after(self, rules: str) -> str:
        """Return an environment's rules, followed by a sentence that states this budget."""
        turns = f" and {self.turns} replies" if self.turns else ""
        return f"{rules.strip()}\n\nA trial allows at most {self.steps} {self.unit}{turns}."


@attrs.frozen
class StepRecord:
    """One action, or one reply that held none."""

    action: str
    observation: str
    thought: str = ""
    sent: bool = True
    """It is False for a reply that held no usable action."""
    valid: bool = True
    reward: float = 0.0
    turn: int = 0
    """The Actor had asked for this many replies by then."""
    brief: str | None = None
    cost: int = 1
    """The steps that it took from the budget."""

    def as_step(self) -> Step:
        return Step(self.action, self.observation, self.thought, self.brief)


@attrs.frozen
class Verdict:
    """A verifier's judgement, after `step` steps."""

    step: int
    on_course: bool | None
    evidence: str


@attrs.frozen
class ServiceCall:
    """A call that an episode made to an outside service, with the reply."""

    service: str
    request: str
    reply: str


@attrs.frozen
class TrialResult:
    """All that happened in one trial. `task` and `observation` are those of its start."""

    trial: int
    task: str
    observation: str
    steps: tuple[StepRecord, ...]
    ending: str
    """A key of `ENDINGS`."""
    reward: float
    scores: Mapping[str, float]
    turns: int
    verdicts: tuple[Verdict, ...] = ()
    error: str | None = None
    """The traceback of an exception in the Actor."""
    start_fingerprint: str = ""
    counts: Mapping[str, int] = attrs.field(factory=dict)
    """What the episode said that it had used, such as policy calls."""
    service_calls: tuple[ServiceCall, ...] = ()

    @property
    def success(self) -> bool:
        return self.ending == "success"

    @property
    def eligible(self) -> bool:
        """Whether an update may learn from it: it failed after at least one real action."""
        return not self.success and any(step.sent for step in self.steps)

    def as_failure(self, history_chars: int) -> Failure:
        """Return the trial as a plugin may see it, without rewards and stale pages."""
        steps = []
        for turn, records in itertools.groupby(self.steps, key=lambda step: step.turn):
            taken = [record.as_step() for record in records]
            # Steps of turn 0 came from no reply, so the Actor may have read every page.
            steps += without_stale_pages(taken) if turn else taken
        ending = ENDINGS[self.ending]
        return Failure(self.task, self.observation, steps, self.trial, ending, history_chars)


@attrs.frozen
class Briefing:
    """The advice and guidance that were prepared for a trial."""

    advice: str = ""
    guidance: str = ""
    unusable: tuple[str, ...] = ()
    """These are the reasons why the update could not use its writer's replies."""
    error: str | None = None
    """The traceback of an exception in the update, the scheduler or the memory."""
    recalled_chars: int = 0
    """This many characters at the start of `guidance` come from a memory across tasks."""

    @property
    def recalled(self) -> str:
        return self.guidance[: self.recalled_chars]

    @property
    def exposed(self) -> str:
        """The rest of the guidance, which the scheduler gave."""
        rest = self.guidance[self.recalled_chars :]
        return rest.removeprefix("\n\n") if self.recalled_chars else rest

    def after(self, recalled: str) -> "Briefing":
        """Return this briefing, with what a memory recalled for the case ahead of its guidance."""
        guidance = "\n\n".join(filter(None, [recalled, self.guidance]))
        return attrs.evolve(self, guidance=guidance, recalled_chars=len(recalled))
