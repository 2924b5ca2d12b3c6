"""Turns an answer's features into the probability that it is right, by logistic regression.

There is a model for each form of answer. benchmarks/calibrate.py fits them.
"""

import json
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

WEIGHTS = Path(__file__).with_name("confidence.json")


def confidence(form: str, features: Mapping[str, float]) -> float:
    """A feature that could not be had, as when NLI is down, is taken at its mean."""
    model = models()[form]
    logit = model["bias"] + sum(
        weight * features.get(name, mean) for name, (weight, mean) in model["features"].items()
    )
    return 1 / (1 + math.exp(-logit))


def threshold(form: str) -> float:
    """Return the least confidence with which such an answer is given."""
    return float(models()[form]["threshold"])


@cache
def models() -> dict[str, Any]:
    return dict(json.loads(WEIGHTS.read_bytes()))
