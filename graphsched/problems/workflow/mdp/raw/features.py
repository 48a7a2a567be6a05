"""The raw features of the two workflow decisions: which ready task, and then which VM for it.

Each is the immediate result of a candidate, alone or against the best of its decision. Unless a feature says
otherwise, its times are in units of the mean task duration. The span is HEFT's makespan, the objective's own
scale of time. A carbon rate is the carbon (or energy) of a unit of work, over the mean in HEFT's schedule. A
cost is in units of one task's share of the objective. Every feature is squashed into (-2, 2), and the
constant factors before that only bring the features to a similar spread.

A task is ready once all its parents are placed. A `RawEpisode` has its instance's `arrays`, its partial
schedule (`state`), one record of running totals (`progress[0]`), and the features' units (`scales`), in which
`unit_s` is the mean task duration and `span_s` the span.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.core.features import Features
from graphsched.core.numeric import squash
from graphsched.problems.workflow.mdp.intensity import mean_intensity
from graphsched.problems.workflow.mdp.raw.episode import RawEpisode
from graphsched.problems.workflow.mdp.resources import idle_before_s
from graphsched.problems.workflow.mdp.state import (
    demand_of,
    earliest_start_s,
    ready_on_best_host_s,
    ready_on_host_s,
)

LONGEST_TIME = 1e12
"""Times that are not squashed are cut off here, in mean durations, so that their sums fit in a float32."""
_DURATION_PADDING = 0.05
"""Added to a task's own duration, in mean durations, so that one of no work can be divided by."""


class _ReadyTaskFeatures(NamedTuple):
    ready_after_first: float
    """How much later its inputs are ready than those of the earliest ready task."""
    ready_after_first_in_span: float
    """The same, over the span."""
    ready_after_makespan: float
    """When its inputs are ready, minus the makespan so far."""


class _DecisionFeatures(NamedTuple):
    work_done: float
    """The share of all the work that is placed."""
    makespan_in_span: float
    """The makespan so far, over the span."""
    ready_tasks_per_vm: float
    """The number of ready tasks over how many tasks the VMs can run at once."""


class _VmOptionFeatures(NamedTuple):
    duration: float
    """The task's duration on the VM."""
    end_in_span: float
    """When it would end, over the span."""
    carbon_rate: float
    """The carbon rate while it would run."""
    start_after_best: float
    """How much later it starts than on the VM where it starts first."""
    end_after_best_in_span: float
    """How much later it ends than on the VM where it ends first, over the span."""
    end_after_best: float
    """The same in mean durations."""
    end_after_makespan: float
    """Its end minus the makespan so far."""
    idle_before: float
    """How long the cores that it takes would stand idle before it, on average."""
    objective_rise_over_best: float
    """How much more it raises the objective so far than on the VM where that rises least."""
    cost_over_best: float
    """The cost of its carbon and its end time, less the least on any VM."""
    carbon_cost_over_best: float
    """The cost of its carbon, less the least on any VM."""
    end_after_best_in_own: float
    """`end_after_best` over the task's own mean duration. Work is heavy-tailed, so both units matter."""
    end_after_makespan_in_own: float
    """`end_after_makespan` over the task's own mean duration."""
    idle_before_in_own: float
    """`idle_before` over the task's own mean duration."""
    objective_rise_in_own: float
    """`objective_rise_over_best` over the task's own mean duration."""
    cost_in_own: float
    """`cost_over_best` over the task's own mean duration."""
    carbon_rate_over_best: float
    """Its carbon rate less the least on any VM, times the weight of carbon."""


class _ChildEdgeFeatures(NamedTuple):
    transfer: float
    """How long the task's data takes to reach this child on another host."""
    transfer_in_own: float
    """The same over the task's own mean duration."""
    end_after_inputs_here: float
    """The task's end, minus when the child's other placed inputs would be on this host."""
    transfer_end_after_inputs: float
    """When its data would be on another host, minus when the other inputs would be on their best one."""
    inputs_delay_here: float
    """How much later the child's other placed inputs would be on this host than on their best one."""
    is_last_input: float
    """1 if the child waits for no other parent."""


READY_TASK_FEATURES = Features.of_fields(_ReadyTaskFeatures, "raw")
CONTEXT_FEATURES = Features.of_fields(_DecisionFeatures, "raw")
VM_OPTION_FEATURES = Features.of_fields(_VmOptionFeatures, "raw")
CHILD_EDGE_FEATURES = Features.of_fields(_ChildEdgeFeatures, "raw")

START_S, END_S, IDLE_S, CARBON_RATE = range(4)
"""The columns of an array of outcomes, which has a row for each VM that fits the chosen task."""


@inline
def _write_squashed(row: np.ndarray, group: tuple[float, ...]) -> None:
    for column in range(len(group)):
        row[column] = 2 * squash(group[column], 1.0)


@hot
def write_context(episode: RawEpisode, row: np.ndarray) -> None:
    """Write the features that all candidates of the episode's decision share."""
    # `ready_count` is the number of ready tasks, and `slots` how many tasks the VMs can run at once.
    progress = episode.progress[0]
    group = _DecisionFeatures(
        work_done=2 * progress.work_done,
        makespan_in_span=progress.makespan_s / episode.scales.span_s,
        ready_tasks_per_vm=progress.ready_count / episode.arrays.slots,
    )
    _write_squashed(row, group)


@hot
def write_ready_tasks(
    episode: RawEpisode, nodes: np.ndarray, features: np.ndarray, clock: np.ndarray
) -> None:
    """Fill a row of each array for every ready task. Its `clock` is when its inputs are ready."""
    scales, first_ready_s = episode.scales, np.inf
    # `episode.ready` has room for all tasks, and begins with the ready ones. `ready_on_best_host_s` is the
    # soonest that a task has arrived and has its placed parents' data on any host; `ready_on_host_s` is that
    # on a given one.
    for row in range(len(nodes)):
        first_ready_s = min(first_ready_s, ready_on_best_host_s(episode.state, episode.ready[row]))
    for row in range(len(nodes)):
        nodes[row, 0] = episode.ready[row]
        ready_s = ready_on_best_host_s(episode.state, episode.ready[row])
        clock[row] = min((ready_s - first_ready_s) / scales.unit_s, LONGEST_TIME)
        group = _ReadyTaskFeatures(
            ready_after_first=(ready_s - first_ready_s) / scales.unit_s,
            ready_after_first_in_span=4 * (ready_s - first_ready_s) / scales.span_s,
            ready_after_makespan=(ready_s - episode.progress[0].makespan_s) / scales.unit_s,
        )
        _write_squashed(features[row], group)


@hot
def write_outcomes(episode: RawEpisode, nodes: np.ndarray, outcomes: np.ndarray) -> None:
    """Fill a row for every VM that fits the chosen task, which would take the first room that holds it."""
    # `chosen_task` is the task that waits for its VM.
    arrays, state, task, row = episode.arrays, episode.state, episode.progress[0].chosen_task, 0
    for vm in range(len(arrays.host)):
        duration_s, host = arrays.duration_s[task, vm], arrays.host[vm]
        if duration_s == np.inf:  # The task does not fit the VM.
            continue
        start_s = earliest_start_s(arrays, state, task, vm)
        # The host's mean footprint per kWh while the task runs.
        intensity = mean_intensity(arrays.curves, host, start_s, start_s + duration_s)
        nodes[row, 0], nodes[row, 1] = task, vm
        outcomes[row, START_S], outcomes[row, END_S] = start_s, start_s + duration_s
        outcomes[row, IDLE_S] = idle_before_s(state.profiles, vm, demand_of(arrays, task, vm), start_s)
        # `kwh_per_mi` is the energy of a unit of work, and `per_footprint_rate` divides by HEFT's mean.
        outcomes[row, CARBON_RATE] = arrays.kwh_per_mi[host] * intensity * episode.scales.per_footprint_rate
        row += 1


@hot
def write_vm_options(
    episode: RawEpisode, outcomes: np.ndarray, features: np.ndarray, clock: np.ndarray
) -> None:
    """Fill a row of `features` and `clock` for each row of `outcomes`. The clock is the task's end."""
    scales, progress = episode.scales, episode.progress[0]
    task, makespan_s, unit_s = progress.chosen_task, progress.makespan_s, scales.unit_s
    # The task's work over the mean of all tasks.
    work_in_tasks = episode.arrays.work_mi[task] / scales.total_work_mi * len(episode.ready)
    # `carbon_weight` is the footprint's weight in the objective, and `time_cost_per_s` the cost of a second
    # of makespan.
    cost_per_rate, cost_per_s = scales.carbon_weight * work_in_tasks, scales.time_cost_per_s
    best_start_s = best_end_s = best_rate = best_rise = best_cost = np.inf
    for row in range(len(outcomes)):
        end_s, rate = outcomes[row, END_S], outcomes[row, CARBON_RATE]
        best_start_s, best_end_s = min(best_start_s, outcomes[row, START_S]), min(best_end_s, end_s)
        best_rate = min(best_rate, rate)
        best_rise = min(best_rise, cost_per_rate * rate + cost_per_s * max(end_s, makespan_s))
        best_cost = min(best_cost, cost_per_rate * rate + cost_per_s * end_s)

    # `mean_duration_s` [tasks] is the mean over the VMs that fit each task.
    own_duration = scales.mean_duration_s[task] / unit_s + _DURATION_PADDING
    for row in range(len(outcomes)):
        start_s, end_s, rate = outcomes[row, START_S], outcomes[row, END_S], outcomes[row, CARBON_RATE]
        after_best, after_makespan = (end_s - best_end_s) / unit_s, (end_s - makespan_s) / unit_s
        idle = outcomes[row, IDLE_S] / unit_s
        rise = cost_per_rate * rate + cost_per_s * max(end_s, makespan_s) - best_rise
        cost = cost_per_rate * rate + cost_per_s * end_s - best_cost
        clock[row] = min(after_best, LONGEST_TIME)
        group = _VmOptionFeatures(
            duration=(end_s - start_s) / unit_s,
            end_in_span=2 * end_s / scales.span_s,
            carbon_rate=2 * rate,
            start_after_best=(start_s - best_start_s) / unit_s,
            end_after_best_in_span=4 * (end_s - best_end_s) / scales.span_s,
            end_after_best=after_best,
            end_after_makespan=after_makespan,
            idle_before=idle,
            objective_rise_over_best=rise,
            cost_over_best=cost,
            carbon_cost_over_best=2 * cost_per_rate * (rate - best_rate),
            end_after_best_in_own=after_best / own_duration,
            end_after_makespan_in_own=after_makespan / own_duration,
            idle_before_in_own=idle / own_duration,
            objective_rise_in_own=rise / own_duration,
            cost_in_own=cost / own_duration,
            carbon_rate_over_best=4 * scales.carbon_weight * (rate - best_rate),
        )
        _write_squashed(features[row], group)


@inline
def write_child_edge(episode: RawEpisode, edge: int, vm: int, end_s: float, row: np.ndarray) -> None:
    """Write what the chosen task, ending on `vm` at `end_s`, does to the child along one outgoing edge."""
    arrays, scales = episode.arrays, episode.scales
    # `children` holds each edge's child `task`, and the time that its data takes between two hosts.
    child, transfer_s = arrays.children.task[edge], arrays.children.transfer_s[edge]
    here_s = ready_on_host_s(episode.state, child, arrays.host[vm])
    best_s = ready_on_best_host_s(episode.state, child)
    own_s = scales.mean_duration_s[episode.progress[0].chosen_task] + _DURATION_PADDING * scales.unit_s
    # `unplaced_parents` counts each task's parents that are not placed, the chosen task among them.
    is_last_input = 1.0 if episode.unplaced_parents[child] == 1 else 0.0
    group = _ChildEdgeFeatures(
        transfer=2 * transfer_s / scales.unit_s,
        transfer_in_own=2 * transfer_s / own_s,
        end_after_inputs_here=(end_s - here_s) / scales.unit_s,
        transfer_end_after_inputs=(end_s + transfer_s - best_s) / scales.unit_s,
        inputs_delay_here=2 * (here_s - best_s) / scales.unit_s,
        is_last_input=is_last_input,
    )
    _write_squashed(row, group)
