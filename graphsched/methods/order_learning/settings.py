"""The hyperparameters of the Scheduler, which is the Q-learner of `hierarchical`, and their two presets."""

from typing import NamedTuple

from graphsched.core.ordered import MoveKind, OrderSettings, Preset


class SchedulerSettings(NamedTuple):
    """The hyperparameters of the Scheduler. The defaults are those of the preset "default"."""

    orders_per_round: int = 1
    """The number of orders that a round tries. The best of them sets its reward."""
    movable_agents: int = 12
    """The number of agents that are drawn, by their regrets, for the action mask. The reference Scheduler
    adds the agents that block them."""
    moves_per_order: int = 2
    """The number of those agents that get a new position. The reference Scheduler moves all of them."""
    moves_per_replay: int = 12
    """The number of those agents that act again, in a round of replays. The reference Scheduler has none."""
    rate: float = 0.02
    """The learning rate."""
    epsilon: float = 0.1
    """The probability that a move is random rather than greedy."""
    move_by: MoveKind = "insertion"
    """How an agent reaches its new position."""
    preset: Preset = "default"
    """Which of the two Schedulers learns."""


_PRESETS = {
    "default": SchedulerSettings(),
    "reference": SchedulerSettings(orders_per_round=4, movable_agents=2, rate=0.1, preset="reference"),
}
"""The values of both were chosen on generated instances."""


def scheduler_settings(user: OrderSettings) -> SchedulerSettings:
    """Return the hyperparameters of the user's preset, with those changed that the user has set."""
    preset = _PRESETS[user.preset]
    return preset._replace(
        orders_per_round=user.orders or preset.orders_per_round,
        rate=preset.rate if user.q_rate is None else user.q_rate,
        epsilon=preset.epsilon if user.epsilon is None else user.epsilon,
        move_by=user.move_by,
    )
