"""The real LIBERO and BrowserGym, for `make simulators`.

Their interpreters take 3 GB. They are made once, in .simulators or in `$VRL_SIMULATORS`.
"""

import os
from pathlib import Path

import pytest

from tests.envs.workers.pythons import make_python

FOLDER = Path(os.environ.get("VRL_SIMULATORS") or Path(__file__).parents[2] / ".simulators")


@pytest.fixture(scope="session")
def browsergym_python():
    return make_python(FOLDER / "browsergym", "browsergym-miniwob==0.14.3")
