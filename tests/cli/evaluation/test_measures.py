import math

import pytest

from wikkg_cli.evaluation import measures
from wikkg_cli.evaluation.comparison import estimate, movers, paired_p
from wikkg_cli.evaluation.grades import grade
from wikkg_cli.evaluation.questions import Question
from wikkg_cli.evaluation.runner import Reply


def test_ranking_measures_count_a_question_that_found_nothing():
    replies = [Reply("1", documents=["x", "a"]), Reply("2"), Reply("unjudged", documents=["a"])]
    wanted = measures.parse_measures(["nDCG@10", "RR@10", "R@1"])
    assert measures.ranking_scores(
        wanted, {"1": {"a": 1}, "2": {"a": 1}, "3": {"a": 1}}, replies
    ) == {
        "nDCG@10": {"1": pytest.approx(1 / math.log2(3)), "2": 0},
        "RR@10": {"1": 0.5, "2": 0},
        "R@1": {"1": 0, "2": 0},
    }


def test_answers_are_scored_as_squad_does():
    questions = [Question(id, "?", ("The Eiffel Tower", "Paris")) for id in "123"]
    replies = [
        Reply("1", answer="eiffel tower.", doubtful=False),
        Reply("2", answer="a tall tower"),
        Reply("3", answer=""),
    ]
    assert measures.answer_scores(questions, replies) == {
        "EM": {"1": 1, "2": 0, "3": 0},
        "F1": {"1": 1, "2": 0.5, "3": 0},
        "coverage": {"1": 1, "2": 0, "3": 0},
        "right": {"1": 1, "2": 0, "3": 0},
        "partly": {"1": 0, "2": 0, "3": 0},
        "refused": {"1": 0, "2": 1, "3": 1},
        "wrong": {"1": 0, "2": 0, "3": 0},
    }


def test_bleu_takes_any_gold_answer_as_a_reference():
    questions = [Question("1", "?", ("no", "Ada Lovelace")), Question("2", "?", ("in 1843",))]
    assert measures.bleu(
        questions, [Reply("1", answer="ada lovelace"), Reply("2", answer="in 1843")]
    ) == pytest.approx(100)
    assert measures.bleu(questions, [Reply("1", answer="x"), Reply("2", answer="y")]) == 0


def test_linking():
    question = Question("1", "?", entities=("Q1", "Q2", "Q3", "Q4"))
    reply = Reply("1", names=["Q1", "Q9", "local:x"], senses=[["Q1", "Q8"], ["Q9", "Q2"], ["Q3"]])
    means = {
        name: measured.mean
        for name, measured in measures.linking_scores([question], [reply]).items()
    }
    assert means == {"precision": 1 / 3, "recall": 1 / 4, "F1": 2 / 7, "sense_accuracy": 0.5}


def test_an_interval_is_about_two_standard_errors_wide():
    found = estimate([0, 1] * 200, None)
    assert (found.mean, found.low, found.high) == pytest.approx((0.5, 0.451, 0.549), abs=0.006)


def test_the_paired_test():
    assert paired_p([2, 4, 6], [1, 2, 3]) == pytest.approx(0.0742, abs=1e-4)
    assert [paired_p([1, 2], other) for other in ([1, 2], [0, 1])] == [1, 0]
    assert paired_p([1], [0]) is None


def test_the_questions_that_moved_most_come_first():
    texts = dict.fromkeys("abcd", "")
    helped, hurt = movers({"a": 0.6, "b": 1, "c": 0, "d": 0.5}, dict.fromkeys("abcd", 0.5), texts)
    assert ([change.id for change in helped], [change.id for change in hurt]) == (["b", "a"], ["c"])


@pytest.mark.parametrize(
    ("answer", "golds", "outcome"),
    [
        ("", ["Ada"], "refused"),
        ("Ada", [], "wrong"),
        ("Ada Quill [1]", ["Bob", "Ada Quill"], "right"),
        ("£1,200 in 2024", ["1200"], "right"),
        ("three", ["3"], "right"),
        ("12.53%", ["12.5"], "right"),
        ("1,200 or 900", ["1200"], "partly"),
        ("1,201", ["1200"], "wrong"),
        ("No. Dogs are not let in.", ["no"], "right"),
        ("Yes. There is no charge.", ["no"], "wrong"),
        ("the valve", ["Shut the valve, drain the tank and ring for an engineer"], "partly"),
        ("Leeds", ["York"], "wrong"),
    ],
)
def test_a_reply_is_graded(answer, golds, outcome):
    assert grade("What was it in 2024?", answer, golds) == outcome
