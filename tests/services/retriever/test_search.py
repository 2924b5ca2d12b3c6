"""Indexing and search with the real encoders, through the gateway."""

import pytest
from sentence_transformers import SparseEncoder

from tests.support import COLBERT, ids, ranking
from wikkg import document
from wikkg.errors import FailedPrecondition, WikKGError
from wikkg.v1.collection_pb2 import OUTCOME_ADDED, OUTCOME_UNCHANGED, OUTCOME_UPDATED
from wikkg.v1.retriever_pb2 import CHANNEL_BM25, CHANNEL_COLBERT, CHANNEL_SPLADE
from wikkg_runtime.models.colbert import Colbert

NOTES = {
    "a": "The physician prescribed antibiotics.",
    "b": "Interest rates rose again in March.",
    "c": "C++ templates are compiled ahead of time.",
    "d": "The harbour freezes in March.",
}


def notes(keys):
    return [document(key, NOTES[key]) for key in keys]


def ingest(client, name, documents):
    statuses = []
    client.ingest(documents, collection=name, on_status=statuses.append)
    return [(status.outcome, status.passages_encoded) for status in statuses]


@pytest.mark.parametrize("keys", ["", "a", "abc"])
def test_a_tiny_collection_returns_what_there_is(client, name, keys):
    client.ingest(notes(keys), collection=name)
    assert sorted(ids(client.search("medicine", collection=name, top_k=10))) == list(keys)


def test_ties_are_in_the_order_of_ids(client, name):
    client.ingest([document(id, "the same words") for id in "cadb"], collection=name)
    reply = client.search("words", collection=name, collapse=False)
    assert (ids(reply), {hit.score for hit in reply.hits}) == (list("abcd"), {1})


def test_a_paraphrase_is_found_among_more_than_the_candidates(client, name):
    filler = [document(f"f{n}", f"Invoice {n} gave a total.") for n in range(220)]
    client.ingest([*filler, *notes("a")], collection=name)
    reply = client.search("doctor gave medicine", collection=name, channels=["colbert"])
    assert ids(reply)[0] == "a"
    assert reply.explanation.candidates < 221


@pytest.mark.parametrize("channel", ["colbert", "splade", "bm25"])
def test_a_filter_applies_before_the_cut(client, name, channel, request):
    sparse = request.getfixturevalue("splade") if channel == "splade" else ""
    client.create_collection(name, dense="" if channel == "colbert" else "none", sparse=sparse)
    weak = document("weak", "Lunch menu, with a fox on its cover.", metadata={"team": "x"})
    client.ingest([*(document(f"f{n}", "red fox") for n in range(105)), weak], collection=name)
    assert ids(
        client.search("red fox", collection=name, channels=[channel], filters={"team": "x"})
    ) == ["weak"]


@pytest.mark.parametrize("channels", [["colbert"], []])
def test_the_fortieth_word_decides(client, name, channels):
    cities = ["Oslo", "Lima", "Cairo"]
    client.ingest(
        [document(c, f"The office in {c} opens at nine.") for c in cities], collection=name
    )
    preamble = (
        "I am going to be travelling for work over the next few weeks and my manager has asked me "
        "to find out well ahead of the trip at what time in the morning "
        "the doors open at the office in"
    )
    assert len(preamble.split()) >= 39
    for city in cities:
        assert (
            ids(client.search(f"{preamble} {city}", collection=name, channels=channels))[0] == city
        )


def test_the_last_line_of_a_long_document_is_found(client, name):
    text = "The committee met and reviewed the usual routine matters again.\n" * 300
    text += "The vault's combination is 4417."
    client.ingest([document("minutes", text), *notes("ab")], collection=name)
    reply = client.search(
        "what is the combination of the vault", collection=name, channels=["colbert"]
    )
    assert ids(reply).count("minutes") == 1
    assert reply.hits[0].text.endswith("4417.")
    assert text[reply.hits[0].span.start : reply.hits[0].span.end] == reply.hits[0].text


def test_adds_and_deletes_rank_as_a_fresh_build(client, name):
    client.ingest(notes("abc"), collection=name)
    client.search("march", collection=name)
    client.delete("a", collection=name)
    client.ingest(notes("d"), collection=name)
    client.ingest(notes("dcb"), collection=f"{name}-fresh")
    live, fresh = (client.search("rates in march", collection=c) for c in (name, f"{name}-fresh"))
    assert ranking(live) == ranking(fresh)
    assert {hit.document_id: hit.text for hit in live.hits} == {key: NOTES[key] for key in "bcd"}


def test_only_changed_text_is_encoded_again(client, name):
    assert ingest(client, name, notes("abc")) == [(OUTCOME_ADDED, 1)] * 3
    again = [*notes("a"), document("b", NOTES["b"], metadata={"v": 2}), document("c", "new")]
    assert ingest(client, name, again) == [
        (OUTCOME_UNCHANGED, 0),
        (OUTCOME_UPDATED, 0),
        (OUTCOME_UPDATED, 1),
    ]


def test_the_last_of_several_versions_in_one_batch_stands(client, lexical):
    client.ingest([document("a", "one")], collection=lexical)
    client.ingest([document("a", "two"), document("a", "one")], collection=lexical)
    assert ids(client.search("one", collection=lexical)) == ["a"]


@pytest.mark.parametrize("query", ['"', "OR", "*", "title:(x", "a AND NOT b", "\\", "\0", "🙂"])
def test_search_syntax_is_text(client, query):
    reply = client.search(query)
    assert (len(reply.hits), reply.degraded) == (10, [])


def test_a_sign_is_part_of_its_word(client, lexical):
    client.ingest([*notes("c"), document("plain", "C has no templates.")], collection=lexical)
    assert ids(client.search("C++", collection=lexical)) == ["c"]


def test_passages_carry_their_sentences_and_names(client):
    (passage,) = client.get_document("dna").passages
    assert len(passage.sentences) == 2
    names = {name.text: name.stands_for for name in passage.names}
    assert names["DNA"] == "Deoxyribonucleic acid"
    assert "Francis Crick" in names


def test_reindex_adds_splade_whose_scores_are_the_references(client, name, splade):
    client.ingest(notes("abcd"), collection=name)
    with pytest.raises(FailedPrecondition, match=f"reindex {name} --splade"):
        client.search("rates", collection=name, channels=["splade"])
    with pytest.raises(FailedPrecondition, match="collection reindex"):
        client.create_collection(name, sparse=splade)

    assert client.reindex(name, sparse=splade).encoders.sparse == splade
    hit = client.search("interest rates", collection=name).hits[0]
    scores = {score.channel: score for score in hit.channels}
    assert list(scores) == [CHANNEL_COLBERT, CHANNEL_SPLADE, CHANNEL_BM25]
    assert hit.score == pytest.approx(
        sum(score.weight * score.normalised for score in hit.channels)
    )
    reference = SparseEncoder(splade)
    expected = reference.similarity(
        reference.encode(["interest rates"]), reference.encode([hit.text])
    )
    assert scores[CHANNEL_SPLADE].raw == pytest.approx(expected.item(), rel=0.02)


def test_reindex_does_not_run_the_encoder_that_stays(client, name, splade, monkeypatch):
    client.ingest(notes("abcd"), collection=name)
    before = ranking(client.search("rates", collection=name))
    monkeypatch.setattr(Colbert, "_passages", None)
    client.reindex(name, sparse=splade)
    client.reindex(name, sparse="none")
    assert ranking(client.search("rates", collection=name)) == before


def test_a_failed_reindex_leaves_the_collection_as_it_was(client, lexical, tmp_path):
    client.ingest(notes("b"), collection=lexical)
    with pytest.raises(FailedPrecondition, match="cannot be loaded"):
        client.reindex(lexical, dense=str(tmp_path))
    assert ids(client.search("rates", collection=lexical)) == ["b"]


def test_when_the_model_fails_the_words_are_kept_and_encoded_later(client, name, monkeypatch):
    client.ingest(notes("a"), collection=name)

    def fail(*_):
        raise RuntimeError("out of memory")

    monkeypatch.setattr(Colbert, "_passages", fail)
    statuses = []
    with pytest.raises(WikKGError, match=f"{COLBERT} failed: out of memory"):
        client.ingest(notes("bc"), collection=name, on_status=statuses.append)
    assert ([it.id for it in statuses], client.get_collection(name).unencoded) == (["b", "c"], 2)
    monkeypatch.undo()
    client.ingest(notes("bc"), collection=name)
    assert not client.get_collection(name).unencoded
