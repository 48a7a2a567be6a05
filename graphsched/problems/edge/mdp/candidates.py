"""The candidates of each decision of the edge problem, and what choosing one does.

- `user.wait`, with announcements: at each server that the user reaches, book a new batch for about when the
  server is free, or join its last batch. The action's real value moves the arrival around that time.
- `user.wait`, without announcements: a single candidate, whose value moves the arrival around the end of the
  user's `period`, which is its time between tasks in the fluid relaxation.
- `user.assign`: each server that the user reaches and that has room.
- `server.start`: start a batch, or hold.

A server's line is its queue (`queue_length` users), followed by those who have announced a task for a later
`task_time` (`line_length` in all). Users with the same `booking` number mean to share a batch, and
`episode.last_booking` is a fresh number for the pending decision. A candidate's features compare the server's
forecast without the deciding user, `before`, and with it, `after`.

A forecast has the `cost` of the line, when the server will `finish` it, and its `last_batch`: that batch's
`size` (0 if there is none), its `booking`, and `server_free`, the end of the batch before. These times count
from now, and a name that ends in `_std` is a standard deviation. `announce` and `withdraw` enter a user in a
line and take it out. `allowed_task_time` clips an arrival to the bounds on the wait. `episode.role` is the
pending decision and `episode.agent_row` who takes it. A user's rows of `state.links` name the servers that it
reaches.
"""

import math

import numpy as np

from graphsched.core.arrays import record
from graphsched.core.compiled import hot, inline
from graphsched.problems.edge.mdp.features import (
    time_unit_of,
    write_arrival_features,
    write_comparisons,
    write_start_features,
)
from graphsched.problems.edge.mdp.forecast.batches import (
    NO_USER,
    NOWHERE,
    ForecastOptions,
    PartialForecast,
    ServerForecast,
    complete_forecast,
    forecast_head,
)
from graphsched.problems.edge.mdp.lines import announce, position_in_line, user_in_line, withdraw
from graphsched.problems.edge.mdp.state import ASSIGN, START, WAIT, State
from graphsched.problems.edge.mdp.transitions import (
    allowed_task_time,
    assign,
    batch_time,
    has_room,
    hold,
    wait,
)

CANDIDATE = record("server booking", "time earliest scale")
"""What one candidate does.

- server: the server's row of `state.servers`.
- booking: the booking number that the user takes, or -1 for a server's decision.
- time, earliest, scale: a wait with the action's value v ends at max(earliest, time + scale * sinh(v)). A
  hold lasts until `time`. For a start, `time` is NaN.
"""

_MAX_VALUE = 8.0
"""The action's value is clipped to within this of 0."""
_BOOKED_WAIT_SCALE = 0.04
"""The least `scale` of a wait with announcements, in units of the user's age in the fluid relaxation."""
_PLAIN_WAIT_SCALE = 0.15
"""The `scale` of a wait without announcements, in the same unit."""


@inline
def _actor_options(
    episode: np.record, watched_user: int, forced_start: float, newcomer_position: int
) -> ForecastOptions:
    """Return the options of a forecast for an actor, which sees other users' ages only if they announce.

    The forecast reports the batch of `watched_user`, a row or NO_USER, who enters the line at
    `newcomer_position` unless that is NOWHERE. An idle server starts its first batch after the time
    `forced_start`, or if that is NaN, when all who booked the batch have arrived.
    """
    # `service_noise` is the coefficient of variation of batch times.
    noise, hides_ages = episode.service_noise, not episode.announces
    return ForecastOptions(noise, hides_ages, watched_user, forced_start, newcomer_position, True)


@inline
def _forecast_up_to(state: State, episode: np.record, server: np.record, position: int) -> PartialForecast:
    """Forecast the head of the server's line, which no newcomer at this position can change."""
    return forecast_head(state, episode, server, _actor_options(episode, NO_USER, np.nan, NOWHERE), position)


@inline
def _forecast_without_user(
    state: State, episode: np.record, server: np.record, head: PartialForecast
) -> ServerForecast:
    return complete_forecast(state, episode, server, _actor_options(episode, NO_USER, np.nan, NOWHERE), head)


@inline
def _forecast_with_user(
    state: State, episode: np.record, server: np.record, head: PartialForecast, arrival: float, booking: int
) -> ServerForecast:
    """Return the server's forecast if the deciding user arrived then. The user keeps the time and booking."""
    user = state.users[episode.agent_row]
    user.task_time = arrival
    user.booking = booking
    options = _actor_options(episode, episode.agent_row, np.nan, position_in_line(state, server, arrival))
    return complete_forecast(state, episode, server, options, head)


@inline
def set_candidate(
    candidate: np.record, server_row: int, booking: int, time: float, earliest: float, scale: float
) -> None:
    """Fill a CANDIDATE record with these fields."""
    candidate.server = server_row
    candidate.booking = booking
    candidate.time = time
    candidate.earliest = earliest
    candidate.scale = scale


@hot
def _write_booked_waits(
    state: State, episode: np.record, candidates: np.ndarray, features: np.ndarray
) -> int:
    """At each server, write a new booking, and then a join of its last batch if that has room."""
    user, now, count = state.users[episode.agent_row], episode.now, 0
    unit = time_unit_of(user)  # Its age in the fluid relaxation.
    # The user has `link_count` rows of `links` from `first_link` on.
    for link_row in range(user.first_link, user.first_link + user.link_count):
        link = state.links[link_row]
        server = state.servers[link.server]
        last_arrival = now
        if server.line_length:
            last_arrival = user_in_line(state, server, server.line_length - 1).task_time
        # Neither candidate arrives before the last user in the line.
        head = _forecast_up_to(state, episode, server, server.line_length)
        before = _forecast_without_user(state, episode, server, head)
        last_batch = before.last_batch
        can_join = 0 < last_batch.size < server.max_batch  # That is the largest batch size.
        for index in range(1 + can_join):
            joins = index == 1
            if joins:
                booking, time, earliest = last_batch.booking, now + last_batch.server_free, last_arrival
                scale = _BOOKED_WAIT_SCALE * unit + last_batch.server_free_std / 2
            else:
                booking, time, earliest = (
                    episode.last_booking,
                    now + max(before.finish, episode.min_wait),
                    now,
                )
                scale = _BOOKED_WAIT_SCALE * unit + before.finish_std / 2
            set_candidate(candidates[count], link.server, booking, time, earliest, scale)
            arrival = allowed_task_time(episode, max(time, earliest))
            after = _forecast_with_user(state, episode, server, head, arrival, booking)
            write_arrival_features(state, episode, link, before, after, joins, features[count])
            count += 1
    return count


@hot
def _write_plain_wait(state: State, episode: np.record, candidates: np.ndarray, features: np.ndarray) -> int:
    """Write the single wait, with the features of the server at which that arrival would cost least."""
    user, booking = state.users[episode.agent_row], episode.last_booking
    # `last_generated` is when the user's newest completed task was generated.
    arrival = allowed_task_time(episode, user.last_generated + user.period)
    scale = _PLAIN_WAIT_SCALE * time_unit_of(user)
    least_cost = np.inf
    for link_row in range(user.first_link, user.first_link + user.link_count):
        link = state.links[link_row]
        server = state.servers[link.server]
        head = _forecast_up_to(state, episode, server, server.line_length)
        before = _forecast_without_user(state, episode, server, head)
        after = _forecast_with_user(state, episode, server, head, arrival, booking)
        if after.cost - before.cost < least_cost:
            least_cost = after.cost - before.cost
            set_candidate(candidates[0], link.server, booking, arrival, episode.now, scale)
            write_arrival_features(state, episode, link, before, after, False, features[0])
    return 1


@hot
def _book_arrival(
    state: State, episode: np.record, server: np.record
) -> tuple[int, PartialForecast, ServerForecast]:
    """Book the deciding user's task, which arrives now, with the next announced one unless that costs more.

    Returns:
        The booking, the forecast of the line ahead of the task, and that of the whole line with it.
    """
    now, booking = episode.now, episode.last_booking
    head = _forecast_up_to(state, episode, server, position_in_line(state, server, now))
    after = _forecast_with_user(state, episode, server, head, now, booking)
    if server.line_length > server.queue_length:
        next_booking = user_in_line(state, server, server.queue_length).booking
        after_joining = _forecast_with_user(state, episode, server, head, now, next_booking)
        if after_joining.cost <= after.cost:
            return next_booking, head, after_joining
    return booking, head, after


@hot
def _write_assignments(state: State, episode: np.record, candidates: np.ndarray, features: np.ndarray) -> int:
    """Write each server with room."""
    user, now, count = state.users[episode.agent_row], episode.now, 0
    withdraw(state, episode.agent_row)
    for link_row in range(user.first_link, user.first_link + user.link_count):
        link = state.links[link_row]
        server = state.servers[link.server]
        if not has_room(server):
            continue
        booking, head, after = _book_arrival(state, episode, server)
        before = _forecast_without_user(state, episode, server, head)
        set_candidate(candidates[count], link.server, booking, now, now, 0.0)
        joins = booking != episode.last_booking
        write_arrival_features(state, episode, link, before, after, joins, features[count])
        count += 1
    return count


@hot
def write_plain_assignments(state: State, episode: np.record, candidates: np.ndarray) -> int:
    """Write each server with room, without a forecast, and return how many there are.

    The user keeps its booking at the server that it announced, and takes a new one at any other.
    """
    user, now, count = state.users[episode.agent_row], episode.now, 0
    episode.last_booking += 1
    for link_row in range(user.first_link, user.first_link + user.link_count):
        server_row = state.links[link_row].server
        if has_room(state.servers[server_row]):
            # `line_server` is the server in whose line the user stands, or -1.
            booking = user.booking if server_row == user.line_server else episode.last_booking
            set_candidate(candidates[count], server_row, booking, now, now, 0.0)
            count += 1
    return count


@hot
def choose_booking(state: State, episode: np.record, assignment: np.record) -> None:
    """Give a candidate of `write_plain_assignments` the booking that the forecast prefers."""
    withdraw(state, episode.agent_row)
    assignment.booking = _book_arrival(state, episode, state.servers[assignment.server])[0]


@hot
def _write_start_and_hold(
    state: State, episode: np.record, candidates: np.ndarray, features: np.ndarray
) -> int:
    """Write a start, and a hold: until the next announced task, or else for half a batch of one."""
    server = state.servers[episode.agent_row]
    hold_until = episode.now + batch_time(state, server, 1) / 2
    if server.line_length > server.queue_length:
        hold_until = user_in_line(state, server, server.queue_length).task_time
    hold_time = hold_until - episode.now
    first_user = state.lines[server.line_start]  # The row of the user at the head of the line.
    head = _forecast_up_to(state, episode, server, 0)
    options = _actor_options(episode, first_user, 0.0, NOWHERE)
    if_started = complete_forecast(state, episode, server, options, head)
    options = _actor_options(episode, first_user, hold_time, NOWHERE)
    if_held = complete_forecast(state, episode, server, options, head)
    options = _actor_options(episode, first_user, np.nan, NOWHERE)
    if_booked = complete_forecast(state, episode, server, options, head)
    for index in range(2):
        holds = index == 1
        time = hold_until if holds else np.nan
        set_candidate(candidates[index], episode.agent_row, -1, time, episode.now, 0.0)
        write_start_features(
            state, episode, if_started, if_held, if_booked, hold_time, holds, features[index]
        )
    return 2


@inline
def max_candidates(state: State, episode: np.record) -> int:
    """Return an upper bound on the number of the pending decision's candidates."""
    if episode.role == START:
        return 2
    return state.users[episode.agent_row].link_count * (2 if episode.role == WAIT else 1)


@hot
def write_candidates(state: State, episode: np.record, candidates: np.ndarray, features: np.ndarray) -> int:
    """Write the pending decision's candidates and their features, and return how many there are."""
    episode.last_booking += 1
    if episode.role == START:
        return _write_start_and_hold(state, episode, candidates, features)
    if episode.role == ASSIGN:
        count = _write_assignments(state, episode, candidates, features)
    elif episode.announces:
        count = _write_booked_waits(state, episode, candidates, features)
    else:
        count = _write_plain_wait(state, episode, candidates, features)
    write_comparisons(features, count)  # The features that set each candidate against the others.
    return count


@inline
def is_start(candidate: np.record) -> bool:
    """Return whether this candidate starts a batch."""
    return math.isnan(candidate.time)


@inline
def wait_assign_or_hold(state: State, episode: np.record, candidate: np.record, value: float) -> None:
    """Answer the pending decision with a candidate that is no start. No time passes."""
    if episode.role == WAIT:
        user = state.users[episode.agent_row]
        shift = candidate.scale * math.sinh(min(max(value, -_MAX_VALUE), _MAX_VALUE))
        wait(state, episode, max(candidate.earliest, candidate.time + shift))
        user.booking = candidate.booking
        if episode.announces:
            user.chosen_server = candidate.server
            announce(state, episode.agent_row, candidate.server)
    elif episode.role == ASSIGN:
        state.users[episode.agent_row].booking = candidate.booking
        assign(state, episode, candidate.server)
    else:
        hold(state, episode, candidate.time)


@hot
def is_forced_assignment(state: State, episode: np.record) -> bool:
    """Return whether the pending decision is an assignment with only one server to choose from."""
    if episode.role != ASSIGN:
        return False
    user, servers_with_room = state.users[episode.agent_row], 0
    for link_row in range(user.first_link, user.first_link + user.link_count):
        servers_with_room += has_room(state.servers[state.links[link_row].server])
    return servers_with_room == 1
