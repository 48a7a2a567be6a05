"""The removal of waits that gain nothing, so that the earlier of two schedules of equal cost is returned.

The tasks are placed again in the order of their starts, each on its own VM. None moves later, so a task's old
start is still open when its turn comes. A footprint is carbon or, under the energy objective, energy.

A `Timing` has each task's `vm`, start and end, and a `State` is a partial schedule. `earliest_start_s` is
when a task can first start on a VM, and `first_room_s` the first start with room from a given time on.
`next_step_s` is when a host's carbon intensity next changes. Costs within the share EQUAL_COST are equal.
"""

import numpy as np

from graphsched.core.compiled import inline, kernel
from graphsched.problems.workflow.mdp.arrays import InstanceArrays
from graphsched.problems.workflow.mdp.heft import priority_order
from graphsched.problems.workflow.mdp.intensity import next_step_s
from graphsched.problems.workflow.mdp.objective import EQUAL_COST
from graphsched.problems.workflow.mdp.resources import first_room_s
from graphsched.problems.workflow.mdp.state import (
    State,
    Timing,
    copy_timing,
    demand_of,
    earliest_start_s,
    empty_state,
    place,
    task_footprint,
)


@inline
def _first_start_as_clean_s(
    arrays: InstanceArrays, state: State, task: int, vm: int, old_start_s: float
) -> float:
    """Return the first start whose footprint is no more than at the old one.

    The sliding mean of a step curve is least where room begins, or where the task starts or ends on a step,
    so only those starts are tried.
    """
    host, demand = arrays.host[vm], demand_of(arrays, task, vm)
    most_footprint = task_footprint(arrays, task, vm, old_start_s) * (1 + EQUAL_COST)
    start_s = earliest_start_s(arrays, state, task, vm)
    while start_s < old_start_s and task_footprint(arrays, task, vm, start_s) > most_footprint:
        after_s = start_s + 1e-9 * (1 + start_s + demand.duration_s)  # Advance in spite of rounding.
        ends_on_step_s = next_step_s(arrays.curves, host, after_s + demand.duration_s) - demand.duration_s
        start_s = min(next_step_s(arrays.curves, host, after_s), ends_on_step_s, old_start_s)
        start_s = first_room_s(state.profiles, vm, demand, start_s)
    return min(start_s, old_start_s)


@kernel
def _place_again(arrays: InstanceArrays, timing: Timing, order: np.ndarray) -> None:
    state = empty_state(arrays)
    for task in order:
        vm = timing.vm[task]
        place(arrays, state, task, vm, _first_start_as_clean_s(arrays, state, task, vm, timing.start_s[task]))
    copy_timing(state.timing, timing)


def start_order(arrays: InstanceArrays, timing: Timing) -> np.ndarray:
    """Return int64 [tasks]: the tasks of a complete schedule by their starts, each after its parents."""
    # `priority_order` rounds its keys, which would confuse two close starts. Their ranks stay apart.
    return priority_order(arrays, -np.unique(timing.start_s, return_inverse=True)[1].astype(float))


def remove_needless_waits(arrays: InstanceArrays, timing: Timing) -> None:
    """Move each task of a complete schedule to its first start that is as clean. `timing` is changed."""
    _place_again(arrays, timing, start_order(arrays, timing))
