"""Interquartile means of scores [seeds, instances], with intervals that count both kinds of luck."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

LEVEL, _RESAMPLES = 0.95, 1000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """The mean of the middle half along the last axis. A value on its edge counts in part."""
    count = values.shape[-1]
    edges = np.clip(np.arange(count + 1), count / 4, 3 * count / 4)
    return np.sort(values, axis=-1) @ (np.diff(edges) / (count / 2))


def _variance(scores: np.ndarray, rng: np.random.Generator) -> float:
    """Of the interquartile mean when the rows are drawn again, without the bootstrap's bias in few rows."""
    rows, step = len(scores), max(1, 2**21 // scores.size)
    draws = rng.integers(rows, size=(_RESAMPLES, rows))
    parts = (scores[draws[at : at + step]].reshape(-1, scores.size) for at in range(0, _RESAMPLES, step))
    return float(np.concatenate([interquartile_mean(part) for part in parts]).var() * rows / (rows - 1))


def estimate(scores: np.ndarray) -> Estimate:
    """Seeds and instances are bootstrapped apart, since every seed meets the same instances.

    The interval is Student's for the sum of the two variances, with Satterthwaite's degrees of freedom: the
    percentiles of a bootstrap over three seeds would be far too narrow. A single seed adds nothing.
    """
    value, rng = float(interquartile_mean(scores.ravel())), np.random.default_rng(0)
    parts = [(_variance(own, rng), len(own) - 1) for own in (scores, scores.T) if len(own) > 1]
    variance = sum(part for part, _ in parts)
    if variance <= 1e-30:
        return Estimate(value, value, value)
    freedom = 1 / sum((part / variance) ** 2 / own for part, own in parts)
    margin = float(stats.t.ppf((1 + LEVEL) / 2, freedom)) * variance**0.5
    return Estimate(value, value - margin, value + margin)


def compare(
    scores: np.ndarray, others: np.ndarray
) -> tuple[Estimate, Literal["better", "worse", "no clear difference"]]:
    """Of the differences for the same seed and instance; lower is better. One seed can show nothing."""
    difference = estimate(scores - others)
    if min(scores.shape) < 2 or difference.low <= 0 <= difference.high:
        return difference, "no clear difference"
    return difference, "better" if difference.high < 0 else "worse"
