"""Keeps what a long job has fetched or worked out, so that it can resume. Keys are hashed."""

import zlib
from collections.abc import Mapping
from hashlib import blake2b
from pathlib import Path

from wikkg_runtime.storage.database import Database
from wikkg_runtime.storage.formats import Format

_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL);"
# Each commit waits for the disk, and a kill loses only seconds of work.
_ENTRIES_A_COMMIT = 500

Key = tuple[object, ...]


class Cache:
    def __init__(self, path: Path, lock_timeout: float) -> None:
        self._database = Database(path, _SCHEMA, Format(), lock_timeout)
        self._unsaved: dict[bytes, bytes] = {}

    def get(self, key: Key) -> bytes | None:
        digest = _digest(key)
        if digest in self._unsaved:
            return self._unsaved[digest]
        with self._database.read() as db:
            row = db.execute("SELECT value FROM entries WHERE key = ?", [digest]).fetchone()
        return zlib.decompress(row[0]) if row else None

    def put(self, entries: Mapping[Key, bytes]) -> None:
        self._unsaved |= {_digest(key): value for key, value in entries.items()}
        if len(self._unsaved) >= _ENTRIES_A_COMMIT:
            self.save()

    def save(self) -> None:
        rows = [(key, zlib.compress(value, 1)) for key, value in self._unsaved.items()]
        with self._database.write() as db:
            db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
        self._unsaved.clear()

    def close(self) -> None:
        try:
            self.save()
        finally:
            self._database.close()


def _digest(key: Key) -> bytes:
    return blake2b(repr(key).encode(), digest_size=16).digest()
