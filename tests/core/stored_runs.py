"""Runs that were stored in each format."""

import contextlib
import sqlite3
from pathlib import Path

from vrl_core.runtime.store.files import FILE

FORMATS = Path(__file__).with_name("formats")


def restore(folder, version):
    with contextlib.closing(sqlite3.connect(folder / FILE)) as db:
        db.executescript((FORMATS / f"{version}.sql").read_text(encoding="utf-8"))
