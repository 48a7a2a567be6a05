"""The trainer of one problem: it builds the network and the optimiser, and makes the updates.

An update draws new instances, and hands them to the learner as a `Batch`. The budget is the time or the
number of updates that the recipe allows. Files and validation are left to `loop.py`.

A *rank* is one of the `world_size` processes that train together. The learner's settings give the number of
new `instances` in an update. Their `decay` is the schedule of the learning rate.
With network weights that are "shared", the encoder's layers fit any problem, and its *input maps* lead from a
problem's features into them.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from graphsched.core.errors import InputError
from graphsched.core.registry.learners import get_learner
from graphsched.core.registry.problems import get_problem
from graphsched.core.schema import Graph
from graphsched.nn.model import Model
from graphsched.nn.policy import Policy
from graphsched.rl.guards import DivergenceError, raise_if_stop_requested, until_stop_requested
from graphsched.rl.learner import Batch, Learner
from graphsched.training.distributed import ProcessGroup
from graphsched.training.instances import InstanceSource
from graphsched.training.recipe import Recipe
from graphsched.training.run_folder import Progress

T = TypeVar("T")

_SQRT_DECAY_UPDATES = 50
"""The "sqrt" schedule divides the learning rate by sqrt(1 + updates / this)."""


class _UpdateInputs(NamedTuple):
    """The random numbers and the instances of one update."""

    rank_rng: np.random.Generator
    """This rank's own generator, for instances and episodes."""
    common_rng: np.random.Generator
    """The same on all ranks. It picks the sizes and the minibatches, so that all have similar work."""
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
        optimizer: Adam, with the learner's parameter groups.
        state: The learner's networks besides the policy, which checkpoints keep.
        networks: The policy and `state` as one module.
        progress: The counters of the run. The caller adds the time.

    Raises:
        InputError: If the device, the dataset or the initial model does not suit the recipe, or the learner
            does not suit the problem or several ranks.
    """

    def __init__(
        self,
        recipe: Recipe,
        processes: ProcessGroup,
        initial_model: Model | None = None,
        shared_layers: torch.nn.ModuleList | None = None,
    ) -> None:
        self.recipe = recipe
        self.problem = get_problem(recipe.problem).with_features(recipe.features)
        self.instances = InstanceSource(recipe)
        self.progress = Progress()
        self._processes = processes
        settings = recipe.learner_settings()
        own_instances = settings.instances // processes.ranks_per_update
        self._settings = settings.model_copy(update={"instances": own_instances})
        self._next_inputs: _UpdateInputs | None = None

        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            example_graph = self.problem.graph(self.instances.validation[0])
            # This hides the features outside the recipe's tier, and those that `drop_features` names. The
            # example graph only gives the number of agents, in case each has a head of its own.
            schema = self.problem.schema.restricted(recipe.features, recipe.drop_features)
            policy = Policy.for_graph(schema, recipe.network, example_graph)
            self._require_equal_agent_counts(policy)
            policy.to(processes.device(recipe.device))
            env_settings = self.problem.env_settings(**recipe.env)
            self.model = Model(recipe.problem, policy, env_settings, recipe.features, recipe.drop_features)
            if initial_model:
                self._load_weights(initial_model)
            if shared_layers is not None:
                policy.encoder.layers = shared_layers
            if recipe.freeze_encoder:
                # Shared layers may be another problem's, so the input maps in front of them still learn.
                frozen = policy.encoder.layers if recipe.network.weights == "shared" else policy.encoder
                frozen.requires_grad_(False)
            self._learner = self._build_learner()
        self.state = self._learner.networks.to(policy.device)
        self.networks = torch.nn.ModuleList([policy, self.state])
        groups = [{"params": weights, "share": share} for weights, share in self._learner.parameter_groups()]
        self.optimizer = torch.optim.Adam(groups, betas=(0.9, 0.99), eps=1e-6, fused=True)
        self.optimizer.register_step_post_hook(_after_step)
        # A buffer that starts infinite, such as an attention mask, is no sign of divergence.
        self._starts_finite = [bool(tensor.isfinite().all()) for tensor in self.tensors()]

    def _require_equal_agent_counts(self, policy: Policy) -> None:
        """Refuse per-agent heads if the instances differ in their number of agents."""
        if not policy.agents:
            return
        for instance in until_stop_requested(self.instances.extremes()):
            nodes = self.problem.graph(instance).nodes
            for node_type, count in policy.agents.items():
                if len(nodes[node_type]) != count:
                    fewer, more = sorted((count, len(nodes[node_type])))
                    cause = (
                        f"per-agent heads need the same number of '{node_type}' in every instance, but some "
                        f"have {fewer} and some {more}"
                    )
                    if self.recipe.dataset:
                        raise InputError(cause, self.recipe.dataset, "dataset")
                    raise InputError(
                        f"{cause}; give sizes with one such number, as in --sizes 4x2", None, "sizes"
                    )

    def _build_learner(self) -> Learner:
        name = self.recipe.algorithm
        learner = get_learner(name)(self.problem, self.model.policy, self._settings)
        if not isinstance(learner, Learner):
            raise InputError(
                f"its factory returned a {type(learner).__name__}, not a Learner", f"learner '{name}'"
            )
        if self._processes.world_size > 1 and not learner.distributed:
            raise InputError(f"{name} does not train under torchrun")
        learner.check(
            self.problem.env(self.instances.validation[:1], 1, np.random.default_rng(0), self.model.env)
        )
        return learner

    def _load_weights(self, source: Model) -> None:
        policy = self.model.policy
        try:
            if source.problem == self.model.problem:
                policy.load_state_dict(source.policy.state_dict())
            else:
                policy.encoder.layers.load_state_dict(source.policy.encoder.layers.state_dict())
        except RuntimeError:
            raise InputError("has another network than the recipe asks for", self.recipe.init) from None

    def tensors(self) -> list[torch.Tensor]:
        """Return the weights and the buffers of the policy and of the learner's networks."""
        return [*self.networks.parameters(), *self.networks.buffers()]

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
        if recipe.cpu_minutes is not None:
            shares.append(self.progress.cpu_seconds / (60 * recipe.cpu_minutes))
        return min(max(shares), 1.0)

    def update(self) -> list[dict[str, float]]:
        """Let the learner play new instances and learn from them. Several cores may make two updates at once.

        Returns:
            For each update: the episodes' mean return, the learner's statistics, its number, and the run's
            decisions up to it.

        Raises:
            DivergenceError: On every rank, if on any a loss, a weight or a score is not finite.
            StopRequested: Likewise, if a signal has come. After either error, the update is half done.
        """
        count = self._updates_due()
        with self._processes.together(), torch.random.fork_rng(devices=[]):
            # Dropout draws from torch's generator.
            entropy = self.recipe.seed, self.progress.update, self._processes.rank
            torch.default_generator.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
            batch = self._next_batch(count)
            statistics = {name: float(value) for name, value in (self._learner.update(batch) or {}).items()}
            if not all(math.isfinite(value) for name, value in statistics.items() if name.endswith("loss")):
                raise DivergenceError("the loss is not finite")
            _require_finite(itertools.compress(self.tensors(), self._starts_finite))
        returns = [rollout.returns.ravel() for rollout in batch.rollouts]
        if returns:
            statistics = {"return": float(np.concatenate(returns).mean()), **statistics}
        decisions = sum(len(rollout.transitions.reward) for rollout in batch.rollouts)
        progress, rows = self.progress, []
        for figures in self._processes.figures_by_update(decisions, statistics)[:count]:
            progress.update += 1
            progress.decisions += figures.decisions
            rows.append(figures.metrics | {"update": progress.update, "decisions": progress.decisions})
        return rows

    def _updates_due(self) -> int:
        """Return how many updates to make at once, without passing a validation or the last update."""
        done, every = self.progress.update, self.recipe.validation.every
        count = min(self._processes.updates_at_once, every - done % every)
        return count if self.recipe.updates is None else min(count, max(self.recipe.updates - done, 1))

    def _next_batch(self, updates: int) -> Batch:
        entropy_weight = self._apply_schedule()
        inputs = self._next_inputs or self._draw_inputs(self.progress.update)
        instances, graphs = map(list, zip(*until_stop_requested(inputs.instances_and_graphs), strict=True))
        raise_if_stop_requested()
        if self.recipe.network.refresh != "never":  # The encoder then takes most of the time.
            edge_counts = [sum(len(edges.features) for edges in graph.edges.values()) for graph in graphs]
            for position, instance in self._processes.traded_instances(instances, edge_counts).items():
                instances[position], graphs[position] = instance, self.problem.graph(instance)
        self._next_inputs = self._draw_inputs(self.progress.update + updates)
        return Batch(
            instances=instances,
            rng=inputs.common_rng,
            entropy_weight=entropy_weight,
            optimizer=self.optimizer,
            average_gradients=functools.partial(
                self._processes.average_gradients,
                idle_work=self._next_inputs.prefetch,
                updates=updates,
                take_step=self._take_step,
            ),
            _learner=self._learner,
            _graphs=graphs,
            _env_settings=self.model.env,
            _episode_rng=inputs.rank_rng,
        )

    def _take_step(self, weights: Sequence[torch.Tensor]) -> None:
        torch.nn.utils.clip_grad_norm_(weights, self._settings.max_grad_norm, foreach=True)
        self.optimizer.step()

    def _apply_schedule(self) -> float:
        """Set the learning rates of the coming update, and return the weight of its entropy bonus."""
        learning_rate, entropy_weight = self._settings.learning_rate, self._settings.entropy
        if self._settings.decay == "linear":
            learning_rate *= 1 - self.budget_spent
            entropy_weight *= 1 - self.budget_spent
        elif self._settings.decay == "sqrt":
            learning_rate /= math.sqrt(1 + self.progress.update / _SQRT_DECAY_UPDATES)
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate * group["share"]
        return entropy_weight

    def _draw_inputs(self, update: int) -> _UpdateInputs:
        rank, world_size = self._processes.rank, self._processes.world_size
        # The 1 keeps these streams apart from those of datasets (0) and of a study's tests (2).
        common_rng = np.random.default_rng(np.random.SeedSequence(self.recipe.seed, spawn_key=(1, update)))
        rank_rng = common_rng.spawn(world_size)[rank] if world_size > 1 else common_rng
        instances = self.instances.draw(
            self._settings.instances, rank_rng, common_rng, self._budget_spent_at(update)
        )
        pairs = ((instance, self.problem.graph(instance)) for instance in instances)
        for_update, prefetch = itertools.tee(_with_error_as_item(pairs))
        return _UpdateInputs(rank_rng, common_rng, map(_raise_if_error, for_update), prefetch)


def _with_error_as_item(items: Iterable[T]) -> Iterator[T | Exception]:
    """Hold back an error until its update. Prefetching happens while the ranks are exchanging a message."""
    try:
        yield from items
    except Exception as error:
        yield error


def _raise_if_error(item: T | Exception) -> T:
    if isinstance(item, Exception):
        raise item
    return item


def _after_step(optimizer: torch.optim.Optimizer, *_: object) -> None:
    """Check every step of every learner, so that no update goes on with broken weights or after a signal."""
    _require_finite(weight for group in optimizer.param_groups for weight in group["params"])
    raise_if_stop_requested()


def _require_finite(tensors: Iterable[torch.Tensor]) -> None:
    # One fused call for all tensors. A norm is finite only if every entry is.
    norms = torch._foreach_norm([tensor.detach() for tensor in tensors if tensor.is_floating_point()], 1)
    if not torch.stack(norms).isfinite().all():
        raise DivergenceError("a weight is not finite")
