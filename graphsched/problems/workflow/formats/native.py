"""Read and write graphsched's own workflow instance file, which `graphsched generate` writes.

It is one JSON object with the workflow, the cluster and the goal. The classes below are its entries, and
their fields are its keys. Work is in millions of instructions (`_mi`), and times count from the start.

`HostEntry` has a host's `name`, `mips`, `idle_watts` and `peak_watts`, and `VmEntry` a VM's `name`, `host`,
`mips`, `memory_mb` and `cores`. `build_cluster` checks them and builds the cluster, as a `DagBuilder` does
for tasks and edges. `Goal` has the objective and the rules that a user can choose.
`Positive` and `NonNegative` are finite numbers, and a `Moment` is a date and time with its zone.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from graphsched.core.errors import InputError, unknown
from graphsched.core.settings import Settings, validate
from graphsched.io.atomic import write_atomic
from graphsched.io.documents import require_format
from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.formats.cluster import HostEntry, VmEntry, build_cluster
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.fields import NonNegative, Positive, VmCores
from graphsched.problems.workflow.instance import (
    Cluster,
    Delivery,
    Goal,
    Host,
    Instance,
    Progress,
    Reservation,
    Vm,
    Workflow,
)
from graphsched.problems.workflow.options import Moment

FORMAT = 1
"""The format version that is written, and the newest that is read. An optional key needs no new version: it
is written only where it has a value, and a release that does not know it refuses the file by its name."""


class RunState(NamedTuple):
    """The fields of an `Instance` that tell what is under way. They refer to its VMs and hosts by index."""

    progress: Progress | None = None
    reservations: tuple[Reservation, ...] = ()
    deliveries: tuple[Delivery, ...] = ()


class _NativeTask(Settings):
    id: str
    work_mi: NonNegative
    memory_mb: NonNegative = 0.0
    arrival_s: NonNegative = 0.0
    """The earliest time at which it may start."""
    duration_s: list[NonNegative] | None = None
    """Its duration on each VM, in place of work / speed. Either every task has it or none."""
    cores: int | None = None
    runtime_cv: NonNegative | None = None
    """The coefficient of variation of its runtime."""


class _NativeEdge(Settings):
    parent: str
    child: str
    bytes: NonNegative = 0.0
    """The data that the parent sends to the child."""
    transfer_s: NonNegative | None = None
    """The transfer time between hosts, in place of bytes / bandwidth. Either every edge has it or none."""


class _NativeCurve(Settings):
    """A carbon intensity: `g_per_kwh[i]` holds from `times_s[i]` up to `times_s[i + 1]`."""

    times_s: list[float]
    g_per_kwh: list[NonNegative] = Field(min_length=1)
    repeats: bool
    """Whether the curve is periodic."""

    @model_validator(mode="after")
    def _steps_are_in_order(self) -> Self:
        if len(self.times_s) != len(self.g_per_kwh) + 1 or (np.diff(self.times_s) <= 0).any():
            raise ValueError("times_s must rise, and hold one more number than g_per_kwh")
        return self

    def curve(self) -> Curve:
        # `with_origin` moves a periodic curve by whole periods, so that it spans second 0.
        return Curve(np.array(self.times_s), np.array(self.g_per_kwh), self.repeats).with_origin(0.0)


class _NativeHost(_NativeCurve, HostEntry):
    """A host, with the carbon intensity that plans are made for."""

    actual: _NativeCurve | None = None
    """If that is a forecast, the intensity that came true."""


class _NativeStartedTask(Settings):
    id: str
    vm: str
    start_s: float
    end_s: float | None = None
    """None if it is still running."""


class _NativeProgress(Settings):
    now_s: NonNegative
    started: list[_NativeStartedTask]

    @model_validator(mode="after")
    def _times_are_in_order(self) -> Self:
        for task in self.started:
            if not task.start_s <= (task.start_s if task.end_s is None else task.end_s) <= self.now_s:
                raise ValueError(f"task '{task.id}' needs start_s <= end_s <= now_s")
        return self


class _NativeReservation(Settings):
    """A `Reservation`, with the name of its VM."""

    vm: str
    end_s: NonNegative
    cores: VmCores = 1
    memory_mb: NonNegative = 0.0


class _NativeDelivery(Settings):
    """A `Delivery`, with the id of its task and the name of its host."""

    task: str
    host: str
    on_host_s: float
    elsewhere_s: float

    @model_validator(mode="after")
    def _times_are_in_order(self) -> Self:
        if self.elsewhere_s < self.on_host_s:
            raise ValueError("elsewhere_s must be at least on_host_s")
        return self


class _NativeFile(Settings):
    format: int
    problem: Literal["workflow"]
    goal: Goal = Goal()
    start: Moment | None = None
    """The date and time at which the schedule starts. With None it is any midnight in UTC."""
    bandwidth_mbps: Positive | None = None
    """Megabits a second between two hosts. With None, transfers take no time unless they state one."""
    hosts: list[_NativeHost] = Field(min_length=1)
    vms: list[VmEntry] = Field(min_length=1)
    tasks: list[_NativeTask]
    edges: list[_NativeEdge] = Field(default_factory=list)
    progress: _NativeProgress | None = None
    reservations: list[_NativeReservation] | None = None
    deliveries: list[_NativeDelivery] | None = None


def read_native(data: dict[str, Any], path: Path) -> tuple[Workflow, Cluster, Goal, RunState]:
    """Return the parts of the instance in `data`, the parsed JSON of the file at `path`.

    Raises:
        InputError: The file has a newer format, or a key is missing, unknown or wrong.
    """
    require_format(data.get("format"), FORMAT, path)
    file = validate(_NativeFile, data, path)
    workflow = _build_workflow(file, str(path))
    hosts = [
        replace(entry.to_host(entry.curve()), actual_curve=entry.actual.curve() if entry.actual else None)
        for entry in file.hosts
    ]
    cluster = build_cluster(hosts, file.vms, file.bandwidth_mbps, file.start, str(path))
    return workflow, cluster, file.goal, _build_run_state(file, str(path))


def _build_run_state(file: _NativeFile, source: str) -> RunState:
    indices: Mapping[str, Mapping[str, int]] = {
        "task": {task.id: index for index, task in enumerate(file.tasks)},
        "VM": {vm.name: index for index, vm in enumerate(file.vms)},
        "host": {host.name: index for index, host in enumerate(file.hosts)},
    }

    def index_of(kind: str, name: str, place: str) -> int:
        if name not in indices[kind]:
            raise InputError(unknown(kind, name, indices[kind]), source, place)
        return indices[kind][name]

    progress = None
    if file.progress:
        tasks = len(file.tasks)
        progress = Progress(file.progress.now_s, np.full(tasks, -1), *np.full((2, tasks), np.nan))
        for started in file.progress.started:
            task = index_of("task", started.id, "progress")
            progress.vm[task] = index_of("VM", started.vm, "progress")
            progress.start_s[task] = started.start_s
            progress.end_s[task] = np.nan if started.end_s is None else started.end_s
    reservations = tuple(
        Reservation(index_of("VM", entry.vm, "reservations"), entry.end_s, entry.cores, entry.memory_mb)
        for entry in file.reservations or ()
    )
    deliveries = tuple(
        Delivery(
            index_of("task", entry.task, "deliveries"),
            index_of("host", entry.host, "deliveries"),
            entry.on_host_s,
            entry.elsewhere_s,
        )
        for entry in file.deliveries or ()
    )
    return RunState(progress, reservations, deliveries)


def _build_workflow(file: _NativeFile, source: str) -> Workflow:
    has_durations = any(task.duration_s is not None for task in file.tasks)
    has_transfer_times = bool(file.edges) and file.edges[0].transfer_s is not None
    dag = DagBuilder(source)
    for index, task in enumerate(file.tasks):
        place = f"tasks[{index}]"
        if has_durations and len(task.duration_s or ()) != len(file.vms):
            raise InputError(f"needs a duration_s for each of the {len(file.vms)} VMs", source, place)
        dag.add_task(
            task.id,
            task.work_mi,
            place,
            task.memory_mb,
            task.arrival_s,
            cores=task.cores,
            runtime_cv=task.runtime_cv,
        )
    # Like the builder, this keeps the first of a repeated edge.
    transfers_s: dict[tuple[str, str], float | None] = {}
    for index, edge in enumerate(file.edges):
        place = f"edges[{index}]"
        if (edge.transfer_s is not None) != has_transfer_times:
            raise InputError("either every edge has a transfer_s or none has", source, place)
        dag.add_edge(edge.parent, edge.child, place, edge.bytes)
        transfers_s.setdefault((edge.parent, edge.child), edge.transfer_s)
    return replace(
        dag.build(),
        duration_s=np.array([task.duration_s for task in file.tasks]) if has_durations else None,
        transfer_s=np.array(list(transfers_s.values())) if has_transfer_times else None,
    )


def write_native(instance: Instance, path: Path) -> None:
    """Write the instance so that reading the file gives it back."""
    workflow, cluster = instance.workflow, instance.cluster
    file = _NativeFile(
        format=FORMAT,
        problem="workflow",
        goal=instance.goal,
        start=cluster.start,
        bandwidth_mbps=cluster.bandwidth_mbps,
        hosts=[_host_entry(host) for host in cluster.hosts],
        vms=[_vm_entry(vm, cluster) for vm in cluster.vms],
        tasks=[_task_entry(workflow, task) for task in range(len(workflow.ids))],
        edges=[_edge_entry(workflow, edge) for edge in range(len(workflow.edges))],
        progress=_progress_entry(instance, instance.progress) if instance.progress else None,
        reservations=[_reservation_entry(instance, each) for each in instance.reservations] or None,
        deliveries=[_delivery_entry(instance, each) for each in instance.deliveries] or None,
    )
    write_atomic(path, json.dumps(file.model_dump(mode="json", exclude_none=True)) + "\n")


def _curve_fields(curve: Curve) -> dict[str, Any]:
    return {"times_s": curve.times_s.tolist(), "g_per_kwh": curve.values.tolist(), "repeats": curve.repeats}


def _host_entry(host: Host) -> _NativeHost:
    return _NativeHost(
        name=host.name,
        mips=host.mips,
        idle_watts=host.idle_watts,
        peak_watts=host.peak_watts,
        **_curve_fields(host.curve),
        actual=_NativeCurve(**_curve_fields(host.actual_curve)) if host.actual_curve else None,
    )


def _vm_entry(vm: Vm, cluster: Cluster) -> VmEntry:
    memory_mb = vm.memory_mb if vm.memory_mb < np.inf else None
    return VmEntry(
        name=vm.name, host=cluster.hosts[vm.host].name, mips=vm.mips, memory_mb=memory_mb, cores=vm.cores
    )


def _task_entry(workflow: Workflow, task: int) -> _NativeTask:
    runtime_cv = np.nan if workflow.runtime_cv is None else workflow.runtime_cv[task]
    return _NativeTask(
        id=workflow.ids[task],
        work_mi=workflow.work_mi[task],
        memory_mb=workflow.memory_mb[task],
        arrival_s=workflow.arrival_s[task],
        duration_s=None if workflow.duration_s is None else workflow.duration_s[task].tolist(),
        cores=None if workflow.cores is None else int(workflow.cores[task]),
        runtime_cv=None if np.isnan(runtime_cv) else runtime_cv,
    )


def _edge_entry(workflow: Workflow, edge: int) -> _NativeEdge:
    parent, child = workflow.edges[edge].tolist()
    return _NativeEdge(
        parent=workflow.ids[parent],
        child=workflow.ids[child],
        bytes=workflow.edge_bytes[edge],
        transfer_s=None if workflow.transfer_s is None else workflow.transfer_s[edge],
    )


def _progress_entry(instance: Instance, progress: Progress) -> _NativeProgress:
    started = [
        _NativeStartedTask(
            id=instance.workflow.ids[task],
            vm=instance.cluster.vms[progress.vm[task]].name,
            start_s=progress.start_s[task],
            end_s=None if np.isnan(progress.end_s[task]) else progress.end_s[task],
        )
        for task in np.flatnonzero(progress.vm >= 0)
    ]
    return _NativeProgress(now_s=progress.now_s, started=started)


def _reservation_entry(instance: Instance, reservation: Reservation) -> _NativeReservation:
    vm, end_s, cores, memory_mb = reservation
    vm_name = instance.cluster.vms[vm].name
    return _NativeReservation(vm=vm_name, end_s=end_s, cores=int(cores), memory_mb=memory_mb)


def _delivery_entry(instance: Instance, delivery: Delivery) -> _NativeDelivery:
    return _NativeDelivery(
        task=instance.workflow.ids[delivery.task],
        host=instance.cluster.hosts[delivery.host].name,
        on_host_s=delivery.on_host_s,
        elsewhere_s=delivery.elsewhere_s,
    )
