"""Stations, and the drivers and roads that pay them."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field

from graphsched.core.settings import Settings
from graphsched.games.evaluation import Evaluator, NamedEvaluator
from graphsched.games.settings import EvaluationSettings
from graphsched.problems.pricing.network import Network

PRICE, COST = (0.5, 2.0), 0.5
PERIOD_S, PROFILE = 1200.0, (0.5, 0.9, 1.4, 1.3, 0.9, 0.8, 1.3, 0.9)


class Station(NamedTuple):
    name: str
    low: float
    high: float
    cost: float
    node: int | None = None
    capacity: float | None = None
    """Vehicles a period. None takes an equal part of the total that `capacity_ratio` gives."""


class Terms(Settings):
    """How drivers choose. Costs are in the currency of the prices."""

    charging_share: float = Field(default=0.1, gt=0, le=1)
    kwh: float = Field(default=50.0, gt=0)
    value_of_time: float = Field(default=0.005, ge=0)
    """For each second."""
    logit_scale: float = Field(default=5.0, gt=0)
    outside_cost: float = 80.0
    capacity_ratio: float = Field(default=1.2, gt=0)
    """Total capacity over the mean charging demand of a period."""
    road_feedback: bool = False


class Simulation(Settings):
    """The settings of the UXsim evaluator."""

    days: int = Field(default=20, ge=1)
    swap_probability: float = Field(default=0.4, gt=0, le=1)
    """On the first day; it then falls, so that the swapping settles."""
    routes: int = Field(default=3, ge=1)
    """Shortest routes on offer for a trip, and for each leg of one that charges."""
    platoon: int = Field(default=5, ge=1)
    """Vehicles that move as one."""
    seed: int = Field(default=0, ge=0)


@dataclass(frozen=True, eq=False)
class Market:
    stations: tuple[Station, ...]
    profile: tuple[float, ...]
    """For each period, a factor on the network's trips."""
    period_s: float = PERIOD_S
    network: Network | None = None
    terms: Terms = Terms()  # noqa: RUF009 (immutable)
    simulation: Simulation = Simulation()  # noqa: RUF009
    evaluator: str | NamedEvaluator | Evaluator = "builtin"
    evaluation: EvaluationSettings = EvaluationSettings()  # noqa: RUF009
    source: Path | None = None

    def column(self, field: str) -> np.ndarray:
        """[stations, 1]"""
        return np.array([getattr(station, field) for station in self.stations], float).reshape(-1, 1)

    def trips_by_period(self, network: Network) -> np.ndarray:
        """[periods, trips] hourly rates."""
        trips, begins = network.trips, self.period_s * np.arange(len(self.profile))[:, None]
        overlap_s = np.minimum(trips.end_s, begins + self.period_s) - np.maximum(trips.start_s, begins)
        return np.array(self.profile)[:, None] * trips.per_hour * np.maximum(overlap_s, 0) / self.period_s

    def capacities(self, network: Network) -> np.ndarray:
        """[stations]"""
        charging = (
            self.terms.charging_share * self.trips_by_period(network).sum(axis=1) * self.period_s / 3600
        )
        default = self.terms.capacity_ratio * charging.mean() / len(self.stations)
        return np.array([station.capacity or default for station in self.stations])
