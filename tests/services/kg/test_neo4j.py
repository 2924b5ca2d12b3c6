"""What only a store on Neo4j can get wrong."""

import random
from contextlib import closing

import pytest

from tests.backends import cypher, empty_graph
from tests.support import item
from wikkg.errors import FailedPrecondition
from wikkg_kg.neo4j import BEARERS, SOURCES
from wikkg_kg.service import open_store
from wikkg_kg.store import HUB_SCAN, RELATIONS
from wikkg_runtime.settings import Settings
from wikkg_runtime.storage.formats import Format


@pytest.fixture
def store(neo4j):
    with closing(open_store(Settings(**empty_graph(neo4j)))) as store:
        yield store


def test_it_answers_as_sqlite_does_on_a_random_graph(store, tmp_path):
    chance, other = random.Random(0), open_store(Settings(home=tmp_path))

    def some_item():
        edges = [
            (chance.choice(RELATIONS), chance.randint(1, 70)) for _ in range(chance.randrange(5))
        ]
        return item(
            chance.randint(1, 60),
            chance.choice("abcdef"),
            edges=edges,
            sitelinks=chance.randrange(3),
        )

    for _ in range(4):
        items = [some_item() for _ in range(40)]
        for graph_store in (store, other):
            graph_store.put(items)
            graph_store.rank()
        ids = [f"Q{number}" for number in range(1, 71)]
        assert store.size() == other.size()
        assert store.lookup([*"abcdefg"], 4) == other.lookup([*"abcdefg"], 4)
        assert store.neighbours(ids, 2) == other.neighbours(ids, 2)


def test_a_migration_is_whole_or_nothing_and_runs_once(store, neo4j, monkeypatch):
    def relabel(tx):
        tx.run("MATCH (n:Item) SET n.label = n.label + '!'")

    def labels_after(*migrations):
        monkeypatch.setattr("wikkg_kg.neo4j.FORMAT", Format(migrations))
        with closing(open_store(Settings(**neo4j.settings))) as reopened:
            reopened.size()
        return [row[0] for row in cypher(neo4j, "MATCH (n:Item) RETURN n.label").records]

    store.put([item(1, "car")])
    with pytest.raises(ZeroDivisionError):
        labels_after(relabel, lambda tx: 1 / 0)
    assert labels_after() == ["car"]
    assert labels_after(relabel) == labels_after(relabel) == ["car!"]


def test_edges_are_typed_relationships(store, neo4j):
    store.put([item(1, "car", edges=[(relation, 2) for relation in RELATIONS])])
    found = cypher(neo4j, "MATCH (:Item {label: 'car'})-[r]->(:Entity) RETURN type(r)").records
    assert {row[0] for row in found} == {
        "INSTANCE_OF",
        "SUBCLASS_OF",
        "PART_OF",
        "HAS_PART",
        "DIFFERENT_FROM",
    }


def work(neo4j, query, **parameters):
    def hits(step):
        return step.get("dbHits", 0) + sum(map(hits, step.get("children", ())))

    return hits(cypher(neo4j, f"PROFILE {query}", **parameters).summary.profile)


def test_a_hub_or_a_common_name_costs_no_more_as_it_grows(store, neo4j):
    costs = []
    for last in (HUB_SCAN + 100, 3 * HUB_SCAN):
        store.put([item(number, "smith", edges=[(31, 1)]) for number in range(2, last)])
        members = work(neo4j, SOURCES, keys=[1], limit=5)
        costs.append((members, work(neo4j, BEARERS, texts=["smith"], limit=5)))
    assert costs[0] == costs[1]


def test_an_import_that_is_run_again_writes_only_what_is_missing(store, neo4j):
    items = [item(number, f"n{number}", edges=[(31, 1)]) for number in range(1, 9)]
    store.put(items[:4])
    cypher(neo4j, "MATCH ()-[r:INSTANCE_OF]->() SET r.untouched = true")
    store.put(items)
    counts = "MATCH ()-[r:INSTANCE_OF]->() RETURN count(r), count(r.untouched)"
    assert cypher(neo4j, counts).records[0].values() == [8, 4]


def test_a_newer_format_is_refused(store, neo4j):
    cypher(neo4j, "CREATE (:WikKG {store: 'kg', format: 2})")
    with pytest.raises(FailedPrecondition, match="Upgrade WikKG"):
        store.put([item(1, "a")])


def test_a_wrong_password_is_named_and_not_shown(neo4j):
    store = open_store(Settings(**neo4j.settings | {"neo4j_password": "hunter22"}))
    with closing(store), pytest.raises(FailedPrecondition, match="Check neo4j_user") as raised:
        store.is_empty()
    assert "hunter22" not in str(raised.value)
