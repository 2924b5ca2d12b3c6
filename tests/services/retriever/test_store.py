"""The contract that every passage store passes."""

import asyncio
import math
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikkg import Range, document
from wikkg.messages import make_filter
from wikkg.v1.retriever_pb2 import CHANNEL_BM25, OUTCOME_ADDED, OUTCOME_UNCHANGED, OUTCOME_UPDATED
from wikkg_retriever.embedded import EmbeddedStore
from wikkg_retriever.encoding import Encoder
from wikkg_retriever.records import EncodedQuery, EncoderNames
from wikkg_retriever.store import NoSuchCollection, OriginConflict, Stale
from wikkg_retriever.terms import phrase, query_phrases

LEXICAL, OTHER = EncoderNames("none", "none"), EncoderNames("none", "other")


def open_store(folder):
    store = EmbeddedStore(Path(folder) / "retriever.sqlite", lock_timeout=1)
    store.create("c", LEXICAL, "")
    return store


@pytest.fixture
def store(tmp_path):
    store = open_store(tmp_path)
    yield store
    store.close()


def encode(each, names=LEXICAL):
    return asyncio.run(Encoder(names, None, None).documents([each]))[0]


def put(store, id, text, replace=False, **fields):
    each = document(id, text, **fields)
    return store.put("c", each, encode(each), replace)


def search(store, text, filters=(), depth=100):
    query = EncodedQuery(query_phrases(text))
    with store.view("c", filters) as view:
        refs = sorted(view.candidates(query, depth))
        scores = view.scores([query], refs)[0].channels[CHANNEL_BM25].tolist()
        return {
            hit.passage_id: (hit.text, score)
            for hit, score in zip(view.hits(refs), scores, strict=True)
        }


def test_bm25_follows_its_formula(store):
    put(store, "a", "fox foxes hen")
    put(store, "b", "hen")
    lengths = 3 + 3, 1 + 3  # a passage's three parts each end in a break
    expected = math.log(2) * 2 / (2 + 0.9 * (0.6 + 0.4 * lengths[0] / (sum(lengths) / 2)))
    assert search(store, "the fox") == {"a#0": ("fox foxes hen", pytest.approx(expected))}


WORDS = st.lists(st.sampled_from(["red", "fox", "hen", "ran"]), min_size=1, max_size=5).map(
    " ".join
)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.none() | WORDS), max_size=25))
def test_any_history_ranks_as_a_fresh_build_of_its_result(history):
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        live, fresh, final = open_store(one), open_store(other), {}
        for id, text in history:
            put(live, id, text) if text else live.delete("c", [id])
            final[id] = text
            search(live, "fox")  # so that the index has to follow every step
        for id, text in sorted(final.items(), reverse=True):
            if text:
                put(fresh, id, text)
        for depth in (2, 100):
            expected = search(fresh, "red fox", depth=depth)
            assert search(live, "red fox", depth=depth) == expected
            assert search(open_store(one), "red fox", depth=depth) == expected


def test_a_view_is_not_disturbed_by_writes(store):
    put(store, "a", "old fox")
    with store.view("c", ()) as view:
        put(store, "a", "new fox")
        assert search(store, "fox")["a#0"][0] == "new fox"
        refs = sorted(view.candidates(EncodedQuery(query_phrases("fox")), 10))
        assert [hit.text for hit in view.hits(refs)] == ["old fox"]


def test_another_process_sees_writes_and_drops(store, tmp_path):
    other = open_store(tmp_path)
    put(store, "a", "fox")
    assert list(search(other, "fox")) == ["a#0"]
    store.drop("c")
    with pytest.raises(NoSuchCollection):
        search(other, "fox")
    store.create("c", LEXICAL, "")
    put(store, "b", "fox")
    assert list(search(other, "fox")) == ["b#0"]


def test_a_deleted_document_leaves_no_bytes_behind(store, tmp_path):
    put(store, "a", "the launch code is zebra-crossing", metadata={"owner": "zebra-keeper"})
    store.delete("c", ["a"])
    store.close()
    assert not any(b"zebra" in path.read_bytes() for path in tmp_path.iterdir())


def test_one_long_document_does_not_crowd_out_the_others(store):
    put(store, "long", "fox fox fox runs. " * 3000)
    put(store, "short", "A fox, among very many other words that thin it out.")
    assert "short#0" in search(store, "fox", depth=2)


def test_new_metadata_needs_no_encoding(store):
    assert put(store, "a", "fox", metadata={"v": 1}) == OUTCOME_ADDED
    changed = document("a", "fox", metadata={"v": 2})
    assert [store.put("c", changed, None, False) for _ in range(2)] == [
        OUTCOME_UPDATED,
        OUTCOME_UNCHANGED,
    ]
    assert [len(search(store, "fox", [make_filter("v", v)])) for v in (1, 2)] == [0, 1]


def test_a_write_that_fails_changes_nothing(store):
    put(store, "a", "fox")
    changed = document("a", "hen")
    for encoded in (None, encode(changed, OTHER)):
        with pytest.raises(Stale):
            store.put("c", changed, encoded, False)
    assert list(search(store, "fox")) == ["a#0"]


def test_another_origin_overwrites_only_when_told_to(store):
    put(store, "a", "fox", origin="/one")
    assert put(store, "a", "fox", origin="/two") == OUTCOME_UNCHANGED
    with pytest.raises(OriginConflict, match="/one"):
        put(store, "a", "hen", origin="/two")
    assert put(store, "a", "hen", origin="/two", replace=True) == OUTCOME_UPDATED
    assert [each.id for each in store.documents("c", "/two", "", 10)] == ["a"]


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"year": 2020}, "ab"),
        ({"year": "2020"}, "ab"),
        ({"year": [999, 2020]}, "abc"),
        ({"year": Range(lt="2020")}, "c"),
        ({"year": Range(gte=1000, lte=2020)}, "ab"),
        ({"tags": "x", "draft": True}, "a"),
        ({"tags": "y"}, "ab"),
        ({"draft": "false"}, "b"),
        ({"by.name": "O'Neil\""}, "c"),
        ({"when": Range(lte="2024-12-31")}, "ab"),
        ({"when": Range(gt="2024-12-31")}, "c"),
        ({"when": Range(gte=2024, lt="2025")}, "b"),
        ({"absent": 1}, ""),
        ({"' OR 1=1 --": "' OR 1=1 --"}, ""),
    ],
)
def test_filters(store, conditions, expected):
    put(
        store,
        "a",
        "fox",
        metadata={"year": 2020, "tags": ["x", "y"], "draft": True, "when": "2023-01-01"},
    )
    put(
        store,
        "b",
        "fox",
        metadata={"year": "2020", "tags": "y", "draft": False, "when": "2024-12-31T10:00:00Z"},
    )
    put(store, "c", "fox", metadata={"year": 999, "by": {"name": "O'Neil\""}, "when": "2025-01-01"})
    put(store, "d", "fox", metadata={"year": "unknown", "when": None})
    filters = [make_filter(*entry) for entry in conditions.items()]
    assert "".join(id[0] for id in search(store, "fox", filters)) == expected


def test_counts_match_phrases_and_obey_filters(store):
    put(store, "a", "Red foxes eat hens.", metadata={"seen": True})
    put(store, "b", "fox, red, and a hen", title="Red", metadata={"seen": True})
    put(store, "c", "a red fox")
    topics = [[phrase("red fox")], [phrase("hen"), phrase("duck")], [phrase("")], []]
    with store.view("c", ()) as view:
        assert (view.size, view.count(topics, [(0, 1)])) == (3, ([2, 2, 0, 0], [1]))
    with store.view("c", [make_filter("seen", True)]) as view:
        assert (view.size, view.count(topics, [(0, 1)])) == (2, ([1, 2, 0, 0], [1]))


def test_a_reindex_resumes_and_switches_only_when_complete(store):
    for id in "ab":
        put(store, id, "fox")
    assert store.begin_reindex("c", OTHER) == 0
    first, second = store.unstaged("c", "", 10)
    store.stage("c", first, encode(first, OTHER))
    assert store.begin_reindex("c", OTHER) == 1
    put(store, "b", "hen")
    store.stage("c", second, encode(second, OTHER))  # overtaken by that write
    assert not store.finish_reindex("c", OTHER)
    assert (store.encoders("c"), list(search(store, "fox"))) == (LEXICAL, ["a#0"])
    (changed,) = store.unstaged("c", "", 10)
    store.stage("c", changed, encode(changed, OTHER))
    assert store.finish_reindex("c", OTHER)
    assert (store.encoders("c"), store.describe("c").passages) == (OTHER, 2)
    assert list(search(store, "hen")) == ["b#0"]
