"""Extracts, editions and subjects, which need no model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikkg.v1.retriever_pb2 import Hit, Source, Surroundings
from wikkg_generator.evidence.editions import superseded
from wikkg_generator.evidence.extracts import extracts_of
from wikkg_generator.evidence.subjects import what_it_is_not_about
from wikkg_generator.question import Kind, Question

FEE = "A permit costs {} pounds a year, and is renewed at the front desk."


def extracts(text, id="a", title="", opening="", before="", after=""):
    source = Source(opening=opening, surroundings={"p": Surroundings(before=before, after=after)})
    return list(extracts_of(Hit(document_id=id, passage_id="p", title=title, text=text), source))


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("How much is a permit?", Kind.FACT),
        ("Can you tell me who signs it?", Kind.FACT),
        ("Is it red or green?", Kind.FACT),
        ("Can I park here?", Kind.YES_NO),
        ("My van is long. Does it need a permit?", Kind.YES_NO),
        ("How come the gate is shut?", Kind.REASON),
        ("I lost my key, what do I do?", Kind.PROCEDURE),
        ("Can you explain how to renew it?", Kind.PROCEDURE),
        ("Give me an overview of the lease", Kind.SUMMARY),
    ],
)
def test_a_questions_kind(question, kind):
    assert Question(question).kind == kind


def test_a_passage_is_read_under_each_of_its_headings_even_an_unmarked_one():
    found = extracts(
        "It weighs 4 kg.\n\nKX-200\n\nIt weighs 9 kg.\n\n# Care\n\nOil it.",
        before="KX-100\n\nIt is red.\n\n",
    )
    assert [it.with_subject for it in found] == [
        "KX-100: It weighs 4 kg.",
        "KX-200: It weighs 9 kg.",
        "Care: Oil it.",
    ]


@given(*[st.text("aB1.:#-\n \f", max_size=40)] * 3)
def test_an_extract_is_part_of_its_passage_and_cites_its_own_words(before, text, after):
    for extract in extracts(text, before=before, after=after):
        cited = extract.cite((extract.start, extract.end))
        assert (cited.text, cited.text[cited.start : cited.end]) == (text, extract.text)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"title": "Parking (version 2)"}, {"title": "Parking (version 10)"}),
        ({"title": "Parking, Rev A"}, {"title": "Parking, Rev B"}),
        (
            {"id": "parking_v1.txt", "title": "parking_v1", "opening": "Parking"},
            {"id": "parking_v2.txt", "title": "parking_v2", "opening": "Parking"},
        ),
        ({"title": "Parking 2023"}, {"title": "Parking 2024"}),
        (
            {"title": "Parking", "opening": "Effective 1 March 2024."},
            {"title": "Parking", "opening": "Effective 9 June 2024."},
        ),
        (
            {"title": "Parking rules"},
            {"title": "Permits", "opening": "This replaces the parking rules."},
        ),
        (
            {"title": "Parking", "opening": "Effective 1 May 2099."},
            {"title": "Parking", "opening": "Issued 2024."},
        ),
    ],
)
def test_the_edition_that_holds_today_is_kept_whichever_is_found_first(old, new):
    both = extracts(FEE.format(40), **{"id": "old"} | old) + extracts(
        FEE.format(55), **{"id": "new"} | new
    )
    for found in (both, both[::-1]):
        assert [it.extract for it in superseded(Question("What is a permit?"), found)] == both[:1]


@pytest.mark.parametrize(
    "question",
    ["What was it in 2023?", "What did it use to cost originally?", "What does version 1 say?"],
)
def test_a_question_about_that_time_gets_the_old_edition(question):
    both = [
        *extracts(FEE.format(40), "old", "Parking v1", "Issued May 2022."),
        *extracts(FEE.format(55), "new", "Parking v2", "Issued May 2025."),
    ]
    assert [it.extract for it in superseded(Question(question), both)] == both[1:]


def test_another_years_report_or_another_partys_contract_is_no_edition():
    reports = extracts("The roof was mended.", "a", "Report 2023") + extracts(
        FEE.format(5), "b", "Report 2024"
    )
    assert superseded(Question("Was the roof mended?"), reports) == []
    contracts = [
        *extracts(FEE.format(40), "a", "Contract", "With Northway. Dated 2 May 2023."),
        *extracts(FEE.format(55), "b", "Contract", "With Bellcot. Dated 2 May 2024."),
    ]
    assert contracts[0] not in dict(superseded(Question("What does Northway charge?"), contracts))


@pytest.mark.parametrize(
    ("question", "lacking"),
    [
        ("What did release 1.2.1 add?", ""),
        ("What did release 1.2.11 add?", "1.2.11"),
        ("What did the KX-100 add?", ""),
        ("What did the KX-200 add?", "KX-200"),
        ("What was added in 2025?", ""),
        ("What was added in 2021?", "2021"),
    ],
)
def test_evidence_about_another_code_or_year_is_no_evidence(question, lacking):
    (extract,) = extracts(
        "Release 1.2.1 added a timer.", title="KX-100", opening="Valid from 2024 to 2026."
    )
    assert what_it_is_not_about(Question(question), extract) == lacking


@pytest.mark.parametrize(
    "question", ["Which form is used to renew it?", "Can someone who previously had one renew?"]
)
def test_words_that_only_sound_past_do_not_bring_the_old_edition_back(question):
    both = extracts(FEE.format(40), "old", "Parking v1") + extracts(FEE, "new", "Parking v2")
    assert [it.extract for it in superseded(Question(question), both)] == both[:1]


def test_a_part_that_replaces_another_supersedes_no_document():
    both = extracts(FEE, "a", "Seals") + extracts(FEE, "b", "Seals", "The K2 replaces the K1.")
    assert superseded(Question("What is a permit?"), both) == []
