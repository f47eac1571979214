"""`vrl view` as a process."""

import contextlib
import os
import signal
import subprocess
from urllib.parse import urlsplit

import psutil
import pytest
from click.testing import CliRunner

from tests.processes import VRL, signals_heeded
from tests.viewer.client import data, get
from tests.viewer.conftest import serving
from vrl_core.cli import main

posix = pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")


@contextlib.contextmanager
def viewing(*arguments, **variables):
    with signals_heeded():
        process = subprocess.Popen(
            [*VRL, "view", *map(str, arguments), "--port", "0"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | variables,
            start_new_session=True,
        )
    with process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@posix
@pytest.mark.parametrize(("send", "sign"), [("killpg", signal.SIGINT), ("kill", signal.SIGTERM)])
@pytest.mark.slow
def test_it_listens_on_loopback_and_stops_with_no_browser_left(miniwob_run, send, sign):
    with viewing(miniwob_run, "--no-open") as (process, url):
        pair = {"environment": "miniwob", "model": "scripted", "case": "click-checkboxes/22"}
        arm = data(url, "/api/case", **pair, repeat=1)["outcomes"][0]["first"]
        png = get(url, "/api/picture", **pair, repeat=1, arm=arm, trial=1, step=1)[1]
        assert png.startswith(b"\x89PNG")
        viewer = psutil.Process(process.pid)
        listening = [c.laddr.ip for c in viewer.net_connections() if c.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        started = viewer.children(recursive=True)
        getattr(os, send)(process.pid, sign)
        _, said = process.communicate(timeout=60)
    assert (process.returncode, len(said.splitlines())) == (0, 1), said
    assert started
    for child in psutil.wait_procs(started, timeout=1)[1]:
        with contextlib.suppress(psutil.NoSuchProcess):
            assert child.status() == psutil.STATUS_ZOMBIE


@posix
def test_it_opens_the_users_browser_at_its_address(plain_run):
    with viewing(plain_run, BROWSER="echo opened %s") as (process, url):
        assert process.stdout.readline().strip() == f"opened {url}"


def test_a_busy_port_is_an_error_only_if_it_was_asked_for(plain_run):
    with serving(plain_run, port=None) as first, serving(plain_run, port=None) as second:
        port = urlsplit(first).port
        assert urlsplit(second).port != port
        result = CliRunner().invoke(main, ["view", str(plain_run), "--port", str(port)])
    assert result.exit_code == 2
    assert f"--port: cannot listen on {port}" in result.stderr


@pytest.mark.parametrize("name", ["missing", "outcomes.csv"])
def test_what_is_no_run_is_refused(tmp_path, name):
    (tmp_path / "outcomes.csv").write_text("case,condition,first_success\n" * 50)
    result = CliRunner().invoke(main, ["view", str(tmp_path / name)])
    assert result.exit_code == 2
    assert "Name the folder that `vrl run` made" in result.stderr
