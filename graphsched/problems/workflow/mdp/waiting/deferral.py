"""The later start times that are worth a candidate when a deadline lets tasks wait for a cleaner hour.

Delaying a task also delays the work that follows it, whose carbon is estimated from the fluid relaxation:

- The forecast cuts the time up to the limit (the deadline, or the end of the carbon data) into FORECAST_STEPS
  equal steps. Each step has a carbon rate: the cost, in units of the objective, of the carbon of a unit of
  work. Work is a share of all the work.
- A block is work that runs without a break. Its carbon rate is the mean over the steps that it covers.
- A task's tail is the estimated time from its end to the end of the schedule.

`episode.fluid` has the running sum of those rates (`cumulative_carbon_rate`), each task's `work_done_by_end`,
and the cost of a second of idle power. The projected makespan is the latest end plus tail of a placed task.
`first_room_s` is the first start from a given time on at which a VM has room for a task's `demand`, and
`room_end_s` when that room ends. `next_step_s` is when a host's carbon intensity next changes, or infinity.
"""

import math

import numpy as np

from graphsched.core.compiled import inline
from graphsched.problems.workflow.mdp.episode import Episode
from graphsched.problems.workflow.mdp.intensity import next_step_s
from graphsched.problems.workflow.mdp.relaxation.fluid import FORECAST_STEPS
from graphsched.problems.workflow.mdp.resources import first_room_s, room_end_s
from graphsched.problems.workflow.mdp.state import demand_of, task_footprint

PACKING_MARGIN = 0.25
"""Real tasks take longer than divisible work does, by up to about this share."""
_MAX_STARTS_TRIED = 48
"""About how many steps of a host's curve are tried for one task. A longer window is sampled."""
_LEAST_GAIN = 1e-6
"""A later start is preferred only if it saves at least this share of the carbon."""
_SHORTEST_BLOCK = 1e-3
"""In forecast steps. A block of no length would have no mean."""


@inline
def _interpolate(values: np.ndarray, position: float) -> float:
    """Interpolate `values` [FORECAST_STEPS + 1] linearly, holding the last one beyond the end."""
    step = int(min(max(position, 0.0), FORECAST_STEPS - 1))
    return values[step] + (values[step + 1] - values[step]) * (min(position, FORECAST_STEPS) - step)


@inline
def _in_forecast_steps(time_s: float, limit_s: float) -> float:
    return time_s * FORECAST_STEPS / max(limit_s, 1e-9)


@inline
def _block_carbon_rate(cumulative_rate: np.ndarray, limit_s: float, start_s: float, length_s: float) -> float:
    """Return the carbon rate of a block, which is moved earlier if it would end past the limit."""
    length = min(max(_in_forecast_steps(length_s, limit_s), _SHORTEST_BLOCK), FORECAST_STEPS)
    start = min(_in_forecast_steps(start_s, limit_s), FORECAST_STEPS - length)
    return (_interpolate(cumulative_rate, start + length) - _interpolate(cumulative_rate, start)) / length


@inline
def cleanest_block_start_s(episode: Episode, from_s: float, length_s: float) -> float:
    """Return the start of least carbon for a block: `from_s`, or the beginning of a later forecast step."""
    cumulative_rate, limit_s = episode.fluid.cumulative_carbon_rate, episode.objective.limit_s
    best_start_s, best_rate = from_s, _block_carbon_rate(cumulative_rate, limit_s, from_s, length_s)
    first_step = int(_in_forecast_steps(from_s, limit_s)) + 1
    last_step = int(_in_forecast_steps(limit_s - length_s, limit_s))
    for step in range(first_step, last_step + 1):
        start_s = step * limit_s / FORECAST_STEPS
        rate = _block_carbon_rate(cumulative_rate, limit_s, start_s, length_s)
        if rate < best_rate * (1 - _LEAST_GAIN):
            best_start_s, best_rate = start_s, rate
    return best_start_s


@inline
def forecast_later_work(episode: Episode, task: int) -> None:
    """Fill `episode.later_carbon_rate`: the least rate of the task's tail, as a block, from each step on.

    Call it before `later_carbon_cost` or `cleanest_starts_s` for the same task.
    """
    cumulative_rate, limit_s = episode.fluid.cumulative_carbon_rate, episode.objective.limit_s
    tail_s, best_rate = episode.fluid.tasks.tail_s[task], math.inf
    for step in range(FORECAST_STEPS, -1, -1):
        start_s = step * limit_s / FORECAST_STEPS
        best_rate = min(best_rate, _block_carbon_rate(cumulative_rate, limit_s, start_s, tail_s))
        episode.later_carbon_rate[step] = best_rate


@inline
def later_carbon_cost(episode: Episode, task: int, end_s: float) -> float:
    """Estimate the least carbon cost of the work after a task that ends at `end_s`.

    It includes the hosts' idle power over the time by which the task would lengthen the schedule.
    """
    fluid = episode.fluid
    # `work_done_by_end` is the work that should be done by the time that the task ends.
    later_work = 1 - fluid.tasks.work_done_by_end[task]
    rate = _interpolate(episode.later_carbon_rate, _in_forecast_steps(end_s, episode.objective.limit_s))
    extension_s = max(end_s + fluid.tasks.tail_s[task] - episode.progress[0].projected_makespan_s, 0.0)
    return later_work * rate + fluid.idle_cost_per_s * extension_s


@inline
def cleanest_starts_s(episode: Episode, task: int, vm: int, from_s: float) -> tuple[float, float]:
    """Find the starts of least carbon for a task, in the gaps that have room for it from `from_s` on.

    The sliding mean of a step curve is least where the task starts or ends on a step, or touches the edge of
    a gap, so only those starts are tried.

    Returns:
        The best start for the task alone, and the best for it jointly with the later work. Both leave the
        task's tail before the limit, the second with a margin if there is time to spare. Either is `from_s`
        if no start does.
    """
    arrays, profiles, objective = episode.arrays, episode.state.profiles, episode.objective
    host, duration_s, tail_s = arrays.host[vm], arrays.duration_s[task, vm], episode.fluid.tasks.tail_s[task]
    latest_s = objective.limit_s - tail_s - duration_s
    # The margin is at most the share by which the limit exceeds the relaxation's makespan.
    margin = min(max(objective.limit_s / episode.fluid.makespan_s - 1, 0.0), PACKING_MARGIN)
    latest_joint_s = latest_s - margin * tail_s
    stride_s = (latest_s - from_s) / _MAX_STARTS_TRIED
    alone_start_s = joint_start_s = from_s
    least_alone_cost = least_joint_cost = math.inf
    demand, gap_end_s = demand_of(arrays, task, vm), from_s
    while gap_end_s <= latest_s and gap_end_s < math.inf:
        start_s = first_room_s(profiles, vm, demand, gap_end_s)
        gap_end_s = room_end_s(profiles, vm, demand, start_s)
        # The factor keeps rounding from pushing the task's end out of the gap.
        last_in_gap_s = min(latest_s, (gap_end_s - duration_s) * (1 - 1e-15))
        while start_s <= last_in_gap_s:
            # `task_footprint` is the task's carbon at this start, and the factor turns it into a cost.
            alone_cost = objective.cost_per_footprint * task_footprint(arrays, task, vm, start_s)
            if alone_cost < least_alone_cost * (1 - _LEAST_GAIN):
                alone_start_s, least_alone_cost = start_s, alone_cost
            joint_cost = alone_cost + later_carbon_cost(episode, task, start_s + duration_s)
            if joint_cost < least_joint_cost - _LEAST_GAIN * alone_cost and start_s <= latest_joint_s:
                joint_start_s, least_joint_cost = start_s, joint_cost
            if start_s == last_in_gap_s:
                break
            after_s = start_s + stride_s + 1e-6 * (1 + start_s)  # Advance even if the stride is 0.
            starts_on_step_s = next_step_s(arrays.curves, host, after_s)
            ends_on_step_s = next_step_s(arrays.curves, host, after_s + duration_s) - duration_s
            next_limit_s = latest_joint_s if latest_joint_s > start_s else last_in_gap_s
            start_s = min(starts_on_step_s, ends_on_step_s, last_in_gap_s, next_limit_s)
    return alone_start_s, joint_start_s
