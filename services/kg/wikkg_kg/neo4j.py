"""The knowledge graph in Neo4j. Names and items reach Cypher only as parameters."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import neo4j
import numpy as np
from neo4j.exceptions import AuthError, DriverError, Neo4jError, TransientError

from wikkg.errors import DeadlineExceeded, FailedPrecondition, Unavailable, WikKGError
from wikkg.v1.kg_pb2 import RELATION_DIFFERENT_FROM, Item, Neighbour, Relation
from wikkg_kg.pagerank import scaled_ranks
from wikkg_kg.store import HUB_SCAN, RELATIONS, fame, key_of, name_keys, neighbours_of
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.rpc import deadlines
from wikkg_runtime.settings import Settings, revealed
from wikkg_runtime.storage.formats import Format
from wikkg_runtime.text.words import name_key

FORMAT = Format[neo4j.ManagedTransaction]()

# Every QID that has been seen is an Entity. One that has been imported is an Item too, and has its
# wikkg.v1.Item as `message`. Relationships repeat their ends' keys, for an index to order.
_TYPES = {relation: Relation.Name(relation).removeprefix("RELATION_") for relation in RELATIONS}
_SCHEMA = [
    "CREATE CONSTRAINT entity_key IF NOT EXISTS FOR (n:Entity) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT wikkg_store IF NOT EXISTS FOR (n:WikKG) REQUIRE n.store IS UNIQUE",
    "CREATE CONSTRAINT glossary IF NOT EXISTS FOR (n:Glossary) REQUIRE n.collection IS UNIQUE",
    "CREATE INDEX name_order IF NOT EXISTS FOR (n:Name) ON (n.text, n.obscurity, n.item)",
    *(
        f"CREATE INDEX {type.lower()} IF NOT EXISTS FOR ()-[r:{type}]-() ON (r.target, r.source)"
        for type in _TYPES.values()
    ),
    "CALL db.awaitIndexes()",
    f"MERGE (n:WikKG {{store: 'kg'}}) ON CREATE SET n.format = {FORMAT.version}",
]
_REPLACE = f"""
    UNWIND $rows AS row
    MERGE (n:Entity {{key: row.key}})
    WITH n, row WHERE n.message IS NULL OR n.message <> row.message
    SET n:Item, n.message = row.message, n.label = row.label
    WITH n
    CALL (n) {{ MATCH (n)-[:NAMED]->(name) DETACH DELETE name }}
    CALL (n) {{ MATCH (n)-[r:{"|".join(_TYPES.values())}]->() DELETE r }}
    RETURN collect(n.key)"""
_ADD_NAMES = """
    UNWIND $rows AS row MATCH (n:Entity {key: row[0]})
    CREATE (n)-[:NAMED]->(:Name {item: row[0], text: row[1], obscurity: row[2]})"""
_ADD_EDGES = """
    UNWIND $rows AS row MATCH (n:Entity {{key: row[0]}}) MERGE (m:Entity {{key: row[1]}})
    CREATE (n)-[:{type} {{source: row[0], target: row[1]}}]->(m)"""
# Both of these read an index in its order and stop, however many namesakes or members there are.
BEARERS = """
    UNWIND $texts AS text
    CALL (text) {
        MATCH (name:Name) USING INDEX name:Name(text, obscurity, item)
        WHERE name.text = text AND name.obscurity <= 0 AND name.item IS NOT NULL
        RETURN name.item AS key ORDER BY name.text, name.obscurity, name.item LIMIT $limit
    }
    RETURN text, collect(key)"""
SOURCES = " UNION ALL ".join(
    f"""
    UNWIND $keys AS key
    CALL (key) {{
        MATCH (n)-[r:{type}]->() USING INDEX r:{type}(target, source)
        WHERE r.target = key AND r.source > 0
        WITH n ORDER BY r.target, r.source LIMIT {HUB_SCAN}
        RETURN n.key AS source ORDER BY coalesce(n.pagerank, 0.0) DESC, source LIMIT $limit
    }}
    RETURN key, {relation} AS relation, collect(source) AS sources"""
    for relation, type in _TYPES.items()
)

# Bounds the heap that a transaction takes.
_ITEMS_AT_ONCE, _RANKS_AT_ONCE = 2000, 20_000
# An index refuses a key past 8 KB.
_LONGEST_NAME = 1000


class Neo4jGraph:
    """Connects at its first call, so kg can start before Neo4j does."""

    def __init__(self, url: str, settings: Settings) -> None:
        password = revealed(settings.neo4j_password)
        self._url, self._database, self._prepared = url, settings.neo4j_database, False
        self._driver = neo4j.GraphDatabase.driver(
            url,
            auth=(settings.neo4j_user, password) if password else None,
            connection_timeout=5,
            connection_acquisition_timeout=10,
            # Reads are not retried, so they must not be handed a connection that a restart broke.
            liveness_check_timeout=1,
            max_transaction_retry_time=10,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        )

    def close(self) -> None:
        self._driver.close()

    def put(self, items: Sequence[Item]) -> None:
        # Writers that lock in one order rarely deadlock. The driver retries those that do.
        ordered = sorted({key_of(item.id): item for item in items}.items())
        with self._session("put") as session:
            for first in range(0, len(ordered), _ITEMS_AT_ONCE):
                session.execute_write(_put, dict(ordered[first : first + _ITEMS_AT_ONCE]))

    def rank(self) -> None:
        ranked = "|".join(type for r, type in _TYPES.items() if r != RELATION_DIFFERENT_FROM)
        edges = f"MATCH ()-[r:{ranked}]->(:Item) RETURN r.source, r.target"
        with self._session("rank") as session:
            rows = session.run("MATCH (n:Item) RETURN n.key, coalesce(n.pagerank, 0.0)")
            items = np.fromiter(map(tuple, rows), [("key", np.int64), ("rank", float)])
            items.sort()
            ends = np.fromiter(chain.from_iterable(session.run(edges)), np.int64).reshape(-1, 2)
            # Neo4j has no snapshots, so an import may have added edges since the items were read.
            ranks = scaled_ranks(items["key"], ends[np.isin(ends, items["key"]).all(axis=1)])
            changed = np.flatnonzero(ranks != items["rank"])
            for first in range(0, len(changed), _RANKS_AT_ONCE):
                batch = changed[first : first + _RANKS_AT_ONCE]
                pairs = list(zip(items["key"][batch].tolist(), ranks[batch].tolist(), strict=True))
                session.execute_write(_set_ranks, pairs)

    def is_empty(self) -> bool:
        with self._session("is_empty") as session:
            return not _rows(session, "MATCH (n:Item) RETURN 1 LIMIT 1")

    def size(self) -> tuple[int, int]:
        counts = ["MATCH (n:Item) RETURN count(n) AS count"]
        counts += [f"MATCH ()-[r:{type}]->() RETURN count(r) AS count" for type in _TYPES.values()]
        with self._session("size") as session:
            items, *edges = (count for (count,) in _rows(session, " UNION ALL ".join(counts)))
        return items, sum(edges)

    def lookup(self, names: Sequence[str], limit: int) -> dict[str, list[Item]]:
        texts = {name: _indexable(name_key(name)) for name in names}
        with self._session("lookup") as session:
            keys = dict(_rows(session, BEARERS, texts=list(set(texts.values())), limit=limit))
            items = _items(session, list(chain.from_iterable(keys.values())))
        return {name: [items[key] for key in keys[t]] for name, t in texts.items() if t in keys}

    def neighbours(
        self, ids: Sequence[str], limit: int, outgoing_only: bool = False
    ) -> list[Neighbour]:
        with self._session("neighbours") as session:
            keys = list({key_of(id) for id in ids})
            rows = [] if outgoing_only else _rows(session, SOURCES, keys=keys, limit=limit)
            sources = {(key, relation): found for key, relation, found in rows}
            return neighbours_of(ids, sources, lambda keys: _items(session, keys), limit)

    def put_glossary(self, collection: str, message: bytes, digest: str) -> None:
        query = "MATCH (n:Glossary {collection: $name}) DELETE n"
        if message:
            query = "MERGE (n:Glossary {collection: $name}) SET n += $properties"
        values = {"name": collection, "properties": {"message": message, "digest": digest}}
        with self._session("put_glossary") as session:
            session.execute_write(lambda tx: tx.run(query, values).consume())

    def glossary(self, collection: str) -> bytes:
        query = "MATCH (n:Glossary {collection: $name}) RETURN n.message"
        with self._session("glossary") as session:
            return b"".join(message for (message,) in _rows(session, query, name=collection))

    def glossary_digest(self, collection: str) -> str:
        query = "MATCH (n:Glossary {collection: $name}) RETURN n.digest"
        with self._session("glossary") as session:
            return "".join(digest for (digest,) in _rows(session, query, name=collection))

    @contextmanager
    def _session(self, operation: str) -> Iterator[neo4j.Session]:
        attributes = {"db.system.name": "neo4j", "db.namespace": self._database}
        # The driver's bookmarks make a cluster's readers wait for this process's writes.
        bookmarks = self._driver.execute_query_bookmark_manager
        with (
            stage(f"neo4j {operation}", attributes),
            self._explained(),
            self._driver.session(database=self._database, bookmark_manager=bookmarks) as session,
        ):
            if not self._prepared:
                self._prepare(session)
            yield session

    def _prepare(self, session: neo4j.Session) -> None:
        formats = _rows(session, "MATCH (n:WikKG {store: 'kg'}) RETURN n.format")
        if formats and formats[0][0] != FORMAT.version:
            session.execute_write(_migrate)
        for statement in () if formats else _SCHEMA:
            session.execute_write(lambda tx, statement: tx.run(statement).consume(), statement)
        self._prepared = True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        where = f"Neo4j at {self._url}"
        try:
            yield
        except AuthError:
            raise FailedPrecondition(
                f"{where} refused the login. Check neo4j_user and neo4j_password."
            ) from None
        except (DriverError, OSError, ValueError):  # the last is a name that does not resolve
            self._prepared = False  # it may come back empty
            raise Unavailable(f"{where} cannot be reached. Check that it runs.") from None
        except Neo4jError as error:
            # Its message can quote a parameter, and so a user's text. Its code cannot.
            if "TimedOut" in str(error.code):
                raise DeadlineExceeded(f"{where} did not reply in time.") from None
            kind = Unavailable if isinstance(error, TransientError) else WikKGError
            raise kind(f"{where} failed with {error.code}. See its log.") from None


def _migrate(tx: neo4j.ManagedTransaction) -> None:
    """Writing the marker locks it, so of several replicas only the first finds the old format."""
    marker = "MATCH (n:WikKG {store: 'kg'})"
    ((found,),) = tx.run(f"{marker} SET n.store = 'kg' RETURN n.format")
    FORMAT.migrate(tx, found, "The graph in Neo4j")
    tx.run(f"{marker} SET n.format = $version", version=FORMAT.version).consume()


def _put(tx: neo4j.ManagedTransaction, items: dict[int, Item]) -> None:
    rows = []
    for key, item in items.items():
        item.ClearField("pagerank")
        rows.append({"key": key, "label": item.label, "message": item.SerializeToString()})
    # An item that is stored like this already is passed over, which is how an import resumes.
    changed = {key: items[key] for key in tx.run(_REPLACE, rows=rows).single(strict=True)[0]}
    names = [
        (key, _indexable(name), -fame(item))
        for key, item in changed.items()
        for name in name_keys(item)
    ]
    tx.run(_ADD_NAMES, rows=names).consume()
    edges = {(e.relation, key, key_of(e.target)) for key, i in changed.items() for e in i.edges}
    for relation, type in _TYPES.items():
        if ends := sorted(edge[1:] for edge in edges if edge[0] == relation):
            tx.run(_ADD_EDGES.format(type=type), rows=ends).consume()


def _set_ranks(tx: neo4j.ManagedTransaction, rows: list[tuple[int, float]]) -> None:
    query = "UNWIND $rows AS row MATCH (n:Entity {key: row[0]}) SET n.pagerank = row[1]"
    tx.run(query, rows=rows).consume()


def _rows(session: neo4j.Session, text: str, **parameters: Any) -> list[Any]:
    left = deadlines.remaining()
    timeout = None if left is None else max(left, 0.001)  # to Neo4j, 0 means for ever
    return session.run(neo4j.Query(text, timeout=timeout), parameters).values()


def _items(session: neo4j.Session, keys: Sequence[int]) -> dict[int, Item]:
    # One row of lists, since the driver takes longer over a row than Neo4j does.
    query = """MATCH (n:Entity) WHERE n.key IN $keys AND n.message IS NOT NULL
               RETURN collect(n.message), collect(coalesce(n.pagerank, 0.0))"""
    items = {}
    for message, rank in zip(*_rows(session, query, keys=list(set(keys)))[0], strict=True):
        item = Item.FromString(message)
        item.pagerank, items[key_of(item.id)] = rank, item
    return items


def _indexable(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else hashlib.sha256(name.encode()).hexdigest()
