"""BM25, from counts that a store gives."""

import math

import numpy as np
from numpy.typing import NDArray

from wikkg_runtime.models import Floats

# Anserini's defaults, which the published BM25 baselines use.
K1, B = 0.9, 0.4


def saturation(lengths: NDArray[np.int32], mean_length: float) -> NDArray[np.float64]:
    return K1 * (1 - B + B * lengths / mean_length)


def idf(holders: int, size: int) -> float:
    return math.log(1 + (size - holders + 0.5) / (holders + 0.5))


def term_scores(
    counts: NDArray[np.intp], saturations: NDArray[np.float64], holders: int, size: int
) -> Floats:
    """Return a phrase's term of the BM25 sum, if `holders` of `size` passages have it."""
    return (idf(holders, size) * counts / (counts + saturations)).astype(np.float32)
