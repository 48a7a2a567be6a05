"""What both Schedulers do alike: draw the agents of a mask, move one in an order, and standardise rewards."""

from collections.abc import Sequence

import numpy as np

from graphsched.core.ordered import MoveKind

LEAST_REGRET = 1e-9
"""Added to the regrets by which agents are drawn, it lets those without any fill the remaining places."""


def draw_agents(weights: np.ndarray, max_count: int, rng: np.random.Generator) -> list[int]:
    """Draw up to `max_count` different agents, in proportion to their weights [agents]."""
    count = min(max_count, int(np.count_nonzero(weights)))
    if not count:
        return []
    return rng.choice(len(weights), count, replace=False, p=weights / weights.sum()).tolist()


def move_agent(order: list[int], agent: int, target: int, move_by: MoveKind) -> None:
    """Put an agent at the position `target` of an order, which is changed in place."""
    position = order.index(agent)
    if move_by == "swap":
        order[position], order[target] = order[target], agent
    else:
        order.insert(target, order.pop(position))


def standardised_last(rewards: Sequence[float] | np.ndarray) -> float:
    """Return by how many standard deviations the last reward is above the mean, or 0 if all are equal."""
    return float((rewards[-1] - np.mean(rewards)) / (np.std(rewards) or 1.0))
