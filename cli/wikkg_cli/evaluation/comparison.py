"""Means with their intervals, paired tests, and the questions that a stage moved most."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

_RESAMPLES = 2000
_MOVERS = 5


@dataclass(frozen=True)
class Estimate:
    """A mean, its 95% bootstrap interval, and the p-value of its difference from the baseline's."""

    mean: float
    low: float
    high: float
    p: float | None


@dataclass(frozen=True)
class Mover:
    id: str
    text: str
    change: float


def estimate(values: Sequence[float], baseline: Sequence[float] | None) -> Estimate:
    random, sample = np.random.default_rng(0), np.array(values)
    means = [random.choice(sample, len(sample)).mean() for _ in range(_RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    p = None if baseline is None else paired_p(values, baseline)
    return Estimate(float(sample.mean()), low, high, p)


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
    moved.sort(key=lambda each: -abs(each.change))
    helped, hurt = [m for m in moved if m.change > 0], [m for m in moved if m.change < 0]
    return helped[:_MOVERS], hurt[:_MOVERS]
