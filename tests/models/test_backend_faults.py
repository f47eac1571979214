"""However a model plugin fails, the fault is understood and its booking is settled."""

import asyncio
import sys
import threading

from tests.studies import run, study, trials
from vrl_core import Model, Outage, Reply, Usage


def test_an_outage_inside_a_task_group_is_retried(tmp_path):
    outages = [Outage("Not now.")]

    class Grouped(Model):
        async def generate(self, request):
            async def ask():
                if outages:
                    raise outages.pop()

            async with asyncio.TaskGroup() as group:
                group.create_task(ask())
            return Reply("Action: look")

    assert run(study(model={"plugin": Grouped}, trials=1), tmp_path).complete
    assert not outages


def test_an_exit_is_the_plugins_error(tmp_path):
    class Exits(Model):
        def generate(self, request):
            sys.exit(0)

    assert "SystemExit" in run(study(model={"plugin": Exits}), tmp_path).stopped
    assert not trials(tmp_path)


def test_a_failure_that_cannot_be_noted_leaves_no_call_waiting_for_the_cap(tmp_path):
    class Garbled(Model):
        async def generate(self, request):
            raise Outage("Not now.", outcome="this is no Reply")

    config = study(model={"plugin": Garbled}, limits={"tokens": 3000, "outage_seconds": 1})
    assert "limits.tokens" in run(config, tmp_path).stopped


def test_a_late_replys_overrun_counts_against_the_cap(tmp_path):
    sent, given_up = [], threading.Event()

    class Late(Model):
        def generate(self, request):
            sent.append(request)
            if len(sent) == 1:
                given_up.wait(60)
                return Reply("Action: look", Usage(10, 1_000_000))
            given_up.set()
            raise Outage("Not now.", unpaid=True)

    limits = {"tokens": 100_000, "call_seconds": 0.2, "outage_seconds": 60}
    config = study(model={"plugin": Late}, environment={"rooms": 1}, limits=limits)
    assert "limits.tokens" in run(config, tmp_path).stopped
