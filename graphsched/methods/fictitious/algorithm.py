"""The interface between `GameTrainer` and a learner, which the built-in learners and your own share.

Beliefs and joint actions are float64 arrays [agents, periods], with entries in [0, 1]. A belief is the moving
average of the pure joint actions so far, and a pure action is one without exploration noise.
"""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from torch import Tensor

Store = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]
"""Takes the four parts of an experience, in the order of `Algorithm.store`."""


@runtime_checkable
class Algorithm(Protocol):
    """A learner for all the agents of one static game. Any class with these methods is one.

    For each evaluation, `GameTrainer` calls `act` when it submits, and `store` when the result is on record.
    After every `learn_every` results it calls `learn`, before it submits again. At each review it calls
    `pure`, `critic_input` and `critics`, and then `reset_noise` if learning has stalled. All calls come from
    one thread. A resumed run makes the same calls again from the start, so a learner needs no checkpoint.
    """

    def act(self, belief: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Choose the next joint action.

        Args:
            belief: [agents, periods]: what the agents observe.

        Returns:
            The pure action, which moves the belief, and the noisy one, which is evaluated.
        """

    def pure(self, belief: np.ndarray) -> np.ndarray:
        """Give the joint action without exploration noise, and change nothing.

        Args:
            belief: [agents, periods]: what the agents observe.

        Returns:
            [agents, periods]: the action. At the last belief, it is the answer of the run.
        """

    def store(
        self, belief: np.ndarray, action: np.ndarray, payoffs: np.ndarray, next_belief: np.ndarray
    ) -> None:
        """Take the experience of one evaluation that succeeded. A learner may omit the last parameter.

        Args:
            belief: [agents, periods]: the observation, which `act` was given.
            action: [agents, periods]: the noisy joint action that was evaluated.
            payoffs: [agents] or [agents, periods], as the evaluator returned them.
            next_belief: [agents, periods]: the next observation, which is the belief after this task's own
                pure action was averaged in. Tasks that were submitted later have no part in it.
        """

    def learn(self, belief: np.ndarray, progress: float) -> None:
        """Update the actors and the critics once.

        Args:
            belief: [agents, periods]: the current belief, which the next `act` is given.
            progress: The share of the run's evaluations or time that is spent, from 0 to 1.
        """

    def critic_input(self, beliefs: np.ndarray, actions: np.ndarray) -> Any:
        """Select what the critics may see.

        Args:
            beliefs: [batch, agents, periods].
            actions: [batch, agents, periods]: joint actions.

        Returns:
            Anything that `critics` takes.
        """

    def critics(self, given: Any) -> Callable[[Tensor], Tensor]:
        """Give the critics as a function of each agent's own action.

        Args:
            given: What `critic_input` returned. The beliefs and the other agents' actions in it stay fixed.

        Returns:
            A differentiable map from own actions, float64 [batch, agents, periods], to Q-values [batch,
                agents]. Agent i's value depends only on row i. The checker's threshold is in their unit.
        """

    def reset_noise(self) -> None:
        """Raise the exploration noise to its first level."""


def store_of(algorithm: Any) -> Store:
    """Return a learner's `store` as a function of a whole experience, even if it omits `next_belief`."""
    store = algorithm.store
    signature = inspect.signature(store)
    if "next_belief" in signature.parameters:
        return lambda *experience: store(*experience[:3], next_belief=experience[3])
    try:
        signature.bind("belief", "action", "payoffs")
    except TypeError:  # It requires the next belief under another name.
        return store
    return lambda *experience: store(*experience[:3])
