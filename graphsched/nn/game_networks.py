"""The actors and critics of all agents in one static game, as graph networks or as dense networks.

An agent's action is one real number for each period. The networks take and give scaled actions
[..., agents, periods], in which 0 stands for the action that learning starts from.

Observations are [..., agents, periods, 2]: the belief about the agent's own action, and the mean belief
about the others'. With `full_observation` every agent sees the beliefs about all agents. Otherwise it sees
only its own row of the observations.

Beliefs lie in [0, 1], and the observations have 0.5 subtracted. For the graph networks, a round is a
`Decisions` with one decision for each agent, and one candidate for each of that agent's slots. A candidate's
features are its two observations, and each round of a batch counts as an `episode` of its own. All rounds are
on the one graph, so every `graph_index` is 0.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from graphsched.core.env import Decisions
from graphsched.core.schema import Graph, Schema
from graphsched.nn.batch import collate, with_live_features
from graphsched.nn.critic import Critic
from graphsched.nn.critic_adjacency import CriticAdjacency, critic_adjacency
from graphsched.nn.decisions import DecisionTensors, decision_tensors
from graphsched.nn.fast.graphs import node_offsets_of
from graphsched.nn.heads.mlp import MlpHead
from graphsched.nn.policy import Policy
from graphsched.nn.settings import NetworkSettings

PayoffFunction = Callable[[Tensor], Tensor]
"""Maps each agent's own scaled actions [batch, agents, periods] to its predicted payoff. That is either
[batch, agents, periods], with a part for each period, or [batch, agents, 1]."""

_CPU = torch.device("cpu")
_OBSERVATION_WIDTH = 2
_OWN_BELIEF = 0
"""The column of the observations that holds it."""
_INITIAL_IDENTITY_STD = 0.5
"""The initial standard deviation of the learned vector that is added to each node's embedding."""
_DENSE_ACTION_LIMIT = 2
"""The bound of a dense actor's scaled actions."""


class GameNetworks(Protocol):
    """What a learner needs of either kind of network."""

    actor: nn.Module
    """Holds the weights of all actors."""
    critic: nn.Module
    """Holds the weights of all critics."""

    def scaled_actions(self, observations: Tensor) -> Tensor:
        """Run the actors: [agents, periods, 2] -> [agents, periods]."""

    def payoff_function(
        self, observations: Tensor, joint_actions: Tensor | None, run_encoder: bool = False
    ) -> PayoffFunction:
        """Return the critics as a function of each agent's own action alone.

        Args:
            observations: [batch, agents, periods, 2].
            joint_actions: [batch, agents, periods]: everyone's scaled actions, or None for critics that do
                not see the other agents' actions.
            run_encoder: Whether a graph critic runs its encoder, so that gradients reach it, rather than
                reuse the last embeddings.
        """


class _RoundBatch(NamedTuple):
    """The decisions of some rounds of the game. Only their features differ between batches of one size."""

    decisions: Decisions
    """The decisions, as NumPy arrays."""
    tensors: DecisionTensors
    """The same as the tensors that a head takes."""
    adjacency: CriticAdjacency
    """The graph's edges between the slots of each round, along which the critic passes actions."""


class GraphNetworks:
    """A `Policy` and a `Critic` on the game's graph, in which an agent's candidates are its slots.

    Each node also has a learned identity, which is added to its embedding, because a black-box game has no
    features that tell nodes apart.

    The actor's encoder gets the beliefs as node features only with `full_observation`, since its messages
    would carry them to other agents. The critic's encoder never gets them: its head passes beliefs and
    actions along the edges itself, so the embeddings can be reused between gradient steps.

    Both networks stay in eval mode. Dropout would make pure actions random, and BatchNorm has only one graph.

    Args:
        schema: The game's schema, which has one role.
        settings: The shape of both networks. Its `refresh` is ignored.
        graph: The game's graph.
        make_decisions: Gives the decisions of that many rounds, in each of which every agent acts once.
        full_observation: Whether the actors see the beliefs about all agents.
    """

    def __init__(
        self,
        schema: Schema,
        settings: NetworkSettings,
        graph: Graph,
        make_decisions: Callable[[int], Decisions],
        full_observation: bool,
    ) -> None:
        self._schema = schema
        self._graph = graph
        self._make_decisions = make_decisions
        self._full_observation = full_observation

        # An encoder takes live features, here the beliefs, unless its `refresh` is "never".
        static_settings = settings.model_copy(update={"refresh": "never"})
        live_settings = settings.model_copy(update={"refresh": "always"})
        self._policy = Policy.for_graph(schema, live_settings if full_observation else static_settings, graph)
        # `agents` counts the agents that have heads of their own. It is empty if they share one.
        self._critic = Critic(schema, static_settings, self._policy.agents)
        # The built-in actors start with scaled actions of exactly 0. `role_heads[0]` are the heads of the
        # only role, and a head's `mean` is its last layer, which gives the continuous actions.
        for head in self._policy.role_heads[0]:
            if isinstance(head, MlpHead) and head.mean:
                nn.init.zeros_(head.mean.weight)
                nn.init.zeros_(head.mean.bias)
        self._actor_identities = _node_identities(graph, settings.width)
        self._critic_identities = _node_identities(graph, settings.width)
        self.actor: nn.Module = nn.ModuleList([self._policy, self._actor_identities]).eval()
        self.critic: nn.Module = nn.ModuleList([self._critic, self._critic_identities]).eval()

        self._node_offsets = node_offsets_of([graph])
        self._actor_data, self._critic_data = collate(schema, [graph]), collate(schema, [graph])
        self._last_critic_embeddings: dict[str, Tensor] = {}
        self._batch_of_size: dict[int, _RoundBatch] = {}

    def scaled_actions(self, observations: Tensor) -> Tensor:
        """See `GameNetworks.scaled_actions`."""
        features = observations.reshape(-1, _OBSERVATION_WIDTH).numpy()
        if self._full_observation:
            # `schema.live` names the node types that take live features: only the slots.
            live_features = dict.fromkeys(self._schema.live, features[:, [_OWN_BELIEF]])
            nodes = with_live_features(self._graph, live_features).nodes
            for node_type in live_features:
                self._actor_data[node_type].x = torch.from_numpy(nodes[node_type])
        embeddings = _add_identities(self._policy.encoder(self._actor_data), self._actor_identities)
        # `project` makes the embedding cache, and `score` runs the head, whose `mean` [C] is the actions.
        encoding = self._policy.project(embeddings, self._node_offsets)
        decisions = self._batch(1).decisions._replace(features=features)
        graph_index = np.zeros_like(decisions.episode)
        output, _ = self._policy.score(encoding, decisions, graph_index, with_critic=False)
        return output.mean.reshape(observations.shape[:-1])

    def payoff_function(
        self, observations: Tensor, joint_actions: Tensor | None, run_encoder: bool = False
    ) -> PayoffFunction:
        """See `GameNetworks.payoff_function`. The payoff has a part for each period."""
        batch, head = self._batch(len(observations)), self._critic.role_heads[0]
        embeddings = self._last_critic_embeddings
        if run_encoder or not embeddings:
            embeddings = self._critic.encoder(self._critic_data)
        self._last_critic_embeddings = {node_type: nodes.detach() for node_type, nodes in embeddings.items()}
        # The part of the critic that does not depend on an agent's own action is computed once.
        conditioning = head.condition(
            _add_identities(embeddings, self._critic_identities),
            self._node_offsets,
            batch.decisions,
            batch.tensors._replace(features=observations.reshape(-1, _OBSERVATION_WIDTH)),
            batch.adjacency,
            None if joint_actions is None else joint_actions.reshape(-1),
        )
        return lambda own_actions: head(conditioning, own_actions.reshape(-1)).reshape(own_actions.shape)

    def _batch(self, round_count: int) -> _RoundBatch:
        if round_count not in self._batch_of_size:
            decisions = self._make_decisions(round_count)
            graph_index = np.zeros_like(decisions.episode)
            self._batch_of_size[round_count] = _RoundBatch(
                decisions,
                decision_tensors(self._schema.roles[0], self._node_offsets, decisions, graph_index, _CPU),
                critic_adjacency(
                    self._schema, [self._graph], decisions, graph_index, decisions.episode, _CPU
                ),
            )
        return self._batch_of_size[round_count]


def _node_identities(graph: Graph, width: int) -> nn.ParameterDict:
    return nn.ParameterDict(
        {
            node_type: _INITIAL_IDENTITY_STD * torch.randn(len(nodes), width)
            for node_type, nodes in graph.nodes.items()
        }
    )


def _add_identities(embeddings: dict[str, Tensor], identities: nn.ParameterDict) -> dict[str, Tensor]:
    return {node_type: nodes + identities[node_type] for node_type, nodes in embeddings.items()}


class _PerAgentMlp(nn.Module):
    """A separate perceptron for each agent: [batch, agents, widths[0]] -> [batch, agents, widths[-1]]."""

    def __init__(self, agents: int, *widths: int) -> None:
        super().__init__()
        layers = list(itertools.pairwise(widths))
        self.weights = nn.ParameterList(
            (2 * torch.rand(agents, inputs, outputs) - 1) / inputs**0.5 for inputs, outputs in layers
        )
        self.biases = nn.ParameterList(torch.zeros(agents, 1, outputs) for _, outputs in layers)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = inputs.transpose(0, 1)
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = torch.baddbmm(bias, hidden.relu() if depth else hidden, weight)
        return hidden.transpose(0, 1)


class DenseNetworks:
    """The reference formulation: each agent has an actor MLP and a critic MLP, and there is no graph.

    Args:
        agents: The number of agents.
        periods: The number of periods.
        full_observation: Whether each agent sees all beliefs. Its critic then takes all actions too.
        width: The size of the two hidden layers.
    """

    def __init__(self, agents: int, periods: int, full_observation: bool, width: int = 64) -> None:
        self._full_observation = full_observation
        observation_width = periods * (agents if full_observation else _OBSERVATION_WIDTH)
        action_width = periods * (agents if full_observation else 1)
        self.actor: nn.Module = _PerAgentMlp(agents, observation_width, width, width, periods)
        self.critic: nn.Module = _PerAgentMlp(agents, observation_width + action_width, width, width, 1)
        self._is_own_action = torch.eye(agents, dtype=torch.bool)[:, :, None]

    def scaled_actions(self, observations: Tensor) -> Tensor:
        """See `GameNetworks.scaled_actions`."""
        return _DENSE_ACTION_LIMIT * torch.tanh(self.actor(self._flatten(observations[None]))[0])

    def payoff_function(
        self, observations: Tensor, joint_actions: Tensor | None, run_encoder: bool = False
    ) -> PayoffFunction:
        """See `GameNetworks.payoff_function`. The payoff is one number for all periods."""

        def payoffs(own_actions: Tensor) -> Tensor:
            actions = own_actions
            if joint_actions is not None:
                # Each agent's critic gets the joint action with that agent's row replaced by its own.
                actions = torch.where(self._is_own_action, own_actions[:, :, None], joint_actions[:, None])
                actions = actions.flatten(2)
            return self.critic(torch.cat([self._flatten(observations), actions], dim=2))

        return payoffs

    def _flatten(self, observations: Tensor) -> Tensor:
        """Return what each agent observes as one vector: [batch, agents, observation width]."""
        if not self._full_observation:
            return observations.flatten(2)
        all_beliefs = observations[..., _OWN_BELIEF].flatten(1)
        return all_beliefs[:, None].expand(-1, observations.shape[1], -1)
