"""The free-text graph, on every passage store."""

import pytest

from tests.services.retriever.stores import put
from wikkg.messages import make_filter
from wikkg.v1.evidence_pb2 import NAMING_PARTIAL, NAMING_PROPER, NAMING_UNSPECIFIED
from wikkg_retriever.evidence.graph import find_evidence, read_openings

QUESTION = "This engineer left Quillon Robotics for Tartu."
DOCUMENTS = {
    "firm": ("Quillon Robotics", "It makes cranes. An engineer, Mara Velden, founded the firm."),
    "mara": ("Mara Velden", "She is an inventor. She retired to Tartu."),
    "city": ("Tartu", "The city of Tartu honoured Velden and the painter Ivo Brill."),
    "bread": ("Bread", "Bake it for an hour."),
}


@pytest.fixture
def filled(readable):
    for id, (title, text) in DOCUMENTS.items():
        put(readable, id, text, title=title, metadata={"id": id})
    return readable


def evidence(store, question=QUESTION, filters=()):
    with store.view("c", filters) as view:
        return find_evidence(view, question)


def ties(reply, name):
    """Return the document, the words and the kind of each sentence that bears on a thing."""
    found = set()
    for sentence in reply.sentences:
        hit = reply.passages[sentence.passage].hit
        for thing, naming in zip(sentence.things, sentence.namings, strict=True):
            if reply.things[thing].name == name:
                found.add(
                    (hit.document_id, hit.text[sentence.span.start : sentence.span.end], naming)
                )
    return found


def entities(reply):
    return {clue.text for clue in reply.clues if clue.is_entity}


def test_evidence_is_in_either_ones_document_or_names_both(filled):
    reply = evidence(filled)
    assert entities(reply) == {"Quillon Robotics", "Tartu"}
    assert ties(reply, "Mara Velden") == {
        ("firm", "An engineer, Mara Velden, founded the firm.", NAMING_PROPER),
        ("mara", "She retired to Tartu.", NAMING_UNSPECIFIED),
        ("city", DOCUMENTS["city"][1], NAMING_PARTIAL),
    }
    things = {thing.name: thing.document_id for thing in reply.things}
    assert (things["Mara Velden"], things["Ivo Brill"], things.get("Bread")) == ("mara", "", None)


def test_a_documents_counts_are_of_the_clues_that_it_has(filled):
    reply = evidence(filled)
    (mara,) = [thing for thing in reply.things if thing.document_id == "mara"]
    held = {clue.text for clue, count in zip(reply.clues, mara.counts, strict=True) if count}
    assert held == {reply.clues[index].text for index in mara.opening_clues} == {"Tartu"}


def test_a_filtered_out_document_is_as_a_deleted_one(filled):
    others = [make_filter("id", ["firm", "city", "bread"])]
    filtered = evidence(filled, filters=others)
    with filled.view("c", others) as view:
        openings = read_openings(view, ["mara", "city", "absent"]).openings
    assert [(opening.passage.document_id, opening.mentions) for opening in openings] == [
        ("city", 1)
    ]
    filled.delete("c", ["mara"])
    for reply in (filtered, evidence(filled)):
        assert {tie[0] for tie in ties(reply, "Mara Velden")} == {"firm"}
        assert "mara" not in {thing.document_id for thing in reply.things}
        assert "retired" not in str(reply)


def test_unknown_words_give_nothing(filled):
    assert not evidence(filled, "Who is Zzyzx?").things
