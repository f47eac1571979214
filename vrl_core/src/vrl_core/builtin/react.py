"""The Actors `react` and `direct`, which act by writing `Action:` in a reply.

A prompt puts what never changes first, so that a provider's prefix cache can serve it.
"""

from typing import ClassVar

import attrs

from vrl_core import Actor, Prompt, Reply, Trial
from vrl_core.builtin.history import History
from vrl_core.builtin.replies import NO_ACTION, Move, Syntax, read_move
from vrl_core.builtin.verifier import Verifier

_VERBATIM = (
    "Here an action may span many lines, and reaches the environment exactly as you write it. "
    "Put it in a code fence on the lines after `Action:`."
)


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
    recalled_prompt: Prompt = Prompt.beside(__file__, "recalled.md", "recalled")
    """What goes before that, if a memory across tasks has recalled something."""
    choice_prompt: Prompt = Prompt.beside(
        __file__, "choose.md", "rules", "guidance", "task", "done", "observation", "choices"
    )
    """The whole prompt, for a model that picks among the possible actions."""

    async def play(self, trial: Trial) -> None:
        history = History(trial, self.system_prompt(trial), self.opening(trial), self.window)
        verifier = self._verifier()
        while not trial.done:
            if verifier and verifier.is_due(history):
                await verifier.judge(trial, history)
            reply, move = await self._next_move(trial, history)
            steps_before = len(trial.steps)
            await self.act(move, trial)
            # Where there is no action, the remark is already the observation of the step.
            remark = move.remark if move.actions else ""
            history.add(trial.steps[steps_before:], reply, remark)

    async def _next_move(self, trial: Trial, history: History) -> tuple[Reply, Move]:
        """Ask the model what to do, and return its reply with what that says."""
        if trial.model.picks_choices and (choices := await trial.choices()):
            prompt = self._prompt_for_choice(trial, history, list(choices))
            reply = await trial.model.complete(prompt, choices=list(choices))
            return reply, Move("", [choices[reply.text]] if reply.text in choices else [])
        reply = await trial.model.complete(history.messages(), max_tokens=self.max_tokens)
        return reply, self.read_reply(reply, trial)

    def system_prompt(self, trial: Trial) -> str:
        """Return the system prompt of a trial. A subclass may add to it."""
        system = self.prompt.render(
            rules=trial.rules, examples=trial.examples if self.examples else (), thinks=self.thinks
        )
        return f"{system}\n\n{_VERBATIM}" if Syntax(trial.read).is_verbatim else system

    def opening(self, trial: Trial) -> str:
        """Return the start of the first user message: what was recalled, any advice, the task."""
        if not trial.recalled:
            return self.task_prompt.render(guidance=trial.guidance, task=trial.task)
        advice = trial.guidance.removeprefix(trial.recalled).removeprefix("\n\n")
        task = self.task_prompt.render(guidance=advice, task=trial.task)
        return f"{self.recalled_prompt.render(recalled=trial.recalled)}\n\n{task}"

    def read_reply(self, reply: Reply, trial: Trial) -> Move:
        """Return what a reply says to do. A subclass may read another format."""
        return read_move(reply, trial.read)

    async def act(self, move: Move, trial: Trial) -> None:
        """Take a move's actions, or pay a step if it has none. A subclass may check them first."""
        thought = move.thought if self.thinks else ""
        if not move.actions:
            await trial.skip(move.remark or NO_ACTION, thought)
        for action in move.actions:
            await trial.step(action, thought)
            thought = ""

    def side_calls(self, steps: int) -> int:
        verifier = self._verifier()
        return steps // verifier.every if verifier else 0

    def _verifier(self) -> Verifier | None:
        if self.verifier is True:
            return Verifier()
        return self.verifier or None

    def _prompt_for_choice(self, trial: Trial, history: History, choices: list[str]) -> str:
        return self.choice_prompt.render(
            rules=trial.rules,
            guidance=trial.guidance,
            task=trial.task,
            done=[turn.reply.text for turn in history.turns_in_window()],
            observation=history.present_observation(),
            choices=choices,
        )


@attrs.define
class Direct(ReAct):
    """Acts with no thoughts: the policy run directly."""

    thinks: ClassVar[bool] = False
