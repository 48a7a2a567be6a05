r"""Drivers' logit choice of station in one period, in equilibrium with the queues that it makes.

A station that serves K vehicles a period, gets x, and began with a backlog L0, ends with the L that solves
L = L0 + x - K L / (L + k), where k = 0.05 K. Costs here are in units of the logit scale.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import dot, hot, inline, kernel

KNEE = 0.05
_MOST_STEPS, _PRECISION = 200, 1e-11


class Choice(NamedTuple):
    """What one period's drivers choose from."""

    nearness: np.ndarray
    """[stations, pairs] exp(-the cost of the detour); 0 for a station out of reach."""
    demand: np.ndarray
    """[pairs] trips that need a charge."""
    capacity: np.ndarray
    """[stations]"""
    waiting: float
    """The cost of waiting a whole period."""
    outside: float
    """The cost of not charging."""


class _Scratch(NamedTuple):
    appeal: np.ndarray
    total: np.ndarray
    weighted: np.ndarray
    flow: np.ndarray
    residual: np.ndarray
    jacobian: np.ndarray


@inline
def backlog_after(present: float, capacity: float) -> float:
    """The L for which L0 + x is `present`."""
    half = (capacity * (1 + KNEE) - present) / 2
    root = np.sqrt(half * half + present * KNEE * capacity)
    return present * KNEE * capacity / (root + half) if half > 0 else root - half


@hot
def _imbalance(c: Choice, s: _Scratch, bill: np.ndarray, before: np.ndarray, backlog: np.ndarray) -> float:
    """The drivers that these backlogs imply, less those that they attract, as a squared length."""
    least = c.outside
    for i in range(len(bill)):
        s.appeal[i] = bill[i] + c.waiting * backlog[i] / c.capacity[i]
        least = min(least, s.appeal[i])
    staying_away = max(np.exp(least - c.outside), 1e-150)
    for pair in range(len(s.total)):
        s.total[pair] = staying_away
    for i in range(len(bill)):
        s.appeal[i] = appeal = np.exp(least - s.appeal[i])
        row = c.nearness[i]
        for pair in range(len(row)):
            s.total[pair] += appeal * row[pair]
    for pair in range(len(s.total)):
        s.weighted[pair] = c.demand[pair] / s.total[pair]
    length = 0.0
    for i in range(len(bill)):
        s.flow[i] = s.appeal[i] * dot(c.nearness[i], s.weighted)
        served = c.capacity[i] * backlog[i] / (backlog[i] + KNEE * c.capacity[i])
        s.residual[i] = backlog[i] - before[i] + served - s.flow[i]
        length += s.residual[i] ** 2
    return length


@hot
def _differentiate(c: Choice, s: _Scratch, backlog: np.ndarray) -> None:
    for pair in range(len(s.total)):
        s.total[pair] = s.weighted[pair] / s.total[pair]
    for i in range(len(backlog)):
        row = c.nearness[i]
        for pair in range(len(row)):
            s.weighted[pair] = s.total[pair] * row[pair]
        for j in range(i + 1):
            shared = c.waiting * s.appeal[i] * s.appeal[j] * dot(s.weighted, c.nearness[j])
            s.jacobian[i, j], s.jacobian[j, i] = -shared / c.capacity[j], -shared / c.capacity[i]
        capacity, knee = c.capacity[i], KNEE * c.capacity[i]
        s.jacobian[i, i] += 1 + capacity * knee / (backlog[i] + knee) ** 2 + c.waiting * s.flow[i] / capacity


@hot
def _eliminate(matrix: np.ndarray, x: np.ndarray) -> None:
    """x <- matrix \\ x. The diagonal dominates, so no pivots are needed."""
    for i in range(len(x)):
        for row in range(i + 1, len(x)):
            factor = matrix[row, i] / matrix[i, i]
            x[row] -= factor * x[i]
            for column in range(i + 1, len(x)):
                matrix[row, column] -= factor * matrix[i, column]
    for i in range(len(x) - 1, -1, -1):
        for column in range(i + 1, len(x)):
            x[i] -= matrix[i, column] * x[column]
        x[i] /= matrix[i, i]


@kernel
def settle(c: Choice, bill: np.ndarray, before: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Flows, backlogs and the relative residual, by damped Newton steps. `bill` is what a charge costs."""
    n, pairs = c.nearness.shape
    s = _Scratch(np.empty(n), np.empty(pairs), np.empty(pairs), np.empty(n), np.empty(n), np.empty((n, n)))
    backlog, at, step, scale = before.copy(), np.empty(n), np.empty(n), c.demand.sum() + c.capacity.sum()
    _imbalance(c, s, bill, before, backlog)
    for i in range(n):
        backlog[i] = backlog_after(before[i] + s.flow[i], c.capacity[i])
    length = _imbalance(c, s, bill, before, backlog)
    for _ in range(_MOST_STEPS):
        if np.sqrt(length) <= _PRECISION * scale:
            break
        _differentiate(c, s, backlog)
        for i in range(n):
            at[i], step[i] = backlog[i], s.residual[i]
        _eliminate(s.jacobian, step)
        size, previous = 2.0, length
        while length >= previous * (1 - 1e-4 * size) and size > 1e-9:
            size /= 2
            for i in range(n):
                # A step may not cross the pole of the service rate, which lies just below 0.
                backlog[i] = max(at[i] - size * step[i], 0.1 * at[i] - 0.01 * KNEE * c.capacity[i])
            length = _imbalance(c, s, bill, before, backlog)
    return s.flow, np.maximum(backlog, 0), np.sqrt(length) / scale


@kernel
def settle_all(
    nearness: np.ndarray, demand: np.ndarray, first: Choice, bills: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """`settle` for each period in turn, with that period's nearness and demand. Arrays are [periods, ...]."""
    flows, backlogs, worst = np.empty_like(bills), np.zeros((len(bills) + 1, bills.shape[1])), 0.0
    for t in range(len(bills)):
        choice = Choice(nearness[t], demand[t], first.capacity, first.waiting, first.outside)
        flow, backlog, residual = settle(choice, bills[t], backlogs[t])
        for i in range(len(flow)):
            flows[t, i], backlogs[t + 1, i] = flow[i], backlog[i]
        worst = residual if np.isnan(residual) else max(worst, residual)
    return flows, backlogs[1:], worst


@kernel
def backlogs_of(flows: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """[stations, periods], if these flows came whatever the wait."""
    backlogs = np.empty_like(flows)
    for i in range(len(flows)):
        backlog = 0.0
        for t in range(flows.shape[1]):
            backlogs[i, t] = backlog = backlog_after(backlog + flows[i, t], capacity[i])
    return backlogs
