"""The contract that every passage store passes."""

import hashlib
import math
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.services.retriever.stores import LEXICAL, OTHER, encode, opened, put, search
from wikkg import document
from wikkg.messages import make_filter
from wikkg.v1.collection_pb2 import (
    BLOCK_KIND_PARAGRAPH,
    OUTCOME_ADDED,
    OUTCOME_FAILED,
    OUTCOME_UNCHANGED,
    OUTCOME_UPDATED,
    Span,
)
from wikkg_retriever.records import PIECE_BYTES, EncoderNames, Selection, count_pieces, pieces_of
from wikkg_retriever.scoring import token_vectors
from wikkg_retriever.scoring.terms import query_phrases
from wikkg_retriever.stores.protocols import NoSuchCollection, Stale, TakenOver
from wikkg_runtime.models import SparseVector
from wikkg_runtime.settings import Settings

NEURAL = EncoderNames("dense", "sparse")


def test_bm25_follows_its_formula(store):
    put(store, "a", "fox foxes hen")
    put(store, "b", "hen")
    lengths = 3 + 3, 1 + 3  # a passage's three parts each end in a break
    expected = math.log(2) * 2 / (2 + 0.9 * (0.6 + 0.4 * lengths[0] / (sum(lengths) / 2)))
    assert search(store, "the fox") == {"a#0": ("fox foxes hen", pytest.approx(expected))}


WORDS = st.lists(st.sampled_from(["red", "fox", "hen", "ran"]), min_size=1, max_size=5).map(
    " ".join
)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.none() | WORDS), min_size=5, max_size=25))
def test_any_history_ranks_as_a_fresh_build_of_its_result(new_place, tmp_path_factory, history):
    live, final = opened(place := new_place()), {}
    for id, text in history:
        put(live, id, text) if text else live.delete("c", [id])
        final[id] = text
        search(live, "fox")  # so that an index in memory has to follow every step
    fresh = opened(Settings(home=tmp_path_factory.mktemp("fresh")))
    for id, text in sorted(final.items(), reverse=True):
        if text:
            put(fresh, id, text)
    # Lucene still counts deleted passages when it chooses which of many become candidates.
    for depth in (100,) if place.opensearch_url else (2, 100):
        expected = search(fresh, "red fox", depth=depth)
        assert search(live, "red fox", depth=depth) == expected
        assert search(opened(place), "red fox", depth=depth) == expected
    live.drop("c")


def test_a_view_is_not_disturbed_by_writes(store):
    put(store, "a", "old fox")
    with store.view("c", ()) as view:
        put(store, "a", "new fox")
        assert search(store, "fox")["a#0"][0] == "new fox"
        refs = sorted(view.best_by_phrases(query_phrases("fox"), 10))
        assert [hit.text for hit in view.hits(refs)] == ["old fox"]


def test_another_process_sees_writes_and_drops(store, place):
    other = opened(place)
    put(store, "a", "fox")
    assert list(search(other, "fox")) == ["a#0"]
    store.drop("c")
    with pytest.raises(NoSuchCollection):
        search(other, "fox")
    store.create("c", LEXICAL)
    put(store, "b", "fox")
    assert list(search(other, "fox")) == ["b#0"]


def test_a_deleted_document_leaves_no_bytes_in_the_embedded_file(tmp_path):
    store = opened(Settings(home=tmp_path))
    put(store, "a", "the launch code is zebra-crossing", metadata={"owner": "zebra-keeper"})
    store.delete("c", ["a"])
    store.close()
    assert not any(b"zebra" in path.read_bytes() for path in tmp_path.iterdir())


def test_new_metadata_needs_no_encoding(store):
    assert put(store, "a", "fox", metadata={"v": 1}) == OUTCOME_ADDED
    changed = document("a", "fox", metadata={"v": 2})
    assert [store.put("c", [(changed, None)], False)[0].outcome for _ in range(2)] == [
        OUTCOME_UPDATED,
        OUTCOME_UNCHANGED,
    ]
    assert [len(search(store, "fox", [make_filter("v", v)])) for v in (1, 2)] == [0, 1]


def test_a_write_that_fails_changes_nothing(store):
    put(store, "a", "fox")
    changed = document("a", "hen")
    for encoded in (None, encode(changed, OTHER)):
        with pytest.raises(Stale):
            store.put("c", [(changed, encoded)], False)
    assert list(search(store, "fox")) == ["a#0"]


def test_another_origin_overwrites_only_when_told_to(store):
    put(store, "a", "fox", origin="/one")
    assert put(store, "a", "fox", origin="/two") == OUTCOME_UNCHANGED
    other = document("a", "hen", origin="/two")
    (refused,) = store.put("c", [(other, encode(other))], False)
    assert (refused.outcome, "/one" in refused.error) == (OUTCOME_FAILED, True)
    assert put(store, "a", "hen", origin="/two", replace=True) == OUTCOME_UPDATED
    assert [listed.id for listed in store.documents("c", Selection(origin="/two"), "", 10)] == ["a"]


def test_documents_come_back_as_they_were_stored_in_the_order_of_their_ids(store):
    ids = ["B", "a b/c#1?", "a" * 1024, "é", "😀" * 1024]
    stored = [document(id, "Fox\0 runs. " * 400, title=id, metadata={"a.b": [1]}) for id in ids]
    store.put("c", [(whole, encode(whole)) for whole in reversed(stored)], False)
    assert [listed.id for listed in store.documents("c", Selection(), "", 2)] == ids[:2]
    assert [listed.id for listed in store.documents("c", Selection(), ids[1], 9)] == ids[2:]
    found = store.read("c", [*ids, "absent"])
    assert [whole for whole, _ in found] == stored
    assert [p.passage for p in found[0][1].passages] == [
        p.passage for p in encode(stored[0]).passages
    ]
    assert store.delete("c", ["absent", *ids]) == ids
    assert (store.describe("c").documents, store.describe("c").passages) == (0, 0)


def test_collections_never_cross(store):
    put(store, "a", "fox")
    assert [store.create(name, OTHER) for name in ("C", "c")] == [True, False]
    assert (store.names(), store.describe("C").documents) == (["C", "c"], 0)
    store.drop("C")
    assert (store.encoders("c"), list(search(store, "fox"))) == (LEXICAL, ["a#0"])


def test_vectors_find_and_score_what_shares_no_word(store):
    store.drop("c")
    store.create("c", NEURAL)
    random = np.random.default_rng(0)
    tokens = random.normal(size=(400, 3, 128)).astype(np.float32)
    tokens /= np.linalg.norm(tokens, axis=2, keepdims=True)
    writes = []
    for number, rows in enumerate(tokens):
        made = document(f"{number:03}", "fox")
        (passage,) = (encoded := encode(made, NEURAL)).passages
        passage.token_vectors, passage.pooled = (
            token_vectors.compress(rows),
            token_vectors.pool(rows),
        )
        passage.sparse = SparseVector(np.int32([number]), np.float32([1.2345]))
        writes.append((made, encoded))
    store.put("c", writes, False)
    weights = SparseVector(np.int32([300]), np.float32([2]))
    with store.view("c", ()) as view:
        refs = sorted(view.best_by_tokens(tokens[7], 1) | view.best_by_weights(weights, 1))
        by_token, products = view.maxsim(tokens[7], refs), view.sparse_products(weights, refs)
    assert [ref.document_id for ref in refs] == ["007", "300"]
    assert by_token[0].sum() == pytest.approx(3, abs=0.05)
    assert products.tolist() == pytest.approx([0, 2.469])


def test_a_reader_sees_one_whole_version_while_writers_race(store):
    versions = {word: f"The {word} fox runs. " * 300 * size for size, word in enumerate("xyz", 1)}
    whole = {len(encode(document("a", text)).passages): word for word, text in versions.items()}
    put(store, "a", versions["x"])
    with ThreadPoolExecutor(3) as threads:
        writes = [threads.submit(put, store, "a", versions[word]) for word in "yzx" * 5]
        while True:
            texts = [text for text, _ in search(store, "fox").values()]
            assert all(f" {whole[len(texts)]} " in text for text in texts)
            if all(written.done() for written in writes):
                break
    assert OUTCOME_UPDATED in [written.result() for written in writes]
    assert store.describe("c").passages in whole


def stage(store, ids):
    store.stage("c", [(whole, encode(whole, OTHER)) for whole, _ in store.read("c", ids)])


def test_a_reindex_resumes_and_switches_only_when_complete(store):
    for id in "abc":
        put(store, id, "fox")
    assert store.begin_reindex("c", OTHER) == 0
    assert store.unstaged("c", "", 10) == ["a", "b", "c"]
    stage(store, ["a"])
    assert store.begin_reindex("c", OTHER) == 1
    overtaken = [(whole, encode(whole, OTHER)) for whole, _ in store.read("c", ["b", "c"])]
    put(store, "b", "hen")
    store.delete("c", ["c"])
    store.stage("c", overtaken)
    assert not store.finish_reindex("c", OTHER)
    assert (store.encoders("c"), list(search(store, "fox"))) == (LEXICAL, ["a#0"])
    assert store.unstaged("c", "", 10) == ["b"]
    stage(store, ["b"])
    assert store.finish_reindex("c", OTHER)
    assert (store.encoders("c"), store.describe("c").passages) == (OTHER, 2)
    assert (list(search(store, "hen")), list(search(store, "fox"))) == (["b#0"], ["a#0"])


def test_a_second_reindex_takes_over_from_the_first(store):
    put(store, "a", "fox")
    store.begin_reindex("c", OTHER)
    store.begin_reindex("c", NEURAL)
    with pytest.raises(TakenOver):
        stage(store, ["a"])


def put_file(store, content, text="| a | b |", **fields):
    made = document("a", text, **fields)
    made.blocks.add(kind=BLOCK_KIND_PARAGRAPH, span=Span(end=len(text)), page=7)
    made.original.size, made.original.sha256 = len(content), hashlib.sha256(content).hexdigest()
    store.put("c", [(made, replace(encode(made), original=pieces_of(content)))], False)
    return made


def original(store, described):
    return b"".join(store.piece("c", described, n) for n in range(count_pieces(described)))


def test_blocks_and_original_outlast_new_metadata_and_new_encoders(store):
    made = put_file(store, content := random.Random(0).randbytes(PIECE_BYTES + 9))
    made.metadata["team"] = "x"
    assert store.put("c", [(made, None)], False)[0].outcome == OUTCOME_UPDATED
    store.begin_reindex("c", OTHER)
    store.stage("c", [(made, encode(made, OTHER))])
    assert store.finish_reindex("c", OTHER)
    ((stored, encoded),) = store.read("c", ["a"])
    assert (stored, original(store, stored)) == (made, content)
    assert encoded.passages[0].passage.locations[0].page == 7
    assert (store.document("c", "a"), store.document("c", "b")) == (made, None)
    (listed,) = store.documents("c", Selection(), "", 9)
    assert (listed.original, listed.blocks, store.describe("c").passages) == (made.original, [], 1)


def test_an_original_goes_with_its_document(store):
    first = put_file(store, b"one")
    second = put_file(store, b"two")  # the same text, from other bytes
    assert original(store, second) == b"two"
    with pytest.raises(Stale):
        original(store, first)
    store.delete("c", ["a"])
    with pytest.raises(Stale):
        original(store, second)


@pytest.mark.parametrize("folder", ["hr", "hr/", "./hr"])
def test_a_filter_on_path_takes_a_folder_and_no_namesake(store, folder):
    for path in ("hr/a.md", "hr/2026/b.md", "hr2/c.md", "it/hr/d.md", "hr.md"):
        put(store, path, "fox", metadata={"path": path, "other": path})
    assert list(search(store, "fox", [make_filter("path", folder)])) == [
        "hr/2026/b.md#0",
        "hr/a.md#0",
    ]
    assert not search(store, "fox", [make_filter("other", folder)])
