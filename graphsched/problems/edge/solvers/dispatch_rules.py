"""Fixed rules for all three decisions of the edge problem, played to the horizon inside one kernel.

A rule's router chooses the server of each task:

- RANDOM, SHORTEST_QUEUE, EXPECTED_COMPLETION: among the servers with room, any, the one with the fewest
  tasks, or the one that would complete the task first.
- HOME: always the user's own home server.
- BOOKING: the user books a batch in advance, and waits until that batch is due to start.

With the first four, users wait for a constant time, and a server starts at a threshold or after a timeout.

A server's line is its queue (`queue_length` users, of whom `in_service` are in the running batch), followed
by the users who have announced a task for a later `task_time` (`line_length` in all). Users with the same
`booking` number mean to share a batch. A state here has one episode, so a user's row is also its number.

`episode.role` is the pending decision (WAIT, ASSIGN, or else a server's start; ENDED at the horizon), and
`episode.agent_row` is who takes it. `wait`, `assign`, `start` and `hold` answer it, and `advance_inlined`
runs to the next. `announce` enters a user in a line. A user's rows of `state.links` name the servers that it
reaches. `forecast_server` predicts a line's batches, with times that count from now: the `last_batch`, of
size 0 if none is still to start, and when the server will `finish` them all. `state.tasks` is the log, of
which `task_count[0]` rows are used. It is empty if nothing is logged, and `with_log_space` enlarges it.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline, kernel
from graphsched.core.numeric import draw
from graphsched.problems.edge.mdp.forecast.batches import NO_USER, NOWHERE, ForecastOptions, forecast_server
from graphsched.problems.edge.mdp.lines import announce, oldest_arrival, user_in_line
from graphsched.problems.edge.mdp.state import ASSIGN, ENDED, WAIT, State, with_log_space
from graphsched.problems.edge.mdp.transitions import (
    advance_inlined,
    assign,
    batch_time,
    begin_episodes,
    has_room,
    hold,
    may_hold,
    start,
    wait,
)

RANDOM, SHORTEST_QUEUE, EXPECTED_COMPLETION, HOME, BOOKING = range(5)
_UNUSED = np.empty(0, np.int64)
"""Stands for an array that a rule's router does not read."""


class ControlRule(NamedTuple):
    """A router and its parameters. BOOKING uses those from `homes` on, and the others those up to it."""

    router: int
    """One of the five routers."""
    wait: float = 0.0
    """The wait before each task. It is raised to the scenario's `min_wait`."""
    threshold: int = 1
    """A server starts once it has this many tasks."""
    timeout: float = 0.0
    """It also starts this long after its oldest task arrived."""
    homes: np.ndarray = _UNUSED
    """int64 [users]: each user's home server, for HOME and BOOKING."""
    target_sizes: np.ndarray = _UNUSED
    """int64 [servers]: a batch can be joined while it is smaller than this."""
    duration_weight: float = 0.0
    """A user books the batch with the least score: its start, plus this times its duration at target size."""
    opening_penalty: float = 0.0
    """Added to the score of a booking that opens a new batch."""
    away_penalty: float = 0.0
    """Added to the score of a server that is not the user's home."""


@inline
def _time_to_completion(state: State, episode: np.record, server: np.record) -> float:
    """Return how long a task sent now would take, if batches start at once and no other task comes."""
    time_left = 0.0
    if server.in_service:
        # The running batch began at `batch_start`, and `batch_time` is the mean duration of a batch of a
        # given size.
        time_left = max(server.batch_start + batch_time(state, server, server.in_service) - episode.now, 0.0)
    waiting = server.queue_length - server.in_service
    # `max_batch` is the largest batch size. The test saves a slow integer division in the usual case.
    full_batches = waiting // server.max_batch if waiting >= server.max_batch else 0
    own_size = waiting - full_batches * server.max_batch + 1
    time_of_full_batches = full_batches * batch_time(state, server, server.max_batch)
    return time_left + time_of_full_batches + batch_time(state, server, own_size)


@inline
def _choose_server(state: State, episode: np.record, rule: ControlRule) -> int:
    """Return the server for the user's task. If its home or booked one is full, the earliest completion."""
    user = state.users[episode.agent_row]
    if rule.router == HOME or rule.router == BOOKING:
        # `chosen_server` is the one to which the user announced its task.
        preferred = user.chosen_server if rule.router == BOOKING else rule.homes[episode.agent_row]
        if has_room(state.servers[preferred]):
            return preferred
    best_server, least_score = -1, np.inf
    # The user has `link_count` rows of `links` from `first_link` on.
    for link_row in range(user.first_link, user.first_link + user.link_count):
        server_row = state.links[link_row].server
        server = state.servers[server_row]
        if has_room(server):
            if rule.router == RANDOM:
                score = draw(episode)  # Uniform in (0, 1).
            elif rule.router == SHORTEST_QUEUE:
                score = server.queue_length
            else:
                score = _time_to_completion(state, episode, server)
            if score < least_score:
                best_server, least_score = server_row, score
    return best_server


@hot
def _book_batch(state: State, episode: np.record, rule: ControlRule) -> None:
    """Announce the user to the server with the least score, and let it wait for the start of its batch."""
    user = state.users[episode.agent_row]
    # The forecast assumes batches without noise, knows no user's age, reports no user's own batch, and forces
    # no start, so servers follow the bookings. It counts in no newcomer.
    options = ForecastOptions(
        service_noise=0.0,
        hides_ages=True,
        watched_user=NO_USER,
        forced_start=np.nan,
        newcomer_position=NOWHERE,
        keeps_stretches=True,
    )
    episode.last_booking += 1  # A booking number that nobody has yet.
    least_score, arrival = np.inf, 0.0
    for link_row in range(user.first_link, user.first_link + user.link_count):
        server_row = state.links[link_row].server
        server, target_size = state.servers[server_row], rule.target_sizes[server_row]
        forecast = forecast_server(state, episode, server, options)
        last_batch = forecast.last_batch
        # `min_wait` is the shortest wait allowed. The factor just below 1 admits a batch that starts at
        # exactly that time, despite rounding.
        joins = 0 < last_batch.size < target_size and last_batch.start >= episode.min_wait * (1 - 1e-9)
        batch_start = last_batch.start if joins else max(forecast.finish, episode.min_wait)
        is_away = server_row != rule.homes[episode.agent_row]
        score = batch_start + rule.duration_weight * batch_time(state, server, target_size)
        score += rule.opening_penalty * (not joins) + rule.away_penalty * is_away
        if score < least_score:
            least_score, arrival = score, episode.now + batch_start
            user.chosen_server = server_row
            user.booking = last_batch.booking if joins else episode.last_booking
    wait(state, episode, arrival)
    announce(state, episode.agent_row, user.chosen_server)


@inline
def _hold_until(state: State, episode: np.record, rule: ControlRule) -> float:
    """Return until when the deciding server would like to hold. A time that has passed means "start"."""
    server = state.servers[episode.agent_row]
    if rule.router != BOOKING:
        return oldest_arrival(state, server) + rule.timeout if server.queue_length < rule.threshold else 0.0
    if server.line_length == server.queue_length:
        return 0.0
    next_user = user_in_line(state, server, server.queue_length)
    return next_user.task_time if next_user.booking == user_in_line(state, server, 0).booking else 0.0


@kernel
def _play_until_log_is_full(state: State, rule: ControlRule) -> bool:
    """Return True at the horizon, or False as soon as the log has no room for a task."""
    episode = state.episodes[0]
    while episode.role != ENDED:
        if episode.role == WAIT:
            if rule.router == BOOKING:
                _book_batch(state, episode, rule)
            else:
                wait(state, episode, episode.now + rule.wait)
        elif episode.role == ASSIGN:
            if len(state.tasks) > 0 and state.task_count[0] == len(state.tasks):
                return False
            assign(state, episode, _choose_server(state, episode, rule))
        else:
            until = _hold_until(state, episode, rule)
            if until > episode.now and may_hold(state, episode):
                hold(state, episode, until)
            else:
                start(state, episode)
        advance_inlined(state, episode)
    return True


def play_rule(initial: State, rule: ControlRule, log_tasks: bool) -> State:
    """Play one episode to its horizon.

    Args:
        initial: An `empty_state` of one episode. It is left as it is, so that it can be played again.
        rule: The rule that takes every decision.
        log_tasks: Whether to keep the log from which a trace is made.

    Returns:
        The state at the horizon.
    """
    # Records are copied faster as bytes.
    state = State(*(table.view(np.uint8).copy().view(table.dtype) for table in initial))
    begin_episodes(state)  # Runs to the first decision.
    while True:
        if log_tasks:
            state = with_log_space(state)
        if _play_until_log_is_full(state, rule):
            return state
