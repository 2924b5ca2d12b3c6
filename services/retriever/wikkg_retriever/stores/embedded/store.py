"""Collections and documents in one SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from wikkg.errors import ResourceExhausted, Unavailable, WikKGError
from wikkg.v1.collection_pb2 import (
    OUTCOME_UPDATED,
    Collection,
    Document,
    DocumentStatus,
    Filter,
)
from wikkg_retriever.records import (
    EncodedDocument,
    EncoderNames,
    Fingerprint,
    Selection,
    Unencoded,
    Whole,
    reading_of,
)
from wikkg_retriever.stores.codec import PackedVectors
from wikkg_retriever.stores.embedded import passages
from wikkg_retriever.stores.embedded.documents import (
    add_document,
    describe_anew,
    find_document,
    list_documents,
    read_document,
    read_piece,
)
from wikkg_retriever.stores.embedded.files import FILE_ROWS, IndexFiles
from wikkg_retriever.stores.embedded.filters import passing, passing_documents
from wikkg_retriever.stores.embedded.schema import FORMAT, SCHEMA
from wikkg_retriever.stores.embedded.segments import Source
from wikkg_retriever.stores.embedded.snapshot import Layout, Snapshot
from wikkg_retriever.stores.embedded.view import EmbeddedView, State
from wikkg_retriever.stores.protocols import (
    NoSuchCollection,
    Stale,
    TakenOver,
    View,
    is_write,
    status_of,
)
from wikkg_runtime.storage.database import Database

_UNSTAGED = """FROM documents d WHERE collection = ? AND id > ?
    AND NOT EXISTS (SELECT 1 FROM passages WHERE document = d.key AND encoding = ?)"""


class _Encoding(NamedTuple):
    """A collection, with its live or its staged encoding."""

    collection: int
    generation: int
    description: str
    key: int
    encoders: EncoderNames


class EmbeddedStore:
    """Several processes may share the file, and the index in the folder beside it."""

    def __init__(self, path: Path, lock_timeout: float) -> None:
        self._database = Database(path, SCHEMA, FORMAT, lock_timeout)
        self._files = IndexFiles(self._database, path.with_suffix(".index"))
        self._snapshots: dict[str, tuple[int, Snapshot]] = {}
        self._catching_up: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._choosing_lock = threading.Lock()

    def close(self) -> None:
        self._database.close()

    def create(self, name: str, encoders: EncoderNames) -> bool:
        with self._database.write() as db:
            added = db.execute(
                "INSERT OR IGNORE INTO collections (name, description) VALUES (?, '')", [name]
            )
            if added.rowcount:
                _add_encoding(db, added.lastrowid, encoders, live=True)
            return bool(added.rowcount)

    def names(self) -> list[str]:
        with self._database.read() as db:
            return [name for (name,) in db.execute("SELECT name FROM collections ORDER BY name")]

    def encoders(self, name: str) -> EncoderNames:
        with self._database.read() as db:
            return _live(db, name).encoders

    def describe(self, name: str, filters: Sequence[Filter] = ()) -> Collection:
        with self._database.read() as db:
            live = _live(db, name)
            documents = "FROM documents WHERE collection = ?"
            every = "FROM passages WHERE encoding = ?"
            waiting = "FROM unencoded u CROSS JOIN passages ON key = passage WHERE u.encoding = ?"
            keys, values = passing(live.collection, filters, ())
            passing_too = f" AND document IN ({keys})" * bool(keys)
            return Collection(
                name=name,
                encoders=live.encoders.message(),
                description=live.description,
                documents=_count(
                    db, documents + f" AND key IN ({keys})" * bool(keys), live.collection, *values
                ),
                passages=_count(db, every + passing_too, live.key, *values),
                unencoded=_count(db, waiting + passing_too, live.key, *values),
            )

    def drop(self, name: str) -> None:
        with self._database.write() as db:
            db.execute("DELETE FROM collections WHERE key = ?", [_live(db, name).collection])
        self._snapshots.pop(name, None)
        self._files.sweep()
        self._database.erase_log()

    def fingerprints(self, name: str, ids: Sequence[str]) -> dict[str, Fingerprint]:
        with self._database.read() as db:
            collection = _live(db, name).collection
            return {id: old.fingerprint for id in ids if (old := find_document(db, collection, id))}

    def put(
        self, name: str, writes: Sequence[tuple[Document, EncodedDocument | None]], replace: bool
    ) -> list[DocumentStatus]:
        with self._database.write() as db:
            live = _live(db, name)
            statuses = [_put(db, live, document, encoded, replace) for document, encoded in writes]
        if any(status.outcome == OUTCOME_UPDATED for status in statuses):
            with suppress(Unavailable):  # a long reader must not fail indexing
                self._database.erase_log()
        return statuses

    def delete(self, name: str, ids: Sequence[str]) -> list[str]:
        with self._database.write() as db:
            collection = (live := _live(db, name)).collection
            _advance(db, collection)
            delete = "DELETE FROM documents WHERE collection = ? AND id = ?"
            deleted = [id for id in ids if db.execute(delete, [collection, id]).rowcount]
        try:
            self._files.save_segments(live.key)
        except ResourceExhausted:
            self._files.discard_spoilt()
        self._database.erase_log()
        return deleted

    def backlog(self, name: str, ids: Sequence[str] = ()) -> int:
        with self._database.read() as db:
            return passages.count_unencoded(db, _live(db, name).key, ids)

    def unencoded(self, name: str, ids: Sequence[str], limit: int) -> list[Unencoded]:
        with self._database.read() as db:
            return passages.read_unencoded(db, _live(db, name).key, ids, limit)

    def known_vectors(self, name: str, digests: Sequence[bytes]) -> dict[bytes, PackedVectors]:
        with self._database.read() as db:
            return passages.known_vectors(db, _live(db, name).key, digests)

    def fill(
        self, name: str, encoders: EncoderNames, vectors: Mapping[bytes, PackedVectors]
    ) -> None:
        with self._database.write() as db:
            if (live := _live(db, name)).encoders != encoders:
                raise Stale
            passages.fill(db, live.key, vectors)
            _advance(db, live.collection)

    def tidy(self, name: str) -> None:
        with self._database.read() as db:
            live = _live(db, name)
        self._files.save_segments(live.key)

    def read(self, name: str, ids: Sequence[str]) -> list[Whole]:
        with self._database.read() as db:
            live = _live(db, name)
            return [
                (
                    read_document(db, stored.key),
                    EncodedDocument(
                        live.encoders, passages.read_passages(db, live.key, stored.key)
                    ),
                )
                for id in ids
                if (stored := find_document(db, live.collection, id))
            ]

    def document(self, name: str, id: str) -> Document | None:
        with self._database.read() as db:
            stored = find_document(db, _live(db, name).collection, id)
            return read_document(db, stored.key) if stored else None

    def piece(self, name: str, document: Document, number: int) -> bytes:
        with self._database.read() as db:
            stored = find_document(db, _live(db, name).collection, document.id)
            if not stored or stored.fingerprint.reading != reading_of(document):
                raise Stale
            return read_piece(db, stored.key, number)

    def documents(self, name: str, selection: Selection, after: str, limit: int) -> list[Document]:
        with self._database.read() as db:
            return list_documents(db, _live(db, name).collection, selection, after, limit)

    def begin_reindex(self, name: str, encoders: EncoderNames) -> int:
        with self._database.write() as db:
            collection, staged = _live(db, name).collection, _encoding(db, name, live=False)
            if staged and staged.encoders == encoders:
                return _count(db, "FROM passages WHERE encoding = ? AND ordinal = 0", staged.key)
            db.execute("DELETE FROM encodings WHERE collection = ? AND NOT live", [collection])
            _add_encoding(db, collection, encoders, live=False)
            return 0

    def unstaged(self, name: str, after: str, limit: int) -> list[str]:
        with self._database.read() as db:
            staged, page = _staged(db, name), f"SELECT id {_UNSTAGED} ORDER BY id LIMIT ?"
            return [id for (id,) in db.execute(page, [staged.collection, after, staged.key, limit])]

    def stage(self, name: str, documents: Sequence[Whole]) -> None:
        with self._database.write() as db:
            for document, encoded in documents:
                staged = _staged(db, name, encoded.encoders)
                stored = find_document(db, staged.collection, document.id)
                if stored and stored.fingerprint.has_passages_of(Fingerprint.of(document)):
                    keys = [stored.key, staged.key]
                    db.execute("DELETE FROM passages WHERE document = ? AND encoding = ?", keys)
                    passages.add_passages(db, staged.key, stored.key, document.title, encoded)

    def finish_reindex(self, name: str, encoders: EncoderNames) -> bool:
        with self._database.write() as db:
            staged = _staged(db, name, encoders)
            if _count(db, _UNSTAGED, staged.collection, "", staged.key):
                return False
            db.execute("DELETE FROM encodings WHERE collection = ? AND live", [staged.collection])
            db.execute("UPDATE encodings SET live = 1 WHERE key = ?", [staged.key])
            db.execute("UPDATE collections SET description = '' WHERE key = ?", [staged.collection])
        self._files.sweep()
        return True

    @contextmanager
    def view(self, name: str, filters: Sequence[Filter], ids: Sequence[str] = ()) -> Iterator[View]:
        with self.state(name, filters, ids) as state:
            yield EmbeddedView(state)

    @contextmanager
    def state(self, name: str, filters: Sequence[Filter], ids: Sequence[str]) -> Iterator[State]:
        with self._choosing_lock:
            catching_up = self._catching_up.setdefault(name, threading.Lock())
        for may_save in (True, False):
            with self._database.read() as db:
                # The transaction's first query fixes what it sees. Making it under the lock keeps
                # the cached snapshot from being newer than that.
                with catching_up:
                    live = _live(db, name)
                    snapshot = self._snapshot(db, name, live, may_save)
                if snapshot:
                    documents = passing_documents(db, live.collection, filters, ids)
                    yield State(db, live.key, live.encoders, snapshot, documents)
                    return
            with suppress(WikKGError):  # a home that cannot be written is indexed in memory
                self._files.save_segments(live.key, wait=False)

    def _snapshot(
        self, db: sqlite3.Connection, name: str, live: _Encoding, may_save: bool
    ) -> Snapshot | None:
        """Return None if so much has to be indexed that it is worth doing so in files."""
        encoding, old = self._snapshots.get(name, (None, None))
        old = old if encoding == live.key else None
        if old and old.generation == live.generation:
            return old
        layout = Layout(Source(db, live.key, self._files.folder), old.layout if old else None)
        if may_save and layout.debt >= 2 * FILE_ROWS:
            return None
        layout.build()
        self._snapshots[name] = live.key, (snapshot := Snapshot(live.generation, layout))
        return snapshot


def _put(
    db: sqlite3.Connection,
    live: _Encoding,
    document: Document,
    encoded: EncodedDocument | None,
    replace: bool,
) -> DocumentStatus:
    old, new = find_document(db, live.collection, document.id), Fingerprint.of(document)
    status = status_of(document.id, old.fingerprint if old else None, new, replace)
    if not is_write(status):
        return status
    if old and old.fingerprint.has_passages_of(new):
        describe_anew(db, live.collection, old.key, new)
        return status
    if encoded is None or encoded.encoders != live.encoders:
        raise Stale
    if old:
        db.execute("DELETE FROM documents WHERE key = ?", [old.key])
    key = add_document(db, live.collection, document, new, encoded.original)
    passages.add_passages(db, live.key, key, document.title, encoded)
    _advance(db, live.collection)
    return status


def _encoding(db: sqlite3.Connection, name: str, *, live: bool) -> _Encoding | None:
    row = db.execute(
        """SELECT c.key, generation, description, e.key, dense, sparse, language
           FROM collections c JOIN encodings e ON e.collection = c.key
           WHERE name = ? AND live = ?""",
        [name, live],
    ).fetchone()
    return _Encoding._make([*row[:4], EncoderNames(*row[4:])]) if row else None


def _live(db: sqlite3.Connection, name: str) -> _Encoding:
    if live := _encoding(db, name, live=True):
        return live
    raise NoSuchCollection(name)


def _staged(db: sqlite3.Connection, name: str, encoders: EncoderNames | None = None) -> _Encoding:
    _live(db, name)
    staged = _encoding(db, name, live=False)
    if staged is None or encoders not in (None, staged.encoders):
        raise TakenOver(name)
    return staged


def _add_encoding(
    db: sqlite3.Connection, collection: int | None, encoders: EncoderNames, *, live: bool
) -> None:
    db.execute(
        "INSERT INTO encodings (collection, live, dense, sparse, language) VALUES (?, ?, ?, ?, ?)",
        [collection, live, *encoders],
    )


def _advance(db: sqlite3.Connection, collection: int) -> None:
    db.execute("UPDATE collections SET generation = generation + 1 WHERE key = ?", [collection])


def _count(db: sqlite3.Connection, source: str, *parameters: object) -> int:
    count: int = db.execute(f"SELECT count(*) {source}", parameters).fetchone()[0]
    return count
