"""The knowledge graph in one SQLite file."""

import json
import sqlite3
from collections.abc import Sequence
from itertools import chain, product
from pathlib import Path

import numpy as np

from wikkg.v1.kg_pb2 import RELATION_DIFFERENT_FROM, Item, Neighbour
from wikkg_kg.pagerank import scaled_ranks
from wikkg_kg.store import HUB_SCAN, RELATIONS, fame, key_of, name_keys, neighbours_of
from wikkg_runtime.storage.database import Database
from wikkg_runtime.storage.formats import Format
from wikkg_runtime.text.words import name_key

FORMAT = Format[sqlite3.Connection]()

# An item's key is the number in its QID.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS items (
    key INTEGER PRIMARY KEY,
    message BLOB NOT NULL  -- a wikkg.v1.Item, without its PageRank
);
CREATE TABLE IF NOT EXISTS ranks (key INTEGER PRIMARY KEY, pagerank REAL NOT NULL);  -- 0 if absent
CREATE TABLE IF NOT EXISTS names (
    name TEXT NOT NULL,
    fame INTEGER NOT NULL,
    item INTEGER NOT NULL,
    PRIMARY KEY (name, fame DESC, item)
) WITHOUT ROWID;
-- An item's message has its outgoing edges. This finds the incoming ones.
CREATE TABLE IF NOT EXISTS edges (
    target INTEGER NOT NULL,
    relation INTEGER NOT NULL,
    source INTEGER NOT NULL,
    PRIMARY KEY (target, relation, source)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS glossaries (
    collection TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    message BLOB NOT NULL  -- a wikkg.v1.GetGlossaryResponse
);
"""


class SqliteGraph:
    def __init__(self, path: Path, lock_timeout: float) -> None:
        self._database = Database(path, _SCHEMA, FORMAT, lock_timeout)

    def close(self) -> None:
        self._database.close()

    def put(self, items: Sequence[Item]) -> None:
        with self._database.write() as db:
            old: list[Item] = []
            new: list[Item] = []
            for key, item in {key_of(item.id): item for item in items}.items():
                item.ClearField("pagerank")
                row = db.execute("SELECT message FROM items WHERE key = ?", [key]).fetchone()
                if not row or row[0] != item.SerializeToString():
                    old += map(Item.FromString, row or ())
                    new.append(item)
            db.executemany("DELETE FROM names WHERE (name, fame, item) = (?, ?, ?)", _names(old))
            db.executemany(
                "DELETE FROM edges WHERE (target, relation, source) = (?, ?, ?)", _edges(old)
            )
            messages = [(key_of(item.id), item.SerializeToString()) for item in new]
            db.executemany("INSERT OR REPLACE INTO items VALUES (?, ?)", messages)
            db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", _names(new))
            db.executemany("INSERT OR IGNORE INTO edges VALUES (?, ?, ?)", _edges(new))

    def rank(self) -> None:
        with self._database.read() as db:
            keys = _integers(db.execute("SELECT key FROM items ORDER BY key"))
            query = (
                "SELECT source, target FROM edges JOIN items ON key = target WHERE relation != ?"
            )
            edges = _integers(db.execute(query, [RELATION_DIFFERENT_FROM])).reshape(-1, 2)
        ranks = scaled_ranks(keys, edges)
        rows = ((int(keys[index]), float(ranks[index])) for index in np.flatnonzero(ranks))
        with self._database.write() as db:
            db.execute("DELETE FROM ranks")
            db.executemany("INSERT INTO ranks VALUES (?, ?)", rows)

    def is_empty(self) -> bool:
        with self._database.read() as db:
            return not db.execute("SELECT 1 FROM items LIMIT 1").fetchone()

    def size(self) -> tuple[int, int]:
        with self._database.read() as db:
            counts = "SELECT (SELECT count(*) FROM items), (SELECT count(*) FROM edges)"
            items, edges = db.execute(counts).fetchone()
            return items, edges

    def lookup(self, names: Sequence[str], limit: int) -> dict[str, list[Item]]:
        bearers = "SELECT item FROM names WHERE name = ? ORDER BY fame DESC, item LIMIT ?"
        found = {}
        with self._database.read() as db:
            for name in dict.fromkeys(names):
                if keys := db.execute(bearers, [name_key(name), limit]).fetchall():
                    found[name] = list(_items(db, [key for (key,) in keys]).values())
        return found

    def neighbours(
        self, ids: Sequence[str], limit: int, outgoing_only: bool = False
    ) -> list[Neighbour]:
        incoming = """
            SELECT source FROM (SELECT source FROM edges WHERE target = ? AND relation = ? LIMIT ?)
            LEFT JOIN ranks ON key = source ORDER BY pagerank DESC, source LIMIT ?"""
        with self._database.read() as db:
            sources: dict[tuple[int, int], list[int]] = {
                pair: [key for (key,) in db.execute(incoming, [*pair, HUB_SCAN, limit])]
                for pair in product(() if outgoing_only else map(key_of, ids), RELATIONS)
            }
            return neighbours_of(ids, sources, lambda keys: _items(db, keys), limit)

    def put_glossary(self, collection: str, message: bytes, digest: str) -> None:
        with self._database.write() as db:
            db.execute("DELETE FROM glossaries WHERE collection = ?", [collection])
            if message:
                db.execute("INSERT INTO glossaries VALUES (?, ?, ?)", [collection, digest, message])
        self._database.erase_log()

    def glossary(self, collection: str) -> bytes:
        with self._database.read() as db:
            rows = db.execute("SELECT message FROM glossaries WHERE collection = ?", [collection])
            return b"".join(message for (message,) in rows)

    def glossary_digest(self, collection: str) -> str:
        with self._database.read() as db:
            rows = db.execute("SELECT digest FROM glossaries WHERE collection = ?", [collection])
            return "".join(digest for (digest,) in rows)


def _names(items: Sequence[Item]) -> list[tuple[str, int, int]]:
    return [(name, fame(item), key_of(item.id)) for item in items for name in name_keys(item)]


def _edges(items: Sequence[Item]) -> list[tuple[int, int, int]]:
    return [(key_of(e.target), e.relation, key_of(item.id)) for item in items for e in item.edges]


def _integers(rows: sqlite3.Cursor) -> np.ndarray[tuple[int], np.dtype[np.int64]]:
    return np.fromiter(chain.from_iterable(rows), np.int64)


def _items(db: sqlite3.Connection, keys: Sequence[int]) -> dict[int, Item]:
    query = """SELECT i.key, message, pagerank FROM json_each(?) wanted
        CROSS JOIN items i ON i.key = wanted.value LEFT JOIN ranks r ON r.key = i.key"""
    items = {}
    for key, message, rank in db.execute(query, [json.dumps([*dict.fromkeys(keys)])]):
        items[key] = Item.FromString(message)
        items[key].pagerank = rank or 0
    return items
