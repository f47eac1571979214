"""Exports runs, and compares the reports that come back."""

import math

from click.testing import CliRunner

import vrl_core
from tests.reports import lottery
from vrl_core.tools.export.command import command

TIMES = {"seconds", "model_seconds"}
OF_THE_RUN = {
    "name",
    "notes",
    "answer",
    "sessions",
    "first_trials_by_session",
    "later_trials_by_session",
}
BEYOND_A_TABLE = {"ledger", "servers", "mishaps", "memory", "scores", "novelty", "verifier"}


def play(out, shifts=None, pilot=None, source=None, redo=(), keys=None, **options):
    """Run a lottery of 12 cases by default. `keys` are laid over the top of its config."""
    options = {"count": 12, "mean": -1.0, "spread": 1.0, **options}
    config = lottery.study({"x": 3.0} if shifts is None else shifts, **options) | (keys or {})
    vrl_core.run(config, out, pilot=pilot, source=source, redo=redo, progress=False)
    return out


def export(run, format="csv"):
    result = CliRunner().invoke(command, [str(run), "--outcomes", "--format", format])
    assert result.exit_code == 0, result.exception
    path = run.with_suffix(f".{format}")
    path.write_bytes(result.stdout_bytes)
    return path


def leaves(value, without, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in without:
                yield from leaves(item, without, (*path, key))
    else:
        yield path, value


def assert_same(found, expected, without=()):
    """Every number and verdict agrees, whatever run or session it came from."""
    without = {*OF_THE_RUN, *without}
    if found["ledger"] is None:
        without |= {*BEYOND_A_TABLE, "learning", "unfinished_reasons"}
    found, expected = (dict(leaves(each, without)) for each in (found, expected))
    sides = {key: (found.get(key, ...), expected.get(key, ...)) for key in found | expected}
    differing = {key: both for key, both in sides.items() if not close(*both)}
    assert not differing, differing


def close(one, other):
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-7, abs_tol=1e-9)
    return one == other
