"""The graph of a workflow instance, with a node for each task, VM and host, and the problem's schema.

Edges join a task to its children, a task to two VMs that suit it, and a VM to its host. Each also has its
reverse. Every feature is a ratio, squashed into (-1, 1), and the constant factors only bring the features to
a similar spread.

Most features come from the fluid relaxation, which estimates a good schedule by treating work as divisible.
Work is a share of all the work, and a cost is in units of the objective. A carbon rate is the carbon cost of
a unit of work, and a cost rate includes the cost of its time. A task's phase is the part of the relaxation's
schedule in which it runs, and its tail is the time from its end to the end of that schedule.

A feature that is measured against the relaxation's makespan or objective is expert, since a solver found its
unit. A task's typical duration is that of one core's work, plus the share DURATION_PADDING of a mean task's,
at the VMs' mean speed. A VM's speed is that of one core, and its capacity that of all its cores.

`heft` has HEFT's schedule, and each task's mean duration and rank, which is the longest path from it
on. In `arrays`, `duration_s` [tasks, VMs] is infinite where a task does not fit a VM, `host` is each
VM's host, `kwh_per_mi` has an entry for each host, and `parents` and `children` hold the edges by task.
"""

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.core.features import Features
from graphsched.core.numeric import squash
from graphsched.core.schema import Dag, Edges, EdgeType, Graph, Role, Schema
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.decision_features import (
    CONTEXT_FEATURES,
    CRITIC_FEATURE_COUNT,
    LIVE_NODE_FEATURES,
)
from graphsched.problems.workflow.mdp.features import CANDIDATE_FEATURES, DURATION_PADDING
from graphsched.problems.workflow.mdp.heft import HeftResult, heft_of
from graphsched.problems.workflow.mdp.intensity import mean_intensity
from graphsched.problems.workflow.mdp.objective import policy_objective_of
from graphsched.problems.workflow.mdp.relaxation.fluid import FluidRelaxation, relaxation_of

_CURVE_PARTS = 8
"""A host's features include its mean carbon intensity in this many equal parts of the schedule's span.

That span ends at the deadline or, without one, at the relaxation's makespan.
"""
_INTENSITY_NAMES = tuple(f"intensity_{part + 1}" for part in range(_CURVE_PARTS))
_LONGEST_SCALED_TIME = 1e12
"""In mean task durations. The scan reads a longer time as this one, so that its float32 sums stay finite."""

TASK_FEATURES = Features.join(
    Features.raw(relative_work="Its work over a mean task's."),
    Features.expert(
        work_done_by_end="The share of all the work that the relaxation has done when it ends.",
        concurrent_tasks_per_vm="The cores of the tasks beside it in the relaxation, over those of all VMs.",
        phase_cost_rate="The cost rate of its phase, over the relaxation's objective.",
        phase_carbon_rate="The carbon rate of its phase, over the relaxation's objective.",
        slack_to_critical_path="How far it is off the critical path, as a share of that path.",
        tail="The time from its end to the end of the relaxation's schedule, over that makespan.",
        arrival="The earliest time at which it may start, over the relaxation's makespan.",
        parents="The number of its parents.",
        children="The number of its children.",
        load_on_vms_too_small="The share of the relaxation's load that is on VMs that it does not fit.",
        longest_incoming_transfer="The longest transfer from a parent, over its typical duration.",
    ),
)
VM_FEATURES = Features.join(
    Features.raw(relative_speed="Its speed over the VMs' mean."),
    Features.expert(
        carbon_rate="The carbon cost of a unit of work on it, over the relaxation's objective.",
        carbon_rate_over_marginal="Its carbon rate minus that of the dirtiest host and hour that is needed.",
        utilisation="The share of the makespan in which the relaxation keeps its cores busy.",
        serial_premium="How much more a chain of tasks costs on it than on the best VM, as a share.",
        scarcity="How much it is needed by tasks that fit few other VMs.",
    ),
)
HOST_FEATURES = Features.expert(
    speed_share="The capacity of its VMs together, over that of all VMs.",
    load_share="The share of the work that the relaxation gives to its VMs.",
    vms_per_running_task="The cores of its VMs over the mean cores of the tasks that run at once.",
    **{
        name: f"Its carbon intensity in part {part} of {_CURVE_PARTS} of the schedule, against their mean."
        for part, name in enumerate(_INTENSITY_NAMES, 1)
    },
)
PRECEDENCE_FEATURES = Features.join(
    Features.raw(
        transfer_over_parent="The transfer time between two hosts, over the parent's typical duration.",
        transfer_over_child="The transfer time between two hosts, over the child's typical duration.",
    ),
    Features.expert(slack="How much shorter the longest path along this edge is than the parent's longest."),
)
SUITABLE_VM_FEATURES = Features.expert(
    is_heft_vm="1 if HEFT gives the task this VM, and -1 if it is the cheapest for the task alone.",
    relative_work="The work that this choice would bring to the VM, over a mean task's.",
)
HOST_EDGE_FEATURES = Features.expert(share_of_host_speed="The VM's capacity over that of its host's VMs.")

_PRECEDES, _FOLLOWS = ("task", "precedes", "task"), ("task", "follows", "task")

# `live` has the node features that change during an episode, and `state` counts the critic's global ones.
# `dag` names the acyclic edge type that the scan follows, and its reverse.
SCHEMA = Schema(
    nodes={"task": TASK_FEATURES, "vm": VM_FEATURES, "host": HOST_FEATURES},
    edges={
        _PRECEDES: PRECEDENCE_FEATURES,
        _FOLLOWS: PRECEDENCE_FEATURES,
        ("task", "suits", "vm"): SUITABLE_VM_FEATURES,
        ("vm", "suits", "task"): SUITABLE_VM_FEATURES,
        ("vm", "on", "host"): HOST_EDGE_FEATURES,
        ("host", "runs", "vm"): HOST_EDGE_FEATURES,
    },
    roles=(Role("place", candidate=("task", "vm"), features=CANDIDATE_FEATURES, context=CONTEXT_FEATURES),),
    live=LIVE_NODE_FEATURES,
    state=CRITIC_FEATURE_COUNT,
    dag=Dag(_PRECEDES, reverse=_FOLLOWS),
)


def _feature_table(features: Features, /, **columns: np.ndarray) -> np.ndarray:
    """Squash the columns, and stack them into float32 [rows, features]."""
    return features.stack(**{name: squash(column, 1) for name, column in columns.items()})


def _typical_durations_s(fluid: FluidRelaxation) -> np.ndarray:
    """Return each task's duration at the VMs' mean speed, padded so that it is never 0."""
    # `fluid.speed` [VMs] is work a second, and a task's `length` the work of one of its cores.
    return (fluid.tasks.length + DURATION_PADDING * fluid.mean_length) / fluid.speed.mean()


def _host_capacities(arrays: InstanceArrays, fluid: FluidRelaxation) -> np.ndarray:
    return np.bincount(arrays.host, fluid.speed * arrays.vm_cores, len(arrays.kwh_per_mi))


def _relative_intensities(arrays: InstanceArrays, span_s: float) -> np.ndarray:
    """Return each host's intensity in each part of the span, relative to its own mean, as [hosts, parts]."""
    intensities = _part_intensities(arrays, span_s)
    return 3 * (intensities / np.maximum(intensities.mean(axis=1, keepdims=True), 1e-9) - 1)


@kernel
def _part_intensities(arrays: InstanceArrays, span_s: float) -> np.ndarray:
    intensities = np.empty((len(arrays.kwh_per_mi), _CURVE_PARTS))
    for host in range(len(intensities)):
        for part in range(_CURVE_PARTS):
            start_s = span_s * part / _CURVE_PARTS
            # `arrays.curves` holds each host's footprint per kWh over time.
            intensities[host, part] = mean_intensity(
                arrays.curves, host, start_s, start_s + span_s / _CURVE_PARTS
            )
    return intensities


def _task_nodes(arrays: InstanceArrays, fluid: FluidRelaxation) -> np.ndarray:
    tasks, task_count = fluid.tasks, len(arrays.work_mi)
    # A task's `serial_s` is its shortest duration plus its longest incoming transfer.
    longest_input_s = tasks.serial_s - arrays.duration_s.min(axis=1)
    return _feature_table(
        TASK_FEATURES,
        relative_work=tasks.work_share * task_count,
        work_done_by_end=2 * tasks.work_done_by_end,
        concurrent_tasks_per_vm=(tasks.parallelism - arrays.cores) / arrays.vm_cores.sum(),
        phase_cost_rate=tasks.cost_rate / fluid.objective,
        phase_carbon_rate=2 * tasks.carbon_rate / fluid.objective,
        slack_to_critical_path=5 * tasks.slack,
        tail=3 * tasks.tail_s / fluid.makespan_s,
        arrival=3 * arrays.arrival_s / fluid.makespan_s,
        parents=np.diff(arrays.parents.offsets) / 2,
        children=np.diff(arrays.children.offsets) / 2,
        load_on_vms_too_small=2 * tasks.ineligible_share,
        longest_incoming_transfer=longest_input_s / _typical_durations_s(fluid),
    )


def _vm_nodes(arrays: InstanceArrays, fluid: FluidRelaxation) -> np.ndarray:
    # `time_price` is the cost of a second, and `load_share` the work that the relaxation gives a VM.
    # `serial_cost_rate` [hosts] is the least `cost_rate_alone` on each host.
    cost_rate_alone = fluid.time_price * fluid.tasks.length.sum() / fluid.speed + fluid.carbon_rate
    return _feature_table(
        VM_FEATURES,
        relative_speed=fluid.speed / fluid.speed.mean(),
        carbon_rate=2 * fluid.carbon_rate / fluid.objective,
        carbon_rate_over_marginal=3 * (fluid.carbon_rate - fluid.marginal_carbon_rate) / fluid.objective,
        utilisation=fluid.load_share / (fluid.speed * arrays.vm_cores * fluid.makespan_s),
        serial_premium=3 * (cost_rate_alone / fluid.serial_cost_rate.min() - 1),
        scarcity=3 * fluid.scarcity,
    )


def _host_nodes(arrays: InstanceArrays, fluid: FluidRelaxation, span_s: float) -> np.ndarray:
    capacity = _host_capacities(arrays, fluid)
    # A task's `parallelism` is the mean number of cores that are in use during its phase.
    mean_parallelism = max(fluid.tasks.work_share @ fluid.tasks.parallelism, 1)
    return _feature_table(
        HOST_FEATURES,
        speed_share=3 * capacity / capacity.sum(),
        load_share=2 * np.bincount(arrays.host, fluid.load_share, len(capacity)),
        vms_per_running_task=np.bincount(arrays.host, arrays.vm_cores, len(capacity)) / mean_parallelism,
        **dict(zip(_INTENSITY_NAMES, _relative_intensities(arrays, span_s).T, strict=True)),
    )


def _precedence_edges(arrays: InstanceArrays, heft: HeftResult, fluid: FluidRelaxation) -> Edges:
    # `heft.order` lists all tasks. An edge has its child in `task`, and its time between two hosts.
    parent = np.repeat(np.arange(len(heft.order)), np.diff(arrays.children.offsets))
    child, transfer_s, typical_s = (
        arrays.children.task,
        arrays.children.transfer_s,
        _typical_durations_s(fluid),
    )
    # This is 0 for the edge along which the parent's longest path leads.
    slack_s = heft.rank_s[parent] - heft.mean_duration_s[parent] - transfer_s - heft.rank_s[child]
    features = _feature_table(
        PRECEDENCE_FEATURES,
        transfer_over_parent=transfer_s / typical_s[parent],
        transfer_over_child=transfer_s / typical_s[child],
        slack=slack_s / typical_s[parent],
    )
    return Edges(np.stack([parent, child]), features)


def _suitable_vm_edges(arrays: InstanceArrays, heft: HeftResult, fluid: FluidRelaxation) -> Edges:
    """Join each task to HEFT's VM and to the cheapest for it alone. Just two keep the graph's size linear."""
    work_share, task_count = fluid.tasks.work_share, len(heft.order)
    cost_alone = fluid.time_price * arrays.duration_s + work_share[:, None] * fluid.carbon_rate
    cheapest_vm = np.where(np.isfinite(arrays.duration_s), cost_alone, np.inf).argmin(axis=1)
    # `heft.timing.vm` is the VM that HEFT gives each task.
    pairs = np.stack([np.tile(np.arange(task_count), 2), np.concatenate([heft.timing.vm, cheapest_vm])])
    features = _feature_table(
        SUITABLE_VM_FEATURES,
        is_heft_vm=np.repeat([1.0, -1.0], task_count),
        relative_work=np.tile(work_share * task_count, 2),
    )
    return Edges(pairs, features)


def _host_edges(arrays: InstanceArrays, fluid: FluidRelaxation) -> Edges:
    share = fluid.speed * arrays.vm_cores / _host_capacities(arrays, fluid)[arrays.host]
    features = _feature_table(HOST_EDGE_FEATURES, share_of_host_speed=2 * share)
    return Edges(np.stack([np.arange(len(arrays.host)), arrays.host]), features)


def dag_attributes(arrays: InstanceArrays, heft: HeftResult) -> dict[str | EdgeType, dict[str, np.ndarray]]:
    """Return the times that the `scan` encoder adds up along the DAG, as float32 in mean task durations.

    A task's `length` is its mean duration over the VMs that fit it, its `release` is its arrival, and the
    `horizon` is HEFT's makespan. An edge's `length` is its transfer time, in the order of `arrays.children`.
    """
    # The scan divides by the horizon, so neither it nor the unit may be 0.
    unit_s = heft.mean_duration_s.mean() or 1.0
    horizon_s = np.full(len(heft.order), heft.makespan_s or unit_s)

    def scaled(times_s: np.ndarray) -> np.ndarray:
        return (np.minimum(times_s, _LONGEST_SCALED_TIME * unit_s) / unit_s).astype(np.float32)

    return {
        "task": {
            "length": scaled(heft.mean_duration_s),
            "release": scaled(arrays.arrival_s),
            "horizon": scaled(horizon_s),
        },
        _PRECEDES: {"length": scaled(arrays.children.transfer_s)},
    }


def build_graph(instance: Instance) -> Graph:
    """Return the graph of an instance, with the node and edge types of SCHEMA."""
    arrays, heft, fluid = arrays_of(instance), heft_of(instance), relaxation_of(instance)
    objective = policy_objective_of(instance)
    # `may_wait` holds only under a deadline, and `limit_s` is the limit on the makespan.
    span_s = objective.limit_s if objective.may_wait else fluid.makespan_s
    nodes = {
        "task": _task_nodes(arrays, fluid),
        "vm": _vm_nodes(arrays, fluid),
        "host": _host_nodes(arrays, fluid, span_s),
    }
    precedes = _precedence_edges(arrays, heft, fluid)
    suits = _suitable_vm_edges(arrays, heft, fluid)
    on_host = _host_edges(arrays, fluid)
    edges = {
        _PRECEDES: precedes,
        _FOLLOWS: precedes.reversed(),
        ("task", "suits", "vm"): suits,
        ("vm", "suits", "task"): suits.reversed(),
        ("vm", "on", "host"): on_host,
        ("host", "runs", "vm"): on_host.reversed(),
    }
    return Graph(nodes, edges, dag_attributes(arrays, heft))
