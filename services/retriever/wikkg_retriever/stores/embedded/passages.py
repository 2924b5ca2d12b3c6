"""Writes a document's passages as rows, gives them their vectors, and reads them back."""

import json
import sqlite3
from collections.abc import Mapping, Sequence

from wikkg.v1.collection_pb2 import Passage
from wikkg_retriever.records import EncodedDocument, EncodedPassage, Unencoded
from wikkg_retriever.stores.codec import Packed, PackedVectors, acronym_rows, pack, unpack

_ADD_ENCODED = "INSERT INTO encoded (passage, encoding, digest) VALUES (?, ?, ?)"


def add_passages(
    db: sqlite3.Connection,
    encoding: int,
    document: int | None,
    title: str,
    encoded: EncodedDocument,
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
        if encoded.encoders.has_models:
            waits = encoded.encoders.is_missing_from(passage)
            add = "INSERT INTO unencoded VALUES (?, ?, ?)" if waits else _ADD_ENCODED
            db.execute(add, [key, encoding, Unencoded(title, passage.passage).digest])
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


def count_unencoded(db: sqlite3.Connection, encoding: int, ids: Sequence[str]) -> int:
    waiting, values = _waiting(encoding, ids)
    return int(db.execute(f"SELECT count(*) FROM ({waiting})", values).fetchone()[0])


def read_unencoded(
    db: sqlite3.Connection, encoding: int, ids: Sequence[str], limit: int
) -> list[Unencoded]:
    waiting, values = _waiting(encoding, ids)
    rows = db.execute(
        f"""SELECT title, message FROM ({waiting} LIMIT ?) CROSS JOIN contents USING (passage)
            CROSS JOIN passages p ON p.key = passage CROSS JOIN documents d ON d.key = document""",
        [*values, limit],
    )
    return [Unencoded(title, Passage.FromString(message)) for title, message in rows]


def known_vectors(
    db: sqlite3.Connection, encoding: int, digests: Sequence[bytes]
) -> dict[bytes, PackedVectors]:
    find = """SELECT token_vectors, pooled, sparse FROM encoded e INDEXED BY encoded_by_digest
              CROSS JOIN contents USING (passage) CROSS JOIN passages p ON p.key = passage
              WHERE digest = ? AND e.encoding = ? LIMIT 1"""
    rows = {digest: db.execute(find, [digest, encoding]).fetchone() for digest in digests}
    return {digest: PackedVectors(*row) for digest, row in rows.items() if row}


def fill(db: sqlite3.Connection, encoding: int, vectors: Mapping[bytes, PackedVectors]) -> None:
    take = """DELETE FROM unencoded INDEXED BY unencoded_by_digest
              WHERE digest = ? AND encoding = ? RETURNING passage"""
    for digest, (tokens, *others) in vectors.items():
        for (key,) in db.execute(take, [digest, encoding]).fetchall():
            db.execute("UPDATE passages SET pooled = ?, sparse = ? WHERE key = ?", [*others, key])
            db.execute("UPDATE contents SET token_vectors = ? WHERE passage = ?", [tokens, key])
            db.execute(_ADD_ENCODED, [key, encoding, digest])


def _waiting(encoding: int, ids: Sequence[str]) -> tuple[str, list[object]]:
    if not ids:
        return "SELECT passage FROM unencoded WHERE encoding = ?", [encoding]
    of_documents = """SELECT passage FROM encodings e CROSS JOIN json_each(?) wanted
        CROSS JOIN documents d ON d.collection = e.collection AND d.id = wanted.value
        CROSS JOIN passages p ON p.document = d.key AND p.encoding = e.key
        CROSS JOIN unencoded ON passage = p.key WHERE e.key = ?"""
    return of_documents, [json.dumps(sorted(set(ids))), encoding]
