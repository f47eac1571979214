"""The built-in Actors. Prompts run from stable to changing, so that prefix caches hit."""

from typing import ClassVar

import attrs

from vrl_core import Actor, Prompt, Reply, Step, Trial
from vrl_core.builtin.history import History
from vrl_core.builtin.replies import Move, read_move
from vrl_core.builtin.verifier import Verifier

_WHY_NO_ACTION = {
    "length": "Your reply was cut off before its action. Keep it shorter.",
    "refusal": "Your reply was refused or filtered, so no action was taken.",
}


@attrs.define
class ReAct(Actor):
    """Thinks briefly, then acts (Yao et al. 2023)."""

    thinks: ClassVar[bool] = True

    window: int | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.ge(0))
    )
    """How many earlier turns it sees; by default all. The task and guidance always stay."""
    examples: bool = True
    """Show the environment's worked examples."""
    max_tokens: int = attrs.field(default=1024, validator=attrs.validators.ge(1))
    """Room for one reply, not counting a reasoning model's thinking."""
    verifier: bool | Verifier = False
    """`true`, or a table: every few steps a model judges whether the trial is on course."""
    prompt: Prompt = Prompt.beside(__file__, "react.md", "rules", "examples", "thinks")
    """The system prompt."""
    task_prompt: Prompt = Prompt.beside(__file__, "task.md", "guidance", "task")
    """The opening of the first user message."""
    choice_prompt: Prompt = Prompt.beside(
        __file__, "choose.md", "rules", "guidance", "task", "done", "observation", "choices"
    )
    """The whole prompt, for a model that picks among the possible actions."""

    async def play(self, trial: Trial) -> None:
        system = self.prompt.render(
            rules=trial.rules, examples=trial.examples if self.examples else (), thinks=self.thinks
        )
        opening = self.task_prompt.render(guidance=trial.guidance, task=trial.task)
        history = History(trial, system, opening, self.window)
        verifier = self._verifier()
        while not trial.done:
            if verifier and verifier.is_due(history):
                await verifier.judge(trial, history)
            if trial.model.picks_choices and (choices := await trial.choices()):
                reply = await trial.model.complete(
                    self._choosing(trial, history, list(choices)), choices=list(choices)
                )
                move = Move("", [choices[reply.text]] if reply.text in choices else [])
            else:
                reply = await trial.model.complete(history.messages(), max_tokens=self.max_tokens)
                move = read_move(reply, trial.read)
            await self._act(trial, history, move, reply)

    def side_calls(self, steps: int) -> int:
        verifier = self._verifier()
        return steps // verifier.every if verifier else 0

    def _verifier(self) -> Verifier | None:
        return Verifier() if self.verifier is True else self.verifier or None

    async def _act(self, trial: Trial, history: History, move: Move, reply: Reply) -> None:
        thought = move.thought if self.thinks else ""
        steps = []
        for action in move.actions:
            steps.append(Step(action, await trial.step(action, thought), thought))
            thought = ""
        if not steps:
            usual = "Your reply held no action. End it with `Action:` and the action to take."
            reason = _WHY_NO_ACTION.get(reply.stop_reason, usual)
            steps.append(Step("", await trial.skip(reason, thought), thought))
        history.add(steps, reply.text)

    def _choosing(self, trial: Trial, history: History, choices: list[str]) -> str:
        return self.choice_prompt.render(
            rules=trial.rules,
            guidance=trial.guidance,
            task=trial.task,
            done=history.replies(),
            observation=history.present(),
            choices=choices,
        )


@attrs.define
class Direct(ReAct):
    """Acts with no thoughts: the policy run directly."""

    thinks: ClassVar[bool] = False
