"""The Scheduler of `--preset reference`: tabular Q-learning of the agents' order, as it was first posed.

An *order* is an array of the agents' numbers, in the order of their turns. In each *round* the Scheduler
makes several candidate orders from the current one, and the policy builds a whole solution in each.

- Mask: the agents that may move in this round. Each of them moves once in each candidate order.
- Observation: the agent's position in the current order. It is the row of the Q-table.
- Action: a target position, chosen epsilon-greedily. It is the column.
- Reward: minus the cost of the round's best solution, standardised. All moves of the round get it.
- End: each round is an episode of its own, so the discount is 0. The table starts at zero, and the update
  (Watkins and Dayan, "Q-learning", 1992) is

      Q(position, target) += rate * (reward - Q(position, target)).

A *standing* is the number of agents that had no feasible action, and the objective. `Troubles.lost` is what
each agent could gain by an earlier turn, which is infinite if it had no feasible action.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from graphsched.core.ordered import OrderedEnv
from graphsched.methods.order_learning.moves import LEAST_REGRET, draw_agents, move_agent, standardised_last
from graphsched.methods.order_learning.settings import SchedulerSettings

Move = tuple[int, int]
"""An agent's position in the current order, and its target position."""


class ReferenceScheduler:
    """The Q-learner over positions, for one instance.

    Args:
        first_standing: That of the solution in the starting order. Rewards are standardised with it.
        settings: The hyperparameters.
        rng: The source of the masks, the exploration and the breaking of ties.

    Attributes:
        q_table: The values as [position][target]. It is sparse: an entry that is absent is 0.
    """

    def __init__(
        self, first_standing: tuple[int, float], settings: SchedulerSettings, rng: np.random.Generator
    ) -> None:
        self._settings, self._rng = settings, rng
        self._standings = [first_standing]
        self.q_table: dict[int, dict[int, float]] = {}

    def draw_mask(self, env: OrderedEnv, episode: int) -> list[int]:
        """Return the agents that may move, given the finished episode of the current order.

        They are a few that had no feasible action, and those that block them. If all had one, the few are
        drawn in proportion to what they could gain by an earlier turn.
        """
        lost = env.troubles(episode).lost
        left_out = np.isinf(lost)
        weights = left_out if left_out.any() else lost + LEAST_REGRET
        agents = draw_agents(weights, self._settings.movable_agents, self._rng)
        return env.with_blockers(episode, agents, self._rng)

    def propose(self, order: np.ndarray, mask: Sequence[int]) -> tuple[np.ndarray, list[Move]]:
        """Make one candidate order.

        Args:
            order: The current order [agents], which is not changed.
            mask: The agents that move, one after another.

        Returns:
            The candidate order, and the move of each agent of the mask.
        """
        positions = np.argsort(order)[list(mask)].tolist()
        moves = [(position, self._choose_target(position, len(order))) for position in positions]
        candidate = order.tolist()
        for agent, (_, target) in zip(mask, moves, strict=True):
            move_agent(candidate, agent, target, self._settings.move_by)
        return np.array(candidate), moves

    def learn(self, moves: Iterable[Move], standing: tuple[int, float]) -> None:
        """Update the Q-table with the result of a round.

        Args:
            moves: The moves of all its candidate orders. One that several of them share is updated once.
            standing: The standing of its best solution.
        """
        self._standings.append(standing)
        left_out, objectives = np.array(self._standings, float).T
        # An agent that is left out costs more than any two of the objectives differ, so it counts first.
        costs = objectives + left_out * (np.ptp(objectives) + 1)
        reward = standardised_last(-costs)
        for position, target in dict.fromkeys(moves):
            row = self.q_table.setdefault(position, {})
            value = row.get(target, 0.0)
            row[target] = value + self._settings.rate * (reward - value)

    def _choose_target(self, position: int, agent_count: int) -> int:
        """Choose a column of a row epsilon-greedily. Ties are broken at random."""
        values = np.zeros(agent_count)
        if self._rng.random() >= self._settings.epsilon:  # To explore, all targets are left to tie.
            row = self.q_table.get(position, {})
            values[list(row)] = list(row.values())
        return int(self._rng.choice(np.flatnonzero(values == values.max())))
