"""REINFORCE (Williams 1992) with the shared baseline of POMO (Kwon et al. 2020). It needs no critic.

For the N episodes tau_i of one instance, with the returns R(tau_i):

    b    = (1 / N) sum_j R(tau_j)
    grad = (1 / N) sum_i (R(tau_i) - b) sum_t grad log pi(a_it | s_it)

The loss whose gradient that is, divided by the episodes' mean length and with an entropy bonus, is

    loss = -mean over the decisions of ((R - b) log pi(a | s) + entropy_weight entropy)

POMO makes its episodes differ by forcing each to begin at another node. A schedule has no such symmetry, so
here they differ only by sampling. With `standardise = false`, `minibatches = 1`, `subsample_above = 1` and
`entropy = 0` the rest is as in the paper. An agent with a reward of its own has its own R and b.

Y.-D. Kwon, J. Choo, B. Kim, I. Yoon, Y. Gwon and S. Min (2020), "POMO: Policy optimization with multiple
optima for reinforcement learning".
"""

import numpy as np
from torch import Tensor

from graphsched.core.arrays import firsts_of
from graphsched.rl.learner import Batch, Learner
from graphsched.rl.minibatch import ScoredActions, deal_minibatches, mean_statistics, subsample
from graphsched.rl.rollout import Rollout
from graphsched.rl.settings import ReinforceSettings


def shared_baseline_advantages(rollout: Rollout, standardise: bool) -> np.ndarray:
    """Return R - b for every transition, as float32.

    Args:
        rollout: Whole episodes, two or more of each instance.
        standardise: Whether to divide by the standard deviation of the returns that share the baseline.
    """
    # A reward stream is a team's episode, or one agent's part in an episode.
    stream, episode = rollout.streams(), rollout.stream_episode
    returns = np.bincount(stream, rollout.transitions.reward, len(episode))
    # The k-th streams of an instance's episodes are one agent's, and share a baseline.
    by_episode = np.argsort(episode, kind="stable")
    agent = np.argsort(by_episode) - firsts_of(np.bincount(episode))[episode]
    instance = episode // rollout.returns.shape[1]
    _, group = np.unique(instance * len(episode) + agent, return_inverse=True)

    def group_mean(values: np.ndarray) -> np.ndarray:
        return (np.bincount(group, values) / np.bincount(group))[group]

    advantages = returns - group_mean(returns)
    if standardise:
        # The small terms keep returns that differ only by rounding from looking significant.
        advantages /= np.sqrt(group_mean(advantages**2)) + 1e-4 * np.abs(returns).mean() + 1e-12
    return advantages[stream].astype(np.float32)


def reinforce_loss(scored: ScoredActions, advantages: Tensor, weights: Tensor) -> Tensor:
    """Return the loss without its entropy bonus. `weights` [B] undo the subsampling, and add up to 1."""
    return -(weights * advantages * scored.log_prob).sum()


class Reinforce(Learner):
    """The learner `reinforce`. See `Learner` for the arguments."""

    settings_class = ReinforceSettings
    settings: ReinforceSettings
    distributed = True

    def update(self, batch: Batch) -> dict[str, float]:
        """Play `repeats` episodes of each instance, and take a gradient step on each minibatch of them."""
        settings, tensor = self.settings, self.policy.tensor
        rollout = batch.play()
        advantages = shared_baseline_advantages(rollout, settings.standardise)
        sample_weights = subsample(rollout, settings.subsample_above, batch.rng)
        statistics = []
        for in_minibatch in deal_minibatches(rollout, settings, batch.rng):
            selected = in_minibatch & (sample_weights > 0)
            if not selected.any():
                batch.step(None)
                continue
            scored = batch.score(rollout, selected)
            weights = tensor(sample_weights[scored.rows] / sample_weights[scored.rows].sum())
            loss = reinforce_loss(scored, tensor(advantages[scored.rows]), weights)
            entropy = (weights * scored.entropy).sum()
            batch.step(loss - batch.entropy_weight * entropy)
            statistics.append({"policy_loss": loss.item(), "entropy": entropy.item()})
        return mean_statistics(statistics)
