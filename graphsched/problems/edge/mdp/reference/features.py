"""The flat vectors of the reference formulation, as a network reads them.

    user          t_(k-1), q_(k-1), w, all queue lengths, all idle flags
    server        its queue length, its tasks' arrival times
    global state  every user's three values, then all queue lengths, arrival times and idle flags

A user's newest completed task was generated at t_(k-1) and ended at q_(k-1), and w is its last wait.
`EdgeBatchEnv` gives the same vectors as they stand. Here a time counts from now, in units of the fluid age,
and a queue length is in units of the users per server. Every value is then squashed, which can be undone.
A network has a fixed number of inputs, so the vectors are padded with 0.

A server's queue has `queue_length` users, of whom `in_service` are in the running batch. A queued user's task
arrived at its `task_time`. An episode's users and servers begin at the rows `first_user` and `first_server`.
"""

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.core.numeric import squash
from graphsched.problems.edge.instance import Scenario
from graphsched.problems.edge.mdp.features import LIMIT, write_features
from graphsched.problems.edge.mdp.lines import user_in_line
from graphsched.problems.edge.mdp.state import State

OWN_VALUES = 3
"""A user's vector begins with t_(k-1), q_(k-1) and w."""
MAX_SERVERS = 32
"""A user's vector has this many queue lengths, and as many idle flags."""
CONTEXT_WIDTH = OWN_VALUES + 2 * MAX_SERVERS
"""The columns of a user's vector, and of a server's."""
MAX_ARRIVALS = CONTEXT_WIDTH - 1
"""A server's vector has this many arrival times."""
CANDIDATE_WIDTH = 2
"""The columns of a candidate, which only say which action it is."""
STATE_WIDTH = 1024
"""The columns of the global state."""


def state_size(scenario: Scenario) -> int:
    """Return how many columns of the global state a scenario fills."""
    return OWN_VALUES * scenario.users + len(scenario.servers) * (2 + scenario.users)


@inline
def queue_length_of(episode: np.record, server: np.record) -> float:
    """Return the server's queue length as a feature."""
    return squash(server.queue_length * episode.server_count / episode.user_count, LIMIT)


@inline
def _write_own_values(episode: np.record, user: np.record, row: np.ndarray, first_column: int) -> None:
    now, unit = episode.now, episode.fluid_age
    values = ((user.last_generated - now) / unit, (user.last_completed - now) / unit, user.last_wait / unit)
    write_features(row, first_column, values)


@inline
def _write_arrivals(
    state: State, episode: np.record, server: np.record, row: np.ndarray, first_column: int
) -> None:
    for position in range(server.queue_length):
        arrival = user_in_line(state, server, position).task_time
        row[first_column + position] = squash((arrival - episode.now) / episode.fluid_age, LIMIT)


@inline
def _write_lengths_and_flags(
    state: State, episode: np.record, row: np.ndarray, first_length: int, first_flag: int
) -> None:
    for index in range(episode.server_count):
        server = state.servers[episode.first_server + index]
        row[first_length + index] = queue_length_of(episode, server)
        row[first_flag + index] = server.in_service == 0


@hot
def write_user_vector(state: State, episode: np.record, row: np.ndarray) -> None:
    """Write the deciding user's observation into a row of zeros."""
    _write_own_values(episode, state.users[episode.agent_row], row, 0)
    _write_lengths_and_flags(state, episode, row, OWN_VALUES, OWN_VALUES + MAX_SERVERS)


@hot
def write_server_vector(state: State, episode: np.record, row: np.ndarray) -> None:
    """Write the deciding server's observation into a row of zeros."""
    server = state.servers[episode.agent_row]
    row[0] = queue_length_of(episode, server)
    _write_arrivals(state, episode, server, row, 1)


@hot
def write_global_state(state: State, episode: np.record, row: np.ndarray) -> None:
    """Write the global state into a row of zeros.

    Each queue has a place for every user, which is the longest that it can get. So the columns mean the same
    in all fleets of one size, whatever their `max_queue`.
    """
    users, servers = episode.user_count, episode.server_count
    for index in range(users):
        _write_own_values(episode, state.users[episode.first_user + index], row, OWN_VALUES * index)
    first_arrival = OWN_VALUES * users + servers
    _write_lengths_and_flags(state, episode, row, OWN_VALUES * users, first_arrival + servers * users)
    for index in range(servers):
        server = state.servers[episode.first_server + index]
        _write_arrivals(state, episode, server, row, first_arrival + index * users)
