"""The representation of a workflow schedule that the search changes: a task order, VMs and release times.

Decoding places the tasks on their VMs in the order, each as early as its parents, its VM and its release time
allow. On a VM of one core a task follows the one before it. On a VM of several it takes the first room in the
VM's resource profile, as in the serial schedule generation scheme. Any schedule can be written this way.
After a change, only the tasks from the first position that it touched need new times. A footprint is carbon
in grams or, under the energy objective, energy in joules.

In `InstanceArrays`, `duration_s` [tasks, VMs] is infinite where a task does not fit a VM, and `host` [VMs] is
each VM's host. `parents` and `children` hold the edges by task: their `offsets`, the `task` at the other end,
and the `transfer_s` that the data takes between two hosts. A task's `arrival_s` holds on its
`delivery_host`, and `reserved` has what the reservations leave of the VMs. `task_footprint` is that of one
placement, and `idle_footprint` that of the hosts' idle power up to the makespan.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline, kernel
from graphsched.problems.workflow.mdp.arrays import InstanceArrays
from graphsched.problems.workflow.mdp.resources import (
    Profiles,
    copy_profiles,
    first_room_s,
    last_end_s,
    take_room,
)
from graphsched.problems.workflow.mdp.state import (
    Timing,
    copy_timing,
    demand_of,
    idle_footprint,
    new_state,
    task_footprint,
)
from graphsched.problems.workflow.mdp.waiting.removal import start_order


class EncodedSchedule(NamedTuple):
    """The decisions that define a schedule, with the times and footprints that decoding derives from them."""

    order: np.ndarray
    """int64 [tasks]: the task at each position. Each comes after its parents."""
    position: np.ndarray
    """int64 [tasks]: the position of each task, which is the inverse of `order`."""
    release_s: np.ndarray
    """[tasks]: the task waits until then, for a cleaner hour. It is 0 for a task that does not wait."""
    footprint: np.ndarray
    """[tasks], derived."""
    timing: Timing
    """Each task's VM, which is a decision, and its start and end, which are derived."""


class VmLoads(NamedTuple):
    """What the tasks that are decoded so far take of the VMs."""

    end_s: np.ndarray
    """[VMs]: the end of each VM's last task or reservation."""
    profiles: Profiles
    """The free cores and memory over time. They are kept up only for VMs of several cores."""


def new_vm_loads(arrays: InstanceArrays) -> VmLoads:
    """Return scratch space for `decode`."""
    # Taking the profiles from a whole state saves compiling a kernel for them alone.
    return VmLoads(np.zeros(len(arrays.host)), new_state(arrays).profiles)


@inline
def _clear(arrays: InstanceArrays, loads: VmLoads) -> None:
    copy_profiles(arrays.reserved, loads.profiles)
    for vm in range(len(loads.end_s)):
        loads.end_s[vm] = last_end_s(arrays.reserved, vm)


@inline
def _first_start_s(arrays: InstanceArrays, loads: VmLoads, task: int, vm: int, from_s: float) -> float:
    if arrays.duration_s[task, vm] == 0:
        return from_s
    if arrays.vm_cores[vm] == 1:
        return max(from_s, loads.end_s[vm])
    return first_room_s(loads.profiles, vm, demand_of(arrays, task, vm), from_s)


@inline
def _occupy(arrays: InstanceArrays, loads: VmLoads, timing: Timing, task: int) -> None:
    vm = timing.vm[task]
    if arrays.duration_s[task, vm] > 0:
        loads.end_s[vm] = max(loads.end_s[vm], timing.end_s[task])
        if arrays.vm_cores[vm] > 1:
            take_room(loads.profiles, vm, demand_of(arrays, task, vm), timing.start_s[task], arrays.insertion)


@inline
def _ready_s(arrays: InstanceArrays, timing: Timing, task: int) -> float:
    """Return when the task has arrived and its parents' data has reached its VM."""
    parents, host = arrays.parents, arrays.host[timing.vm[task]]
    ready_s = (
        arrays.arrival_s[task] if host == arrays.delivery_host[task] else arrays.arrival_elsewhere_s[task]
    )
    for edge in range(parents.offsets[task], parents.offsets[task + 1]):
        parent = parents.task[edge]
        transfer_s = parents.transfer_s[edge] * (arrays.host[timing.vm[parent]] != host)
        ready_s = max(ready_s, timing.end_s[parent] + transfer_s)
    return ready_s


@hot
def decode(
    arrays: InstanceArrays,
    schedule: EncodedSchedule,
    first_position: int,
    previous: Timing,
    loads: VmLoads,
) -> tuple[float, float]:
    """Bring the derived fields of a changed schedule up to date.

    Args:
        arrays: The instance.
        schedule: The schedule, which is updated in place.
        first_position: The first position that changed. With 0, everything is computed anew.
        previous: The timing before the change. A task that has not moved keeps its footprint.
        loads: Receives what the schedule takes of the VMs.

    Returns:
        The makespan in seconds, and the whole footprint.
    """
    timing = schedule.timing
    makespan_s, footprint = arrays.reserved_until_s, 0.0
    _clear(arrays, loads)
    for position in range(len(schedule.order)):
        task = schedule.order[position]
        vm = timing.vm[task]
        if position >= first_position:
            from_s = max(_ready_s(arrays, timing, task), schedule.release_s[task])
            start_s = _first_start_s(arrays, loads, task, vm, from_s)
            timing.start_s[task], timing.end_s[task] = start_s, start_s + arrays.duration_s[task, vm]
            if start_s != previous.start_s[task] or vm != previous.vm[task] or first_position == 0:
                schedule.footprint[task] = task_footprint(arrays, task, vm, start_s)
        _occupy(arrays, loads, timing, task)
        makespan_s = max(makespan_s, timing.end_s[task])
        footprint += schedule.footprint[task]
    return makespan_s, footprint + idle_footprint(arrays, makespan_s)


@inline
def copy_schedule(source: EncodedSchedule, target: EncodedSchedule) -> None:
    """Overwrite `target` with `source`."""
    for task in range(len(source.order)):
        target.order[task], target.position[task] = source.order[task], source.position[task]
        target.release_s[task], target.footprint[task] = source.release_s[task], source.footprint[task]
    copy_timing(source.timing, target.timing)


@kernel
def _release_times_s(arrays: InstanceArrays, timing: Timing, order: np.ndarray, loads: VmLoads) -> np.ndarray:
    """Return the start of each task that waits longer than it has to, and 0 for the others."""
    release_s = np.zeros(len(order))
    _clear(arrays, loads)
    for task in order:
        ready_s = _ready_s(arrays, timing, task)
        if timing.start_s[task] > _first_start_s(arrays, loads, task, timing.vm[task], ready_s):
            release_s[task] = timing.start_s[task]
        _occupy(arrays, loads, timing, task)
    return release_s


def duplicate_timing(timing: Timing) -> Timing:
    """Return a copy that shares no array with `timing`."""
    return Timing(*(column.copy() for column in timing))


def encode(arrays: InstanceArrays, timing: Timing, may_wait: bool) -> EncodedSchedule:
    """Encode a complete schedule, with its tasks in order of their starts.

    Args:
        arrays: The instance.
        timing: The VM, start and end of every task.
        may_wait: Whether to keep the tasks' waits as release times.

    Returns:
        A schedule whose footprints are 0 until it is decoded from position 0.
    """
    order = start_order(arrays, timing)
    return EncodedSchedule(
        order=order,
        position=np.argsort(order),
        release_s=_release_times_s(arrays, timing, order, new_vm_loads(arrays))
        if may_wait
        else np.zeros(len(order)),
        footprint=np.zeros(len(order)),
        timing=duplicate_timing(timing),
    )
