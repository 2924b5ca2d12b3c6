"""The weights of the linker's linear models, as benchmarks/train_linker.py fitted them."""

import json
from collections.abc import Mapping
from functools import cache
from importlib import resources

Features = Mapping[str, float]

# Probabilities are rounded to this, which hides the noise that batching leaves in embeddings.
DECIMALS = 4


@cache
def _weights() -> dict[str, dict[str, float]]:
    saved = resources.files("wikkg_linker").joinpath("data/weights.json").read_bytes()
    weights: dict[str, dict[str, float]] = json.loads(saved)
    return weights


def logit(model: str, features: Features) -> float:
    weights = _weights()[model]
    return sum(weights[name] * value for name, value in features.items())
