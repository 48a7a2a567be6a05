"""One step of a workflow episode: the test of the makespan's limit, the placement, and the reward.

The limit is the deadline or the end of the carbon data. The footprint F is the carbon of the placed tasks or,
under the energy objective, their energy. There are two rewards:

- The exact reward is the fall in the expected objective, which counts as 0 before the first step and is the
  true objective after the last. So an episode's rewards sum to minus its objective.
- The relative reward is the reference one, -(M' - M) / M' - (F' - F) / F'. M is an optimistic estimate of the
  makespan, and a prime marks the value after the step.

`episode.progress[0]` holds the running totals. Among them, `makespan_s` is the latest end of a placed task.
`makespan_bound_s` and `projected_makespan_s` add to each end the least and the estimated time that must
follow it, which is its tail. `serial_left_s` is how long the unplaced tasks would take one after another, and
`objective_charged` is minus the sum of the exact rewards so far. `episode.fluid.tasks` has each task's part
of these, from the fluid relaxation. A candidate `is_heft_move` if HEFT would make that placement next.

`episode.state` is the partial schedule, in which an unplaced task's `timing.vm` is -1, and `trial_state` is a
spare one. `place` adds a task and returns its end. `complete_with_heft` places all the others, and says
whether they end within the limit. `ready_on_host_s` is when a task's inputs can be on a host, and a VM always
has room for it after `free_for_s`. `list_candidates` fills the next decision's candidates and features.
"""

import math

from graphsched.core.compiled import inline
from graphsched.problems.workflow.mdp.candidates import list_candidates
from graphsched.problems.workflow.mdp.decision_features import expected_objective
from graphsched.problems.workflow.mdp.episode import Episode
from graphsched.problems.workflow.mdp.features import CANDIDATE_FEATURE_COUNT
from graphsched.problems.workflow.mdp.heft import complete_with_heft
from graphsched.problems.workflow.mdp.objective import objective_value
from graphsched.problems.workflow.mdp.state import (
    copy_state,
    free_for_s,
    idle_footprint,
    place,
    ready_on_host_s,
    task_footprint,
)

NO_CHOICE = -1
"""The choice that places nothing, and only lists the candidates of an episode's first decision."""


@inline
def _keeps_limit(episode: Episode, choice: int) -> bool:
    """Return whether HEFT could still finish within the limit after this candidate.

    If it could before, it can after its own next move. So one candidate always passes, and no episode ends
    late. The test costs a pass of HEFT, and is skipped while even serial execution would be on time.
    """
    candidate, progress, limit_s = episode.candidates[choice], episode.progress[0], episode.objective.limit_s
    # `last_arrival_s` is when the workflow's last task arrives.
    serial_end_s = max(candidate.end_s, progress.makespan_s, progress.last_arrival_s) + progress.serial_left_s
    if candidate.is_heft_move or serial_end_s <= limit_s:
        return True
    copy_state(episode.state, episode.trial_state)
    place(episode.arrays, episode.trial_state, candidate.task, candidate.vm, candidate.start_s)
    return complete_with_heft(episode.arrays, episode.trial_state, episode.heft.order, limit_s)


@inline
def _mask_candidate(episode: Episode, choice: int) -> None:
    """Remove a refused candidate, and with it those that would end the same task no sooner."""
    # The first `candidate_count` rows of each are the pending decision's placements, and their features.
    candidates, features = episode.candidates, episode.features
    task, end_s, kept = candidates[choice].task, candidates[choice].end_s, 0
    for index in range(episode.progress[0].candidate_count):
        if (
            candidates[index].is_heft_move
            or candidates[index].task != task
            or candidates[index].end_s < end_s
        ):
            candidates[kept] = candidates[index]
            for column in range(CANDIDATE_FEATURE_COUNT):
                features[kept, column] = features[index, column]
            kept += 1
    episode.progress[0].candidate_count = kept


@inline
def _place_candidate(episode: Episode, choice: int) -> None:
    """Place the chosen candidate, and bring the episode's progress up to date."""
    arrays, progress, estimates = episode.arrays, episode.progress[0], episode.fluid.tasks
    candidate = episode.candidates[choice]
    task, vm, start_s = candidate.task, candidate.vm, candidate.start_s
    end_s = place(arrays, episode.state, task, vm, start_s)
    progress.placed_count += 1
    progress.ready_count -= 1
    # Work is a share of all the work. `carbon_cost_left` is the estimated carbon cost of the unplaced tasks.
    progress.work_done += estimates.work_share[task]
    progress.footprint += task_footprint(arrays, task, vm, start_s)
    progress.carbon_cost_left -= estimates.work_share[task] * estimates.carbon_rate[task]
    progress.serial_left_s -= estimates.serial_s[task]
    progress.makespan_s = max(progress.makespan_s, end_s)
    progress.makespan_bound_s = max(progress.makespan_bound_s, end_s + estimates.least_tail_s[task])
    progress.projected_makespan_s = max(progress.projected_makespan_s, end_s + estimates.tail_s[task])
    # `children` and `parents` hold the edges by task: their `offsets`, and the `task` at the other end. A
    # task is ready once it has no unplaced parent.
    for edge in range(arrays.children.offsets[task], arrays.children.offsets[task + 1]):
        child = arrays.children.task[edge]
        episode.unplaced_parents[child] -= 1
        progress.ready_count += episode.unplaced_parents[child] == 0


@inline
def _optimistic_makespan_s(episode: Episode) -> float:
    """Return the makespan if every unplaced task took its earliest finish, and none delayed another's VM."""
    arrays, state, parents = episode.arrays, episode.state, episode.arrays.parents
    end_s, makespan_s = episode.trial_state.timing.end_s, episode.progress[0].makespan_s
    for task in episode.heft.order:
        if state.timing.vm[task] < 0:
            unplaced_parents_end_s = 0.0
            for edge in range(parents.offsets[task], parents.offsets[task + 1]):
                if state.timing.vm[parents.task[edge]] < 0:
                    unplaced_parents_end_s = max(unplaced_parents_end_s, end_s[parents.task[edge]])
            end_s[task] = math.inf
            # `host` [VMs] is each VM's host, and `duration_s` [tasks, VMs] is infinite where a task does not
            # fit.
            for vm in range(len(arrays.host)):
                ready_s = max(unplaced_parents_end_s, ready_on_host_s(state, task, arrays.host[vm]))
                start_s = free_for_s(arrays, state, task, vm, ready_s)
                end_s[task] = min(end_s[task], start_s + arrays.duration_s[task, vm])
            makespan_s = max(makespan_s, end_s[task])
    return makespan_s


@inline
def _relative_rise(old: float, new: float) -> float:
    return (new - old) / new if new > 0 else 0.0


@inline
def step_episode(episode: Episode, choice: int, relative_reward: bool) -> float:
    """Place a candidate and list the next decision's, or mask the candidate if it would break the limit.

    Args:
        episode: The episode, which is changed in place.
        choice: The position of a candidate, or NO_CHOICE.
        relative_reward: Whether to return the relative reward rather than the exact one.

    Returns:
        The reward, which is 0 if the candidate was masked.
    """
    progress = episode.progress[0]
    old_footprint, old_charged = progress.footprint, progress.objective_charged
    old_makespan_s = progress.optimistic_makespan_s  # M
    if choice != NO_CHOICE:
        if not _keeps_limit(episode, choice):
            _mask_candidate(episode, choice)
            return 0.0
        _place_candidate(episode, choice)
    list_candidates(episode)
    if progress.candidate_count == 0:  # The episode has ended, so the hosts' idle power is charged too.
        footprint = progress.footprint + idle_footprint(episode.arrays, progress.makespan_s)
        progress.objective_charged = objective_value(episode.objective, progress.makespan_s, footprint)
    elif choice != NO_CHOICE:
        progress.objective_charged = expected_objective(episode)
    if not relative_reward:
        return old_charged - progress.objective_charged
    progress.optimistic_makespan_s = _optimistic_makespan_s(episode)
    makespan_rise = _relative_rise(old_makespan_s, progress.optimistic_makespan_s)
    return -makespan_rise - _relative_rise(old_footprint, progress.footprint)
