"""Says whether a reply is right, partly right, wrong or refused."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from wikkg_runtime.text.words import words

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_CITATION_MARK = re.compile(r"\[\d+]")
_SMALL = "zero one two three four five six seven eight nine ten"
_SPELT = {word: str(number) for number, word in enumerate(_SMALL.split())}
_SCALES = {"thousand", "million", "billion", "percent"}
# An answer that holds the gold one is partly right up to this many words, or times its length.
_MOST_WORDS, _MOST_TIMES, _NEARLY_ALL = 60, 4, 0.8


class Grade(StrEnum):
    WRONG = "wrong"
    REFUSED = "refused"
    PARTLY = "partly"
    RIGHT = "right"


def grade(question: str, answer: str, golds: Sequence[str]) -> Grade:
    """With no gold answer, any answer is wrong."""
    if not (answer := _CITATION_MARK.sub("", answer).strip()):
        return Grade.REFUSED
    grades = (_against(question, answer, gold) for gold in golds)
    return max(grades, key=list(Grade).index, default=Grade.WRONG)


def _against(question: str, answer: str, gold: str) -> Grade:
    if len(wanted := _numbers(gold)) == 1 and set(words(_NUMBER.sub("", gold))) <= _SCALES:
        return _by_number(wanted.pop(), _numbers(answer) - _numbers(question) or _numbers(answer))
    if words(gold) in (["yes"], ["no"]):
        return Grade.RIGHT if words(answer)[:1] == words(gold) else Grade.WRONG
    ours, theirs = _bag(answer), _bag(gold)
    if not (shared := (ours & theirs).total()):
        return Grade.WRONG
    precision, recall = shared / ours.total(), shared / theirs.total()
    if 4 * precision * recall >= precision + recall:  # an F1 of 0.5
        return Grade.RIGHT
    is_short = ours.total() <= max(_MOST_WORDS, _MOST_TIMES * theirs.total())
    is_partly = precision >= _NEARLY_ALL or (recall >= _NEARLY_ALL and is_short)
    return Grade.PARTLY if is_partly else Grade.WRONG


def _by_number(wanted: float, given: set[float]) -> Grade:
    """A fraction may have been rounded another way. Gold answers seldom agree on signs."""
    slack = 0 if wanted.is_integer() else max(0.051, wanted / 200)
    if not any(abs(number - wanted) <= slack for number in given):
        return Grade.WRONG
    return Grade.RIGHT if len(given) == 1 else Grade.PARTLY


def _bag(text: str) -> Counter[str]:
    return Counter(_SPELT.get(word, word) for word in words(text) if word not in ("a", "an", "the"))


def _numbers(text: str) -> set[float]:
    spelt = [_SPELT[word] for word in words(text) if word in _SPELT]
    return {float(number.replace(",", "")) for number in [*_NUMBER.findall(text), *spelt]}
