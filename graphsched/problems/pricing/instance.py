"""The instance of the charging-price game: the stations, the periods, the roads and the drivers' behaviour.

Each station sets a price for a kWh in each period. Some of the network's trips need a charge, and their
drivers choose a station by its price, the detour and the wait, or do not charge at all.

A stored history identifies its game by a hash of the `repr` of `Station`, `Terms` and `Simulation`. Renaming
or reordering these classes' fields, or renaming the classes, would keep such a run from resuming.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from graphsched.core.settings import Settings
from graphsched.games.evaluation import Evaluator, NamedEvaluator
from graphsched.games.settings import EvaluationSettings
from graphsched.problems.pricing.network import SECONDS_PER_HOUR, Network

DEFAULT_PRICE_RANGE = (0.5, 2.0)
"""The lowest and the highest price of a kWh."""
DEFAULT_COST = 0.5
"""What a station pays for a kWh."""
DEFAULT_PERIOD_S = 1200.0
DEFAULT_PROFILE = (0.5, 0.9, 1.4, 1.3, 0.9, 0.8, 1.3, 0.9)
"""The factors on the trips in eight periods, with two peaks."""


def _as_list(value: Any) -> Any:
    """Accept one number, text such as "0.3,0.5", or a NumPy array, as well as a list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


StatedCost = Annotated[list[float], BeforeValidator(_as_list), Field(min_length=1)]
"""The cost of a kWh as a file or a flag states it: one for all periods, or one for each."""


class Station(NamedTuple):
    """A charging station, which is one agent of the game."""

    name: str
    """The name by which solutions and reports refer to it."""
    low: float
    """The lowest price that it may ask for a kWh."""
    high: float
    """The highest price that it may ask for a kWh."""
    cost: float | tuple[float, ...]
    """What it pays for a kWh: one number, or one for each period if they differ."""
    node: int | None = None
    """The number of the road network's node at which it stands, or None in a game without roads."""
    capacity: float | None = None
    """The vehicles that it can serve in a period.

    None stands for `Terms.capacity_ratio` times the mean number of trips that need a charge in a period,
    divided by the number of stations.
    """


class Terms(Settings):
    """The conditions on which drivers choose a station. Costs are in the currency of the prices."""

    charging_share: float = Field(default=0.1, gt=0, le=1)
    """The share of trips that need a charge."""
    kwh: float = Field(default=50.0, gt=0)
    """The energy of one charge."""
    value_of_time: float = Field(default=0.005, ge=0)
    """What a second of driving or waiting costs a driver."""
    logit_scale: float = Field(default=5.0, gt=0)
    """How much drivers' tastes differ: an alternative that costs this much more is e times less likely."""
    outside_cost: float = 80.0
    """The cost of the outside option, which is not to charge at any station."""
    capacity_ratio: float = Field(default=1.2, gt=0)
    """If no station states a capacity, their total over the mean trips that need a charge in a period."""
    road_feedback: bool = False
    """Whether the detours to the stations add to the roads' congestion, in the built-in evaluator."""


class Simulation(Settings):
    """The settings of the evaluator that runs UXsim, a traffic simulator that moves vehicles in platoons."""

    days: int = Field(default=20, ge=1)
    """How often one evaluation simulates all periods. Between days, some drivers change route or station."""
    swap_probability: float = Field(default=0.4, gt=0, le=1)
    """The chance that a platoon swaps to its best choice after the first day. It falls on later days."""
    routes: int = Field(default=3, ge=1)
    """How many of the quickest routes a trip can choose among, both directly and by way of each station."""
    platoon: int = Field(default=5, ge=1)
    """The number of vehicles that move as one."""
    seed: int = Field(default=0, ge=0)
    """The seed of the departure times, the drivers' tastes and the swaps."""


@dataclass(frozen=True, eq=False)
class Market:
    """An instance of the charging-price game."""

    stations: tuple[Station, ...]
    """The agents. A bare road network has none, and can be inspected but not solved."""
    profile: tuple[float, ...]
    """For each period, a factor on the network's trips. Its length is the number of periods."""
    period_s: float = DEFAULT_PERIOD_S
    """The length of a period."""
    network: Network | None = None
    """The roads and trips. Without them, only the user's own evaluator can give payoffs."""
    terms: Terms = Terms()  # noqa: RUF009 (immutable)
    """How drivers choose."""
    simulation: Simulation = Simulation()  # noqa: RUF009
    """The settings of the "uxsim" evaluator."""
    evaluator: str | NamedEvaluator | Evaluator = "builtin"
    """What turns prices into payoffs: "builtin", "uxsim", or the user's function, perhaps by its name."""
    evaluation: EvaluationSettings = EvaluationSettings()  # noqa: RUF009
    """The workers and timeout of evaluations, and the tolerance and budget of equilibrium checks."""
    source: Path | None = None
    """The file that the game was read from, for messages, or None if there is none."""

    def column(self, field: str) -> np.ndarray:
        """Return one numeric field of all the stations, such as "low", as float64 [stations, 1].

        The field "cost" is [stations, periods] instead if any station's cost differs by period.
        """
        values = np.broadcast_arrays(*(np.atleast_1d(getattr(station, field)) for station in self.stations))
        return np.array(values, float) if values else np.zeros((0, 1))

    def trips_by_period(self, network: Network) -> np.ndarray:
        """Return the mean trips an hour of each row of `network.trips` in each period, as [periods, rows]."""
        # A row is the trips between two nodes, which depart at the rate `per_hour` from `start_s` to `end_s`.
        trips = network.trips
        period_start_s = self.period_s * np.arange(len(self.profile))[:, None]
        period_end_s = period_start_s + self.period_s
        overlap_s = np.minimum(trips.end_s, period_end_s) - np.maximum(trips.start_s, period_start_s)
        return np.array(self.profile)[:, None] * trips.per_hour * np.maximum(overlap_s, 0) / self.period_s

    def capacities(self, network: Network) -> np.ndarray:
        """Return the vehicles that each station serves in a period, with the default where it states none."""
        trips_per_hour = self.trips_by_period(network).sum(axis=1)
        charging_trips = self.terms.charging_share * trips_per_hour * self.period_s / SECONDS_PER_HOUR
        default = self.terms.capacity_ratio * charging_trips.mean() / len(self.stations)
        return np.array([station.capacity or default for station in self.stations])
