"""The built-in evaluator, which turns the stations' prices into their payoffs by a static traffic model.

In each period, all trips are assigned to the roads by `user_equilibrium`. The resulting travel times give the
detour to each station. Drivers who need a charge then choose a station by `station_choice`, which also models
the queues. A station's payoff is (price - cost) * the kWh of a charge * the drivers who come.

A pair is an origin and a destination between which there are trips. Costs that drivers weigh are in units of
the logit scale, which says how much their tastes differ.

The market's `terms` give the `charging_share` of trips that need a charge, its `kwh`, the cost of a second
(`value_of_time`) and that of not charging (`outside_cost`). `solve_roads` gives each link's `time`, in units
of `network.time_unit_s` seconds; the `paths` in use, from which a later solve can start; and the relative
gap, the share by which all trips take longer than they would on their shortest paths. `solve_period` gives
each station's drivers and backlog, and a residual: the relative error left in the queues' equations. A
`StationChoice` is what it needs of one period, with each station's `capacity` in vehicles a period and the
`waiting_cost` of a whole period.
"""

from typing import Any, NamedTuple

import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.memo import per_instance
from graphsched.core.stopping.signals import stop_requested
from graphsched.games.evaluation import EvaluationStoppedError
from graphsched.problems.pricing.instance import Market
from graphsched.problems.pricing.network import SECONDS_PER_HOUR, Network
from graphsched.problems.pricing.shortest_paths import forward_star, travel_times
from graphsched.problems.pricing.solvers.station_choice import StationChoice, solve_period, solve_periods
from graphsched.problems.pricing.solvers.user_equilibrium import (
    OriginDestinationPairs,
    RoadEquilibrium,
    distinct_pairs,
    solve_roads,
)

_BASE_ROAD_GAP = 1e-8
"""The relative gap to which the roads are solved without the detours."""
_FEEDBACK_ROAD_GAP = 1e-10
"""The relative gap to which they are solved with the detours."""
_FEEDBACK_TOLERANCE = 1e-8
"""Roads and station choice agree once the trips on the legs change by less than this share."""
_MAX_FEEDBACK_ROUNDS = 200
_SLOW_PROGRESS = 0.9
"""If a round leaves more than this share of the previous round's change, the step size is halved."""
_MAX_RESIDUAL = 1e-5
"""An evaluation fails if its relative residual is larger."""
_TINY = 1e-300
"""Keeps a divisor above 0."""


class _Legs(NamedTuple):
    """All that may be driven without a stop: each pair's direct trip, and its ways to and from stations."""

    ends: OriginDestinationPairs
    """The two ends of each distinct leg. The other fields are positions in it."""
    direct: np.ndarray
    """int64 [pairs]: the leg from the origin to the destination."""
    to_station: np.ndarray
    """int64 [stations, pairs]: the leg from the origin to the station."""
    from_station: np.ndarray
    """int64 [stations, pairs]: the leg from the station to the destination."""


class _PeriodEquilibrium(NamedTuple):
    """One period in which the roads and the choice of stations agree."""

    flow: np.ndarray
    """[stations]: the drivers who come to each."""
    backlog: np.ndarray
    """[stations]: those who are not yet served at the period's end."""
    residual: float
    """The relative error of the station choice or of the trips on the legs, whichever is larger."""
    road_gap: float
    """The relative gap of the roads' equilibrium."""


def require_network(market: Market) -> Network:
    """Return the market's road network, or raise an InputError if it has none."""
    if market.network is None:
        cause = "has no road network; give it one, or give --evaluator module:function"
        raise InputError(cause, market.source or "the game")
    return market.network


def _legs_of(pairs: OriginDestinationPairs, station_nodes: np.ndarray) -> _Legs:
    origin, station, destination = np.broadcast_arrays(
        pairs.origin, station_nodes[:, None], pairs.destination
    )
    # One row for the direct trips, then one for the way to each station, then one for the way from each.
    leg_origins = np.vstack([pairs.origin, origin, station])
    leg_destinations = np.vstack([pairs.destination, station, destination])
    ends, position = distinct_pairs(leg_origins.ravel(), leg_destinations.ravel())
    position = position.reshape(len(leg_origins), -1)
    direct, to_station, from_station = np.split(position, [1, 1 + len(station_nodes)])
    return _Legs(ends, direct[0], to_station, from_station)


class TrafficEvaluator:
    """Gives the payoffs of one market's stations. Call it with prices [stations, periods].

    The base roads carry every trip directly, and are solved once. By default their travel times hold whatever
    the prices. With the market's `road_feedback`, each evaluation also loads the detours onto the roads. It
    always starts from the base roads, so its result depends on the prices alone.

    Args:
        market: A game with stations and a road network.

    Attributes:
        demand: [periods, pairs]: the trips that need a charge.
        detour_weight: [periods, stations, pairs]: exp(-the cost of the detour) on the base roads.
        choice: The first period's `StationChoice`. Its capacities and costs hold for all periods.

    Raises:
        InputError: If the market has no road network.
    """

    polls_stop = True
    """It heeds signals itself, because an exception inside a kernel's call can crash the process."""

    def __init__(self, market: Market) -> None:
        network, terms = require_network(market), market.terms
        self._network = network
        self._terms = terms
        self._period_s = market.period_s
        self._period_hours = market.period_s / SECONDS_PER_HOUR
        # [stations, 1] or [stations, periods]: what each pays for a kWh.
        self._cost = market.column("cost")
        # Several rows of the network's trips may have the same pair.
        pairs, pair_of_row = distinct_pairs(network.trips.origin, network.trips.destination)
        self._legs = _legs_of(pairs, np.array([station.node for station in market.stations], np.int64))
        self._leg_origins, self._origin_row_of_leg = np.unique(self._legs.ends.origin, return_inverse=True)
        # `trips_by_period` gives the trips an hour as [periods, rows].
        self._trips_per_hour = np.array(
            [np.bincount(pair_of_row, per_hour) for per_hour in market.trips_by_period(network)]
        )
        """[periods, pairs]: all trips, whether or not they need a charge."""

        base_roads = self._solve_base_roads()
        self._base_road_gap = max(roads.relative_gap for roads in base_roads)
        # The paths take much memory, and only road feedback needs them again.
        self._base_paths = [roads.paths for roads in base_roads] if terms.road_feedback else []
        self.demand = terms.charging_share * self._trips_per_hour * self._period_hours
        self.detour_weight = np.array([self._detour_weight(roads.time) for roads in base_roads])
        self.choice = StationChoice(
            detour_weight=self.detour_weight[0],
            demand=self.demand[0],
            capacity=market.capacities(network),
            waiting_cost=terms.value_of_time * market.period_s / terms.logit_scale,
            outside_cost=terms.outside_cost / terms.logit_scale,
        )

    def __call__(self, prices: np.ndarray, stoppable: bool = True) -> dict[str, Any]:
        """Evaluate prices [stations, periods].

        Args:
            prices: For a kWh.
            stoppable: Whether a signal ends the iterations of road feedback, which can take minutes.

        Returns:
            `payoffs`, `flows` and `wait_s`, each [stations, periods], where a flow is the number of drivers
            who come; the largest relative `residual` of the drivers' equilibrium; and the largest `road_gap`.

        Raises:
            ArithmeticError: If no equilibrium was found.
            EvaluationStoppedError: If a signal ended it.
        """
        charge_costs = np.ascontiguousarray(prices.T * (self._terms.kwh / self._terms.logit_scale))
        if self._terms.road_feedback:
            flows, backlogs, residual, road_gap = self._solve_with_feedback(charge_costs, stoppable)
        else:
            flows, backlogs, residual = solve_periods(
                self.detour_weight, self.demand, self.choice, charge_costs
            )
            road_gap = self._base_road_gap
        if not residual <= _MAX_RESIDUAL:  # A NaN fails this too.
            raise ArithmeticError(f"the drivers found no equilibrium (residual {residual:.2g})")
        return {
            "payoffs": (prices - self._cost) * self._terms.kwh * flows.T,
            "flows": flows.T,
            "wait_s": (self._period_s * backlogs / self.choice.capacity).T,
            "residual": residual,
            "road_gap": road_gap,
        }

    def payoffs(self, batch: np.ndarray) -> np.ndarray:
        """Map prices [batch, stations, periods] to the payoffs of all periods together, [batch, stations]."""
        return np.array([self(prices, stoppable=False)["payoffs"] for prices in batch]).sum(axis=2)

    def detour_cost(self, link_time: np.ndarray) -> np.ndarray:
        """Map link times [links] to detours' costs [stations, pairs], which are infinite if out of reach."""
        legs, terms = self._legs, self._terms
        # [leg origins, nodes]: the shortest times. `forward_star` is the network as an adjacency list.
        times = travel_times(forward_star(self._network), link_time, self._leg_origins)
        leg_s = self._network.time_unit_s * times[self._origin_row_of_leg, legs.ends.destination]
        # A station may stand on a node that paths cannot pass, and then a stop there could save time.
        detour_s = np.maximum(leg_s[legs.to_station] + leg_s[legs.from_station] - leg_s[legs.direct], 0)
        reachable = np.isfinite(detour_s)
        cost = terms.value_of_time / terms.logit_scale * np.where(reachable, detour_s, 0)
        return np.where(reachable, cost, np.inf)

    def _solve_base_roads(self) -> list[RoadEquilibrium]:
        """Solve each period's roads, from the emptiest to the fullest. Equal periods share one solution."""
        legs = self._legs
        solved: dict[bytes, RoadEquilibrium] = {}
        paths = None
        for per_hour in sorted(self._trips_per_hour, key=np.sum):
            if per_hour.tobytes() not in solved:
                leg_trips = np.bincount(legs.direct, per_hour, len(legs.ends.origin))
                roads = solve_roads(self._network, legs.ends, leg_trips, _BASE_ROAD_GAP, start=paths)
                solved[per_hour.tobytes()] = roads
                paths = roads.paths
        return [solved[per_hour.tobytes()] for per_hour in self._trips_per_hour]

    def _detour_weight(self, link_time: np.ndarray) -> np.ndarray:
        """Return exp(-the cost of the detour) as [stations, pairs], or 0 where a station is out of reach."""
        return np.exp(-self.detour_cost(link_time))

    def _leg_trips(
        self, period: int, choice: StationChoice, charge_cost: np.ndarray, backlog: np.ndarray
    ) -> np.ndarray:
        """Return the trips an hour on every leg, when drivers choose their stations under these backlogs."""
        legs = self._legs
        cost = charge_cost + choice.waiting_cost * backlog / choice.capacity
        least_cost = min(cost.min(), choice.outside_cost)
        weight = choice.detour_weight * np.exp(least_cost - cost)[:, None]
        total_weight = weight.sum(0) + np.exp(least_cost - choice.outside_cost) + _TINY
        by_station = choice.demand / self._period_hours * weight / total_weight
        direct = np.maximum(self._trips_per_hour[period] - by_station.sum(axis=0), 0)
        trips = np.vstack([direct, by_station, by_station])
        leg = np.vstack([legs.direct, legs.to_station, legs.from_station])
        return np.bincount(leg.ravel(), trips.ravel(), len(legs.ends.origin))

    def _solve_period_with_feedback(
        self, period: int, charge_cost: np.ndarray, initial_backlog: np.ndarray, stoppable: bool
    ) -> _PeriodEquilibrium:
        """Solve the roads and the choice of stations in turn, as a damped fixed-point iteration."""
        choice = self.choice._replace(detour_weight=self.detour_weight[period], demand=self.demand[period])
        paths = self._base_paths[period]
        flow, backlog, residual = solve_period(choice, charge_cost, initial_backlog)
        leg_trips = self._leg_trips(period, choice, charge_cost, backlog)
        step_size, change = 1.0, np.inf
        for _ in range(_MAX_FEEDBACK_ROUNDS):
            if stoppable and stop_requested():
                raise EvaluationStoppedError
            roads = solve_roads(self._network, self._legs.ends, leg_trips, _FEEDBACK_ROAD_GAP, start=paths)
            paths = roads.paths
            choice = choice._replace(detour_weight=self._detour_weight(roads.time))
            flow, backlog, residual = solve_period(choice, charge_cost, initial_backlog)
            step = self._leg_trips(period, choice, charge_cost, backlog) - leg_trips
            previous_change = change
            change = float(np.abs(step).sum() / max(leg_trips.sum(), _TINY))
            if change <= _FEEDBACK_TOLERANCE:
                break
            if change > _SLOW_PROGRESS * previous_change:
                step_size /= 2
            leg_trips = leg_trips + step_size * step
        return _PeriodEquilibrium(flow, backlog, max(residual, change), roads.relative_gap)

    def _solve_with_feedback(
        self, charge_costs: np.ndarray, stoppable: bool
    ) -> tuple[np.ndarray, np.ndarray, float, float]:
        """Return the flows and the backlogs [periods, stations], and the largest residual and road gap."""
        backlog = np.zeros(charge_costs.shape[1])
        periods = []
        for period, charge_cost in enumerate(charge_costs):
            periods.append(self._solve_period_with_feedback(period, charge_cost, backlog, stoppable))
            backlog = periods[-1].backlog
        flows, backlogs, residuals, road_gaps = map(np.array, zip(*periods, strict=True))
        return flows, backlogs, residuals.max(), road_gaps.max()


@per_instance
def traffic_of(market: Market) -> TrafficEvaluator:
    """Return the market's built-in evaluator, which is built once."""
    return TrafficEvaluator(market)
