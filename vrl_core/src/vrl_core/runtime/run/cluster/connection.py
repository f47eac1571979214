"""Joins a Ray cluster, or starts one that stays on this machine."""

import contextlib
import logging
import os
import site
import socket
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from vrl_core.contract.errors import ConfigError

_HOME = "USERPROFILE" if os.name == "nt" else "HOME"


@contextlib.contextmanager
def private_cluster_variables() -> Iterator[dict[str, str]]:
    """Give the variables under which a new Ray node keeps to loopback and reports to nobody.

    Even with usage statistics off, Ray asks three clouds' metadata services where it runs, unless
    it finds an autoscaler's config in the home folder. So it gets a home that has one. It also
    tells its makers that statistics are off, so it gets an address that leads nowhere.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        yield {
            _HOME: home,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "nowhere:",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }


@contextlib.contextmanager
def connected(address: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Join the cluster. Give its number of CPUs, and the variables that workers have to set."""
    with contextlib.ExitStack() as stack:
        variables, restored = {"RAY_USAGE_STATS_ENABLED": "0"}, {}
        if address == "local":
            variables = stack.enter_context(private_cluster_variables())
            restored = {_HOME: str(Path.home())}
        elif address != "auto":
            _check_reachable(address)
        with _environment(variables):
            import ray

            if not ray.is_initialized():
                own: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
                try:
                    ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
                except Exception as error:
                    raise ConfigError(f"--ray: cannot join {address}: {error}") from None
                stack.callback(ray.shutdown)
        cpus = int(ray.cluster_resources().get("CPU", 0))
        if not cpus:
            raise ConfigError(f"--ray: the cluster at {address} has no CPUs. Add a node.")
        yield cpus, restored


def _check_reachable(address: str) -> None:
    """Refuse a wrong address at once, where Ray itself would retry it for minutes."""
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if not place.port:
            raise ValueError("it names no port")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise ConfigError(
            f"--ray: cannot reach {address}: {error}. Give the HOST:PORT that `ray start --head` "
            "printed, or `local`."
        ) from None


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
