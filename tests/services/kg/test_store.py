"""The contract that every graph store passes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.backends import empty_graph
from tests.support import item
from wikkg_kg.pagerank import pagerank
from wikkg_kg.service import open_store
from wikkg_kg.store import HUB_SCAN
from wikkg_runtime.settings import Settings


@pytest.fixture(params=["sqlite", "neo4j"])
def store(request, tmp_path):
    server = empty_graph(request.getfixturevalue("neo4j")) if request.param == "neo4j" else {}
    store = open_store(Settings(home=tmp_path, **server))
    yield store
    store.close()


def found(store, name):
    return [found.id for found in store.lookup([name], 10).get(name, [])]


def around(store, id, limit=10):
    return [(n.relation, n.incoming, n.item.id) for n in store.neighbours([id], limit)]


def test_an_empty_graph_answers_every_call(store):
    store.rank()
    assert (store.is_empty(), store.size()) == (True, (0, 0))
    assert (store.lookup(["x"], 5), store.neighbours(["Q1"], 5)) == ({}, [])


def test_a_glossary_is_replaced_and_deleted_and_is_no_item(store):
    for collection, message in (("a", b"old"), ("a", b"\0new"), ("b", b"other"), ("b", b"")):
        store.put_glossary(collection, message, message.hex())
    assert [(store.glossary(c), store.glossary_digest(c)) for c in "ab"] == [
        (b"\0new", "006e6577"),
        (b"", ""),
    ]
    assert (store.is_empty(), store.size()) == (True, (0, 0))


def test_an_item_is_found_by_any_spelling_of_any_name(store):
    store.put([item(1, "Paul Erdős", aliases=["Erdős Pál"], wikipedia_title="Uncle Paul (man)")])
    for name in ("paul erdos", "ERDŐS  PÁL", "uncle paul"):
        assert found(store, name) == ["Q1"]


@pytest.mark.parametrize(
    "name",
    [
        "%",
        "'; DROP TABLE items; --",
        "'}) DETACH DELETE n //",
        "$limit",
        "*",
        "a OR b",
        '"',
        "",
        "C",
    ],
)
def test_a_name_is_never_syntax(store, name):
    store.put([item(1, "a"), item(2, "C++")])
    assert found(store, name) == []
    assert found(store, "c++") == ["Q2"]


def test_the_best_known_namesakes_come_first(store):
    store.put([item(number, "Paris", sitelinks=number) for number in range(1, 30)])
    assert [found.id for found in store.lookup(["paris"], 2)["paris"]] == ["Q29", "Q28"]


def test_wikimedia_pages_are_neither_senses_nor_neighbours(store):
    store.put(
        [
            item(1, "jaguar", edges=[(1889, 2)]),
            item(2, "Jaguar", edges=[(31, 4167410)]),
            item(3, "Jaguar", "Wikimedia list article"),
        ]
    )
    assert (found(store, "jaguar"), around(store, "Q1")) == (["Q1"], [])


def test_importing_again_updates_and_never_duplicates(store):
    first = [item(1, "Bombay", edges=[(31, 2)]), item(2, "town"), item(3, "city")]
    store.put(first + first)
    store.put(first)
    assert store.size() == (3, 1)
    store.put([item(1, "Mumbai", edges=[(31, 3)])])
    assert store.size() == (3, 1)
    assert (found(store, "bombay"), found(store, "mumbai")) == ([], ["Q1"])
    assert (around(store, "Q2"), around(store, "Q3")) == ([], [(31, True, "Q1")])


def test_neighbours_run_both_ways_and_leave_out_unknown_items(store):
    store.put(
        [
            item(1, "car", edges=[(279, 2), (527, 99)]),
            item(2, "vehicle"),
            item(3, "wheel", edges=[(361, 1)]),
        ]
    )
    assert around(store, "Q1") == [(279, False, "Q2"), (361, True, "Q3")]


def test_a_hub_gives_its_highest_ranked_members(store):
    members = [item(number, f"m{number}", edges=[(31, 1)]) for number in range(2, 60)]
    store.put([item(1, "human"), *members, item(99, "part", edges=[(361, 40)])])
    store.rank()
    assert around(store, "Q1", limit=2) == [(31, True, "Q40"), (31, True, "Q2")]
    ranks = {
        name: items[0].pagerank for name, items in store.lookup(["human", "m40", "m2"], 1).items()
    }
    assert 1 == ranks["human"] > ranks["m40"] > ranks["m2"] == 0


def test_a_hub_is_read_only_as_far_as_its_oldest_members(store):
    last = HUB_SCAN + 50
    members = [item(number, "member", edges=[(31, 1)]) for number in range(last, 1, -1)]
    fans = [item(9000, "fan", edges=[(361, last)]), item(9001, "fan", edges=[(361, 700)])]
    store.put([item(1, "human"), *members, *fans])
    store.rank()
    assert around(store, "Q1", limit=2) == [(31, True, "Q700"), (31, True, "Q2")]


def test_a_rank_follows_the_graph_and_survives_an_import(store):
    store.put([item(1, "a", edges=[(31, 2)]), item(2, "b"), item(3, "c")])
    store.rank()
    store.put([item(1, "a", edges=[(31, 3)]), item(2, "b", "described")])
    assert [store.lookup([name], 1)[name][0].pagerank for name in "bc"] == [1, 0]
    store.rank()
    assert [store.lookup([name], 1)[name][0].pagerank for name in "bc"] == [0, 1]


def test_odd_items_are_stored_as_they_are(store):
    long = "word " * 5000
    odd = item(10**17, long, "\0 😀", edges=[(31, 10**17), (279, 5), (279, 5)])
    store.put([odd])
    assert (store.lookup([long], 1), store.size()) == ({long: [odd]}, (1, 2))
    assert found(store, long + "more") == []


def test_imports_that_overlap_leave_one_version_of_each_item(store):
    def put(version):
        store.put([item(n, f"v{version}", edges=[(31, 100 + version)]) for n in range(1, 40)])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(put, range(4)))
    bearers = store.lookup([f"v{version}" for version in range(4)], 100)
    assert store.size() == (39, 39)
    assert sorted(bearer.label for name in bearers for bearer in bearers[name]) == [*bearers] * 39


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=30))
def test_pagerank_solves_its_defining_equation(edges):
    sources, targets = np.array(edges, int).reshape(-1, 2).T
    links = np.zeros((8, 8))
    np.add.at(links, (targets, sources), 1)
    links[:, links.sum(axis=0) == 0] = 1
    expected = np.linalg.solve(np.eye(8) - 0.85 * links / links.sum(axis=0), np.full(8, 0.15 / 8))
    assert pagerank(8, sources, targets) == pytest.approx(expected, abs=1e-6)
