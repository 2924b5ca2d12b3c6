"""Gives each candidate plan its probability, by a small network over named features.

benchmarks/train_tables.py trains it.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from scipy.sparse import csr_array
from scipy.special import softmax

from wikkg_generator.tables.candidates import Candidate
from wikkg_runtime.models import Floats

WEIGHTS = Path(__file__).with_name("ranker.safetensors")


class Ranker(NamedTuple):
    positions: Mapping[str, int]
    # A row for each feature: its own weight, and then what it adds to each hidden unit.
    features: Floats
    output: Floats

    def probabilities(self, candidates: Sequence[Candidate]) -> Floats:
        groups, members = incidence(candidates, self.positions)
        sums = members @ (groups @ self.features)
        probabilities: Floats = softmax(sums[:, 0] + np.maximum(sums[:, 1:], 0) @ self.output)
        return probabilities


def incidence(
    candidates: Sequence[Candidate], positions: Mapping[str, int]
) -> tuple[csr_array, csr_array]:
    """Return which features each group has, and which groups each candidate has."""
    distinct = dict.fromkeys(chain.from_iterable(it.features for it in candidates))
    numbers = {group: number for number, group in enumerate(distinct)}
    features = [[positions[name] for name in group if name in positions] for group in numbers]
    members = [[numbers[group] for group in candidate.features] for candidate in candidates]
    return _counts(features, len(positions)), _counts(members, len(numbers))


def _counts(rows: Sequence[Sequence[int]], width: int) -> csr_array:
    columns: NDArray[np.int32] = np.fromiter(chain.from_iterable(rows), np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    return csr_array((np.ones(len(columns), np.float32), columns, starts), (len(rows), width))


@cache
def shipped_ranker() -> Ranker:
    with safe_open(WEIGHTS, "numpy") as file:
        names = json.loads(file.metadata()["features"])
        features, output = (file.get_tensor(it).astype(np.float32) for it in ("features", "output"))
    return Ranker({name: position for position, name in enumerate(names)}, features, output)
