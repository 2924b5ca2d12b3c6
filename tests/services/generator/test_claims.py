import pytest

from wikkg_generator.verification.claims import affirmation, claim


@pytest.mark.parametrize(
    ("question", "answer", "statement"),
    [
        ("Who designed the Mini?", "Issigonis", "Issigonis designed the Mini."),
        ("Where was Orwell born?", "India", "Orwell was born in India."),
        ("What does the jaguar hunt?", "deer", "the jaguar hunt deer."),
        ("How many days do staff get?", "28", "staff get 28 days."),
        ("Which river is the longest?", "Nile", "Nile is the longest."),
        ("It is long. Name this African river.", "Nile", "Nile is the African river."),
        ("This senator defeated Douglas.", "Nixon", "Nixon defeated Douglas."),
        ("What's the late fee?", "£5", "the late fee is £5."),
        ("How long should a cat be fasted?", "6 hours", "a cat should be fasted for 6 hours."),
        ("Who approves this policy?", "Ada", "Ada approves this policy."),
        ("door code", r"\1", r"door code: \1."),
    ],
)
def test_a_question_and_its_answer_become_a_statement(question, answer, statement):
    assert claim(question, answer) == statement


def test_a_yes_affirms_the_question_without_its_inversion():
    assert affirmation("It is raining. Can I park here?") == "I can park here."
    assert affirmation("Does the lease renew?") == "the lease renew."
