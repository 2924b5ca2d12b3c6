import pytest

from wikkg_generator.verification.claims import claim


@pytest.mark.parametrize(
    ("question", "answer", "statement"),
    [
        ("Who designed the Mini?", "Issigonis", "Issigonis designed the Mini."),
        ("Where was Orwell born?", "India", "Orwell born in India."),
        ("What does the jaguar hunt?", "deer", "the jaguar hunt deer."),
        ("How many days do staff get?", "28", "staff get 28 days."),
        ("Which river is the longest?", "Nile", "Nile is the longest."),
        ("It is long. Name this African river.", "Nile", "Nile is the African river."),
        ("This senator defeated Douglas.", "Nixon", "Nixon defeated Douglas."),
        ("Is Java an island?", "no", "Java an island."),
        ("Who made it?", "It was made by Ada Quill.", "It was made by Ada Quill."),
        ("door code", r"\1", r"door code: \1."),
    ],
)
def test_a_question_and_its_answer_become_a_statement(question, answer, statement):
    assert claim(question, answer) == statement
