"""A run stored by any release opens, whole, in this one."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from tests.studies import calls, trials, vrl
from vrl_core import report
from vrl_core.runtime.store.reader import FILE, FORMAT

FORMATS = Path(__file__).with_name("formats")


def restore(folder, version):
    with contextlib.closing(sqlite3.connect(folder / FILE)) as db:
        db.executescript((FORMATS / f"{version}.sql").read_text(encoding="utf-8"))


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_run_opens_whole(tmp_path, version):
    restore(tmp_path, version)
    lines = (FORMATS / f"{version}.jsonl").read_text(encoding="utf-8").splitlines()
    for then, now in zip(map(json.loads, lines), trials(tmp_path), strict=True):
        assert then.items() <= now.items()
    assert report(tmp_path)["ledger"]["total"]["calls"] == len(calls(tmp_path)) > 0
    assert vrl("verify", tmp_path).exit_code == 0


def test_a_run_from_a_newer_release_is_refused(tmp_path):
    restore(tmp_path, FORMAT)
    with contextlib.closing(sqlite3.connect(tmp_path / FILE)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    assert "Upgrade vrl" in vrl("report", tmp_path).stderr
