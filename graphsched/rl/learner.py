"""The interface of a learning algorithm. The built-in learners use it too.

Training calls `Learner.update` with one `Batch` of new instances after another. The learner plays episodes
of them, scores their actions with gradients, and takes steps on a loss. The library does the rest: the
instances, Adam and its schedule, validation, checkpoints, signals and the check for divergence.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

import numpy as np
import torch
from torch import Tensor, nn

from graphsched.core.env import Env, GuidedEnv
from graphsched.core.problem import Problem
from graphsched.core.schema import Graph
from graphsched.nn.policy import Policy
from graphsched.rl.guards import DivergenceError, raise_if_stop_requested, watch_step
from graphsched.rl.minibatch import ScoredActions, score_actions, set_learning_mode
from graphsched.rl.rollout import Rollout, collect
from graphsched.rl.settings import UpdateSettings

__all__ = ["Batch", "Learner", "Rollout", "ScoredActions", "UpdateSettings"]


class Learner:
    """The base class of learning algorithms. A subclass implements `update`, and the rest is optional.

    Args:
        problem: The problem, as the policy's tier of features sees it.
        policy: The torch module to train.
        settings: The recipe's table for this learner, as a `settings_class`.

    Attributes:
        problem: As above.
        policy: As above.
        settings: As above.
        networks: What the learner keeps besides the policy, such as a critic of its own. Checkpoints store
            its weights and buffers, and the optimiser trains its weights. At first it is an empty module.
    """

    settings_class: ClassVar[type[UpdateSettings]] = UpdateSettings
    """The keys of the learner's table in a recipe."""
    distributed: ClassVar[bool] = False
    """Whether it trains on several processes. Each must then take as many steps as the others."""

    def __init__(self, problem: Problem[Any, Any], policy: Policy, settings: Any) -> None:
        self.problem = problem
        self.policy = policy
        self.settings = settings
        self.networks = nn.Module()

    def check(self, env: Env) -> None:
        """Refuse a problem that this learner does not suit, before the run writes anything.

        Args:
            env: An environment with one episode of one instance.

        Raises:
            InputError: It does not suit. By default every problem does.
        """

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        """Return the weights to train, in groups that each have a share of the learning rate.

        Checkpoints store Adam's state by position in these lists, so their order must not change.

        Returns:
            By default, the weights that give the embeddings at `encoder_share`, and all others at 1.
        """
        share = self.settings.encoder_share
        slower = self.policy.embedding_parameters() if share != 1 else []
        is_slower = set(slower)
        others = [weight for weight in self.policy.parameters() if weight not in is_slower]
        own = [weight for weight in self.networks.parameters() if weight.requires_grad]
        return [(slower, share), (others + own, 1.0)]

    def update(self, batch: "Batch") -> Mapping[str, float] | None:
        """Learn from a batch of new instances.

        Args:
            batch: The instances, with the means to play them and to take gradient steps.

        Returns:
            Figures for `metrics.csv` by name, if any. One whose name ends in "loss" must be finite.
        """
        raise NotImplementedError


@dataclass
class Batch:
    """The instances of one update, and what a learner can do with them. The trainer makes it."""

    instances: Sequence[Any]
    """The `settings.instances` new instances."""
    rng: np.random.Generator
    """The learner's random numbers. They follow from the seed and the update's number, so a run resumes
    exactly. If several processes train, all have the same."""
    entropy_weight: float
    """`settings.entropy`, after the schedule's decay."""
    optimizer: torch.optim.Optimizer
    """Adam, with this update's learning rates, for a learner that does not use `step`."""
    average_gradients: Callable[[Sequence[Tensor]], None]
    """If several processes train, it replaces the gradients of some weights with their mean over those. A
    learner that does not use `step` calls it before each step of the optimiser. If two updates are made
    at once (see `training/cores.py`), it also takes the first one's step."""
    _learner: Learner
    _graphs: Sequence[Graph]
    _env_settings: Any
    _episode_rng: np.random.Generator
    rollouts: list[Rollout] = field(default_factory=list)
    """What `play` has returned so far."""

    def play(
        self,
        repeats: int | None = None,
        *,
        with_critic: bool = False,
        discount: float = 1.0,
        max_steps: int | None = None,
        solutions: Sequence[Any] | None = None,
    ) -> Rollout:
        """Play episodes of every instance, with actions that are sampled from the policy.

        Args:
            repeats: The episodes of each instance, or None for `settings.repeats`.
            with_critic: Whether to record the state values of the policy's critic.
            discount: Multiplies the environment's own discount at each step.
            max_steps: Longer episodes are truncated here.
            solutions: One for each instance. If given, the episodes follow these in place of the policy,
                which needs a `GuidedEnv`.

        Returns:
            Every decision, with its action and its reward.
        """
        learner, rng = self._learner, self._episode_rng
        env = learner.problem.env(
            self.instances, repeats or learner.settings.repeats, rng, self._env_settings
        )
        guide = None if solutions is None else cast(GuidedEnv, env).guide(solutions)
        self.rollouts.append(
            collect(
                learner.policy, env, self._graphs, rng, discount, max_steps, with_critic, guide, watch_step
            )
        )
        return self.rollouts[-1]

    def score(
        self, rollout: Rollout, selected: np.ndarray | None = None, *, with_critic: bool = False
    ) -> ScoredActions:
        """Score a rollout's actions under the present weights, with gradients.

        Args:
            rollout: What `play` returned, in this update or an earlier one.
            selected: bool [transitions]: the decisions to score, at least one; or None for all.
            with_critic: Whether to estimate the state values too.

        Returns:
            Their log-probabilities and entropies, and their `rows` among the transitions.
        """
        if selected is None:
            selected = np.ones(len(rollout.transitions.episode), bool)
        set_learning_mode(self._learner.policy)
        return score_actions(self._learner.policy, rollout, selected, with_critic)

    def step(self, loss: Tensor | None) -> None:
        """Take one step of Adam down the gradient of a loss, which is clipped to `settings.max_grad_norm`.

        Args:
            loss: A scalar. None stands for an empty minibatch, for which other processes may be waiting.

        Raises:
            DivergenceError: The loss is not finite, or a weight is not after the step.
        """
        learner = self._learner
        self.optimizer.zero_grad()
        if loss is not None:
            if not loss.isfinite():
                raise DivergenceError("the loss is not finite")
            raise_if_stop_requested()
            loss.backward()
        weights = [*learner.policy.parameters(), *learner.networks.parameters()]
        self.average_gradients(weights)
        nn.utils.clip_grad_norm_(weights, learner.settings.max_grad_norm, foreach=True)
        self.optimizer.step()
