"""The live features that belong to no single candidate: the context, the critic's, and those of the nodes.

The fluid relaxation gives the scales. In it, a user has a `period` between tasks, a `response` time, a
`price` (its marginal age) and a `batch_size`, and its fluid wait is period - response. A server has a
`target_size` for batches and a `time_price`. A server's forecast predicts the batches of its line, which is
its queue and then the users who have announced a task. The forecast's fill credit is what would be saved if
more users filled its last batch.

Times count from now. In the context their unit is the deciding agent's age in the relaxation, and elsewhere
it is the average of all users, `fluid_age`. Constant factors bring typical values near 1, and every feature
is then squashed.

A user is DECIDING on its wait, WAITING until `task_time`, BLOCKED because its servers are full, or QUEUED.
Its newest completed task lasted from `last_generated` to `last_completed`, and its gap is the time between
two tasks. Its rows of `state.links` name the servers that it reaches. A server has `in_service` tasks in its
running batch, `queue_length` with those that wait, and `line_length` with those announced. A forecast's
`finish` is when the server will have run them all. `write_features` squashes a group into a row, and returns
the next column. `is_held_up` is true of a BLOCKED user unless it will try again at this very instant.
"""

import math
from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.problems.edge.mdp.features import time_unit_of, write_features, write_zeros
from graphsched.problems.edge.mdp.forecast.batches import forecast_server, full_knowledge
from graphsched.problems.edge.mdp.state import BLOCKED, DECIDING, QUEUED, START, WAITING, State
from graphsched.problems.edge.mdp.transitions import is_held_up


class UserContext(NamedTuple):
    """What the candidates of a user's decision share."""

    period: float
    """Its fluid period."""
    price: float
    """Its price, minus 1."""
    min_wait: float
    """The shortest wait allowed."""
    service_noise: float
    """The coefficient of variation of batch times."""
    inverse_batch_size: float
    """1 / its fluid batch size."""
    max_wait: float
    """The longest wait allowed, capped."""
    period_over_cheapest: float
    """Its period minus the cheapest one, price - response. It is 0 unless a limit on the wait binds."""
    age: float
    """Its age now."""
    last_response_over_fluid: float
    """The response time of its last task, minus its fluid one."""
    deciding_users: float
    """The users who are choosing a wait now, over its fluid batch size; 0 without announcements."""
    inverse_servers: float
    """1 / the number of servers that it reaches."""
    idle_share: float
    """The share of the servers in its reach that are idle."""
    waiting_in_reach: float
    """The tasks that wait at the servers in its reach, over the sum of their `target_size`."""
    is_first_task: float
    """1 if it has not completed a task yet."""


class ServerContext(NamedTuple):
    """What the candidates of a server's decision share."""

    period: float
    """The fluid period of its users."""
    price: float
    """The price of its users."""
    min_wait: float
    """The shortest wait allowed."""
    service_noise: float
    """The coefficient of variation of batch times."""
    inverse_target_size: float
    """1 / its `target_size`."""


class _FleetSize(NamedTuple):
    """For the critic: the size of the scenario."""

    users: float
    """The number of users."""
    log_users: float
    """Its logarithm."""
    users_per_server: float
    """The users over the servers."""


class _ServerSums(NamedTuple):
    """For the critic: sums over the servers. All but the fill credits are weighted by `time_price`."""

    fill_credit: float
    """The fill credit."""
    expiring_fill_credit: float
    """The same, weighted by how soon it will be too late to book the last batch."""
    backlog: float
    """When the server will have finished its line."""
    backlog_per_user: float
    """The same, over the number of users."""
    finish_std: float
    """The standard deviation of that time."""
    unbookable_idle_time: float
    """The time between that finish and `min_wait`, which nobody can book any more."""
    backlog_deficit: float
    """The square of how far the backlog is below its usual value in the fluid relaxation."""
    backlog_excess: float
    """The square of how far it is above."""


class _UserSums(NamedTuple):
    """For the critic: the state of all users."""

    short_gaps: float
    """The sum of the squares of how far the users' gaps between tasks are below their periods."""
    long_gaps: float
    """The same for how far they are above."""
    waiting_tasks: float
    """The tasks that have arrived at a server and wait."""
    deciding_users: float
    """The users who are choosing a wait now."""
    blocked_users: float
    """The users whose servers are all full."""
    mean_age: float
    """The users' mean age now, minus `fluid_age`."""
    nearness_of_start: float
    """1 at time 0, decaying exponentially."""


class UserNode(NamedTuple):
    """The live features of a user's node."""

    age: float
    """Its age now."""
    wait_left: float
    """The time until its next task if it is waiting, and otherwise 0."""
    is_queued: float
    """1 if its task is at a server."""
    is_blocked: float
    """1 if it is held up because its servers are all full."""


class ServerNode(NamedTuple):
    """The live features of a server's node."""

    finish: float
    """When it will have finished its line."""
    in_service: float
    """The size of its running batch, over `target_size`."""
    queue_length: float
    """The tasks that have arrived, with those in service, over `target_size`."""
    line_length: float
    """The tasks that have arrived or are announced, over `target_size`."""


CONTEXT_WIDTH = max(len(UserContext._fields), len(ServerContext._fields))
"""The columns of the context, in every role. Those that a role does not use hold 0."""
CRITIC_WIDTH = len(_FleetSize._fields + _ServerSums._fields + _UserSums._fields)
LIVE_NODE_WIDTHS = {"user": len(UserNode._fields), "server": len(ServerNode._fields)}


@inline
def _server_context(episode: np.record, server: np.record) -> ServerContext:
    # This is the fluid age of its users, period / 2 + response.
    unit = time_unit_of(server)
    return ServerContext(
        period=server.period / unit,
        price=server.price / unit,
        min_wait=episode.min_wait / unit,
        service_noise=5 * episode.service_noise,
        inverse_target_size=1 / server.target_size,
    )


@inline
def _user_context(state: State, episode: np.record, user: np.record) -> UserContext:
    idle_servers = waiting_tasks = total_target_size = 0
    for link_row in range(user.first_link, user.first_link + user.link_count):
        server = state.servers[state.links[link_row].server]
        idle_servers += server.in_service == 0
        waiting_tasks += server.queue_length - server.in_service
        total_target_size += server.target_size
    unit = time_unit_of(user)
    return UserContext(
        period=user.period / unit,
        price=user.price / unit - 1,
        min_wait=3 * episode.min_wait / unit,
        service_noise=5 * episode.service_noise,
        inverse_batch_size=1 / user.batch_size,
        max_wait=min(episode.max_wait / unit, 2.0),
        period_over_cheapest=(user.period + user.response - user.price) / unit,
        age=2 * (episode.now - user.last_generated) / unit - 1,
        last_response_over_fluid=3 * (user.last_completed - user.last_generated - user.response) / unit,
        deciding_users=episode.announces * episode.deciding_count / user.batch_size,
        inverse_servers=1 / user.link_count,
        idle_share=idle_servers / user.link_count,
        waiting_in_reach=2 * waiting_tasks / total_target_size,
        is_first_task=1.0 * (user.last_completed == 0),
    )


@hot
def write_context(state: State, episode: np.record, row: np.ndarray) -> None:
    """Fill a row of CONTEXT_WIDTH columns with the context of the pending decision."""
    # START is a server's decision, and the others are a user's. `agent_row` is the row of who decides.
    if episode.role == START:
        column = write_features(row, 0, _server_context(episode, state.servers[episode.agent_row]))
    else:
        column = write_features(row, 0, _user_context(state, episode, state.users[episode.agent_row]))
    write_zeros(row, column)


@inline
def _server_sums(state: State, episode: np.record) -> _ServerSums:
    unit, unit_squared = episode.fluid_age, episode.fluid_age**2
    fill_credit = expiring_fill_credit = backlog = finish_std = idle_time = deficit = excess = 0.0
    for server_row in range(episode.first_server, episode.first_server + episode.server_count):
        server = state.servers[server_row]
        # `full_knowledge` lets the forecast use every user's age. Its `last_batch` ends the line.
        forecast = forecast_server(state, episode, server, full_knowledge(episode))
        # Usually half a batch remains, and with announcements the fluid wait is booked as well.
        # `announces` is 1 if users announce their tasks, and otherwise 0.
        booked_wait = episode.announces * (server.period - server.response)
        backlog_over_usual = (forecast.finish - booked_wait - server.response / 2) / unit
        time_to_book = max(forecast.last_batch.start - episode.min_wait, 0.0)
        fill_credit += forecast.fill_credit
        expiring_fill_credit += forecast.fill_credit * math.exp(-4 * time_to_book / unit)
        backlog += server.time_price * forecast.finish
        finish_std += server.time_price * forecast.finish_std
        idle_time += server.time_price * max(episode.min_wait - forecast.finish, 0.0)
        deficit += server.time_price * min(backlog_over_usual, 0.0) ** 2
        excess += server.time_price * max(backlog_over_usual, 0.0) ** 2
    return _ServerSums(
        fill_credit=fill_credit / unit_squared,
        expiring_fill_credit=expiring_fill_credit / unit_squared,
        backlog=backlog / unit / unit_squared / 10,
        backlog_per_user=backlog / unit / unit_squared / episode.user_count,
        finish_std=finish_std / unit / unit_squared,
        unbookable_idle_time=idle_time / unit / unit_squared,
        backlog_deficit=deficit / unit_squared,
        backlog_excess=excess / unit_squared,
    )


@inline
def _user_sums(state: State, episode: np.record) -> _UserSums:
    short_gaps = long_gaps = 0.0
    blocked_users = 0
    for user_row in range(episode.first_user, episode.first_user + episode.user_count):
        user = state.users[user_row]
        if user.status == DECIDING:
            # Its next gap is taken to be its last response time plus the fluid wait.
            gap_over_period = episode.now - user.last_generated - user.response
        else:
            gap_over_period = user.task_time - user.last_generated - user.period
        short_gaps += min(gap_over_period, 0.0) ** 2
        long_gaps += max(gap_over_period, 0.0) ** 2
        blocked_users += is_held_up(state, episode, user)
    waiting_tasks = 0
    for server_row in range(episode.first_server, episode.first_server + episode.server_count):
        waiting_tasks += state.servers[server_row].queue_length - state.servers[server_row].in_service
    unit = episode.fluid_age
    # `age_sum` is the sum of all users' ages now.
    return _UserSums(
        short_gaps=short_gaps / unit**2 / 3,
        long_gaps=long_gaps / unit**2 / 3,
        waiting_tasks=waiting_tasks / 5,
        deciding_users=episode.deciding_count / 5,
        blocked_users=blocked_users / 5,
        mean_age=2 * (episode.age_sum / episode.user_count / unit - 1),
        nearness_of_start=math.exp(-episode.now / unit / 2),
    )


@hot
def write_critic_features(state: State, episode: np.record, row: np.ndarray) -> None:
    """Fill a row of CRITIC_WIDTH columns. Most are sums and not means, since the team's return is a sum."""
    size = _FleetSize(
        users=episode.user_count / 20,
        log_users=math.log(episode.user_count) / 3,
        users_per_server=episode.user_count / episode.server_count / 10,
    )
    column = write_features(row, 0, size)
    column = write_features(row, column, _server_sums(state, episode))
    write_features(row, column, _user_sums(state, episode))


@hot
def write_node_features(
    state: State, episode: np.record, user_features: np.ndarray, server_features: np.ndarray
) -> None:
    """Fill one row of live features for each of the episode's users, and one for each of its servers."""
    unit = episode.fluid_age
    for index in range(episode.user_count):
        user = state.users[episode.first_user + index]
        is_blocked = is_held_up(state, episode, user)
        is_waiting = user.status == WAITING or (user.status == BLOCKED and not is_blocked)
        user_node = UserNode(
            age=(episode.now - user.last_generated) / unit,
            wait_left=(user.task_time - episode.now) / unit if is_waiting else 0.0,
            is_queued=1.0 * (user.status == QUEUED),
            is_blocked=1.0 * is_blocked,
        )
        write_features(user_features[index], 0, user_node)
    for index in range(episode.server_count):
        server = state.servers[episode.first_server + index]
        server_node = ServerNode(
            finish=forecast_server(state, episode, server, full_knowledge(episode)).finish / unit,
            in_service=server.in_service / server.target_size,
            queue_length=server.queue_length / server.target_size,
            line_length=server.line_length / server.target_size,
        )
        write_features(server_features[index], 0, server_node)
