"""Whole studies, through the real `openai` SDK against a loopback server."""

import itertools
import os
import re
import signal

import pytest

from tests.envs.miniwob.browsers import browser_processes, signal_all, survivors
from tests.loopback import Loopback
from tests.studies import run, served_by, study, trials


def logs_in_with_an_even_password(request):
    """The reply depends on the prompt alone. A trial takes two, so that one can be cut short."""
    name, password = re.findall(r'username "(\w+)" and the password "(\w+)"', request.text)[-1]
    if f'value="{name}"' not in request.text:
        return f'Action:\nclick_xpath("//input")\ntype("{name}")'
    typed = password if len(password) % 2 == 0 else "wrong"
    return f'Action:\nclick_xpath("(//input)[2]")\ntype("{typed}")\nclick_xpath("//button")'


def run_logins(out, answer, **options):
    with Loopback(answer) as server:
        environments = {"miniwob": {"families": ["login-user"], "episodes": "20-27", **options}}
        run(study(model=served_by(server), environments=environments), out)
    kept = ("case", "trial", "success", "reward", "steps")
    rows = sorted(trials(out), key=lambda row: (row["case"], row["trial"]))
    return [{key: row[key] for key in kept} for row in rows], server.answered


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.slow
def test_killing_the_browser_in_mid_study_changes_no_result(tmp_path):
    calls, killed = itertools.count(1), []

    def kills_twice(request):
        if next(calls) in (4, 15):
            killed.append(browser_processes())
            signal_all(killed[-1], signal.SIGKILL)
        return logs_in_with_an_even_password(request)

    calm, calm_calls = run_logins(tmp_path / "calm", logs_in_with_an_even_password)
    rough, rough_calls = run_logins(tmp_path / "rough", kills_twice)

    assert len(killed) == 2
    assert all(killed)
    assert {row["success"] for row in calm} == {True, False}
    assert rough == calm
    assert len(rough_calls) == len(calm_calls)  # nothing was paid for twice
    assert not survivors(browser_processes())


def test_screenshots_reach_the_model_by_option(tmp_path):
    answer = logs_in_with_an_even_password
    _, without = run_logins(tmp_path / "text", answer, limit=1)
    _, requests = run_logins(tmp_path / "pictures", answer, limit=1, screenshots=True)
    assert not any(request.images for request in without)
    latest = [request.images[-1] for request in requests]
    assert all(image.startswith(b"\x89PNG") for image in latest)
    assert len(set(latest)) == len(latest) > 1
