"""The rewards of the edge problem. The objective is the area under all users' ages, so both charge for it.

The team reward is potential-based (Ng, Harada and Russell, 1999): it is the fall in a potential, divided by
L^2, where L is the average age in the fluid relaxation (`fluid_age`). Until the horizon the potential is

    the sum over users of (completed_area - price * last_generated)
    + the sum over servers of (time_price * now - control_variate)
    + the forecast cost of every user's next task, and of the server time that is booked.

Here `completed_area` is the area that a user's completed tasks account for, and `last_generated` is when the
newest of them was generated. `price` and `time_price` are the relaxation's prices of a user's and a server's
time. A decision that agrees with the relaxation earns about 0, and a wasteful one is charged at once. At the
horizon the potential becomes area - users * L * horizon, so an episode's rewards add up to minus that, over
L^2. That area includes the warm-up.

A server's forecast predicts the batches of its line, with their `cost` and its `delay_slope`, the derivative
by the end of the running batch. A user in no line has the `line_server` -1. It is either DECIDING on its
wait, or will generate its task at `task_time`. `gap_cost` is the extra cost of a gap between two tasks over
the fluid one, and `best_gap` is the cheapest gap that the bounds on the wait allow.

The reference reward is each user's and each server's own: for each task that ends, lambda times that gap,
less the area that the task accounts for. The `transitions` module adds it up in their `reward` fields.
"""

import numpy as np

from graphsched.core.compiled import hot
from graphsched.problems.edge.mdp.forecast.batches import ServerForecast, forecast_server, full_knowledge
from graphsched.problems.edge.mdp.forecast.costs import best_gap, gap_cost
from graphsched.problems.edge.mdp.forecast.moments import remaining_time
from graphsched.problems.edge.mdp.state import DECIDING, ENDED, State
from graphsched.problems.edge.mdp.transitions import batch_time


@hot
def update_control_variate(state: State, episode: np.record, server: np.record) -> ServerForecast:
    """Add to the server's control variate what service noise has done to the potential since the last call.

    That is the change in the expected end of the batch that was tracked at the last call, times the slope of
    the potential by that end. It has mean 0 under any policy, and would otherwise drown the effect of the
    decisions. The server's forecast is computed on the way, and returned.

    The server keeps that batch's number in `tracked_batch`, its `expected_end`, and the slope in
    `cost_slope`.
    """
    # With `full_knowledge`, the forecast sees every user's age.
    forecast = forecast_server(state, episode, server, full_knowledge(episode))
    expected_end = server.last_batch_end  # When it last ended a batch.
    if server.in_service:  # The size of the running batch, which began at `batch_start`; or 0.
        mean_duration = batch_time(state, server, server.in_service)
        # The mean of what is left of the batch, given how long it has lasted. `noise_sigma` is the standard
        # deviation of the logarithm of a batch's duration.
        time_left, _ = remaining_time(mean_duration, episode.now - server.batch_start, episode.noise_sigma)
        expected_end = episode.now + time_left
    # A batch's number is the server's count of `batches_started` while it runs.
    tracked_end = expected_end if server.tracked_batch == server.batches_started else server.last_batch_end
    server.control_variate += server.cost_slope * (tracked_end - server.expected_end)
    server.cost_slope = forecast.delay_slope
    server.expected_end = expected_end
    server.tracked_batch = server.batches_started
    return forecast


@hot
def _unannounced_task_cost(episode: np.record, user: np.record) -> float:
    """Return the cost of a next task that is in no server's forecast, if it has the fluid response time."""
    if user.status == DECIDING:
        return gap_cost(user, best_gap(episode, user, episode.now - user.last_generated))
    return gap_cost(user, max(user.task_time, episode.now) - user.last_generated)


@hot
def team_reward(state: State, episode: np.record) -> float:
    """Update the episode's potential, and return the team reward since the last call."""
    potential = 0.0
    if episode.role == ENDED:
        # `area` is the integral of all users' ages from time 0.
        potential = episode.area - episode.user_count * episode.fluid_age * episode.horizon
    else:
        # An episode's rows of `servers` and `users` begin at `first_server` and `first_user`.
        for server_row in range(episode.first_server, episode.first_server + episode.server_count):
            server = state.servers[server_row]
            forecast = update_control_variate(state, episode, server)
            potential += forecast.cost + server.time_price * episode.now - server.control_variate
        for user_row in range(episode.first_user, episode.first_user + episode.user_count):
            user = state.users[user_row]
            next_task_cost = _unannounced_task_cost(episode, user) if user.line_server < 0 else 0.0
            potential += user.completed_area - user.price * user.last_generated + next_task_cost
    reward = (episode.potential - potential) / episode.fluid_age**2
    episode.potential = potential
    return reward


def collect_reference_rewards(state: State) -> np.ndarray:
    """Return the reference reward of every user, and then of every server, since the last call."""
    rewards = np.concatenate([state.users["reward"], state.servers["reward"]])
    state.users["reward"] = state.servers["reward"] = 0.0
    return rewards
