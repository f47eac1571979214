"""A run lets go of its finished trials, and leaves a program's garbage collector as it was."""

import gc

import attrs
import pytest

from tests.studies import run, study
from vrl_core import Actor
from vrl_core.runtime.garbage import tune_for_a_command


@pytest.fixture(autouse=True)
def collector(monkeypatch):
    monkeypatch.setattr("atexit.register", lambda function: function)
    thresholds = gc.get_threshold()
    yield
    gc.set_threshold(*thresholds)
    gc.unfreeze()


def test_finished_trials_do_not_pile_up_in_memory(tmp_path):
    alive, counts = set(), []

    class Litter:
        """A reference cycle that lasts for a whole trial, as the run's own do."""

        def __init__(self):
            self.parts = [[self] for _ in range(30_000)]
            alive.add(id(self))

        def __del__(self):
            alive.discard(id(self))

    @attrs.define
    class Litters(Actor):
        async def play(self, trial):
            litter = Litter()
            await trial.skip(f"{len(litter.parts)} parts")
            counts.append(len(alive))

    tune_for_a_command()
    config = study({"retry": {"actor": Litters}}, environment={"rooms": 40}, trials=1)
    run(config | {"limits": {"concurrency": 1}}, tmp_path)
    assert len(counts) >= 40
    assert max(counts) <= 8


@pytest.mark.parametrize("freezes", [False, True])
def test_a_run_leaves_the_collector_as_the_program_had_it(tmp_path, freezes):
    gc.set_threshold(1234, 5, 6)
    if freezes:
        gc.freeze()
    run(study({"retry": {}}), tmp_path)
    assert gc.get_threshold() == (1234, 5, 6)
    assert (gc.get_freeze_count() > 1000) == freezes
