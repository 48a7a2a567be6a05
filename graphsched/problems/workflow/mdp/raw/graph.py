"""The raw graph of a workflow: its tasks and its VMs, each with only its own data and the instance's totals.

Edges join a task to its children and back, and VMs to each other. Once a task is placed it leaves the graph,
and an edge appears from its VM to each child that still waits for its data.

Times are in units of the mean task duration. The span is HEFT's makespan, the objective's own scale of time.
A VM's carbon rate is the carbon (or energy) of a unit of work on its host, over the mean in HEFT's schedule.
Its speed is that of one core. The slots are how many tasks of the mean number of cores the VMs can run at
once: without cores, the number of VMs. The constant factors and offsets only bring the features to a similar
spread.
"""

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.core.features import Features
from graphsched.core.memo import per_instance
from graphsched.core.numeric import squash
from graphsched.core.schema import Dag, Edges, Graph, Relation, Role, Schema
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.graph import dag_attributes
from graphsched.problems.workflow.mdp.heft import heft_of
from graphsched.problems.workflow.mdp.intensity import mean_intensity
from graphsched.problems.workflow.mdp.raw.episode import scales_of
from graphsched.problems.workflow.mdp.raw.features import (
    CHILD_EDGE_FEATURES,
    CONTEXT_FEATURES,
    LONGEST_TIME,
    READY_TASK_FEATURES,
    VM_OPTION_FEATURES,
)
from graphsched.problems.workflow.mdp.resources import Profiles, booked_until_s
from graphsched.problems.workflow.mdp.state import ON_CRITICAL_HOST, State, idle_footprint

_WINDOWS = ((0.0, 0.3), (0.3, 0.6), (0.6, 1.0), (1.0, 1.5), (1.5, 3.0))
"""The stretches of time, in spans, in which a VM's carbon rate is a feature."""
_MAX_VM_NEIGHBOURS = 48
"""In a larger cluster, each VM gets edges from only this many, evenly spaced in the cluster's order."""

_TOTALS = Features.raw(
    carbon_weight="The weight of carbon in the objective.",
    load_in_span="How long all the work would keep all cores busy, over the span.",
    unit_in_span="The mean task duration over the span.",
    tasks_per_vm="The logarithm of the number of tasks for each slot.",
    inverse_vms="1 / the number of slots.",
    idle_cost="What the hosts' idle power adds to the objective in one span.",
    no_insertion="1 if a task may not fill an idle gap.",
)
_TASK_FEATURES = Features.join(
    Features.raw(
        duration="log(1 + its mean duration over the VMs that fit it).",
        log_duration="The logarithm of that duration, which tells short tasks apart.",
        duration_in_span="That duration over the span.",
        release_in_span="When it has arrived and has the data of its placed parents, over the span.",
        memory="Its share of the largest VM: its memory or, if that is more, its cores beyond the first.",
    ),
    _TOTALS,
)
_VM_FEATURES = Features.join(
    Features.raw(
        speed_share="The speed of all its cores, over that of all VMs.",
        log_speed="The logarithm of the mean tasks that one core does in a unit of time.",
        memory="Its memory, over that of the largest VM.",
        free_in_span="When its cores' last tasks end, on average, over the span.",
        log_carbon_rate="The logarithm of its mean carbon rate during the first span.",
        **{
            f"carbon_change_{index}": f"The same from {start:g} to {end:g} spans, less `log_carbon_rate`."
            for index, (start, end) in enumerate(_WINDOWS, start=1)
        },
    ),
    _TOTALS,
)
_TRANSFER_FEATURES = Features.raw(
    transfer="log(1 + the time that the edge's data takes between two hosts).",
    short_transfer="The same time, squashed so that it tells short transfers apart.",
)
_VM_PAIR_FEATURES = Features.raw(
    same_host="1 if the two VMs share a host.",
    speed_difference="The source's `log_speed` minus the target's.",
    carbon_difference="The source's `log_carbon_rate` minus the target's.",
    source_speed="The source's speed over the mean of all VMs.",
)

PRECEDES, FOLLOWS = ("task", "precedes", "task"), ("task", "follows", "task")
BESIDE, HOLDS_INPUT = ("vm", "beside", "vm"), ("vm", "holds-input-of", "task")
TASK_ROLE, VM_ROLE = 0, 1
"""The indices of the two roles."""

# A role's `candidate` lists the node types of a candidate, and its `relation` declares live edges, here from
# the chosen task's children. `dag` names the acyclic edge type that the scan follows. With `follows_state`,
# the graph is rebuilt at each refresh.
SCHEMA = Schema(
    nodes={"task": _TASK_FEATURES, "vm": _VM_FEATURES},
    edges={
        PRECEDES: _TRANSFER_FEATURES,
        FOLLOWS: _TRANSFER_FEATURES,
        BESIDE: _VM_PAIR_FEATURES,
        HOLDS_INPUT: _TRANSFER_FEATURES,
    },
    roles=(
        Role("choose-task", candidate=("task",), features=READY_TASK_FEATURES, context=CONTEXT_FEATURES),
        Role(
            "choose-vm",
            candidate=("task", "vm"),
            features=VM_OPTION_FEATURES,
            context=CONTEXT_FEATURES,
            relation=Relation("waits-for", "task", CHILD_EDGE_FEATURES),
        ),
    ),
    dag=Dag(PRECEDES, reverse=FOLLOWS),
    follows_state=True,
)


@kernel
def _window_intensities(arrays: InstanceArrays, windows_s: np.ndarray) -> np.ndarray:
    """Return [hosts, windows]: the mean footprint per kWh from the start to the end of each window."""
    # `kwh_per_mi` [hosts] is the energy of a unit of work, and `curves` each host's footprint per kWh over
    # time.
    intensities = np.empty((len(arrays.kwh_per_mi), len(windows_s)))
    for host, window in np.ndindex(intensities.shape):
        intensities[host, window] = mean_intensity(
            arrays.curves, host, windows_s[window, 0], windows_s[window, 1]
        )
    return intensities


@kernel
def _idle_footprint(arrays: InstanceArrays, span_s: float) -> float:
    """Return the footprint of all hosts' idle power from second 0 to `span_s`."""
    return idle_footprint(arrays, span_s)


@kernel
def _free_times_s(profiles: Profiles) -> np.ndarray:
    """Return [VMs]: the mean over each VM's cores of the time from which they stay free."""
    free_s = np.empty(len(profiles.step_count))
    for vm in range(len(free_s)):
        free_s[vm] = booked_until_s(profiles, vm, 0.0)
    return free_s


def _totals(instance: Instance, speeds: np.ndarray) -> dict[str, float]:
    arrays, scales = arrays_of(instance), scales_of(instance)
    # `span_s` is the span, and `unit_s` the mean task duration.
    tasks, span = len(arrays.work_mi), scales.span_s / scales.unit_s
    # A task counts by its cores, and by how long it holds them.
    mean_cores = np.average(arrays.cores, weights=scales.mean_duration_s + 1e-9 * scales.unit_s)
    return {
        "carbon_weight": 4 * scales.carbon_weight - 2.5,
        "load_in_span": min(tasks * mean_cores / (speeds @ arrays.vm_cores) / span, 2.0),
        "unit_in_span": 3 / max(span, 1.0),
        "tasks_per_vm": squash(np.log(tasks / arrays.slots) / 2 - 1, 2.0),
        "inverse_vms": 4 / arrays.slots,
        # `footprint_cost` over the tasks is what a unit of footprint adds to the objective.
        "idle_cost": 2 * _idle_footprint(arrays, scales.span_s) * scales.footprint_cost / tasks,
        "no_insertion": float(not arrays.insertion),
    }


def _speeds(instance: Instance) -> np.ndarray:
    """Return how many mean tasks one core of each VM does in a unit of time."""
    workflow, scales = instance.workflow, scales_of(instance)
    if workflow.duration_s is not None:  # The file states durations [tasks, VMs], in place of speeds.
        return 1 / np.maximum(workflow.duration_s.mean(axis=0) / scales.unit_s, 1e-3)
    mips = np.array([vm.mips for vm in instance.cluster.vms])
    mean_work_mi = workflow.work_mi.mean()
    return mips * scales.unit_s / mean_work_mi if mean_work_mi else mips / mips.mean()


def _transfer_features(transfer: np.ndarray) -> np.ndarray:
    return _TRANSFER_FEATURES.stack(transfer=np.log1p(transfer), short_transfer=squash(4 * transfer, 1.0))


def _vm_edges(hosts: np.ndarray, speeds: np.ndarray, log_rates: np.ndarray) -> Edges:
    """Return the edges among VMs, given each one's host, speed and `log_carbon_rate`."""
    vms = np.arange(len(hosts))
    senders = vms[:: -(-len(vms) // _MAX_VM_NEIGHBOURS)]  # The stride is rounded up.
    source, target = np.tile(senders, len(vms)), vms.repeat(len(senders))
    features = _VM_PAIR_FEATURES.stack(
        same_host=hosts[source] == hosts[target],
        speed_difference=squash(4 * np.log(speeds[source] / speeds[target]), 1.0),
        carbon_difference=squash(4 * (log_rates[source] - log_rates[target]), 1.0),
        source_speed=speeds[source] / speeds.mean(),
    )
    return Edges(np.stack([source, target]), features)


@per_instance
def build_graph(instance: Instance) -> Graph:
    """Return the graph of an instance in which no task is placed."""
    arrays, scales, speeds = arrays_of(instance), scales_of(instance), _speeds(instance)
    totals, tasks = _totals(instance, speeds), len(arrays.work_mi)
    duration = scales.mean_duration_s / scales.unit_s  # [tasks]: the mean over the VMs that fit each.
    # A VM of unlimited memory counts as having a petabyte, so that ratios stay finite.
    vm_memory_mb = np.array([min(vm.memory_mb, 1e9) for vm in instance.cluster.vms]) + 1e-9
    extra_cores_share = (arrays.cores - 1) / arrays.vm_cores.max()
    task_features = _TASK_FEATURES.stack(
        duration=np.log1p(duration),
        log_duration=np.log(duration + 0.02) / 2,
        duration_in_span=np.minimum(scales.mean_duration_s / scales.span_s, 2.0),
        release_in_span=arrays.arrival_s / scales.span_s,
        memory=np.clip(instance.workflow.memory_mb / vm_memory_mb.max(), extra_cores_share, 1.0),
        **totals,
    )

    intensities = _window_intensities(arrays, np.array([(0.0, 1.0), *_WINDOWS]) * scales.span_s)
    # `per_footprint_rate` divides by HEFT's mean, and `arrays.host` [VMs] is each VM's host. Here and above,
    # the small terms keep the logarithms finite.
    rates = intensities * arrays.kwh_per_mi[:, None] * scales.per_footprint_rate
    log_rate, *window_log_rates = np.log(rates[arrays.host] + 0.01).T
    vm_features = _VM_FEATURES.stack(
        speed_share=speeds * arrays.vm_cores / (speeds @ arrays.vm_cores),
        log_speed=np.log(speeds),
        memory=vm_memory_mb / vm_memory_mb.max(),
        free_in_span=_free_times_s(arrays.reserved) / scales.span_s,
        log_carbon_rate=log_rate,
        **{f"carbon_change_{index}": 3 * (each - log_rate) for index, each in enumerate(window_log_rates, 1)},
        **totals,
    )

    # `children` holds the edges by parent: their `offsets`, and the `task` at the other end.
    parent = np.arange(tasks).repeat(np.diff(arrays.children.offsets))
    # The times that the scan adds up: a task's `length`, its `release` (arrival) and `horizon` (the span),
    # and an edge's `length`, which is its transfer time.
    attributes = dag_attributes(arrays, heft_of(instance))
    transfer = attributes[PRECEDES]["length"]
    precedes = Edges(np.stack([parent, arrays.children.task]), _transfer_features(transfer))
    return Graph(
        nodes={"task": task_features, "vm": vm_features},
        edges={
            PRECEDES: precedes,
            FOLLOWS: precedes.reversed(),
            BESIDE: _vm_edges(arrays.host, speeds, log_rate),
            # None yet. `pairs` is [2, edges]: the sources and the targets.
            HOLDS_INPUT: Edges(precedes.pairs[:, :0], precedes.features[:0]),
        },
        attributes=attributes,
    )


def state_graph(instance: Instance, state: State) -> tuple[Graph, np.ndarray]:
    """Return the graph of a partial schedule's unplaced tasks, and the indices of those tasks.

    Its times count from the earliest release of any of them that waits for no other.
    """
    whole, scales = build_graph(instance), scales_of(instance)
    is_unplaced = state.timing.vm < 0  # Each task's VM, which is -1 until it is placed.
    tasks, new_index = np.flatnonzero(is_unplaced), is_unplaced.cumsum() - 1
    (parent, child), transfer_features = whole.edges[PRECEDES]
    remains, is_decided = is_unplaced[parent], is_unplaced[child] & ~is_unplaced[parent]
    precedes = Edges(new_index[np.stack([parent[remains], child[remains]])], transfer_features[remains])
    inputs = np.stack([state.timing.vm[parent[is_decided]], new_index[child[is_decided]]])

    # A task's release is when it has arrived and has its placed parents' data, on the host where that is
    # soonest.
    release_s = state.ready_s[tasks, ON_CRITICAL_HOST]
    now_s = np.delete(release_s, precedes.pairs[1]).min()
    longest_s = LONGEST_TIME * scales.unit_s
    release_s = np.clip(release_s - now_s, 0, longest_s)
    free_s = _free_times_s(state.profiles)
    task_features, vm_features = whole.nodes["task"][tasks], whole.nodes["vm"].copy()
    task_features[:, _TASK_FEATURES.names.index("release_in_span")] = release_s / scales.span_s
    vm_features[:, _VM_FEATURES.names.index("free_in_span")] = (
        np.clip(free_s - now_s, 0, longest_s) / scales.span_s
    )
    task_attributes = {name: column[tasks] for name, column in whole.attributes["task"].items()}
    graph = Graph(
        nodes={"task": task_features, "vm": vm_features},
        edges={
            PRECEDES: precedes,
            FOLLOWS: precedes.reversed(),
            BESIDE: whole.edges[BESIDE],
            HOLDS_INPUT: Edges(inputs, transfer_features[is_decided]),
        },
        attributes={
            "task": {**task_attributes, "release": (release_s / scales.unit_s).astype(np.float32)},
            PRECEDES: {"length": whole.attributes[PRECEDES]["length"][remains]},
        },
    )
    return graph, tasks
