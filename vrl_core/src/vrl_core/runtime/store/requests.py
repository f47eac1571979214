"""Stores each request as its difference from an earlier one, so a run grows with its steps."""

import sqlite3
from collections import OrderedDict

import attrs
import zstandard

from vrl_core.contract.codec import digest

LARGEST_REQUEST = 2**28
_REMEMBERED = 16


@attrs.frozen
class StoredRequest:
    id: int
    encoded: bytes


class RequestTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._recent: OrderedDict[int, bytes] = OrderedDict()

    def add(self, encoded: bytes, base: StoredRequest | None) -> StoredRequest:
        """Store an encoded request. `base` is an earlier one that it probably resembles."""
        if base and base.encoded == encoded:
            return base
        window = max(10, (len(encoded) + len(base.encoded if base else b"")).bit_length())
        parameters = zstandard.ZstdCompressionParameters(
            window_log=window,  # It has to reach back over the whole of the base.
            hash_log=max(10, window - 2),
            chain_log=max(10, window - 3),
            strategy=zstandard.STRATEGY_DFAST,
            min_match=6,
        )
        compressor = zstandard.ZstdCompressor(
            compression_params=parameters, dict_data=_dictionary(base.encoded if base else b"")
        )
        row = (base.id if base else None, digest(encoded), compressor.compress(encoded))
        cursor = self._db.execute(
            "INSERT INTO requests (base, digest, packed, checksum) VALUES (?, ?, ?, ?)",
            (*row, _checksum(*row)),
        )
        return StoredRequest(cursor.lastrowid or 0, encoded)

    def read(self, request: int) -> bytes:
        """Return an encoded request, by applying its chain of differences from the start."""
        chain: list[tuple[int, bytes]] = []
        link: int | None = request
        while link is not None and link not in self._recent:
            query = "SELECT base, packed FROM requests WHERE id = ? AND ifnull(base, 0) < id"
            row = self._db.execute(query, (link,)).fetchone()
            if row is None:
                raise sqlite3.DataError(f"request {link} is missing")
            chain.append((link, row[1]))
            link = row[0]
        encoded = b"" if link is None else self._recent[link]
        for link, packed in reversed(chain):
            encoded = self._recent[link] = _unpack(packed, encoded)
            if len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
        return encoded

    def is_intact(self, request: int) -> bool:
        """Tell whether a request's row is as it was written, without unpacking it."""
        query = "SELECT checksum, base, digest, packed FROM requests WHERE id = ?"
        row = self._db.execute(query, (request,)).fetchone()
        return row is not None and bool(row[0] == _checksum(*row[1:]))


def _checksum(base: int | None, request_digest: bytes, packed: bytes) -> bytes:
    return digest(f"{base}:".encode() + request_digest + packed)


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict | None:
    if not base:
        return None
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def _unpack(packed: bytes, base: bytes) -> bytes:
    try:
        if zstandard.frame_content_size(packed) > LARGEST_REQUEST:
            raise sqlite3.DataError(f"a request claims more than {LARGEST_REQUEST:,} bytes")
        return zstandard.ZstdDecompressor(dict_data=_dictionary(base)).decompress(packed)
    except (zstandard.ZstdError, TypeError) as error:
        raise sqlite3.DataError(f"a request cannot be unpacked ({error})") from None
