"""A run stored by any release opens, whole, in this one."""

import contextlib
import json
import sqlite3
import tomllib

import pytest

from tests.core.stored_runs import FORMATS, restore
from tests.studies import calls, run, trials, vrl
from vrl_core import report
from vrl_core.runtime.store.files import FILE, FORMAT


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


def test_reading_an_older_run_changes_nothing_and_needs_no_right_to_write(tmp_path):
    restore(tmp_path, 1)
    before = (tmp_path / FILE).read_bytes()
    tmp_path.chmod(0o555)
    try:
        for command in ("export", "verify"):
            assert vrl(command, tmp_path).exit_code == 0
        assert calls(tmp_path)[0]["messages"][0]["role"] == "system"
    finally:
        tmp_path.chmod(0o755)
    assert [path.name for path in tmp_path.iterdir()] == [FILE]
    assert (tmp_path / FILE).read_bytes() == before


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_run_resumes_and_pays_for_nothing_twice(tmp_path, version):
    restore(tmp_path, version)
    config = tomllib.loads((FORMATS / f"{version}.toml").read_text(encoding="utf-8"))
    config["limits"]["tokens"] = 10**6
    assert run(config, tmp_path).complete
    run(config, tmp_path / "fresh")
    assert trials(tmp_path) == trials(tmp_path / "fresh")
    assert calls(tmp_path) == calls(tmp_path / "fresh")


def test_a_prompt_that_was_tampered_with_is_still_found_after_the_upgrade(tmp_path):
    restore(tmp_path, 1)
    with contextlib.closing(sqlite3.connect(tmp_path / FILE)) as db, db:
        db.execute("UPDATE blobs SET content = replace(content, 'How to reply', 'How to lie')")
    assert vrl("upgrade", tmp_path).exit_code == 0
    with contextlib.closing(sqlite3.connect(tmp_path / FILE)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (FORMAT,)
    assert "not the one that was sent" in vrl("verify", tmp_path).output
