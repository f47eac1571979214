"""How fast Wikimedia lets a program ask."""

import re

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
