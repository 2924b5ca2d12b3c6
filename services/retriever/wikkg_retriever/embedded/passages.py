"""Writes a document's passages as rows, and reads them back."""

import sqlite3

import numpy as np

from wikkg.v1.collection_pb2 import Passage
from wikkg_retriever.embedded.schema import POOLED, SPARSE_ENTRY, TERM
from wikkg_retriever.records import EncodedDocument, EncodedPassage
from wikkg_runtime.models import SparseVector
from wikkg_runtime.text import name_key


def add_passages(
    db: sqlite3.Connection, encoding: int, document: int | None, encoded: EncodedDocument
) -> None:
    for ordinal, each in enumerate(encoded.passages):
        pooled = None if each.pooled is None else each.pooled.astype(POOLED).tobytes()
        sparse = None if each.sparse is None else _entries(each.sparse)
        key = db.execute(
            """INSERT INTO passages (encoding, document, ordinal, terms, pooled, sparse)
               VALUES (?, ?, ?, ?, ?, ?)""",
            [encoding, document, ordinal, each.terms.astype(TERM).tobytes(), pooled, sparse],
        ).lastrowid
        message = each.passage.SerializeToString()
        db.execute("INSERT INTO contents VALUES (?, ?, ?)", [key, message, each.token_vectors])
        db.executemany(
            "INSERT OR IGNORE INTO acronyms VALUES (?, ?, ?, ?, ?)",
            [
                (key, encoding, name_key(side), name.text, name.stands_for)
                for name in each.passage.names
                if name.stands_for
                for side in (name.text, name.stands_for)
            ],
        )


def read_passages(db: sqlite3.Connection, encoding: int, document: int) -> list[EncodedPassage]:
    rows = db.execute(
        """SELECT message, terms, token_vectors, pooled, sparse
           FROM passages JOIN contents ON passage = key
           WHERE document = ? AND encoding = ? ORDER BY ordinal""",
        [document, encoding],
    )
    return [
        EncodedPassage(
            Passage.FromString(message),
            np.frombuffer(terms, TERM),
            token_vectors,
            None if pooled is None else np.frombuffer(pooled, POOLED).astype(np.float32),
            None if sparse is None else _vector(sparse),
        )
        for message, terms, token_vectors, pooled, sparse in rows
    ]


def _entries(vector: SparseVector) -> bytes:
    entries = np.empty(len(vector.terms), SPARSE_ENTRY)
    entries["term"], entries["weight"] = vector
    return entries.tobytes()


def _vector(blob: bytes) -> SparseVector:
    entries = np.frombuffer(blob, SPARSE_ENTRY)
    return SparseVector(entries["term"], entries["weight"])
