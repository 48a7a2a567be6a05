"""The default Scheduler of `hierarchical`, which learns the order in which an instance's agents take turns.

A *pass* is one greedy episode of the trained policy, in which each agent (in timetabling, a class) acts once.
Above the policy, the *Scheduler* improves the order by tabular Q-learning (Watkins and Dayan, "Q-learning",
1992). In each *round* it makes a few *moves*, and the policy then plays a pass with their result.

- Observation: the quarter of the order that an agent is in, and its `Trouble` in the previous pass.
- Action: a new position for that agent (the front, a quarter, or the end); or to *replay* it, which undoes
  and repeats its decision and those of some others, while the rest keep theirs.
- Reward: how much the round improves the standing, standardised over the rounds so far. All moves of a round
  get the same reward. Here a standing is (agents that had no feasible action, objective).
- End: each round is an episode of its own, so the discount is 0 and the update is

      Q(observation, action) += rate * (reward - Q(observation, action)).

Two regrets of each agent, in `Troubles`, guide the moves: `lost` is what it could gain by an earlier turn,
and is infinite if it had no feasible action; `spare` is what it could save by acting last.

An *order* is an array of the agents' numbers, and a *target* is one of the six new positions: the front, the
four quarters and the end. A *round* here is one proposal with its passes, and not a step of simultaneous
decisions.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from graphsched.core.ordered import Troubles
from graphsched.methods.order_learning.moves import LEAST_REGRET, draw_agents, move_agent, standardised_last
from graphsched.methods.order_learning.settings import SchedulerSettings

Trouble = Literal["left out", "too late", "too early", "far too early"]
"""How an agent fared in a pass. It had no feasible action; or else acting last would save it nothing,
something, or more than the mean of `lost` over the agents."""

Observation = tuple[int, Trouble]
"""A row of the Q-table: the agent's quarter of the order, from 0, and its trouble. Neighbouring positions
share a row, since a single position is seldom seen twice."""

_QUARTERS = 4
_TARGET_SPANS = (
    (0.0, 0.0),
    *((quarter / _QUARTERS, (quarter + 1) / _QUARTERS) for quarter in range(_QUARTERS)),
    (1.0, 1.0),
)
"""For each action that reorders, the span in which the new position is drawn, in fractions of the order."""
_REPLAY = len(_TARGET_SPANS)
"""The last action, which replays the agent."""
_REORDER_ACTIONS = range(_REPLAY)
_REPLAY_ACTIONS = range(_REPLAY, _REPLAY + 1)
_ALL_ACTIONS = range(_REPLAY + 1)

_REPEAT_PENALTY = 0.5
"""Each time that an agent is moved in the order, all its targets lose this much value, and the chosen one
three times as much. A replay has no such penalty, since it includes other random agents each time."""

_INITIAL_TARGET_VALUES = (
    (-1.2, -1.5, -0.5, -0.2, -0.2, 0.4),
    (0.5, 0.3, -1.0, 0.1, 0.3, 0.4),
    (0.5, 0.4, 0.2, -1.0, 0.2, 0.6),
    (0.4, 0.3, 0.1, -0.2, -1.5, -0.5),
)
"""The first Q-values of an agent that is "too late", as [its quarter][target]. Each is roughly the logarithm
of that move's mean gain on generated instances, relative to the gain of a typical move."""
_INITIAL_REPLAY_VALUE = 5.0
"""The first Q-value of a replay. It is far above the others, so replays are preferred once allowed."""
_EARLINESS_BONUS = {"too late": 0.0, "too early": 0.35, "far too early": 1.0}
"""What a trouble adds to the first value of every action. A move to the end gets it twice."""

_GAIN_SCALE = 50
"""A fall of the objective by a 50th of its value earns tanh(1), and larger ones saturate at 1."""
_NO_CHANGE_PENALTY = 0.2
"""The cost of a round that ends with exactly the standing that it began with."""


class RoundProposal(NamedTuple):
    """What the Scheduler wants to try in one round: either new orders or a replay."""

    moves: list[tuple[Observation, int]]
    """The observation and the action of each move, for the update."""
    orders: list[np.ndarray]
    """The orders to play. It is empty in a round of replays."""
    replayed_agents: list[int]
    """The agents to replay. It is empty in a round of new orders."""


class Scheduler:
    """The Q-learner that proposes changes to the order of one instance.

    Args:
        agent_count: The number of agents.
        settings: The hyperparameters.
        rng: The source of the masks, the exploration and the new positions.

    Attributes:
        q_table: The values [actions] of each observation that has been seen.
    """

    def __init__(self, agent_count: int, settings: SchedulerSettings, rng: np.random.Generator) -> None:
        self._agent_count = agent_count
        self._settings = settings
        self._rng = rng
        self.q_table: dict[Observation, np.ndarray] = {}
        # How often each agent has been moved to each target.
        self._move_counts = np.zeros((agent_count, len(_TARGET_SPANS)))
        self._raw_rewards: list[float] = []

    def propose(self, order: np.ndarray, troubles: Troubles, may_replay: bool = False) -> RoundProposal:
        """Choose the moves of one round. The first decides whether all of them reorder or all replay.

        Args:
            order: The agents [agents] in the order to change.
            troubles: The agents' regrets in the solution to improve.
            may_replay: Whether the action of replaying is allowed.

        Returns:
            The moves, with the orders or the replay that they lead to.
        """
        settings = self._settings
        proposal = RoundProposal(moves=[], orders=[], replayed_agents=[])
        allowed_actions = _ALL_ACTIONS if may_replay else _REORDER_ACTIONS
        for _ in range(settings.orders_per_round):
            new_order = order.tolist()
            movable = self._draw_movable_agents(troubles)
            move_limit = len(proposal.moves) + settings.moves_per_order
            while movable and len(proposal.moves) < move_limit:
                agent, observation, action = self._choose_move(movable, new_order, troubles, allowed_actions)
                movable.remove(agent)
                proposal.moves.append((observation, action))
                if action == _REPLAY:
                    proposal.replayed_agents.append(agent)
                    allowed_actions = _REPLAY_ACTIONS
                    move_limit = settings.moves_per_replay
                else:
                    self._reposition(agent, action, new_order)
                    allowed_actions = _REORDER_ACTIONS
            if proposal.replayed_agents:
                break
            proposal.orders.append(np.array(new_order))
        return proposal

    def learn(
        self, moves: list[tuple[Observation, int]], before: tuple[int, float], after: tuple[int, float]
    ) -> None:
        """Update the Q-table with the result of a round.

        Args:
            moves: The moves of the round's proposal.
            before: The standing that the round started from.
            after: The standing of the round's best pass.
        """
        self._raw_rewards.append(_raw_reward(before, after))
        reward = standardised_last(self._raw_rewards)
        for observation, action in moves:
            values = self.q_table[observation]
            values[action] += self._settings.rate * (reward - values[action])

    def _draw_movable_agents(self, troubles: Troubles) -> list[int]:
        """Draw among the agents that were left out. If none was, draw half by `spare`, the rest by `lost`."""
        count = self._settings.movable_agents
        left_out = np.isinf(troubles.lost)
        if left_out.any():
            return draw_agents(left_out, count, self._rng)
        too_early = draw_agents(troubles.spare, count // 2, self._rng)
        weights = troubles.lost + LEAST_REGRET
        weights[too_early] = 0
        return too_early + draw_agents(weights, count - len(too_early), self._rng)

    def _choose_move(
        self, agents: list[int], order: list[int], troubles: Troubles, actions: range
    ) -> tuple[int, Observation, int]:
        """Choose a move epsilon-greedily among all pairs. Return its agent, observation and action."""
        observations = [self._observe(agent, order, troubles) for agent in agents]
        # [agents, actions]
        values = np.array([self._action_values(observation) for observation in observations])
        counts = self._move_counts[agents]
        values[:, :_REPLAY] -= _REPEAT_PENALTY * (2 * counts + counts.sum(axis=1, keepdims=True))
        values = values[:, actions]
        if self._rng.random() < self._settings.epsilon:
            # To explore, let all moves tie.
            values[:] = 0
        best_moves = np.flatnonzero(values == values.max())
        row, column = divmod(int(self._rng.choice(best_moves)), len(actions))
        return agents[row], observations[row], actions[column]

    def _observe(self, agent: int, order: list[int], troubles: Troubles) -> Observation:
        quarter = order.index(agent) * _QUARTERS // self._agent_count
        if np.isinf(troubles.lost[agent]):
            return quarter, "left out"
        if troubles.spare[agent] > troubles.lost.mean():
            return quarter, "far too early"
        return quarter, "too early" if troubles.spare[agent] else "too late"

    def _action_values(self, observation: Observation) -> np.ndarray:
        if observation not in self.q_table:
            self.q_table[observation] = _initial_values(*observation)
        return self.q_table[observation]

    def _reposition(self, agent: int, action: int, order: list[int]) -> None:
        """Move an agent within `order`, to a random position in the action's span."""
        self._move_counts[agent, action] += 1
        target = int(self._rng.uniform(*_TARGET_SPANS[action]) * self._agent_count)
        move_agent(order, agent, min(target, self._agent_count - 1), self._settings.move_by)


def _initial_values(quarter: int, trouble: Trouble) -> np.ndarray:
    """Return the Q-values [actions] that an observation starts with."""
    # The front counts as the quarter before the first, and the end as the one after the last.
    target_quarters = np.arange(-1, _QUARTERS + 1)
    if trouble == "left out":
        # Only an earlier turn can help. From the first quarter, that quarter itself may give one.
        is_earlier = target_quarters < max(quarter, 1)
        return np.append(np.where(is_earlier, 1.0, -3.0), _INITIAL_REPLAY_VALUE)
    bonus = _EARLINESS_BONUS[trouble]
    is_end = target_quarters == _QUARTERS
    return np.append(_INITIAL_TARGET_VALUES[quarter] + bonus * (1 + is_end), _INITIAL_REPLAY_VALUE + bonus)


def _raw_reward(before: tuple[int, float], after: tuple[int, float]) -> float:
    """Return the reward for a change of standing, before it is standardised.

    A worse result is discarded, so it earns 0 and no less. Otherwise the table would learn to change nothing.
    """
    left_out_before, objective_before = before
    left_out_after, objective_after = after
    if after == before:
        return -_NO_CHANGE_PENALTY
    if left_out_after != left_out_before:
        return 1.0 if left_out_after < left_out_before else 0.0
    relative_gain = max(objective_before - objective_after, 0) / max(abs(objective_before), 1e-9)
    return math.tanh(_GAIN_SCALE * relative_gain)
