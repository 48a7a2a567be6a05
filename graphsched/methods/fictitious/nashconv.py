"""How far from equilibrium the critics think the prices are. That may trigger a check, and proves nothing."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor


class HasCritics(Protocol):
    def critic_input(self, beliefs: np.ndarray, actions: np.ndarray) -> Any: ...

    def critics(self, given: Any) -> Callable[[Tensor], Tensor]: ...


class Review(NamedTuple):
    gains: np.ndarray
    """[agents] in the critics' own units. NashConv is their sum."""
    low: bool
    stalled: bool
    """False convergence: NashConv is high, yet the prices have stopped moving."""


class NashConvChecker:
    r"""NashConv = \sum_i max_a Q_i(s, a, a_-i) - Q_i(s, a_i, a_-i), by ascent from several starts."""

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
        """`threshold` is on NashConv for each agent; `first` and `every` count evaluations."""
        self._threshold, self._first, self._every = threshold, first, every
        self._starts, self._steps, self._least_change = starts, steps, least_change
        self._rng, self._previous = np.random.default_rng(seed), np.array(np.inf)

    def due(self, evaluations: int) -> bool:
        return evaluations >= self._first and (evaluations - self._first) % self._every == 0

    def gains(self, algorithm: HasCritics, belief: np.ndarray, actions: np.ndarray) -> np.ndarray:
        beliefs, joint = (np.repeat(each[None], self._starts, axis=0) for each in (belief, actions))
        critics = algorithm.critics(algorithm.critic_input(beliefs, joint))
        own = torch.from_numpy(np.concatenate([joint[:1], self._rng.random(joint[1:].shape)]))
        seen, power = [], torch.zeros_like(own)
        for step in range(self._steps):
            seen.append(critics(own.requires_grad_()))
            (slope,) = torch.autograd.grad(seen[-1].sum(), own)
            power, seen[-1] = torch.lerp(power, slope**2, max(0.1, 1 / (step + 1))), seen[-1].detach()
            own = (own.detach() + 0.08 * (1 - step / self._steps) * slope / (power.sqrt() + 1e-12)).clamp(
                0, 1
            )
        return (torch.cat(seen).amax(dim=0) - seen[0][0]).numpy()

    def review(self, algorithm: HasCritics, belief: np.ndarray, actions: np.ndarray) -> Review:
        gains, change = self.gains(algorithm, belief, actions), np.abs(actions - self._previous).max()
        self._previous, low = actions, bool(gains.mean() < self._threshold)
        return Review(gains, low, not low and bool(change < self._least_change))
