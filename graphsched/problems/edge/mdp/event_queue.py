"""The event queue of the edge simulator, as a tournament tree (Knuth, TAOCP vol. 3, section 5.2.3).

Each user and each server has one slot, which is a leaf of the tree, and at most one pending event. Scheduling
an event replaces the slot's old one, so a timer needs no cancelling. An empty slot has an infinite time.
Every inner node copies the earlier of its two children, so the root holds the next event.

The tree is stored like a binary heap: node 1 is the root, and node n has the children 2n and 2n + 1. Node n
of an episode is the row `episode.first_event + n` of `state.events`, and slot i is node
`episode.leaf_count + i`. The slots are those of the episode's users, followed by those of its servers.

An event has a time and an integer key. From the highest bits down, the key packs the event's kind, a serial
number and its slot. Of two events at the same time the lower key goes first: that of the lower kind, and
then the one that was scheduled first.

The kinds, from the lowest, are the end of a batch, a user's wait, its assignment, and a server's start. In an
episode's record, `event_serial` counts the events that were ever scheduled and `pending_events` the slots
that are not empty. Its users and servers begin at the rows `first_user` and `first_server` of their tables.
"""

import numpy as np

from graphsched.core.compiled import inline
from graphsched.problems.edge.mdp.state import State

_KIND_SHIFT = 60
_SLOT_BITS = 22
_SLOT_MASK = (1 << _SLOT_BITS) - 1
"""A key has its slot in the bits 0 to 21, its serial number in 22 to 59, and its kind from 60 on."""
_ROOT = 1


@inline
def kind_of(key: int) -> int:
    """Return the kind of the event with this key."""
    return key >> _KIND_SHIFT


@inline
def slot_of(key: int) -> int:
    """Return the slot of the event with this key."""
    return key & _SLOT_MASK


@inline
def next_event(state: State, episode: np.record) -> tuple[float, int]:
    """Return the time and the key of the earliest event, which stays until its slot is overwritten."""
    root = state.events[episode.first_event + _ROOT]
    return root.time, root.key


@inline
def event_in_slot(state: State, episode: np.record, slot: int) -> np.record:
    """Return the event that was last written into this slot."""
    return state.events[episode.first_event + episode.leaf_count + slot]


@inline
def set_event(state: State, episode: np.record, time: float, key: int) -> None:
    """Write an event into the slot that its key names, and update the nodes from there to the root."""
    events, first_row = state.events, episode.first_event
    node = episode.leaf_count + slot_of(key)
    episode.pending_events += np.int64(time < np.inf) - np.int64(events[first_row + node].time < np.inf)
    while True:
        # An unsigned index spares Numba its test for a negative one.
        event = events[np.uint64(first_row + node)]
        event.time, event.key = time, key
        if node == _ROOT:
            return
        sibling = events[np.uint64(first_row + (node ^ 1))]
        sibling_is_earlier = (sibling.time < time) | ((sibling.time == time) & (sibling.key < key))
        # Arithmetic takes the place of a branch, which a processor could not predict.
        key += (sibling.key - key) * sibling_is_earlier
        time = min(time, sibling.time)
        node >>= 1


@inline
def _schedule(state: State, episode: np.record, slot: int, time: float, kind: int) -> None:
    episode.event_serial += 1
    set_event(state, episode, time, (kind << _KIND_SHIFT) | (episode.event_serial << _SLOT_BITS) | slot)


@inline
def schedule_user(state: State, episode: np.record, user_row: int, time: float, kind: int) -> None:
    """Replace the pending event of the user in this row of `state.users`. An infinite time clears it."""
    _schedule(state, episode, user_row - episode.first_user, time, kind)


@inline
def schedule_server(state: State, episode: np.record, server_row: int, time: float, kind: int) -> None:
    """Replace the pending event of the server in this row of `state.servers`. An infinite time clears it."""
    _schedule(state, episode, episode.user_count + server_row - episode.first_server, time, kind)


@inline
def agent_row_of(episode: np.record, key: int) -> int:
    """Return the row of `state.users` or of `state.servers` that the event with this key belongs to."""
    slot = slot_of(key)
    if slot < episode.user_count:
        return episode.first_user + slot
    return episode.first_server + slot - episode.user_count
