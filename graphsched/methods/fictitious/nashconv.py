"""Estimating the distance from equilibrium with the learner's critics, which takes no evaluation.

Critics are often wrong about actions far from those that they were trained on. So a low estimate proves
nothing, and only tells the caller when a check on the real evaluator is worth its cost.

Actions and beliefs are scaled to [0, 1]. The critics' units are standardised payoffs, with a scale for each
agent. A review is one estimate of what the agents could gain.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from graphsched.core.stopping.signals import stop_requested

_FIRST_STEP_SIZE = 0.08
"""The size of the first step of gradient ascent, in scaled actions. It then falls linearly to 0."""
_MIN_AVERAGING_WEIGHT = 0.1
"""The least weight of the latest step in the running mean of the squared gradients."""


class HasCritics(Protocol):
    """A learner with a critic for each agent."""

    def critic_input(self, beliefs: np.ndarray, actions: np.ndarray) -> Any:
        """Return what the critics may see of beliefs and joint actions, both [batch, agents, periods]."""

    def critics(self, given: Any) -> Callable[[Tensor], Tensor]:
        """Return a differentiable map from own actions [batch, agents, periods] to Q-values [batch, agents].

        Each agent's value is for its own row, while the other agents keep to `given`, a `critic_input`.
        """


class CriticReview(NamedTuple):
    """What the critics make of a joint action."""

    gains: np.ndarray
    """[agents]: what each agent could gain by deviating, in the critics' units. NashConv is their sum."""
    low: bool
    """Whether the mean gain is below the threshold."""
    stalled: bool
    """Whether learning is stuck: the gains are high, yet the actions have stopped moving."""


class NashConvChecker:
    """Computes NashConv on the critics, by gradient ascent on each agent's own action.

        NashConv = sum_i [max_a Q_i(belief, a, a_-i) - Q_i(belief, a_i, a_-i)]

    Here a_i is agent i's action, and a_-i are the others'. See Lanctot et al. (2017), "A Unified
    Game-Theoretic Approach to Multiagent Reinforcement Learning".

    Args:
        threshold: The mean gain of an agent below which a review is `low`.
        first: The number of evaluations at which the first review is due.
        every: The number of evaluations between reviews.
        starts: The starting points of the ascent: the present action, and `starts - 1` random ones.
        steps: The steps of ascent from each start.
        least_change: The actions have stopped moving if none has changed this much since the last review.
        seed: The seed of the random starts.
    """

    def __init__(
        self,
        threshold: float = 0.05,
        first: int = 100,
        every: int = 10,
        starts: int = 5,
        steps: int = 50,
        least_change: float = 0.01,
        seed: int = 0,
    ) -> None:
        self._threshold = threshold
        self._first = first
        self._every = every
        self._starts = starts
        self._steps = steps
        self._least_change = least_change
        self._rng = np.random.default_rng(seed)
        # Infinitely far from any action, so that the first review is never stalled.
        self._previous_actions = np.array(np.inf)

    def due(self, evaluations: int) -> bool:
        """Tell whether it is time for a review.

        Args:
            evaluations: The number of evaluations that have finished.

        Returns:
            True at `first` evaluations, and then at each `every` more.
        """
        return evaluations >= self._first and (evaluations - self._first) % self._every == 0

    def gains(self, algorithm: HasCritics, belief: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Estimate what each agent could gain by changing only its own action.

        Args:
            algorithm: The learner whose critics are asked.
            belief: [agents, periods]: the belief that the critics observe.
            actions: [agents, periods]: the joint action, in [0, 1].

        Returns:
            [agents]: the gains in the critics' units. No gain is negative.
        """
        beliefs = np.repeat(belief[None], self._starts, axis=0)
        joint_actions = np.repeat(actions[None], self._starts, axis=0)
        critics = algorithm.critics(algorithm.critic_input(beliefs, joint_actions))
        random_starts = self._rng.random(joint_actions[1:].shape)
        deviations = torch.from_numpy(np.concatenate([joint_actions[:1], random_starts]))

        # Projected gradient ascent, with steps normalised as in RMSprop.
        q_values_by_step = []
        mean_square_gradient = torch.zeros_like(deviations)
        for step in range(self._steps):
            q_values = critics(deviations.requires_grad_())
            (gradient,) = torch.autograd.grad(q_values.sum(), deviations)
            q_values_by_step.append(q_values.detach())
            weight = max(_MIN_AVERAGING_WEIGHT, 1 / (step + 1))
            mean_square_gradient = torch.lerp(mean_square_gradient, gradient**2, weight)
            step_size = _FIRST_STEP_SIZE * (1 - step / self._steps)
            move = step_size * gradient / (mean_square_gradient.sqrt() + 1e-12)
            deviations = (deviations.detach() + move).clamp(0, 1)
            if stop_requested():
                break
        with torch.no_grad():
            q_values_by_step.append(critics(deviations))  # Where the last step has led.
        present_q_values = q_values_by_step[0][0]  # Before any step, at the start that is the present action.
        return (torch.cat(q_values_by_step).amax(dim=0) - present_q_values).numpy()

    def review(self, algorithm: HasCritics, belief: np.ndarray, actions: np.ndarray) -> CriticReview:
        """Judge a joint action by its `gains`, and by how far it has moved since the last review.

        Args:
            algorithm: The learner whose critics are asked.
            belief: [agents, periods]: the belief that the critics observe.
            actions: [agents, periods]: the joint action, in [0, 1].

        Returns:
            The `gains`, whether they are `low`, and whether learning has `stalled` although they are not.
        """
        gains = self.gains(algorithm, belief, actions)
        change = np.abs(actions - self._previous_actions).max()
        self._previous_actions = actions
        low = bool(gains.mean() < self._threshold)
        return CriticReview(gains, low, stalled=not low and bool(change < self._least_change))
