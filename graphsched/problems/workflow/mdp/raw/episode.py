"""One workflow episode with raw features, and its two kinds of step: choosing a task, and then its VM.

A task is ready once all its parents are placed. A footprint is carbon in grams or, under the energy
objective, energy in joules. M0 and F0 are the makespan and the footprint of HEFT's schedule, which scale the
objective.

HEFT (heterogeneous earliest finish time) places the tasks in a fixed order, each on the VM where it ends
first.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import record
from graphsched.core.compiled import inline, kernel
from graphsched.core.compiled.packed import write_words
from graphsched.core.memo import per_instance
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.heft import complete_with_heft, heft_of
from graphsched.problems.workflow.mdp.objective import policy_objective_of
from graphsched.problems.workflow.mdp.state import (
    State,
    copy_state,
    earliest_finish,
    earliest_start_s,
    new_state,
    place,
    task_footprint,
)

NO_TASK = -1
"""The `chosen_task` of an episode that has yet to choose one."""


class Scales(NamedTuple):
    """The units of an instance's raw features."""

    mean_duration_s: np.ndarray
    """[tasks]: each task's mean duration over the VMs that fit it."""
    unit_s: float
    """The mean of those, which is the unit of time."""
    span_s: float
    """M0."""
    total_work_mi: float
    """The work of all tasks, in millions of instructions."""
    carbon_weight: float
    """The weight w of the footprint in the objective."""
    per_footprint_rate: float
    """Turns a footprint per unit of work into a multiple of HEFT's mean, so it is total work / F0."""
    time_cost_per_s: float
    """(1 - w) / M0 times the number of tasks, so that a cost of 1 is a mean task's share."""
    footprint_cost: float
    """w / F0 times the number of tasks."""


@per_instance
def scales_of(instance: Instance) -> Scales:
    """Return the units of an instance. Each is positive, even if no task has any work."""
    arrays, heft, objective = arrays_of(instance), heft_of(instance), policy_objective_of(instance)
    # `duration_s` [tasks, VMs] is infinite where a task does not fit a VM.
    mean_duration_s = arrays.duration_s.mean(axis=1, where=np.isfinite(arrays.duration_s))
    span_s, total_work_mi = heft.makespan_s or 1.0, float(arrays.work_mi.sum()) or 1.0
    # The objective's `cost_per_s` is (1 - w) / M0, and its `cost_per_footprint` is w / F0. If HEFT misses the
    # deadline, the policy's objective has w = 0.
    return Scales(
        mean_duration_s=mean_duration_s,
        unit_s=float(mean_duration_s.mean()) or span_s,
        span_s=span_s,
        total_work_mi=total_work_mi,
        carbon_weight=objective.cost_per_footprint * heft.footprint,
        per_footprint_rate=total_work_mi / heft.footprint if heft.footprint else 0.0,
        time_cost_per_s=objective.cost_per_s * len(mean_duration_s),
        footprint_cost=objective.cost_per_footprint * len(mean_duration_s),
    )


PROGRESS = record("ready_count chosen_task", "work_done makespan_s footprint serial_left_s")
"""The running totals of an episode.

- ready_count: how many tasks are ready and not placed; 0 once the episode has ended.
- chosen_task: the task that is waiting for its VM, or NO_TASK.
- work_done: the placed share of all the work.
- makespan_s, footprint: those of the placed tasks. The makespan includes the reservations.
- serial_left_s: how long the unplaced tasks could take if each ran alone, after its arrival and transfers.
"""


class RawEpisode(NamedTuple):
    """One episode. The first five fields are shared with the instance's other episodes, and never change."""

    arrays: InstanceArrays
    """The instance's tasks and cluster."""
    scales: Scales
    limit_s: float
    """The latest makespan allowed: the deadline or the end of the carbon data. It may be infinite."""
    heft_order: np.ndarray
    """int64 [tasks]: HEFT's order of the tasks. It serves only to keep the limit, and no feature uses it."""
    serial_s: np.ndarray
    """[tasks]: each task's term of `serial_left_s`."""
    state: State
    """The partial schedule."""
    trial_state: State
    """Scratch space in which the partial schedule is completed, to see if it can keep the limit."""
    unplaced_parents: np.ndarray
    """int64 [tasks]: how many of each task's parents are not yet placed."""
    ready: np.ndarray
    """int64 [tasks]: its first `ready_count` entries are the ready tasks."""
    progress: np.ndarray
    """PROGRESS [1]. It is an array so that kernels can change it."""


def new_episodes(instance: Instance, count: int) -> list[RawEpisode]:
    """Return episodes with no task placed."""
    arrays, scales, limit_s = arrays_of(instance), scales_of(instance), policy_objective_of(instance).limit_s
    # `parents` holds the incoming edges by task: their `offsets`, and the `transfer_s` that the data takes
    # between two hosts. A task can be on any host at its `arrival_elsewhere_s`.
    unplaced_parents = np.diff(arrays.parents.offsets)
    serial_s = arrays.arrival_elsewhere_s + scales.mean_duration_s
    np.add.at(serial_s, np.arange(len(serial_s)).repeat(unplaced_parents), arrays.parents.transfer_s)
    # Past the limit its size no longer matters, and a huge term would swallow the others in the sum.
    serial_s = np.minimum(serial_s, 2 * limit_s)
    ready, progress = np.argsort(unplaced_parents > 0, kind="stable"), np.zeros(1, PROGRESS)
    progress["ready_count"] = ready_count = (unplaced_parents == 0).sum()
    progress["serial_left_s"] = serial_s.sum()
    progress["makespan_s"] = arrays.reserved_until_s
    progress["chosen_task"] = ready[0] if ready_count == 1 else NO_TASK
    shared = arrays, scales, limit_s, heft_of(instance).order, serial_s
    trial_state = new_state(arrays)  # The episodes step one after another, so they can share it.
    return [
        RawEpisode(
            *shared, new_state(arrays), trial_state, unplaced_parents.copy(), ready.copy(), progress.copy()
        )
        for _ in range(count)
    ]


@kernel
def write_episode(episode: RawEpisode, row: np.ndarray) -> tuple[int, int]:
    """Write an episode into a row of a `Packed`."""
    return write_words(episode, row)


@inline
def fitting_vm(arrays: InstanceArrays, task: int, position: int) -> int:
    """Return the VM at this position among those that fit the task."""
    vm = -1
    while position >= 0:
        vm += 1
        position -= arrays.duration_s[task, vm] < np.inf
    return vm


@inline
def _keeps_limit(episode: RawEpisode, task: int, vm: int, start_s: float) -> bool:
    """Return whether HEFT could still finish within the limit after this placement."""
    progress, end_s = episode.progress[0], start_s + episode.arrays.duration_s[task, vm]
    # No trial is needed if the remaining tasks would fit even one after another.
    if max(end_s, progress.makespan_s) + progress.serial_left_s <= episode.limit_s:
        return True
    copy_state(episode.state, episode.trial_state)
    place(episode.arrays, episode.trial_state, task, vm, start_s)
    return end_s <= episode.limit_s and complete_with_heft(
        episode.arrays, episode.trial_state, episode.heft_order, episode.limit_s
    )


@inline
def _next_heft_placement(episode: RawEpisode) -> tuple[int, int, float]:
    """Return the task, the VM and the start that HEFT would choose next."""
    position = 0
    # Skip the placed tasks. `timing.vm` is each task's VM, which is -1 until it is placed.
    while episode.state.timing.vm[episode.heft_order[position]] >= 0:
        position += 1
    task = episode.heft_order[position]
    vm, start_s, _ = earliest_finish(episode.arrays, episode.state, task)
    return task, vm, start_s


@inline
def _update_ready_tasks(episode: RawEpisode, placed_task: int) -> None:
    progress, children, position = episode.progress[0], episode.arrays.children, 0
    while episode.ready[position] != placed_task:
        position += 1
    progress.ready_count -= 1
    episode.ready[position] = episode.ready[progress.ready_count]
    for edge in range(children.offsets[placed_task], children.offsets[placed_task + 1]):
        episode.unplaced_parents[children.task[edge]] -= 1
        if episode.unplaced_parents[children.task[edge]] == 0:
            episode.ready[progress.ready_count] = children.task[edge]
            progress.ready_count += 1


@inline
def step_episode(episode: RawEpisode, choice: int) -> None:
    """Choose the ready task at the position `choice` or, once a task is chosen, the fitting VM there.

    A placement after which HEFT could no longer keep the limit is replaced by HEFT's own next one. If HEFT
    could keep the limit before that, it can afterwards too, so no episode ends late.
    """
    arrays, progress = episode.arrays, episode.progress[0]
    if progress.chosen_task == NO_TASK:
        progress.chosen_task = episode.ready[choice]
        return
    task = progress.chosen_task
    vm = fitting_vm(arrays, task, choice)
    start_s = earliest_start_s(arrays, episode.state, task, vm)
    if not _keeps_limit(episode, task, vm, start_s):
        task, vm, start_s = _next_heft_placement(episode)
    # `place` returns the task's end.
    progress.makespan_s = max(progress.makespan_s, place(arrays, episode.state, task, vm, start_s))
    progress.footprint += task_footprint(arrays, task, vm, start_s)
    progress.work_done += arrays.work_mi[task] / episode.scales.total_work_mi
    progress.serial_left_s -= episode.serial_s[task]
    _update_ready_tasks(episode, task)
    # A single ready task needs no decision.
    progress.chosen_task = episode.ready[0] if progress.ready_count == 1 else NO_TASK
