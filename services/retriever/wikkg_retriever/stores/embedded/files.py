"""Keeps the index's files in step with the record, and deleted rows out of them.

A file is on the disk before the record names it, and is removed once it no longer does. So a kill
leaves at worst a file that nothing names, and one that is lost is made again.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from wikkg.errors import ResourceExhausted, Unavailable
from wikkg_retriever.stores.embedded.segments import (
    LAYOUT,
    VECTORS,
    WORDS,
    Kind,
    Piece,
    Segment,
    Source,
    merged,
    write_arrays,
)
from wikkg_retriever.stores.postings import Arrays, Keys
from wikkg_runtime.storage.database import Database

# Fewer rows than this are indexed in memory in a tenth of a second.
FILE_ROWS = 4096
_LOCK = "lock"


class IndexFiles:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self.folder = database, folder

    def save_segments(self, encoding: int, *, wait: bool = True) -> None:
        self._save(WORDS, encoding, wait)
        self._save(VECTORS, encoding, wait)

    def sweep(self) -> None:
        """Remove the files that the record does not name."""
        if self.folder.exists():
            with self._turn(wait=True):
                pass

    def _save(self, kind: Kind[Segment], encoding: int, wait: bool) -> None:
        def next_to_save(source: Source) -> Piece[Segment] | None:
            pieces = source.pieces(kind)
            if pieces and not pieces[-1].file and len(pieces[-1].keys) < FILE_ROWS:
                pieces.pop()
            renewed: list[Piece[Segment]] = [
                Piece(piece.keys) if piece.is_spoilt else piece for piece in pieces
            ]
            wanted = merged([piece for piece in renewed if len(piece.keys)], files_too=True)
            return next((piece for piece in wanted if not piece.file), None)

        with self._database.read() as db:
            source = Source(db, encoding, self.folder)
            if not (next_to_save(source) or any(it.spoilt for it in source.files(kind.name))):
                return
        while True:
            with self._turn(wait):
                with self._database.read() as db:
                    source = Source(db, encoding, self.folder)
                    piece = (unsaved := next_to_save(source)) and source.built(kind, unsaved)
                if piece is None or piece.segment is None:
                    self._forget_spoilt(encoding, kind.name)
                    return
                self._add(encoding, kind, piece.keys, piece.segment.arrays)

    def _add(self, encoding: int, kind: Kind[Segment], keys: Keys, arrays: Arrays) -> None:
        """Write a file, which takes the place of those that have any of its range."""
        path, first, last = self.folder / secrets.token_hex(12), int(keys[0]), int(keys[-1])
        path.touch(mode=0o600)
        layout, table = write_arrays(path, arrays), kind.source
        with path.open("rb") as written:
            os.fsync(written.fileno())
        with self._database.write() as db:
            db.execute(
                """DELETE FROM segments WHERE encoding = ?1 AND kind LIKE ?2 || ' %'
                   AND (kind != ?2 || ' ' || ?3 OR (first <= ?5 AND last >= ?4))""",
                [encoding, kind.name, LAYOUT, first, last],
            )
            spoilt = len(Source(db, encoding, self.folder).keys(table, first - 1, last)) < len(keys)
            db.execute(
                "INSERT INTO segments SELECT ?, key, ?, ?, ?, ?, ?, ? FROM encodings WHERE key = ?",
                [path.name, f"{kind.name} {LAYOUT}", table, first, last, layout, spoilt, encoding],
            )
            db.execute(_ADVANCE, [encoding])

    def _forget_spoilt(self, encoding: int, kind: str) -> None:
        with self._database.write() as db:
            forget = "DELETE FROM segments WHERE encoding = ? AND kind LIKE ? || ' %' AND spoilt"
            if db.execute(forget, [encoding, kind]).rowcount:
                db.execute(_ADVANCE, [encoding])

    @contextmanager
    def _turn(self, wait: bool) -> Iterator[None]:
        """One thread of one process changes the files at a time."""
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            with FileLock(self.folder / _LOCK, timeout=-1 if wait else 0):
                try:
                    yield
                finally:
                    with self._database.read() as db:
                        named = {file for (file,) in db.execute("SELECT file FROM segments")}
                    for path in self.folder.iterdir():
                        if path.name not in {*named, _LOCK}:
                            path.unlink()
        except Timeout:
            raise Unavailable(f"Another process is writing {self.folder}.") from None
        except OSError as error:
            raise ResourceExhausted(
                f"Cannot write in {self.folder}: {error}. Free some space, then try again."
            ) from None

    def discard_spoilt(self) -> None:
        """Where there is no room to write files anew, deleted rows still have to leave the disk."""
        with self._database.write() as db:
            db.execute("DELETE FROM segments WHERE spoilt")
            db.execute("UPDATE collections SET generation = generation + 1")
        self.sweep()


_ADVANCE = """UPDATE collections SET generation = generation + 1
    WHERE key = (SELECT collection FROM encodings WHERE key = ?)"""
