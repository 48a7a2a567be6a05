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

A user is blocked while all its servers are full. Each server has a tree of the same sort for the suspended
events of its blocked users, from its own `first_event` on, so that it finds the first of them at once.
"""

import numpy as np

from graphsched.core.compiled import hot, inline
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
def _set_leaf(events: np.ndarray, first_row: int, node: int, time: float, key: int) -> None:
    """Write an event into a leaf of the tree at `first_row`, and update the nodes from there to the root."""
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
def set_event(state: State, episode: np.record, time: float, key: int) -> None:
    """Write an event into the slot that its key names."""
    node = episode.leaf_count + slot_of(key)
    old_time = state.events[episode.first_event + node].time
    episode.pending_events += np.int64(time < np.inf) - np.int64(old_time < np.inf)
    _set_leaf(state.events, episode.first_event, node, time, key)


@hot
def set_suspended(state: State, episode: np.record, key: int, is_suspended: bool) -> None:
    """Move a user's event with this key from the queue to the trees of its servers, or back, due now."""
    set_event(state, episode, np.inf if is_suspended else episode.now, key)
    user = state.users[episode.first_user + slot_of(key)]
    # Each of these rows of `links` names a server that the user reaches, and its `leaf` in that one's tree.
    for link_row in range(user.first_link, user.first_link + user.link_count):
        link = state.links[link_row]
        first_row = state.servers[link.server].first_event
        _set_leaf(state.events, first_row, link.leaf, 0.0 if is_suspended else np.inf, key)


@inline
def first_suspended(state: State, server: np.record) -> np.record:
    """Return the event with the lowest key in the server's tree. Its time is infinite if there is none."""
    return state.events[server.first_event + _ROOT]


@inline
def suspended_key(state: State, user: np.record) -> int:
    """Return the key of a blocked user's event."""
    link = state.links[user.first_link]
    return state.events[state.servers[link.server].first_event + link.leaf].key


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
