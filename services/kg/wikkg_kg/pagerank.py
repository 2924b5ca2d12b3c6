"""PageRank by power iteration."""

import numpy as np
from numpy.typing import NDArray

_DAMPING = 0.85
_TOLERANCE = 1e-9
_MAX_ITERATIONS = 200


def pagerank(
    size: int, sources: NDArray[np.intp], targets: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return ranks that add up to 1. A node without edges spreads its rank over all nodes."""
    degrees = np.bincount(sources, minlength=size)
    ranks = np.full(size, 1 / size)
    for _ in range(_MAX_ITERATIONS):
        passed = np.bincount(targets, (ranks / np.maximum(degrees, 1))[sources], minlength=size)
        ranks, before = _DAMPING * passed + (1 - _DAMPING * passed.sum()) / size, ranks
        if np.abs(ranks - before).sum() < _TOLERANCE:
            break
    return ranks


def scaled_ranks(keys: NDArray[np.int64], edges: NDArray[np.int64]) -> NDArray[np.float64]:
    """Rank sorted keys, given rows of source and target, from 0 to 1.

    Ranks follow a power law, so the scale is logarithmic. A linear one would leave most at 0.
    """
    if not len(keys):
        return np.empty(0)
    ranks = pagerank(len(keys), *keys.searchsorted(edges).T)
    logs: NDArray[np.float64] = np.log(ranks / ranks.min())
    return logs / logs.max() if logs.max() > 0 else logs
