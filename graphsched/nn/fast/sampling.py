"""Draw actions from the policy's distributions, which `nn/distribution.py` describes.

`Role.action` is "choice" (one candidate), "choice+value" (one candidate, and a real number for it) or
"values" (a real number for every candidate). `Actions` has `choice` [D], the chosen candidate counted from 0
within its decision, and `value` [C], the real numbers.
"""

import math

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.core.env import Actions
from graphsched.core.schema import Role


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
