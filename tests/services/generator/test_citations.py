import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikkg.v1.retriever_pb2 import Hit
from wikkg_generator.citations import cite
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.spelling import occurrences, whole_words


def cited_in(question, answer, passages):
    answer, places = cite(question, answer, list(map(Extract.whole, passages)))
    return answer, [place.citation for place in places]


def cited(question, answer, *texts, title=""):
    passages = [Hit(passage_id=str(n), title=title, text=text) for n, text in enumerate(texts)]
    answer, citations = cited_in(question, answer, passages)
    return answer, [(cited.passage_id, cited.text[cited.start : cited.end]) for cited in citations]


@pytest.mark.parametrize(
    ("written", "text", "restored"),
    [
        ("Paul Erdos", "It was Paul Erdős.", "Paul Erdős"),
        ("Tromso", "They met in Tromsø, twice.", "Tromsø"),
        ("BeiJing", "The name is 北京 in Chinese.", "北京"),
        ("$5 million", "It cost $5  million.", "$5  million"),
        ("1940 - 1942", "During 1940–1942.", "1940–1942"),
        ("cafe", "A cafe\u0301 opened.", "cafe\u0301"),
    ],
)
def test_an_answer_takes_its_passages_spelling(written, text, restored):
    assert cited("?", written, text) == (restored, [("0", restored)])


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ("19", "In 1990."),
        ("1.5", "It is 15."),
        ("5", "It is 1.5."),
        ("art", "A party."),
        ("C", "In C++."),
    ],
)
def test_part_of_a_word_or_number_is_no_occurrence(answer, text):
    assert occurrences(answer, text) == []


def test_only_passages_that_hold_the_answer_are_cited():
    assert cited("Who?", "Ada", "Bob did.", "Ada did.", "So did Ada.")[1] == [
        ("1", "Ada"),
        ("2", "Ada"),
    ]


def test_the_occurrence_that_bears_on_the_question_is_marked():
    text = "She married in 1990. The firm was founded in 1990."
    _, (citation,) = cited_in("When was the firm founded?", "1990", [Hit(text=text)])
    assert citation.start == text.rindex("1990")


def test_yes_and_no_cite_a_sentence():
    text = "Yes, it rains. Otters can swim well."
    assert cited("Can otters swim?", "yes", text, "Bananas.") == (
        "yes",
        [("0", "Otters can swim well.")],
    )


def test_an_answer_from_the_title_is_cited():
    assert cited("Who wrote it?", "Ada", "She wrote it.", title="Ada")[1] == [
        ("0", "She wrote it.")
    ]


@pytest.mark.parametrize("answer", ["Paris", "Otters in Paris", "unanswerable", ""])
def test_an_answer_from_the_models_memory_has_no_citation(answer):
    assert cited("What is the capital of France?", answer, "Otters can swim.")[1] == []


@given(st.text(max_size=4), st.text(max_size=30))
def test_a_span_lies_within_its_passage(answer, text):
    _, citations = cited_in("what", answer, [Hit(text=text + answer)])
    assert all(0 <= cited.start < cited.end <= len(cited.text) for cited in citations)


@pytest.mark.parametrize(
    ("written", "text", "whole"),
    [
        ("70", "It is stored at -70 °C.", "-70 °C"),
        ("3%", "Growth was −3% then.", "−3%"),
        ("39 degrees", "It freezes at minus 39 degrees Celsius.", "minus 39 degrees Celsius"),
        ("5", "Lead is <5 mg/kg here.", "<5 mg/kg"),
        ("5", "Cases: ≥ 5; deaths: 2", "≥ 5"),
        ("0.2", "The tolerance is ±0.2 mm.", "±0.2 mm"),
        ("128", "The fee is £128, all in.", "£128"),
        ("1.2", "The result was -$1.2 million.", "-$1.2 million"),
        ("40", "Die Gebühr ist 40\xa0€.", "40\xa0€"),
        ("30", "Pay within 30 working days.", "within 30 working days"),
        ("8", "Take no more than 8 tablets.", "no more than 8"),
        ("18", "They must be 18 or over.", "18 or over"),
        ("16 hours", "Nobody may work more than 16 hours.", "16 hours"),
        ("1945", "It lasted 1939–1945 in all.", "1945"),
        ("10%", "It is 5%-10% of pay.", "10%"),
        ("200", "Use the XR-200 here.", "200"),
        ("70", "Staff:\n- 70 nurses", "70"),
        ("5", "> 5 apples, she wrote.", "5"),
        ("4 March", "It is due 4 March in Leeds.", "4 March"),
    ],
)
def test_a_number_keeps_its_sign_bound_and_unit(written, text, whole):
    assert cited("What is it?", written, text) == (whole, [("0", whole)])


def test_a_unit_or_a_limit_that_the_question_names_goes_without_saying():
    assert cited("How many days?", "28", "Staff get 28 days.")[0] == "28"
    assert cited("What is the limit?", "500", "Claims over £500 are refused.")[0] == "£500"


def test_a_passage_that_has_the_number_with_another_sign_is_not_cited():
    assert cited("?", "70", "It is -70.", "It is 70.") == ("-70", [("0", "-70")])
    assert cited("?", "70 for vaccine", "The vaccine needs -70.")[1] == []


@pytest.mark.parametrize(
    ("marked", "whole"),
    [("1,2", "1,250"), ("XR", "XR-200"), ("name", "{name}"), ("7%.", "7%"), (" U.S.", "U.S.")],
)
def test_a_marked_span_is_made_of_whole_words(marked, whole):
    text = "Pay 1,250 for an XR-200 as {name} in the U.S. at 7%. Then stop."
    start = text.index(marked)
    assert text[slice(*whole_words(text, (start, start + len(marked))))] == whole
