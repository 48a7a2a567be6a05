"""The live features of a candidate: a user's arrival at a server, or a server's choice to start or hold.

Most come from a `ServerForecast`, which predicts the batches of a server's line (its queue, and then the
users who have announced a task) and their cost. Its fill credit is what would be saved if more users filled
its last batch. The fluid relaxation gives the scales: a user's `period` between tasks, its `response` time
and its `price` (marginal age), and a server's `target_size` for batches and its `time_price`.

Times count from now, in units of the deciding agent's age in that relaxation, and costs are in that unit
squared. Constant factors bring typical values near 1, and every feature is then squashed.

Without announcements, a user's features hold only its own state and the servers' present state, and a
server's hold only its own queue.
"""

import math
from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.core.numeric import squash
from graphsched.problems.edge.mdp.forecast.batches import ServerForecast
from graphsched.problems.edge.mdp.lines import oldest_arrival, user_in_line
from graphsched.problems.edge.mdp.state import State
from graphsched.problems.edge.mdp.transitions import batch_time

LIMIT = 3.0
"""Every feature is squashed into (-LIMIT, LIMIT)."""


class CostFeatures(NamedTuple):
    """What an arrival costs. `write_comparisons` fills in the three that depend on the other candidates."""

    added_cost: float
    """The rise in the server's forecast cost."""
    excess_cost: float
    """`added_cost` minus that of the cheapest candidate."""
    nearly_cheapest: float
    """1 for the cheapest candidate, falling quickly to 0 with the excess cost."""
    start_after_earliest: float
    """`batch_start` minus the earliest of any candidate."""
    batch_start: float
    """When the user's batch would start."""
    backlog: float
    """When the server would finish without the user, minus the fluid wait, period - response."""
    joins_booking: float
    """1 if the user books a batch together with others, and 0 if it books a new one."""
    same_server: float
    """1 if this is the server that the user chose last."""
    added_fill_credit: float
    """The rise in the server's fill credit."""
    fill_credit: float
    """The server's fill credit with the user."""


class TimingFeatures(NamedTuple):
    """When the user arrives, and when its batch runs."""

    gap_over_period: float
    """The time since its last task was generated, minus the period of this server's users."""
    wait_over_min: float
    """Its wait minus `min_wait`."""
    wait_under_max: float
    """`max_wait` minus its wait, capped."""
    queueing_time: float
    """From its arrival to the start of its batch."""
    server_idle_time: float
    """From the end of the batch before to the start of its batch."""
    arrival_after_free: float
    """From the end of the batch before to its arrival."""
    delay_to_others: float
    """If it joins a booking, how much later its batch starts than the last one did without it."""
    batch_duration: float
    """The mean duration of its batch."""
    response_over_fluid: float
    """Its response time minus its fluid one."""
    server_free_std: float
    """The standard deviation of the end of the batch before."""


class SizeFeatures(NamedTuple):
    """The size of the user's batch, and of the server's last batch without the user."""

    relative_size: float
    """The size of the user's batch over `target_size`."""
    size_over_target: float
    """The size of the user's batch minus `target_size`."""
    is_full: float
    """1 if the user's batch has the server's largest size."""
    inverse_size: float
    """1 / the size of the user's batch."""
    last_relative_size: float
    """The last batch's size over `target_size`."""
    last_size_over_target: float
    """The last batch's size minus `target_size`, or 0 if there is no such batch."""


class ServerFeatures(NamedTuple):
    """How well the server suits the user, and how busy it is."""

    fluid_share: float
    """The share of the user that this server has in the fluid relaxation."""
    price_difference: float
    """The server's price minus the user's."""
    time_cost_per_task: float
    """The cost of the server's time for the user's batch, over `target_size`."""
    possible_surplus: float
    """The batch's size with everyone who could still book it, minus `target_size`, over `target_size`."""
    time_to_more_joiners: float
    """How much later the user would have to arrive for one more running batch's users to join, capped."""
    queue_use: float
    """The line with the user over `max_queue`, capped; 0 if the queue can never fill."""
    batch_near_queue_limit: float
    """1 if the batch alone fills the queue, falling to 0 at `target_size` fewer; 0 if it can never fill."""
    is_idle: float
    """1 if no batch is running."""
    waiting_tasks: float
    """The tasks that have arrived and wait, over `target_size`."""
    work_behind: float
    """From the end of the user's batch to the end of the server's last."""


class SignedFeatures(NamedTuple):
    """The case for holding. These are as described for the candidate "hold", and negated for "start"."""

    holds: float
    """1 for the candidate "hold", and -1 for "start"."""
    best_gain: float
    """The larger of `hold_gain` and `booking_gain`."""
    hold_gain: float
    """The forecast cost of starting now, minus that of starting when the hold ends."""
    hold_gain_magnified: float
    """`hold_gain` on a finer scale."""
    booking_gain: float
    """The forecast cost of starting now, minus that of waiting for all who booked this batch."""
    awaits_booked_user: float
    """1 if the batch as booked has a user who has not arrived."""
    signed_hold_time: float
    """How long the hold would last."""
    queue_surplus: float
    """The queue's length minus `target_size`, over `target_size`."""


class QueueFeatures(NamedTuple):
    """The deciding server's line."""

    has_announcement: float
    """1 if a user has announced a task."""
    hold_time: float
    """How long the hold would last."""
    booked_start: float
    """When the batch would start if it waited for all who booked it."""
    relative_queue: float
    """The queue's length over `target_size`."""
    queue_over_target: float
    """The queue's length minus `target_size`."""
    inverse_queue: float
    """1 / the queue's length."""
    joiners_if_held: float
    """The users who would join the batch during the hold, over `target_size`."""
    joiners_if_booked: float
    """The users who would join it if it waited for all who booked it, over `target_size`."""
    announced_users: float
    """The users who have announced a task, over `target_size`."""
    oldest_queueing_time: float
    """How long the first task in the queue has waited."""
    newest_queueing_time: float
    """How long the last task in the queue has waited."""


class BatchFeatures(NamedTuple):
    """The batch that the deciding server could start."""

    end_if_started: float
    """When it would end if it started now."""
    duration_of_one_more: float
    """How much longer it would take with one more task."""
    time_price_per_task: float
    """The server's `time_price` over `target_size`."""
    fill_credit_if_started: float
    """The server's fill credit if it starts now."""
    fill_credit_if_held: float
    """Its fill credit if it holds."""


ARRIVAL_FEATURES = (
    CostFeatures._fields + TimingFeatures._fields + SizeFeatures._fields + ServerFeatures._fields
)
START_FEATURES = SignedFeatures._fields + QueueFeatures._fields + BatchFeatures._fields
CANDIDATE_WIDTH = max(len(ARRIVAL_FEATURES), len(START_FEATURES))
"""The columns of a candidate's row, in every role. Those that a role does not use hold 0."""

_ADDED_COST = ARRIVAL_FEATURES.index("added_cost")
_EXCESS_COST = ARRIVAL_FEATURES.index("excess_cost")
_NEARLY_CHEAPEST = ARRIVAL_FEATURES.index("nearly_cheapest")
_START_AFTER_EARLIEST = ARRIVAL_FEATURES.index("start_after_earliest")
_BATCH_START = ARRIVAL_FEATURES.index("batch_start")


@inline
def write_features(row: np.ndarray, first_column: int, group: tuple[float, ...]) -> int:
    """Squash a group of features into a row, from `first_column` on, and return the column after them."""
    for index in range(len(group)):
        row[first_column + index] = squash(group[index], LIMIT)
    return first_column + len(group)


@inline
def write_zeros(row: np.ndarray, first_column: int) -> None:
    """Fill the rest of a row with zeros."""
    for column in range(first_column, len(row)):
        row[column] = 0.0


@inline
def time_unit_of(agent: np.record) -> float:
    """Return the age in the fluid relaxation of a user, or of a server's users."""
    return agent.period / 2 + agent.response


@inline
def _possible_joiners(state: State, episode: np.record, user: np.record) -> tuple[float, float]:
    """Return how many others could still book for the user's arrival, and how much later more could.

    They are the users who are choosing a wait now, and those whose running batch ends in time.
    """
    # `task_time` is when the user's task would arrive. `deciding_count` counts the users who are choosing a
    # wait, this one included, and `announces` is 1 if users announce their tasks, or else 0.
    arrival = user.task_time - episode.now
    count = float(episode.deciding_count - 1) * episode.announces
    time_to_more = np.inf
    # Each of these rows of `links` names a server that the user reaches.
    for link_row in range(user.first_link, user.first_link + user.link_count):
        server = state.servers[state.links[link_row].server]
        # `in_service` is the size of the batch that began at `batch_start`. `batch_time` is the mean
        # duration of a batch, and `min_wait` the least time from a task's end to its user's next.
        if server.in_service:
            mean_end = server.batch_start + batch_time(state, server, server.in_service)
            earliest_return = max(mean_end - episode.now, 0.0) + episode.min_wait
            if earliest_return <= arrival:
                count += server.in_service
            else:
                time_to_more = min(time_to_more, earliest_return - arrival)
    return count, time_to_more


@inline
def _server_features(
    state: State, episode: np.record, link: np.record, after: ServerForecast
) -> ServerFeatures:
    # `agent_row` is the row of who decides. `after` is the forecast with the user, whose batch is the
    # `watched_batch`, and its `finish` is the end of its last batch. `max_queue` is the most tasks that fit
    # at the server, `queue_length` counts those there, and `line_length` adds the announced ones.
    user, server = state.users[episode.agent_row], state.servers[link.server]
    batch, unit, target = after.watched_batch, time_unit_of(user), float(server.target_size)
    joiners, time_to_more_joiners = _possible_joiners(state, episode, user)
    can_fill = server.max_queue < episode.user_count
    return ServerFeatures(
        fluid_share=link.share * min(user.link_count, 3),
        price_difference=3 * (server.price - user.price) / unit,
        time_cost_per_task=2 * server.time_price * (batch.end - batch.start) / target / unit**3,
        possible_surplus=(joiners + batch.size - target) / target,
        time_to_more_joiners=min(4 * time_to_more_joiners / unit, 2.0),
        queue_use=can_fill * min((server.line_length + 1) / server.max_queue, 2.0),
        batch_near_queue_limit=can_fill * max(1 + (batch.size - server.max_queue) / target, 0.0),
        is_idle=1.0 * (server.in_service == 0),
        waiting_tasks=(server.queue_length - server.in_service) / target,
        work_behind=2 * (after.finish - batch.end) / unit,
    )


@hot
def write_arrival_features(
    state: State,
    episode: np.record,
    link: np.record,
    before: ServerForecast,
    after: ServerForecast,
    joins_booking: bool,
    row: np.ndarray,
) -> None:
    """Fill a row with the ARRIVAL_FEATURES of the deciding user's arrival at `link.server`.

    The user's `task_time` is the time of that arrival. `before` is the server's forecast without the user.
    `after` is its forecast with the user, whose batch is then the `watched_batch`.
    """
    user, server = state.users[episode.agent_row], state.servers[link.server]
    # A batch's `server_free` is the expected end of the batch before it. A `last_batch` of size 0 is none.
    batch, last_batch = after.watched_batch, before.last_batch
    unit, target, arrival = time_unit_of(user), float(server.target_size), user.task_time - episode.now
    # `chosen_server` is the user's last choice, and `last_generated` when its newest completed task arose.
    costs = CostFeatures(
        added_cost=4 * (after.cost - before.cost) / unit**2,
        excess_cost=0.0,
        nearly_cheapest=0.0,
        start_after_earliest=0.0,
        batch_start=batch.start / unit,
        backlog=3 * (before.finish + server.response - server.period) / unit,
        joins_booking=1.0 * joins_booking,
        same_server=1.0 * (link.server == user.chosen_server),
        added_fill_credit=2 * (after.fill_credit - before.fill_credit) / unit**2,
        fill_credit=after.fill_credit / unit**2,
    )
    timing = TimingFeatures(
        gap_over_period=3 * (user.task_time - user.last_generated - server.period) / unit,
        wait_over_min=3 * max(arrival - episode.min_wait, 0.0) / unit,
        wait_under_max=min(3 * (episode.max_wait - arrival) / unit, 2.0),
        queueing_time=8 * (batch.start - arrival) / unit,
        server_idle_time=8 * (batch.start - batch.server_free) / unit,
        arrival_after_free=4 * (arrival - batch.server_free) / unit,
        delay_to_others=8 * (batch.start - last_batch.start) / unit if joins_booking else 0.0,
        batch_duration=2 * (batch.end - batch.start) / unit,
        response_over_fluid=2 * (batch.end - arrival - user.response) / unit,
        server_free_std=10 * batch.server_free_std / unit,
    )
    sizes = SizeFeatures(
        relative_size=batch.size / target,
        size_over_target=(batch.size - target) / 2,
        is_full=1.0 * (batch.size == server.max_batch),
        inverse_size=1 / batch.size,
        last_relative_size=last_batch.size / target,
        last_size_over_target=(last_batch.size - target) / 2 if last_batch.size else 0.0,
    )
    column = write_features(row, 0, costs)
    column = write_features(row, column, timing)
    column = write_features(row, column, sizes)
    write_features(row, column, _server_features(state, episode, link, after))


@hot
def write_comparisons(features: np.ndarray, count: int) -> None:
    """Fill in the features that compare the first `count` rows, which are the arrivals of one decision."""
    least_cost = earliest_start = np.inf
    for candidate in range(count):
        least_cost = min(least_cost, features[candidate, _ADDED_COST])
        earliest_start = min(earliest_start, features[candidate, _BATCH_START])
    for candidate in range(count):
        excess_cost = features[candidate, _ADDED_COST] - least_cost
        start_delay = features[candidate, _BATCH_START] - earliest_start
        features[candidate, _EXCESS_COST] = squash(4 * excess_cost, LIMIT)
        features[candidate, _NEARLY_CHEAPEST] = math.exp(-20 * excess_cost)
        features[candidate, _START_AFTER_EARLIEST] = squash(10 * start_delay, LIMIT)


@hot
def write_start_features(
    state: State,
    episode: np.record,
    if_started: ServerForecast,
    if_held: ServerForecast,
    if_booked: ServerForecast,
    hold_time: float,
    holds: bool,
    row: np.ndarray,
) -> None:
    """Fill a row with the START_FEATURES of the candidate "hold" if `holds`, and otherwise of "start".

    In the three forecasts, the deciding server's first batch is the `watched_batch`. It starts now, after
    `hold_time`, or when all who booked it have arrived.
    """
    server = state.servers[episode.agent_row]
    unit, target, queue_length = time_unit_of(server), float(server.target_size), server.queue_length
    sign = 1.0 if holds else -1.0
    hold_gain = (if_started.cost - if_held.cost) / unit**2
    booking_gain = (if_started.cost - if_booked.cost) / unit**2
    signed = SignedFeatures(
        holds=sign,
        best_gain=sign * 4 * max(hold_gain, booking_gain),
        hold_gain=sign * 4 * hold_gain,
        hold_gain_magnified=sign * 30 * hold_gain,
        booking_gain=sign * 4 * booking_gain,
        awaits_booked_user=sign * (if_booked.watched_batch.size > queue_length),
        signed_hold_time=sign * 8 * hold_time / unit,
        queue_surplus=sign * (queue_length / target - 1),
    )
    # `user_in_line` gives the user at a position of the line, which is in order of arrival.
    newest_arrival = user_in_line(state, server, queue_length - 1).task_time
    queue = QueueFeatures(
        has_announcement=1.0 * (server.line_length > queue_length),
        hold_time=8 * hold_time / unit,
        booked_start=8 * if_booked.watched_batch.start / unit,
        relative_queue=queue_length / target,
        queue_over_target=(queue_length - target) / 2,
        inverse_queue=1 / queue_length,
        joiners_if_held=(if_held.watched_batch.size - queue_length) / target,
        joiners_if_booked=(if_booked.watched_batch.size - queue_length) / target,
        announced_users=(server.line_length - queue_length) / target,
        oldest_queueing_time=4 * (episode.now - oldest_arrival(state, server)) / unit,
        newest_queueing_time=4 * (episode.now - newest_arrival) / unit,
    )
    end_if_started = if_started.watched_batch.end
    batch = BatchFeatures(
        end_if_started=2 * end_if_started / unit,
        duration_of_one_more=8 * (batch_time(state, server, queue_length + 1) - end_if_started) / unit,
        time_price_per_task=server.time_price / target / unit**2,
        fill_credit_if_started=if_started.fill_credit / unit**2,
        fill_credit_if_held=if_held.fill_credit / unit**2,
    )
    column = write_features(row, 0, signed)
    column = write_features(row, column, queue)
    column = write_features(row, column, batch)
    write_zeros(row, column)
