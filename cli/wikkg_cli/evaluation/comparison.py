"""Means with their intervals, paired tests, and the questions that a stage moved most."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

_RESAMPLES = 2000
_MOVERS = 5


@dataclass(frozen=True)
class Estimate:
    """A mean, its 95% bootstrap interval, and the p-value of its difference from the baseline's."""

    mean: float
    low: float
    high: float
    p: float | None = None


@dataclass(frozen=True)
class Mover:
    id: str
    text: str
    change: float


def estimate(values: Sequence[float], baseline: Sequence[float] | None) -> Estimate:
    mean = ratio(np.array(values), np.ones(len(values)))
    return mean if baseline is None else replace(mean, p=paired_p(values, baseline))


def ratio(above: NDArray[Any], below: NDArray[Any]) -> Estimate:
    """Estimate one sum over another, by resampling the questions that each has a term for."""
    random = np.random.default_rng(0)
    samples = (random.integers(len(above), size=len(above)) for _ in range(_RESAMPLES))
    ratios = [above[sample].sum() / max(1, below[sample].sum()) for sample in samples]
    low, high = np.percentile(ratios, [2.5, 97.5]).tolist()
    return Estimate(float(above.sum() / max(1, below.sum())), low, high)


def paired_p(values: Sequence[float], baseline: Sequence[float]) -> float | None:
    """Student's two-sided paired test, which SciPy leaves undefined if the change never varies."""
    changes = np.subtract(values, baseline)
    if len(changes) < 2:
        return None
    if np.ptp(changes) < 1e-12:
        return 0.0 if changes.any() else 1.0
    return float(stats.ttest_rel(values, baseline).pvalue)


def movers(
    values: Mapping[str, float], without: Mapping[str, float], texts: Mapping[str, str]
) -> tuple[list[Mover], list[Mover]]:
    """Return the questions that were helped most, and those that were hurt most."""
    moved = [Mover(id, texts[id], value - without[id]) for id, value in values.items()]
    moved.sort(key=lambda move: -abs(move.change))
    helped, hurt = [m for m in moved if m.change > 0], [m for m in moved if m.change < 0]
    return helped[:_MOVERS], hurt[:_MOVERS]
