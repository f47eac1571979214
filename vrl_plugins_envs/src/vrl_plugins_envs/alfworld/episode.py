"""One trial of a game."""

from collections.abc import Sequence

from vrl_core import Episode, StepResult
from vrl_plugins_envs.alfworld.game import REJECTION, Play


class ALFWorldEpisode(Episode):
    def __init__(self, play: Play, show_admissible: bool) -> None:
        self._play = play
        self._show_admissible = show_admissible
        self.task = play.game.task
        self.observation = self._shown(play.game.intro)

    async def step(self, action: str) -> StepResult:
        answer = self._play.send(action)
        won = self._play.won
        observation = self._shown(REJECTION if answer is None else answer)
        return StepResult(
            observation, done=won, success=won, reward=float(won), valid=answer is not None
        )

    async def actions(self) -> Sequence[str]:
        return self._play.admissible()

    def _shown(self, text: str) -> str:
        if not self._show_admissible:
            return text
        return f"{text}\nAdmissible commands: {', '.join(self._play.admissible())}"
