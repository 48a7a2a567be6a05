"""An instance of workflow scheduling: a DAG of tasks, a cluster of VMs on hosts, and the goal.

Work is in millions of instructions (`_mi`), and speed in millions of instructions a second (MIPS), so a task
takes work / MIPS seconds on a VM. All times count in seconds from the start of the schedule, second 0.

A host's `Curve` is a step function of gCO2/kWh, with the boundaries `times_s`. It either `repeats` with a
period, or is a dated series from the file `source`, which covers only its own span.
"""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from graphsched.core.errors import InputError
from graphsched.core.settings import Settings
from graphsched.problems.workflow.curve import Curve

_ROUNDING_S = 1e-6
"""How far a schedule may run past the end of the carbon data, to allow for rounding."""
_DEFAULT_CONFIDENCE = 0.95
MAX_CONFIDENCE = 0.999
"""A larger share would take too many replays to tell from 1."""
MAX_RUNTIME_CV = 5.0
"""A larger coefficient of variation is likelier to be a percentage."""


@dataclass(frozen=True)
class Host:
    """A physical machine. Its power rises linearly with its load, from `idle_watts` to `peak_watts`."""

    name: str
    mips: float
    """Its speed at full load."""
    idle_watts: float
    peak_watts: float
    curve: Curve
    """The carbon intensity that plans are made for. Second 0 of the curve is second 0 of the schedule."""
    actual_curve: Curve | None = None
    """If `curve` is a forecast, the intensity that came true. A plan reads at most its past."""

    def with_origin(self, time_s: float) -> "Host":
        """Return the same host on a time axis whose second 0 is `time_s` on this one."""
        actual_curve = self.actual_curve and self.actual_curve.with_origin(time_s)
        return replace(self, curve=self.curve.with_origin(time_s), actual_curve=actual_curve)


@dataclass(frozen=True)
class Vm:
    """A virtual machine. Tasks share it while their cores and memory fit, if the cluster states cores."""

    name: str
    host: int
    """The index of its host in `Cluster.hosts`."""
    mips: float
    """The speed of one of its cores."""
    memory_mb: float = np.inf
    """The most memory that its tasks may need together. It is infinite if there is no limit."""
    cores: int | None = None
    """The number of its cores, or None if it states none, which counts as 1."""


@dataclass(frozen=True)
class Cluster:
    """The machines that a workflow runs on."""

    hosts: tuple[Host, ...]
    vms: tuple[Vm, ...]
    bandwidth_mbps: float | None = None
    """Megabits a second between two hosts. With None, transfers take no time."""
    start: datetime | None = None
    """The time of second 0. None stands for midnight UTC of any day, and needs periodic carbon curves."""
    source: str = ""
    """The file that it was read from, for messages."""
    reference_mips: float | None = None
    """The speed at which the workflow's runtimes were measured, or None if no cluster file states one."""

    @property
    def has_cores(self) -> bool:
        """Whether any VM states its cores. If none does, each task takes a whole VM, as one core."""
        return any(vm.cores is not None for vm in self.vms)

    @property
    def horizon_s(self) -> float:
        """When the first dated carbon series runs out, or infinity if all curves are periodic."""
        return min((host.curve.times_s[-1] for host in self.hosts if not host.curve.repeats), default=np.inf)

    def require_cover(self, makespan_s: float) -> None:
        """Check that every host has carbon data from second 0 to `makespan_s`.

        Raises:
            InputError: A dated series starts too late or ends too early.
        """
        for host in self.hosts:
            first_s, last_s = host.curve.times_s[[0, -1]]
            if not host.curve.repeats and (first_s > 0 or last_s + _ROUNDING_S < makespan_s):
                kind = "carbon data" if host.actual_curve is None else "carbon forecast"
                cause = (
                    f"the {kind} of host '{host.name}' covers {self._format_time(first_s)} to "
                    f"{self._format_time(last_s)} UTC, but the schedule runs from {self._format_time(0)} to "
                    f"{self._format_time(makespan_s)} UTC; give a longer series or another --start"
                )
                raise InputError(cause, host.curve.source or self.source)

    def _format_time(self, time_s: float) -> str:
        assert self.start is not None
        try:
            return f"{self.start.astimezone(UTC) + timedelta(seconds=float(time_s)):%Y-%m-%d %H:%M:%S}"
        except OverflowError:
            return "beyond the year 9999"


@dataclass(frozen=True, eq=False)
class Workflow:
    """The tasks and their dependencies: one DAG, or several side by side."""

    ids: tuple[str, ...]
    """The name of each task. Everywhere else, a task is its index in this tuple."""
    work_mi: np.ndarray
    """float64 [tasks]: the work that a task does on each of its cores."""
    memory_mb: np.ndarray
    """float64 [tasks]: the memory that a VM must have to run it."""
    arrival_s: np.ndarray
    """float64 [tasks]: the earliest time at which it may start."""
    edges: np.ndarray
    """int64 [edges, 2]: distinct (parent, child) pairs."""
    edge_bytes: np.ndarray
    """float64 [edges]: the data that the parent sends to the child."""
    duration_s: np.ndarray | None = None
    """float64 [tasks, VMs]: stated durations, or None if a duration is work / MIPS."""
    transfer_s: np.ndarray | None = None
    """float64 [edges]: stated transfer times between hosts, or None if they are bytes / bandwidth."""
    source: str = ""
    """The file that it was read from, for messages."""
    cores: np.ndarray | None = None
    """int64 [tasks]: the cores that each task states, or None if all state one. See `Instance.task_cores`."""
    runtime_cv: np.ndarray | None = None
    """float64 [tasks]: each runtime's coefficient of variation, with NaN where none is stated; or None."""
    work_scale: float = 1.0
    """What the work in its file was multiplied by. Actual runtimes from another file are scaled alike."""


class Goal(Settings):
    """The objective, and the scheduling rules that a user can choose."""

    carbon_weight: float = Field(default=0.5, ge=0, le=1)
    """w in the objective (1 - w) * makespan + w * carbon, each relative to that of HEFT's schedule."""
    objective: Literal["carbon", "energy"] = "carbon"
    """What is weighed against the makespan."""
    deadline: float | None = Field(default=None, ge=0)
    """The latest end in seconds, or None. With one, only carbon (or energy) counts, and tasks may wait."""
    insertion: bool = True
    """Whether a task may fill an idle gap of a VM. If not, it goes after the VM's last task."""
    idle_energy: bool = False
    """Whether every host's idle power counts, from second 0 to the makespan."""
    runtime_noise: float | None = Field(default=None, ge=0, le=MAX_RUNTIME_CV)
    """The coefficient of variation of each runtime that states none of its own, or None."""
    confidence: float | None = Field(default=None, gt=0, le=MAX_CONFIDENCE)
    """The share of replays that must meet the deadline. With None it is 0.95 if there is a runtime noise."""

    @property
    def required_share(self) -> float | None:
        """The share of replays that must be on time, or None if only the plan itself must."""
        if self.deadline is None or (self.runtime_noise is None and self.confidence is None):
            return None
        return self.confidence or _DEFAULT_CONFIDENCE


class Reservation(NamedTuple):
    """The part of a VM that is taken from second 0 on, by a running task that is not in the workflow."""

    vm: int
    """The index of the VM."""
    end_s: float
    """When it is free again. The makespan is never less."""
    cores: int
    """The cores that are taken. It is 1 if the cluster states none."""
    memory_mb: float


class Delivery(NamedTuple):
    """An input that a task gets from a parent which has started, and is not in the workflow."""

    task: int
    """The index of the task that needs it."""
    host: int
    """The index of the parent's host."""
    on_host_s: float
    """When the data is there, on that host."""
    elsewhere_s: float
    """When it has reached any other host. It is at least `on_host_s`."""


@dataclass(frozen=True, eq=False)
class Progress:
    """How far a running workflow has come. Its started tasks stay, and no other starts before `now_s`."""

    now_s: float
    vm: np.ndarray
    """int64 [tasks]: the index of each task's VM, or -1 if it has not started."""
    start_s: np.ndarray
    """float64 [tasks]: when it started, or NaN."""
    end_s: np.ndarray
    """float64 [tasks]: when it ended, or NaN if it has not."""

    @classmethod
    def nothing_started(cls, tasks: int, now_s: float = 0.0) -> "Progress":
        """Return the progress of a workflow that has not begun. Its arrays are new, and may be filled in."""
        return cls(now_s, np.full(tasks, -1), np.full(tasks, np.nan), np.full(tasks, np.nan))


@dataclass(frozen=True, eq=False)
class Instance:
    """A workflow to schedule on a cluster.

    The environments and solvers know nothing of `progress`. They are given the rest of a running workflow as
    an instance of its own, in which `reservations` and `deliveries` stand for the tasks that have started.

    Raises:
        InputError: No VM has both the memory and the cores that a task needs.
    """

    workflow: Workflow
    cluster: Cluster
    goal: Goal = field(default_factory=Goal)
    progress: Progress | None = None
    """The tasks that have started, or None if the workflow is planned from its beginning."""
    reservations: tuple[Reservation, ...] = ()
    deliveries: tuple[Delivery, ...] = ()

    def __post_init__(self) -> None:
        # For each number of cores that a task needs, the most memory of a VM with that many.
        counts, count_of_task = np.unique(self.task_cores, return_inverse=True)
        vm_memory_mb = np.array([vm.memory_mb for vm in self.cluster.vms], float)
        largest_mb = np.where(self.vm_cores >= counts[:, None], vm_memory_mb, -np.inf).max(axis=1)
        too_large = np.flatnonzero(self.workflow.memory_mb > largest_mb[count_of_task])
        if len(too_large):
            task = too_large[0]
            cause = f"fits no VM: {self._shortage(task, largest_mb[count_of_task[task]])}"
            others = f" (nor do {len(too_large) - 1} other tasks)" if len(too_large) > 1 else ""
            raise InputError(cause + others, self.workflow.source, f"task '{self.workflow.ids[task]}'")

    def _shortage(self, task: int, largest_mb: float) -> str:
        cores, needed_mb = self.task_cores[task], self.workflow.memory_mb[task]
        if cores > self.vm_cores.max():
            return f"it needs {cores} cores, and the largest has {self.vm_cores.max()}"
        with_cores = f" with {cores} cores" if cores > self.vm_cores.min() else ""
        return f"it needs {needed_mb:g} MB, and the largest{with_cores} has {largest_mb:g}"

    @cached_property
    def task_cores(self) -> np.ndarray:
        """int64 [tasks]: the cores that each task takes and pays for. All are 1 if no VM states cores."""
        if self.workflow.cores is None or not self.cluster.has_cores:
            return np.ones(len(self.workflow.ids), np.int64)
        return self.workflow.cores

    @cached_property
    def vm_cores(self) -> np.ndarray:
        """int64 [VMs]: the cores of each VM."""
        return np.array([vm.cores or 1 for vm in self.cluster.vms], np.int64)

    @cached_property
    def task_index(self) -> dict[str, int]:
        """The index of each task, by its id."""
        return {name: task for task, name in enumerate(self.workflow.ids)}

    @cached_property
    def vm_index(self) -> dict[str, int]:
        """The index of each VM, by its name."""
        return {vm.name: index for index, vm in enumerate(self.cluster.vms)}
