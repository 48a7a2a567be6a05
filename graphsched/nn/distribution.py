"""The policy's action distributions: sampling in NumPy, and likelihoods with gradients in torch.

`Role.action` names one of three distributions:

- "choice": a categorical distribution over the decision's candidates.
- "choice+value": the same, and a Gaussian over a continuous action for the chosen candidate.
- "values": an independent Gaussian over the continuous action of every candidate, and no choice.

`Actions` has `choice` [D], the chosen candidate counted from 0 within its decision, and `value` [C], the
continuous actions. Those are unbounded, and the environment maps them to its own range. A `HeadOutput` has
the `logits`, and the Gaussians' `mean` and `log_std`, each [C]. The `sum` and `log_softmax` of `Segments`
work within each decision's candidates.
"""

import math

import numpy as np
import torch
from torch import Tensor

from graphsched.core.compiled import kernel
from graphsched.core.env import Actions
from graphsched.core.schema import Role
from graphsched.nn.heads import HeadOutput
from graphsched.nn.segments import Segments


@kernel
def _sample_categorical(
    logits: np.ndarray, offsets: np.ndarray, greedy: np.ndarray, uniform: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each decision's choice and its log-probability, by inverting the CDF at a uniform draw."""
    choice, log_prob = np.zeros(len(uniform), np.int64), np.zeros(len(uniform), np.float32)
    weights = np.empty(len(logits), np.float32)
    for decision in range(len(uniform)):
        first, end = offsets[decision], offsets[decision + 1]
        chosen = first
        for candidate in range(first, end):
            if logits[candidate] > logits[chosen]:
                chosen = candidate
        max_logit = logits[chosen]
        total_weight = 0.0
        for candidate in range(first, end):
            weights[candidate] = math.exp(logits[candidate] - max_logit)
            total_weight += weights[candidate]
        if not greedy[decision]:
            remaining_weight = uniform[decision] * total_weight
            for candidate in range(first, end):
                remaining_weight -= weights[candidate]
                if remaining_weight < 0:
                    chosen = candidate
                    break
        choice[decision] = chosen - first
        log_prob[decision] = logits[chosen] - max_logit - math.log(total_weight)
    return choice, log_prob


@kernel
def _sample_gaussian(
    mean: np.ndarray, log_std: np.ndarray, offsets: np.ndarray, greedy: np.ndarray, normal: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each candidate's continuous action and its log-density, given standard normal draws."""
    values, log_density = np.empty_like(mean), np.empty_like(mean)
    for decision in range(len(greedy)):
        for candidate in range(offsets[decision], offsets[decision + 1]):
            z_score = normal[candidate] * (not greedy[decision])
            own_log_std = log_std[min(candidate, len(log_std) - 1)]
            values[candidate] = mean[candidate] + math.exp(own_log_std) * z_score
            log_density[candidate] = -0.5 * z_score * z_score - own_log_std - 0.5 * math.log(2 * math.pi)
    return values, log_density


def sample(
    role: Role,
    logits: np.ndarray,
    mean: np.ndarray,
    log_std: np.ndarray,
    offsets: np.ndarray,
    greedy: np.ndarray,
    rng: np.random.Generator,
    temperature: float = 1.0,
) -> tuple[Actions, np.ndarray]:
    """Draw an action for each of D decisions.

    Args:
        role: The role of the decisions.
        logits: float32 [C].
        mean: float32 [C]: the means of the continuous actions. A "choice" role ignores it.
        log_std: float32 [C], or [1] if it is the same for all. A "choice" role ignores it.
        offsets: int64 [D + 1]: where each decision's candidates begin.
        greedy: bool [D]: the decisions that take the mode instead.
        rng: The source of randomness. Greedy decisions draw from it too.
        temperature: Each probability and density is raised to the power 1 / temperature, and normalised. That
            divides the logits by it, and multiplies the Gaussians' variances by it. It must be above 0.

    Returns:
        The actions, and their log-probabilities [D].
    """
    if temperature != 1:
        logits, log_std = logits / temperature, log_std + math.log(temperature) / 2
    choice, log_prob = _sample_categorical(logits, offsets, greedy, rng.random(len(greedy)))
    if role.action == "choice":
        return Actions(choice, np.empty(0, np.float32)), log_prob
    normal = rng.standard_normal(len(mean), np.float32)
    values, log_density = _sample_gaussian(mean, log_std, offsets, greedy, normal)
    if role.action == "values":
        return Actions(choice, values), np.add.reduceat(log_density, offsets[:-1])
    return Actions(choice, values), log_prob + log_density[offsets[:-1] + choice]


def log_prob_and_entropy(
    role: Role, output: HeadOutput, segments: Segments, chosen: Tensor, continuous_actions: Tensor
) -> tuple[Tensor, Tensor]:
    """Evaluate stored actions under a head's output.

    Args:
        role: The role of the decisions.
        output: The head's output for them.
        segments: Groups the candidates by decision.
        chosen: int64 [D]: each decision's chosen candidate, as an index into all C.
        continuous_actions: [C], or empty for a "choice" role.

    Returns:
        The log-probability [D] of each action, and the entropy [D] of each decision's distribution.
    """
    candidate_log_probs = segments.log_softmax(output.logits)
    log_prob = candidate_log_probs[chosen]
    entropy = -segments.sum(candidate_log_probs.exp() * candidate_log_probs)
    if role.action == "choice":
        return log_prob, entropy
    gaussian = torch.distributions.Normal(output.mean, output.log_std.exp(), validate_args=False)
    if role.action == "values":
        return segments.sum(gaussian.log_prob(continuous_actions)), segments.sum(gaussian.entropy())
    return log_prob + gaussian.log_prob(continuous_actions)[chosen], entropy + gaussian.entropy()[chosen]
