"""Proximal policy optimisation (Schulman et al. 2017), with a centralised critic for every role.

For a minibatch of B decisions, with advantages A [B], returns R [B] and the critic's values V [B]:

    ratio  = pi(action | state) / pi_old(action | state)                                [B]
    L_clip = mean(min(ratio A, clip(ratio, 1 - epsilon, 1 + epsilon) A))                (equation 7)
    loss   = -L_clip + value_weight huber(V, R) - entropy_weight mean(entropy)          (equation 9)

It differs from the paper in three ways. The critic's loss is Huber's rather than the squared error. A
leave-one-out baseline is subtracted from the GAE advantages, which are then scaled within each instance.
And by default a minibatch is made of whole instances, so that each graph is encoded once in an epoch.

With `critic = false` there is no V and no Huber loss, and A is the episode's standardised return.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from graphsched.core.env import Env
from graphsched.core.errors import InputError
from graphsched.nn.policy import Policy
from graphsched.rl.advantage import (
    episode_advantages,
    gae,
    scale_by_instance,
    subtract_leave_one_out_baseline,
    subtract_other_instances_mean,
)
from graphsched.rl.learner import Batch, Learner
from graphsched.rl.minibatch import (
    ScoredActions,
    deal_minibatches,
    score_actions,
    set_learning_mode,
    subsample,
)
from graphsched.rl.rollout import Rollout
from graphsched.rl.settings import PpoSettings

STATISTICS = (
    "policy_loss",  # -L_clip
    "value_loss",  # the critic's Huber loss
    "entropy",  # the mean entropy of a decision
    "kl",  # the mean of ratio - 1 - log(ratio), which estimates KL(pi_old, pi)
    "clipped",  # the share of the ratios that lie outside the clip range
)


class Ppo(Learner):
    """The learner `ppo`. See `Learner` for the arguments."""

    settings_class = PpoSettings
    settings: PpoSettings
    distributed = True

    def check(self, env: Env) -> None:
        """Without a critic, refuse agents with rewards of their own, whose sum would teach collusion."""
        if not self.settings.critic and len(env.stream_episode) > 1:
            cause = f"must be true, since the agents of {self.problem.name} have rewards of their own"
            raise InputError(cause, None, "ppo.critic")

    def update(self, batch: Batch) -> dict[str, float]:
        """Play `repeats` episodes of each instance, and learn from them."""
        settings = self.settings.model_copy(update={"entropy": batch.entropy_weight})
        rollout = batch.play(
            with_critic=settings.critic, discount=settings.discount, max_steps=settings.max_steps
        )
        return update(self.policy, batch.optimizer, rollout, settings, batch.rng, batch.average_gradients)


def update(
    policy: Policy,
    optimizer: torch.optim.Optimizer,
    rollout: Rollout,
    settings: PpoSettings,
    rng: np.random.Generator,
    average_gradients: Callable[[Sequence[Tensor]], None] | None = None,
) -> dict[str, float]:
    """Improve a policy by some epochs of minibatch gradient steps on one rollout.

    Args:
        policy: The policy that played the rollout. It is changed in place.
        optimizer: The optimiser of its weights.
        rollout: `settings.repeats` episodes of each of `settings.instances` instances.
        settings: PPO's settings.
        rng: Deals the instances or the decisions into minibatches.
        average_gradients: For training on several processes. It is called with the weights before each
            step of the optimiser, and replaces their gradients with the mean over all processes.

    Returns:
        The mean of each of `STATISTICS` over the minibatches, or nothing if no decision had an outcome.
    """
    set_learning_mode(policy)
    advantages, returns = _advantages_and_returns(rollout, settings)
    weights = list(policy.parameters())
    all_statistics = []
    for _ in range(settings.epochs):
        # `subsample_above` is the probability above which a choice may be left out. At 1, none is.
        sample_weights = subsample(rollout, settings.subsample_above, rng)
        for in_minibatch in deal_minibatches(rollout, settings, rng):
            optimizer.zero_grad()
            selected = in_minibatch & (sample_weights > 0)
            if selected.any():
                scored = score_actions(policy, rollout, selected, settings.critic)
                advantage, target, weight = (
                    policy.tensor(each[scored.rows]) for each in (advantages, returns, sample_weights)
                )
                loss, statistics = _loss(scored, advantage, target, weight / weight.mean(), settings)
                loss.backward()
                all_statistics.append(statistics)
            # A process whose minibatch is empty takes part too, since the others wait for it.
            if average_gradients:
                average_gradients(weights)
            torch.nn.utils.clip_grad_norm_(weights, settings.max_grad_norm, foreach=True)
            optimizer.step()
    if not all_statistics:
        return {}
    return dict(zip(STATISTICS, np.mean(all_statistics, axis=0).tolist(), strict=True))


def _advantages_and_returns(rollout: Rollout, settings: PpoSettings) -> tuple[np.ndarray, np.ndarray]:
    """Return A and R for every transition. The baseline and the scaling are applied role by role."""
    if not settings.critic:
        episode_count = settings.instances * settings.repeats
        advantages = episode_advantages(rollout.transitions, episode_count, settings.repeats)
        return advantages.astype(np.float32), np.zeros(len(advantages), np.float32)
    transitions = rollout.transitions._replace(reward=rollout.transitions.reward * settings.reward_scale)
    advantages = gae(transitions, settings.gae_lambda)
    returns = advantages + transitions.value
    has_outcome = transitions.has_outcome()
    for record, role_rows in zip(rollout.records, rollout.record_rows, strict=True):
        kept = has_outcome[role_rows]
        rows, agent = role_rows[kept], record.decisions.agent[kept]
        if not len(rows):
            continue
        instance = transitions.episode[rows] // settings.repeats
        if settings.repeats > 1:
            # A group is one agent's decisions at one step, in all episodes of an instance.
            # `step_count` is the steps of the longest episode, so each pair gets a number of its own.
            instance_and_step = instance * transitions.step_count() + transitions.step[rows]
            group = instance_and_step * (agent.max() + 1) + agent
            centred = subtract_leave_one_out_baseline(advantages[rows], group)
        else:
            centred = subtract_other_instances_mean(advantages[rows], instance)
        advantages[rows] = scale_by_instance(centred, instance)
    return advantages.astype(np.float32), returns.astype(np.float32)


def clipped_objective(ratio: Tensor, advantage: Tensor, epsilon: float) -> Tensor:
    """Return L_clip, which is to be maximised."""
    return torch.minimum(ratio * advantage, ratio.clamp(1 - epsilon, 1 + epsilon) * advantage).mean()


def _loss(
    scored: ScoredActions, advantages: Tensor, returns: Tensor, weights: Tensor, settings: PpoSettings
) -> tuple[Tensor, list[float]]:
    """Return the loss of one minibatch, and its `STATISTICS`. The decisions' `weights` have a mean of 1."""
    ratio = scored.log_ratio.exp()
    policy_loss = -clipped_objective(ratio, weights * advantages, settings.clip)
    value_loss = torch.zeros_like(policy_loss)
    if settings.critic:
        value_loss = torch.nn.functional.huber_loss(scored.state_value, returns, reduction="none")
        value_loss = (weights * value_loss).mean()
    entropy = weights * scored.entropy
    loss = policy_loss + settings.value_weight * value_loss - settings.entropy * entropy.mean()
    kl = weights * (ratio - 1 - scored.log_ratio)
    clipped = weights * ((ratio - 1).abs() > settings.clip)
    return loss, [each.mean().item() for each in (policy_loss, value_loss, entropy, kl, clipped)]
