"""Sends a finished trial's actions to its environment again, with no model and no service."""

import contextlib
from collections.abc import AsyncIterator

from vrl_core.contract.errors import Halt
from vrl_core.contract.records import Case, StepResult
from vrl_core.contract.services import MeteredEpisode
from vrl_core.contract.specs import Environment
from vrl_core.protocol.faults import Diverged, EnvironmentFault
from vrl_core.protocol.records import StepRecord, TrialResult
from vrl_core.runtime.play.services import ReplayJournal
from vrl_core.runtime.plugins.episodes import open_episode


@contextlib.asynccontextmanager
async def reopen(
    environment: Environment, case: Case, played: TrialResult, seconds: float
) -> AsyncIterator[MeteredEpisode]:
    """Open the episode of a finished trial. Whatever goes wrong is an `EnvironmentFault`."""
    try:
        async with open_episode(environment, case, played.trial, seconds) as episode:
            episode.journal = ReplayJournal(played.service_calls)
            yield episode
    except Diverged as change:
        raise EnvironmentFault(Halt(str(change))) from None


async def send_again(episode: MeteredEpisode, step: StepRecord) -> StepResult:
    """Send a step's action again, with as many steps left as it took the first time."""
    episode.steps_left = step.cost
    return await episode.step(step.action)


def shows_the_same(step: StepRecord, result: StepResult) -> bool:
    """Return whether a replayed step shows what was recorded.

    An environment may since have begun to make remarks: a `brief` that is the observation's first
    line. So where the record holds no brief, only the page below the remark has to be the same.
    """
    if result.observation == step.observation:
        return True
    remark, _, page = result.observation.partition("\n")
    if step.brief is not None or remark != result.brief:
        return False
    if step.valid:
        return page == step.observation
    # The action was rejected then too, and the first line said why, perhaps in other words.
    return not result.valid and page == step.observation.partition("\n")[2]
