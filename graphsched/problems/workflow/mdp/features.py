"""The live features of a workflow candidate, which is a task on a VM at a start time.

Every feature is a ratio, squashed into [-1, 1], so that it means the same at any size. The constant factors
only bring the features to a similar spread. Each group is a named tuple whose fields are in column order. A
change of meaning here, in `relaxation/`, `decision_features.py` or `graph.py` needs a new `Schema.version`.

Most features compare the candidate with the fluid relaxation (`fluid`), which estimates a good schedule:

- Work is a share of all the work, and a cost is in units of the objective. A second costs the time price.
- A task's length is the work of one of its cores, and a VM's speed is that of one core.
- A carbon rate is the carbon cost of a unit of work. A cost rate includes the cost of its time as well.
- A task's phase is the work that should be done by the time it ends, and its tail is the time after that.
- Its critical child is the one through which its longest path leads. `critical_child_edge` is -1 without one.
- An optimistic cost is that of the costliest path after a task, if no task ever waited for a VM.

A regret is a candidate's value minus the least among the candidates of the same task. Times are measured in
the task's typical duration, unless a name ends in `of_makespan`. `episode.progress[0]` has four makespans: of
the placed tasks, a lower bound, a projection from their tails, and the estimate, from the most urgent task.
`ready_on_host_s` is when a task's inputs can be on a host, and `state.profiles` has what the VMs have free.
"""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import inline
from graphsched.core.features import Features
from graphsched.core.numeric import write_features
from graphsched.problems.workflow.mdp.episode import CLEANEST_BLOCK, CLEANEST_FOR_TASK, Episode
from graphsched.problems.workflow.mdp.resources import booked_until_s, idle_before_s, last_end_s
from graphsched.problems.workflow.mdp.state import demand_of, ready_on_best_host_s, ready_on_host_s

DURATION_PADDING = 0.2
"""A task's typical duration is that of its length plus this share of a mean task's, so it is never 0."""
_COST_PADDING = 0.02
"""The same for a task's typical cost."""
DISTANT_LIMIT = 1e3
"""A limit on the makespan, even an infinite one, counts as at most this many estimated makespans."""


class _TaskFeatures(NamedTuple):
    """What all candidates of one task share."""

    rank_deficit: float
    """The HEFT rank of the most urgent unplaced task, minus this task's."""
    is_most_urgent: float
    """1 if no other task with candidates comes before it in HEFT's order."""
    relative_work: float
    """Its work over a mean task's."""
    phase_slack: float
    """The end of its phase minus its earliest end."""
    parallelism: float
    """The cores of the other tasks that run beside it in the relaxation, over those of all VMs."""
    path_slack: float
    """How far it is off the critical path, as a share of that path."""
    ineligible_share: float
    """The share of the relaxation's load that is on VMs that it does not fit."""
    tail_of_makespan: float
    """Its tail over the relaxation's makespan."""
    critical_transfer: float
    """The transfer time to its critical child, or 0 if it has no child."""
    transfer_share_of_tail: float
    """What transfers could add to its tail, over that tail."""
    share_of_work_left: float
    """Its length over the unplaced work for each core of the cluster."""


class _CostFeatures(NamedTuple):
    """What the candidate costs."""

    rate_over_phase_carbon: float
    """Its carbon rate minus that of its phase."""
    rate_over_phase_cost: float
    """Its carbon rate minus the cost rate of its phase."""
    rate_over_marginal: float
    """Its carbon rate minus that of the dirtiest host and hour that the relaxation needs."""
    rate_over_vm_mean: float
    """Its carbon rate minus the VM's mean. It is negative in the VM's cleaner hours."""
    carbon_regret: float
    """The regret of its carbon: how far that is above the least of the task's candidates."""
    regret_with_later_work: float
    """The regret of its carbon plus that of the work that follows it."""
    regret_with_end: float
    """The regret of its carbon plus the cost of the time up to its end."""
    regret_with_lateness: float
    """The regret of its carbon plus the cost of the time by which it ends after it is due."""
    host_serial_premium: float
    """How much more a chain of tasks costs on its host than on the best host, as a share."""
    host_path_premium: float
    """The optimistic cost of the path after the task on this host, minus that on the best host."""
    regret_with_path: float
    """The regret of its carbon, the time up to its end and the optimistic cost of the path after it."""
    regret_with_lookahead: float
    """The regret of its carbon plus the cost of the best placement left to its critical child."""
    lookahead_regret: float
    """The regret of the cost of its critical child's best placement, turned into time at the time price."""


class _TimeFeatures(NamedTuple):
    """When the candidate ends, and what that means for the makespan."""

    duration: float
    """Its duration on the VM, over its duration at the VMs' mean speed."""
    end_regret: float
    """Its end minus the earliest end of the task's candidates."""
    end_after_phase: float
    """Its end minus the end of its phase."""
    end_after_phase_of_makespan: float
    """Its end minus the end of its phase, over the relaxation's makespan."""
    end_after_due: float
    """Its end minus the latest that neither outlasts its phase nor lengthens the projected schedule."""
    end_after_placed: float
    """Its end minus the latest end of a placed task."""
    bound_overrun: float
    """Its end plus its least possible tail, minus the lower bound on the makespan."""
    estimate_overrun_of_makespan: float
    """Its end plus its tail, minus the makespan estimate."""
    limit_overrun_of_makespan: float
    """Its end plus its tail, minus the limit on the makespan."""
    child_ready_regret: float
    """The regret of the time at which the critical child would be ready on its best host."""
    child_wait_on_host: float
    """How much later the critical child would be ready on this host than on its best."""


class _VmFeatures(NamedTuple):
    """The candidate's VM, and its place among that VM's tasks."""

    relative_speed: float
    """The VM's speed over the fastest VM's."""
    scarcity: float
    """How much the VM is needed by tasks that fit few others."""
    utilisation: float
    """The share of the makespan in which the relaxation keeps the VM's cores busy."""
    idle_before: float
    """How long the cores that it takes would stand idle before it, on average."""
    insertion_depth: float
    """How long after its start the VM's cores are booked, on average. It is negative if all are idle."""
    transfer_wait: float
    """How much later the task is ready on this host than on its best."""
    wait_share: float
    """How long it waits for a cleaner hour, over the limit on the makespan."""
    is_cleanest_for_task: float
    """1 if the start is the one of least carbon for the task alone."""
    is_cleanest_block: float
    """1 if the start is the one of least carbon for all remaining work, run without a break."""


# Every feature is of the expert tier, except those that `raw` names.
_GROUPS = (
    Features.of_fields(_TaskFeatures, "expert", raw=("relative_work", "share_of_work_left")),
    Features.of_fields(_CostFeatures, "expert"),
    Features.of_fields(_TimeFeatures, "expert", raw=("duration", "end_regret", "end_after_placed")),
    Features.of_fields(
        _VmFeatures, "expert", raw=("relative_speed", "idle_before", "insertion_depth", "wait_share")
    ),
)
CANDIDATE_FEATURES = Features.join(*_GROUPS)
# Kernels need plain integers: the column at which each later group begins, and the width of a row.
_COST_COLUMN, _TIME_COLUMN, _VM_COLUMN, CANDIDATE_FEATURE_COUNT = accumulate(map(int, _GROUPS))


class _Scales(NamedTuple):
    """What the candidates of one task are measured against."""

    per_objective: float
    """1 / the relaxation's objective."""
    per_task_cost: float
    """1 / the task's typical cost, which is its share of that objective."""
    per_task_s: float
    """1 / the task's typical duration, at the mean speed of the VMs."""
    per_makespan_s: float
    """10 / the relaxation's makespan."""
    phase_end_s: float
    due_s: float
    """The latest end that neither outlasts the phase nor lengthens the schedule that placed tasks imply."""
    limit_s: float
    """The limit on the makespan, made finite and positive."""
    top_speed: float
    least_serial_cost_rate: float
    """The cost rate of a chain of tasks on the best host."""
    least_path_cost: float
    """The optimistic cost of the path after the task on the best host."""


class _Criteria(NamedTuple):
    """The values of a candidate from which the regrets of the same names are taken."""

    end_s: float
    child_ready_s: float
    carbon: float
    with_later_work: float
    with_end: float
    with_lateness: float
    with_path: float
    with_lookahead: float
    lookahead: float


@inline
def squash_row(row: np.ndarray) -> None:
    """Squash a float32 row in place, with a limit of 1.

    This is `core.numeric.squash` rearranged as 1 - 1 / (1 + |x|), because a ratio can overflow float32 here,
    and that function would turn infinity into NaN.
    """
    one = np.float32(1)
    for column in range(len(row)):
        row[column] = math.copysign(one - one / (one + abs(row[column])), row[column])


@inline
def _child_ready_s(episode: Episode, candidate: np.record) -> tuple[float, float]:
    """Return when the critical child would be ready on the candidate's host, and on its best host."""
    # For each edge, `children` has the child (`task`) and the time that its data takes between two hosts.
    children, edge = episode.arrays.children, episode.fluid.tasks.critical_child_edge[candidate.task]
    if edge < 0:
        return candidate.end_s, candidate.end_s
    # `arrays.host` is each VM's host, and `episode.state` the partial schedule.
    child, host = children.task[edge], episode.arrays.host[candidate.vm]
    here_s = max(candidate.end_s, ready_on_host_s(episode.state, child, host))
    moved_s = max(candidate.end_s + children.transfer_s[edge], ready_on_best_host_s(episode.state, child))
    return here_s, min(here_s, moved_s)


@inline
def _scales(episode: Episode, task: int, phase_end_s: float) -> _Scales:
    # `fluid.speed` [VMs] is work a second, and `objective.limit_s` the limit on the makespan.
    fluid, progress = episode.fluid, episode.progress[0]
    work, tail_s, task_count = fluid.tasks.work_share[task], fluid.tasks.tail_s[task], len(fluid.tasks.tail_s)
    typical_length = fluid.tasks.length[task] + DURATION_PADDING * fluid.mean_length
    return _Scales(
        per_objective=1 / fluid.objective,
        per_task_cost=1 / fluid.objective / (work + _COST_PADDING / task_count),
        per_task_s=sum(fluid.speed) / len(fluid.speed) / typical_length,
        per_makespan_s=10 / fluid.makespan_s,
        phase_end_s=phase_end_s,
        due_s=max(phase_end_s, progress.projected_makespan_s - tail_s, progress.makespan_bound_s - tail_s),
        limit_s=min(max(episode.objective.limit_s, 1e-9), DISTANT_LIMIT * fluid.makespan_s),
        top_speed=max(fluid.speed),
        least_serial_cost_rate=min(fluid.serial_cost_rate),
        least_path_cost=min(fluid.optimistic_cost[task]),
    )


@inline
def _criteria(episode: Episode, candidate: np.record, due_s: float) -> _Criteria:
    # A candidate has the cost of its own carbon; the least estimated one of the work after it, which is 0
    # without a deadline; and `lookahead_cost`, that of its critical child's best placement after it.
    carbon, time_price = candidate.carbon_cost, episode.fluid.time_price
    path_cost = episode.fluid.optimistic_cost[candidate.task, episode.arrays.host[candidate.vm]]
    return _Criteria(
        end_s=candidate.end_s,
        child_ready_s=_child_ready_s(episode, candidate)[1],
        carbon=carbon,
        with_later_work=carbon + candidate.later_carbon_cost,
        with_end=carbon + time_price * candidate.end_s,
        with_lateness=carbon + time_price * max(candidate.end_s - due_s, 0.0),
        with_path=carbon + time_price * candidate.end_s + path_cost,
        with_lookahead=carbon + candidate.lookahead_cost,
        lookahead=candidate.lookahead_cost,
    )


@inline
def _least_of_each(one: _Criteria, other: _Criteria) -> _Criteria:
    return _Criteria(
        end_s=min(one.end_s, other.end_s),
        child_ready_s=min(one.child_ready_s, other.child_ready_s),
        carbon=min(one.carbon, other.carbon),
        with_later_work=min(one.with_later_work, other.with_later_work),
        with_end=min(one.with_end, other.with_end),
        with_lateness=min(one.with_lateness, other.with_lateness),
        with_path=min(one.with_path, other.with_path),
        with_lookahead=min(one.with_lookahead, other.with_lookahead),
        lookahead=min(one.lookahead, other.lookahead),
    )


_UNBOUNDED = _Criteria(*[math.inf] * len(_Criteria._fields))


@inline
def _task_features(episode: Episode, first_candidate: int, scales: _Scales, best: _Criteria) -> _TaskFeatures:
    # `heft.order` lists the tasks by falling rank, and `first_unplaced` is a position in it. `work_done` is
    # the work of the placed tasks. The other borrowed fields are explained by the features that they fill.
    heft, tasks, progress = episode.heft, episode.fluid.tasks, episode.progress[0]
    task, all_cores = episode.candidates[first_candidate].task, sum(episode.arrays.vm_cores)
    work, edge = tasks.work_share[task], tasks.critical_child_edge[task]
    return _TaskFeatures(
        rank_deficit=(heft.rank_s[heft.order[progress.first_unplaced]] - heft.rank_s[task])
        * scales.per_task_s,
        is_most_urgent=1.0 * (first_candidate == 0),
        relative_work=work * len(tasks.work_share),
        phase_slack=0.5 * (scales.phase_end_s - best.end_s) * scales.per_task_s,
        parallelism=(tasks.parallelism[task] - episode.arrays.cores[task]) / all_cores,
        path_slack=5 * tasks.slack[task],
        ineligible_share=2 * tasks.ineligible_share[task],
        tail_of_makespan=0.3 * tasks.tail_s[task] * scales.per_makespan_s,
        critical_transfer=episode.arrays.children.transfer_s[edge] * scales.per_task_s if edge >= 0 else 0.0,
        transfer_share_of_tail=tasks.transfer_tail_s[task] / (tasks.tail_s[task] + 1 / scales.per_task_s),
        share_of_work_left=tasks.length[task] / max(1 - progress.work_done, 1e-9) * all_cores,
    )


@inline
def _cost_features(
    episode: Episode, candidate: np.record, scales: _Scales, own: _Criteria, best: _Criteria
) -> _CostFeatures:
    fluid, task, host = episode.fluid, candidate.task, episode.arrays.host[candidate.vm]
    # `fluid.carbon_rate` is each VM's mean over time, and `fluid.tasks.carbon_rate` that of a task's phase.
    work, vm_mean_rate = fluid.tasks.work_share[task], fluid.carbon_rate[candidate.vm]
    rate = candidate.carbon_cost / work if work > 1e-12 else vm_mean_rate
    least_serial = scales.least_serial_cost_rate
    return _CostFeatures(
        rate_over_phase_carbon=2 * (rate - fluid.tasks.carbon_rate[task]) * scales.per_objective,
        rate_over_phase_cost=3 * (rate - fluid.tasks.cost_rate[task]) * scales.per_objective,
        rate_over_marginal=3 * (rate - fluid.marginal_carbon_rate) * scales.per_objective,
        rate_over_vm_mean=5 * (rate - vm_mean_rate) * scales.per_objective,
        carbon_regret=5 * (own.carbon - best.carbon) * scales.per_task_cost,
        regret_with_later_work=20 * (own.with_later_work - best.with_later_work) * scales.per_task_cost,
        regret_with_end=2 * (own.with_end - best.with_end) * scales.per_task_cost,
        regret_with_lateness=5 * (own.with_lateness - best.with_lateness) * scales.per_task_cost,
        host_serial_premium=3 * (fluid.serial_cost_rate[host] - least_serial) / least_serial,
        host_path_premium=(fluid.optimistic_cost[task, host] - scales.least_path_cost) * scales.per_task_cost,
        regret_with_path=(own.with_path - best.with_path) * scales.per_task_cost,
        regret_with_lookahead=(own.with_lookahead - best.with_lookahead) * scales.per_task_cost,
        lookahead_regret=(own.lookahead - best.lookahead) / fluid.time_price * scales.per_task_s,
    )


@inline
def _time_features(episode: Episode, candidate: np.record, scales: _Scales, best: _Criteria) -> _TimeFeatures:
    tasks, progress, task, end_s = episode.fluid.tasks, episode.progress[0], candidate.task, candidate.end_s
    child_here_s, child_ready_s = _child_ready_s(episode, candidate)
    tail_end_s = end_s + tasks.tail_s[task]
    return _TimeFeatures(
        duration=episode.arrays.duration_s[task, candidate.vm] * scales.per_task_s,
        end_regret=(end_s - best.end_s) * scales.per_task_s,
        end_after_phase=2 * (end_s - scales.phase_end_s) * scales.per_task_s,
        end_after_phase_of_makespan=(end_s - scales.phase_end_s) * scales.per_makespan_s,
        end_after_due=(end_s - scales.due_s) * scales.per_task_s,
        end_after_placed=(end_s - progress.makespan_s) * scales.per_task_s,
        bound_overrun=(end_s + tasks.least_tail_s[task] - progress.makespan_bound_s) * scales.per_task_s,
        estimate_overrun_of_makespan=(tail_end_s - progress.makespan_estimate_s) * scales.per_makespan_s,
        limit_overrun_of_makespan=(tail_end_s - scales.limit_s) * scales.per_makespan_s,
        child_ready_regret=(child_ready_s - best.child_ready_s) * scales.per_task_s,
        child_wait_on_host=(child_here_s - child_ready_s) * scales.per_task_s,
    )


@inline
def _vm_features(episode: Episode, candidate: np.record, scales: _Scales) -> _VmFeatures:
    arrays, fluid, state = episode.arrays, episode.fluid, episode.state
    task, vm = candidate.task, candidate.vm
    # `load_share` is the work that the relaxation gives a VM. `wait_s` is how much later the candidate starts
    # than it could on its VM, and `start_kind` names the rule that chose its start.
    idle_s = idle_before_s(state.profiles, vm, demand_of(arrays, task, vm), candidate.start_s)
    booked_s = booked_until_s(state.profiles, vm, candidate.start_s) - candidate.start_s
    if booked_s == 0:
        booked_s = last_end_s(state.profiles, vm) - candidate.start_s
    transfer_wait_s = ready_on_host_s(state, task, arrays.host[vm]) - ready_on_best_host_s(state, task)
    return _VmFeatures(
        relative_speed=fluid.speed[vm] / scales.top_speed,
        scarcity=3 * fluid.scarcity[vm],
        utilisation=fluid.load_share[vm] / (fluid.speed[vm] * arrays.vm_cores[vm] * fluid.makespan_s),
        idle_before=2 * idle_s * scales.per_task_s,
        insertion_depth=booked_s * scales.per_task_s,
        transfer_wait=transfer_wait_s * scales.per_task_s,
        wait_share=5 * candidate.wait_s / scales.limit_s,
        is_cleanest_for_task=1.0 * (candidate.start_kind == CLEANEST_FOR_TASK),
        is_cleanest_block=1.0 * (candidate.start_kind == CLEANEST_BLOCK),
    )


@inline
def write_candidate_features(episode: Episode, first_candidate: int, phase_end_s: float) -> None:
    """Fill `episode.features` for the candidates from `first_candidate` on, which are all of one task."""
    # `episode.candidates` has `candidate_count` records so far, and `episode.features` a row for each.
    end_candidate = episode.progress[0].candidate_count
    scales = _scales(episode, episode.candidates[first_candidate].task, phase_end_s)
    best = _UNBOUNDED
    for index in range(first_candidate, end_candidate):
        best = _least_of_each(best, _criteria(episode, episode.candidates[index], scales.due_s))

    task_features = _task_features(episode, first_candidate, scales, best)
    for index in range(first_candidate, end_candidate):
        candidate, row = episode.candidates[index], episode.features[index]
        own = _criteria(episode, candidate, scales.due_s)
        write_features(row, 0, task_features)
        write_features(row, _COST_COLUMN, _cost_features(episode, candidate, scales, own, best))
        write_features(row, _TIME_COLUMN, _time_features(episode, candidate, scales, best))
        write_features(row, _VM_COLUMN, _vm_features(episode, candidate, scales))
        squash_row(row)
