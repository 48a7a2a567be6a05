"""Imitation of one episode of each instance: the policy's own best (SLIM), or one that follows a teacher.

SLIM, the self-labeling improvement method, samples beta episodes of an instance, and takes the best as its
label. With a teacher, the label is the episode that follows the teacher's solution, which is behavioural
cloning. For a label with the T actions a_t, the loss is the cross-entropy

    loss = -(1 / T) sum_t log pi(a_t | s_t)

and a gradient step takes its mean over a minibatch of instances. Beta is the setting `repeats`, and the best
episode is the one with the highest return.

A. Corsini, A. Porrello, S. Calderara and M. Dell'Amico (2024), "Self-labeling the job shop scheduling
problem".
"""

from typing import Any

import numpy as np
from torch import Tensor

from graphsched.core.env import Env
from graphsched.core.errors import InputError
from graphsched.core.problem import Problem
from graphsched.nn.policy import Policy
from graphsched.rl.learner import Batch, Learner
from graphsched.rl.minibatch import ScoredActions, deal_minibatches, mean_statistics
from graphsched.rl.rollout import Rollout
from graphsched.rl.settings import ImitationSettings
from graphsched.rl.teacher import Teacher

_EPOCHS_WITH_A_TEACHER = 4
"""A solver takes far longer for a label than a gradient step does, so each label is used several times."""


def label_weights(rollout: Rollout) -> np.ndarray:
    """Return float32 [transitions]: 1 / T for the decisions of each instance's best episode, and else 0."""
    instance_count, repeats = rollout.returns.shape
    best_episodes = np.arange(instance_count) * repeats + rollout.returns.argmax(axis=1)
    episode = rollout.transitions.episode
    return (np.isin(episode, best_episodes) / np.bincount(episode)[episode]).astype(np.float32)


def cross_entropy(scored: ScoredActions, weights: Tensor) -> Tensor:
    """Return the loss, given the scored decisions' `label_weights`, scaled to add up to 1."""
    return -(weights * scored.log_prob).sum()


class Imitation(Learner):
    """The learner `imitation`. See `Learner` for the arguments.

    Raises:
        InputError: The problem has no method with the teacher's name.
    """

    settings_class = ImitationSettings
    settings: ImitationSettings
    distributed = True

    def __init__(self, problem: Problem[Any, Any], policy: Policy, settings: ImitationSettings) -> None:
        super().__init__(problem, policy, settings)
        self._teacher = Teacher(problem, settings) if settings.teacher else None

    def check(self, env: Env) -> None:
        """Refuse a problem that cannot give a label."""
        name = self.problem.name
        if self._teacher and not hasattr(env, "guide"):
            cause = f"the environment of {name} cannot follow a solution, since it has no method `guide`"
            raise InputError(cause, None, "imitation.teacher")
        if not self._teacher and len(env.stream_episode) > 1:
            cause = f"the agents of {name} have rewards of their own, so imitation has no best episode"
            raise InputError(f"{cause}; use ppo or reinforce", None, "algorithm")

    def update(self, batch: Batch) -> dict[str, float]:
        """Label each instance, and take a gradient step on each minibatch of labels."""
        if self._teacher:
            rollout = batch.play(1, solutions=[self._teacher(instance) for instance in batch.instances])
        else:
            rollout = batch.play()
        all_weights = label_weights(rollout)
        statistics = []
        for _ in range(self.settings.epochs or (_EPOCHS_WITH_A_TEACHER if self._teacher else 1)):
            for in_minibatch in deal_minibatches(rollout, self.settings, batch.rng):
                selected = in_minibatch & (all_weights > 0)
                if not selected.any():
                    batch.step(None)
                    continue
                scored = batch.score(rollout, selected)
                weights = self.policy.tensor(all_weights[scored.rows] / all_weights[scored.rows].sum())
                loss, entropy = cross_entropy(scored, weights), (weights * scored.entropy).sum()
                batch.step(loss - batch.entropy_weight * entropy)
                statistics.append({"policy_loss": loss.item(), "entropy": entropy.item()})
        return mean_statistics(statistics)
