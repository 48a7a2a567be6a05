"""The Scheduler: tabular Q-learning of the order in which agents take their turns, for one instance.

An agent observes its position, and its action is a target position. A round tries a few orders, each played
in full by the policy, and rewards its moves by the best of them. Only troubled agents may move.
"""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from graphsched.core.compiled import clock
from graphsched.core.ordered import OrderedEnv, OrderedProblem
from graphsched.nn.model import Model
from graphsched.nn.player import play, torch_threads

TARGETS = (0.0, 0.25, 0.5, 0.75, 0.92, 1.5)
"""An action is a target as a multiple of the agent's position, which keeps the table small."""


class SchedulerSettings(NamedTuple):
    orders: int = 2
    """Tried in each round."""
    movers: int = 4
    rate: float = 0.3
    epsilon: float = 0.2
    """1 makes every move a random one."""
    rows: int = 4
    """Neighbouring positions share a row of the table, since each alone is seldom seen twice."""


class _Outcome(NamedTuple):
    standing: tuple[int, float]
    order: np.ndarray
    env: OrderedEnv
    episode: int


class Scheduler:
    def __init__(self, agents: int, settings: SchedulerSettings, rng: np.random.Generator) -> None:
        self._agents, self._settings, self._rng = agents, settings, rng
        self.q = defaultdict[tuple[int, bool], np.ndarray](lambda: np.zeros(len(TARGETS)))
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
                row = position * self._settings.rows // self._agents, bool(np.isinf(trouble[agent]))
                if row not in actions:
                    values = self.q[row] * (self._rng.random() >= self._settings.epsilon)
                    actions[row] = int(self._rng.choice(np.flatnonzero(values == values.max())))
                changed.insert(int(TARGETS[actions[row]] * position), changed.pop(position))
            orders.append(np.array(changed))
        return orders, list(actions.items())

    def learn(self, moves: list[tuple[Any, int]], before: tuple[int, float], best: tuple[int, float]) -> None:
        """Minus the best cost, counted from the round's start; an agent left out outweighs the rest."""
        gain = (before[1] - best[1]) / max(abs(before[1]), 1e-9)
        self._rewards.append(np.sign(before[0] - best[0]) or math.tanh(20 * gain))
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
        while left > 0 and clock() < end:
            orders, moves = scheduler.propose(best.order, best.env.troubled(best.episode))
            found, left = best_of(orders[:left]), left - len(orders)
            scheduler.learn(moves, best.standing, found.standing)
            best = found if found.standing <= best.standing else best
    return best.env.solution(best.episode)
