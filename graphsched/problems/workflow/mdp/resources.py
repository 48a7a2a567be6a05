"""Resource profiles: the cores and the memory that each VM has free, as a step function of time.

This is the timetable of resource-constrained project scheduling (Kolisch 1996, "Serial and parallel
resource-constrained project scheduling methods revisited"). A step has room for a task if both its free cores
and its free memory are enough. Memory counts as a share of the VM's own. On a VM of one core the steps are
busy and idle in turn, so an idle step is a gap between two tasks.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline, kernel, subroutine

_TIME_S, _CORES, _MEMORY = range(3)
"""The last axis of `Profiles.steps`."""
_WHOLE_MEMORY = 1 + 1e-12
"""The excess keeps rounding from turning away a task that fills the memory exactly."""


class Profiles(NamedTuple):
    """The profile of each VM. Its first step begins at second 0. Its last is all free, and never ends."""

    steps: np.ndarray
    """[VMs, most steps, 3]: when each step begins, its free cores, and its free share of the memory."""
    step_count: np.ndarray
    """int64 [VMs]: how many of each VM's steps are in use."""


class Demand(NamedTuple):
    """What a task takes of one VM."""

    cores: float
    memory: float
    """Its share of the VM's memory."""
    duration_s: float


@inline
def _step_at(profiles: Profiles, vm: int, time_s: float) -> int:
    low, high = 0, profiles.step_count[vm] - 1
    if profiles.steps[vm, high, _TIME_S] <= time_s:
        return high
    while high - low > 1:
        middle = (low + high) >> 1
        if profiles.steps[vm, middle, _TIME_S] <= time_s:
            low = middle
        else:
            high = middle
    return low


@inline
def _has_room(profiles: Profiles, vm: int, step: int, demand: Demand) -> bool:
    # One branch is quicker than two that are hard to predict, and an unsigned index spares Numba a third.
    row = profiles.steps[vm, np.uint64(step)]
    return (row[_CORES] >= demand.cores) & (row[_MEMORY] >= demand.memory)


@inline
def _copy_step(source: Profiles, target: Profiles, vm: int, from_step: int, to_step: int) -> None:
    for column in range(3):
        target.steps[vm, np.uint64(to_step), column] = source.steps[vm, np.uint64(from_step), column]


@hot
def copy_profiles(source: Profiles, target: Profiles) -> None:
    """Overwrite `target` with `source`."""
    for vm in range(len(source.step_count)):
        target.step_count[vm] = source.step_count[vm]
        for step in range(source.step_count[vm]):
            _copy_step(source, target, vm, step, step)


@inline
def last_end_s(profiles: Profiles, vm: int) -> float:
    """Return when the VM's last task ends."""
    return profiles.steps[vm, profiles.step_count[vm] - 1, _TIME_S]


@inline
def first_room_s(profiles: Profiles, vm: int, demand: Demand, from_s: float) -> float:
    """Return the earliest start from `from_s` on at which the VM has room for a task's whole duration."""
    steps, step, last = profiles.steps, _step_at(profiles, vm, from_s), profiles.step_count[vm] - 1
    while True:
        while step < last and not _has_room(profiles, vm, step, demand):
            step += 1
        start_s = max(from_s, steps[vm, step, _TIME_S])
        end_s = start_s + demand.duration_s
        while True:
            step += 1
            if step > last or steps[vm, np.uint64(step), _TIME_S] >= end_s:
                return start_s
            if step < last and not _has_room(profiles, vm, step, demand):
                break


@inline
def room_end_s(profiles: Profiles, vm: int, demand: Demand, from_s: float) -> float:
    """Return when the room that a task has at `from_s` ends, or infinity."""
    for step in range(_step_at(profiles, vm, from_s) + 1, profiles.step_count[vm] - 1):
        if not _has_room(profiles, vm, step, demand):
            return profiles.steps[vm, step, _TIME_S]
    return np.inf


@inline
def _begin_step(profiles: Profiles, vm: int, step: int, time_s: float) -> int:
    """Split a step at a time within it, and return the step that begins then."""
    if profiles.steps[vm, step, _TIME_S] == time_s:
        return step
    for later in range(profiles.step_count[vm], step, -1):
        _copy_step(profiles, profiles, vm, later - 1, later)
    profiles.step_count[vm] += 1
    profiles.steps[vm, step + 1, _TIME_S] = time_s
    return step + 1


@inline
def _merge_equal_steps(profiles: Profiles, vm: int, first: int, last: int) -> None:
    """Remove each step from `first` to `last` that equals the one before it, which keeps searches short."""
    steps, kept = profiles.steps, max(first, 1)
    for step in range(kept, last + 1):
        if (
            steps[vm, step, _CORES] != steps[vm, kept - 1, _CORES]
            or steps[vm, step, _MEMORY] != steps[vm, kept - 1, _MEMORY]
        ):
            _copy_step(profiles, profiles, vm, step, kept)
            kept += 1
    removed = last + 1 - kept
    if removed:
        for step in range(last + 1, profiles.step_count[vm]):
            _copy_step(profiles, profiles, vm, step, step - removed)
        profiles.step_count[vm] -= removed


@hot
def take_room(profiles: Profiles, vm: int, demand: Demand, start_s: float, insertion: bool) -> None:
    """Take a task's cores and memory. Without `insertion`, also close the VM before the task's start."""
    steps, end_s = profiles.steps, start_s + demand.duration_s
    first = end = _begin_step(profiles, vm, _step_at(profiles, vm, start_s), start_s)
    while end + 1 < profiles.step_count[vm] and steps[vm, end + 1, _TIME_S] <= end_s:
        end += 1
    end = _begin_step(profiles, vm, end, end_s)
    first_changed = first if insertion else 0
    for step in range(first_changed, end):
        cores = max(steps[vm, step, _CORES] - demand.cores, 0.0) if step >= first else 0.0
        # Memory is of no use without a core, so all full steps are made equal.
        steps[vm, step, _MEMORY] = max(steps[vm, step, _MEMORY] - demand.memory, 0.0) if cores else 0.0
        steps[vm, step, _CORES] = cores
    _merge_equal_steps(profiles, vm, first_changed, end)


def reserved_profiles(vm_cores: np.ndarray, vm: np.ndarray, demands: np.ndarray) -> Profiles:
    """Return the profiles of VMs that have only their reservations, each of which begins at second 0.

    Args:
        vm_cores: int64 [VMs]: the cores of each VM.
        vm: int64 [reservations]: the VM of each.
        demands: [reservations, 3]: the fields of its `Demand`.
    """
    most_steps = 1 + np.bincount(vm).max(initial=0)
    profiles = Profiles(np.zeros((len(vm_cores), most_steps, 3)), np.ones(len(vm_cores), np.int64))
    profiles.steps[:, 0, _CORES], profiles.steps[:, 0, _MEMORY] = vm_cores, _WHOLE_MEMORY
    if len(vm):
        _take_reserved_room(profiles, vm, demands)
    return profiles


@kernel
def _take_reserved_room(profiles: Profiles, vm: np.ndarray, demands: np.ndarray) -> None:
    for index in range(len(vm)):
        demand = Demand(demands[index, 0], demands[index, 1], demands[index, 2])
        take_room(profiles, vm[index], demand, 0.0, True)


@subroutine
def spare_profiles(reserved: Profiles, tasks: int) -> Profiles:
    """Return a copy of `reserved` that has space for the steps of this many more tasks."""
    vms, most_steps, columns = reserved.steps.shape
    profiles = Profiles(np.empty((vms, most_steps + 2 * tasks, columns)), np.empty(vms, np.int64))
    copy_profiles(reserved, profiles)
    return profiles


@hot
def free_times_s(
    profiles: Profiles, vm: int, demand: Demand, from_s: float, shortest_gap_s: float
) -> tuple[float, float]:
    """Measure how far ahead a VM is booked. On one core, both results are the end of its last task.

    Args:
        profiles: The profiles of all VMs.
        vm: The VM.
        demand: What a task takes of it.
        from_s: The time before which neither result lies.
        shortest_gap_s: What is free during a step of this length counts as if later tasks had closed it up.

    Returns:
        The time from which there is always room for the task, and the mean over the VM's cores of the time
        from which each stays free. Cores count as taken where a larger share of the memory is.
    """
    steps, last = profiles.steps, profiles.step_count[vm] - 1
    task_free_s = mean_free_s = steps[vm, last, _TIME_S]
    least_cores, least_memory = steps[vm, last, _CORES], steps[vm, last, _MEMORY]
    per_core = 1 / least_cores
    for step in range(last - 1, -1, -1):
        length_s = steps[vm, step + 1, _TIME_S] - max(steps[vm, step, _TIME_S], from_s)
        cores, memory = steps[vm, step, _CORES], steps[vm, step, _MEMORY]
        least_cores, least_memory = min(least_cores, cores), min(least_memory, memory)
        if length_s <= 0 or (least_cores == 0 and shortest_gap_s == np.inf):
            break
        if length_s < shortest_gap_s:
            cores, memory = least_cores, least_memory
        task_free_s -= length_s * ((cores >= demand.cores) & (memory >= demand.memory))
        mean_free_s -= length_s * min(cores * per_core, memory)
    return max(task_free_s, from_s), max(mean_free_s, from_s)


@inline
def booked_until_s(profiles: Profiles, vm: int, from_s: float) -> float:
    """Return the mean over a VM's cores of the time from which each stays free, but at least `from_s`."""
    return free_times_s(profiles, vm, Demand(0.0, 0.0, 0.0), from_s, np.inf)[1]


@hot
def idle_before_s(profiles: Profiles, vm: int, demand: Demand, start_s: float) -> float:
    """Return how long a task's cores would have stood idle at its start, on average.

    It takes the cores that became free last. A task of zero duration takes none, and gives 0.
    """
    steps, step = profiles.steps, _step_at(profiles, vm, start_s)
    other_cores = steps[vm, step, _CORES] - demand.cores
    idle_cores, core_s, until_s = demand.cores * (demand.duration_s > 0), 0.0, start_s
    while step >= 0 and idle_cores > 0:
        idle_cores = max(min(idle_cores, steps[vm, step, _CORES] - other_cores), 0.0)
        core_s += idle_cores * (until_s - steps[vm, step, _TIME_S])
        step, until_s = step - 1, steps[vm, step, _TIME_S]
    return core_s / demand.cores
