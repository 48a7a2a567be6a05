"""The built-in head, "mlp": two layers for each candidate, with the mean of its decision in between.

`nn/fast/mlp.py` repeats `MlpHead.forward` in Numba, so a change here has to be made there too. Its method
`compiled` hands the weights and the cache to those kernels.

A `Role` names the node types of a `candidate` and of the acting node (`agent`, or None), and the type of its
live edges (`relation`, or None). Its `features` and `context`, and the schema's `state`, are numbers of
features.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from graphsched.core.schema import Role, Schema
from graphsched.nn.decisions import DecisionTensors
from graphsched.nn.fast.graphs import NodeOffsets
from graphsched.nn.fast.head import CompiledMlp, LiveEdgeTerms, Scorer, Tails, cache_arrays
from graphsched.nn.fast.mlp import CriticWeights
from graphsched.nn.heads.head import (
    CONTRAST_FEATURES,
    EmbeddingCache,
    Head,
    HeadOutput,
    live_edge_convolution,
)
from graphsched.nn.settings import NetworkSettings

_INITIAL_LOG_STD = -0.5
"""Continuous actions start with a standard deviation of about 0.6."""
_INITIAL_CONTEXT_STD = 0.2
"""The standard deviation of the initial weights for the context and for the contrast."""
_INITIAL_EMBEDDING_SCALE = 0.2
"""Shrinks the initial maps of the embeddings, since the live features carry most of the signal at first."""


class MlpHead(Head):
    """The actor and the state-value critic of one role.

    For candidate c of decision d, with node embeddings e and the graph's mean embeddings g:

        h_c     = relu(W [features_c, e of c's nodes, context_d, e_agent, g] + m_c)     [C, H]
        p_d     = the mean of h_c over the candidates of d                              [D, H]
        z_c     = relu(U h_c + V p_d + b)                                               [C, 2 H / 3]
        logit_c = w . z_c                                                               [C]
        value_d = MLP([p_d, context_d, state_d, e_agent, g])                            [D]

    m_c is the message along the live edges plus, under the `scan` encoder, a linear map of the contrast
    between the candidates' longest paths. The critic is centralised: it alone sees the global state.

    Args:
        schema: The problem's schema.
        role: The role whose decisions it scores.
        settings: The sizes of the network: `width` of an embedding, and `head_width`, which is H.

    Attributes:
        node_maps: The blocks of W for the candidate's nodes, one for each node type.
        agent_map: The block of W for the acting node, joined with that of the critic's first layer.
        graph_map: The same for g.
        feature_map: The block of W for the candidate's features.
        context_map: The block of W for the context.
        own: U.
        peers: V and b, through which a candidate is compared with the others of its decision.
        logit: w.
        mean: Maps z_c to the mean of the continuous action. None for a "choice" role.
        log_std: One learned number for all continuous actions. None for a "choice" role.
        critic_input: The block of the critic's first layer for p_d, the context and the state.
        critic: The critic's other layers.
        hop: The dynamic edge convolution that gives the message, or None.
        contrast_map: The map of the contrast, or None.

    Model files store weights under these names, and checkpoints store Adam's state in this order.
    """

    def __init__(self, schema: Schema, role: Role, settings: NetworkSettings) -> None:
        super().__init__(schema, role, settings)
        self.hidden_width = hidden = settings.head_width
        width = settings.width
        output_width = max(hidden * 2 // 3, 1)
        has_continuous_actions = role.action != "choice"
        # He's initial scale for the weights before a ReLU: sqrt(2 / inputs).
        he_scale = (2 / max(role.features, 1)) ** 0.5

        self.node_maps = nn.ModuleList(nn.Linear(width, hidden, bias=False) for _ in role.candidate)
        self.agent_map = nn.Linear(width, 2 * hidden, bias=False) if role.agent else None
        self.graph_map = nn.Linear(width * len(schema.nodes), 2 * hidden)
        self.feature_map = nn.Parameter(torch.randn(role.features, hidden) * he_scale)
        self.context_map = nn.Parameter(torch.randn(role.context, hidden) * _INITIAL_CONTEXT_STD)
        self.own = nn.Linear(hidden, output_width, bias=False)
        self.peers = nn.Linear(hidden, output_width)
        self.logit = nn.Linear(output_width, 1, bias=False)
        self.mean = nn.Linear(output_width, 1) if has_continuous_actions else None
        self.log_std = nn.Parameter(torch.tensor(_INITIAL_LOG_STD)) if has_continuous_actions else None
        self.critic_input = nn.Linear(hidden + role.context + schema.state, hidden)
        self.critic = nn.Sequential(nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1))
        # The base class's convolution has no map to H, and would come first in the order of the weights.
        del self.hop
        self.hop = live_edge_convolution(schema, role, settings, hidden)
        self.contrast_map = None
        if self.dag_column is not None:
            self.contrast_map = nn.Parameter(torch.randn(CONTRAST_FEATURES, hidden) * _INITIAL_CONTEXT_STD)
        # True if each refresh takes a whole new graph from the environment.
        self._projects_on_lookup = settings.follows_state(schema)

        with torch.no_grad():
            for weight in (*self.node_maps.parameters(), self.graph_map.weight):
                weight.mul_(_INITIAL_EMBEDDING_SCALE)

    def embedding_maps(self) -> list[nn.Module]:
        """Return the modules that `cache_embeddings` applies to the embeddings."""
        maps = (*self.node_maps, self.agent_map, self.graph_map, self.hop.node_map if self.hop else None)
        return [each for each in maps if each is not None]

    def cache_embeddings(
        self, embeddings: Mapping[str, Tensor], graph_embeddings: Tensor, tails: Tensor | None
    ) -> EmbeddingCache:
        """Compute every term of the first layers that stays the same until the encoder runs again.

        The rows of a candidate's nodes are H wide, and those of the live edges' sources as wide as a message.
        Those of the agents and the graphs are 2 H wide: the actor's half, and then the critic's.

        Where the graph follows the state, a decision reads few of its graph's nodes. `candidate` and `source`
        then hold the embeddings as they are, and `forward` projects the rows that it looks up.
        """
        candidate, agent, _, source, tails = super().cache_embeddings(embeddings, graph_embeddings, tails)
        agent = self.agent_map(agent) if self.agent_map else None
        if not self._projects_on_lookup:
            source = self.hop.node_map(source) if self.hop else None
            candidate = [node_map(nodes) for nodes, node_map in zip(candidate, self.node_maps, strict=True)]
        return EmbeddingCache(candidate, agent, self.graph_map(graph_embeddings), source, tails)

    def forward(self, cache: EmbeddingCache, decisions: DecisionTensors, with_critic: bool) -> HeadOutput:
        """Score the candidates of some decisions, and estimate their state values if `with_critic`."""
        # It groups the candidates by decision: `broadcast` maps [D, ...] to [C, ...], and `mean` back. The
        # decisions' `graph`, `agent` and `nodes` are rows of the cache.
        segments = decisions.segments
        decision_terms = cache.graph.index_select(0, decisions.graph)
        if cache.agent is not None:
            decision_terms = decision_terms + cache.agent.index_select(0, decisions.agent)
        actor_terms, critic_terms = decision_terms.split(self.hidden_width, dim=1)

        # The operations on tensors with a row for each candidate are in place, since those are the largest.
        h = segments.broadcast(torch.addmm(actor_terms, decisions.context, self.context_map))
        for node_terms, nodes, node_map in zip(cache.candidate, decisions.nodes, self.node_maps, strict=True):
            rows = node_terms.index_select(0, nodes)
            h = h.add_(node_map(rows) if self._projects_on_lookup else rows)
        if self.hop and cache.source is not None and decisions.live_edges:
            # Either gives each candidate's sum of messages, which `hop.out` maps to H.
            convolve = self.hop.from_embeddings if self._projects_on_lookup else self.hop
            h = h.addmm_(convolve(cache.source, decisions.live_edges), self.hop.out)
        if cache.tails is not None and self.contrast_map is not None:
            h = h.addmm_(self._contrast(cache.tails, decisions), self.contrast_map)
        h = h.addmm_(decisions.features, self.feature_map).relu_()
        pooled = segments.mean(h)
        z = segments.broadcast(self.peers(pooled)).addmm_(h, self.own.weight.T).relu_()

        mean = log_std = state_value = z.new_empty(0)
        if self.mean is not None and self.log_std is not None:
            mean, log_std = self.mean(z).squeeze(1), self.log_std
        if with_critic:
            critic_features = torch.cat([pooled, decisions.context, decisions.state], dim=1)
            state_value = self.critic(self.critic_input(critic_features) + critic_terms).squeeze(1)
        return HeadOutput(z.mv(self.logit.weight[0]), mean, log_std, state_value)

    def compiled(self, cache: EmbeddingCache, node_offsets: NodeOffsets, with_critic: bool) -> Scorer:
        """Return `forward` as Numba kernels. The graph must not follow the state."""
        weights = {name: weight.detach().numpy() for name, weight in self.named_parameters()}
        # These arrays share the cache's memory, so a refresh that writes to it takes effect in them.
        agent_terms = None if cache.agent is None else cache.agent.numpy()
        candidate_terms = [node_terms.numpy() for node_terms in cache.candidate]
        arrays = cache_arrays(self.role, cache.graph.numpy(), agent_terms, candidate_terms, node_offsets)
        live_edges = tails = None
        if self.hop and cache.source is not None:
            edge_map = self.hop.edge_map.detach()
            live_edges = LiveEdgeTerms(
                of_sources=cache.source.numpy(),
                source_offsets=node_offsets[self.hop.source_type],
                of_features=lambda features: (torch.from_numpy(features) @ edge_map).numpy(),
            )
        if self.dag_column is not None and cache.tails is not None:
            dag_offsets = node_offsets[self.role.candidate[self.dag_column]]
            tails = Tails(cache.tails.numpy(), dag_offsets, self.dag_column)
        critic = _critic_weights(self) if with_critic else None
        return CompiledMlp(weights, arrays, live_edges, tails, critic)


def _array(tensor: Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.detach().numpy())


def _critic_weights(head: MlpHead) -> CriticWeights:
    hidden_layer, output_layer = (layer for layer in head.critic if isinstance(layer, nn.Linear))
    return CriticWeights(
        input_map=_array(head.critic_input.weight.T),
        input_bias=_array(head.critic_input.bias),
        hidden_map=_array(hidden_layer.weight.T),
        hidden_bias=_array(hidden_layer.bias),
        output_map=_array(output_layer.weight[0]),
        output_bias=np.float32(output_layer.bias.item()),
    )
