"""Words come first and vectors later, in every store."""

import numpy as np
import pytest

from tests.services.retriever.stores import DENSE, LEXICAL, encode, search, with_vector
from wikkg import document
from wikkg.messages import make_filter
from wikkg_retriever.stores.codec import PackedVectors
from wikkg_retriever.stores.protocols import Stale

EAST = np.eye(8, dtype=np.float32)[0]
VECTORS = PackedVectors(None, EAST.astype("<f2").tobytes(), None)


@pytest.fixture
def store(store):
    store.drop("c")
    store.create("c", DENSE)
    return store


def put(store, **texts):
    made = [document(id, text, metadata={"id": id}) for id, text in texts.items()]
    store.put("c", [(whole, encode(whole, DENSE)) for whole in made], False)


def nearest(store, filters=()):
    with store.view("c", filters) as view:
        return sorted(ref.document_id for ref in view.nearest(EAST, 10)), view.backlog


def test_one_encoding_serves_every_passage_that_reads_the_same(store):
    put(store, a="A fox.", b="A fox.", c="A hen.")
    assert (list(search(store, "fox")), nearest(store)) == (["a#0", "b#0"], ([], 3))
    assert (store.describe("c").unencoded, store.backlog("c", ["a", "absent"])) == (3, 1)
    (fox,) = store.unencoded("c", ["a"], 9)
    store.fill("c", DENSE, {fox.digest: VECTORS})
    assert (nearest(store), nearest(store, [make_filter("id", "b")])) == (
        (["a", "b"], 1),
        (["b"], 0),
    )
    (hen,) = store.unencoded("c", [], 9)
    assert store.known_vectors("c", [fox.digest, hen.digest]) == {fox.digest: VECTORS}
    assert store.document("c", "a").text == "A fox."


def test_vectors_that_come_late_reach_no_other_text(store):
    put(store, a="A fox.", b="An owl.")
    late = {waiting.digest: VECTORS for waiting in store.unencoded("c", [], 9)}
    put(store, a="A hen.")
    store.delete("c", ["b"])
    store.fill("c", DENSE, late)
    assert (nearest(store), store.describe("c").passages) == (([], 1), 1)
    with pytest.raises(Stale):
        store.fill("c", LEXICAL, late)


def test_new_metadata_leaves_a_passage_as_encoded_as_it_was(store):
    put(store, a="A fox.", b="A hen.")
    store.fill("c", DENSE, {store.unencoded("c", ["a"], 1)[0].digest: VECTORS})
    texts = {"a": "A fox.", "b": "A hen."}
    store.put("c", [(document(*it, metadata={"v": 2}), None) for it in texts.items()], False)
    assert nearest(store, [make_filter("v", 2)]) == (["a"], 1)


def test_one_long_document_does_not_have_all_the_nearest(store):
    long, short = document("long", "The fox runs. " * 4000), document("short", "A hen.")
    aside = np.eye(8, dtype=np.float32)[1]
    writes = [(it, with_vector(encode(it, DENSE), v)) for it, v in ((long, EAST), (short, aside))]
    store.put("c", writes, False)
    with store.view("c", ()) as view:
        assert "short" in {ref.document_id for ref in view.nearest(EAST, 2)}
