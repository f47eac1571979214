"""One attempt at a question."""

from collections.abc import Awaitable, Callable, Mapping

from vrl_core import Episode, StepResult
from vrl_plugins_envs.questions.files import Question
from vrl_plugins_envs.questions.processes import Verdict
from vrl_plugins_envs.questions.scorers import LETTERS
from vrl_plugins_envs.questions.syntax import answer_in

Judge = Callable[[str, Question], Awaitable[Verdict]]


class QuestionEpisode(Episode):
    def __init__(self, question: Question, judge: Judge, may_go_unscored: bool) -> None:
        self.task = question.task
        self.observation = "No answer has been given yet."
        self._question, self._judge = question, judge
        self._may_go_unscored = may_go_unscored
        self._answered = False

    async def step(self, action: str) -> StepResult:
        if self._answered:
            return StepResult("The question has been answered.", done=True, valid=False)
        answer = answer_in(action)
        if not answer or not answer.strip():
            return StepResult("Invalid action. Write Finish[answer].", valid=False)
        verdict = await self._judge(answer, self._question)
        self._answered = True
        return StepResult(
            "The answer is correct." if verdict.right else "The answer is wrong.",
            done=True,
            success=verdict.right,
            reward=float(verdict.right),
            scores={"unscored": float(bool(verdict.unscored))} if self._may_go_unscored else {},
        )

    async def actions(self) -> Mapping[str, str] | None:
        lettered = zip(LETTERS, self._question.choices, strict=False)
        return {f"{letter}. {choice}": f"Finish[{letter}]" for letter, choice in lettered} or None
