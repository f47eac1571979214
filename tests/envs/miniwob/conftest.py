import pytest
import pytest_asyncio

from tests.envs.miniwob import further_solvers, paper_solvers  # noqa: F401  they register
from vrl_plugins_envs.miniwob import MiniWoB


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def env():
    """One browser for a whole test file."""
    shared = MiniWoB(families="all")
    yield shared
    await shared.close()


@pytest.fixture
def opened(env):
    return lambda case_id, trial=1: env.open(env.select([case_id])[0], trial)
