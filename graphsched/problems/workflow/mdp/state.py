"""A partial workflow schedule, and the placement rules that the environment and the list schedulers share.

Tasks are placed one at a time, each after its parents. `State` keeps the two things that decide the next
task's earliest start:

- The resource profile of each VM: its free cores and memory over time. `first_room_s` finds a task's first
  start in it, and `take_room` subtracts the task's `Demand`. Without insertion, a task may not start before
  one that was placed earlier on its VM.
- The ready time of each task: when it has arrived and has the data of its placed parents. A transfer takes
  time only between different hosts, so the ready time depends on the host. It has just two values, however.
  A task's critical host runs the parent whose transfer would end last. There the task may be ready sooner,
  and on every other host it waits for that same transfer.

A task of zero duration occupies no VM. A footprint is carbon in grams or, under the energy objective, energy
in joules. Work is in millions of instructions (MI).

In `InstanceArrays`, `duration_s` [tasks, VMs] is infinite where a task does not fit a VM, and `host` [VMs] is
each VM's host. `parents` and `children` hold the edges by task: their `offsets`, the `task` at the other end,
and the `transfer_s` that the data takes between two hosts. `insertion` says whether a task may fill an
idle gap. `kwh_per_mi` and `idle_kwh_per_s` [hosts] are the energy of work and of idling, and `mean_intensity`
is a host's mean footprint per kWh between two times. The tasks of a running workflow that have started leave
the profiles `reserved`, and the ready times `arrival_s` on the `delivery_host` and `arrival_elsewhere_s`.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline, kernel, subroutine
from graphsched.problems.workflow.mdp.arrays import InstanceArrays
from graphsched.problems.workflow.mdp.intensity import mean_intensity
from graphsched.problems.workflow.mdp.resources import (
    Demand,
    Profiles,
    copy_profiles,
    first_room_s,
    free_times_s,
    spare_profiles,
    take_room,
)

TIE_TOLERANCE = 1e-12
"""Relative differences below this come from rounding, and count as ties."""

ON_OTHER_HOSTS, ON_CRITICAL_HOST = 0, 1
"""The columns of `State.ready_s`. The time on the critical host is never the later one."""


class Timing(NamedTuple):
    """Where and when each task runs."""

    vm: np.ndarray
    """int64 [tasks]: -1 for a task that is not yet placed."""
    start_s: np.ndarray
    """[tasks]"""
    end_s: np.ndarray
    """[tasks]"""


class State(NamedTuple):
    """A partial schedule."""

    timing: Timing
    """The placements so far."""
    profiles: Profiles
    """What each VM has free."""
    critical_host: np.ndarray
    """int64 [tasks]: the host of the placed parent whose transfer would end last, or -1 if none delays it."""
    ready_s: np.ndarray
    """[tasks, 2]: the ready time on any other host, and on the critical host."""


@subroutine
def empty_timing(tasks: int) -> Timing:
    """Return a timing in which no task is placed."""
    return Timing(np.full(tasks, -1), np.zeros(tasks), np.zeros(tasks))


@subroutine
def empty_state(arrays: InstanceArrays) -> State:
    """Return a state in which no task is placed."""
    tasks = len(arrays.work_mi)
    state = State(
        timing=empty_timing(tasks),
        profiles=spare_profiles(arrays.reserved, tasks),
        critical_host=np.empty(tasks, np.int64),
        ready_s=np.empty((tasks, 2)),
    )
    reset_state(arrays, state, 0.0)
    return state


@kernel
def new_state(arrays: InstanceArrays) -> State:
    """Return a state in which no task is placed. Python calls this, and kernels call `empty_state`."""
    return empty_state(arrays)


@hot
def reset_state(arrays: InstanceArrays, state: State, not_before_s: float) -> None:
    """Remove every placement, and let no task start before `not_before_s`."""
    copy_profiles(arrays.reserved, state.profiles)
    for task in range(len(arrays.work_mi)):
        state.timing.vm[task], state.critical_host[task] = -1, arrays.delivery_host[task]
        state.ready_s[task, ON_OTHER_HOSTS] = max(arrays.arrival_elsewhere_s[task], not_before_s)
        state.ready_s[task, ON_CRITICAL_HOST] = max(arrays.arrival_s[task], not_before_s)


@inline
def copy_timing(source: Timing, target: Timing) -> None:
    """Overwrite `target` with `source`."""
    for task in range(len(source.vm)):
        target.vm[task] = source.vm[task]
        target.start_s[task], target.end_s[task] = source.start_s[task], source.end_s[task]


@hot
def copy_state(source: State, target: State) -> None:
    """Overwrite `target` with `source`."""
    copy_timing(source.timing, target.timing)
    for task in range(len(source.critical_host)):
        target.critical_host[task] = source.critical_host[task]
        target.ready_s[task, ON_OTHER_HOSTS] = source.ready_s[task, ON_OTHER_HOSTS]
        target.ready_s[task, ON_CRITICAL_HOST] = source.ready_s[task, ON_CRITICAL_HOST]
    copy_profiles(source.profiles, target.profiles)


@inline
def ready_on_host_s(state: State, task: int, host: int) -> float:
    """Return when the task has arrived and the data of its placed parents can be on this host."""
    return state.ready_s[task, ON_CRITICAL_HOST if host == state.critical_host[task] else ON_OTHER_HOSTS]


@inline
def ready_on_best_host_s(state: State, task: int) -> float:
    """Return the least `ready_on_host_s` of any host."""
    return state.ready_s[task, ON_CRITICAL_HOST]


@inline
def demand_of(arrays: InstanceArrays, task: int, vm: int) -> Demand:
    """Return the cores, the share of the memory and the time that a task takes of a VM."""
    return Demand(float(arrays.cores[task]), arrays.memory_share[task, vm], arrays.duration_s[task, vm])


@inline
def earliest_start_s(arrays: InstanceArrays, state: State, task: int, vm: int) -> float:
    """Return the earliest start on this VM of a task that fits it, and whose parents are all placed."""
    ready_s = ready_on_host_s(state, task, arrays.host[vm])
    if arrays.duration_s[task, vm] == 0:
        return ready_s
    return first_room_s(state.profiles, vm, demand_of(arrays, task, vm), ready_s)


@inline
def free_for_s(arrays: InstanceArrays, state: State, task: int, vm: int, from_s: float) -> float:
    """Return the first time from `from_s` on after which the VM always has room for the task."""
    if arrays.duration_s[task, vm] == 0:
        return from_s
    return free_times_s(state.profiles, vm, demand_of(arrays, task, vm), from_s, np.inf)[0]


@inline
def earliest_finish(arrays: InstanceArrays, state: State, task: int) -> tuple[int, float, float]:
    """Return the VM that would finish a task first, and the start and end there. Ties go to the first."""
    best_vm, best_start_s, best_end_s = -1, 0.0, np.inf
    for vm in range(len(arrays.host)):
        # A VM is passed over if the task does not fit it, or if it could not win even with room at once.
        if ready_on_host_s(state, task, arrays.host[vm]) + arrays.duration_s[task, vm] < best_end_s:
            start_s = earliest_start_s(arrays, state, task, vm)
            end_s = start_s + arrays.duration_s[task, vm]
            if end_s < best_end_s * (1 - TIE_TOLERANCE):
                best_vm, best_start_s, best_end_s = vm, start_s, end_s
    return best_vm, best_start_s, best_end_s


@inline
def _update_ready_times(state: State, child: int, host: int, end_s: float, transfer_end_s: float) -> None:
    """Account for a parent that ends on `host` at `end_s`, and reaches other hosts at `transfer_end_s`."""
    on_others_s, on_critical_s = state.ready_s[child, ON_OTHER_HOSTS], state.ready_s[child, ON_CRITICAL_HOST]
    if host == state.critical_host[child]:
        on_critical_s = max(on_critical_s, end_s)
    elif transfer_end_s > on_others_s:
        state.critical_host[child] = host
        on_critical_s = max(on_others_s, end_s)
    else:
        on_critical_s = max(on_critical_s, transfer_end_s)
    state.ready_s[child, ON_OTHER_HOSTS] = max(on_others_s, transfer_end_s)
    state.ready_s[child, ON_CRITICAL_HOST] = on_critical_s


@inline
def place(arrays: InstanceArrays, state: State, task: int, vm: int, start_s: float) -> float:
    """Place a task and return its end. The task must be ready at `start_s`, and the VM have room."""
    duration_s, children = arrays.duration_s[task, vm], arrays.children
    end_s = start_s + duration_s
    state.timing.vm[task], state.timing.start_s[task], state.timing.end_s[task] = vm, start_s, end_s
    if duration_s > 0:
        take_room(state.profiles, vm, demand_of(arrays, task, vm), start_s, arrays.insertion)
    for edge in range(children.offsets[task], children.offsets[task + 1]):
        _update_ready_times(
            state, children.task[edge], arrays.host[vm], end_s, end_s + children.transfer_s[edge]
        )
    return end_s


@inline
def task_footprint(arrays: InstanceArrays, task: int, vm: int, start_s: float) -> float:
    """Return the footprint of a task that starts on this VM at `start_s`."""
    host = arrays.host[vm]
    intensity = mean_intensity(arrays.curves, host, start_s, start_s + arrays.duration_s[task, vm])
    return arrays.work_mi[task] * arrays.kwh_per_mi[host] * intensity


@inline
def idle_footprint(arrays: InstanceArrays, makespan_s: float) -> float:
    """Return the footprint of all hosts' idle power from second 0 to the makespan."""
    footprint = 0.0
    for host in range(len(arrays.idle_kwh_per_s)):
        if arrays.idle_kwh_per_s[host] > 0:
            idle_kwh = arrays.idle_kwh_per_s[host] * makespan_s
            footprint += idle_kwh * mean_intensity(arrays.curves, host, 0.0, makespan_s)
    return footprint


@kernel
def makespan_and_footprint(arrays: InstanceArrays, timing: Timing) -> tuple[float, float]:
    """Return the makespan in seconds and the whole footprint of a complete schedule."""
    return totals_of(arrays, timing)


@hot
def totals_of(arrays: InstanceArrays, timing: Timing) -> tuple[float, float]:
    """Return the makespan and the footprint. Kernels call this, and Python `makespan_and_footprint`."""
    makespan_s, footprint = arrays.reserved_until_s, 0.0
    for task in range(len(arrays.work_mi)):
        makespan_s = max(makespan_s, timing.end_s[task])
        footprint += task_footprint(arrays, task, timing.vm[task], timing.start_s[task])
    return makespan_s, footprint + idle_footprint(arrays, makespan_s)
