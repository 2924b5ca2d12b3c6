import pytest

from wikkg_reasoner.answer_type import answer_type_of


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("This senator defeated Helen Gahagan Douglas.", "senator"),
        ("It flows past Basel. Name this European river.", "European river"),
        ("Which African country borders Benin?", "African country"),
        ("who wrote animal farm", "person"),
        ("Where was Orwell born?", "place"),
    ],
)
def test_the_kind_of_answer_is_read_from_the_question(question, kind):
    wanted = answer_type_of(question)
    assert (wanted.text, wanted.is_entity) == (kind, True)


@pytest.mark.parametrize(
    "question",
    [
        "When was Orwell born?",
        "In which year did he die?",
        "How many moons has Jupiter?",
        "Why did he leave Burma?",
        "Is Java an island?",
        "What is Java?",
    ],
)
def test_dates_numbers_reasons_definitions_and_yes_or_no_are_the_readers(question):
    assert not answer_type_of(question).is_entity


@pytest.mark.parametrize(
    ("question", "in_clues"),
    [
        ("This senator defeated Helen Gahagan Douglas.", True),
        ("When he died, this king was buried in Paris.", True),
        ("Who won the award this year?", False),
        ("who wrote this report", False),
        ("I read this report. Who approves expenses?", False),
        ("List the owners of this project", False),
    ],
)
def test_not_every_this_is_a_clue(question, in_clues):
    assert answer_type_of(question).in_clues == in_clues
