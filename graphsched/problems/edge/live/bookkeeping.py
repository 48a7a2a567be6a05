"""A live controller's record of who waits, who is queued and what runs, as the `State` of one episode.

It changes by the rules of `mdp/transitions.py`, so a policy sees the features that it was trained on. But
only reports move it on: nothing is drawn, and no time passes by itself. The event queue gives the order of
simultaneous decisions. It has a slot for each user, and then one for each server. An event whose time nobody
knows, such as the end of a running batch, has the time UNKNOWN there.

`episode.now` is the latest time that was reported. `role` is the pending decision (WAIT, ASSIGN or START),
and `agent_row` who takes it. With a single episode, a user's or a server's row is its number.
"""

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.problems.edge.mdp import transitions
from graphsched.problems.edge.mdp.candidates import is_start, wait_assign_or_hold
from graphsched.problems.edge.mdp.event_queue import (
    event_in_slot,
    kind_of,
    next_event,
    schedule_user,
    set_event,
    slot_of,
)
from graphsched.problems.edge.mdp.state import ASSIGN, START, WAIT, State

UNKNOWN = float(np.finfo(np.float64).max)
"""Later than any report. It is finite, so that the event still counts as pending, and a server may hold."""

NO_DECISION, FREE_DECISION, FORCED_START = range(3)
"""What `find_decision` returns. A forced start is that of a server which may not hold."""


@kernel
def expect_users(state: State) -> None:
    """Give every user a first decision, at a time that is not known."""
    episode = state.episodes[0]
    for user in range(episode.user_count):
        schedule_user(state, episode, user, UNKNOWN, WAIT)


@kernel
def set_clock(state: State, time: float) -> None:
    """Move the clock on to this time."""
    transitions.pass_time(state.episodes[0], time)


@kernel
def earliest_event_time(state: State) -> float:
    """Return the time of the earliest event in the queue."""
    time, _ = next_event(state, state.episodes[0])
    return time


@kernel
def wake_user(state: State, user: int) -> None:
    """Make the user's pending decision due now. It keeps its place among simultaneous ones."""
    episode = state.episodes[0]
    set_event(state, episode, episode.now, event_in_slot(state, episode, user).key)


@kernel
def end_batch(state: State, server: int) -> None:
    """End the server's running batch now."""
    transitions.complete_batch(state, state.episodes[0], server)


@kernel
def find_decision(state: State, is_waiting: np.ndarray) -> int:
    """Make the earliest decision that is due the pending one, and return which sort it is.

    `is_waiting` is bool [users]: whether the user was told to wait, and the end has not been reported.
    """
    episode = state.episodes[0]
    time, key = next_event(state, episode)
    while time <= episode.now:
        if kind_of(key) == ASSIGN and is_waiting[slot_of(key)]:
            if time == episode.now:
                # Its report is due this instant. Going on would start a batch without a user who booked it.
                return NO_DECISION
            set_event(state, episode, UNKNOWN, key)  # It is late, and must not hold up the others.
        elif transitions.handle_event(state, episode, key):
            must_start = episode.role == START and not transitions.may_hold(state, episode)
            return FORCED_START if must_start else FREE_DECISION
        time, key = next_event(state, episode)
    return NO_DECISION


@kernel
def start_batch(state: State) -> None:
    """Let the deciding server start a batch, which runs until its end is reported."""
    transitions.start_until(state, state.episodes[0], UNKNOWN)


@kernel
def carry_out(state: State, candidates: np.ndarray, choice: int, value: float) -> float:
    """Answer the pending decision with a candidate and its value. Return when a wait or a hold ends."""
    episode = state.episodes[0]
    if is_start(candidates[choice]):
        start_batch(state)
    else:
        wait_assign_or_hold(state, episode, candidates[choice], value)
    slot = episode.agent_row + (episode.user_count if episode.role == START else 0)
    return event_in_slot(state, episode, slot).time
