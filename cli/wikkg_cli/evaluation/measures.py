"""Scores replies against a data set's labels."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import ir_measures
import numpy as np
import sacrebleu

from wikkg.errors import InvalidArgument
from wikkg_cli.evaluation.comparison import Estimate, ratio
from wikkg_cli.evaluation.grades import Grade, grade
from wikkg_cli.evaluation.questions import Question
from wikkg_cli.evaluation.runner import Reply
from wikkg_cli.evaluation.trec import Qrels

# For each measure, its value on each question that it applies to.
PerQuestion = dict[str, dict[str, float]]

_ANSWER_MEASURES = ("EM", "F1", "coverage", "right", "partly", "refused", "wrong", "declined")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def parse_measures(names: Sequence[str]) -> list[Any]:
    try:
        measures = [ir_measures.parse_measure(name) for name in dict.fromkeys(names)]
        ir_measures.evaluator(measures, {"query": {"document": 1}})
    except (ValueError, NameError, KeyError, AssertionError) as error:
        cause = str(error).partition("\n")[0]
        raise InvalidArgument(f"ir_measures cannot compute that ({cause}). Try nDCG@10.") from None
    return measures


def ranking_scores(measures: Sequence[Any], qrels: Qrels, replies: Sequence[Reply]) -> PerQuestion:
    """A judged question that found nothing scores 0. It is never left out."""
    judged = {reply.id: qrels[reply.id] for reply in replies if reply.id in qrels}
    if not judged:
        return {}
    scores = {str(measure): dict.fromkeys(judged, 0.0) for measure in measures}
    run = {
        reply.id: {id: float(-rank) for rank, id in enumerate(reply.documents)}
        for reply in replies
        if reply.id in judged and reply.documents
    }
    for metric in ir_measures.iter_calc(measures, judged, run):
        scores[str(metric.measure)][metric.query_id] = float(metric.value)
    return scores


def normalise_answer(text: str) -> list[str]:
    """As SQuAD does: lower case, without punctuation or articles."""
    return re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()


def token_f1(answer: str, gold: str) -> float:
    said, wanted = normalise_answer(answer), normalise_answer(gold)
    shared = (Counter(said) & Counter(wanted)).total()
    return 2 * shared / (len(said) + len(wanted)) if said or wanted else 1.0


def answer_scores(questions: Sequence[Question], replies: Sequence[Reply]) -> PerQuestion:
    """EM and F1 are of the best answer, doubtful or not. The rest are of what would be given."""
    scores: PerQuestion = {}
    for question, answer in _answered(questions, replies):
        exact = normalise_answer(answer) in map(normalise_answer, question.answers)
        overlap = max(token_f1(answer, gold) for gold in question.answers)
        for name, value in (("EM", exact), ("F1", overlap)):
            scores.setdefault(name, {})[question.id] = float(value) if answer else 0.0
    for question, reply in zip(questions, replies, strict=True):
        if reply.answer is None:
            continue
        outcome = grade(question.text, "" if reply.doubtful else reply.answer, question.answers)
        values = {"wrong": outcome == Grade.WRONG, "coverage": outcome != Grade.REFUSED}
        if question.answers:
            values = {
                it.value: outcome == it for it in (Grade.RIGHT, Grade.PARTLY, Grade.REFUSED)
            } | values
        else:
            values["declined"] = outcome == Grade.REFUSED
        for name, holds in values.items():
            scores.setdefault(name, {})[question.id] = float(holds)
    return {name: scores[name] for name in _ANSWER_MEASURES if name in scores}


def bleu(questions: Sequence[Question], replies: Sequence[Reply]) -> float | None:
    """Corpus BLEU, from 0 to 100, in lower case and with every gold answer as a reference."""
    if not (answered := _answered(questions, replies)):
        return None
    references: Any = list(zip_longest(*(question.answers for question, _ in answered)))
    metric = sacrebleu.BLEU(lowercase=True, effective_order=True)
    return float(metric.corpus_score([answer for _, answer in answered], references).score)


def linking_scores(questions: Sequence[Question], replies: Sequence[Reply]) -> dict[str, Estimate]:
    """Named mentions' entities against the gold ones. A name that the graph lacks counts as wrong.

    Sense accuracy is over the gold entities that a mention has among several senses.
    """
    rows = []
    for question, reply in zip(questions, replies, strict=True):
        gold, names = set(question.entities or ()), set(reply.names)
        ambiguous = [senses for senses in reply.senses if len(senses) > 1]
        offered, first = (
            {id for mention in ambiguous for id in mention},
            {mention[0] for mention in ambiguous},
        )
        rows.append([len(ids) for ids in (gold & names, names, gold, gold & first, gold & offered)])
    right, linked, labelled, chosen, choices = np.array(rows).T
    return {
        "precision": ratio(right, linked),
        "recall": ratio(right, labelled),
        "F1": ratio(2 * right, linked + labelled),
        "sense_accuracy": ratio(chosen, choices),
    }


def latency(replies: Sequence[Reply]) -> dict[str, float]:
    if not (seconds := [reply.seconds for reply in replies if reply.seconds is not None]):
        return {}
    return {
        f"p{rank}_ms": round(1000 * float(np.percentile(seconds, rank)), 1) for rank in (50, 95)
    }


def _answered(
    questions: Sequence[Question], replies: Sequence[Reply]
) -> list[tuple[Question, str]]:
    pairs = zip(questions, replies, strict=True)
    return [
        (question, reply.answer)
        for question, reply in pairs
        if reply.answer is not None and question.answers
    ]
