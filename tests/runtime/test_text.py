import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikkg_runtime.text.names import names_in
from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import content_stems, name_key, words

PROSE = st.text(st.sampled_from("aAbZ09 .?\n(),'-&é北")) | st.text()


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


@given(st.text(st.sampled_from("aZ9_+# .-\n")))
def test_ascii_has_the_words_that_it_would_beside_other_letters(text):
    assert [*words(text), "e"] == words(f"{text} é")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Paul Erdős", "paul erdos"),
        ("Bjørn", "BJORN"),
        ("Jay-Z", "jay z"),
        ("e\u0301te\u0301", "été"),
    ],
)
def test_spellings_of_a_name_share_a_key(one, other):
    assert name_key(one) == name_key(other)


def test_names_that_differ_by_a_sign_do_not():
    assert len({name_key(name) for name in ("C", "C++", "C#")}) == 3


def test_abbreviations_and_wrapped_lines_do_not_end_a_sentence():
    text = "Dr. J. Smith paid $3.50 to the\nclerk. Was it enough?\n# Notes\n- one"
    assert sentences(text) == [
        "Dr. J. Smith paid $3.50 to the\nclerk.",
        "Was it enough?",
        "# Notes",
        "- one",
    ]


@given(PROSE)
def test_sentences_cover_all_but_the_white_space(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


def test_proper_names_codes_and_acronyms_are_found():
    text = (
        "Prices rose when the Bank of England bought an XR-200 from Ludwig van Beethoven in 1999. "
        "The mean time to repair (MTTR) fell, and prices too. MTTR matters on Apollo 11."
    )
    found = names_in(text)
    assert [name.text for name in found] == [
        "Bank of England",
        "XR-200",
        "Ludwig van Beethoven",
        "MTTR",
        "MTTR",
        "Apollo 11",
    ]
    assert {name.stands_for for name in found if name.text == "MTTR"} == {"mean time to repair"}


@given(PROSE)
def test_a_name_stands_where_it_says(text):
    assert all(text[name.span.start : name.span.end] == name.text for name in names_in(text))


def test_stems_join_a_words_forms_and_not_words_that_begin_alike():
    assert content_stems("the offices opened") == content_stems("an office opens")
    assert not content_stems("Australia INV20999") & content_stems("Austria INV20231")
