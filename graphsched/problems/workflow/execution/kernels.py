"""The compiled loops that follow a plan while the durations differ from its own.

A task keeps its VM. It starts at the latest of its planned start, the arrival of its inputs, the start of the
task planned before it on that VM, and there being room. None of these depends on a task that is planned
later, so one pass in the planned order gives all starts, without a queue of events. And since a VM's tasks
start in order, its load only falls after the latest start: a task that finds room keeps it.

`mean_intensity` is a host's mean gCO2/kWh between two times, and `next_step_s` when that next changes.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline, kernel
from graphsched.problems.workflow.mdp.intensity import PackedCurves, mean_intensity, next_step_s

_TOLERANCE = 1e-9
"""Memory that is over the limit by this share still fits, since sums are rounded."""
_EQUAL_COST = 1e-11
"""Two mean intensities that differ by this share are equal."""
_LEAST_ADVANCE_S = 1e-4
"""A task is not moved by less, since that could be mere rounding."""


class PlanArrays(NamedTuple):
    """A plan, with what its tasks need."""

    order: np.ndarray
    """int64 [tasks]: the tasks by planned start, each after its parents."""
    vm: np.ndarray
    """int64 [tasks]"""
    not_before_s: np.ndarray
    """[tasks]: the planned start."""
    has_started: np.ndarray
    """bool [tasks]: whether the task has really started, so that its planned start is a fact."""
    cores: np.ndarray
    """int64 [tasks]"""
    memory_mb: np.ndarray
    """[tasks]"""
    offsets: np.ndarray
    """int64 [tasks + 1]: each task's incoming edges."""
    parent: np.ndarray
    """int64 [edges]"""
    transfer_s: np.ndarray
    """[edges]: how long the data takes between the two tasks' VMs."""
    vm_cores: np.ndarray
    """int64 [VMs]"""
    vm_memory_mb: np.ndarray
    """[VMs]"""


class _Load(NamedTuple):
    """What the VMs hold, as of the latest start on each."""

    end_s: np.ndarray
    """[tasks]: when each task that has been started ends."""
    running: np.ndarray
    """int64 [VMs, slots]: the tasks that may still run, the one that ends first at the back."""
    count: np.ndarray
    """int64 [VMs]: the slots in use."""
    cores: np.ndarray
    """int64 [VMs]: the cores of those tasks."""
    memory_mb: np.ndarray
    """[VMs]: their memory."""
    latest_start_s: np.ndarray
    """[VMs]"""


@kernel
def _empty_load(plan: PlanArrays) -> _Load:
    tasks, vms = len(plan.vm), len(plan.vm_cores)
    running = np.empty((vms, min(plan.vm_cores.max(), tasks)), np.int64)
    count, cores = np.zeros(vms, np.int64), np.zeros(vms, np.int64)
    return _Load(np.zeros(tasks), running, count, cores, np.zeros(vms), np.zeros(vms))


@inline
def _earliest_start_s(plan: PlanArrays, load: _Load, task: int, duration_s: float) -> float:
    """Return when a task could start but for its planned start, and drop the tasks that it must wait for."""
    vm = plan.vm[task]
    start_s = load.latest_start_s[vm]
    for edge in range(plan.offsets[task], plan.offsets[task + 1]):
        start_s = max(start_s, load.end_s[plan.parent[edge]] + plan.transfer_s[edge])
    while (
        duration_s > 0  # A task of zero duration occupies nothing.
        and load.count[vm] > 0
        and (
            load.cores[vm] + plan.cores[task] > plan.vm_cores[vm]
            or load.memory_mb[vm] + plan.memory_mb[task] > plan.vm_memory_mb[vm] * (1 + _TOLERANCE)
        )
    ):
        load.count[vm] -= 1
        first_to_end = load.running[vm, load.count[vm]]
        load.cores[vm] -= plan.cores[first_to_end]
        load.memory_mb[vm] -= plan.memory_mb[first_to_end]
        start_s = max(start_s, load.end_s[first_to_end])
    return start_s


@inline
def _start(plan: PlanArrays, load: _Load, task: int, start_s: float, duration_s: float) -> None:
    vm = plan.vm[task]
    load.latest_start_s[vm], load.end_s[task] = start_s, start_s + duration_s
    if duration_s > 0:
        slot = load.count[vm]
        while slot > 0 and load.end_s[load.running[vm, slot - 1]] < load.end_s[task]:
            load.running[vm, slot] = load.running[vm, slot - 1]
            slot -= 1
        load.running[vm, slot] = task
        load.count[vm] += 1
        load.cores[vm] += plan.cores[task]
        load.memory_mb[vm] += plan.memory_mb[task]


@kernel
def replay_starts_s(plan: PlanArrays, duration_s: np.ndarray) -> np.ndarray:
    """Return [runs, tasks]: when each task starts, given its duration in each run."""
    start_s = np.empty(duration_s.shape)
    for run in range(len(duration_s)):
        load = _empty_load(plan)
        for task in plan.order:
            earliest_s = _earliest_start_s(plan, load, task, duration_s[run, task])
            planned_s = plan.not_before_s[task]
            start_s[run, task] = planned_s if plan.has_started[task] else max(earliest_s, planned_s)
            _start(plan, load, task, start_s[run, task], duration_s[run, task])
    return start_s


@kernel
def mean_intensities(curves: PackedCurves, host: np.ndarray, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
    """Return [runs, intervals]: the mean intensity over each interval, on its `host` [intervals]."""
    means = np.empty(start_s.shape)
    for run in range(len(start_s)):
        for interval in range(len(host)):
            means[run, interval] = mean_intensity(
                curves, host[interval], start_s[run, interval], end_s[run, interval]
            )
    return means


@hot
def _first_equal_start_s(
    curves: PackedCurves, host: int, from_s: float, planned_s: float, duration_s: float
) -> float:
    """Return the first start from `from_s` on at which a task's mean intensity is that of its planned start.

    The mean is linear in the start, between the starts at which either end of the task meets a step.
    """
    planned = mean_intensity(curves, host, planned_s, planned_s + duration_s)
    start_s, excess = from_s, mean_intensity(curves, host, from_s, from_s + duration_s) - planned
    while start_s < planned_s - _LEAST_ADVANCE_S:
        if abs(excess) <= _EQUAL_COST * planned:
            return start_s
        after_s = start_s + 1e-9 * (1 + start_s)  # Advance even where rounding lands just before a step.
        ends_on_step_s = next_step_s(curves, host, after_s + duration_s) - duration_s
        next_s = min(next_step_s(curves, host, after_s), ends_on_step_s, planned_s)
        next_excess = mean_intensity(curves, host, next_s, next_s + duration_s) - planned
        if excess * next_excess < 0 and abs(next_excess) > _EQUAL_COST * planned:
            return start_s + (next_s - start_s) * excess / (excess - next_excess)
        start_s, excess = next_s, next_excess
    return planned_s


@kernel
def earliest_equal_starts_s(
    plan: PlanArrays,
    curves: PackedCurves,
    host: np.ndarray,
    duration_s: np.ndarray,
    release_s: np.ndarray,
    is_free: np.ndarray,
) -> np.ndarray:
    """Start each task as early as it can at the cost that it has in the plan.

    Args:
        plan: The plan, whose VMs and order stay.
        curves: Each host's cost of a unit of energy.
        host: int64 [tasks]
        duration_s: [tasks]
        release_s: [tasks]: no task is moved before this.
        is_free: bool [tasks]: whether a task uses no energy, so that every start costs the same.

    Returns:
        [tasks]: the starts, none of which is later than planned.
    """
    load, start_s = _empty_load(plan), plan.not_before_s.copy()
    for task in plan.order:
        earliest_s = max(_earliest_start_s(plan, load, task, duration_s[task]), release_s[task])
        if not plan.has_started[task] and earliest_s < start_s[task] - _LEAST_ADVANCE_S:
            if not is_free[task]:
                earliest_s = _first_equal_start_s(curves, host[task], earliest_s, start_s[task], duration_s[task])
            start_s[task] = earliest_s
        _start(plan, load, task, start_s[task], duration_s[task])
    return start_s
