"""The protocol of a problem whose agents decide one after another, in an order that can be learned."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from graphsched.core.env import Env
from graphsched.core.problem import InstanceT, Problem, SolutionT


class OrderedEnv(Env, Protocol):
    def standing(self, episode: int) -> tuple[int, float]:
        """Of an episode that has ended: the agents that could not act, then the objective."""

    def troubled(self, episode: int) -> np.ndarray:
        """float64 [agents]: what each has lost by its late turn; infinite if it could not act."""


class OrderedProblem(Problem[InstanceT, SolutionT]):
    """It gets the method `hierarchical`, and its `method_settings` have that method's `passes`."""

    @abstractmethod
    def first_order(self, instance: InstanceT) -> np.ndarray:
        """The agents, in the order that `env` gives them their turns."""

    @abstractmethod
    def ordered_env(self, instance: InstanceT, orders: Sequence[np.ndarray], settings: Any) -> OrderedEnv:
        """An episode for each order."""
