"""The two small networks that price links, as benchmarks/train_hops.py fitted them."""

import json
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from wikkg_retriever.ranking.hops.features import ENTRY_FEATURES, LINK_FEATURES
from wikkg_runtime.models import Floats

FEATURES = {"entry_bonus": ENTRY_FEATURES, "link_cost": LINK_FEATURES}
# Hides the noise of BLAS, so that equal links cost the same.
_DECIMALS = 4


@dataclass(frozen=True)
class Network:
    """One hidden layer. Its output is positive, and on the scale of fused scores."""

    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats
    scale: Floats

    def __call__(self, features: Floats) -> Floats:
        logits = np.tanh(features @ self.hidden + self.hidden_bias) @ self.output + self.output_bias
        values: Floats = (np.logaddexp(0, logits) / self.scale).round(_DECIMALS)
        return values


@dataclass(frozen=True)
class Networks:
    entry_bonus: Network
    link_cost: Network

    @classmethod
    def parse(cls, saved: dict[str, dict[str, Any]]) -> "Networks":
        """A hidden layer is saved as a row of weights under each feature's name."""

        def network(name: str) -> Network:
            arrays = saved[name] | {
                "hidden": [saved[name]["hidden"][key] for key in FEATURES[name]]
            }
            return Network(**{key: np.array(value, np.float32) for key, value in arrays.items()})

        return cls(*map(network, FEATURES))


@cache
def shipped() -> Networks:
    saved = resources.files("wikkg_retriever.ranking.hops").joinpath("weights.json").read_bytes()
    return Networks.parse(json.loads(saved))
