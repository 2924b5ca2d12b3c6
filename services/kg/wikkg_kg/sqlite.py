"""The knowledge graph in one SQLite file."""

import sqlite3
from collections.abc import Sequence
from itertools import chain, product
from pathlib import Path

import numpy as np

from wikkg.v1.kg_pb2 import RELATION_DIFFERENT_FROM, Item, Neighbour, Relation
from wikkg_kg.pagerank import log_scaled, pagerank
from wikkg_kg.store import fame, is_sense, name_keys
from wikkg_runtime.database import Database
from wikkg_runtime.text import name_key

FORMAT_VERSION = 1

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
"""
_RELATIONS = [relation for relation in Relation.values() if relation]
# "Human" has ten million members. Only this many are ranked: the oldest, which are the best known.
_HUB_SCAN = 1000


class SqliteGraph:
    def __init__(self, path: Path, lock_timeout: float) -> None:
        self._database = Database(path, _SCHEMA, FORMAT_VERSION, lock_timeout)

    def close(self) -> None:
        self._database.close()

    def put(self, items: Sequence[Item]) -> None:
        with self._database.write() as db:
            old: list[Item] = []
            new: list[Item] = []
            for key, item in {_key(item.id): item for item in items}.items():
                item.ClearField("pagerank")
                row = db.execute("SELECT message FROM items WHERE key = ?", [key]).fetchone()
                if not row or row[0] != item.SerializeToString():
                    old += map(Item.FromString, row or ())
                    new.append(item)
            db.executemany("DELETE FROM names WHERE (name, fame, item) = (?, ?, ?)", _names(old))
            db.executemany(
                "DELETE FROM edges WHERE (target, relation, source) = (?, ?, ?)", _edges(old)
            )
            messages = [(_key(item.id), item.SerializeToString()) for item in new]
            db.executemany("INSERT OR REPLACE INTO items VALUES (?, ?)", messages)
            db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", _names(new))
            db.executemany("INSERT OR IGNORE INTO edges VALUES (?, ?, ?)", _edges(new))

    def rank(self) -> None:
        with self._database.read() as db:
            keys = _integers(db.execute("SELECT key FROM items ORDER BY key"))
            query = (
                "SELECT source, target FROM edges JOIN items ON key = target WHERE relation != ?"
            )
            ends = keys.searchsorted(_integers(db.execute(query, [RELATION_DIFFERENT_FROM])))
        if not len(keys):
            return
        ranks = log_scaled(pagerank(len(keys), ends[0::2], ends[1::2]))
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
                    found[name] = _items(db, [key for (key,) in keys])
        return found

    def neighbours(
        self, ids: Sequence[str], limit: int, outgoing_only: bool = False
    ) -> list[Neighbour]:
        incoming = """
            SELECT source FROM (SELECT source FROM edges WHERE target = ? AND relation = ? LIMIT ?)
            LEFT JOIN ranks ON key = source ORDER BY pagerank DESC, source LIMIT ?"""
        found: list[Neighbour] = []
        with self._database.read() as db:
            for item, relation in product(_items(db, [_key(id) for id in ids]), _RELATIONS):
                targets = [_key(edge.target) for edge in item.edges if edge.relation == relation]
                parameters = [_key(item.id), relation, _HUB_SCAN, limit]
                sources = [] if outgoing_only else db.execute(incoming, parameters).fetchall()
                for is_incoming, keys in enumerate([targets, [key for (key,) in sources]]):
                    others = sorted(filter(is_sense, _items(db, keys)), key=lambda o: -o.pagerank)
                    found += [
                        Neighbour(of=item.id, relation=relation, incoming=bool(is_incoming), item=o)
                        for o in others[:limit]
                    ]
        return found


def _key(qid: str) -> int:
    return int(qid[1:])


def _names(items: Sequence[Item]) -> list[tuple[str, int, int]]:
    return [(name, fame(item), _key(item.id)) for item in items for name in name_keys(item)]


def _edges(items: Sequence[Item]) -> list[tuple[int, int, int]]:
    return [(_key(e.target), e.relation, _key(item.id)) for item in items for e in item.edges]


def _integers(rows: sqlite3.Cursor) -> np.ndarray[tuple[int], np.dtype[np.int64]]:
    return np.fromiter(chain.from_iterable(rows), np.int64)


def _items(db: sqlite3.Connection, keys: Sequence[int]) -> list[Item]:
    query = "SELECT message, pagerank FROM items LEFT JOIN ranks USING (key) WHERE key = ?"
    items = []
    for key in keys:
        for message, rank in db.execute(query, [key]):
            items.append(Item.FromString(message))
            items[-1].pagerank = rank or 0
    return items
