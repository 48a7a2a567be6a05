"""The protocol of a problem whose agents decide one after another, in an order that can be learned."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from graphsched.core.env import Env
from graphsched.core.problem import InstanceT, Problem, SolutionT


class Troubles(NamedTuple):
    """float64 [agents], once all have acted."""

    lost: np.ndarray
    """What each could gain by an earlier turn; infinite if it could not act."""
    spare: np.ndarray
    """What each could save by acting again now, as if its turn were the last."""


class OrderedEnv(Env, Protocol):
    def standing(self, episode: int) -> tuple[int, float]:
        """Of an episode that has ended: the agents that could not act, then the objective."""

    def troubles(self, episode: int) -> Troubles:
        """Of an episode that has ended."""

    def again(self, episode: int, agents: Sequence[int], rng: np.random.Generator) -> "OrderedEnv":
        """One episode in which these agents act anew, ahead of those in their way and of some others.

        The rest keep what they did.
        """


class OrderedProblem(Problem[InstanceT, SolutionT]):
    """It gets the method `hierarchical`, and its `method_settings` have that method's `passes`."""

    @abstractmethod
    def first_order(self, instance: InstanceT) -> np.ndarray:
        """The agents, in the order that `env` gives them their turns."""

    @abstractmethod
    def ordered_env(self, instance: InstanceT, orders: Sequence[np.ndarray], settings: Any) -> OrderedEnv:
        """An episode for each order."""
