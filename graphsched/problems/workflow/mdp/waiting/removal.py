"""The removal of waits that gain nothing, so that the earlier of two schedules of equal cost is returned.

A task waits in vain if it could end sooner for the same footprint, which is its carbon or, under the energy
objective, its energy. It may be waiting for its VM while another is free, or for an hour that is no cleaner.

A `Timing` has each task's `vm`, start and end, and a `State` is a partial schedule. `earliest_start_s` is
when a task can first start on a VM, and `first_room_s` the first start with room from a given time on.
`next_step_s` is when a host's carbon intensity next changes. Costs within the share EQUAL_COST are equal.
`heft_of` gives HEFT's `order` of the tasks, and `priority_order` sorts them, but each after its parents.
"""

import numpy as np

from graphsched.core.compiled import inline, kernel
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.heft import heft_of, priority_order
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


@kernel
def _use_free_vms(arrays: InstanceArrays, timing: Timing, order: np.ndarray) -> None:
    """Place each task where it ends first for the same footprint, and keep that if the schedule ends sooner.

    This can succeed only where the hour makes no difference, as under flat curves.
    """
    state, old_makespan_s = empty_state(arrays), max(timing.end_s)
    for task in order:
        footprint = task_footprint(arrays, task, timing.vm[task], timing.start_s[task])
        best_vm, best_start_s, best_end_s = -1, 0.0, old_makespan_s
        for vm, duration_s in enumerate(arrays.duration_s[task]):
            if duration_s < np.inf:
                start_s = earliest_start_s(arrays, state, task, vm)
                change = abs(task_footprint(arrays, task, vm, start_s) - footprint)
                if start_s + duration_s < best_end_s and change <= EQUAL_COST * footprint:
                    best_vm, best_start_s, best_end_s = vm, start_s, start_s + duration_s
        if best_vm < 0:
            return
        place(arrays, state, task, best_vm, best_start_s)
    copy_timing(state.timing, timing)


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
def _use_earlier_hours(arrays: InstanceArrays, timing: Timing, order: np.ndarray) -> None:
    """Move each task to the first start on its VM that is as clean.

    The tasks come in the `order` of their starts. None moves later, so a task's old start is still open.
    """
    state = empty_state(arrays)
    for task in order:
        vm = timing.vm[task]
        place(arrays, state, task, vm, _first_start_as_clean_s(arrays, state, task, vm, timing.start_s[task]))
    copy_timing(state.timing, timing)


def start_order(arrays: InstanceArrays, timing: Timing) -> np.ndarray:
    """Return int64 [tasks]: the tasks of a complete schedule by their starts, each after its parents."""
    # `priority_order` rounds its keys, which would confuse two close starts. Their ranks stay apart.
    return priority_order(arrays, -np.unique(timing.start_s, return_inverse=True)[1].astype(float))


def remove_needless_waits(instance: Instance, timing: Timing) -> None:
    """Change a complete schedule so that no task waits in vain. Neither its footprint nor its end rises."""
    arrays = arrays_of(instance)
    _use_earlier_hours(arrays, timing, start_order(arrays, timing))
    _use_free_vms(arrays, timing, heft_of(instance).order)
