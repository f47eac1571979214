"""Keeps keys and passwords out of what is shown or stored, without changing any result."""

import re
from collections.abc import Iterable, Iterator

from vrl_core.runtime.plugins.options import as_table

REDACTED = "[key]"

_SECRET_OPTION = re.compile(
    r"(^|[_-])(api[_-]?key|secret|password|authorization)$|(^|(api|access|auth|hf)[_-])token$",
    re.IGNORECASE,
)
_SHORTEST = 4
_LOOKS_LIKE_A_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{8,}|\S{20,}")


def is_secret(option: object, value: object) -> bool:
    """Tell whether an option holds a secret, going by its name."""
    return isinstance(value, str) and bool(value) and bool(_SECRET_OPTION.search(str(option)))


def secrets_in(options: object) -> Iterator[str]:
    """Yield the secrets among a plugin's options, at any depth of tables and lists."""
    table = as_table(options)
    if table is not None:
        for name, value in table.items():
            if is_secret(name, value):
                yield value
            else:
                yield from secrets_in(value)
    elif isinstance(options, list | tuple):
        for item in options:
            yield from secrets_in(item)


class Secrets:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = sorted(set(secrets), key=len, reverse=True)

    def redact(self, message: str) -> str:
        """Return an error's text without any secret. Nothing is scored from such text."""
        for secret in self._secrets:
            if len(secret) >= _SHORTEST:
                message = message.replace(secret, REDACTED)
        return message

    def redact_echo(self, reply: bytes, request: bytes) -> bytes:
        """Return an encoded reply without a key that only the server could have put there.

        A placeholder such as `anything`, or a text that the prompt holds, may be what the model
        means to say, and so it stays.
        """
        for secret in self._secrets:
            if _LOOKS_LIKE_A_KEY.fullmatch(secret) and secret.encode() not in request:
                reply = reply.replace(secret.encode(), REDACTED.encode())
        return reply
