"""Summarise a study's scores by their mean or interquartile mean (IQM), with a confidence interval.

Scores are arrays [seeds, instances]: the results of several training runs on the same test instances. Lower
is better. The IQM is the aggregate that Agarwal et al. recommend in "Deep Reinforcement Learning at the Edge
of the Statistical Precipice" (NeurIPS 2021). The interval differs from theirs, because the percentiles of a
bootstrap over three seeds would be far too narrow. It is Student's interval

    aggregate +- t(df) * sqrt(v_seeds + v_instances),

where v_seeds is the variance of the aggregate when the seeds are resampled (Efron, "Bootstrap Methods:
Another Look at the Jackknife", 1979), and v_instances the same for the instances. The two are resampled
separately, since every seed meets the same instances. With n_k seeds or instances, the degrees of freedom are

    df = (sum_k v_k)^2 / sum_k (v_k^2 / (n_k - 1))

(Satterthwaite, "An Approximate Distribution of Estimates of Variance Components", 1946).
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

CONFIDENCE_LEVEL = 0.95
_RESAMPLES = 1000
"""The number of bootstrap samples from which each variance is estimated."""
_MAX_SCORES_PER_CHUNK = 2**21
"""Bounds the memory of the bootstrap, which works on many resamples at once."""
_NEGLIGIBLE_VARIANCE = 1e-30
"""A variance up to this is only the rounding error of equal scores."""

Verdict = Literal["better", "worse", "no clear difference"]
Aggregate = Callable[[np.ndarray], np.ndarray]
"""Reduces values along their last axis."""


class IntervalEstimate(NamedTuple):
    """An estimate with its confidence interval, in the unit of the scores."""

    value: float
    """The point estimate."""
    low: float
    """The lower end of the interval."""
    high: float
    """The upper end of the interval."""


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """Return the mean of the middle half of the values, along the last axis.

    If their number is not a multiple of four, a value that straddles a quartile counts in part.
    """
    count = values.shape[-1]
    # The value of rank i covers [i, i + 1]. Its weight is the part of that between the quartiles.
    rank_edges = np.clip(np.arange(count + 1), count / 4, 3 * count / 4)
    weights = np.diff(rank_edges) / (count / 2)
    return np.sort(values, axis=-1) @ weights


def mean(values: np.ndarray) -> np.ndarray:
    """Return the mean along the last axis."""
    return values.mean(axis=-1)


AGGREGATES: dict[str, Aggregate] = {"interquartile mean": interquartile_mean, "mean": mean}
"""The aggregates that a report gives, by their names in it."""


def estimate(scores: np.ndarray, aggregate: Aggregate = interquartile_mean) -> IntervalEstimate:
    """Aggregate scores [seeds, instances], with an interval. An axis of length 1 adds no variance."""
    value = float(aggregate(scores.ravel()))
    rng = np.random.default_rng(0)
    # A variance with its degrees of freedom, for the seeds and then for the instances.
    components = [
        (_bootstrap_variance(rows, aggregate, rng), len(rows) - 1)
        for rows in (scores, scores.T)
        if len(rows) > 1
    ]
    total_variance = sum(variance for variance, _ in components)
    if total_variance <= _NEGLIGIBLE_VARIANCE:
        return IntervalEstimate(value, value, value)
    total_df = 1 / sum((variance / total_variance) ** 2 / df for variance, df in components)
    margin = float(stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, total_df)) * total_variance**0.5
    return IntervalEstimate(value, value - margin, value + margin)


def paired_difference(
    scores: np.ndarray, reference_scores: np.ndarray, aggregate: Aggregate = interquartile_mean
) -> tuple[IntervalEstimate, Verdict]:
    """Compare two arrays of scores [seeds, instances] that have the same seeds and instances.

    Returns:
        The aggregate of `scores - reference_scores`, and the verdict on `scores`. There is no clear
        difference if the interval contains 0, or if there is only one seed or one instance.
    """
    difference = estimate(scores - reference_scores, aggregate)
    if min(scores.shape) < 2 or difference.low <= 0 <= difference.high:
        return difference, "no clear difference"
    return difference, "better" if difference.high < 0 else "worse"


def _bootstrap_variance(scores: np.ndarray, aggregate: Aggregate, rng: np.random.Generator) -> float:
    """Return the variance of the aggregate when whole rows of the scores are drawn with replacement."""
    row_count = len(scores)
    drawn_rows = rng.integers(row_count, size=(_RESAMPLES, row_count))
    chunk_size = max(1, _MAX_SCORES_PER_CHUNK // scores.size)
    values = []
    for start in range(0, _RESAMPLES, chunk_size):
        resamples = scores[drawn_rows[start : start + chunk_size]].reshape(-1, scores.size)
        values.append(aggregate(resamples))
    # With n rows the bootstrap underestimates a variance by the factor (n - 1) / n.
    return float(np.concatenate(values).var() * row_count / (row_count - 1))
