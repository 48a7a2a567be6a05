"""A static game on a box of prices, and its solutions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from graphsched.games.evaluation import Evaluator, NamedEvaluator
from graphsched.games.settings import EvaluationSettings


class Course(NamedTuple):
    """Exploitability over a run, as (evaluations, figure) pairs."""

    critic: Sequence[tuple[int, float]] = ()
    checked: Sequence[tuple[int, float]] = ()


@dataclass(frozen=True)
class Prices:
    """A solution: for each station's name, its unscaled price in each period."""

    prices: Mapping[str, Sequence[float]]
    course: Course = field(default=Course(), compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Game:
    """An action is a price scaled to [0, 1]. Actions and prices are arrays [..., agents, periods]."""

    agents: tuple[str, ...]
    periods: int
    low: np.ndarray
    """[agents, 1], like `high` and `cost`."""
    high: np.ndarray
    cost: np.ndarray
    evaluator: Evaluator | NamedEvaluator
    fingerprint: str
    """Differs between games, so that no run is resumed on the payoffs of another."""
    settings: EvaluationSettings
    smooth: bool = False
    """Payoffs are known to have no kinks, so a check needs no search along them."""
    in_process: bool = False
    """With one worker, the evaluator needs no process of its own."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.agents), self.periods

    def prices(self, actions: np.ndarray) -> np.ndarray:
        return np.clip(self.low + actions * (self.high - self.low), self.low, self.high)

    def actions(self, prices: np.ndarray) -> np.ndarray:
        span = self.high - self.low
        return np.clip((prices - self.low) / np.where(span > 0, span, 1), 0, 1)

    def solution(self, actions: np.ndarray, course: Course | None = None) -> Prices:
        return Prices(dict(zip(self.agents, self.prices(actions).tolist(), strict=True)), course or Course())
