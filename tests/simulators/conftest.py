"""The real LIBERO and BrowserGym, for `make simulators`.

Their interpreters take 3 GB. They are made once, under .peers.
"""

import pytest

from benchmarks.figures import peer_python


@pytest.fixture(scope="session")
def browsergym_python():
    return peer_python("browsergym", "browsergym-miniwob==0.14.3", "miniwob==1.1.0")
