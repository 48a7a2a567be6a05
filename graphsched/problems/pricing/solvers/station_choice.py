"""Drivers' logit choice of a charging station, in equilibrium with the queues that their choices cause.

A station that can serve K vehicles a period, gets a flow of x drivers, and began the period with the backlog
L0, ends it with the backlog L that solves

    L = L0 + x - K * L / (L + k),  where k = 0.05 K.

The last term is the number served, which approaches K as the backlog grows. Drivers wait for L / K periods.
A pair is an origin and a destination. A driver of a pair chooses a station with a probability proportional to

    exp(-(the cost of the detour + the cost of the charge + the cost of the wait)),

and does not charge with one proportional to exp(-outside cost). All costs are in units of the logit scale.
So the flows depend on the backlogs and the backlogs on the flows. Newton's method finds where both agree.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline, kernel, subroutine
from graphsched.core.compiled.deferred import in_python_at_first
from graphsched.core.numeric import dot

HALF_RATE_BACKLOG = 0.05
"""k / K: the backlog, as a share of the capacity, at which a station serves half of its capacity."""
_MAX_NEWTON_STEPS = 200
_TOLERANCE = 1e-11
"""The residual's norm at which to stop, relative to the sum of the demand and the capacity."""
_LINEAR_TOLERANCE = 1e-3
"""The relative residual to which each Newton step's linear system is solved."""
_SUFFICIENT_DECREASE = 1e-4
"""Armijo's constant: a full step must take this share off the residual's squared norm."""
_MIN_STEP_SIZE = 1e-9
"""The line search stops halving a step at this share of the full Newton step."""


class StationChoice(NamedTuple):
    """All that the drivers of one period consider, except the prices and the backlogs."""

    detour_weight: np.ndarray
    """[stations, pairs]: exp(-the cost of the detour to the station), or 0 if it cannot be reached."""
    demand: np.ndarray
    """[pairs]: the trips that need a charge."""
    capacity: np.ndarray
    """[stations]: the vehicles that each can serve in a period."""
    waiting_cost: float
    """The cost of waiting for a whole period."""
    outside_cost: float
    """The cost of not charging."""


class _ChoiceWorkspace(NamedTuple):
    """The arrays of one solve. `_update_residual` fills the first five, for the backlogs that it is given."""

    station_weight: np.ndarray
    """[stations]: exp(-the cost of the charge and the wait), times one common factor."""
    total_weight: np.ndarray
    """[pairs]: the logit's denominator, which adds up the weights of all stations and of not charging."""
    demand_per_weight: np.ndarray
    """[pairs]: the demand over `total_weight`."""
    flow: np.ndarray
    """[stations]: the drivers who choose each station."""
    residual: np.ndarray
    """[stations]: the flow that would cause the station's backlog, minus `flow`."""
    newton_vectors: np.ndarray
    """[4, stations]: the Jacobian's diagonal, and conjugate gradients' remainder, direction and product."""


@inline
def _backlog_after(vehicles: float, capacity: float) -> float:
    """Solve the queue's equation for L, given that L0 + x is `vehicles`. It is a quadratic in L."""
    half_coefficient = (capacity * (1 + HALF_RATE_BACKLOG) - vehicles) / 2
    root = np.sqrt(half_coefficient * half_coefficient + vehicles * HALF_RATE_BACKLOG * capacity)
    if half_coefficient > 0:  # This form avoids subtracting two nearly equal numbers.
        return vehicles * HALF_RATE_BACKLOG * capacity / (root + half_coefficient)
    return root - half_coefficient


@hot
def _update_residual(
    choice: StationChoice,
    work: _ChoiceWorkspace,
    charge_cost: np.ndarray,
    initial_backlog: np.ndarray,
    backlog: np.ndarray,
) -> float:
    """Let the drivers choose under these backlogs, fill `work`, and return the residual's squared norm."""
    station_count, pair_count = len(charge_cost), len(work.total_weight)
    # `station_weight` first holds the costs. The least is subtracted from all, so that no weight overflows.
    least_cost = choice.outside_cost
    for station in range(station_count):
        cost = charge_cost[station] + choice.waiting_cost * backlog[station] / choice.capacity[station]
        work.station_weight[station] = cost
        least_cost = min(least_cost, cost)
    # The floor keeps the denominator, and its square, above 0 for a pair that can reach no station.
    outside_weight = max(np.exp(least_cost - choice.outside_cost), 1e-150)
    for pair in range(pair_count):
        work.total_weight[pair] = outside_weight
    for station in range(station_count):
        weight = np.exp(least_cost - work.station_weight[station])
        work.station_weight[station] = weight
        detour_weight = choice.detour_weight[station]
        for pair in range(len(detour_weight)):
            work.total_weight[pair] += weight * detour_weight[pair]
    for pair in range(pair_count):
        work.demand_per_weight[pair] = choice.demand[pair] / work.total_weight[pair]

    squared_norm = 0.0
    for station in range(station_count):
        capacity = choice.capacity[station]
        flow = work.station_weight[station] * dot(choice.detour_weight[station], work.demand_per_weight)
        served = capacity * backlog[station] / (backlog[station] + HALF_RATE_BACKLOG * capacity)
        work.flow[station] = flow
        work.residual[station] = backlog[station] - initial_backlog[station] + served - flow
        squared_norm += work.residual[station] ** 2
    return squared_norm


@inline
def _diverted_flow(
    choice: StationChoice,
    station_weight: np.ndarray,
    demand_per_squared_weight: np.ndarray,
    wait_rise: np.ndarray,
    pair_scratch: np.ndarray,
    diverted: np.ndarray,
) -> None:
    """Set `diverted` [stations] to the flow that each gains when the waits rise by `wait_rise` periods.

    To first order, a longer wait makes some of a station's drivers choose again. This counts where they go,
    which may be the same station.
    """
    for pair in range(len(pair_scratch)):
        pair_scratch[pair] = 0.0
    for station in range(len(wait_rise)):
        detour_weight = choice.detour_weight[station]
        lost_weight = choice.waiting_cost * station_weight[station] * wait_rise[station]
        for pair in range(len(detour_weight)):
            pair_scratch[pair] += lost_weight * detour_weight[pair]
    for pair in range(len(pair_scratch)):
        pair_scratch[pair] *= demand_per_squared_weight[pair]
    for station in range(len(wait_rise)):
        diverted[station] = station_weight[station] * dot(choice.detour_weight[station], pair_scratch)


@hot
def _newton_step(
    choice: StationChoice, work: _ChoiceWorkspace, backlog: np.ndarray, step: np.ndarray
) -> None:
    """Set `step` [stations] to what Newton's method subtracts from the backlogs.

    As a function of the waits, backlog / capacity, the residual has a symmetric Jacobian: a diagonal, less
    `_diverted_flow`. Conjugate gradients, with that diagonal as the preconditioner, need only its products
    with vectors. Their work grows with the number of stations, and not with its square.
    """
    station_count = len(step)
    diagonal, remainder = work.newton_vectors[0], work.newton_vectors[1]
    direction, product = work.newton_vectors[2], work.newton_vectors[3]
    # The two arrays by pair are overwritten. The next `_update_residual` fills them again.
    demand_per_squared_weight, pair_scratch = work.total_weight, work.demand_per_weight
    for pair in range(len(pair_scratch)):
        demand_per_squared_weight[pair] = work.demand_per_weight[pair] / work.total_weight[pair]
    for station in range(station_count):
        capacity = choice.capacity[station]
        half_rate_backlog = HALF_RATE_BACKLOG * capacity
        served_slope = capacity * half_rate_backlog / (backlog[station] + half_rate_backlog) ** 2
        diagonal[station] = capacity * (1 + served_slope) + choice.waiting_cost * work.flow[station]
        remainder[station] = work.residual[station]
        direction[station] = work.residual[station] / diagonal[station]
        step[station] = 0.0

    # `remainder` is the linear system's residual, and this is its squared norm under the preconditioner.
    scaled_norm = dot(remainder, direction)
    target = _LINEAR_TOLERANCE**2 * dot(remainder, remainder)
    for _ in range(4 * station_count):  # Without rounding errors, `station_count` iterations would do.
        _diverted_flow(
            choice, work.station_weight, demand_per_squared_weight, direction, pair_scratch, product
        )
        for station in range(station_count):
            product[station] = diagonal[station] * direction[station] - product[station]
        length = scaled_norm / dot(direction, product)
        previous_scaled_norm, scaled_norm = scaled_norm, 0.0
        for station in range(station_count):
            step[station] += length * direction[station] * choice.capacity[station]
            remainder[station] -= length * product[station]
            scaled_norm += remainder[station] ** 2 / diagonal[station]
        if not dot(remainder, remainder) > target:  # A NaN stops it too.
            break
        for station in range(station_count):
            carried_over = scaled_norm / previous_scaled_norm * direction[station]
            direction[station] = remainder[station] / diagonal[station] + carried_over


@kernel
def solve_period(
    choice: StationChoice, charge_cost: np.ndarray, initial_backlog: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Find one period's equilibrium, by Newton steps with a backtracking line search.

    Args:
        choice: The period's drivers and stations.
        charge_cost: [stations]: what one charge costs at each, in units of the logit scale.
        initial_backlog: [stations]: the vehicles left over from the previous period.

    Returns:
        The flows [stations], the backlogs [stations] at the period's end, and the relative residual.
    """
    return _equilibrium(choice, charge_cost, initial_backlog)


@subroutine
def _equilibrium(
    choice: StationChoice, charge_cost: np.ndarray, initial_backlog: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    station_count, pair_count = choice.detour_weight.shape
    work = _ChoiceWorkspace(
        station_weight=np.empty(station_count),
        total_weight=np.empty(pair_count),
        demand_per_weight=np.empty(pair_count),
        flow=np.empty(station_count),
        residual=np.empty(station_count),
        newton_vectors=np.empty((4, station_count)),
    )
    backlog = np.empty(station_count)
    backlog_before_step = np.empty(station_count)
    step = np.empty(station_count)
    scale = sum(choice.demand) + sum(choice.capacity)

    # Start from the backlogs that would arise if drivers expected the initial ones.
    _update_residual(choice, work, charge_cost, initial_backlog, initial_backlog)
    for station in range(station_count):
        vehicles = initial_backlog[station] + work.flow[station]
        backlog[station] = _backlog_after(vehicles, choice.capacity[station])
    squared_norm = _update_residual(choice, work, charge_cost, initial_backlog, backlog)
    for _ in range(_MAX_NEWTON_STEPS):
        if np.sqrt(squared_norm) <= _TOLERANCE * scale:
            break
        for station in range(station_count):
            backlog_before_step[station] = backlog[station]
        _newton_step(choice, work, backlog, step)
        step_size, norm_before_step = 2.0, squared_norm  # The first halving gives the full step.
        while (
            squared_norm >= norm_before_step * (1 - _SUFFICIENT_DECREASE * step_size)
            and step_size > _MIN_STEP_SIZE
        ):
            step_size /= 2
            for station in range(station_count):
                # A backlog may dip just below 0, but must stay clear of the service rate's pole at -k.
                before = backlog_before_step[station]
                floor = 0.1 * before - 0.01 * HALF_RATE_BACKLOG * choice.capacity[station]
                backlog[station] = max(before - step_size * step[station], floor)
            squared_norm = _update_residual(choice, work, charge_cost, initial_backlog, backlog)
    for station in range(station_count):
        if backlog[station] < 0:
            backlog[station] = 0.0
    return work.flow, backlog, np.sqrt(squared_norm) / scale


@kernel
def solve_periods(
    detour_weight: np.ndarray, demand: np.ndarray, common: StationChoice, charge_costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Solve the periods in turn. The first has no backlog, and each other begins with the previous one's.

    Args:
        detour_weight: [periods, stations, pairs]: exp(-the cost of the detour) in each period.
        demand: [periods, pairs]: the trips that need a charge.
        common: Gives the capacities and the costs of waiting and of not charging, which never change.
        charge_costs: [periods, stations]: what one charge costs, in units of the logit scale.

    Returns:
        The flows and the backlogs, both [periods, stations], and the largest relative residual.
    """
    period_count, station_count = charge_costs.shape
    flows = np.empty((period_count, station_count))
    backlogs = np.zeros((period_count + 1, station_count))
    largest_residual = 0.0
    for period in range(period_count):
        choice = StationChoice(
            detour_weight[period], demand[period], common.capacity, common.waiting_cost, common.outside_cost
        )
        flow, backlog, residual = _equilibrium(choice, charge_costs[period], backlogs[period])
        for station in range(station_count):
            flows[period, station] = flow[station]
            backlogs[period + 1, station] = backlog[station]
        largest_residual = residual if np.isnan(residual) else max(largest_residual, residual)
    return flows, backlogs[1:], largest_residual


@in_python_at_first(lambda flows, _: flows.size <= 1000)
@kernel
def backlogs_of(flows: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """Return the backlogs [stations, periods] that these flows would leave, if no wait put a driver off."""
    backlogs = np.empty_like(flows)
    for station in range(len(flows)):
        backlog = 0.0
        for period in range(flows.shape[1]):
            backlog = _backlog_after(backlog + flows[station, period], capacity[station])
            backlogs[station, period] = backlog
    return backlogs
