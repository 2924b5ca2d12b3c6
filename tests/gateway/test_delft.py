"""DELFT through the gateway, with the shipped weights."""

import pytest

from wikkg import document
from wikkg_reasoner.model import SHIPPED

CLUES = "This man served in Burma and fought in Spain. Name this author of Animal Farm."


def test_a_question_in_clues_is_answered_and_explained(client):
    reply = client.ask(CLUES, answerer="delft")
    best, probabilities = (
        reply.candidates[0],
        [candidate.probability for candidate in reply.candidates],
    )
    assert (reply.answer, reply.answerer, best.document_id) == ("George Orwell", "delft", "orwell")
    assert reply.explanation.support.likelihood == probabilities[0] > 0.5
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) <= 1 + 1e-5
    assert best.gloss.text[best.gloss.start : best.gloss.end].startswith("George Orwell was born")

    (burma,) = [edge for edge in best.edges if edge.entity == "Burma"]
    (cited,) = burma.sentences
    assert 0 < burma.weight <= 1
    assert cited.text[cited.start : cited.end].startswith("He served in the police in Burma")
    assert [cited.document_id for cited in reply.citations] == ["orwell"]
    assert cited.text in client.get_document("orwell").document.text


@pytest.mark.parametrize(
    ("question", "options", "answerer", "reasoned"),
    [
        (CLUES, {}, "delft", True),
        (CLUES, {"answerer": "reader"}, "reader", False),
        (CLUES, {"pipeline": "paper"}, "reader", False),
        ("When was George Orwell born?", {}, "reader", False),
        ("Who designed the Mini?", {}, "reader", False),
    ],
)
def test_the_reply_says_who_answered(client, question, options, answerer, reasoned):
    reply = client.ask(question, **options)
    assert (reply.answerer, bool(reply.candidates)) == (answerer, reasoned)


@pytest.mark.parametrize(("title", "answerer"), [("Mara Velden", "delft"), ("q3 final", "reader")])
def test_auto_answers_with_a_long_documents_title_only_if_it_is_a_name(
    client, lexical, title, answerer
):
    life = [
        "Mara Velden is an engineer and the founder of Quillon Robotics.",
        "Mara Velden retired to Tartu, where she keeps bees.",
        *["She was often seen walking by the river in the early morning. " * 17] * 4,
    ]
    client.ingest([document("a", "\n\n".join(life), title=title)], collection=lexical)
    question = "Which engineer founded Quillon Robotics and retired to Tartu?"
    reply = client.ask(question, collection=lexical)
    assert (reply.answer, reply.answerer) == ("Mara Velden", answerer)


def test_without_an_entity_the_reader_answers_and_the_reply_says_why(client):
    reply = client.ask("which is the fastest animal on land?", answerer="delft")
    assert ("cheetah" in reply.answer.lower(), reply.answerer) == (True, "reader")
    assert [note.stage for note in reply.skipped] == ["reasoner"]


def test_an_alias_from_wikidata_is_an_entity(client):
    reply = client.ask("Eric Blair was born in this country.", answerer="delft")
    assert reply.answer == "India"
    assert "George Orwell" in {edge.entity for edge in reply.candidates[0].edges}


def test_filters_and_deletes_leave_no_trace_of_a_document(client, lexical):
    texts = {
        "Mara Velden": "She founded Quillon Robotics, and retired to Tartu.",
        "Ivo Brill": "He painted the bridges of Tartu.",
    }
    documents = [document(n, text, title=n, metadata={"who": n}) for n, text in texts.items()]
    client.ingest(documents, collection=lexical)

    def ask(**options):
        question = "This founder of Quillon Robotics lives in Tartu."
        return client.ask(question, collection=lexical, answerer="delft", **options)

    assert ask().answer == "Mara Velden"
    replies = [ask(filters={"who": "Ivo Brill"}), ask(document_ids=["Ivo Brill"])]
    client.delete("Mara Velden", collection=lexical)
    for reply in (*replies, ask()):
        assert reply.candidates
        assert "Velden" not in str(reply)
        assert "retired" not in str(reply)


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 10_000_000
