"""Codes, typing errors and copies."""

import pytest

from tests.support import ids
from wikkg import document

TEXTS = {
    "lift": "Ticket TKT-447 is about the lift.",
    "shutter": "Ticket TKT-4471 is about the shutter.",
    "pump": "Order the pump by its number, PX200.",
    "dark": "Release 1.2.10 added a dark mode.",
    "voice": "Release 1.10.2 added voice notes.",
    "patch": "Release 1.2.10.1 mended release notes.",
    "c": "The C course meets in Alder.",
    "c++": "The C++ course meets in Cedar.",
    "c#": "The C# course meets in Birch.",
    "rent": "The rent is 1,200 a month.",
    "seats": "The hall has 3400 seats.",
    "more": "The yard cost 1,200,000 and has 200 bays.",
    "leave": "Maternity leave lasts 26 weeks, for a ferry crew too.",
    "wifi": "The Zephyrnet pass\xadword changes every quarter.",
}
POLICY = "Staff may fly business class on flights of over nine hours, and must book them early."


@pytest.fixture(scope="module")
def notes(client):
    made = [document(id, text, metadata={"id": id}) for id, text in TEXTS.items()]
    client.ingest(made, collection="spellings")
    return "spellings"


@pytest.mark.parametrize("channels", [[], ["bm25"]])
@pytest.mark.parametrize(
    ("query", "id"),
    [
        ("TKT-447", "lift"),
        ("what is tkt4471 about", "shutter"),
        ("px-200", "pump"),
        ("release 1.2.10", "dark"),
        ("1.10.2", "voice"),
        ("C course", "c"),
        ("C++ course", "c++"),
        ("C# course", "c#"),
        ("1200", "rent"),
        ("3,400", "seats"),
        ("maternety", "leave"),
        ("Zephrynet", "wifi"),
        ("password", "wifi"),
    ],
)
def test_the_passage_that_has_it_comes_first(client, notes, query, id, channels):
    assert ids(client.search(query, collection=notes, channels=channels))[0] == id


def test_a_code_is_not_matched_within_a_longer_one(client, notes):
    for query, id in (("1.2.10", "dark"), ("1,200", "rent"), ("TKT-447", "lift")):
        hits = client.search(query, collection=notes).hits
        assert [hit.document_id for hit in hits if hit.HasField("exact")] == [id]


def test_only_what_is_no_word_is_corrected_and_only_from_documents_in_view(client, notes):
    def corrections(query, **options):
        reply = client.search(query, collection=notes, **options)
        return [(correction.typed, correction.spelling) for correction in reply.corrections]

    assert corrections("maternety leave") == [("maternety", "Maternity")]
    assert corrections("patent shatter TKT-448") == []
    assert corrections("maternety leave", filters={"id": "wifi"}) == []
    assert corrections("maternety leave", expand=False) == []


def test_copies_are_one_hit_and_leave_room_for_others(client, lexical):
    copies = [document(f"team{n:03}", POLICY) for n in range(150)]
    copies.append(document("typed", POLICY.upper().replace(",", "") + " (Copy)"))
    client.ingest([*copies, document("more", "Contractors fly economy.")], collection=lexical)
    reply = client.search("fly business class", collection=lexical, top_k=2)
    assert (ids(reply), len(reply.hits[0].copies)) == (["team000", "more"], 150)
    assert ids(client.search("fly", collection=lexical, top_k=2, collapse=False))[1] == "team000"


@pytest.mark.parametrize(
    ("old", "new"),
    [("nine", "ten"), ("may", "may not"), ("Staff", "Directors"), (".", " in 2026.")],
)
def test_a_version_that_says_something_else_is_no_copy(client, lexical, old, new):
    client.ingest(
        [document("a", POLICY), document("b", POLICY.replace(old, new))], collection=lexical
    )
    assert sorted(ids(client.search("business class", collection=lexical))) == ["a", "b"]
