import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Where Python is told to keep no bytecode, each process that a test starts would compile vrl anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The tests already fill every core, and numpy's idle threads would spin beside them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "vrl", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("vrl")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Have the garbage collector seldom scan the objects that torch and the SDKs make on import."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.set_threshold(50_000)
        gc.enable()


@pytest.fixture(scope="session")
def reference_data():
    """Real benchmark data, and results recorded from the original implementations."""
    if not (folder := os.environ.get("VRL_REFERENCE_DATA")):
        pytest.skip("VRL_REFERENCE_DATA does not name a folder of reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["VRL_CACHE"] = str(tmp_path_factory.mktemp("cache"))
