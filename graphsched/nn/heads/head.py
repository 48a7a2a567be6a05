"""The interface of a head: an actor that scores a decision's candidates, and a state-value critic beside it.

`Role.action` says what the actor must give. For "choice" it is a logit for each candidate. For
"choice+value" and "values" each candidate also gets a Gaussian over a real number, its continuous action.

A `Role` names the node types of a `candidate` and of the acting node (`agent`, or None), and the type of its
live edges (`relation`, or None). Its `features` and `context`, and the schema's `state`, are numbers of
features.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from graphsched.core.env import Decisions
from graphsched.core.errors import InputError
from graphsched.core.schema import Role, Schema
from graphsched.nn.decisions import DecisionTensors, decision_tensors
from graphsched.nn.dynamic_edges import DynamicEdgeConv
from graphsched.nn.encoders.scan import CHANNELS, contrast
from graphsched.nn.fast.graphs import NodeOffsets
from graphsched.nn.fast.head import Scorer
from graphsched.nn.settings import NetworkSettings
from graphsched.nn.user_modules import require_shape

CONTRAST_FEATURES = 2 * CHANNELS
"""A contrast has two columns for each channel of a scan: one without the clock, and one with it."""


class EmbeddingCache(NamedTuple):
    """What a head keeps of a batch of graphs until the encoder runs again, for its decisions to look up.

    The widths are those of `Head.cache_embeddings`. A head that overrides it chooses its own, but keeps a row
    for each node or graph, since a refresh overwrites the rows of single graphs.
    """

    candidate: list[Tensor]
    """[nodes, width] for each node type in `Role.candidate`: the embeddings of all its nodes."""
    agent: Tensor | None
    """[nodes, width]: the same for the type of the acting node, or None if the role has none."""
    graph: Tensor
    """[graphs, node types * width]: each graph's mean embedding of each node type."""
    source: Tensor | None
    """[nodes, width]: the same for the type that live edges come from, or None if the head reads none."""
    tails: Tensor | None = None
    """[nodes, scan channels]: the learned longest path from each node on, or None without a scan."""


class HeadOutput(NamedTuple):
    """The policy's distribution over the actions of D decisions with C candidates, and the critic's estimate.

    A field that is not needed may hold anything, even None. The library makes it an empty tensor.
    """

    logits: Tensor
    """[C]: a softmax within each decision turns them into the probabilities of its candidates."""
    mean: Tensor
    """[C]: the mean of each candidate's continuous action. A "choice" role does not need it."""
    log_std: Tensor
    """[C], or one number for all: the log standard deviation of the same."""
    state_value: Tensor
    """[D]: the expected return. It is needed only if the critic is asked."""


class Head(nn.Module):
    """The base class of heads. A subclass implements `forward`, and the rest is optional.

    The policy has a head for each role, or with per-agent heads one for each acting node.

    Args:
        schema: The problem's schema. Its `state` is the number of global features.
        role: The role whose decisions it scores. Its `action` says whether it has continuous actions.
        settings: The keys of a recipe's `[network]` table, such as `head_width`.

    Attributes:
        role: As above.
        input_width: The number of columns of `candidate_inputs`.
        log_std: None, or a parameter of the subclass that is the log standard deviation of its continuous
            actions. MADDPG sets it to the size of its exploration noise.
        hop: The convolution over the live edges, or None if the role has none or the settings drop them.
        dag_column: The position in a candidate of its node in the scanned DAG, or None without a scan.
    """

    def __init__(self, schema: Schema, role: Role, settings: NetworkSettings) -> None:
        super().__init__()
        self.role = role
        self._where = f"head '{settings.head}'"
        self.log_std: nn.Parameter | None = None
        # `candidate_inputs` gives the sum of the messages as it is, so the convolution maps it to nothing.
        self.hop = live_edge_convolution(schema, role, settings, output_width=0)
        self.dag_column = None
        # `schema.dag` marks the acyclic edges that scans follow.
        if schema.dag and settings.scan_count(schema) and schema.dag.node_type in role.candidate:
            self.dag_column = role.candidate.index(schema.dag.node_type)
        embedding_count = len(role.candidate) + bool(role.agent) + len(schema.nodes)
        self.input_width = role.features + role.context + embedding_count * settings.width
        self.input_width += settings.message_width if self.hop else 0
        self.input_width += 0 if self.dag_column is None else CONTRAST_FEATURES

    def forward(self, cache: EmbeddingCache, decisions: DecisionTensors, with_critic: bool) -> HeadOutput:
        """Score the candidates of some decisions. No decision's result may depend on the others.

        Args:
            cache: What `cache_embeddings` returned for the graphs that the decisions are made on.
            decisions: D decisions with C candidates in all. Their `nodes`, `agent` and `graph` are rows of
                the cache. The actor must not read their `state`, which may be 0 while solving.
            with_critic: Whether the state values are needed.

        Returns:
            The distribution over the actions, and the state values.
        """
        raise NotImplementedError("a head must implement forward(cache, decisions, with_critic)")

    def candidate_inputs(self, cache: EmbeddingCache, decisions: DecisionTensors) -> Tensor:
        """Gather all that an actor may know about each candidate.

        Args:
            cache: As `forward` gets it, if `cache_embeddings` is not overridden.
            decisions: As `forward` gets them.

        Returns:
            [C, `input_width`]. A row has the candidate's features and its nodes' embeddings. Then come its
                decision's context, graph embedding and any agent's embedding. Last are the sum of the
                messages along any live edges, and a scan's contrast.
        """
        segments = decisions.segments
        shared = [decisions.context, cache.graph.index_select(0, decisions.graph)]
        if cache.agent is not None:
            shared.append(cache.agent.index_select(0, decisions.agent))
        nodes = [
            table.index_select(0, rows) for table, rows in zip(cache.candidate, decisions.nodes, strict=True)
        ]
        parts = [decisions.features, *nodes, segments.broadcast(torch.cat(shared, dim=1))]
        if self.hop and cache.source is not None and decisions.live_edges:
            parts.append(self.hop.from_embeddings(cache.source, decisions.live_edges))
        if cache.tails is not None:
            parts.append(self._contrast(cache.tails, decisions))
        return torch.cat(parts, dim=1)

    def _contrast(self, tails: Tensor, decisions: DecisionTensors) -> Tensor:
        """Return [C, CONTRAST_FEATURES]: each candidate's longest path against its decision's longest."""
        own_tails = tails.index_select(0, decisions.nodes[self.dag_column or 0])
        return contrast(own_tails, decisions.clock, decisions.segments)

    def cache_embeddings(
        self, embeddings: Mapping[str, Tensor], graph_embeddings: Tensor, tails: Tensor | None
    ) -> EmbeddingCache:
        """Keep what the decisions will read. Override it to do work once for each pass of the encoder.

        Args:
            embeddings: [nodes, width] for each node type.
            graph_embeddings: [graphs, node types * width]: each graph's mean embedding of each node type.
            tails: What the encoder's last scan found, or None.

        Returns:
            By default, the embeddings as they are.
        """
        return EmbeddingCache(
            candidate=[embeddings[node_type] for node_type in self.role.candidate],
            agent=embeddings[self.role.agent] if self.role.agent else None,
            graph=graph_embeddings,
            source=embeddings[self.hop.source_type] if self.hop else None,
            tails=None if self.dag_column is None else tails,
        )

    def embedding_maps(self) -> list[nn.Module]:
        """Name the parts of the head that learn at the encoder's rate, `encoder_share`.

        Returns:
            By default, none.
        """
        return []

    def compiled(self, cache: EmbeddingCache, node_offsets: NodeOffsets, with_critic: bool) -> Scorer:
        """Return the function that acts on a CPU, without gradients. Override it with a faster form.

        Args:
            cache: The cache of the episodes' graphs. A refresh writes to its tensors in place.
            node_offsets: int64 [graphs + 1] for each node type: where each graph's rows begin in the cache.
            with_critic: Whether the state values are needed.

        Returns:
            A function of a `graphsched.core.Decisions`, and of each decision's graph [D] in the cache. It
                returns the fields of a `HeadOutput` as NumPy arrays. By default it runs `forward` in torch.
        """

        @torch.inference_mode()
        def through_torch(decisions: Decisions, graph_index: np.ndarray) -> list[np.ndarray]:
            tensors = decision_tensors(self.role, node_offsets, decisions, graph_index, cache.graph.device)
            return [field.detach().numpy() for field in run_head(self, cache, tensors, with_critic)]

        return through_torch


def live_edge_convolution(
    schema: Schema, role: Role, settings: NetworkSettings, output_width: int
) -> DynamicEdgeConv | None:
    """Build the convolution over a role's live edges, if it has any that the settings keep."""
    if not (role.relation and settings.keeps_live_edges(schema, role)):
        return None
    convolution = DynamicEdgeConv(role.relation, settings.width, settings.message_width, output_width)
    # The control follows no edge, so its map of the sources' embeddings stays at 0.
    convolution.node_map.weight.requires_grad_(settings.encoder != "none")
    return convolution


def run_head(head: Head, cache: EmbeddingCache, decisions: DecisionTensors, with_critic: bool) -> HeadOutput:
    """Call a head. Return its output with a full `log_std`, and with empty tensors for what is not needed.

    Raises:
        InputError: If the head returns something else than a `HeadOutput`, or a wrong shape.
    """
    output, where = head(cache, decisions, with_critic), head._where
    if not isinstance(output, HeadOutput):
        raise InputError(f"returns {type(output).__name__}, not a HeadOutput", where)
    logits, mean, log_std, state_value = output
    candidate_shape, empty = (decisions.features.shape[0],), decisions.features.new_empty(0)
    require_shape(logits, candidate_shape, "logits [candidates]", where)
    if head.role.action == "choice":
        mean = log_std = empty
    else:
        if isinstance(log_std, Tensor) and log_std.numel() == 1:
            log_std = log_std.reshape(()).expand(candidate_shape)
        require_shape(mean, candidate_shape, "mean [candidates]", where)
        require_shape(log_std, candidate_shape, "log_std [candidates]", where)
    if with_critic:
        require_shape(state_value, tuple(decisions.graph.shape), "state_value [decisions]", where)
    return HeadOutput(logits.contiguous(), mean.contiguous(), log_std, state_value if with_critic else empty)
