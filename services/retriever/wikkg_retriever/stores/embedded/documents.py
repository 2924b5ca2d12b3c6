"""Writes a document as rows, and reads it back. Its passages are apart."""

import json
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from wikkg.v1.collection_pb2 import Document
from wikkg_retriever.records import Fingerprint, Selection
from wikkg_retriever.stores.codec import make_document, pack_blocks
from wikkg_retriever.stores.embedded.filters import passing
from wikkg_retriever.stores.metadata import attributes

_JOINED = "FROM documents LEFT JOIN readings ON document = key"
_DESCRIPTION = "id, origin, title, metadata, coalesce(reading, '')"


class Stored(NamedTuple):
    key: int
    fingerprint: Fingerprint


def find_document(db: sqlite3.Connection, collection: int, id: str) -> Stored | None:
    row = db.execute(
        f"""SELECT key, origin, digest, metadata, coalesce(reading, '') {_JOINED}
            WHERE collection = ? AND id = ?""",
        [collection, id],
    ).fetchone()
    return Stored(row[0], Fingerprint(*row[1:])) if row else None


def read_document(db: sqlite3.Connection, key: int) -> Document:
    whole = f"SELECT {_DESCRIPTION}, text, coalesce(blocks, x'') {_JOINED} WHERE key = ?"
    return make_document(*db.execute(whole, [key]).fetchone())


def list_documents(
    db: sqlite3.Connection, collection: int, selection: Selection, after: str, limit: int
) -> list[Document]:
    keys, values = passing(collection, selection.filters, selection.ids)
    page = f"""SELECT {_DESCRIPTION} {_JOINED}
               WHERE collection = ? AND id > ? AND ? IN ('', origin) AND instr(lower(id), lower(?))
               {f"AND key IN ({keys})" * bool(keys)} ORDER BY id LIMIT ?"""
    given = [collection, after, selection.origin, selection.id_contains, *values, limit]
    return [make_document(*row) for row in db.execute(page, given)]


def read_piece(db: sqlite3.Connection, key: int, number: int) -> bytes:
    piece = "SELECT content FROM originals WHERE document = ? AND piece = ?"
    return bytes(db.execute(piece, [key, number]).fetchone()[0])


def add_document(
    db: sqlite3.Connection,
    collection: int,
    document: Document,
    new: Fingerprint,
    original: Iterable[bytes | memoryview],
) -> int | None:
    key = db.execute(
        """INSERT INTO documents (collection, id, origin, digest, metadata, title, text)
           VALUES (?, ?, ?, ?, ?, ?, ?)""",
        [
            collection,
            document.id,
            new.origin,
            new.digest,
            new.metadata,
            document.title,
            document.text,
        ],
    ).lastrowid
    db.execute("INSERT INTO readings VALUES (?, ?, ?)", [key, new.reading, pack_blocks(document)])
    pieces = ((key, *piece) for piece in enumerate(original))
    db.executemany("INSERT INTO originals VALUES (?, ?, ?)", pieces)
    _set_attributes(db, collection, key, new.metadata)
    return key


def describe_anew(db: sqlite3.Connection, collection: int, key: int, new: Fingerprint) -> None:
    update = "UPDATE documents SET origin = ?, metadata = ? WHERE key = ?"
    db.execute(update, [new.origin, new.metadata, key])
    _set_attributes(db, collection, key, new.metadata)


def _set_attributes(
    db: sqlite3.Connection, collection: int, document: int | None, metadata: str
) -> None:
    db.execute("DELETE FROM attributes WHERE document = ?", [document])
    db.executemany(
        "INSERT OR IGNORE INTO attributes VALUES (?, ?, ?, ?, ?)",
        [(document, collection, name, *value) for name, value in attributes(json.loads(metadata))],
    )
