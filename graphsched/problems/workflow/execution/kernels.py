"""The compiled loops that follow a plan while the durations differ from its own.

A task keeps its VM. It starts at the latest of its planned start, the arrival of its inputs, the start of the
task planned before it on that VM, and there being room. None of these depends on a task that is planned
later, so one pass in the planned order gives all starts, without a queue of events. And since a VM's tasks
start in order, its load only falls after the latest start: a task that finds room keeps it.

`mean_intensity` is a host's mean gCO2/kWh between two times.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import inline, kernel, subroutine
from graphsched.problems.workflow.mdp.intensity import PackedCurves, mean_intensity

_TOLERANCE = 1e-9
"""Memory that is over the limit by this share still fits, since sums are rounded."""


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
    task_count: np.ndarray
    """int64 [VMs]: the slots in use."""
    cores: np.ndarray
    """int64 [VMs]: the cores of those tasks."""
    memory_mb: np.ndarray
    """[VMs]: their memory."""
    latest_start_s: np.ndarray
    """[VMs]"""


@subroutine
def _empty_load(plan: PlanArrays) -> _Load:
    tasks, vms = len(plan.vm), len(plan.vm_cores)
    running = np.empty((vms, min(max(plan.vm_cores), tasks)), np.int64)
    task_count, cores = np.zeros(vms, np.int64), np.zeros(vms, np.int64)
    return _Load(np.zeros(tasks), running, task_count, cores, np.zeros(vms), np.zeros(vms))


@inline
def _earliest_start_s(plan: PlanArrays, load: _Load, task: int, duration_s: float) -> float:
    """Return when a task could start but for its planned start, and drop the tasks that it must wait for."""
    vm = plan.vm[task]
    start_s = load.latest_start_s[vm]
    for edge in range(plan.offsets[task], plan.offsets[task + 1]):
        start_s = max(start_s, load.end_s[plan.parent[edge]] + plan.transfer_s[edge])
    while (
        duration_s > 0  # A task of zero duration occupies nothing.
        and load.task_count[vm] > 0
        and (
            load.cores[vm] + plan.cores[task] > plan.vm_cores[vm]
            or load.memory_mb[vm] + plan.memory_mb[task] > plan.vm_memory_mb[vm] * (1 + _TOLERANCE)
        )
    ):
        load.task_count[vm] -= 1
        first_to_end = load.running[vm, load.task_count[vm]]
        load.cores[vm] -= plan.cores[first_to_end]
        load.memory_mb[vm] -= plan.memory_mb[first_to_end]
        start_s = max(start_s, load.end_s[first_to_end])
    return start_s


@inline
def _start(plan: PlanArrays, load: _Load, task: int, start_s: float, duration_s: float) -> None:
    vm = plan.vm[task]
    load.latest_start_s[vm], load.end_s[task] = start_s, start_s + duration_s
    if duration_s > 0:
        slot = load.task_count[vm]
        while slot > 0 and load.end_s[load.running[vm, slot - 1]] < load.end_s[task]:
            load.running[vm, slot] = load.running[vm, slot - 1]
            slot -= 1
        load.running[vm, slot] = task
        load.task_count[vm] += 1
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
def mean_intensities(
    curves: PackedCurves, host: np.ndarray, start_s: np.ndarray, end_s: np.ndarray
) -> np.ndarray:
    """Return [runs, intervals]: the mean intensity over each interval, on its `host` [intervals]."""
    means = np.empty(start_s.shape)
    for run in range(len(start_s)):
        for interval in range(len(host)):
            means[run, interval] = mean_intensity(
                curves, host[interval], start_s[run, interval], end_s[run, interval]
            )
    return means
