"""Uncertain runtimes: each is its estimate times a lognormal factor of mean 1.

With the coefficient of variation cv, the factor is exp(sigma * z - sigma^2 / 2), where z is standard normal
and sigma^2 = ln(1 + cv^2). The formulas for a factor that is known to exceed a value are those of the
truncated lognormal distribution (Johnson, Kotz and Balakrishnan 1994, "Continuous univariate distributions",
volume 1, chapter 14).
"""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from graphsched.problems.workflow.instance import Instance


def log_deviations(instance: Instance) -> np.ndarray:
    """Return [tasks]: each factor's sigma, from the task's own `runtime_cv` or else the goal's noise."""
    cv = np.full(len(instance.workflow.ids), instance.goal.runtime_noise or 0.0)
    if (stated := instance.workflow.runtime_cv) is not None:
        cv = np.where(np.isnan(stated), cv, stated)
    return np.sqrt(np.log1p(cv**2))


def draw_factors(sigma: np.ndarray, least: np.ndarray, runs: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the factors of some runs. Two calls give the same runs as one call for them all.

    Args:
        sigma: [tasks]: the standard deviation of each factor's logarithm.
        least: [tasks]: the value that a factor is known to exceed, as a running task's does; otherwise 0.
        runs: The number of runs.
        rng: The source of one normal number for each run and task.

    Returns:
        [runs, tasks]
    """
    normal = rng.standard_normal((runs, len(sigma)))
    bounded = (least > 0) & (sigma > 0)
    # By the inverse transform, each number keeps its quantile within the upper tail.
    log_tail = log_ndtr(-_standard_score(least[bounded], sigma[bounded]))
    normal[:, bounded] = -ndtri_exp(log_ndtr(-normal[:, bounded]) + log_tail)
    return np.maximum(np.exp(sigma * normal - sigma**2 / 2), least)


def mean_factor_above(sigma: np.ndarray, least: np.ndarray) -> np.ndarray:
    """Return the mean of each factor, given that it exceeds `least`. With no sigma it is max(1, least)."""
    mean = np.maximum(least, 1.0)
    bounded = (least > 0) & (sigma > 0)
    score = _standard_score(least[bounded], sigma[bounded])
    # The maximum guards against rounding far out in the tail.
    mean[bounded] = np.maximum(np.exp(log_ndtr(sigma[bounded] - score) - log_ndtr(-score)), mean[bounded])
    return mean


def _standard_score(factor: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """Return the z that gives a factor."""
    return np.log(factor) / sigma + sigma / 2
