"""The protocol of a problem whose agents decide one after another, in an order that can be learned.

In timetabling, for example, each class is an agent that takes a time and a room at its turn. An early turn
gives it more choice, and at a late one it may have no feasible action left. A problem that follows this
protocol gets the method `hierarchical` (`methods/order_learning/`), which looks for a good order.

Agents are numbered from 0, and an *order* is an integer array [agents] with those numbers in turn order.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from pydantic import Field

from graphsched.core.env import Env
from graphsched.core.problem import InstanceT, Problem, SolutionT
from graphsched.core.settings import Settings

Preset = Literal["default", "reference"]
"""The two Schedulers, which are the Q-learners that choose the order."""
MoveKind = Literal["insertion", "swap"]
"""How an agent reaches a new position: those in between shift by one, or it trades with the one there."""


class OrderSettings(Settings):
    """The settings of the method `hierarchical`. None keeps the value of the preset."""

    passes: int = Field(default=100, ge=1)
    """How many passes of the policy the method hierarchical makes in all. Default 100."""
    preset: Preset = "default"
    """How hierarchical learns the order. With reference, it is Q-learning over positions, as first posed."""
    orders: int | None = Field(default=None, ge=1, le=1000)
    """The candidate orders in a round of hierarchical. Default 1, and 4 under --preset reference."""
    epsilon: float | None = Field(default=None, ge=0, le=1)
    """The share of hierarchical's moves that are random rather than greedy. Default 0.1."""
    q_rate: float | None = Field(default=None, ge=0, le=1)
    """The learning rate of hierarchical's Q-table. Default 0.02, and 0.1 under --preset reference."""
    move_by: MoveKind = "insertion"
    """How hierarchical moves an agent to its new position in the order. Default insertion."""


class Troubles(NamedTuple):
    """Two regrets of each agent at the end of an episode, which suggest whose turn to move.

    Both are float64 [agents], in the unit of the objective, and never negative.
    """

    lost: np.ndarray
    """What the agent could gain by an earlier turn: its cost above that of its cheapest action, had no other
    agent acted. It is infinite if the agent had no feasible action at its turn."""
    spare: np.ndarray
    """What the agent could save by a later turn: its cost above that of the cheapest action that is feasible
    now that all the others have acted."""


class OrderedEnv(Env, Protocol):
    """An environment that plays each episode in a given order. These methods are for finished episodes."""

    def standing(self, episode: int) -> tuple[int, float]:
        """Return the number of agents that had no feasible action, and the objective. Lower is better."""

    def troubles(self, episode: int) -> Troubles:
        """Return what each agent could have gained by an earlier or a later turn."""

    def with_blockers(self, episode: int, agents: Sequence[int], rng: np.random.Generator) -> list[int]:
        """Return the agents, each followed by those that block an action that it would prefer.

        No agent is listed twice. Only the preset "reference" calls this.
        """

    def again(self, episode: int, agents: Sequence[int], rng: np.random.Generator) -> "OrderedEnv":
        """Undo some actions of an episode, so that the policy can choose them again.

        Args:
            episode: The finished episode, which is not changed.
            agents: The agents that act again. The environment adds those that block them, whose turns come
                after theirs, and a random share of the others. The rest keep their actions.
            rng: The source of those random choices.

        Returns:
            A new environment with a single episode.
        """


class OrderedProblem(Problem[InstanceT, SolutionT]):
    """A problem whose agents take turns.

    Its `method_settings`, the class of its methods' settings, subclasses `OrderSettings`. Any other class
    must have the field `passes`, and gets the defaults of the rest. `InstanceT` and `SolutionT` are the types
    of its instances and solutions.
    """

    @abstractmethod
    def first_order(self, instance: InstanceT) -> np.ndarray:
        """Return the default order: that of the usual environment, and where order learning starts."""

    @abstractmethod
    def ordered_env(self, instance: InstanceT, orders: Sequence[np.ndarray], settings: Any) -> OrderedEnv:
        """Return an environment with one episode of the instance for each order.

        Args:
            instance: The instance that every episode is played on.
            orders: The order of the agents' turns in each episode.
            settings: The environment's settings, such as its form of reward, as the problem's `env_settings`.
        """
