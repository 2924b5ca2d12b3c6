"""Hops through the gateway, on names that no graph has."""

from unittest.mock import Mock

import pytest

from tests.support import ids, ranking
from wikkg import document
from wikkg_retriever.stores.embedded.snapshot import Snapshot
from wikkg_retriever.stores.embedded.view import EmbeddedView

QUESTION = "Where was the founder of Quillon Robotics born?"
FACTS = {
    "firm": (
        "Quillon Robotics",
        "Quillon Robotics makes warehouse robots. It was founded by Mara Velden.",
    ),
    "founder": ("Mara Velden", "Mara Velden is an engineer who grew up in Tartu."),
}
RIVALS = {
    f"rival{n}": (
        f"{first} {last}",
        f"{first} {last} is the founder of a robotics firm. He was born in {city}.",
    )
    for n, (first, last, city) in enumerate(
        zip(
            ["Tom", "Ivo", "Raj", "Leo", "Ned", "Sam", "Kai", "Gus"],
            ["Arden", "Brill", "Corso", "Dunne", "Eckel", "Farro", "Gorse", "Hythe"],
            ["Oslo", "Lima", "Pune", "Graz", "Cork", "Nice", "Kobe", "Bonn"],
            strict=True,
        )
    )
}
FILLER = {f"filler{n}": (f"Recipe {n}", f"Bake the bread for {n} minutes.") for n in range(6)}


def documents(titled=True):
    return [
        document(id, text, title=title if titled else "", metadata={"id": id})
        for id, (title, text) in (FACTS | RIVALS | FILLER).items()
    ]


@pytest.fixture
def people(client, name):
    client.ingest(documents(), collection=name)
    return name


@pytest.mark.parametrize("titled", [True, False], ids=["titled", "untitled"])
@pytest.mark.parametrize("channels", ["colbert", "colbert and splade", "bm25"])
def test_a_hop_finds_the_second_passage_and_names_its_bridge(
    client, name, titled, channels, request
):
    sparse = request.getfixturevalue("splade") if "splade" in channels else ""
    client.create_collection(name, dense="none" if channels == "bm25" else "", sparse=sparse)
    client.ingest(documents(titled), collection=name)
    assert "founder" not in ids(client.search(QUESTION, collection=name, hop=False))[:5]
    first, second = client.search(QUESTION, collection=name).hits[:2]
    assert (first.document_id, second.document_id) == ("firm", "founder")
    assert (second.hop.entity, second.hop.from_passage_id) == ("Mara Velden", "firm#0")
    fused = sum(score.weight * score.normalised for score in second.channels)
    assert second.score == pytest.approx(fused + second.hop.gain)


def test_the_reader_gets_both_ends(client, people):
    reply = client.ask(QUESTION, collection=people)
    assert reply.explanation.passages_read[:2] == ["firm#0", "founder#0"]
    assert (reply.answer, reply.citations[0].document_id) == ("Tartu", "founder")


def test_filters_and_deletes_bind_hops(client, people):
    without_target = {"id": ["firm", *RIVALS]}
    assert "founder" not in ids(client.search(QUESTION, collection=people, filters=without_target))
    filtered = client.search(
        QUESTION, collection=people, top_k=99, filters={"id": ["founder", *RIVALS]}
    )
    client.delete("firm", collection=people)
    for reply in (filtered, client.search(QUESTION, collection=people, top_k=99)):
        assert "founder" in ids(reply)
        assert "firm" not in {hit.hop.from_document_id for hit in reply.hits}


def test_a_hop_never_overtakes_its_start(client):
    followed = 0
    for query in ("Who discovered radium?", "moons of Jupiter", "Who created JavaScript?"):
        hits = client.search(query, top_k=99).hits
        scores = {hit.passage_id: hit.score for hit in hits}
        for hit in hits:
            if hit.hop.from_passage_id:
                followed += 1
                assert hit.score <= scores[hit.hop.from_passage_id]
    assert followed


def test_hops_do_not_depend_on_the_order_of_indexing(client, people):
    client.ingest(reversed(documents()), collection=f"{people}-reversed")
    one, other = (client.search(QUESTION, collection=c) for c in (people, f"{people}-reversed"))
    assert ranking(one) == ranking(other)


def test_one_channel_ranks_by_its_own_score_and_the_paper_has_no_hops(client, people):
    alone = client.search(QUESTION, collection=people, channels=["colbert"])
    raw = [hit.channels[0].raw for hit in alone.hits]
    assert raw == sorted(raw, reverse=True)
    paper = client.search(QUESTION, collection=people, pipeline="paper")
    assert not any(hit.HasField("hop") for hit in (*alone.hits, *paper.hits))


def test_only_the_documents_given_are_ranked(client, people):
    reply = client.search(QUESTION, collection=people, document_ids=["filler1", "firm", "absent"])
    assert ids(reply) == ["firm", "filler1"]


def test_splades_postings_are_scanned_once_however_many_hops(client, name, splade, monkeypatch):
    client.create_collection(name, dense="none", sparse=splade)
    filler = [document(str(n), f"Who founded the firm that made lamp {n}?") for n in range(150)]
    chain = [
        document("lamp", "The firm that made the Zorbo lamp is Quillex.", title="Zorbo lamp"),
        document("firm", "Ada Roe set it up.", title="Quillex"),
    ]
    client.ingest(filler + chain, collection=name)
    scans, rounds = Mock(wraps=Snapshot.sparse_products), Mock(wraps=EmbeddedView.sparse_products)
    monkeypatch.setattr(Snapshot, "sparse_products", lambda *given: scans(*given))
    monkeypatch.setattr(EmbeddedView, "sparse_products", lambda *given: rounds(*given))
    client.search("Who founded the firm that made the Zorbo lamp?", collection=name, expand=False)
    assert scans.call_count == 1 < rounds.call_count
