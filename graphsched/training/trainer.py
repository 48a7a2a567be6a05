"""The trainer of one problem: it builds the network and the optimiser, and makes one update at a time.

An update draws new instances, plays episodes on them, and hands the rollout to PPO or MADDPG. The budget is
the time or the number of updates that the recipe allows. Files and validation are left to `loop.py`.

A *rank* is one of the `world_size` processes that train together. The learner's settings give the number of
new `instances` in an update, and the `max_steps` after which an episode is truncated (None for never). Their
`decay` is the schedule of the learning rate. With network weights that are "shared", the encoder's layers fit
any problem, and its *input maps* lead from a problem's features into them.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from graphsched.core.errors import InputError
from graphsched.core.registry.problems import get_problem
from graphsched.core.schema import Graph
from graphsched.nn.model import Model
from graphsched.nn.policy import Policy
from graphsched.rl import ppo
from graphsched.rl.ddpg import Ddpg
from graphsched.rl.rollout import collect
from graphsched.training.distributed import ProcessGroup
from graphsched.training.instances import InstanceSource
from graphsched.training.recipe import Recipe
from graphsched.training.run_folder import Progress

_SQRT_DECAY_UPDATES = 50
"""The "sqrt" schedule divides the learning rate by sqrt(1 + updates / this)."""


class _UpdateInputs(NamedTuple):
    """The random numbers and the instances of one update."""

    rank_rng: np.random.Generator
    """This rank's own generator, for instances and episodes."""
    common_rng: np.random.Generator
    """The same on all ranks. It picks the sizes and PPO's minibatches, so that all have similar work."""
    instances_and_graphs: Iterator[tuple[Any, Graph]]
    """Each pair is made only when it is asked for."""
    prefetch: Iterator[object]
    """Advancing it makes one of those pairs ahead of time, which a rank does while it waits for others."""


class Trainer:
    """Trains one model by a recipe.

    All random numbers of an update follow from the seed, the update's number and the rank, so a checkpoint
    needs no generator state.

    Args:
        recipe: A resolved recipe.
        processes: The ranks that train together.
        initial_model: A model to take the weights from. Another problem's gives only its encoder's layers.
        shared_layers: In a joint run, the encoder layers to train in place of its own.

    Attributes:
        recipe, problem: What is trained.
        instances: The source of training and validation instances.
        model: The model, whose weights each update changes in place.
        optimizer: Adam, with two parameter groups. The first learns at a share of the rate: MADDPG's actor
            at `actor_share`, or PPO's encoder and its heads' maps of the embeddings at `encoder_share`.
        state: The algorithm's networks besides the policy, which checkpoints keep. PPO has none.
        progress: The counters of the run. The caller adds the time.

    Raises:
        InputError: If the device, the dataset or the initial model does not suit the recipe, or MADDPG is
            asked for on several ranks.
    """

    def __init__(
        self,
        recipe: Recipe,
        processes: ProcessGroup,
        initial_model: Model | None = None,
        shared_layers: torch.nn.ModuleList | None = None,
    ) -> None:
        if processes.world_size > 1 and recipe.algorithm != "ppo":
            raise InputError(f"only ppo trains under torchrun, not {recipe.algorithm}")
        self.recipe = recipe
        self.problem = get_problem(recipe.problem).with_features(recipe.features)
        self.instances = InstanceSource(recipe)
        self.progress = Progress()
        self._processes = processes
        self._settings = recipe.ddpg if recipe.algorithm == "maddpg" else recipe.ppo
        self._next_inputs: _UpdateInputs | None = None

        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            example_graph = self.problem.graph(self.instances.validation[0])
            # This hides the features outside the recipe's tier, and those that `drop_features` names. The
            # example graph only gives the number of agents, in case each has a head of its own.
            schema = self.problem.schema.restricted(recipe.features, recipe.drop_features)
            policy = Policy.for_graph(schema, recipe.network, example_graph)
            policy.to(processes.device(recipe.device))
            env_settings = self.problem.env_settings(**recipe.env)
            self.model = Model(recipe.problem, policy, env_settings, recipe.features, recipe.drop_features)
            if initial_model:
                self._load_weights(initial_model)
            if shared_layers is not None:
                policy.encoder.layers = shared_layers
            self._ddpg = Ddpg(policy, recipe.ddpg) if recipe.algorithm == "maddpg" else None
        if recipe.freeze_encoder:
            # Shared layers may be another problem's, so the input maps in front of them still have to learn.
            frozen = policy.encoder.layers if recipe.network.weights == "shared" else policy.encoder
            frozen.requires_grad_(False)
        if not (self._ddpg or recipe.ppo.critic):
            self._require_team_reward()
        groups = [{"params": weights} for weights in self._parameter_groups()]
        self.optimizer = torch.optim.Adam(groups, betas=(0.9, 0.99), eps=1e-6, fused=True)
        self.state = self._ddpg.networks if self._ddpg else torch.nn.Module()

    def _require_team_reward(self) -> None:
        """Refuse agents with rewards of their own. The sum over an episode would teach them to collude."""
        env = self.problem.env(self.instances.validation[:1], 1, np.random.default_rng(0), self.model.env)
        if len(env.stream_episode) > 1:
            cause = f"must be true, since the agents of {self.problem.name} have rewards of their own"
            raise InputError(cause, None, "ppo.critic")

    def _load_weights(self, source: Model) -> None:
        policy = self.model.policy
        try:
            if source.problem == self.model.problem:
                policy.load_state_dict(source.policy.state_dict())
            else:
                policy.encoder.layers.load_state_dict(source.policy.encoder.layers.state_dict())
        except RuntimeError:
            raise InputError("has another network than the recipe asks for", self.recipe.init) from None

    def _parameter_groups(self) -> tuple[list[torch.nn.Parameter], list[torch.nn.Parameter]]:
        """Return the weights that learn at a share of the learning rate, and those that learn at all of it.

        Checkpoints store Adam's state by position in these lists, so their order must not change.
        """
        policy = self.model.policy
        if self._ddpg:
            return list(policy.parameters()), list(self._ddpg.critic.parameters())
        slower = policy.embedding_parameters() if self.recipe.ppo.encoder_share != 1 else []
        is_slower = set(slower)
        return slower, [weight for weight in policy.parameters() if weight not in is_slower]

    @property
    def budget_spent(self) -> float:
        """The share of the budget that is used, from 0 to 1."""
        return self._budget_spent_at(self.progress.update)

    def _budget_spent_at(self, update: int) -> float:
        recipe, shares = self.recipe, []
        if recipe.updates is not None:
            shares.append(update / recipe.updates if recipe.updates else 1.0)
        if recipe.minutes is not None:
            shares.append(self.progress.seconds / (60 * recipe.minutes))
        return min(max(shares), 1.0)

    def update(self) -> dict[str, float]:
        """Play new episodes and learn from them. Return their mean return, and the learner's statistics."""
        settings, policy = self._settings, self.model.policy
        entropy_weight = self._apply_schedule()
        inputs = self._next_inputs or self._draw_inputs(self.progress.update)
        instances, graphs = map(list, zip(*inputs.instances_and_graphs, strict=True))
        self._next_inputs = self._draw_inputs(self.progress.update + 1)

        env = self.problem.env(instances, settings.repeats, inputs.rank_rng, self.model.env)
        # `ppo.critic` is False if PPO takes its advantages from whole episodes' returns instead. `collect`
        # plays the episodes, and keeps each decision as a transition with its reward.
        with_critic = bool(self._ddpg) or self.recipe.ppo.critic
        rollout = collect(
            policy, env, graphs, inputs.rank_rng, settings.discount, settings.max_steps, with_critic
        )
        if self._ddpg:
            statistics = self._ddpg.update(self.optimizer, rollout, entropy_weight, inputs.rank_rng)
        else:
            statistics = ppo.update(
                policy,
                self.optimizer,
                rollout,
                self.recipe.ppo.model_copy(update={"entropy": entropy_weight}),
                inputs.common_rng,
                functools.partial(self._processes.average_gradients, idle_work=self._next_inputs.prefetch),
            )

        rewards = rollout.transitions.reward
        self.progress.update += 1
        self.progress.decisions += self._processes.total(len(rewards))
        # `env.lengths` has one entry for each episode.
        return {"return": float(rewards.sum() / len(env.lengths)), **statistics}

    def _apply_schedule(self) -> float:
        """Set the learning rates of the coming update, and return the weight of its entropy bonus."""
        learning_rate, entropy_weight = self._settings.learning_rate, self._settings.entropy
        if self._settings.decay == "linear":
            learning_rate *= 1 - self.budget_spent
            entropy_weight *= 1 - self.budget_spent
        elif self._settings.decay == "sqrt":
            learning_rate /= math.sqrt(1 + self.progress.update / _SQRT_DECAY_UPDATES)
        share = self.recipe.ddpg.actor_share if self._ddpg else self.recipe.ppo.encoder_share
        slower_group, full_rate_group = self.optimizer.param_groups
        slower_group["lr"] = learning_rate * share
        full_rate_group["lr"] = learning_rate
        return entropy_weight

    def _draw_inputs(self, update: int) -> _UpdateInputs:
        rank, world_size = self._processes.rank, self._processes.world_size
        # The 1 keeps these streams apart from those of datasets (0) and of a study's tests (2).
        common_rng = np.random.default_rng(np.random.SeedSequence(self.recipe.seed, spawn_key=(1, update)))
        rank_rng = common_rng.spawn(world_size)[rank] if world_size > 1 else common_rng
        instances = self.instances.draw(
            self._settings.instances, rank_rng, common_rng, self._budget_spent_at(update)
        )
        pairs, prefetch = itertools.tee((instance, self.problem.graph(instance)) for instance in instances)
        return _UpdateInputs(rank_rng, common_rng, pairs, prefetch)
