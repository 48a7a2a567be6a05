"""The Scheduler: tabular Q-learning of the order in which agents take their turns, for one instance.

An agent observes its position, and its action is a target position. A round tries a few orders, each played
in full by the policy, and rewards its moves by the best of them. Only troubled agents may move.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from graphsched.core.compiled import clock
from graphsched.core.ordered import OrderedEnv, OrderedProblem
from graphsched.nn.model import Model
from graphsched.nn.player import play, torch_threads

ROWS = 4
"""Neighbouring positions share a row of the table, since each alone is seldom seen twice."""
TARGETS = ((0.0, 0.0), *((row / ROWS, (row + 1) / ROWS) for row in range(ROWS)))
"""An action is the front, or a span of the order in which the agent takes any position."""
_WANDERING_SHARE = 0.5


class SchedulerSettings(NamedTuple):
    orders: int = 1
    """Tried in each round."""
    movers: int = 2
    rate: float = 0.15
    epsilon: float = 0.2
    """1 makes every move a random one."""


def _first_values(row: int, left_out: bool) -> np.ndarray:
    """What moves were worth on generated instances: an agent that could not act has to go early, and
    another gains most from a long move that begins or ends in the first half."""
    target = np.array([0, *range(ROWS)])
    if left_out:
        return np.where(np.arange(len(TARGETS)) <= row, 1.0, -1.0)
    return np.where(target == row, -0.3, np.where(np.minimum(target, row) < ROWS / 2, 0.2, -0.3))


class _Outcome(NamedTuple):
    standing: tuple[int, float]
    order: np.ndarray
    env: OrderedEnv
    episode: int


class Scheduler:
    def __init__(self, agents: int, settings: SchedulerSettings, rng: np.random.Generator) -> None:
        self._agents, self._settings, self._rng = agents, settings, rng
        self.q: dict[tuple[int, bool], np.ndarray] = {}
        """By the position's row, and whether the agent could not act."""
        self._rewards: list[float] = []

    def _mask(self, trouble: np.ndarray) -> np.ndarray:
        """A few of the agents that could not act; if all could, a few in proportion to their loss."""
        weights = np.isinf(trouble) if np.isinf(trouble).any() else trouble + 1e-9
        count = min(self._settings.movers, int(np.count_nonzero(weights)))
        return self._rng.choice(len(trouble), count, replace=False, p=weights / weights.sum())

    def propose(
        self, order: np.ndarray, trouble: np.ndarray
    ) -> tuple[list[np.ndarray], list[tuple[Any, int]]]:
        """The round's orders, and its moves. The orders insert different agents, by the same actions."""
        orders, actions = [], dict[tuple[int, bool], int]()
        for _ in range(self._settings.orders):
            changed = order.tolist()
            for agent in self._mask(trouble).tolist():
                position = changed.index(agent)
                row = position * ROWS // self._agents, bool(np.isinf(trouble[agent]))
                if row not in actions:
                    values = self.q.setdefault(row, _first_values(*row))
                    values = values * (self._rng.random() >= self._settings.epsilon)
                    actions[row] = int(self._rng.choice(np.flatnonzero(values == values.max())))
                changed.insert(
                    int(self._rng.uniform(*TARGETS[actions[row]]) * self._agents), changed.pop(position)
                )
            orders.append(np.array(changed))
        return orders, list(actions.items())

    def learn(self, moves: list[tuple[Any, int]], before: tuple[int, float], best: tuple[int, float]) -> None:
        """Minus the best cost, counted from the round's start; an agent left out outweighs the rest.

        A worse order is dropped, so it costs no more than one that changes nothing. If it did, the table
        would learn to change nothing.
        """
        gain = max(before[1] - best[1], 0) / max(abs(before[1]), 1e-9)
        earned = 1.0 if best[0] < before[0] else math.tanh(50 * gain) * (best[0] == before[0])
        self._rewards.append(earned - 0.2 * (best == before))
        reward = (self._rewards[-1] - np.mean(self._rewards)) / (np.std(self._rewards) or 1.0)
        for row, action in moves:
            self.q[row][action] += self._settings.rate * (reward - self.q[row][action])


def learn_order(
    problem: OrderedProblem[Any, Any],
    instance: Any,
    model: Model,
    passes: int,
    seconds: float,
    rng: np.random.Generator,
    settings: SchedulerSettings | None = None,
) -> Any:
    """The best solution of up to `passes` passes. The first is in the starting order."""
    graph, end = problem.graph(instance), clock() + seconds

    def best_of(orders: list[np.ndarray]) -> _Outcome:
        env = problem.ordered_env(instance, orders, model.env)
        play(model.policy, env, [graph], np.ones(len(orders), bool), rng)
        outcomes = (
            _Outcome(env.standing(episode), order, env, episode) for episode, order in enumerate(orders)
        )
        return min(outcomes, key=lambda each: each.standing)

    with torch_threads(1):
        best, left = best_of([problem.first_order(instance)]), passes - 1
        scheduler = Scheduler(len(best.order), settings or SchedulerSettings(), rng)
        current = best
        while left > 0 and clock() < end:
            orders, moves = scheduler.propose(current.order, current.env.troubled(current.episode))
            found, left = best_of(orders[:left]), left - len(orders)
            scheduler.learn(moves, current.standing, found.standing)
            best = found if found.standing <= best.standing else best
            # To let one agent in may put another out, whatever the cost, before both find room.
            if not (best.standing[0] and left > _WANDERING_SHARE * passes):
                current = best
            elif found.standing[0] == best.standing[0]:
                current = found
    return best.env.solution(best.episode)
