"""The classical list schedulers for workflows, and the table of all baselines.

A list scheduler takes the tasks in an order that respects precedence, chooses a VM for each, and starts it
there as early as it can. Each returns a `Timing`: the VM, start and end of every task. None looks at the
deadline or at carbon, which `green_heft` does.

In `InstanceArrays`, `duration_s` [tasks, VMs] is infinite where a task does not fit a VM, and `host` [VMs] is
each VM's host. `parents` and `children` hold the edges by task: their `offsets`, the `task` at the other end,
and the `transfer_s` that the data takes between two hosts.

`heft_of` gives HEFT's schedule, its `order` of tasks, and their `rank_s`: the longest path from each task on,
in mean durations and transfers. `priority_order` sorts tasks by falling priority, but each after its parents.
A `State` is a partial schedule. `earliest_finish` gives the VM that would end a task first, with the start
and end there, and `place` adds a task and returns its end. A VM of -1 is none.
"""

from collections.abc import Callable

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.heft import heft_of, longest_path_before, priority_order
from graphsched.problems.workflow.mdp.state import (
    Timing,
    earliest_finish,
    earliest_start_s,
    empty_state,
    empty_timing,
    place,
)
from graphsched.problems.workflow.solvers.green_heft import green_heft

_ANY_VM = -1
"""In place of a VM: whichever finishes the task first."""
_CRITICAL_TOLERANCE = 1e-9
"""A path that is within this share of the longest counts as critical."""


@kernel
def _list_schedule(arrays: InstanceArrays, order: np.ndarray, chosen_vm: np.ndarray) -> Timing:
    """Place the tasks in `order`, each on its `chosen_vm`, which may be _ANY_VM."""
    state = empty_state(arrays)
    for task in order:
        vm = earliest_finish(arrays, state, task)[0] if chosen_vm[task] == _ANY_VM else chosen_vm[task]
        place(arrays, state, task, vm, earliest_start_s(arrays, state, task, vm))
    return state.timing


def _critical_path(arrays: InstanceArrays, rank_s: np.ndarray, path_through_s: np.ndarray) -> list[int]:
    """Return the tasks of a longest path, given HEFT's ranks. The earlier task wins a tie."""
    is_critical = path_through_s >= path_through_s.max() * (1 - _CRITICAL_TOLERANCE)
    next_tasks = np.flatnonzero(is_critical & (np.diff(arrays.parents.offsets) == 0))
    path = []
    while len(next_tasks):
        task = next_tasks.min()
        path.append(task)
        edges = slice(arrays.children.offsets[task], arrays.children.offsets[task + 1])
        children = arrays.children.task[edges]
        path_after_s = arrays.children.transfer_s[edges] + rank_s[children]
        next_tasks = children[path_after_s >= path_after_s.max(initial=0.0) * (1 - _CRITICAL_TOLERANCE)]
    return path


def cpop(instance: Instance) -> Timing:
    """Run Critical Path on a Processor (Topcuoglu, Hariri and Wu 2002).

    A task's priority is the longest path through it. The critical path goes to the VM that runs all of it
    fastest, and every other task to the VM that finishes it first. If no VM fits the whole path, it goes to
    one that fits most of its tasks.
    """
    arrays, heft = arrays_of(instance), heft_of(instance)
    # The longest path that leads up to each task, in its `mean_duration_s` over the VMs and in transfers.
    downward_rank_s = longest_path_before(arrays, heft.order, heft.mean_duration_s, with_transfers=True)
    priority = heft.rank_s + downward_rank_s
    path = _critical_path(arrays, heft.rank_s, priority)
    chosen_vm = np.full(len(priority), _ANY_VM)
    fits = np.isfinite(arrays.duration_s[path])
    path_s = np.where(fits, arrays.duration_s[path], 0.0).sum(axis=0)
    path_vm = np.lexsort((path_s, -fits.sum(axis=0)))[0]  # The last key counts most.
    chosen_vm[path] = np.where(fits[:, path_vm], path_vm, _ANY_VM)
    return _list_schedule(arrays, priority_order(arrays, priority), chosen_vm)


def round_robin(instance: Instance) -> Timing:
    """Take the tasks in input order, but after their parents, and put each on the next VM that fits it."""
    arrays = arrays_of(instance)
    tasks, vms = arrays.duration_s.shape
    order, chosen_vm, turn = priority_order(arrays, np.zeros(tasks)), np.empty(tasks, np.int64), 0
    for task in order:
        while arrays.duration_s[task, turn % vms] == np.inf:
            turn += 1
        chosen_vm[task] = turn % vms
        turn += 1
    return _list_schedule(arrays, order, chosen_vm)


def random_schedule(instance: Instance, rng: np.random.Generator) -> Timing:
    """Take the tasks by random priority, and put each on a random VM that fits it."""
    arrays = arrays_of(instance)
    fits = np.isfinite(arrays.duration_s)
    chosen_vm = np.where(fits, rng.random(fits.shape), -1).argmax(axis=1)
    return _list_schedule(arrays, priority_order(arrays, rng.random(len(chosen_vm))), chosen_vm)


@kernel
def _schedule_by_earliest_finish(arrays: InstanceArrays, latest_first: bool) -> Timing:
    """Keep placing the ready task whose earliest finish is the soonest or, if `latest_first`, the latest."""
    state, tasks, children = empty_state(arrays), len(arrays.work_mi), arrays.children
    unplaced_parents = arrays.parents.offsets[1:] - arrays.parents.offsets[:-1]
    best, last_vm = empty_timing(tasks), -1  # Each ready task's best placement, and the VM last used.
    sign = -1.0 if latest_first else 1.0
    for _ in range(tasks):
        chosen = -1
        for task in range(tasks):
            if unplaced_parents[task] == 0:
                # A placement delays only its own VM, so the best placements on other VMs still hold.
                if best.vm[task] < 0 or best.vm[task] == last_vm:
                    best.vm[task], best.start_s[task], best.end_s[task] = earliest_finish(arrays, state, task)
                if chosen < 0 or sign * best.end_s[task] < sign * best.end_s[chosen]:
                    chosen = task
        last_vm = best.vm[chosen]
        place(arrays, state, chosen, last_vm, best.start_s[chosen])
        unplaced_parents[chosen] = -1  # A placed task is never ready again.
        for child in children.task[children.offsets[chosen] : children.offsets[chosen + 1]]:
            unplaced_parents[child] -= 1
    return state.timing


def min_min(instance: Instance) -> Timing:
    """Keep placing the ready task whose earliest finish is the soonest, on the VM that gives that finish."""
    return _schedule_by_earliest_finish(arrays_of(instance), False)


def max_min(instance: Instance) -> Timing:
    """Keep placing the ready task whose earliest finish is the latest, on the VM that gives that finish."""
    return _schedule_by_earliest_finish(arrays_of(instance), True)


BASELINES: dict[str, Callable[[Instance, np.random.Generator], Timing]] = {
    "green-heft": lambda instance, _: green_heft(instance),
    "heft": lambda instance, _: heft_of(instance).timing,
    "cpop": lambda instance, _: cpop(instance),
    "min-min": lambda instance, _: min_min(instance),
    "max-min": lambda instance, _: max_min(instance),
    "round-robin": lambda instance, _: round_robin(instance),
    "random": random_schedule,
}
"""The baselines by their method names."""
