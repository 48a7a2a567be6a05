"""The games of the data's known_equilibria.json as evaluators. The tests use them too."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Evaluator = Callable[[np.ndarray], np.ndarray]


def linear_bertrand(prices: np.ndarray, a: Any, b: Any, g: float, c: Any) -> np.ndarray:
    demand = np.array(a) - np.c_[b] * prices + g * (prices.sum(axis=0) - prices)
    return ((prices - np.c_[c]) * np.maximum(demand, 0)).sum(axis=1)


def logit_bertrand_calvano(prices: np.ndarray, a: float, a0: float, mu: float, c: float) -> np.ndarray:
    appeal = np.exp((a - prices[:, 0]) / mu)
    return (prices[:, 0] - c) * appeal / (np.exp(a0 / mu) + appeal.sum())


def congestion_duopoly_carryover(
    prices: np.ndarray, D: Any, access: Any, b: Any, c: Any, rho: float
) -> np.ndarray:
    flows, earlier = np.zeros_like(prices), np.zeros(2)
    for t, demand in enumerate(D):
        cost = prices[:, t] + access + np.array(b) * rho * earlier
        first = min(max((cost[1] - cost[0] + b[1] * demand) / (b[0] + b[1]), 0), demand)
        flows[:, t] = earlier = np.array([first, demand - first])
    return ((prices - np.c_[c]) * flows).sum(axis=1)


def edgeworth(prices: np.ndarray, mu: float = 0.05) -> np.ndarray:
    """Two equal stations whose queues begin at 0.6 of the demand: a game with no pure equilibrium."""
    low, high, gap = 0.0, 1.0, float(prices[0, 0] - prices[1, 0])
    for _ in range(45):
        x = (low + high) / 2
        dearer = gap + 2 * max(0, x - 0.6) - 2 * max(0, 0.4 - x)
        low, high = (low, x) if x * (1 + np.e ** (dearer / mu)) > 1 else (x, high)
    return prices[:, 0] * [x, 1 - x]


class Noisy:
    """Multiplies each payoff by 1 + a Gaussian."""

    def __init__(
        self, evaluator: Callable[[np.ndarray], Any], deviation: float, seed: int | None = None
    ) -> None:
        self._evaluator, self._deviation, self._rng = evaluator, deviation, np.random.default_rng(seed)

    def __call__(self, prices: np.ndarray) -> np.ndarray:
        answer = self._evaluator(prices)
        payoffs = answer["payoffs"].sum(axis=1) if isinstance(answer, dict) else answer
        return payoffs * (1 + self._deviation * self._rng.standard_normal(payoffs.shape))


def box(agents: int, periods: int, low: float, high: float) -> dict[str, Any]:
    """The whole description of a black-box game."""
    return {"periods": periods, "stations": [{"name": f"s{i}", "price": [low, high]} for i in range(agents)]}


class Known(NamedTuple):
    game: dict[str, Any]
    evaluator: Evaluator
    facts: dict[str, Any]


def known_games(folder: Path) -> dict[str, Known]:
    return {
        each["name"]: Known(
            box(each["n_agents"], each["n_periods"], each["price_low"], each["price_high"]),
            functools.partial(globals()[each["name"]], **each["params"]),
            each,
        )
        for each in json.loads((folder / "known_equilibria.json").read_text())["games"]
    }
