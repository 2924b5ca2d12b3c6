import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikkg_runtime.text.follow_ups import standing_alone

HALL = "What does it cost to hire the main hall?"


@pytest.mark.parametrize(
    ("previous", "text", "whole"),
    [
        ("How loud is the KX-100?", "And the KX-200?", "How loud is the KX-200?"),
        ("How loud is the KX-100?", "and the 450?", "How loud is the KX-450?"),
        ("How loud is the KX-100?", "KX-600?", "How loud is the KX-600?"),
        ("How loud is the KX-100?", "What's its weight?", "What's the KX-100's weight?"),
        ("What were sales in March?", "in May?", "What were sales in May?"),
        ("What were sales in March?", "and in 2024?", "What were sales in March in 2024?"),
        (
            "How much is a swim for a child?",
            "what about students",
            "How much is a swim for students?",
        ),
        ("What does Northway charge?", "How about Bellcot?", "What does Bellcot charge?"),
        (HALL, "what about the small hall?", "What does it cost to hire the small hall?"),
        (HALL, "How many does it seat?", "How many does the main hall seat?"),
        ("When does the lease begin?", "when does it end?", "when does the lease end?"),
        ("Who is the treasurer?", "What's her number?", "What's Ada Quill's number?"),
        (
            "Who drives the Corda van?",
            "And when is the service?",
            "when is the service for the Corda van?",
        ),
    ],
)
def test_a_follow_up_is_made_to_stand_alone(previous, text, whole):
    assert standing_alone(text, previous, "Ada Quill") == whole


@pytest.mark.parametrize(
    "text",
    [
        "When is payday?",
        "How much is it to park a van?",
        "Is it true that staff swim free?",
        "Do they allow dogs in the public library garden?",
        "Who approves this policy?",
        "If the boiler fails, who mends it?",
        "And when does Northway deliver?",
    ],
)
def test_a_change_of_subject_is_left_as_it_is(text):
    assert standing_alone(text, "How loud is the KX-100?", "60 dB") == text


VOCABULARY = "and what about it the of KX-1 May 7 ? . 's Who her they"
WORDS = st.lists(st.sampled_from(VOCABULARY.split()), max_size=6)


@given(WORDS.filter(bool), WORDS, st.text(max_size=9))
def test_there_is_always_something_to_search_for(text, previous, answer):
    assert standing_alone(" ".join(text), " ".join(previous), answer).strip()
