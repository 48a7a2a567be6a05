"""The candidates of a workflow decision: the most urgent ready tasks, each on every VM that fits it.

A task is ready once its parents are placed, and more urgent the earlier it comes in HEFT's order. A candidate
starts as early as its VM allows. Under a deadline, a VM also has up to three later and cleaner starts: the
one of least carbon for the task alone, for the task with the work that follows it, and for all remaining work
as one unbroken block. `objective.may_wait` says that there is a deadline.

Some terms come from the fluid relaxation, which estimates a good schedule. A task's tail is the time from its
end to the end of the schedule. Its phase is the work that should be done by the time it ends. Work is a share
of all the work, and carbon rates and cost rates are costs per unit of work, the latter with time included.
A second costs the time price. A task's critical child is the one through which its longest path leads.

A task's `critical_child_edge` is its edge to that child, or -1 if it has none. Its `least_tail_s` is a lower
bound on its tail. `optimistic_cost` [tasks, hosts] is the cost of the path after a task if no VM is ever
busy. PACKING_MARGIN is the share by which real tasks take longer than divisible work.

`episode.progress[0]` holds the running totals, such as the `work_done`, the position in HEFT's order of the
`first_unplaced` task, and a lower bound on the makespan. In the partial schedule `episode.state`, an unplaced
task's `timing.vm` is -1, and `profiles` has what each VM has free over time. `first_room_s` is the first
start with room for a task's demand, and `free_for_s` the time after which there always is room.
`ready_on_host_s` is when a task's inputs can be on a host. A duration is infinite where a task does not fit.
"""

import math

from graphsched.core.compiled import inline
from graphsched.problems.workflow.mdp.episode import (
    CHILD_COST,
    CHILD_START_S,
    CLEANEST_BLOCK,
    CLEANEST_FOR_TASK,
    CLEANEST_WITH_LATER_WORK,
    EARLIEST_START,
    Episode,
)
from graphsched.problems.workflow.mdp.features import write_candidate_features
from graphsched.problems.workflow.mdp.resources import first_room_s, free_times_s
from graphsched.problems.workflow.mdp.state import (
    demand_of,
    earliest_finish,
    earliest_start_s,
    free_for_s,
    ready_on_best_host_s,
    ready_on_host_s,
    task_footprint,
)
from graphsched.problems.workflow.mdp.waiting.deferral import (
    PACKING_MARGIN,
    cleanest_block_start_s,
    cleanest_starts_s,
    forecast_later_work,
    later_carbon_cost,
)

_ORDER_WINDOW = 32
"""Ready tasks are sought only this far down HEFT's order, so the most urgent cannot be put off for ever."""
_WATER_FILLING_ROUNDS = 3
"""Each round leaves out the VMs that are not free before the last round's end. A few are enough."""


@inline
def _add_candidate(
    episode: Episode,
    task: int,
    vm: int,
    start_s: float,
    earliest_s: float,
    start_kind: int,
    is_heft_move: bool,
) -> None:
    """Append a candidate, unless even the task's least tail would then end past the makespan's limit."""
    progress, objective = episode.progress[0], episode.objective
    end_s = start_s + episode.arrays.duration_s[task, vm]
    # HEFT's own next placement is always kept. `limit_s` is the limit of the makespan.
    if not is_heft_move and end_s + episode.fluid.tasks.least_tail_s[task] > objective.limit_s:
        return
    candidate = episode.candidates[progress.candidate_count]
    candidate.task, candidate.vm = task, vm
    candidate.start_s, candidate.end_s = start_s, end_s
    candidate.start_kind = start_kind
    candidate.is_heft_move = is_heft_move
    candidate.wait_s = start_s - earliest_s
    # The costs, in units of the objective, of the task's own carbon and of that of the work after it.
    candidate.carbon_cost = objective.cost_per_footprint * task_footprint(episode.arrays, task, vm, start_s)
    candidate.later_carbon_cost = later_carbon_cost(episode, task, end_s) if objective.may_wait else 0.0
    progress.candidate_count += 1


@inline
def _add_later_starts(episode: Episode, task: int, vm: int, earliest_s: float, block_start_s: float) -> None:
    """Append a candidate for each kind of later start whose time differs from those before it."""
    alone_s, joint_s = cleanest_starts_s(episode, task, vm, earliest_s)
    demand = demand_of(episode.arrays, task, vm)
    block_s = first_room_s(episode.state.profiles, vm, demand, max(block_start_s, earliest_s))
    if joint_s != earliest_s:
        _add_candidate(episode, task, vm, joint_s, earliest_s, CLEANEST_WITH_LATER_WORK, False)
    if alone_s != earliest_s and alone_s != joint_s:
        _add_candidate(episode, task, vm, alone_s, earliest_s, CLEANEST_FOR_TASK, False)
    if block_s != earliest_s and block_s != joint_s and block_s != alone_s:
        _add_candidate(episode, task, vm, block_s, earliest_s, CLEANEST_BLOCK, False)


@inline
def _compacted_free_s(episode: Episode, task: int, vm: int) -> tuple[float, float]:
    """Return from when the VM is free for the task, and from when its cores are free on average.

    The idle gaps that waiting has left count as closed up, and neither time is before the task is ready.
    """
    state, demand = episode.state, demand_of(episode.arrays, task, vm)
    ready_s = ready_on_host_s(state, task, episode.arrays.host[vm])
    shortest_gap_s = demand.duration_s if episode.objective.may_wait else math.inf
    return free_times_s(state.profiles, vm, demand, ready_s, shortest_gap_s)


@inline
def _phase_end_s(episode: Episode, task: int) -> float:
    """Estimate when the task's phase ends, by water filling.

    The phase's unplaced work is divided among the economical VMs so that they all end together. A VM is
    economical if its carbon rate is below the phase's cost rate, so that using it lowers the objective.
    """
    # `fluid.capacity` [tasks, VMs] is the work that a VM does in a second of a task's phase. `fluid.tasks`
    # has a column for each of the tasks' estimates. `vm_free_s` [VMs] is scratch space.
    fluid, vm_free_s = episode.fluid, episode.vm_free_s
    task_end_s = economical_task_end_s = math.inf
    for vm in range(len(vm_free_s)):
        task_free_s, mean_free_s = _compacted_free_s(episode, task, vm)
        end_s = task_free_s + episode.arrays.duration_s[task, vm]
        task_end_s, vm_free_s[vm] = min(task_end_s, end_s), math.inf
        if fluid.carbon_rate[vm] < fluid.tasks.cost_rate[task]:
            economical_task_end_s, vm_free_s[vm] = min(economical_task_end_s, end_s), mean_free_s
    if economical_task_end_s == math.inf:
        return task_end_s

    # `work_done_by_end` is the task's phase, and `work_share` its own work.
    work_left = fluid.tasks.work_done_by_end[task] - episode.progress[0].work_done
    work_left = max(work_left, fluid.tasks.work_share[task])
    common_end_s = math.inf
    for _ in range(_WATER_FILLING_ROUNDS):
        total_speed, work_since_start = 0.0, work_left
        for vm in range(len(vm_free_s)):
            if vm_free_s[vm] < common_end_s:
                total_speed += fluid.capacity[task, vm]
                work_since_start += fluid.capacity[task, vm] * vm_free_s[vm]
        if total_speed > 0:
            common_end_s = work_since_start / total_speed
    return max(common_end_s, economical_task_end_s) if common_end_s < math.inf else economical_task_end_s


@inline
def _write_lookahead_costs(episode: Episode, first_candidate: int) -> None:
    """Cost one task's candidates by the best placement that its critical child would then have.

    A placement costs the time up to its end, its carbon, and the optimistic cost of the path after it.
    """
    # `child_options` [hosts, 2] is scratch space: when the child could start on a host, and its cost from
    # then on.
    arrays, fluid, state, options = episode.arrays, episode.fluid, episode.state, episode.child_options
    task, time_price = episode.candidates[first_candidate].task, fluid.time_price
    end_candidate, edge = episode.progress[0].candidate_count, fluid.tasks.critical_child_edge[task]
    if edge < 0:
        for index in range(first_candidate, end_candidate):
            episode.candidates[index].lookahead_cost = time_price * episode.candidates[index].end_s
        return

    # Choose the child's best VM on each host once, for all candidates.
    # `children` has each edge's child `task`, and the `transfer_s` that its data takes between two hosts.
    child, not_before_s = arrays.children.task[edge], episode.candidates[first_candidate].start_s
    for host in range(len(options)):
        options[host, CHILD_START_S], options[host, CHILD_COST] = 0.0, math.inf
    for vm in range(len(arrays.host)):
        host, duration_s = arrays.host[vm], arrays.duration_s[child, vm]
        start_s = free_for_s(arrays, state, child, vm, ready_on_host_s(state, child, host))
        carbon_cost = fluid.tasks.work_share[child] * fluid.carbon_rate[vm]
        cost = time_price * duration_s + carbon_cost + fluid.optimistic_cost[child, host]
        best_total = time_price * max(options[host, CHILD_START_S], not_before_s) + options[host, CHILD_COST]
        if time_price * max(start_s, not_before_s) + cost < best_total:
            options[host, CHILD_START_S], options[host, CHILD_COST] = start_s, cost

    for index in range(first_candidate, end_candidate):
        candidate, least_cost = episode.candidates[index], math.inf
        for host in range(len(options)):
            transfer_s = arrays.children.transfer_s[edge] * (host != arrays.host[candidate.vm])
            start_s = max(options[host, CHILD_START_S], candidate.end_s + transfer_s)
            least_cost = min(least_cost, time_price * start_s + options[host, CHILD_COST])
        candidate.lookahead_cost = least_cost


@inline
def _add_task(episode: Episode, task: int, is_most_urgent: bool) -> None:
    """Append one task's candidates with their features. The most urgent also sets the makespan estimate."""
    arrays, state, progress = episode.arrays, episode.state, episode.progress[0]
    first_candidate = progress.candidate_count
    phase_end_s, tail_s = _phase_end_s(episode, task), episode.fluid.tasks.tail_s[task]
    heft_vm, block_start_s = -1, 0.0  # HEFT's VM stays -1 unless its move is needed to keep a limit.
    if is_most_urgent:
        progress.makespan_estimate_s = max(progress.makespan_bound_s, phase_end_s + tail_s)
        if episode.objective.limit_s < math.inf:
            heft_vm = earliest_finish(arrays, state, task)[0]
    if episode.objective.may_wait:
        # This prepares the carbon rates of the task's tail, which the later starts are costed with.
        forecast_later_work(episode, task)
        ready_s = ready_on_best_host_s(state, task)
        all_work_left_s = (1 + PACKING_MARGIN) * (phase_end_s - ready_s + tail_s)
        block_start_s = cleanest_block_start_s(episode, ready_s, all_work_left_s)
    for vm in range(len(arrays.host)):
        if arrays.duration_s[task, vm] < math.inf:
            start_s = earliest_start_s(arrays, state, task, vm)
            _add_candidate(episode, task, vm, start_s, start_s, EARLIEST_START, vm == heft_vm)
            if episode.objective.may_wait and arrays.duration_s[task, vm] > 0:
                _add_later_starts(episode, task, vm, start_s, block_start_s)
    if progress.candidate_count > first_candidate:
        _write_lookahead_costs(episode, first_candidate)
        write_candidate_features(episode, first_candidate, phase_end_s)


@inline
def list_candidates(episode: Episode) -> None:
    """Fill the episode's candidates and their features for its next decision. An ended episode has none."""
    progress, order, vm_of_task = episode.progress[0], episode.heft.order, episode.state.timing.vm
    progress.candidate_count, tasks_added = 0, 0
    while progress.first_unplaced < len(order) and vm_of_task[order[progress.first_unplaced]] >= 0:
        progress.first_unplaced += 1
    for position in range(progress.first_unplaced, min(progress.first_unplaced + _ORDER_WINDOW, len(order))):
        task = order[position]
        if vm_of_task[task] < 0 and episode.unplaced_parents[task] == 0:
            _add_task(episode, task, tasks_added == 0)
            tasks_added += 1
            if tasks_added == episode.urgent_tasks:  # The most tasks that may have candidates.
                break
