"""The mean and the variance of the times in a forecast: when a running batch ends, and when one starts."""

import math

import numpy as np

from graphsched.core.compiled import hot, inline

_CERTAIN_LEAD = 4.0
"""At this many standard deviations apart, the order of two times is as good as certain."""
_CELLS_PER_STD = 64
"""With cells this narrow, `tabulated_start_moments` is right to 1e-10 standard deviations."""


@inline
def _normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2))


@hot
def remaining_time(mean: float, elapsed: float, sigma: float) -> tuple[float, float]:
    """Return the mean and the variance of what is left of a lognormal duration that has lasted `elapsed`.

    The whole duration has this `mean`, and its logarithm has the standard deviation `sigma`.
    """
    if sigma == 0:
        return max(mean - elapsed, 0.0), 0.0
    # The two limits keep the logarithm finite and the survival probability above 0.
    z = max(math.log(mean / max(elapsed, 1e-9 * mean)) / sigma - sigma / 2, -20.0)
    survival = _normal_cdf(z)
    first_moment = mean * _normal_cdf(z + sigma) / survival
    second_moment = mean**2 * math.exp(sigma**2) * _normal_cdf(z + 2 * sigma) / survival
    return max(first_moment - elapsed, 0.0), max(second_moment - first_moment**2, 0.0)


@inline
def start_moments(server_free: float, variance: float, arrival: float) -> tuple[float, float, float]:
    """Return the mean and variance of max(server_free, arrival), and the probability that it is the former.

    `server_free` is taken to be normal, and `arrival` is certain. The moments are those of Clark (1961), "The
    greatest of a finite set of random variables".
    """
    lead = server_free - arrival
    if lead**2 >= _CERTAIN_LEAD**2 * variance:
        return (server_free, variance, 1.0) if lead >= 0 else (arrival, 0.0, 0.0)
    std = math.sqrt(variance)
    probability = _normal_cdf(lead / std)
    density = math.exp(-(lead**2) / (2 * variance)) / math.sqrt(2 * math.pi)
    first_moment = lead * probability + std * density
    second_moment = (lead**2 + variance) * probability + lead * std * density
    return arrival + first_moment, max(second_moment - first_moment**2, 0.0), probability


def _fit_cubics() -> np.ndarray:
    """Fit the mean and the variance of max(Z + lead, 0), for a standard normal Z, by a cubic in each cell.

    Returns:
        float64 [cells, 2, 4]: the coefficients of the two, by rising power of the position in the cell.
    """
    nodes = (np.polynomial.chebyshev.chebpts1(4) + 1) / 2
    cells = np.arange(2 * _CERTAIN_LEAD * _CELLS_PER_STD)
    leads = (cells[:, None] + nodes) / _CELLS_PER_STD - _CERTAIN_LEAD
    moments = [[start_moments(lead, 1.0, 0.0)[:2] for lead in cell] for cell in leads.tolist()]
    return np.linalg.solve(np.vander(nodes, increasing=True), moments).transpose(0, 2, 1).copy()


_CUBICS = _fit_cubics()


@inline
def _cubic(cell: np.uint64, moment: int, x: float) -> float:
    # In Estrin's form, the processor can work on the two halves at once.
    low = _CUBICS[cell, moment, 0] + _CUBICS[cell, moment, 1] * x
    high = _CUBICS[cell, moment, 2] + _CUBICS[cell, moment, 3] * x
    return low + high * (x * x)


@inline
def tabulated_start_moments(server_free: float, variance: float, arrival: float) -> tuple[float, float]:
    """Return the mean and the variance of `start_moments` from a table, which is quicker than erfc."""
    lead = server_free - arrival
    if lead**2 >= _CERTAIN_LEAD**2 * variance:
        return (server_free, variance) if lead >= 0 else (arrival, 0.0)
    # The root and the quotient do not wait for each other, as they would in lead / std.
    std = math.sqrt(variance)
    place = std * (lead * (_CELLS_PER_STD / variance)) + _CERTAIN_LEAD * _CELLS_PER_STD
    cell = min(np.uint64(np.int64(place)), np.uint64(len(_CUBICS) - 1))
    x = place - np.int64(cell)
    return arrival + std * _cubic(cell, 0, x), variance * _cubic(cell, 1, x)
