"""Random workflow instances: DAGs with heavy-tailed work, on a new cluster with its own carbon curves.

The ranges are wide on purpose, so that a policy trained on these instances transfers to real ones. Work is in
millions of instructions (MI), and speed in MI per second (MIPS). A seed gives the same instance only while
the order of the random draws stays as it is.

A `Host` takes its name, MIPS, idle and peak watts and carbon curve, and a `Vm` its name, its host's index,
its MIPS and its memory. A `Reservation` and a `Delivery` stand for a task that has started. `Curve.hourly`
repeats one value for each hour. `SHAPES[name](tasks, rng)` draws a DAG's (parent, child) pairs and each
task's stage, which is a group of like tasks such as one layer. `log_uniform(rng, low, high)` draws a number
whose logarithm is uniform.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from graphsched.core.settings import Settings
from graphsched.io.sizes import log_uniform
from graphsched.problems.workflow.curve import HOUR_S, Curve
from graphsched.problems.workflow.instance import (
    Cluster,
    Delivery,
    Goal,
    Host,
    Instance,
    Reservation,
    Vm,
    Workflow,
)
from graphsched.problems.workflow.shapes import SHAPES

_BANDWIDTH_MBPS = 1000.0
"""Megabits a second between two hosts."""
_CURVE_HOURS = 120
_REFERENCE_CURVE_HOURS = 24
_REFERENCE_HOSTS = 4
_TYPICAL_VM_MIPS = 2000
_SMALLEST_HOST_MIPS = 16000.0
"""A host's power is drawn for this speed, and grows in proportion if its VMs need more."""
_MOST_VM_CORES = 64
_MIXED_SHAPE_PROBABILITIES = {"layered": 0.15, "gnp": 0.15, "fork-join": 0.1, "deep": 0.2, "trace": 0.4}
"""How often the shape "mixed" draws each of the others."""


class GeneratorSettings(Settings):
    """The flags of `generate workflow`, and the `[generator]` table of a workflow recipe."""

    preset: Literal["reference"] | None = None
    """reference: 2 to 4 workflows at once, 4 hosts whose curves repeat every 24 hours, and no insertion."""
    shape: Literal["mixed", "layered", "gnp", "fork-join", "deep", "trace"] = "mixed"
    """The kind of DAG. gnp has random edges, deep narrow layers, and trace a real workflow's stages."""
    transfers: float | None = Field(default=None, ge=0)
    """Mean transfer time over mean task duration. By default it is drawn: none, or 0.01 to 3."""
    carbon_weight: float = Field(default=0.5, ge=0, le=1)
    """The weight of carbon against the makespan, which is stored with each instance."""
    vary_goal: bool = False
    """Draw the weight, the objective, insertion and idle energy anew for each instance."""
    deadline_share: float = Field(default=0.0, ge=0, le=1)
    """The share of instances that get a deadline, from just past HEFT's makespan to far beyond it."""
    cores_share: float | None = Field(default=None, ge=0, le=1)
    """The share of instances whose VMs have several cores, which tasks share. By default there are none."""
    running_share: float | None = Field(default=None, ge=0, le=1)
    """The share of instances that are the rest of a running workflow. By default there are none."""


def _random_curve(period_hours: int, rng: np.random.Generator) -> Curve:
    """Draw whole repeating days of gCO2/kWh. The logarithm has a daily cycle, its harmonic, and weather."""
    hours = np.arange(period_hours)
    daily_cycle = sum(
        rng.uniform(0, largest_amplitude) * np.sin(2 * np.pi * (hours * cycles_per_day / 24 + rng.random()))
        for cycles_per_day, largest_amplitude in ((1, 0.4), (2, 0.15))
    )
    # Damping the high frequencies of white noise gives spells that last for many hours.
    spectrum = np.fft.rfft(rng.normal(size=period_hours))
    weather = np.fft.irfft(spectrum / (1 + np.arange(len(spectrum))) ** 1.3)
    weather = (weather - weather.mean()) / weather.std() * rng.uniform(0.05, 0.35)
    typical_intensity = log_uniform(rng, 30, 700)
    return Curve.hourly(np.round(typical_intensity * np.exp(daily_cycle + weather), 1))


def _random_host(name: str, vm_mips: float, curve_hours: int, rng: np.random.Generator) -> Host:
    """Draw a host that is fast enough for VMs whose speeds add up to `vm_mips`."""
    mips = max(_SMALLEST_HOST_MIPS, vm_mips)
    base_watts = np.array([rng.uniform(40, 120), rng.uniform(180, 480)])
    idle_watts, dynamic_watts = np.round(base_watts * mips / _SMALLEST_HOST_MIPS)
    curve = _random_curve(curve_hours, rng)
    return Host(name, mips, float(idle_watts), float(idle_watts + dynamic_watts), curve)


def _random_cluster(vm_count: int, host_count: int, curve_hours: int, rng: np.random.Generator) -> Cluster:
    """Draw hosts, each with a VM if there are enough. Speeds are log-normal, and alike within a host."""
    first_vms = np.arange(min(host_count, vm_count))
    host_of_vm = np.sort(np.append(first_vms, rng.integers(host_count, size=vm_count - len(first_vms))))
    host_log_speed = rng.normal(0, rng.uniform(0, 0.5), host_count)
    log_speed = host_log_speed[host_of_vm] + rng.normal(0, rng.uniform(0.05, 0.5), vm_count)
    mips = np.maximum(100, np.round(_TYPICAL_VM_MIPS * np.exp(log_speed), -2))
    has_memory_limits = rng.random() < 0.2
    memory_mb = (
        rng.choice([4096.0, 8192.0, 16384.0], vm_count) if has_memory_limits else np.full(vm_count, np.inf)
    )
    hosts = [
        _random_host(f"host-{host}", float(mips[host_of_vm == host].sum()), curve_hours, rng)
        for host in range(host_count)
    ]
    vms = [
        Vm(f"vm-{vm}", int(host_of_vm[vm]), float(mips[vm]), float(memory_mb[vm])) for vm in range(vm_count)
    ]
    return Cluster(tuple(hosts), tuple(vms), _BANDWIDTH_MBPS)


def _random_dag(tasks: int, shape: str, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Draw one DAG's distinct edges [edges, 2], and its tasks' log-normal work, of mean 1, and stages."""
    if shape == "mixed":
        shape = str(rng.choice(list(_MIXED_SHAPE_PROBABILITIES), p=list(_MIXED_SHAPE_PROBABILITIES.values())))
    edges, stage = SHAPES[shape](tasks, rng)
    stage_count = stage.max() + 1
    if shape in ("trace", "fork-join"):
        # As in real traces, the tasks of one stage tend to be alike, and the stages differ widely.
        log_mean = rng.normal(0, rng.uniform(0.3, 2), stage_count)
        log_deviation = rng.choice([0.03, 0.15, 0.4, 1.0], stage_count)
    else:
        log_mean, log_deviation = np.zeros(stage_count), np.full(stage_count, rng.uniform(0.3, 1.5))
    work = np.exp(log_mean[stage] + log_deviation[stage] * rng.normal(size=tasks))
    has_tasks_of_zero_work = rng.random() < 0.2
    if has_tasks_of_zero_work:
        work[1:] *= rng.random(tasks - 1) > rng.uniform(0, 0.5)
    return np.unique(np.array(edges, np.int64).reshape(-1, 2), axis=0), work / work.mean(), stage


def _random_edge_bytes(
    edge_count: int,
    mean_work_mi: float,
    mean_mips: float,
    transfer_ratio: float | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw log-normal sizes whose mean transfer time is `transfer_ratio` times the mean duration."""
    if transfer_ratio is None:
        transfer_ratio = log_uniform(rng, 0.01, 3) if rng.random() < 0.6 else 0.0
    log_deviation = rng.uniform(0.2, 1.3)
    factor_of_mean_1 = rng.lognormal(-(log_deviation**2) / 2, log_deviation, edge_count)
    transfer_s = transfer_ratio * mean_work_mi / mean_mips * factor_of_mean_1
    return np.round(transfer_s * _BANDWIDTH_MBPS * 1e6 / 8)


def _random_workflow(
    tasks: int, cluster: Cluster, settings: GeneratorSettings, rng: np.random.Generator
) -> tuple[Workflow, np.ndarray]:
    """Draw one DAG or sometimes several, with work that keeps the cluster busy for 12 minutes to 60 hours.

    Returns:
        The workflow, and each task's stage as int64 [tasks]. A stage's number is below the number of tasks.
    """
    is_reference = settings.preset == "reference"
    has_several_dags = is_reference or (settings.shape == "mixed" and tasks >= 20 and rng.random() < 0.15)
    dag_count = min(tasks, int(rng.integers(2, 5))) if has_several_dags else 1
    dag_of_task = np.arange(tasks) * dag_count // tasks
    dags = [_random_dag(int(size), settings.shape, rng) for size in np.bincount(dag_of_task)]
    first_tasks = np.searchsorted(dag_of_task, np.arange(dag_count))
    dag_edges, dag_work, dag_stages = zip(*dags, strict=True)
    edges = np.concatenate([pairs + first for pairs, first in zip(dag_edges, first_tasks, strict=True)])
    relative_work, stage = np.concatenate(dag_work), np.concatenate(dag_stages) + first_tasks[dag_of_task]

    mips = np.array([vm.mips for vm in cluster.vms])
    busy_s = HOUR_S * log_uniform(rng, 0.2, 60)
    work_mi = np.round(relative_work * busy_s * mips.sum() / tasks)
    edge_bytes = _random_edge_bytes(len(edges), work_mi.mean(), mips.mean(), settings.transfers, rng)
    largest_mb = max(vm.memory_mb for vm in cluster.vms)
    memory_mb = np.zeros(tasks) if largest_mb == np.inf else np.ceil(largest_mb * rng.random(tasks) ** 2)
    # No task of a DAG may start before the DAG arrives.
    dag_arrival_s = np.append(0, rng.uniform(0, busy_s, dag_count - 1))
    arrivals_differ = not is_reference and rng.random() < 0.5
    prefixes = [f"w{dag}:" if is_reference else "" for dag in dag_of_task]
    workflow = Workflow(
        ids=tuple(f"{prefix}t{task}" for task, prefix in enumerate(prefixes)),
        work_mi=work_mi,
        memory_mb=memory_mb,
        arrival_s=np.round(dag_arrival_s * arrivals_differ)[dag_of_task],
        edges=edges,
        edge_bytes=edge_bytes,
    )
    return workflow, stage


def _random_task_cores(group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one core for every task, or up to 32 for each group of tasks. Most counts are powers of 2."""
    most_doublings = 0 if rng.random() < 0.35 else rng.choice([1, 2, 2, 3, 3, 4, 5])
    doublings = rng.uniform(0, most_doublings + 0.5, len(group))
    doublings = np.minimum(doublings, most_doublings) * (rng.random(len(group)) > rng.uniform(0, 0.6))
    return np.round(2 ** (doublings if rng.random() < 0.3 else np.round(doublings))).astype(np.int64)[group]


def _random_vm_cores(vm_count: int, mean_task_cores: float, rng: np.random.Generator) -> np.ndarray:
    """Draw cores that hold about 1 to 32 mean tasks, fewer more often. They are all equal, or they differ."""
    tasks_per_vm = 2 ** (0.3 + 4.7 * rng.random() ** 1.6)
    spread = rng.choice([0, 0.6, 1.2])
    doublings = np.round(np.log2(mean_task_cores * tasks_per_vm) + spread * rng.normal(size=vm_count))
    factor = 1.5 if rng.random() < 0.15 else 1.0
    return np.clip(factor * 2**doublings, 1, _MOST_VM_CORES).astype(np.int64)


def _with_cores(instance: Instance, stage: np.ndarray, rng: np.random.Generator) -> Instance:
    """Give cores to the tasks and VMs of an instance, and sometimes memory that runs out before the cores."""
    workflow, cluster = instance.workflow, instance.cluster
    # The tasks of a stage usually run one program, and so ask for the same.
    group = stage if rng.random() < 0.6 else np.arange(len(stage))
    cores = _random_task_cores(group, rng)
    vm_cores = _random_vm_cores(len(cluster.vms), cores.mean(), rng)
    cores = np.minimum(cores, vm_cores.max())
    memory_mb, vm_memory_mb = np.zeros(len(cores)), np.full(len(vm_cores), np.inf)
    if rng.random() < 0.35:
        vm_memory_mb = vm_cores * rng.choice([2048.0, 4096.0, 4096.0, 8192.0], len(vm_cores))
        mb_per_core = log_uniform(rng, 1000, 12_000) * rng.lognormal(0, rng.uniform(0, 1), len(cores))[group]
        largest_mb = np.where(cores[:, None] <= vm_cores, vm_memory_mb, 0).max(axis=1)
        memory_mb = np.minimum(np.ceil(cores * mb_per_core), largest_mb)
    vms = tuple(
        replace(vm, memory_mb=float(vm_memory_mb[index]), cores=int(vm_cores[index]))
        for index, vm in enumerate(cluster.vms)
    )
    hosts = []
    for index, host in enumerate(cluster.hosts):
        # A host grows with its cores, and keeps its energy for a unit of work.
        growth = max(sum(vm.mips * (vm.cores or 1) for vm in vms if vm.host == index) / host.mips, 1.0)
        idle_watts, peak_watts = (
            float(round(watts * growth)) for watts in (host.idle_watts, host.peak_watts)
        )
        hosts.append(replace(host, mips=host.mips * growth, idle_watts=idle_watts, peak_watts=peak_watts))
    # Longer tasks make up for some of the added cores, so that schedules still last for hours.
    scale = np.ceil(np.sqrt(vm_cores.mean() / cores.mean()))
    work_mi, edge_bytes = workflow.work_mi * scale, workflow.edge_bytes * scale
    workflow = replace(workflow, work_mi=work_mi, edge_bytes=edge_bytes, memory_mb=memory_mb, cores=cores)
    return Instance(workflow, replace(cluster, hosts=tuple(hosts), vms=vms), instance.goal)


def _random_rest(instance: Instance, started: int, rng: np.random.Generator) -> Instance:
    """Return the rest of an instance whose first tasks have started.

    Each of those is on a random VM. It still runs if it has no started child and there is room for it.
    """
    workflow, vms, cores = instance.workflow, instance.cluster.vms, instance.task_cores
    free = np.array([instance.vm_cores, [vm.memory_mb for vm in vms]], float).T
    parent, child = workflow.edges.T
    vm_odds = rng.dirichlet(np.ones(len(vms))) * instance.vm_cores + 1e-9  # A plan prefers some VMs.
    vm_of_task = rng.choice(len(vms), started, p=vm_odds / vm_odds.sum()).tolist()
    end_s = rng.random(started) * workflow.work_mi[:started] / [vms[vm].mips for vm in vm_of_task]
    reservations = []
    for task in reversed(range(started)):
        vm, demand = vm_of_task[task], (int(cores[task]), float(workflow.memory_mb[task]))
        if end_s[task] > 0 and (child[parent == task] >= started).all() and (free[vm] >= demand).all():
            free[vm] -= demand
            reservations.append(Reservation(vm, float(end_s[task]), *demand))
        else:
            end_s[task] *= -1  # It ended that long ago.

    delivered_s = end_s[np.minimum(parent, started - 1)] + workflow.edge_bytes * 8 / (_BANDWIDTH_MBPS * 1e6)
    deliveries = tuple(
        Delivery(
            task=int(child[edge]) - started,
            host=vms[vm_of_task[parent[edge]]].host,
            on_host_s=max(float(end_s[parent[edge]]), 0.0),
            elsewhere_s=max(float(delivered_s[edge]), 0.0),
        )
        for edge in np.flatnonzero((parent < started) & (child >= started))
    )
    remains = parent >= started
    rest = Workflow(
        ids=workflow.ids[started:],
        work_mi=workflow.work_mi[started:],
        memory_mb=workflow.memory_mb[started:],
        arrival_s=workflow.arrival_s[started:] - workflow.arrival_s[started:].min(),
        edges=workflow.edges[remains] - started,
        edge_bytes=workflow.edge_bytes[remains],
        cores=None if workflow.cores is None else workflow.cores[started:],
    )
    return replace(instance, workflow=rest, reservations=tuple(reservations), deliveries=deliveries)


def _random_goal(rng: np.random.Generator) -> Goal:
    """Draw the weight, the footprint, whether tasks may fill idle gaps, and whether idle power counts."""
    # The wide range reaches past 0 and 1, so that clipping gives those two weights exactly now and then.
    weight = rng.uniform(-0.05, 1.03) if rng.random() < 0.4 else rng.uniform(0.4, 0.85)
    return Goal(
        carbon_weight=float(np.clip(weight, 0, 1)),
        objective="energy" if rng.random() < 0.04 else "carbon",
        insertion=bool(rng.random() > 0.08),
        idle_energy=bool(rng.random() < 0.06),
    )


def _random_deadline_s(makespan_s: float, rng: np.random.Generator) -> float:
    """Draw a deadline that lies past a makespan, either in proportion to it or by 6 to 48 hours."""
    slack_s = makespan_s * log_uniform(rng, 0.05, 4) if rng.random() < 0.4 else HOUR_S * rng.uniform(6, 48)
    return makespan_s + slack_s


def generate(
    tasks: int,
    vms: int | None,
    rng: np.random.Generator,
    settings: GeneratorSettings,
    heft_makespan_s: Callable[[Instance], float],
) -> Instance:
    """Draw a workflow instance.

    Args:
        tasks: The number of tasks.
        vms: The number of VMs. None gives about the square root of `tasks`, from 2 to 50, and in the
            reference preset at least one for each host.
        rng: The source of every random draw.
        settings: The preset, the shape of the DAG, the transfers, the goal and the kinds of instance.
        heft_makespan_s: Gives the makespan of HEFT's schedule. A deadline lies past it, so it can be met.

    Returns:
        An instance whose carbon curves repeat, so that they cover any schedule.
    """
    is_reference = settings.preset == "reference"
    vms = vms or int(np.clip(round(1.1 * tasks**0.5), _REFERENCE_HOSTS if is_reference else 2, 50))
    if is_reference:
        cluster = _random_cluster(vms, _REFERENCE_HOSTS, _REFERENCE_CURVE_HOURS, rng)
    else:
        cluster = _random_cluster(vms, min(vms, int(rng.integers(2, 7))), _CURVE_HOURS, rng)
    # Nothing is drawn for a share that is not set, so that it leaves a seed's instance as it is.
    is_running = settings.running_share and rng.random() < settings.running_share
    started = int(np.ceil(tasks * log_uniform(rng, 0.05, 2))) if is_running else 0
    workflow, stage = _random_workflow(started + tasks, cluster, settings, rng)
    goal = _random_goal(rng) if settings.vary_goal else Goal(carbon_weight=settings.carbon_weight)
    if is_reference:
        goal = goal.model_copy(update={"insertion": False})
    instance = Instance(workflow, cluster, goal)
    if settings.cores_share and rng.random() < settings.cores_share:
        instance = _with_cores(instance, stage, rng)
    if started:
        instance = _random_rest(instance, started, rng)
    if rng.random() >= settings.deadline_share:
        return instance
    deadline_s = _random_deadline_s(heft_makespan_s(instance), rng)
    return replace(instance, goal=goal.model_copy(update={"deadline": deadline_s}))
