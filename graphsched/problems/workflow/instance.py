"""What is to be scheduled, on what, and to what end."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from graphsched.core.errors import InputError
from graphsched.core.settings import Settings
from graphsched.problems.workflow.curve import Curve


@dataclass(frozen=True)
class Host:
    name: str
    mips: float
    idle_watts: float
    peak_watts: float
    curve: Curve
    """Second 0 of the curve is second 0 of the schedule."""


@dataclass(frozen=True)
class Vm:
    name: str
    host: int
    mips: float
    memory_mb: float = np.inf


@dataclass(frozen=True)
class Cluster:
    hosts: tuple[Host, ...]
    vms: tuple[Vm, ...]
    bandwidth_mbps: float | None = None
    start: datetime | None = None
    """The time of second 0. None is some midnight, which only undated curves allow."""
    source: str = ""

    @property
    def horizon_s(self) -> float:
        """When the first dated curve runs out."""
        return min((h.curve.times_s[-1] for h in self.hosts if not h.curve.repeats), default=np.inf)

    def require_cover(self, makespan_s: float) -> None:
        """Refuse a schedule from second 0 to `makespan_s` that a dated curve does not cover."""
        for host in self.hosts:
            first, last = host.curve.times_s[[0, -1]]
            if not host.curve.repeats and (first > 0 or last + 1e-6 < makespan_s):
                cause = (
                    f"the carbon data of host '{host.name}' covers {self._stamp(first)} to "
                    f"{self._stamp(last)} UTC, but the schedule runs from {self._stamp(0)} to "
                    f"{self._stamp(makespan_s)} UTC; give a longer series or another --start"
                )
                raise InputError(cause, host.curve.source or self.source)

    def _stamp(self, time_s: float) -> str:
        assert self.start is not None
        try:
            return f"{self.start.astimezone(UTC) + timedelta(seconds=float(time_s)):%Y-%m-%d %H:%M:%S}"
        except OverflowError:
            return "beyond the year 9999"


@dataclass(frozen=True, eq=False)
class Workflow:
    """One or more DAGs. Edges are distinct (parent, child) pairs of positions in `ids`."""

    ids: tuple[str, ...]
    work_mi: np.ndarray
    memory_mb: np.ndarray
    arrival_s: np.ndarray
    edges: np.ndarray
    """int64 [edges, 2]"""
    edge_bytes: np.ndarray
    duration_s: np.ndarray | None = None
    """[tasks, VMs], in place of work / MIPS."""
    transfer_s: np.ndarray | None = None
    """[edges], in place of bytes / bandwidth."""
    source: str = ""


class Goal(Settings):
    """The objective and the rules that a user can choose."""

    carbon_weight: float = Field(default=0.5, ge=0, le=1)
    objective: Literal["carbon", "energy"] = "carbon"
    deadline: float | None = Field(default=None, ge=0)
    insertion: bool = True
    idle_energy: bool = False


@dataclass(frozen=True, eq=False)
class Instance:
    workflow: Workflow
    cluster: Cluster
    goal: Goal = field(default_factory=Goal)

    def __post_init__(self) -> None:
        largest = max(vm.memory_mb for vm in self.cluster.vms)
        too_big = np.flatnonzero(self.workflow.memory_mb > largest)
        if len(too_big):
            task = too_big[0]
            cause = (
                f"fits no VM: it needs {self.workflow.memory_mb[task]:g} MB, and the largest has {largest:g}"
            )
            others = f" (nor do {len(too_big) - 1} other tasks)" if len(too_big) > 1 else ""
            raise InputError(cause + others, self.workflow.source, f"task '{self.workflow.ids[task]}'")

    @cached_property
    def task_index(self) -> dict[str, int]:
        return {name: task for task, name in enumerate(self.workflow.ids)}

    @cached_property
    def vm_index(self) -> dict[str, int]:
        return {vm.name: position for position, vm in enumerate(self.cluster.vms)}
