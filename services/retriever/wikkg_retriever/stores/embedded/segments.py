"""Cuts a collection's rows into segments, some in files and the newest in memory."""

import json
import mmap
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from wikkg_retriever.stores.embedded.vectors import StoredVectors, VectorSegment
from wikkg_retriever.stores.postings import Arrays, Keys, StoredWords, WordSegment

Segment = TypeVar("Segment", WordSegment, VectorSegment)

# Bounds the memory that building a segment takes, and the cost of erasing a row from one.
SEGMENT_ROWS = 100_000
# A file of another layout is made again. Titles are found by Python's hash, which may change.
LAYOUT = f"1 {hash((1, 2**63))}"
_NO_LIMIT = 2**62


@dataclass(frozen=True)
class Kind(Generic[Segment]):
    name: str
    # The table whose keys a segment has a range of, and a query for what it is built from.
    source: str
    columns: str
    build: Callable[[list[Any]], Segment]
    open: Callable[[Arrays], Segment]


WORDS = Kind(
    "words",
    "passages",
    """SELECT s.key, document, id, ordinal, terms
       FROM passages s CROSS JOIN documents d ON d.key = document""",
    lambda rows: WordSegment.build(list(map(StoredWords._make, rows))),
    WordSegment,
)
VECTORS = Kind(
    "vectors",
    "encoded",
    "SELECT s.key, passage, pooled, sparse FROM encoded s CROSS JOIN passages p ON p.key = passage",
    lambda rows: VectorSegment.build(list(map(StoredVectors._make, rows))),
    VectorSegment,
)


@dataclass(frozen=True)
class Piece(Generic[Segment]):
    """The keys that a range has now, and its segment, if one is built. That may have more."""

    keys: Keys
    segment: Segment | None = None
    file: str = ""

    @property
    def is_spoilt(self) -> bool:
        return self.segment is not None and len(self.keys) < len(self.segment.keys)


class File(NamedTuple):
    name: str
    first: int
    last: int
    spoilt: bool
    layout: str


class Source(NamedTuple):
    """One encoding of a collection, as a transaction sees it, and the folder of the index."""

    db: sqlite3.Connection
    encoding: int
    folder: Path

    def keys(self, table: str, after: int, last: int = _NO_LIMIT) -> Keys:
        # As one string, they come ten times as fast as in rows.
        query = f"""SELECT group_concat(key, ' ') FROM {table}
                    WHERE encoding = ? AND key > ? AND key <= ?"""
        (listed,) = self.db.execute(query, [self.encoding, after, last]).fetchone()
        return (
            np.sort(np.fromstring(listed, np.int64, sep=" ")) if listed else np.empty(0, np.int64)
        )

    def files(self, kind: str) -> list[File]:
        rows = self.db.execute(
            """SELECT file, first, last, spoilt, layout FROM segments
               WHERE encoding = ? AND kind = ? ORDER BY first""",
            [self.encoding, f"{kind} {LAYOUT}"],
        )
        return list(map(File._make, rows))

    def pieces(
        self, kind: Kind[Segment], known: Sequence[Piece[Segment]] = ()
    ) -> list[Piece[Segment]]:
        """Cover every key with the files there are, then with those segments that still fit."""
        mapped = {piece.file: piece.segment for piece in known if piece.file}
        in_memory: list[Piece[Segment]] = [piece for piece in known if not piece.file]
        pieces: list[Piece[Segment]] = []
        after = 0
        for file, first, last, spoilt, layout in self.files(kind.name):
            with suppress(OSError, ValueError):  # as in a copy of the record alone
                segment = mapped.get(file) or kind.open(_map(self.folder / file, layout))
                pieces += _covering(self.keys(kind.source, after, first - 1), in_memory)
                keys = self.keys(kind.source, first - 1, last) if spoilt else segment.keys
                pieces.append(Piece(keys, segment, file))
                after = last
        pieces += _covering(self.keys(kind.source, after), in_memory)
        return pieces

    def built(self, kind: Kind[Segment], piece: Piece[Segment]) -> Piece[Segment]:
        if piece.segment is not None:
            return piece
        query = f"{kind.columns} WHERE s.encoding = ? AND s.key BETWEEN ? AND ? ORDER BY s.key"
        rows = self.db.execute(query, [self.encoding, *piece.keys[[0, -1]].tolist()]).fetchall()
        return replace(piece, segment=kind.build(rows))


def merged(pieces: Sequence[Piece[Segment]], *, files_too: bool) -> list[Piece[Segment]]:
    """A piece joins the next unless it is twice as large, so a row is rebuilt only a few times."""
    kept: list[Piece[Segment]] = []
    for piece in pieces:
        while (
            kept
            and (files_too or not (piece.file or kept[-1].file))
            and len(kept[-1].keys) < min(2 * len(piece.keys), SEGMENT_ROWS - len(piece.keys))
        ):
            piece = Piece(np.concatenate([kept.pop().keys, piece.keys]))
        kept.append(piece)
    return kept


def write_arrays(path: Path, arrays: Arrays) -> str:
    """Return the file's layout."""
    layout = {}
    with path.open("wb") as file:
        for name, array in arrays.items():
            layout[name] = array.dtype.str, array.shape, file.tell()
            file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            file.write(bytes(-file.tell() % 64))
    return json.dumps(layout)


def _map(path: Path, layout: str) -> Arrays:
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return {
        name: np.frombuffer(content, dtype, int(np.prod(shape)), offset).reshape(shape)
        for name, (dtype, shape, offset) in json.loads(layout).items()
    }


def _covering(keys: Keys, in_memory: Sequence[Piece[Segment]]) -> Iterator[Piece[Segment]]:
    """A segment that has lost half of its rows is not worth keeping."""
    for piece in in_memory:
        assert piece.segment is not None
        first, last = piece.segment.keys[[0, -1]]
        start, end = keys.searchsorted(first), keys.searchsorted(last, side="right")
        is_within = len(keys) and keys[0] <= first and last <= keys[-1]
        if is_within and 2 * (end - start) > len(piece.segment.keys):
            yield from _unbuilt(keys[:start])
            yield Piece(keys[start:end], piece.segment)
            keys = keys[end:]
    yield from _unbuilt(keys)


def _unbuilt(keys: Keys) -> Iterator[Piece[Any]]:
    return (Piece(keys[at : at + SEGMENT_ROWS]) for at in range(0, len(keys), SEGMENT_ROWS))
