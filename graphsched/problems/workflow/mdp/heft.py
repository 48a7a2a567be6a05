"""HEFT, and the task orders and longest paths that it is built from.

Topcuoglu, Hariri and Wu (2002), "Performance-effective and low-complexity task scheduling for heterogeneous
computing". HEFT takes the tasks by falling upward rank,

    rank(task) = mean duration(task) + max over its children of (transfer time + rank(child)),

and puts each on the VM that finishes it first, in the first stretch of time in which that VM has the cores
and the memory free. The mean is over the VMs that fit the task.

HEFT is a baseline, but it belongs to the decision process too. Its schedule scales the objective, its order
says which tasks are most urgent, and it tests whether a deadline can still be met.

In `InstanceArrays`, `duration_s` [tasks, VMs] is infinite where a task does not fit a VM, and `host` [VMs] is
each VM's host. `parents` and `children` hold the edges by task: their `offsets`, the `task` at the other end,
and the `transfer_s` that the data takes between two hosts.

A `State` is a partial schedule, whose `Timing` has each task's `vm` (-1 until it is placed), start and end.
`earliest_finish` gives the VM that would end a task first, with the start and end there. `place` puts a task
on a VM and returns its end. `require_cover` refuses a makespan that outlasts the carbon data.
"""

import heapq
from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, kernel
from graphsched.core.memo import per_instance
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import Adjacency, InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.state import (
    State,
    Timing,
    earliest_finish,
    empty_state,
    makespan_and_footprint,
    place,
)


class HeftResult(NamedTuple):
    """HEFT's ranks and schedule for one instance."""

    mean_duration_s: np.ndarray
    """[tasks]: the mean over the VMs that fit the task."""
    rank_s: np.ndarray
    """[tasks]: the upward rank."""
    order: np.ndarray
    """int64 [tasks]: the tasks by falling rank, each after its parents."""
    timing: Timing
    """The VM, start and end of every task."""
    makespan_s: float
    footprint: float
    """The schedule's carbon in grams or, under the energy objective, its energy in joules."""


def priority_order(arrays: InstanceArrays, priority: np.ndarray) -> np.ndarray:
    """Return the tasks by falling priority, but each after its parents. The earlier task wins a tie."""
    # Keep 12 digits, so that two ranks that differ only by the order of their sums are a tie.
    key = -np.rint(priority / max(np.abs(priority).max(), 1e-300) * 1e12)
    by_priority = np.argsort(key, kind="stable")
    parents_left, order = np.diff(arrays.parents.offsets), np.empty(len(key), np.int64)
    _take_ready_tasks(arrays.children, by_priority, np.argsort(by_priority), parents_left, order)
    return order


@kernel
def _take_ready_tasks(
    children: Adjacency,
    by_priority: np.ndarray,
    place: np.ndarray,
    parents_left: np.ndarray,
    order: np.ndarray,
) -> None:
    """Fill `order`, each time with the ready task that comes first `by_priority`. `place` is its inverse."""
    ready = [place[task] for task in by_priority if parents_left[task] == 0]  # It is sorted, so a heap.
    for position in range(len(order)):
        order[position] = task = by_priority[heapq.heappop(ready)]
        for edge in range(children.offsets[task], children.offsets[task + 1]):
            parents_left[children.task[edge]] -= 1
            if parents_left[children.task[edge]] == 0:
                heapq.heappush(ready, place[children.task[edge]])


@kernel
def _longest_paths(
    edges: Adjacency, order: np.ndarray, length: np.ndarray, with_transfers: bool
) -> np.ndarray:
    """Return the longest path from each task along `edges`. In `order`, a task follows those it leads to."""
    longest = np.zeros(len(length))
    for task in order:
        for edge in range(edges.offsets[task], edges.offsets[task + 1]):
            neighbour = edges.task[edge]
            through_neighbour = (
                with_transfers * edges.transfer_s[edge] + length[neighbour] + longest[neighbour]
            )
            longest[task] = max(longest[task], through_neighbour)
    return longest


def longest_path_after(
    arrays: InstanceArrays, order: np.ndarray, length: np.ndarray, *, with_transfers: bool = False
) -> np.ndarray:
    """Measure the longest path through each task's descendants.

    Args:
        arrays: The instance.
        order: int64 [tasks]: any order in which each task comes after its parents.
        length: [tasks]: what each task adds to a path.
        with_transfers: Whether each edge adds its transfer time, in which case `length` is in seconds.

    Returns:
        [tasks]: the path's length, without the task's own.
    """
    return _longest_paths(arrays.children, order[::-1].copy(), length, with_transfers)


def longest_path_before(
    arrays: InstanceArrays, order: np.ndarray, length: np.ndarray, *, with_transfers: bool = False
) -> np.ndarray:
    """Return the same as `longest_path_after`, but through each task's ancestors."""
    return _longest_paths(arrays.parents, order, length, with_transfers)


@hot
def complete_with_heft(arrays: InstanceArrays, state: State, order: np.ndarray, limit_s: float) -> bool:
    """Place the unplaced tasks in `order`, each where it ends first.

    Returns:
        True if they all end by `limit_s`. Otherwise False, and the rest of the tasks are left unplaced.
    """
    for task in order:
        if state.timing.vm[task] < 0:
            vm, start_s, _ = earliest_finish(arrays, state, task)
            if place(arrays, state, task, vm, start_s) > limit_s:
                return False
    return True


@kernel
def _heft_timing(arrays: InstanceArrays, order: np.ndarray) -> Timing:
    state = empty_state(arrays)
    complete_with_heft(arrays, state, order, np.inf)
    return state.timing


@per_instance
def heft_of(instance: Instance) -> HeftResult:
    """Run HEFT on an instance. The result is cached, so callers must not change its arrays.

    Raises:
        InputError: If HEFT's schedule runs past the end of a host's carbon data.
    """
    arrays = arrays_of(instance)
    mean_duration_s = arrays.duration_s.mean(axis=1, where=np.isfinite(arrays.duration_s))
    topological_order = priority_order(arrays, np.zeros(len(mean_duration_s)))
    rank_s = mean_duration_s + longest_path_after(
        arrays, topological_order, mean_duration_s, with_transfers=True
    )
    order = priority_order(arrays, rank_s)
    timing = _heft_timing(arrays, order)
    makespan_s, footprint = makespan_and_footprint(arrays, timing)
    instance.cluster.require_cover(makespan_s)
    return HeftResult(mean_duration_s, rank_s, order, timing, makespan_s, footprint)


def heft_makespan_s(instance: Instance) -> float:
    """Return the makespan of HEFT's schedule."""
    return heft_of(instance).makespan_s
