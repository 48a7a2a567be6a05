"""Run a policy in an environment, without gradients. Training rollouts and solving both do this.

An environment steps a batch of episodes at once. At each step `observe` gives the pending decisions, as one
`Decisions` for each role, and `step` takes one `Actions` for each of those.

Importing this does not import torch, which a `NumpyPolicy` does without.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

import numpy as np

from graphsched.core.env import Actions, Decisions, Env, GraphEnv, RelationalEnv
from graphsched.core.errors import InputError
from graphsched.core.schema import Graph
from graphsched.nn.ablation import FeatureMask, shuffle_edges, shuffle_live_edges
from graphsched.nn.fast.policy import NumpyPolicy
from graphsched.nn.fast.sampling import sample

if TYPE_CHECKING:
    import torch

    from graphsched.nn.policy import Policy
    from graphsched.nn.refresh import InstanceGraphs, StateGraphs

ActingPolicy: TypeAlias = "Policy | NumpyPolicy"
"""A torch policy, or one that only acts."""


def available_device(name: str) -> "torch.device":
    """Return the device "cpu", "cuda" or "cuda:N", or raise an InputError if there is no such GPU."""
    import torch

    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device '{name}' is not available to this build of torch on this machine; use cpu")
    return device


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Set torch's number of threads within a block. On networks this small, more threads mostly wait."""
    import torch

    previous_count = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)


def on_one_core(policy: ActingPolicy) -> contextlib.AbstractContextManager[None]:
    """Return a block within which this policy uses one core."""
    return contextlib.nullcontext() if isinstance(policy, NumpyPolicy) else torch_threads(1)


class StepRecord(NamedTuple):
    """D decisions of one role, and what the policy did about them."""

    decisions: Decisions
    """As the policy saw them: with live edges if it uses those, and numbered as in their snapshots."""
    snapshot: np.ndarray
    """int64 [D]: the graph that each decision saw, as a position in `PolicyRunner.snapshots`."""
    actions: Actions
    """The chosen candidates, and any continuous values."""
    log_prob: np.ndarray
    """float32 [D]: the log-probability of each action."""
    value: np.ndarray
    """float32 [D]: the critic's state values. It is empty unless the runner asks the critic."""


class _FixedGraphs:
    """Graphs that are encoded once, for all episodes of their instance. `nn/refresh.py` has the others."""

    def __init__(self, policy: ActingPolicy, env: Env, graphs: Sequence[Graph]) -> None:
        self._graphs = list(graphs)
        self.encoding: Any = policy.encode_for_acting(self._graphs)  # Its type is the policy's own.
        episodes = np.arange(len(env.lengths))
        self.graph_of_episode = self.snapshot_of_episode = episodes // (len(episodes) // len(graphs))

    def snapshots(self) -> Sequence[Graph]:
        return self._graphs

    def renumber(self, decisions: Decisions) -> Decisions:
        return decisions

    def refresh(self, pending: Sequence[Decisions], step: int) -> None:
        pass


def _encoded_graphs(
    policy: ActingPolicy,
    env: Env,
    graphs: Sequence[Graph],
    learning: bool,
    shuffle_rng: np.random.Generator | None,
) -> "_FixedGraphs | InstanceGraphs | StateGraphs":
    """Return what keeps the episodes' graphs encoded, as often as the setting `refresh` asks."""
    # If so, each refresh takes a new graph from the environment. Otherwise the instance's graph stays.
    follows_state = policy.settings.follows_state(policy.schema)
    if shuffle_rng and not follows_state:
        graphs = list(shuffle_edges(graphs, shuffle_rng))
    if isinstance(policy, NumpyPolicy) or policy.settings.refresh == "never":
        return _FixedGraphs(policy, env, graphs)
    from graphsched.nn.refresh import InstanceGraphs, StateGraphs

    if follows_state:
        return StateGraphs(policy, cast(GraphEnv, env), learning, shuffle_rng)
    return InstanceGraphs(policy, env, graphs, learning)


class PolicyRunner:
    """Answers an environment's decisions from cached embeddings, which it refreshes when they are due.

    It puts a torch policy in eval mode, so that dropout is off and BatchNorm uses its running statistics.

    Args:
        policy: The policy. Its weights must not change while the runner is in use.
        env: An environment with the same number of episodes for each instance. Refreshes count from now.
        graphs: The graph of each instance.
        learning: Whether to keep a snapshot of every graph that is encoded.
        with_critic: Whether to ask the critic too, if learning.
        shuffle_rng: If given, it shuffles all edges before the policy sees them, as an ablation.
    """

    def __init__(
        self,
        policy: ActingPolicy,
        env: Env,
        graphs: Sequence[Graph],
        learning: bool,
        with_critic: bool = True,
        shuffle_rng: np.random.Generator | None = None,
    ) -> None:
        self._policy = policy
        self._env = env
        self._with_critic = learning and with_critic
        self._shuffle_rng = shuffle_rng
        self._step = 0
        # It sets to 0 the features that the model's tier or its `drop_features` hide.
        self._feature_mask = FeatureMask(policy.schema)
        follows_state = policy.settings.follows_state(policy.schema)
        self._reads_live_edges = [policy.reads_live_edges(role) for role in range(len(policy.schema.roles))]
        self._sees_as_given = not (any(self._reads_live_edges) or follows_state or policy.schema.hidden)
        # It holds the embedding caches (`encoding`), and each episode's position among them
        # (`graph_of_episode`) and among the snapshots (`snapshot_of_episode`).
        self._encoded = _encoded_graphs(policy, env, graphs, learning, shuffle_rng)
        # One for each role. Per-agent heads, GPUs and graphs that follow the state run in torch instead.
        self._compiled_heads = []
        if not follows_state:
            self._compiled_heads = policy.compiled_heads(cast(Any, self._encoded.encoding), self._with_critic)

    @property
    def snapshots(self) -> Sequence[Graph]:
        """The graphs as the encoder saw them. A learner encodes them again, with gradients."""
        return self._encoded.snapshots()

    def act(
        self,
        pending: Sequence[Decisions],
        greedy: np.ndarray,
        rng: np.random.Generator,
        temperature: float = 1.0,
    ) -> list[StepRecord]:
        """Answer the decisions of one step.

        Args:
            pending: What the environment's `observe` returned.
            greedy: bool [episodes]: the episodes that take the likeliest action rather than a sample.
            rng: The source of the samples.
            temperature: Above 1 the samples vary more, and below 1 they keep closer to the likeliest action.

        Returns:
            A record for each entry of `pending`.
        """
        records = []
        for decisions in self._begin_step(pending):
            episode, role = decisions.episode, self._policy.schema.roles[decisions.role]
            logits, mean, log_std, state_value = self._score(decisions)
            actions, log_prob = sample(
                role, logits, mean, log_std, decisions.offsets, greedy[episode], rng, temperature
            )
            snapshot = self._encoded.snapshot_of_episode[episode]
            records.append(StepRecord(decisions, snapshot, actions, log_prob, state_value))
        return records

    def logits(self, pending: Sequence[Decisions]) -> list[np.ndarray]:
        """Score one step's decisions, in place of `act`. Return float32 [C] for each entry of `pending`."""
        return [self._score(decisions)[0] for decisions in self._begin_step(pending)]

    def _begin_step(self, pending: Sequence[Decisions]) -> Iterable[Decisions]:
        """Refresh the embeddings that are due, and return the decisions as the policy sees them."""
        self._encoded.refresh(pending, self._step)
        self._step += 1
        return pending if self._sees_as_given else map(self._as_the_policy_sees, pending)

    def _as_the_policy_sees(self, decisions: Decisions) -> Decisions:
        """Add the live edges if the head reads them, hide features, and number nodes as the encoder did."""
        if self._reads_live_edges[decisions.role]:  # `decisions.role` is an index into the roles.
            decisions = decisions._replace(edges=cast(RelationalEnv, self._env).live_edges(decisions))
        decisions = self._encoded.renumber(self._feature_mask(decisions))
        relation = self._policy.schema.roles[decisions.role].relation
        if self._shuffle_rng and relation:
            # For each graph, its nodes of the type that live edges come from.
            node_counts = np.diff(self._encoded.encoding.node_offsets[relation.source])
            graph_index = self._encoded.graph_of_episode[decisions.episode]
            decisions = shuffle_live_edges(decisions, node_counts[graph_index], self._shuffle_rng)
        return decisions

    def _score(self, decisions: Decisions) -> Sequence[np.ndarray]:
        """Return the logits, the continuous actions' means and log deviations, and the state values."""
        graph_index = self._encoded.graph_of_episode[decisions.episode]
        if self._compiled_heads:
            return self._compiled_heads[decisions.role](decisions, graph_index)
        policy = cast("Policy", self._policy)
        return policy.score_for_acting(self._encoded.encoding, decisions, graph_index, self._with_critic)


def play(
    policy: ActingPolicy,
    env: Env,
    graphs: Sequence[Graph],
    greedy: np.ndarray,
    rng: np.random.Generator,
    shuffled: bool = False,
    temperature: float = 1.0,
) -> None:
    """Run every episode to its end. The environment then holds the solutions.

    Args:
        policy: The policy that acts.
        env: An environment that has not been stepped.
        graphs: The graph of each of its instances.
        greedy: bool [episodes]: the episodes that take the likeliest action rather than a sample.
        rng: The source of the samples.
        shuffled: Whether the policy sees shuffled edges, which shows how much it relies on them.
        temperature: That of the samples; see `PolicyRunner.act`.
    """
    runner = PolicyRunner(policy, env, graphs, learning=False, shuffle_rng=rng if shuffled else None)
    while pending := env.observe():
        env.step([record.actions for record in runner.act(pending, greedy, rng, temperature)])
