"""The forecast of a server's coming batches, and of their cost.

A server's line lists the `in_service` users of its running batch, the rest of its queue, and then the users
who have announced a task for a later `task_time`, `line_length` in all. The forecast cuts the line into
batches. A batch takes everyone who will have arrived when it can start. It also waits for the next user in
the line if that user has the same `booking` number as its last member.

Costs are areas at the prices of the fluid relaxation, in which a server has a `target_size` for batches, a
`time_price`, and for its users a `period` between tasks and a `response` time. A task's gap is the time since
`last_generated`, when its user generated the one before. `member_cost` is the area that a task adds, less its
gap at the user's price. `gap_cost` is the extra cost of a gap other than the period. `server_time_cost`
prices the time for which a server is taken. The first and the last also return their derivative by that time.

Under service noise, each time is carried as a mean and a variance, so the risk of arriving early or late
shows in the cost. The forecast uses only how long the running batch has lasted, never when it will really
end. All times that it returns count from now. `batch_time` is a batch's mean duration, and
`episode.noise_sigma` the standard deviation of its logarithm. `episode.announces` is 1 or 0.

A forecast may count in a newcomer, without changing the line. It passes over a long stretch of the line at
once, since the server keeps the forecast of that up to date; see `stretches.py`.
"""

import math
from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.problems.edge.mdp.forecast.costs import gap_cost, member_cost, server_time_cost
from graphsched.problems.edge.mdp.forecast.moments import remaining_time, start_moments
from graphsched.problems.edge.mdp.forecast.stretches import forecast_stretch
from graphsched.problems.edge.mdp.state import State
from graphsched.problems.edge.mdp.transitions import batch_time

NO_USER = -1
"""As a `watched_user`, it asks for no batch to be reported."""
NOWHERE = 2**62
"""A position behind the end of any line."""
_LONG_STRETCH = 64
"""Up to this many users, a part of a line is always rolled forward anew, since that costs little."""


class ForecastOptions(NamedTuple):
    """What a forecast assumes, and whose batch it reports."""

    service_noise: float
    """The coefficient of variation of batch times."""
    hides_ages: bool
    """Take the gaps of all users but the watched one from the fluid relaxation, as if they were unknown."""
    watched_user: int
    """The row of the user whose batch is reported, or NO_USER."""
    forced_start: float
    """When an idle server starts its first batch, whatever the bookings; or NaN to follow them."""
    newcomer_position: int
    """Where the watched user is taken to enter the line, or NOWHERE. If it does not, it must be the first."""
    keeps_stretches: bool
    """Whether to use the kept forecasts of long stretches, which leave `delay_slope` without meaning."""


class PredictedBatch(NamedTuple):
    """A batch that has not started. One of size 0, with the booking -1, stands for no batch."""

    size: int
    """The number of its tasks."""
    booking: int
    """The booking number of its last member."""
    server_free: float
    """When the server is expected to end the batch before."""
    server_free_std: float
    """The standard deviation of that time."""
    start: float
    """When it is expected to start."""
    end: float
    """When it is expected to end."""


class PartialForecast(NamedTuple):
    """A forecast of the head of a line, from which several forecasts of the whole line can continue."""

    position: int
    """The position in the line at which the next batch begins."""
    server_free: float
    """When the server is expected to end the batches so far."""
    variance: float
    """The variance of that time."""
    task_cost: float
    """The cost of the tasks so far."""
    last_batch_slope: float
    """The derivative of the cost of the tasks in `last_batch` by its end."""
    delay_slope: float
    """The derivative of `task_cost` by the end of the running batch."""
    delay_probability: float
    """The probability that a small delay of the running batch also delays `server_free`."""
    last_batch: PredictedBatch
    """The last batch so far."""
    watched_batch: PredictedBatch
    """The batch of the watched user."""


class ServerForecast(NamedTuple):
    """The forecast of a whole line."""

    cost: float
    """The cost of its tasks and of the server's time, less `fill_credit`."""
    fill_credit: float
    """What would be saved if users who have yet to book filled the last batch up to `target_size`."""
    delay_slope: float
    """The derivative of the cost by the end of the running batch."""
    finish: float
    """When the server is expected to end all its batches."""
    finish_std: float
    """The standard deviation of that time."""
    last_batch: PredictedBatch
    """The last batch of the line."""
    watched_batch: PredictedBatch
    """The batch of the watched user."""


@inline
def _row_at(state: State, server: np.record, options: ForecastOptions, position: int) -> int:
    """Return the row of `state.users` at this position of the line, with the newcomer in it."""
    if position == options.newcomer_position:
        return options.watched_user
    # `state.lines` holds all lines as such rows, each from its server's `line_start` on.
    return state.lines[server.line_start + position - (position > options.newcomer_position)]


@inline
def _line_length(server: np.record, options: ForecastOptions) -> int:
    return server.line_length + (options.newcomer_position != NOWHERE)


@inline
def _batch_cost(
    state: State,
    episode: np.record,
    server: np.record,
    options: ForecastOptions,
    first_position: int,
    end_position: int,
    end: float,
) -> tuple[float, float]:
    """Return the cost of the tasks at these positions if they end at `end`, and its derivative by `end`."""
    total_cost = total_slope = 0.0
    for position in range(first_position, end_position):
        user_row = _row_at(state, server, options, position)
        user, hides_age = state.users[user_row], options.hides_ages and user_row != options.watched_user
        cost, slope = member_cost(episode, server, user, end - (user.task_time - episode.now), hides_age)
        total_cost += cost
        total_slope += slope
    return total_cost, total_slope


@inline
def _batch_members(
    state: State,
    episode: np.record,
    server: np.record,
    options: ForecastOptions,
    first_position: int,
    server_free: float,
) -> tuple[int, bool]:
    """Return the position after the batch that begins here, and whether the batch has the watched user."""
    is_forced = first_position == 0 and not math.isnan(options.forced_start)
    start = options.forced_start if is_forced else server_free
    position, booking, has_watched_user = first_position, -1, False
    # `max_batch` is the largest batch size.
    while position < min(_line_length(server, options), first_position + server.max_batch):
        user_row = _row_at(state, server, options, position)
        user = state.users[user_row]
        arrival = user.task_time - episode.now
        is_awaited = position == first_position or (not is_forced and user.booking == booking)
        if not is_awaited and arrival > start:
            break
        start, booking = max(start, arrival), user.booking
        has_watched_user |= user_row == options.watched_user
        position += 1
    return position, has_watched_user


@inline
def _cost_if_filled(state: State, episode: np.record, server: np.record, whole: PartialForecast) -> float:
    """Return what replaces `server_time_cost` if more users fill the last batch up to `target_size`.

    It is infinite if that batch is not short, or starts too soon for anyone else to book it.
    """
    batch = whole.last_batch
    # The factor just below 1 lets a batch that starts at exactly `min_wait` be booked, despite rounding.
    # `min_wait` is the least time from a task's end to its user's next, and so the least notice of a booking.
    too_soon = episode.min_wait * episode.announces * (1 - 1e-9)
    if not 0 < batch.size < server.target_size or batch.start <= too_soon:
        return np.inf
    full_duration = batch_time(state, server, server.target_size)
    full_end = batch.start + full_duration
    # A newcomer needs no server time elsewhere, but may have to cut its gap short to come.
    short_gap_cost = episode.announces * gap_cost(server, min(server.response + batch.start, server.period))
    saving_per_newcomer = server.time_price * full_duration / server.target_size - short_gap_cost
    members_delay_cost = whole.last_batch_slope * (full_end - batch.end)
    time_cost, _ = server_time_cost(state, episode, server, full_end)
    return time_cost + members_delay_cost - (server.target_size - batch.size) * saving_per_newcomer


@hot
def _add_batches(
    state: State,
    episode: np.record,
    server: np.record,
    options: ForecastOptions,
    head: PartialForecast,
    open_position: int,
) -> PartialForecast:
    """Extend `head` by the batches that a newcomer at `open_position` could not join."""
    position, server_free, variance = head.position, head.server_free, head.variance
    cost, batch_slope = head.task_cost, head.last_batch_slope
    delay_slope, delay_probability = head.delay_slope, head.delay_probability
    batch, watched_batch = head.last_batch, head.watched_batch
    while position < _line_length(server, options):
        # A stretch counts its positions without the newcomer. It ends before the next place of change.
        first = position - (position > options.newcomer_position)
        limit = server.queue_length if first < server.queue_length else server.line_length
        if position <= options.newcomer_position:
            limit = min(limit, options.newcomer_position, open_position)
        # The first batch stays out, since its start may be forced and its user watched.
        if options.keeps_stretches and limit - first > _LONG_STRETCH and position > server.in_service:
            noise, hides_ages = options.service_noise, options.hides_ages
            stretch = forecast_stretch(
                state, episode, server, first, limit, server_free, variance, noise, hides_ages
            )
            position += stretch.length
            server_free, variance = stretch.end - episode.now, stretch.end_variance
            cost += stretch.cost
        end_position, is_watched = _batch_members(state, episode, server, options, position, server_free)
        if end_position >= open_position:
            break
        size = end_position - position
        last_member = state.users[_row_at(state, server, options, end_position - 1)]
        start, start_variance, probability_server_is_last = start_moments(
            server_free, variance, last_member.task_time - episode.now
        )
        duration = batch_time(state, server, size)
        end = start + duration
        batch = PredictedBatch(size, last_member.booking, server_free, math.sqrt(variance), start, end)
        if is_watched:
            watched_batch = batch
        batch_cost, batch_slope = _batch_cost(state, episode, server, options, position, end_position, end)
        cost += batch_cost
        delay_probability *= probability_server_is_last
        delay_slope += batch_slope * delay_probability
        position, server_free = end_position, end
        variance = start_variance + (options.service_noise * duration) ** 2
    return PartialForecast(
        position=position,
        server_free=server_free,
        variance=variance,
        task_cost=cost,
        last_batch_slope=batch_slope,
        delay_slope=delay_slope,
        delay_probability=delay_probability,
        last_batch=batch,
        watched_batch=watched_batch,
    )


@hot
def forecast_head(
    state: State, episode: np.record, server: np.record, options: ForecastOptions, open_position: int
) -> PartialForecast:
    """Forecast the part of the line that no newcomer at `open_position`, or behind it, can change."""
    server_free = variance = cost = delay_slope = delay_probability = 0.0
    if server.in_service:
        # The running batch began at `batch_start`.
        mean_duration = batch_time(state, server, server.in_service)
        sigma = episode.noise_sigma if options.service_noise else 0.0
        server_free, variance = remaining_time(mean_duration, episode.now - server.batch_start, sigma)
        cost, delay_slope = _batch_cost(state, episode, server, options, 0, server.in_service, server_free)
        delay_probability = 1.0
    no_batch = PredictedBatch(0, -1, server_free, math.sqrt(variance), server_free, server_free)
    running_batch = PartialForecast(
        position=server.in_service,
        server_free=server_free,
        variance=variance,
        task_cost=cost,
        last_batch_slope=0.0,
        delay_slope=delay_slope,
        delay_probability=delay_probability,
        last_batch=no_batch,
        watched_batch=no_batch,
    )
    return _add_batches(state, episode, server, options, running_batch, open_position)


@hot
def complete_forecast(
    state: State, episode: np.record, server: np.record, options: ForecastOptions, head: PartialForecast
) -> ServerForecast:
    """Continue the result of `forecast_head` to the end of the line."""
    whole = _add_batches(state, episode, server, options, head, NOWHERE)
    time_cost, time_slope = server_time_cost(state, episode, server, whole.server_free)
    fill_credit = max(time_cost - _cost_if_filled(state, episode, server, whole), 0.0)
    return ServerForecast(
        cost=whole.task_cost + time_cost - fill_credit,
        fill_credit=fill_credit,
        delay_slope=whole.delay_slope + time_slope * whole.delay_probability,
        finish=whole.server_free,
        finish_std=math.sqrt(whole.variance),
        last_batch=whole.last_batch,
        watched_batch=whole.watched_batch,
    )


@inline
def forecast_server(
    state: State, episode: np.record, server: np.record, options: ForecastOptions
) -> ServerForecast:
    """Forecast the server's whole line."""
    head = forecast_head(state, episode, server, options, NOWHERE)
    return complete_forecast(state, episode, server, options, head)


@inline
def full_knowledge(episode: np.record) -> ForecastOptions:
    """Return the options of a forecast that knows every user's age, for critics and rewards."""
    return ForecastOptions(episode.service_noise, False, NO_USER, np.nan, NOWHERE, False)
