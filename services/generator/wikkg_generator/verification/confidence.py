"""Turns an answer's support into the probability that it is right, by logistic regression.

There is a model for each answerer and each set of signals that may be absent.
benchmarks/calibrate.py fits them.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from wikkg.v1.gateway_pb2 import Support

WEIGHTS = Path(__file__).with_name("confidence.json")
# Each stands for the fields that come and go with it.
OPTIONAL = {
    "likelihood": ("likelihood",),
    "entailment": ("entailment", "contradiction"),
    "similarity": ("similarity", "best_similarity"),
    "lead": ("lead",),
}
_SMALLEST = 0.001
# How often the reader was right on dev data where no passage had any name of the question. The
# regression is too kind there: a passage on one mountain's height resembles any question of height.
_ABOUT_SOMETHING_ELSE = 0.18


class Judgement(NamedTuple):
    confidence: float
    doubtful: bool


def judge(answerer: str, support: Support) -> Judgement:
    model = _models()[model_name(answerer, support)]
    logit = sum(model["weights"][name] * value for name, value in features(support).items())
    confidence = 1 / (1 + math.exp(-logit))
    if answerer != "delft" and _is_near_miss(support):
        confidence = min(confidence, _ABOUT_SOMETHING_ELSE)
    return Judgement(confidence, confidence < model["threshold"])


def _is_near_miss(support: Support) -> bool:
    """NLI also contradicts one right answer in ten, so it counts only where the words agree."""
    contradicted = support.key_word_missing and support.contradiction > 0.5
    return support.names_missing == 1 or support.code_missing or contradicted


def model_name(answerer: str, support: Support) -> str:
    return " ".join([answerer, *(name for name, _ in _present(support))])


def features(support: Support) -> dict[str, float]:
    values = {
        "bias": 1,
        "coverage": support.coverage,
        "best_coverage": support.best_coverage,
        "names_missing": support.names_missing,
        "echo": support.echo,
        "length": -math.log(support.brevity),
    }
    for name, fields in _present(support):
        for field in fields:
            value = getattr(support, field)
            values[field] = 10 * value if name in ("similarity", "lead") else _log_odds(value)
    return values


def _present(support: Support) -> list[tuple[str, tuple[str, ...]]]:
    given = {field.name for field, _ in support.ListFields()}
    return [(name, fields) for name, fields in OPTIONAL.items() if name in given]


def _log_odds(probability: float) -> float:
    return math.log((probability + _SMALLEST) / (1 - probability + _SMALLEST))


@cache
def _models() -> dict[str, Any]:
    return dict(json.loads(WEIGHTS.read_bytes()))
