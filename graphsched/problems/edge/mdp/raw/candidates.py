"""The candidates of the edge problem's raw tier, which use no forecast.

- `user.wait`: at each server that the user reaches, a new booking and, if a task is still to start there, the
  booking of the last such task. The action's real value moves a new booking to any time that is allowed.
- `user.assign`: each server that the user reaches and that has room.
- `server.start`: start a batch, or hold until a task arrives or it has held for as long as it may.

A candidate is a record that `set_candidate` fills: its `server` row, its `booking` number, and the `time`,
`earliest` and `scale` by which a wait with the value v ends at max(earliest, time + scale * sinh(v)). For a
start `time` is NaN, and for a hold it is infinite. Times are absolute, in the scenario's unit.

A server's line has `line_length` users, in order of their arrival at `task_time`. The first `in_service` of
them are in the batch that began at `batch_start`. `batch_time` is the mean duration of a batch of a given
size. `episode.role` is the pending decision, `episode.agent_row` is who takes it, and `episode.last_booking`
is the latest booking number. A user's rows of `state.links` name the servers that it reaches.
"""

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.problems.edge.mdp.candidates import set_candidate, write_plain_assignments
from graphsched.problems.edge.mdp.lines import user_in_line
from graphsched.problems.edge.mdp.state import ASSIGN, WAIT, State
from graphsched.problems.edge.mdp.transitions import batch_time

_WAIT_SCALE = 0.1
"""The `scale` of a new booking, in fluid ages."""
_NO_BOOKING = -1
"""The booking of a server's candidates."""


@inline
def running_end(state: State, episode: np.record, server: np.record) -> float:
    """Return when the server's running batch is due to end, or now if it is overdue or there is none."""
    if not server.in_service:
        return episode.now
    return max(server.batch_start + batch_time(state, server, server.in_service), episode.now)


@hot
def _write_waits(state: State, episode: np.record, candidates: np.ndarray) -> int:
    """Write each server's one or two waits. With the value 0, none ends before the running batch is due to.

    A user who shares the last task's booking arrives with it. A new booking follows that task by a batch of
    one.
    """
    # `episode.now` is the current time. One fresh booking number serves all the new bookings.
    user, now, count = state.users[episode.agent_row], episode.now, 0
    episode.last_booking += 1
    # The user has `link_count` rows of `links` from `first_link` on, each with a `server` row.
    for link_row in range(user.first_link, user.first_link + user.link_count):
        server_row = state.links[link_row].server
        server = state.servers[server_row]
        time = running_end(state, episode, server)
        if server.line_length > server.in_service:
            # The user at the end of the line.
            last_user = user_in_line(state, server, server.line_length - 1)
            time = max(time, last_user.task_time)
            set_candidate(candidates[count], server_row, last_user.booking, time, now, 0.0)
            count += 1
            time += batch_time(state, server, 1)
        # `min_wait` is the shortest wait allowed, and `fluid_age` is in the scenario's unit.
        time, scale = max(time, now + episode.min_wait), _WAIT_SCALE * episode.fluid_age
        set_candidate(candidates[count], server_row, episode.last_booking, time, now, scale)
        count += 1
    return count


@hot
def write_candidates(state: State, episode: np.record, candidates: np.ndarray) -> int:
    """Write the pending decision's candidates, and return how many there are."""
    if episode.role == WAIT:
        return _write_waits(state, episode, candidates)
    if episode.role == ASSIGN:
        # The user keeps its booking at the server that it announced, and takes a new one at any other.
        return write_plain_assignments(state, episode, candidates)
    # A server decides: start, or hold.
    set_candidate(candidates[0], episode.agent_row, _NO_BOOKING, np.nan, episode.now, 0.0)
    set_candidate(candidates[1], episode.agent_row, _NO_BOOKING, np.inf, episode.now, 0.0)
    return 2
