"""The live features of a workflow decision as a whole: its context, the critic's features and the nodes'.

Every feature is a ratio, squashed into [-1, 1]. The constant factors only bring the features to a similar
spread. Each group is a named tuple whose fields are in column order.

The scales come from the fluid relaxation, which estimates a good schedule. Work is a share of all the work,
and a cost is in units of the objective. `episode.progress[0]` holds the running totals, with four views of
the makespan: that of the placed tasks, a lower bound on the final one, a projection from the placed tasks,
and the estimate, which starts from the most urgent unplaced task. The exact reward is the fall in the
expected objective, and `objective_charged` is minus the sum of those rewards so far.

`write_features` copies a group into a row, from a given column on, and `squash_row` squashes a row in place.
A limit on the makespan counts as at most DISTANT_LIMIT times the relaxation's makespan. In the partial
schedule `episode.state`, an unplaced task's `timing.vm` is -1, `ready_s[task, ON_OTHER_HOSTS]` is when its
inputs can be on any host, and `booked_until_s` is when a VM's cores are free, on average. The `slots` are
how many tasks of the mean number of cores the VMs can run at once: without cores, the number of VMs.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import inline
from graphsched.core.features import Features
from graphsched.core.numeric import write_features
from graphsched.problems.workflow.mdp.episode import Episode
from graphsched.problems.workflow.mdp.features import DISTANT_LIMIT, squash_row
from graphsched.problems.workflow.mdp.objective import objective_value
from graphsched.problems.workflow.mdp.resources import booked_until_s
from graphsched.problems.workflow.mdp.state import ON_OTHER_HOSTS


class _ContextFeatures(NamedTuple):
    """What all candidates of a decision share. Times are relative to the relaxation's makespan."""

    carbon_weight: float
    """The weight of carbon in the objective."""
    time_cost_share: float
    """The cost of the relaxation's makespan at its price of time, over its objective."""
    may_wait: float
    """1 if a deadline lets tasks wait for a cleaner hour."""
    append_only: float
    """1 if tasks may not fill idle gaps."""
    work_done: float
    """The share of all the work that is placed."""
    ready_tasks_per_vm: float
    """The number of unplaced tasks whose parents are all placed, over the slots."""
    unplaced_tasks_per_vm: float
    """The number of unplaced tasks over the slots."""
    estimate_over_relaxation: float
    """The makespan estimate minus the relaxation's makespan."""
    projection_over_estimate: float
    """The projected makespan minus the estimate."""
    limit_slack: float
    """The limit on the makespan minus the estimate."""


class _CriticFeatures(NamedTuple):
    """The global features that only the critic sees. Times are turned into their cost in the objective."""

    objective_uncharged: float
    """The expected objective, minus the part that the exact rewards have already charged."""
    carbon_cost_left: float
    """The relaxation's estimate for the unplaced tasks."""
    marginal_carbon_cost_left: float
    """The unplaced work's carbon cost on the dirtiest host and hour that the relaxation needs."""
    unplaced_share: float
    """The share of the tasks that are not yet placed."""
    estimate_over_bound: float
    """The makespan estimate minus the lower bound."""
    estimate_over_placed: float
    """The makespan estimate minus the latest end of a placed task."""
    projection_over_estimate: float
    """The projected makespan minus the estimate."""
    serial_time_left: float
    """How long the unplaced tasks would take one after another."""


class _LiveTaskFeatures(NamedTuple):
    """What a refresh of the encoder sees of a task. Times are relative to the relaxation's makespan."""

    is_placed: float
    """1 if it is placed."""
    is_ready: float
    """1 if it is not placed but all its parents are."""
    relative_time: float
    """Its end or, until it is placed, when its data can be on any host; minus the latest end so far."""


class _LiveVmFeatures(NamedTuple):
    """What a refresh of the encoder sees of a VM. Times are relative to the relaxation's makespan."""

    relative_end: float
    """The mean end of its cores' last tasks, minus the latest end of any task."""


# Every feature is of the expert tier, except those that `raw` names.
CONTEXT_FEATURES = Features.of_fields(
    _ContextFeatures,
    "expert",
    raw=(
        "carbon_weight",
        "may_wait",
        "append_only",
        "work_done",
        "ready_tasks_per_vm",
        "unplaced_tasks_per_vm",
    ),
)
LIVE_NODE_FEATURES = {
    "task": Features.of_fields(_LiveTaskFeatures, "expert", raw=("is_placed", "is_ready")),
    "vm": Features.of_fields(_LiveVmFeatures, "expert"),
}
# Kernels need plain integers.
CONTEXT_FEATURE_COUNT = int(CONTEXT_FEATURES)
CRITIC_FEATURE_COUNT = len(_CriticFeatures._fields)


@inline
def expected_objective(episode: Episode) -> float:
    """Estimate the episode's final objective. The exact reward is the fall in this estimate."""
    progress = episode.progress[0]
    # `footprint` is that of the placed tasks, and `carbon_cost_left` the estimated cost of the others'.
    without_carbon_left = objective_value(episode.objective, progress.makespan_estimate_s, progress.footprint)
    return without_carbon_left + progress.carbon_cost_left


@inline
def write_decision_features(episode: Episode, context_row: np.ndarray, critic_row: np.ndarray) -> None:
    """Fill the pending decision's float32 rows of context features and of the critic's features."""
    # `cost_per_s` and `cost_per_footprint` are the objective's factors on the makespan and the footprint. The
    # second times HEFT's footprint is the weight of carbon. `time_price` is the relaxation's cost of a
    # second. `arrays.insertion` says whether tasks may fill idle gaps.
    progress, fluid, objective = episode.progress[0], episode.fluid, episode.objective
    tasks, slots = len(episode.arrays.work_mi), episode.arrays.slots
    estimate_s, per_makespan_s = progress.makespan_estimate_s, 10 / fluid.makespan_s
    limit_s = min(objective.limit_s, DISTANT_LIMIT * fluid.makespan_s)
    context = _ContextFeatures(
        carbon_weight=2 * objective.cost_per_footprint * episode.heft.footprint,
        time_cost_share=2 * fluid.time_price * fluid.makespan_s / fluid.objective,
        may_wait=1.0 * objective.may_wait,
        append_only=1.0 * (not episode.arrays.insertion),
        work_done=2 * progress.work_done,
        ready_tasks_per_vm=progress.ready_count / slots,
        unplaced_tasks_per_vm=0.2 * (tasks - progress.placed_count) / slots,
        estimate_over_relaxation=(estimate_s - fluid.makespan_s) * per_makespan_s,
        projection_over_estimate=(progress.projected_makespan_s - estimate_s) * per_makespan_s,
        limit_slack=0.3 * (limit_s - estimate_s) * per_makespan_s,
    )
    critic = _CriticFeatures(
        objective_uncharged=expected_objective(episode) - progress.objective_charged,
        carbon_cost_left=3 * progress.carbon_cost_left,
        marginal_carbon_cost_left=3 * (1 - progress.work_done) * fluid.marginal_carbon_rate,
        unplaced_share=2 * (1 - progress.placed_count / tasks),
        estimate_over_bound=5 * objective.cost_per_s * (estimate_s - progress.makespan_bound_s),
        estimate_over_placed=3 * objective.cost_per_s * (estimate_s - progress.makespan_s),
        projection_over_estimate=5 * objective.cost_per_s * (progress.projected_makespan_s - estimate_s),
        serial_time_left=objective.cost_per_s * progress.serial_left_s,
    )
    write_features(context_row, 0, context)
    write_features(critic_row, 0, critic)
    squash_row(context_row)
    squash_row(critic_row)


@inline
def write_live_node_features(episode: Episode, task_rows: np.ndarray, vm_rows: np.ndarray) -> None:
    """Fill the float32 [tasks, features] and [VMs, features] arrays that a refresh of the encoder reads."""
    state, latest_end_s = episode.state, episode.progress[0].makespan_s
    per_makespan_s = 4 / episode.fluid.makespan_s
    for task in range(len(task_rows)):
        is_placed = state.timing.vm[task] >= 0
        time_s = state.timing.end_s[task] if is_placed else state.ready_s[task, ON_OTHER_HOSTS]
        # `unplaced_parents` counts each task's parents that are not yet placed.
        task_features = _LiveTaskFeatures(
            is_placed=1.0 * is_placed,
            is_ready=1.0 * (not is_placed and episode.unplaced_parents[task] == 0),
            relative_time=(time_s - latest_end_s) * per_makespan_s,
        )
        write_features(task_rows[task], 0, task_features)
        squash_row(task_rows[task])
    for vm in range(len(vm_rows)):
        free_s = booked_until_s(state.profiles, vm, 0.0)
        vm_features = _LiveVmFeatures(relative_end=(free_s - latest_end_s) * per_makespan_s)
        write_features(vm_rows[vm], 0, vm_features)
        squash_row(vm_rows[vm])
