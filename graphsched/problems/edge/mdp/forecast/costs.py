"""The cost of tasks and of server time, at the prices of the fluid relaxation.

A task's gap is the time since its user generated the task before, and its response is the time from its
generation to its end. It adds gap * (gap / 2 + response) to the integral of its user's age. A longer gap also
means fewer tasks, so the gap is credited at the user's price:

    cost = gap * (gap / 2 + response - price)

The argument `fluid` is the record of a user, or of a server for its typical user. Its fields `price`,
`period` and `response` are that user's marginal age, gap and response in the fluid relaxation. There, a
server runs batches of `target_size`, and each unit of its time costs `time_price`.

A function that also returns a slope gives the cost's derivative by its last argument.

`episode.min_wait` and `max_wait` bound the time from a task's end to the user's next task.
`episode.announces` is 1 if users announce their tasks in advance. `batch_time` is the mean duration of a
batch of a given size.
"""

import numpy as np

from graphsched.core.compiled import inline
from graphsched.problems.edge.mdp.state import State
from graphsched.problems.edge.mdp.transitions import batch_time


@inline
def gap_cost(fluid: np.record, gap: float) -> float:
    """Return how much more a task costs with this gap than with the fluid period, at the fluid response."""
    return (gap - fluid.period) * ((gap + fluid.period) / 2 + fluid.response - fluid.price)


@inline
def best_gap(episode: np.record, fluid: np.record, response: float) -> float:
    """Return the cheapest gap that the limits on the wait allow after a task with this response."""
    return min(max(fluid.price - fluid.response, response + episode.min_wait), response + episode.max_wait)


@inline
def task_cost(episode: np.record, fluid: np.record, gap: float, response: float) -> tuple[float, float]:
    """Return a task's cost, with that of the next gap, which its response limits; and the slope."""
    next_gap = best_gap(episode, fluid, response)
    cost = gap * (gap / 2 + response - fluid.price) + gap_cost(fluid, next_gap)
    slope = gap + next_gap + fluid.response - fluid.price
    return cost, slope


@inline
def member_cost(
    episode: np.record, server: np.record, user: np.record, response: float, hides_age: bool
) -> tuple[float, float]:
    """Return `task_cost` for a user in the server's line, or if `hides_age` for the server's typical user."""
    if hides_age:
        return task_cost(episode, server, server.period, response)
    # The user generates this task at `task_time`, and generated the one before at `last_generated`.
    return task_cost(episode, user, user.task_time - user.last_generated, response)


@inline
def server_time_cost(
    state: State, episode: np.record, server: np.record, busy_for: float
) -> tuple[float, float]:
    """Return the cost of a server whose time is taken for the next `busy_for`, and the slope.

    Where users announce their tasks, free time in the near future has lost some of its value. Nobody can
    still book the time before `min_wait`. The time from there to the fluid wait, period - response, can be
    booked only by users who cut their gap short, so the integral of their `gap_cost` over it is added.
    """
    if not episode.announces:
        return server.time_price * busy_for, server.time_price
    first_bookable = max(busy_for, episode.min_wait)
    tasks_per_time = server.target_size / batch_time(state, server, server.target_size)
    gap_cut = max(server.period - server.response - first_bookable, 0.0)
    # This is 0 unless a limit on the wait keeps the period from its cheapest value.
    price_of_limit = server.price - server.period - server.response
    cost = server.time_price * first_bookable + tasks_per_time * gap_cut**2 * (
        gap_cut / 6 + price_of_limit / 2
    )
    if busy_for > episode.min_wait:
        return cost, server.time_price - tasks_per_time * gap_cut * (gap_cut / 2 + price_of_limit)
    return cost, 0.0
