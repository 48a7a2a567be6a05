"""A workflow instance as flat arrays, which is all that the compiled kernels see of it.

Tasks, VMs and hosts are numbered in the instance's order. Work is in millions of instructions (MI).
A task's footprint is the carbon that it emits in grams or, when the objective is energy, the energy that it
uses in joules. The kernels treat both alike: energy is the footprint under a constant curve of joules per
kWh.

A workflow's `duration_s` and `transfer_s` are None unless its file states them. A `Curve` is a step function
of time, and `Curve.hourly` of one number is a constant. `pack_curves` lays the hosts' curves end to end.
`Profiles` hold each VM's free cores and memory over time.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import offsets_of
from graphsched.core.memo import per_instance
from graphsched.problems.workflow.curve import J_PER_KWH, Curve
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.intensity import PackedCurves, pack_curves
from graphsched.problems.workflow.mdp.resources import Profiles, reserved_profiles


class Adjacency(NamedTuple):
    """The precedence edges in CSR layout, grouped by the task at one of their ends."""

    offsets: np.ndarray
    """int64 [tasks + 1]: each task's edges."""
    task: np.ndarray
    """int64 [edges]: the task at the other end."""
    transfer_s: np.ndarray
    """[edges]: how long the edge's data takes if its two tasks run on different hosts."""


class InstanceArrays(NamedTuple):
    """The tasks, the cluster and the placement rule of one instance."""

    duration_s: np.ndarray
    """[tasks, VMs]: infinite where the VM has too few cores or too little memory for the task."""
    work_mi: np.ndarray
    """[tasks]: the work of all its cores together."""
    cores: np.ndarray
    """int64 [tasks]: the cores that it takes."""
    memory_share: np.ndarray
    """[tasks, VMs]: the share of the VM's memory that it takes."""
    arrival_s: np.ndarray
    """[tasks]: when it has arrived and has its deliveries, on its `delivery_host`. It never starts sooner."""
    arrival_elsewhere_s: np.ndarray
    """[tasks]: the same on any other host."""
    delivery_host: np.ndarray
    """int64 [tasks]: the host of the delivery that is the last to reach other hosts, or -1 if it has none."""
    parents: Adjacency
    """Each task's incoming edges."""
    children: Adjacency
    """Each task's outgoing edges."""
    host: np.ndarray
    """int64 [VMs]: the host that each VM runs on."""
    vm_cores: np.ndarray
    """int64 [VMs]: the cores of each VM."""
    reserved: Profiles
    """What the reservations leave free of each VM."""
    reserved_until_s: float
    """The end of the last reservation, or 0. The makespan is never less."""
    slots: float
    """How many tasks of the mean number of cores the VMs can run at once."""
    kwh_per_mi: np.ndarray
    """[hosts]: the energy that work takes, above the host's idle power."""
    idle_kwh_per_s: np.ndarray
    """[hosts]: the idle power, or 0 if the instance does not count idle energy."""
    curves: PackedCurves
    """Each host's footprint per kWh over time."""
    insertion: bool
    """Whether a task may fill an idle gap. If not, a VM's tasks start in the order of their placement."""


def _adjacency(owner: np.ndarray, other_end: np.ndarray, transfer_s: np.ndarray, tasks: int) -> Adjacency:
    """Group the edges by their `owner` task."""
    order = np.argsort(owner, kind="stable")
    offsets = offsets_of(np.bincount(owner, minlength=tasks))
    return Adjacency(offsets, other_end[order].astype(np.int64), transfer_s[order])


def _transfer_times_s(instance: Instance) -> np.ndarray:
    """Return each edge's transfer time between two hosts, or zeros if all VMs share one host."""
    workflow, cluster = instance.workflow, instance.cluster
    if len({vm.host for vm in cluster.vms}) > 1:
        if workflow.transfer_s is not None:
            return workflow.transfer_s
        # The bandwidth between hosts is in megabits a second. Without one, transfers take no time.
        if cluster.bandwidth_mbps:
            return workflow.edge_bytes * 8 / (cluster.bandwidth_mbps * 1e6)  # Bits over bits a second.
    return np.zeros(len(workflow.edges))


def _arrivals(instance: Instance) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the `arrival_s`, the `arrival_elsewhere_s` and the `delivery_host` of each task."""
    arrival_s, elsewhere_s = (instance.workflow.arrival_s.astype(float) for _ in range(2))
    delivery_host = np.full(len(arrival_s), -1)
    # Each task meets first the delivery that is the last to reach other hosts.
    for each in sorted(instance.deliveries, key=lambda each: -each.elsewhere_s):
        if delivery_host[each.task] < 0:
            delivery_host[each.task] = each.host
            elsewhere_s[each.task] = max(elsewhere_s[each.task], each.elsewhere_s)
        there_s = each.on_host_s if each.host == delivery_host[each.task] else each.elsewhere_s
        arrival_s[each.task] = max(arrival_s[each.task], there_s)
    return arrival_s, elsewhere_s, delivery_host


def _reserved(instance: Instance, share_per_mb: np.ndarray) -> Profiles:
    """Return what the reservations leave free, given the share of each VM's memory that a megabyte is."""
    taken = [each for each in instance.reservations if each.end_s > 0]
    demands = [(each.cores, each.memory_mb * share_per_mb[each.vm], each.end_s) for each in taken]
    vm = np.array([each.vm for each in taken], np.int64)
    return reserved_profiles(instance.vm_cores, vm, np.array(demands, float).reshape(-1, 3))


@per_instance
def arrays_of(instance: Instance) -> InstanceArrays:
    """Return the arrays of an instance. They are cached, so callers must not change them."""
    workflow, goal = instance.workflow, instance.goal
    vms, hosts = instance.cluster.vms, instance.cluster.hosts
    duration_s = workflow.duration_s
    if duration_s is None:
        duration_s = workflow.work_mi[:, None] / np.array([vm.mips for vm in vms])
    cores, vm_memory_mb = instance.task_cores.astype(np.int64), np.array([vm.memory_mb for vm in vms], float)
    fits = (workflow.memory_mb[:, None] <= vm_memory_mb) & (cores[:, None] <= instance.vm_cores)
    share_per_mb = np.divide(1, vm_memory_mb, out=np.zeros(len(vms)), where=vm_memory_mb > 1e-300)
    arrival_s, arrival_elsewhere_s, delivery_host = _arrivals(instance)
    parent, child = workflow.edges.T  # `edges` is [edges, 2].
    transfer_s = _transfer_times_s(instance)
    # A host draws `peak_watts` at its full speed of `mips`, and `idle_watts` with no work.
    joules_per_mi = np.array([(host.peak_watts - host.idle_watts) / host.mips for host in hosts])
    curves = [host.curve if goal.objective == "carbon" else Curve.hourly(J_PER_KWH) for host in hosts]
    return InstanceArrays(
        duration_s=np.where(fits, duration_s, np.inf),
        work_mi=workflow.work_mi * cores,
        cores=cores,
        memory_share=np.where(fits, workflow.memory_mb[:, None], 0.0) * share_per_mb,
        arrival_s=arrival_s,
        arrival_elsewhere_s=arrival_elsewhere_s,
        delivery_host=delivery_host,
        parents=_adjacency(child, parent, transfer_s, len(workflow.ids)),
        children=_adjacency(parent, child, transfer_s, len(workflow.ids)),
        host=np.array([vm.host for vm in vms], dtype=np.int64),
        vm_cores=instance.vm_cores,
        reserved=_reserved(instance, share_per_mb),
        reserved_until_s=float(max([0.0, *(each.end_s for each in instance.reservations)])),
        slots=float(instance.vm_cores.sum() / cores.mean()),
        kwh_per_mi=joules_per_mi / J_PER_KWH,
        # `goal.idle_energy` says whether idle power counts towards the footprint.
        idle_kwh_per_s=np.array([host.idle_watts * goal.idle_energy for host in hosts]) / J_PER_KWH,
        curves=pack_curves(curves),
        insertion=goal.insertion,
    )
