"""Which VMs should do divisible work, when both their carbon and the passing time have a cost.

Costs are in units of the objective. A core has its VM's speed, in work per second, and carbon rate, which is
the cost of the carbon of a unit of work. Each second costs the time price. A subset S of the cores does a
unit of work at the cost rate

    (time price + sum over S of speed * carbon rate) / (sum over S of speed).

A load is a part of the DAG's work. It can use only so many cores in all, its `width`, and only its
`usable_cores` of each VM. So the best subset is found for each load, by the method of Dinkelbach (1967), "On
nonlinear fractional programming": given the best cost rate so far, take the cores that gain most against it,
and repeat until the rate stops falling.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import inline, kernel
from graphsched.problems.workflow.mdp.relaxation.usable_cores import Loads

_MAX_ITERATIONS = 20
"""The most steps of Dinkelbach's method for one load."""
_TOLERANCE = 1e-9
"""The relative difference below which two cost rates are equal."""
_BISECTIONS = 10
"""How often the range of the time price is halved."""
_HIGHEST_MAKESPAN_COST = 1e4
"""At the highest time price, HEFT's makespan costs this much, so that carbon hardly counts."""


class VmSubsets(NamedTuple):
    """The best subset of the cores for each load."""

    cores: np.ndarray
    """[loads, VMs]: how many of the VM's cores the subset holds."""
    speed: np.ndarray
    """[loads]: the sum of its cores' speeds."""
    cost_rate: np.ndarray
    """[loads]: the cost of a unit of work, in time and carbon together."""


@inline
def _sort_by_falling_gain(order: np.ndarray, gain: np.ndarray) -> None:
    """Sort by insertion, since the order for the last cost rate is nearly right. Ties go to the first VM."""
    for position in range(1, len(order)):
        vm = order[position]
        while position and (gain[vm], -vm) > (gain[order[position - 1]], -order[position - 1]):
            order[position] = order[position - 1]
            position -= 1
        order[position] = vm


@kernel
def best_vm_subsets(loads: Loads, speed: np.ndarray, carbon_rate: np.ndarray, time_price: float) -> VmSubsets:
    """Return the subsets of least cost rate, given the VMs' `speed` [VMs] and `carbon_rate` [VMs]."""
    load_count, vms = loads.usable_cores.shape
    subsets = VmSubsets(np.zeros((load_count, vms)), np.zeros(load_count), np.zeros(load_count))
    order, gain, cost_rate = np.empty(vms, np.int64), np.empty(vms), np.inf
    for each in range(vms):
        order[each], cost_rate = each, min(cost_rate, time_price / speed[each] + carbon_rate[each])
    for load in range(load_count):
        for _ in range(_MAX_ITERATIONS):
            for each in range(vms):
                gain[each] = speed[each] * (cost_rate * (1 + _TOLERANCE) - carbon_rate[each])
            _sort_by_falling_gain(order, gain)
            total_speed, carbon_cost_per_s, cores_left = 0.0, 0.0, loads.width[load]
            for vm in order:
                is_taken = gain[vm] > 0 or total_speed == 0  # A subset is never empty.
                cores = subsets.cores[load, vm] = min(loads.usable_cores[load, vm], cores_left) * is_taken
                cores_left -= cores
                total_speed += cores * speed[vm]
                carbon_cost_per_s += cores * speed[vm] * carbon_rate[vm]
            previous_cost_rate = cost_rate
            cost_rate = (time_price + carbon_cost_per_s) / total_speed
            subsets.speed[load], subsets.cost_rate[load] = total_speed, cost_rate
            # The first step starts from another load's rate, so it may also rise.
            if abs(cost_rate - previous_cost_rate) <= _TOLERANCE * previous_cost_rate:
                break
    return subsets


def time_price_within_limit(
    loads: Loads,
    speed: np.ndarray,
    carbon_rate: np.ndarray,
    least_time_price: float,
    limit_s: float,
    heft_end_s: float,
) -> tuple[float, float]:
    """Find the least time price at which the best subsets finish the work within a limit.

    A higher price brings in faster and dirtier VMs, so it is found by bisection, on a logarithmic scale.

    Args:
        loads: The work, and the cores that it can use.
        speed: [VMs]: work per second, on one core.
        carbon_rate: [VMs]: the cost of the carbon of a unit of work.
        least_time_price: The price to use if it keeps the limit.
        limit_s: The latest makespan allowed, which may be infinite.
        heft_end_s: When HEFT ends its last task, above 0.

    Returns:
        The time price, and the estimated makespan in seconds at that price.
    """

    def divisible_makespan_s(time_price: float) -> float:
        return float((loads.work / best_vm_subsets(loads, speed, carbon_rate, time_price).speed).sum())

    low, high = least_time_price, _HIGHEST_MAKESPAN_COST / heft_end_s
    # HEFT shows how much time the relaxation leaves out: transfers, arrivals and tasks that do not divide.
    overhead_s = max(0.0, heft_end_s - divisible_makespan_s(high))
    if (makespan_s := divisible_makespan_s(low) + overhead_s) <= limit_s:
        return low, makespan_s
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        if divisible_makespan_s(middle) + overhead_s <= limit_s:
            high = middle
        else:
            low = middle
    return high, divisible_makespan_s(high) + overhead_s
