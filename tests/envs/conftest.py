import sys

import gymnasium
import pytest

from tests.envs.workers.pythons import make_python


@pytest.fixture(scope="session")
def numpy1_python(tmp_path_factory):
    """An interpreter with numpy 1, Gymnasium and OpenPI's own client, and nothing of ours."""
    if sys.version_info >= (3, 13):
        pytest.skip("numpy 1 has no builds for this Python")
    packages = ["numpy<2", f"gymnasium=={gymnasium.__version__}", "openpi-client==0.1.2"]
    return make_python(tmp_path_factory.mktemp("numpy1") / "venv", *packages)
