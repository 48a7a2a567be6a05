"""The kernels that apply a policy's actions to the edge episodes, and run each to its next decision.

An action chooses one of a decision's CANDIDATE records, and for a wait also gives a real value.
`wait_assign_or_hold` and `start` carry it out, and `advance` handles events until a decision is due. Its
`role` is then in the episode's record, or ENDED at the horizon, and `agent_row` is the row of who decides.
`episodes` lists the rows of `state.episodes` that decide, and `offsets` where each one's candidates begin.

A step that takes the time t is discounted by exp(-t / 2L), where L is the average age in the fluid relaxation
(`fluid_age`).
"""

import math

import numpy as np

from graphsched.core.compiled import hot, inline, kernel
from graphsched.problems.edge.mdp.candidates import (
    CANDIDATE,
    choose_booking,
    is_forced_assignment,
    is_start,
    wait_assign_or_hold,
    write_plain_assignments,
)
from graphsched.problems.edge.mdp.reward import team_reward, update_control_variate
from graphsched.problems.edge.mdp.state import ENDED, START, State
from graphsched.problems.edge.mdp.transitions import advance, may_hold, start

ALL_VALID = -1
"""What `apply_actions` returns in place of the first decision with an invalid action, if there is none."""


@inline
def _first_invalid_action(offsets: np.ndarray, choices: np.ndarray, wait_values: np.ndarray) -> int:
    """Return the first decision whose choice is out of range or whose value is NaN, or ALL_VALID."""
    for decision in range(len(choices)):
        chosen = offsets[decision] + choices[decision]
        if not offsets[decision] <= chosen < offsets[decision + 1]:
            return decision
        if chosen < len(wait_values) and math.isnan(wait_values[chosen]):
            return decision
    return ALL_VALID


@hot
def _start_batch(state: State, episode: np.record, for_learning: bool) -> None:
    """Start a batch. The reward's control variate settles the batch before, and then tracks this one."""
    server = state.servers[episode.agent_row]
    if for_learning:
        update_control_variate(state, episode, server)
    start(state, episode)
    if for_learning:
        update_control_variate(state, episode, server)


@kernel
def apply_actions(
    state: State,
    episodes: np.ndarray,
    candidates: np.ndarray,
    offsets: np.ndarray,
    choices: np.ndarray,
    wait_values: np.ndarray,
    for_learning: bool,
    forecasts_bookings: bool,
) -> tuple[np.ndarray, int]:
    """Apply the actions, and return each episode's discount, and `_first_invalid_action`.

    If an action is invalid, none is applied. The candidates of waits come first, and only they have values.
    With `forecasts_bookings`, a task that has only one server to go to takes the booking that the forecast
    prefers. Otherwise it keeps its own.
    """
    discounts = np.zeros(len(state.episodes))
    invalid = _first_invalid_action(offsets, choices, wait_values)
    if invalid != ALL_VALID:
        return discounts, invalid
    forced = np.empty(1, CANDIDATE)
    for decision in range(len(episodes)):
        episode = state.episodes[episodes[decision]]
        chosen = offsets[decision] + choices[decision]
        value = float(wait_values[chosen]) if chosen < len(wait_values) else 0.0
        # `now` is the episode's clock, which `advance` moves on to the next decision.
        candidate, decision_time = candidates[chosen], episode.now
        while True:
            if is_start(candidate):
                _start_batch(state, episode, for_learning)
            else:
                wait_assign_or_hold(state, episode, candidate, value)
            advance(state, episode)
            # A decision with only one legal answer is taken on the way. The time NaN stands for a start.
            candidate = forced[0]
            if episode.role == START and not may_hold(state, episode):
                candidate.time = np.nan
            elif is_forced_assignment(state, episode):
                write_plain_assignments(state, episode, forced)
                if forecasts_bookings:
                    choose_booking(state, episode, candidate)
            else:
                break
        if episode.role != ENDED:
            discounts[episode.index] = math.exp((decision_time - episode.now) / (2 * episode.fluid_age))
    return discounts, ALL_VALID


@kernel
def write_team_rewards(state: State, episodes: np.ndarray, rewards: np.ndarray) -> None:
    """Write the team reward of the last step of each of these episodes into its entry of `rewards`."""
    for index in episodes:
        rewards[index] = team_reward(state, state.episodes[index])
