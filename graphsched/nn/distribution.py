"""Sampling and likelihood for the three kinds of action: a categorical choice, Gaussian values, or both."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphsched.core.compiled import kernel
from graphsched.core.env import Actions
from graphsched.core.schema import Role
from graphsched.nn.heads import Scores
from graphsched.nn.ragged import Segments


@kernel
def _choose(logits: np.ndarray, offsets: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Invert each softmax at a uniform draw; a negative draw takes the most likely candidate."""
    choice, log_prob = np.zeros(len(draws), np.int64), np.zeros(len(draws), np.float32)
    weights = np.empty(len(logits), np.float32)
    for row in range(len(draws)):
        first, last, total = offsets[row], offsets[row + 1], 0.0
        best = first
        for candidate in range(first, last):
            if logits[candidate] > logits[best]:
                best = candidate
        top = logits[best]
        for candidate in range(first, last):
            weights[candidate] = math.exp(logits[candidate] - top)
            total += weights[candidate]
        if draws[row] >= 0:
            left = draws[row] * total
            for candidate in range(first, last):
                left -= weights[candidate]
                if left < 0:
                    best = candidate
                    break
        choice[row], log_prob[row] = best - first, logits[best] - top - math.log(total)
    return choice, log_prob


def sample(
    role: Role, outputs: Sequence[Any], offsets: np.ndarray, greedy: np.ndarray, rng: np.random.Generator
) -> tuple[Actions, np.ndarray]:
    """Actions and their log-probabilities. Decisions marked `greedy` take the mode.

    `outputs` are the actor's logits, means and log standard deviations, in NumPy.
    """
    logits, mean, log_std = outputs
    draws = np.where(greedy, -1.0, rng.random(len(greedy)))
    choice, log_prob = _choose(logits, offsets, draws)
    if role.action == "choice":
        return Actions(choice, np.empty(0, np.float32)), log_prob
    noise = rng.standard_normal(len(mean), np.float32) * (~greedy).repeat(offsets[1:] - offsets[:-1])
    density = -0.5 * noise**2 - log_std - np.float32(0.5 * math.log(2 * math.pi))
    if role.action == "values":
        log_prob = np.add.reduceat(density, offsets[:-1])
    else:
        log_prob = log_prob + density[offsets[:-1] + choice]
    return Actions(choice, mean + np.exp(log_std) * noise), log_prob


def likelihood(
    role: Role, scores: Scores, segments: Segments, chosen: Tensor, value: Tensor
) -> tuple[Tensor, Tensor]:
    """Log-probability and entropy [D] of stored actions; `chosen` counts over all the candidates."""
    log_p = segments.log_softmax(scores.logits)
    log_prob, entropy = log_p[chosen], -segments.sum(log_p.exp() * log_p)
    if role.action == "choice":
        return log_prob, entropy
    normal = torch.distributions.Normal(scores.mean, scores.log_std.exp(), validate_args=False)
    if role.action == "values":
        return segments.sum(normal.log_prob(value)), segments.sum(normal.entropy())
    return log_prob + normal.log_prob(value)[chosen], entropy + normal.entropy()[chosen]
