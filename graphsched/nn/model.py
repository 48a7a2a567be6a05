"""Trained models with a torch policy, and their files, whose format is in `fast/model_file.py`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import save

from graphsched.core.env import Actions, Decisions, Env
from graphsched.core.errors import InputError
from graphsched.core.features import Tier
from graphsched.core.registry.problems import get_problem
from graphsched.core.schema import Graph
from graphsched.core.settings import Settings, validate
from graphsched.games.problem import GameProblem
from graphsched.io.atomic import write_atomic
from graphsched.nn.batch import with_live_features
from graphsched.nn.fast.model_file import BEST as BEST
from graphsched.nn.fast.model_file import LATEST as LATEST
from graphsched.nn.fast.model_file import (
    POLICY_PREFIX,
    ModelHeader,
    describe,
    given_or_shipped,
    locate_model,
    opened,
    stored_header,
)
from graphsched.nn.fast.model_file import RECIPE as RECIPE
from graphsched.nn.fast.model_file import SHIPPED as SHIPPED
from graphsched.nn.fast.model_file import UNSTATED as UNSTATED
from graphsched.nn.policy import Policy
from graphsched.nn.runner import PolicyRunner, torch_threads
from graphsched.nn.user_modules import evaluating


@dataclass(frozen=True)
class Model:
    """A trained policy, with the environment settings that it was trained under.

    Attributes:
        problem: The name of its problem.
        policy: The network, a torch module.
        env: The settings of the problem's environment.
        features: The tier of features that it reads: "raw", "expert" or "reference".
        drop_features: The features of that tier which it does not read.
    """

    problem: str
    policy: Policy
    env: Settings
    features: Tier = "expert"
    drop_features: tuple[str, ...] = ()

    def embed(self, source: Any = None, **options: Any) -> dict[str, torch.Tensor]:
        """Return the encoder's node embeddings of an instance, as it is at the start of an episode.

        Args:
            source: An instance, a path, anything else that `graphsched.read` takes, or None for the bundled
                example.
            **options: The problem's options.

        Returns:
            For each node type of the model's tier of features, a float32 tensor [nodes, width] without
                gradients. Its rows are in the order of the instance's graph.

        Raises:
            InputError: If the instance cannot be read, or is a game without features.
        """
        problem = get_problem(self.problem)
        instance = problem.read(source, validate(problem.options, options))
        problem, policy = problem.with_features(self.features), self.policy
        if isinstance(problem, GameProblem) and not problem.has_features(instance):
            raise InputError(problem.no_features_reason)
        graph = problem.graph(instance)
        if policy.settings.live_counts(policy.schema) and not policy.settings.follows_state(policy.schema):
            env = problem.rehearsal([instance], 1, np.random.default_rng(0), self.env)
            graph = with_live_features(graph, env.live(0))
        with evaluating(policy):
            return policy.embeddings_and_tails([graph])[0]

    def save(self, path: str | Path) -> None:
        """Write a model file that `load_model` opens.

        Args:
            path: The file, which is replaced atomically.

        Raises:
            InputError: If it cannot be written.
        """
        write_model(self, Path(path), notes={}, extra_tensors={})

    def actor(self, env: Env, graphs: Sequence[Graph]) -> Callable[[Sequence[Decisions]], list[Actions]]:
        """Return a function that takes the likeliest actions, for a caller that runs its own loop.

        Args:
            env: An environment for the model's tier of features, at its first decisions.
            graphs: The graph of each of its instances.

        Returns:
            A function from the environment's pending decisions to their actions. Call it once for each step.
        """
        with torch_threads(1):
            runner = PolicyRunner(self.policy, env, graphs, learning=False)
        greedy, rng = np.ones(len(env.lengths), bool), np.random.default_rng(0)

        def act(pending: Sequence[Decisions]) -> list[Actions]:
            with torch_threads(1):
                return [record.actions for record in runner.act(pending, greedy, rng)]

        return act


class ModelFile(NamedTuple):
    """The whole content of a model file."""

    model: Model
    notes: dict[str, Any]
    """Any JSON data. Training stores the progress of the run here."""
    extra_tensors: dict[str, torch.Tensor]
    """The tensors that are not the policy's weights, such as the optimiser's state."""


def write_model(
    model: Model, path: Path, notes: Mapping[str, Any], extra_tensors: Mapping[str, torch.Tensor]
) -> None:
    """Write a model file atomically. The other arguments are the fields of `ModelFile`."""
    policy = model.policy
    header = ModelHeader(
        problem=model.problem,
        schema_version=policy.schema.version,
        network=policy.settings,
        agents=policy.agents,
        env=model.env.model_dump(mode="json"),
        notes=dict(notes),
        features=model.features,
        drop_features=model.drop_features,
    )
    tensors = {**policy.state_dict(prefix=POLICY_PREFIX), **extra_tensors}
    # They are copied, since safetensors refuses tensors that share memory, as a user's tied weights do.
    on_cpu = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomic(path, save(on_cpu, header.as_metadata()))


def read_model(path: Path) -> ModelFile:
    """Read a model file.

    Args:
        path: The file.

    Returns:
        The model on the CPU, with whatever else the file holds.

    Raises:
        InputError: If the file is damaged, has a newer format, was trained on other features, or has a
            weight that is not finite.
    """
    with opened(path, "pt") as file:
        stored = stored_header(file)
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    header, schema, env_settings = describe(stored, path)
    # Building the network draws initial weights, which must not disturb the caller's random numbers.
    with torch.random.fork_rng(devices=[]):
        policy = Policy(schema, header.network, header.agents).eval()
    weights = pop_with_prefix(tensors, POLICY_PREFIX)
    _require_finite(weights, policy, path)
    try:
        policy.load_state_dict(weights)
    except RuntimeError:
        raise InputError("its weights do not fit the network that its header describes", path) from None
    model = Model(header.problem, policy, env_settings, header.features, header.drop_features)
    return ModelFile(model, header.notes, tensors)


def _require_finite(weights: Mapping[str, torch.Tensor], untrained: Policy, path: Path) -> None:
    """Refuse the weights of a run that diverged. A tensor that starts infinite, like a mask, may stay so."""
    for name, initial in untrained.state_dict().items():
        if name in weights and not weights[name].isfinite().all() and initial.isfinite().all():
            cause = f"its weight '{name}' is not finite, so the run that made it diverged"
            raise InputError(f"{cause}; train it again, with a lower learning_rate", path)


def pop_with_prefix(tensors: dict[str, torch.Tensor], prefix: str) -> dict[str, torch.Tensor]:
    """Remove the tensors whose names have a prefix, and return them under their names without it."""
    return {name.removeprefix(prefix): tensors.pop(name) for name in list(tensors) if name.startswith(prefix)}


def open_model(path: Path, problem: str | None = None) -> Model:
    """Open the model that a user's path stands for. `locate_model` says which that is.

    Raises:
        InputError: If there is no model, or it cannot be read.
    """
    return read_model(locate_model(path, problem)).model


def find_model(problem: str, source: str | Path | Model | None) -> Model:
    """Return the model to solve a problem with.

    Args:
        problem: The problem's name.
        source: A model, a path for `open_model`, or None for the shipped model.

    Returns:
        A model for this problem.

    Raises:
        InputError: If there is no such model, or it is another problem's.
    """
    model = source if isinstance(source, Model) else open_model(given_or_shipped(problem, source), problem)
    if model.problem != problem:
        where = "the model" if isinstance(source, Model) else source
        raise InputError(f"is a model for {model.problem}, not for {problem}", where)
    return model
