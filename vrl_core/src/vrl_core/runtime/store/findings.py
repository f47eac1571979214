"""The `findings` table: what a run has found out about a server, kept for its later sessions."""

import json
from typing import Any

import attrs

from vrl_core.runtime.store.database import Database


@attrs.frozen
class Findings:
    database: Database
    subject: str
    """The table of the config that they are about, such as "models.nano"."""

    def get(self, name: str, *, of_last_session: bool = False) -> Any:
        """Return the value that was put under `name`, or None."""
        query = "SELECT value FROM findings WHERE subject = ? AND name = ?"
        if of_last_session:
            query += " AND session = (SELECT max(id) FROM sessions)"
        row = self.database.db.execute(query, (self.subject, name)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, name: str, value: object, note: str | None = None) -> None:
        """Commit a finding. Reports print its `note`, after the subject."""
        with self.database.transaction() as db:
            db.execute(
                "INSERT OR REPLACE INTO findings"
                " VALUES (?, ?, ?, ?, (SELECT max(id) FROM sessions))",
                (self.subject, name, json.dumps(value), note),
            )

    def notes(self) -> list[str]:
        query = "SELECT note FROM findings WHERE subject = ? AND note IS NOT NULL ORDER BY name"
        return [note for (note,) in self.database.db.execute(query, (self.subject,))]

    def clear(self) -> None:
        with self.database.transaction() as db:
            db.execute("DELETE FROM findings WHERE subject = ?", (self.subject,))
