"""The contract of reading, which attached collections pass as well as every store."""

import pytest

from tests.services.retriever.stores import put, search
from wikkg import Range
from wikkg.messages import make_filter
from wikkg_retriever.records import Selection
from wikkg_retriever.scoring.terms import phrase, query_phrases


def test_one_long_document_does_not_crowd_out_the_others(readable):
    put(readable, "long", "fox fox fox runs. " * 3000)
    put(readable, "short", "A fox, among very many other words that thin it out.")
    assert "short#0" in search(readable, "fox", depth=2)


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
        ({"tags": Range(gt="x", lt="y")}, ""),
        ({"tags": Range(gt="x")}, "ab"),
        ({"long": "z" * 40_000}, "d"),
        ({"long": "z" * 39_999}, ""),
        ({"year": Range(lt="1e999")}, "abc"),
        ({"absent": 1}, ""),
        ({"' OR 1=1 --": "' OR 1=1 --"}, ""),
    ],
)
def test_filters(readable, conditions, expected):
    put(
        readable,
        "a",
        "fox",
        metadata={"year": 2020, "tags": ["x", "y"], "draft": True, "when": "2023-01-01"},
    )
    put(
        readable,
        "b",
        "fox",
        metadata={"year": "2020", "tags": "y", "draft": False, "when": "2024-12-31T10:00:00Z"},
    )
    put(
        readable,
        "c",
        "fox",
        metadata={"year": 999, "by": {"name": "O'Neil\""}, "when": "2025-01-01"},
    )
    put(readable, "d", "fox", metadata={"year": "unknown", "when": None, "long": "z" * 40_000})
    filters = [make_filter(*entry) for entry in conditions.items()]
    assert "".join(id[0] for id in search(readable, "fox", filters)) == expected
    listed = readable.documents("c", Selection(filters), "", 9)
    assert "".join(document.id for document in listed) == expected
    assert readable.describe("c", filters).documents == len(expected)


def test_a_listing_finds_a_part_of_an_id_as_plain_text(readable):
    for id in ("HR/Leave.pdf", "hr/100%_*.txt", "it/leave?", "it/Ünï"):
        put(readable, id, "fox")
    for part, count in (("LEAVE", 2), ("%_", 1), ("*", 1), ("e?", 1), ("Ünï", 1), ("\\", 0)):
        assert len(readable.documents("c", Selection(id_contains=part), "", 9)) == count


def test_counts_match_phrases_and_obey_filters(readable):
    put(readable, "a", "Red foxes eat hens.", metadata={"seen": True})
    put(readable, "b", "fox, red, and a hen", title="Red", metadata={"seen": True})
    put(readable, "c", "a red fox")
    topics = [[phrase("red fox")], [phrase("hen"), phrase("duck")], [phrase("")], []]
    with readable.view("c", ()) as view:
        assert (view.size, view.count(topics, [(0, 1)])) == (3, ([2, 2, 0, 0], [1]))
    with readable.view("c", [make_filter("seen", True)]) as view:
        assert (view.size, view.count(topics, [(0, 1)])) == (2, ([1, 2, 0, 0], [1]))


def test_mentions_put_titles_first_then_openings_then_the_preferred(readable):
    put(readable, "plain", "One day we saw a red fox there.")
    put(readable, "preferred", "One day we saw a red fox there, with a hen.")
    put(readable, "opening", "The red fox is a mammal.")
    put(readable, "titled", "A mammal.", title="Red fox (animal)")
    put(readable, "apart", "Fox.", title="Red")
    with readable.view("c", ()) as view:
        asked = [phrase("red fox"), phrase("red"), phrase("fox"), ()]
        assert view.titles(asked) == {phrase("red fox"), phrase("red")}
        found, nothing = view.mentions([phrase("red fox"), phrase("owl")], query_phrases("hen"), 3)
        ((title, passage),) = view.passages([found.places[0].ref])
    assert (found.documents, found.namesakes, nothing) == (4, 1, (0, 0, []))
    assert [(place.ref.document_id, *place[1:]) for place in found.places] == [
        ("titled", True, True, 0),
        ("opening", False, False, 1),
        ("preferred", False, False, 5),
    ]
    assert (title, passage.text) == ("Red fox (animal)", "A mammal.")


def test_acronyms_come_most_used_first_and_obey_filters(readable):
    for id, long in zip("abc", ["Paid Time Off", "Power Take Off", "Power Take Off"], strict=True):
        put(readable, id, f"See {long} (PTO) and Sick Leave (SL).", metadata={"id": id})
    with readable.view("c", ()) as view:
        assert [acronym.long for acronym in view.acronyms(["pto"])] == [
            "Power Take Off",
            "Paid Time Off",
        ]
        assert [acronym.short for acronym in view.acronyms(["sick leave"])] == ["SL"]
    with readable.view("c", [make_filter("id", "a")]) as view:
        assert [acronym.long for acronym in view.acronyms(["pto"])] == ["Paid Time Off"]


def test_the_last_word_of_a_query_of_thousands_counts(readable):
    put(readable, "a", "zebra")
    assert list(search(readable, " ".join(f"w{n}" for n in range(1500)) + " zebra")) == ["a#0"]


@pytest.mark.parametrize("text", ["C++", '"', "fox OR", "*", "words:fox~ AND (", "\\"])
def test_a_query_is_never_syntax(readable, text):
    put(readable, "a", "hen")
    put(readable, "b", "C++")
    assert list(search(readable, text)) == (["b#0"] if text == "C++" else [])
