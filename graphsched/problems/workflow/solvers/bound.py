"""A lower bound on the workflow objective, from a relaxation in which work is divisible and has no order.

The objective is a weighted sum of the makespan and the footprint, which is carbon or, under the energy
objective, energy. For a given makespan, the footprint is at least that of filling the cleanest hours of the
cleanest hosts with all the work. The bound is the least such objective over every makespan that the critical
path and the total work allow. It is found by best-first branch and bound over intervals of the makespan.

Work is in millions of instructions (MI), and speed in MI per second (MIPS). Both count all the cores of a
task or a VM. Memory is left out, and reservations only keep the makespan from being less than their end.

`arrays.duration_s` [tasks, VMs] is infinite where a task does not fit a VM. `longest_path_after` is the
longest path through each task's descendants. `capacity_intervals` lists the hosts' hours, cleanest first, and
its `fill_cleanest(work, makespan)` returns the least footprint first. `idle_footprint` is that of the hosts'
idle power up to a makespan. The objective charges `cost_per_s` for the makespan, whose limit is `limit_s`.
"""

from typing import NamedTuple

import numpy as np

from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.heft import heft_of, longest_path_after
from graphsched.problems.workflow.mdp.objective import objective_of, objective_value
from graphsched.problems.workflow.mdp.relaxation.capacity import capacity_intervals
from graphsched.problems.workflow.mdp.state import idle_footprint

_MAX_SPLITS = 400
"""The most intervals that are split. The bound holds wherever the search stops."""
_RELATIVE_PRECISION = 1e-5
"""An interval of makespans that is narrower than this is not split."""


class _MakespanInterval(NamedTuple):
    """A lower bound that holds for every makespan from `low_s` to `high_s`. Intervals sort by it."""

    bound: float
    low_s: float
    high_s: float


def _work_and_best_speeds(arrays: InstanceArrays) -> tuple[float, np.ndarray]:
    """Return the work that takes time, and each VM's MIPS: under a duration table, its best on any task."""
    takes_time = arrays.duration_s.min(axis=1) > 0
    core_mips = (arrays.work_mi / arrays.cores)[takes_time, None] / arrays.duration_s[takes_time]
    return arrays.work_mi[takes_time].sum(), core_mips.max(axis=0, initial=0.0) * arrays.vm_cores


def least_span_s(arrays: InstanceArrays, order: np.ndarray) -> float:
    """Return a lower bound on the time from a schedule's first start to its last end.

    Args:
        arrays: The instance.
        order: int64 [tasks]: any order in which each task comes after its parents.
    """
    shortest_s = arrays.duration_s.min(axis=1)
    work_mi, vm_mips = _work_and_best_speeds(arrays)
    critical_path_s = (shortest_s + longest_path_after(arrays, order, shortest_s)).max()
    mean_core_load_s = (shortest_s * arrays.cores).sum() / arrays.vm_cores.sum()
    all_vms_busy_s = work_mi / vm_mips.sum() if work_mi else 0.0
    return max(critical_path_s, mean_core_load_s, all_vms_busy_s)


def _least_makespan_s(arrays: InstanceArrays, order: np.ndarray) -> float:
    shortest_s = arrays.duration_s.min(axis=1)
    # No task may start before its `arrival_s`.
    path_from_arrival_s = arrays.arrival_s + shortest_s + longest_path_after(arrays, order, shortest_s)
    return max(least_span_s(arrays, order), path_from_arrival_s.max(), arrays.reserved_until_s)


def lower_bound(instance: Instance) -> float:
    """Return a number that no feasible schedule's objective is below."""
    arrays, objective = arrays_of(instance), objective_of(instance)
    work_mi, vm_mips = _work_and_best_speeds(arrays)
    capacity = capacity_intervals(arrays, vm_mips)

    def bounded(low_s: float, high_s: float) -> _MakespanInterval:
        # Time and idle power cost least at the low end, and the tasks' footprint at the high end.
        if high_s < np.inf:
            footprint, _ = capacity.fill_cleanest(work_mi, high_s)
        else:
            # With no end of time, all work fits into the cleanest hour, whose footprint per MI comes first.
            footprint = work_mi * capacity.footprint_per_mi[0]
        bound = objective_value(objective, low_s, footprint + idle_footprint(arrays, low_s))
        return _MakespanInterval(bound, low_s, high_s)

    # HEFT's `order` of the tasks has each after its parents.
    shortest_s = _least_makespan_s(arrays, heft_of(instance).order)
    # HEFT scores 1, so a makespan whose cost alone exceeds 1 cannot be the best.
    worse_than_heft_s = 1 / objective.cost_per_s if objective.cost_per_s else np.inf
    longest_s = max(shortest_s, min(objective.limit_s, worse_than_heft_s))
    intervals = [bounded(shortest_s, longest_s)]
    for _ in range(_MAX_SPLITS):
        least = min(intervals)
        if least.high_s - least.low_s <= _RELATIVE_PRECISION * least.low_s or least.low_s == 0:
            break
        intervals.remove(least)
        middle_s = min((least.low_s + least.high_s) / 2, 2 * least.low_s)  # The interval may have no end.
        intervals += [bounded(least.low_s, middle_s), bounded(middle_s, least.high_s)]
    return float(min(intervals).bound)
