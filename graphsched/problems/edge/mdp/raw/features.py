"""The live features of the edge problem's raw tier: those of candidates, of their context, and of live edges.

Times count from now, in fluid ages. Constant factors bring typical values near 1. `write_features` then
squashes a group of features into a row and returns the next column, and `write_zeros` fills the rest of the
row.

A candidate is a record with a `server` row, a `booking` number and a `time`. For a user that is its arrival,
before the action's value moves it and before `allowed_task_time` clips it to the bounds on the wait. For a
server it is NaN for a start, and infinite for a hold. `episode.role` is the pending decision (WAIT, ASSIGN or
START), `episode.agent_row` is who takes it, and `episode.last_booking` is the booking number that nobody has
yet.

A server's line has `line_length` users, of whom `queue_length` have arrived, and `in_service` are in the
running batch. `running_end` is when that is due to end. P(b), which `batch_time` gives, is the mean duration
of a batch of b, up to `max_batch`. A user's task arrives at `task_time`, and its newest completed one did at
`last_generated`.
"""

import math
from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.problems.edge.mdp.features import write_features, write_zeros
from graphsched.problems.edge.mdp.lines import user_in_line
from graphsched.problems.edge.mdp.raw.candidates import running_end
from graphsched.problems.edge.mdp.state import START, WAIT, State
from graphsched.problems.edge.mdp.transitions import allowed_task_time, batch_time


class ServerFeatures(NamedTuple):
    """The own data of a candidate's server, in every role."""

    is_idle: float
    """1 if the server runs no batch."""
    running_end: float
    """When the server's running batch is due to end, or 0."""
    in_service: float
    """The size of the server's running batch."""
    waiting_tasks: float
    """The tasks that have arrived at the server and wait."""
    waiting_batches: float
    """The server's waiting tasks over its largest batch size."""
    queue_use: float
    """The tasks at the server over the most that it can take; 0 if it can take all users."""
    time_of_one: float
    """The mean duration of the server's batch of one."""
    time_per_task: float
    """The mean duration of the server's largest batch, over its size."""
    inverse_max_batch: float
    """The inverse of the server's largest batch size."""


class ArrivalFeatures(NamedTuple):
    """What a user's candidate does, if the action's value is 0."""

    wait: float
    """The time until the user arrives."""
    wait_over_least: float
    """The wait minus the shortest among the decision's candidates."""
    wait_under_max: float
    """The longest wait allowed minus the wait, capped."""
    clipped_by: float
    """How much later the bounds on the wait make the arrival; negative if they make it earlier."""
    gap: float
    """The time between the generation of the user's last task and of this one, minus 1."""
    has_booking: float
    """1 if the user takes or keeps a booking that exists, and -1 if it makes a new one."""
    same_server: float
    """1 if this is the server that the user chose last."""


class StartFeatures(NamedTuple):
    """What a server's candidate does."""

    holds: float
    """1 for the candidate "hold", and -1 for "start"."""
    duration: float
    """The mean duration of a batch of the waiting tasks."""
    duration_of_one_more: float
    """How much longer that batch would take with one more task."""


class Context(NamedTuple):
    """What the candidates of a decision share."""

    min_wait: float
    """The shortest wait allowed."""
    service_noise: float
    """The coefficient of variation of batch times."""
    users_per_server: float
    """The logarithm of the scenario's users over its servers."""
    deciding_users: float
    """How many users are choosing a wait now; 0 without announcements."""
    age: float
    """The deciding user's age, or 0 if a server decides."""


class LineFeatures(NamedTuple):
    """A live edge into a candidate, from a user in its server's line whose batch has not started."""

    has_arrived: float
    """1 if the user's task has arrived, and 0 if it is only announced."""
    arrival: float
    """When the user's task arrives; negative if it has."""
    lead: float
    """How long before the candidate's task the user's arrives. For a hold, how long before now."""
    nearness: float
    """exp(-|lead| / the server's time for a batch of one)."""
    same_booking: float
    """Whether the user has the candidate's booking. For a hold, that is the booking of the oldest task."""
    gap: float
    """The time between the generation of the user's last task and of this one; 0 without announcements."""


CANDIDATE_WIDTH = len(ServerFeatures._fields + ArrivalFeatures._fields)
"""The columns of a candidate: `ServerFeatures`, then `ArrivalFeatures`, or `StartFeatures` and zeros."""
CONTEXT_WIDTH = len(Context._fields)
LINE_WIDTH = len(LineFeatures._fields)


@inline
def _arrival_of(episode: np.record, candidate: np.record) -> float:
    """Return when the candidate's task arrives. Only a wait puts that in the future."""
    return allowed_task_time(episode, candidate.time) if episode.role == WAIT else episode.now


@inline
def _server_features(state: State, episode: np.record, server: np.record) -> ServerFeatures:
    unit, waiting_tasks = episode.fluid_age, server.queue_length - server.in_service
    return ServerFeatures(
        is_idle=1.0 * (server.in_service == 0),
        running_end=3 * (running_end(state, episode, server) - episode.now) / unit,
        in_service=server.in_service / 4,
        waiting_tasks=waiting_tasks / 3,
        waiting_batches=waiting_tasks / server.max_batch,
        # `max_queue` is the most tasks that can be at the server, those in service included.
        queue_use=(server.max_queue < episode.user_count) * server.queue_length / server.max_queue,
        time_of_one=4 * batch_time(state, server, 1) / unit,
        time_per_task=8 * batch_time(state, server, server.max_batch) / server.max_batch / unit,
        inverse_max_batch=2 / server.max_batch,
    )


@inline
def _arrival_features(
    state: State, episode: np.record, candidate: np.record, first_arrival: float
) -> ArrivalFeatures:
    user, unit, arrival = state.users[episode.agent_row], episode.fluid_age, _arrival_of(episode, candidate)
    return ArrivalFeatures(
        wait=2 * (arrival - episode.now) / unit,
        wait_over_least=5 * (arrival - first_arrival) / unit,
        # `min_wait` and `max_wait` bound the time from the end of a user's task to its next one.
        wait_under_max=min(2 * (episode.now + episode.max_wait - arrival) / unit, 1.0),
        clipped_by=8 * (arrival - candidate.time) / unit,
        gap=3 * ((arrival - user.last_generated) / unit - 1),
        has_booking=1.0 if candidate.booking != episode.last_booking else -1.0,
        # `chosen_server` is the one that the user last announced to or sent a task to, or -1.
        same_server=1.0 * (candidate.server == user.chosen_server),
    )


@inline
def _start_features(state: State, episode: np.record, candidate: np.record) -> StartFeatures:
    """Describe a start or a hold. A server only decides while its queue is shorter than its largest batch."""
    server, unit = state.servers[candidate.server], episode.fluid_age
    duration = batch_time(state, server, server.queue_length)
    return StartFeatures(
        holds=-1.0 if math.isnan(candidate.time) else 1.0,
        duration=2 * duration / unit,
        duration_of_one_more=8 * (batch_time(state, server, server.queue_length + 1) - duration) / unit,
    )


@hot
def write_candidate_features(
    state: State, episode: np.record, candidates: np.ndarray, features: np.ndarray
) -> None:
    """Fill a row of `features` for each of `candidates`, which are all those of the pending decision."""
    first_arrival = np.inf
    for index in range(len(candidates)):
        first_arrival = min(first_arrival, _arrival_of(episode, candidates[index]))
    for index in range(len(candidates)):
        candidate, row = candidates[index], features[index]
        column = write_features(row, 0, _server_features(state, episode, state.servers[candidate.server]))
        if episode.role == START:
            write_zeros(row, write_features(row, column, _start_features(state, episode, candidate)))
        else:
            write_features(row, column, _arrival_features(state, episode, candidate, first_arrival))


@hot
def write_context(state: State, episode: np.record, row: np.ndarray) -> None:
    """Fill a row with the context of the pending decision."""
    age = 0.0 if episode.role == START else episode.now - state.users[episode.agent_row].last_generated
    context = Context(
        min_wait=3 * episode.min_wait / episode.fluid_age,
        service_noise=5 * episode.service_noise,
        users_per_server=math.log(episode.user_count / episode.server_count) / 2,
        # `announces` is 1 if users announce their tasks in advance, and otherwise 0. `deciding_count` users
        # are about to choose a wait.
        deciding_users=episode.announces * episode.deciding_count / 4,
        age=age / episode.fluid_age,
    )
    write_features(row, 0, context)


@hot
def write_line_edges(
    state: State, episode: np.record, candidate: np.record, sources: np.ndarray, features: np.ndarray
) -> int:
    """Write the live edges into a candidate, and return their number. Sources count within the scenario.

    The deciding user sends none. A start gets none, so that the messages tell it from the hold.
    """
    if math.isnan(candidate.time):
        return 0
    server, unit, count = state.servers[candidate.server], episode.fluid_age, 0
    arrival, time_of_one = _arrival_of(episode, candidate), batch_time(state, server, 1)
    # A hold counts as having the booking of the user at the head of the line.
    booking = user_in_line(state, server, 0).booking if episode.role == START else candidate.booking
    for position in range(server.in_service, server.line_length):
        # `lines` holds all lines as rows of `state.users`, and this server's begins at `line_start`.
        user_row = state.lines[server.line_start + position]
        if episode.role != START and user_row == episode.agent_row:
            continue
        user = state.users[user_row]
        lead = arrival - user.task_time
        edge = LineFeatures(
            has_arrived=1.0 * (position < server.queue_length),
            arrival=2 * (user.task_time - episode.now) / unit,
            lead=4 * lead / unit,
            nearness=2 * math.exp(-abs(lead) / time_of_one),
            same_booking=2.0 * (user.booking == booking),
            gap=episode.announces * (user.task_time - user.last_generated) / unit,
        )
        sources[count] = user_row - episode.first_user  # The episode's users begin at that row.
        write_features(features[count], 0, edge)
        count += 1
    return count
