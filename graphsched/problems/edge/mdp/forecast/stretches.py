"""Keep the forecast of a long line up to date, so that it is not rolled forward for every candidate.

A decision changes a line only at its two ends, or where its queue ends. The batches between those places
depend on nothing but when the server is free for the first of them: a time with a mean and a variance. So a
server keeps the forecasts of a few such stretches, each under its position and that time. One is extended
when users are added behind it, and `mdp/lines.py` drops it when one of its own users changes.

The time stays the same while a running batch is far from its end, and for all users who decide at one
instant. Otherwise the stretch is rolled again, since under noise any change reaches the end of the line. That
follows the rules of `batches.py`, in a loop that leaves out all that only the ends of a line need.

A STRETCH record has its times on the episode's clock, and arguments count from now. A server's records are
the `stretch_count` rows of `state.stretches` from its `first_stretch` on. A user arrives at `task_time`, and
users with the same `booking` number mean to share a batch, of at most `max_batch`.
"""

import math

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.problems.edge.mdp.forecast.costs import member_cost
from graphsched.problems.edge.mdp.forecast.moments import tabulated_start_moments
from graphsched.problems.edge.mdp.lines import user_in_line
from graphsched.problems.edge.mdp.state import MAX_STRETCHES, State
from graphsched.problems.edge.mdp.transitions import batch_time

_SAME_TIME = 1e-9
"""Times are the same within this share of a batch of one. That moves a feature by about its rounding."""


@inline
def _stretch_from(
    state: State,
    episode: np.record,
    server: np.record,
    first: int,
    limit: int,
    server_free: float,
    variance: float,
) -> np.record:
    """Find a stretch that begins so and ends before `limit`, or else replace the oldest by an empty one."""
    tolerance = _SAME_TIME * batch_time(state, server, 1)
    free_at, std = episode.now + server_free, math.sqrt(variance)
    for row in range(server.first_stretch, server.first_stretch + server.stretch_count):
        stretch = state.stretches[row]
        if (
            stretch.first == first
            and first + stretch.length < limit
            and abs(stretch.free_at - free_at) + abs(stretch.free_std - std) <= tolerance
        ):
            return stretch
    stretch = state.stretches[server.first_stretch + server.stretches_made % MAX_STRETCHES]
    server.stretches_made += 1
    server.stretch_count = min(server.stretches_made, MAX_STRETCHES)
    stretch.first, stretch.length, stretch.cost = first, 0, 0.0
    stretch.free_at = stretch.end = free_at
    stretch.free_std, stretch.end_variance = std, variance
    return stretch


@hot
def forecast_stretch(
    state: State,
    episode: np.record,
    server: np.record,
    first: int,
    limit: int,
    server_free: float,
    variance: float,
    service_noise: float,
    hides_ages: bool,
) -> np.record:
    """Return the STRETCH of the batches from position `first` on that a newcomer at `limit` could not join.

    The server is free for them after `server_free`, which has this variance. The last two arguments are those
    of `ForecastOptions`, and must be the same at every call in an episode.
    """
    stretch = _stretch_from(state, episode, server, first, limit, server_free, variance)
    position, free_at = first + stretch.length, stretch.end
    variance, cost = stretch.end_variance, stretch.cost
    while True:
        last_member = user_in_line(state, server, position)
        latest_arrival, end_position = last_member.task_time, position + 1
        while end_position < min(limit, position + server.max_batch):
            user = user_in_line(state, server, end_position)
            if user.task_time > max(free_at, latest_arrival) and user.booking != last_member.booking:
                break
            last_member, latest_arrival = user, max(latest_arrival, user.task_time)
            end_position += 1
        if end_position == limit:
            break
        duration = batch_time(state, server, end_position - position)
        start, variance = tabulated_start_moments(free_at, variance, last_member.task_time)
        free_at = start + duration
        variance += (service_noise * duration) ** 2
        while position < end_position:
            user = user_in_line(state, server, position)
            cost += member_cost(episode, server, user, free_at - user.task_time, hides_ages)[0]
            position += 1
    stretch.length, stretch.end = position - first, free_at
    stretch.end_variance, stretch.cost = variance, cost
    return stretch
