"""Edits a stored run."""

import sqlite3
from contextlib import closing


def rewrite(folder, sql, *parameters):
    """Change a stored run into one that an earlier release, which did not stop it, would leave."""
    with closing(sqlite3.connect(folder / "run.sqlite")) as db, db:
        db.execute(sql, parameters)


def raise_in(folder, where):
    rewrite(folder, f"UPDATE trials SET error = 'ValueError' WHERE {where}")
