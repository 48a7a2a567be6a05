"""The Q-function of the DDPG family: an encoder of its own, with a head for each role.

PPO's state-value critic is a different network, and is part of each `Head` in `nn/heads/`.

By `Role.action`, an agent chooses a candidate ("choice"), chooses one and a continuous action for it
("choice+value"), or gives a continuous action to each of its candidates ("values"). In the last case several
agents act at once, and their decisions form a round.

A `Role` names the node types of a `candidate` and of the acting node (`agent`, or None). Its `features` and
`context`, and the schema's `state`, are numbers of features. `Segments` groups rows, such as candidates by
decision: `sum` and `mean` reduce each group to one row, `broadcast` copies a group's row to its members, and
`sizes` counts them. Two candidates of a round are *adjacent* if the graph has an edge between their first
nodes. A `CriticAdjacency` holds those edges, `between_agents` and, for each edge type, `within_agent`. Their
`neighbour_mean` is each candidate's weighted mean over those with an edge into it. Its `rounds` groups the
decisions by round.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from graphsched.core.env import Decisions
from graphsched.core.schema import Graph, Role, Schema
from graphsched.nn.batch import collate, mean_embeddings
from graphsched.nn.critic_adjacency import CriticAdjacency, candidate_edge_types
from graphsched.nn.decisions import DecisionTensors
from graphsched.nn.encoders.user_encoder import build_encoder
from graphsched.nn.fast.graphs import NodeOffsets
from graphsched.nn.segments import Segments
from graphsched.nn.settings import NetworkSettings

_INITIAL_EMBEDDING_SCALE = 0.3
"""Shrinks the initial maps of the embeddings, so that the live features and the actions dominate at first."""


class _PerAgentLinear(nn.Module):
    """A linear layer for each agent, or a single one that all agents share."""

    def __init__(self, layer_count: int, in_features: int, out_features: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(in_features, out_features) for _ in range(layer_count))

    def forward(self, inputs: Tensor, agent_rows: Sequence[Tensor]) -> Tensor:
        """Apply each agent's layer to its own rows. A shared layer ignores `agent_rows`."""
        if len(self.layers) == 1:
            return self.layers[0](inputs)
        outputs = [layer(inputs[rows]) for layer, rows in zip(self.layers, agent_rows, strict=True)]
        by_agent = torch.cat(outputs)
        return torch.empty_like(by_agent).index_copy(0, torch.cat(list(agent_rows)), by_agent)


class Conditioning(NamedTuple):
    """All that the Q-values of some decisions depend on, except for each agent's own action."""

    segments: Segments
    """Groups the candidates by decision."""
    adjacency: CriticAdjacency | None
    """The edges between the candidates, for a "values" role."""
    agent_rows: list[Tensor]
    """The indices of each agent's candidates among all C. It is empty if the agents share their weights."""
    hidden: Tensor
    """[C, H]: s in the equations of `CriticHead`."""


class CriticHead(nn.Module):
    """The Q-values of one role's candidates.

    For candidate c, with node embeddings e, the graph's mean embeddings g, its own continuous action v_c, and
    the joint action a of its round, `condition` computes

        s_c  = W_embeddings [e of c's nodes, e_agent, g] + W_live [features_c, context, state, 1 / candidates]
        m_c  = silu(s_c + w_joint a_c)
        s_c += W_others [the mean of m over adjacent candidates of other agents, that over the other agents]

    where the last two lines need a joint action. `forward` then computes

        h_c  = silu(s_c + w_value v_c)
        h_c += silu(W_mix [h_c, the mean of h over the decision, that over adjacent candidates within it])
        q_c  = intercept(h_c) + slope(h_c) v_c

    s, m and h are [C, H], and q is [C]. q_c is the value of choosing c. For a "values" role it is c's part of
    the decision's value. An agent's q depends on its own action only through v, and on the others' only
    through a. So one backward pass from the sum of all q to v gives each agent the gradient of its own Q.

    Args:
        schema: The problem's schema.
        role: The role whose actions it values.
        settings: The sizes of the network: `width` of an embedding, and `head_width`, which is H.
        agent_count: The number of agents if each has weights of its own, or else 1.

    Attributes:
        node_maps, agent_map, graph_map: The blocks of W_embeddings, which all agents share.
        live, value_map, joint_map, others, mix: W_live, w_value, w_joint, W_others and W_mix.
        deep, last: The two layers that give the intercept and the slope.

    Checkpoints store weights under these names, and Adam's state in this order.
    """

    def __init__(self, schema: Schema, role: Role, settings: NetworkSettings, agent_count: int) -> None:
        super().__init__()
        self.role = role
        self.agent_count = agent_count
        width, hidden = settings.width, settings.head_width
        # The edge types that can make two candidates adjacent. Only a "values" role has any.
        edge_type_count = len(candidate_edge_types(schema, role))

        self.node_maps = nn.ModuleList(nn.Linear(width, hidden, bias=False) for _ in role.candidate)
        self.agent_map = nn.Linear(width, hidden, bias=False) if role.agent else None
        self.graph_map = nn.Linear(width * len(schema.nodes), hidden)
        # The 1 is for 1 / candidates.
        self.live = _PerAgentLinear(agent_count, role.features + role.context + schema.state + 1, hidden)
        self.value_map = _PerAgentLinear(agent_count, 1, hidden)
        self.joint_map = _PerAgentLinear(agent_count, 1, hidden)
        self.others = _PerAgentLinear(agent_count, 2 * hidden, hidden)
        self.mix = _PerAgentLinear(agent_count, (2 + edge_type_count) * hidden, hidden)
        self.deep = _PerAgentLinear(agent_count, hidden, hidden)
        self.last = _PerAgentLinear(agent_count, hidden, 2)

        with torch.no_grad():
            for embedding_map in (self.node_maps, self.agent_map, self.graph_map):
                if embedding_map is not None:
                    for weight in embedding_map.parameters():
                        weight.mul_(_INITIAL_EMBEDDING_SCALE)

    def condition(
        self,
        embeddings: Mapping[str, Tensor],
        node_offsets: NodeOffsets,
        decisions: Decisions,
        tensors: DecisionTensors,
        adjacency: CriticAdjacency | None = None,
        joint_actions: Tensor | None = None,
    ) -> Conditioning:
        """Compute s, the part of the network that does not depend on an agent's own action.

        Args:
            embeddings: The critic's node embeddings, [nodes, width] for each node type.
            node_offsets: Where each graph's nodes begin in them.
            decisions: The decisions, for the number of each acting node within its own graph.
            tensors: The same decisions as tensors. Its `graph` [D] indexes the batch's graphs. Its `agent`
                [D], and its `nodes`, a [C] for each node of a candidate, index the rows of `embeddings`.
            adjacency: The edges between the candidates, which a "values" role needs.
            joint_actions: a [C], or None for a critic that does not see the other agents' actions.
        """
        segments = tensors.segments
        agent_rows = []
        if self.agent_count > 1:
            agent_of_candidate = segments.broadcast(
                torch.from_numpy(decisions.agent).to(tensors.agent.device)
            )
            agent_rows = [
                torch.nonzero(agent_of_candidate == agent).squeeze(1) for agent in range(self.agent_count)
            ]

        # g is the mean embedding of each node type, concatenated: [graphs, node types * width].
        graph_terms = self.graph_map(mean_embeddings(embeddings, node_offsets))
        decision_terms = graph_terms.index_select(0, tensors.graph)
        if self.agent_map and self.role.agent:
            agent_terms = self.agent_map(embeddings[self.role.agent])
            decision_terms = decision_terms + agent_terms.index_select(0, tensors.agent)
        decision_features = torch.cat(
            [tensors.context, tensors.state, 1 / segments.sizes.unsqueeze(1)], dim=1
        )
        live_features = torch.cat([tensors.features, segments.broadcast(decision_features)], dim=1)
        s = segments.broadcast(decision_terms) + self.live(live_features, agent_rows)
        for node_type, node_map, nodes in zip(
            self.role.candidate, self.node_maps, tensors.nodes, strict=True
        ):
            s = s + node_map(embeddings[node_type]).index_select(0, nodes)

        if adjacency is not None and joint_actions is not None:
            m = silu(s + self.joint_map(joint_actions.unsqueeze(1), agent_rows))
            mean_of_others = _leave_one_out_mean(segments.mean(m), adjacency.rounds)
            from_others = [adjacency.between_agents.neighbour_mean(m), segments.broadcast(mean_of_others)]
            s = s + self.others(torch.cat(from_others, dim=1), agent_rows)
        return Conditioning(segments, adjacency, agent_rows, s)

    def forward(self, conditioning: Conditioning, continuous_actions: Tensor | None) -> Tensor:
        """Return q [C], given each agent's own continuous actions v [C], which a "choice" role lacks."""
        segments, adjacency, agent_rows, s = conditioning
        h = silu(
            s
            if continuous_actions is None
            else s + self.value_map(continuous_actions.unsqueeze(1), agent_rows)
        )
        # The v of a candidate that is not chosen has no effect, so it must not reach the other candidates.
        pooled = segments.mean(silu(s) if self.role.action == "choice+value" else h)
        parts = [h, segments.broadcast(pooled)]
        if adjacency:
            parts += [edges.neighbour_mean(h) for edges in adjacency.within_agent]
        h = h + silu(self.mix(torch.cat(parts, dim=1), agent_rows))
        intercept, slope = self.last(silu(self.deep(h, agent_rows)), agent_rows).unbind(1)
        return intercept if continuous_actions is None else intercept + slope * continuous_actions


def _leave_one_out_mean(values: Tensor, rounds: Segments) -> Tensor:
    """Return each decision's mean over the other decisions of its round: [D, H] -> [D, H]."""
    sum_of_others = rounds.broadcast(rounds.sum(values)) - values
    return sum_of_others / rounds.broadcast(rounds.sizes - 1).clamp(min=1)[:, None]


class Critic(nn.Module):
    """An encoder with a `CriticHead` for each role.

    Args:
        schema: The problem's schema.
        settings: The shape of the network.
        agents: For each node type whose agents have weights of their own, the number of agents.

    Attributes:
        role_heads: The head of each role.
        heads: The same heads as a module, which registers their weights.
    """

    def __init__(self, schema: Schema, settings: NetworkSettings, agents: Mapping[str, int]) -> None:
        super().__init__()
        self.schema = schema
        self.encoder = build_encoder(schema, settings)
        self.role_heads = [
            CriticHead(schema, role, settings, agents.get(role.agent or "", 1)) for role in schema.roles
        ]
        self.heads = nn.ModuleList(self.role_heads)

    def embed(self, graphs: Sequence[Graph]) -> dict[str, Tensor]:
        """Return the node embeddings of a batch of graphs, [nodes, width] for each node type."""
        return self.encoder(collate(self.schema, graphs).to(next(self.parameters()).device))
