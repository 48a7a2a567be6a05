"""The servers' lines, and what a change of one does to the forecasts that are kept of it.

A server's line lists users in order of arrival: `in_service` users in the running batch, then the rest of the
`queue_length` who have arrived, and then, up to `line_length`, those who have only announced a task. A user's
`task_time` is when its task arrives, and `line_server` is the server in whose line it stands, or -1.
`state.lines` holds all lines as rows of `state.users`, each from its server's `line_start` on.

A server keeps forecasts of stretches of its line, in the `stretch_count` rows of `state.stretches` from its
`first_stretch` on. Each covers `length` users from the position `first`. It stays true only while these users
are unchanged, so every change of a line goes through this module.
"""

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.problems.edge.mdp.state import DROPPED, State


@inline
def user_in_line(state: State, server: np.record, position: int) -> np.record:
    """Return the user at this position of the server's line."""
    # An unsigned index spares Numba its test for a negative one.
    return state.users[np.uint64(state.lines[np.uint64(server.line_start + position)])]


@inline
def oldest_arrival(state: State, server: np.record) -> float:
    """Return when the first task in the server's queue arrived."""
    return user_in_line(state, server, 0).task_time


@inline
def position_in_line(state: State, server: np.record, time: float) -> int:
    """Return the position of a user who announces a task for this time."""
    low, high = server.queue_length, server.line_length
    # Most announcements are later than all the others.
    if low == high or user_in_line(state, server, high - 1).task_time <= time:
        return high
    while low < high:
        middle = (low + high) >> 1
        if user_in_line(state, server, middle).task_time > time:
            high = middle
        else:
            low = middle + 1
    return low


@inline
def _change_length(state: State, server: np.record, position: int, change: int) -> None:
    """Record that `change` users enter the line at this position, or leave it if that is negative."""
    server.line_length += change
    for row in range(server.first_stretch, server.first_stretch + server.stretch_count):
        stretch = state.stretches[row]
        if stretch.first >= position + max(-change, 0):
            stretch.first += change
        # The user just behind a stretch counts too, since it might have joined the last batch.
        elif position <= stretch.first + stretch.length:
            stretch.first = DROPPED


@inline
def insert_in_line(state: State, server_row: int, user_row: int, position: int) -> None:
    """Put the user at this position of the server's line."""
    server = state.servers[server_row]
    for index in range(server.line_start + server.line_length, server.line_start + position, -1):
        state.lines[np.uint64(index)] = state.lines[np.uint64(index - 1)]
    state.lines[server.line_start + position] = user_row
    state.users[user_row].line_server = server_row
    _change_length(state, server, position, 1)


@inline
def remove_from_line(state: State, server: np.record, position: int, count: int) -> None:
    """Close the line over `count` users from this position on. Their `line_server` is left as it is."""
    _change_length(state, server, position, -count)
    for index in range(server.line_start + position, server.line_start + server.line_length):
        state.lines[np.uint64(index)] = state.lines[np.uint64(index + count)]


@hot
def announce(state: State, user_row: int, server_row: int) -> None:
    """Enter the user in the server's line, at the position that its `task_time` gives it."""
    position = position_in_line(state, state.servers[server_row], state.users[user_row].task_time)
    insert_in_line(state, server_row, user_row, position)


@inline
def withdraw(state: State, user_row: int) -> None:
    """Take back the user's announcement, if it has made one."""
    user = state.users[user_row]
    if user.line_server >= 0:
        server = state.servers[user.line_server]
        position = server.queue_length
        while state.lines[server.line_start + position] != user_row:
            position += 1
        remove_from_line(state, server, position, 1)
        user.line_server = -1
