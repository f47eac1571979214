"""How fast Wikimedia lets a program ask."""

import re
import threading
from time import monotonic
from urllib.parse import urlsplit

# Requests a second. Each is a tenth below the limit, which is 200 a minute, or 10 with no contact.
WITH_CONTACT = 180 / 60
WITHOUT_CONTACT = 9 / 60
_ADDRESS = re.compile(r"\w@[\w-]+\.\w|https?://\w")
_WIKIPEDIA = re.compile(r"https?://(?:[\w-]+\.)*wikipedia\.org(?:[:/]|$)", re.IGNORECASE)


def request_rate(api_url: str, contact: str, wanted: float | None) -> float:
    """Return the requests to send in a second. Only another wiki may be asked faster."""
    allowed = WITH_CONTACT if _ADDRESS.search(contact) else WITHOUT_CONTACT
    if wanted is None:
        return allowed
    return min(wanted, allowed) if _WIKIPEDIA.match(api_url) else wanted


class Pacer:
    """Spaces out the requests to one site. It may be used from several threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next_request = 0.0
        self._paused_until = 0.0

    def take_turn(self, per_second: float) -> float:
        """Reserve a moment for one request, and return the seconds until then."""
        with self._lock:
            now = monotonic()
            turn = max(now, self._next_request)
            self._next_request = turn + 1 / per_second
        return turn - now

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._paused_until = max(self._paused_until, monotonic() + seconds)

    @property
    def pause_left(self) -> float:
        """The seconds that are left of a pause that the site has asked for."""
        return max(0.0, self._paused_until - monotonic())


PACERS: dict[str, Pacer] = {}
"""A site limits the whole program, so all environments in this process share its pacer."""


def pacer_for(api_url: str) -> Pacer:
    site = "wikipedia.org" if _WIKIPEDIA.match(api_url) else urlsplit(api_url).netloc.lower()
    return PACERS.setdefault(site, Pacer())
