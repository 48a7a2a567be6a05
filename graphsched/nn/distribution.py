"""The policy's action distributions, as likelihoods with gradients. `nn/fast/sampling.py` draws from them.

`Role.action` names one of three distributions:

- "choice": a categorical distribution over the decision's candidates.
- "choice+value": the same, and a Gaussian over a continuous action for the chosen candidate.
- "values": an independent Gaussian over the continuous action of every candidate, and no choice.

`Actions` has `choice` [D], the chosen candidate counted from 0 within its decision, and `value` [C], the
continuous actions. Those are unbounded, and the environment maps them to its own range. A `HeadOutput` has
the `logits`, and the Gaussians' `mean` and `log_std`, each [C]. The `sum` and `log_softmax` of `Segments`
work within each decision's candidates.
"""

import torch
from torch import Tensor

from graphsched.core.schema import Role
from graphsched.nn.heads import HeadOutput
from graphsched.nn.segments import Segments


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
