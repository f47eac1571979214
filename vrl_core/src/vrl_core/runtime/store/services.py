"""Stores what episodes have had from outside services. Every method commits before it returns."""

from vrl_core.protocol.records import ServiceCall
from vrl_core.runtime.store.database import Database
from vrl_core.runtime.store.records import Place

_TRIAL = "pair = ? AND arm = ? AND trial = ?"


class ServiceTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def so_far(self, place: Place) -> list[ServiceCall]:
        """Return the calls of a trial that is not finished, in order."""
        rows = self._database.db.execute(
            f"SELECT service, request, reply FROM service_calls WHERE {_TRIAL} ORDER BY position",
            (place.pair, place.arm, place.trial),
        )
        return [ServiceCall(*row) for row in rows]

    def add(self, place: Place, position: int, call: ServiceCall) -> None:
        """Store a call. Any that were stored after it came from another course of the trial."""
        trial = (place.pair, place.arm, place.trial)
        with self._database.transaction() as db:
            later = f"DELETE FROM service_calls WHERE {_TRIAL} AND position >= ?"
            db.execute(later, (*trial, position))
            row = (*trial, position, call.service, call.request, call.reply)
            db.execute("INSERT INTO service_calls VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def note_served(self, environment: str, service: str, served: str) -> None:
        with self._database.transaction() as db:
            db.execute("INSERT INTO services VALUES (?, ?, ?)", (environment, service, served))
