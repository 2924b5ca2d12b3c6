"""Keeps the index's files in step with the record, and deleted rows out of them.

A file is on the disk before the record names it, and is removed once it no longer does. So a kill
leaves at worst a file that nothing names, and one that is lost is made again.
"""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from wikkg.errors import ResourceExhausted, Unavailable
from wikkg_retriever.stores.embedded.segments import (
    GRAPH,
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
from wikkg_retriever.stores.embedded.vectors import NeighbourGraph
from wikkg_retriever.stores.postings import Keys, among, joined
from wikkg_runtime.storage.database import Database

# Fewer rows than this are indexed in memory in a tenth of a second.
FILE_ROWS = 4096
# Fewer vectors than this are scanned in about a millisecond.
GRAPH_ROWS = 32_768
# Bounds how long a delete waits for its turn.
_GRAPH_ROWS_AT_ONCE = 200_000
_LOCK = "lock"


class IndexFiles:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self.folder = database, folder

    def save_segments(self, encoding: int, *, wait: bool = True) -> None:
        self._save(WORDS, encoding, wait)
        self._save(VECTORS, encoding, wait)

    def save_graph(self, encoding: int, *, grow: bool) -> bool:
        """Erase deleted vectors from the graph, and add new ones. Return whether any are left."""
        with self._database.read() as db:
            source = Source(db, encoding, self.folder)
            spoilt = any(file.spoilt for file in source.files(GRAPH))
            after = max((graph.last for graph in source.graphs({}).values()), default=0)
            is_behind = grow and len(source.keys(VECTORS.source, after)) >= GRAPH_ROWS
        if not (spoilt or is_behind):
            return False
        with self._turn(wait=True):
            return self._renew_graph(encoding, grow)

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
                arrays = piece.segment.arrays
                write = lambda path: write_arrays(path, arrays)  # noqa: B023, E731
                self._add(encoding, kind.name, kind.source, piece.keys, write)

    def _renew_graph(self, encoding: int, grow: bool) -> bool:
        with self._database.read() as db:
            source, graph = Source(db, encoding, self.folder), None
            pieces = [source.built(VECTORS, piece) for piece in source.pieces(VECTORS)]
            for file, mapped in source.graphs({}).items():
                graph = NeighbourGraph.open(self.folder / file, mapped.last, to_change=True)
        live = joined((piece.keys for piece in pieces), np.int64)
        dead = graph.keys[~among(graph.keys, live)] if graph else live[:0]
        if graph and len(dead) > live.searchsorted(graph.last) // 2:
            graph = None
        elif graph and len(dead):
            graph.erase(dead)
        if not graph and not (grow and len(live) >= GRAPH_ROWS):
            self._forget_spoilt(encoding, GRAPH)
            return False
        new = live[live > (graph.last if graph else 0)][: _GRAPH_ROWS_AT_ONCE * grow]
        for segment in (piece.segment for piece in pieces if piece.segment):
            if segment.pooled.size and (is_new := among(segment.keys, new)).any():
                graph = graph or NeighbourGraph.new(segment.pooled.shape[1])
                graph.add(segment.keys[is_new], segment.pooled[is_new])
        if not graph:  # the collection has sparse weights alone
            return False
        keys = live[live <= graph.last]
        save = graph.save
        self._add(encoding, GRAPH, VECTORS.source, keys, lambda path: save(path) or "", graph.last)
        return grow and len(live) - len(keys) >= GRAPH_ROWS

    def _add(
        self,
        encoding: int,
        kind: str,
        table: str,
        keys: Keys,
        write: Callable[[Path], str],
        last: int = 0,
    ) -> None:
        """Write a file, which takes the place of those that have any of its range."""
        path, first, last = self.folder / secrets.token_hex(12), int(keys[0]), last or int(keys[-1])
        path.touch(mode=0o600)
        layout = write(path)
        with path.open("rb") as written:
            os.fsync(written.fileno())
        with self._database.write() as db:
            db.execute(
                """DELETE FROM segments WHERE encoding = ?1 AND kind LIKE ?2 || ' %'
                   AND (kind != ?2 || ' ' || ?3 OR (first <= ?5 AND last >= ?4))""",
                [encoding, kind, LAYOUT, first, last],
            )
            spoilt = len(Source(db, encoding, self.folder).keys(table, first - 1, last)) < len(keys)
            db.execute(
                "INSERT INTO segments SELECT ?, key, ?, ?, ?, ?, ?, ? FROM encodings WHERE key = ?",
                [path.name, f"{kind} {LAYOUT}", table, first, last, layout, spoilt, encoding],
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
        except (OSError, RuntimeError) as error:  # USearch raises the second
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
