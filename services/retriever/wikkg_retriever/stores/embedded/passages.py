"""Writes a document's passages as rows, and reads them back."""

import sqlite3

from wikkg_retriever.records import EncodedDocument, EncodedPassage
from wikkg_retriever.stores.codec import Packed, acronym_rows, pack, unpack


def add_passages(
    db: sqlite3.Connection, encoding: int, document: int | None, encoded: EncodedDocument
) -> None:
    for ordinal, passage in enumerate(encoded.passages):
        packed = pack(passage)
        key = db.execute(
            """INSERT INTO passages (encoding, document, ordinal, terms, pooled, sparse)
               VALUES (?, ?, ?, ?, ?, ?)""",
            [encoding, document, ordinal, packed.terms, packed.pooled, packed.sparse],
        ).lastrowid
        contents = [key, packed.message, packed.token_vectors]
        db.execute("INSERT INTO contents VALUES (?, ?, ?)", contents)
        db.executemany(
            "INSERT OR IGNORE INTO acronyms VALUES (?, ?, ?, ?, ?)",
            [(key, encoding, *row) for row in acronym_rows(passage.passage)],
        )


def read_passages(db: sqlite3.Connection, encoding: int, document: int) -> list[EncodedPassage]:
    rows = db.execute(
        """SELECT message, terms, token_vectors, pooled, sparse
           FROM passages JOIN contents ON passage = key
           WHERE document = ? AND encoding = ? ORDER BY ordinal""",
        [document, encoding],
    )
    return [unpack(Packed(*row)) for row in rows]
