"""The dynamics of the edge simulator: what each decision does, and what happens until the next one.

A user waits, generates a task, assigns it to a server, and sleeps until the task is complete. An idle server
with waiting tasks either starts a batch or holds for more. `advance` handles events until one needs a
decision, and then sets `episode.role` and `episode.agent_row`. The caller answers with `wait`, `assign`,
`start` or `hold`, which do not check that the action is legal.

A server's line lists users in order of arrival: `in_service` users in the running batch, then the rest of the
`queue_length` who have arrived, and then, up to `line_length`, those who have only announced a task. A user's
`task_time` is when its task is generated and arrives. Its age is the time since `last_generated`, when its
newest completed task was generated.

A user's `status` is DECIDING on its wait, WAITING, BLOCKED because all its servers are full, or QUEUED at
one. `line_server` is the server in whose line it stands, or -1, and its rows of `state.links` name those that
it reaches. `state.lines` holds all lines as rows of `state.users`, each from its server's `line_start` on.
`episode.age_sum` is the sum of all ages, and `area` and `window_area` are its integrals from 0 and from
`warmup`.

Every user and server has at most one pending event, of the kind BATCH_END, WAIT, ASSIGN or START. Scheduling
one replaces the old, and an infinite time clears it. An event's key encodes its kind and its owner, and
breaks ties. A blocked user's event is suspended at its servers. `state.tasks` is the log of tasks, and is
empty if none is kept. `draw` is uniform in (0, 1).
"""

import math

import numpy as np

from graphsched.core.compiled import hot, inline, kernel
from graphsched.core.numeric import draw
from graphsched.problems.edge.mdp.event_queue import (
    agent_row_of,
    first_suspended,
    kind_of,
    next_event,
    schedule_server,
    schedule_user,
    set_suspended,
    suspended_key,
)
from graphsched.problems.edge.mdp.lines import (
    insert_in_line,
    oldest_arrival,
    remove_from_line,
    user_in_line,
    withdraw,
)
from graphsched.problems.edge.mdp.state import (
    ASSIGN,
    BATCH_END,
    BLOCKED,
    DECIDING,
    ENDED,
    QUEUED,
    START,
    WAIT,
    WAITING,
    State,
)


@inline
def batch_time(state: State, server: np.record, size: int) -> float:
    """Return the mean duration of a batch of this size."""
    # A server's mean durations by size are in `durations`, from its `first_batch_time` on.
    return state.durations[server.first_batch_time + size - 1]


@inline
def has_room(server: np.record) -> bool:
    """Return whether the server can take another task."""
    # `max_queue` is the most tasks that can be at the server, those in service included.
    return server.queue_length < server.max_queue


@inline
def may_hold(state: State, episode: np.record) -> bool:
    """Return whether the deciding server is allowed to hold, and need not start a batch."""
    # `holding` is 1 from a hold until a task arrives. `max_batch` is the largest batch size, and `max_hold`
    # how long after its oldest task arrived the server may still wait.
    server = state.servers[episode.agent_row]
    return (
        # A server that must decide while it is still holding was woken by its timer.
        not server.holding
        and server.queue_length < server.max_batch
        # Without an event other than its own, no task could arrive.
        and episode.pending_events > 1
        and episode.now < oldest_arrival(state, server) + server.max_hold
    )


@inline
def allowed_task_time(episode: np.record, time: float) -> float:
    """Return the nearest time at which a wait that begins now may end."""
    # `min_wait` and `max_wait` bound the time from the end of a user's task to its next one.
    return min(max(time, episode.now + episode.min_wait), episode.now + episode.max_wait)


@inline
def current_lambda(episode: np.record) -> float:
    """Return what the reference reward pays for each unit of time between two of a user's tasks.

    Unless it is fixed, this is the average age so far. To define it at time 0, the episode counts as if it
    had been preceded by a time `fluid_age` at the age `fluid_age`.
    """
    # `fixed_lambda` is NaN unless it was set, and `fluid_age` is the average age in the fluid relaxation.
    if not math.isnan(episode.fixed_lambda):
        return episode.fixed_lambda
    return (episode.area / episode.user_count + episode.fluid_age**2) / (episode.now + episode.fluid_age)


@inline
def wait(state: State, episode: np.record, until: float) -> None:
    """Let the deciding user wait until this time, or the nearest that is allowed.

    The argument is a time and not a duration, so that users who mean to arrive together tie exactly.
    """
    user = state.users[episode.agent_row]
    user.task_time = allowed_task_time(episode, until)
    user.last_wait = user.task_time - episode.now
    user.status = WAITING
    # `deciding_count` counts the users who are DECIDING, as `blocked_count` does those who are BLOCKED.
    episode.deciding_count -= 1
    schedule_user(state, episode, episode.agent_row, user.task_time, ASSIGN)


@inline
def _log_new_task(state: State, episode: np.record, server_row: int) -> None:
    # `task_count[0]` counts the log's rows in use. The log numbers users and servers within their episode,
    # whose rows begin at `first_user` and `first_server`.
    task_row = state.task_count[0]
    state.task_count[0] += 1
    state.users[episode.agent_row].task_row = task_row
    task = state.tasks[task_row]
    task.episode = episode.index
    task.user = episode.agent_row - episode.first_user
    task.server = server_row - episode.first_server
    task.generated = episode.now
    task.start = task.end = np.nan


@hot
def _unblock_first_user(state: State, episode: np.record, server: np.record) -> None:
    """If the server has room, restore the event of its first blocked user. Keys keep them in their order.

    The others follow one at a time, for as long as room is left, since most would only be blocked again.
    """
    event = first_suspended(state, server)
    if has_room(server) and event.time < np.inf:
        state.users[agent_row_of(episode, event.key)].status = WAITING
        episode.blocked_count -= 1
        set_suspended(state, episode, event.key, False)


@inline
def assign(state: State, episode: np.record, server_row: int) -> None:
    """Generate the deciding user's task, and add it to this server's queue."""
    user_row = episode.agent_row
    user, server = state.users[user_row], state.servers[server_row]
    withdraw(state, user_row)
    insert_in_line(state, server_row, user_row, server.queue_length)
    server.queue_length += 1
    user.status = QUEUED
    user.chosen_server = server_row
    user.task_time = episode.now
    schedule_user(state, episode, user_row, np.inf, ASSIGN)
    if server.holding or server.queue_length == 1:
        server.holding = 0
        schedule_server(state, episode, server_row, episode.now, START)
    if episode.blocked_count:
        for link_row in range(user.first_link, user.first_link + user.link_count):
            _unblock_first_user(state, episode, state.servers[state.links[link_row].server])
    if len(state.tasks):
        _log_new_task(state, episode, server_row)


@inline
def hold(state: State, episode: np.record, until: float) -> None:
    """Let the deciding server hold until a task arrives, but not past `until` or its `max_hold`."""
    server = state.servers[episode.agent_row]
    server.holding = 1
    timer = min(until, oldest_arrival(state, server) + server.max_hold)
    schedule_server(state, episode, episode.agent_row, max(episode.now, timer), START)


@inline
def _draw_duration(state: State, episode: np.record, server: np.record) -> float:
    """Return how long the batch that the server is about to start will really take."""
    # A scenario may fix durations that the batches take in turn. They begin at `first_service_time`.
    if server.service_time_count:
        return state.durations[server.first_service_time + server.batches_started % server.service_time_count]
    duration = batch_time(state, server, min(server.queue_length, server.max_batch))
    # `noise_sigma` is the standard deviation of the logarithm of a factor whose mean is 1.
    if episode.noise_sigma > 0:
        # The Box-Muller transform. Each server has its own generator, so all methods meet the same noise.
        normal = math.sqrt(-2 * math.log(draw(server))) * math.cos(2 * math.pi * draw(server))
        duration *= math.exp(episode.noise_sigma * (normal - episode.noise_sigma / 2))
    return duration


@inline
def start_until(state: State, episode: np.record, end: float) -> None:
    """Let the deciding server start a batch that ends at `end`, with as many of its waiting tasks as fit."""
    server = state.servers[episode.agent_row]
    server.in_service = min(server.queue_length, server.max_batch)
    server.batch_start = episode.now
    server.holding = 0
    server.batches_started += 1
    schedule_server(state, episode, episode.agent_row, end, BATCH_END)
    if len(state.tasks):
        for position in range(server.in_service):
            task = state.tasks[user_in_line(state, server, position).task_row]
            task.start, task.end = episode.now, end


@inline
def start(state: State, episode: np.record) -> None:
    """Let the deciding server start a batch, and draw its duration."""
    duration = _draw_duration(state, episode, state.servers[episode.agent_row])
    start_until(state, episode, episode.now + duration)


@inline
def _reaches_server_with_room(state: State, user: np.record) -> bool:
    for link_row in range(user.first_link, user.first_link + user.link_count):
        if has_room(state.servers[state.links[link_row].server]):
            return True
    return False


@hot
def _block(state: State, episode: np.record, key: int) -> None:
    """Suspend the deciding user's ASSIGN event, which has this key, because all its servers are full."""
    withdraw(state, episode.agent_row)
    state.users[episode.agent_row].status = BLOCKED
    episode.blocked_count += 1
    set_suspended(state, episode, key, True)


@inline
def is_held_up(state: State, episode: np.record, user: np.record) -> bool:
    """Return whether the user is blocked, and has no turn to come at a server that has just ended a batch."""
    if user.status != BLOCKED:
        return False
    if suspended_key(state, user) > next_event(state, episode)[1]:
        for link_row in range(user.first_link, user.first_link + user.link_count):
            if state.servers[state.links[link_row].server].last_batch_end == episode.now:
                return False
    return True


@inline
def _complete_task(state: State, episode: np.record, user_row: int, lambda_: float) -> float:
    """Complete the user's task, and return its reference reward: lambda_ * gap - trapezoid.

    The gap is the time between the generation of this task and of the one before. The trapezoid is the part
    of the area under the user's age that belongs to this task.
    """
    user = state.users[user_row]
    gap = user.task_time - user.last_generated
    trapezoid = gap * (gap / 2 + episode.now - user.task_time)
    reward = lambda_ * gap - trapezoid
    # `completed_area` sums the user's trapezoids, and `reward` is what it has yet to be paid.
    user.completed_area += trapezoid
    user.reward += reward
    episode.age_sum -= gap
    user.last_generated = user.task_time
    user.last_completed = episode.now
    user.status = DECIDING
    user.line_server = -1
    schedule_user(state, episode, user_row, episode.now, WAIT)
    return reward


@inline
def complete_batch(state: State, episode: np.record, server_row: int) -> None:
    """End the server's running batch now, and schedule the decisions that follow."""
    server = state.servers[server_row]
    size, lambda_ = server.in_service, current_lambda(episode)
    for index in range(server.line_start, server.line_start + size):
        server.reward += _complete_task(state, episode, state.lines[index], lambda_)
    episode.deciding_count += size
    server.queue_length -= size
    remove_from_line(state, server, 0, size)
    server.in_service = 0
    server.last_batch_end = episode.now
    schedule_server(state, episode, server_row, episode.now if server.queue_length else np.inf, START)
    if episode.blocked_count:
        _unblock_first_user(state, episode, server)


@inline
def pass_time(episode: np.record, until: float) -> None:
    """Move the clock on, and integrate the users' ages, all of which grow at rate 1."""
    span = until - episode.now
    span_after_warmup = max(until - max(episode.now, episode.warmup), 0.0)
    episode.age_sum += episode.user_count * span
    episode.area += span * (episode.age_sum - episode.user_count * span / 2)
    episode.window_area += span_after_warmup * (episode.age_sum - episode.user_count * span_after_warmup / 2)
    episode.now = until


@inline
def _end_episode(state: State, episode: np.record) -> None:
    """Run to the horizon, and charge each user the area that its completed tasks have not accounted for."""
    pass_time(episode, episode.horizon)
    episode.role = ENDED
    for user_row in range(episode.first_user, episode.first_user + episode.user_count):
        user = state.users[user_row]
        user.reward -= (episode.horizon - user.last_generated) ** 2 / 2


@inline
def handle_event(state: State, episode: np.record, key: int) -> bool:
    """Handle the event with this key now, and return whether it needs a decision."""
    kind = kind_of(key)
    episode.agent_row = agent_row_of(episode, key)
    episode.handled_events += 1
    if kind == BATCH_END:
        complete_batch(state, episode, episode.agent_row)
        return False
    if kind == ASSIGN and not _reaches_server_with_room(state, state.users[episode.agent_row]):
        _block(state, episode, key)
        return False
    episode.role = kind
    return True


@inline
def advance_inlined(state: State, episode: np.record) -> None:
    """Do what `advance` does, compiled into a caller whose loop is too tight for a call."""
    time, key = next_event(state, episode)
    while time < episode.horizon:
        pass_time(episode, time)
        if handle_event(state, episode, key):
            return
        time, key = next_event(state, episode)
    _end_episode(state, episode)


@hot
def advance(state: State, episode: np.record) -> None:
    """Handle events until one needs a decision, or until the horizon."""
    advance_inlined(state, episode)


@kernel
def begin_episodes(state: State) -> None:
    """Schedule each user's first decision, and run every episode to its earliest one."""
    for episode in state.episodes:
        for user_row in range(episode.first_user, episode.first_user + episode.user_count):
            schedule_user(state, episode, user_row, state.users[user_row].task_time, WAIT)
        advance(state, episode)
