"""The built-in head for acting: it hands weights, embeddings and decisions to the kernels of `mlp.py`.

The weights are NumPy arrays under the names that `nn.heads.mlp.MlpHead` gives them, whether they come from a
torch module or straight from a model file. There are D decisions with C candidates in all. H is the width of
the head's first layer, and M that of a message along a live edge. A *term* is the product of an embedding
with its block of the first layer, which is computed once for each pass of the encoder.

A `Role` names the node types of a `candidate`, and of the acting node (`agent`, or None).
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from graphsched.core.env import MISFIT, Decisions
from graphsched.core.schema import Role
from graphsched.nn.fast.graphs import NodeOffsets
from graphsched.nn.fast.mlp import (
    ActorWeights,
    CacheArrays,
    CriticWeights,
    contrast_of,
    run_actor,
    run_critic,
    sum_messages,
)

Scorer = Callable[[Decisions, np.ndarray], Sequence[np.ndarray]]
"""Maps D decisions, and each one's graph [D] in a cache, to the fields of a `HeadOutput` as NumPy arrays."""

_EMPTY = np.empty(0, np.float32)


class LiveEdgeTerms(NamedTuple):
    """The two terms of a live edge's message, which is their sum after a ReLU, times the edge's weight."""

    of_sources: np.ndarray
    """float32 [nodes, M]: the term of each node that an edge can come from."""
    source_offsets: np.ndarray
    """int64 [graphs + 1]: where each graph's rows of that begin."""
    of_features: Callable[[np.ndarray], np.ndarray]
    """Maps the features of E edges to their terms, float32 [E, M]."""


class Tails(NamedTuple):
    """The longest paths that a scan has learned, which the head compares among a decision's candidates."""

    lengths: np.ndarray
    """float32 [nodes, scan channels]: the longest path from each node of the DAG on."""
    offsets: np.ndarray
    """int64 [graphs + 1]: where each graph's rows of that begin."""
    column: int
    """Which of a candidate's nodes is in the DAG."""


def cache_arrays(
    role: Role,
    graph_terms: np.ndarray,
    agent_terms: np.ndarray | None,
    candidate_terms: Sequence[np.ndarray],
    node_offsets: NodeOffsets,
) -> CacheArrays:
    """Lay out the terms of a batch of graphs for the kernels, without copying them.

    Args:
        role: The head's role.
        graph_terms: float32 [graphs, 2 H].
        agent_terms: float32 [nodes, 2 H], or None if the role has no acting node.
        candidate_terms: float32 [nodes, H] for each node type of a candidate.
        node_offsets: Where each graph's nodes begin.
    """
    if role.agent and agent_terms is not None:
        agent_offsets = node_offsets[role.agent]
    else:
        # Every decision then reads the same row of zeros.
        agent_terms = np.zeros((1, graph_terms.shape[1]), np.float32)
        agent_offsets = np.zeros(len(graph_terms) + 1, np.int64)
    return CacheArrays(
        graph=graph_terms,
        nodes=(agent_terms, *candidate_terms),
        offsets=np.stack([agent_offsets, *(node_offsets[node_type] for node_type in role.candidate)]),
    )


def _actor_weights(weights: Mapping[str, np.ndarray]) -> ActorWeights:
    feature_map, logit_map = weights["feature_map"], weights["logit.weight"][0]
    # The maps of the messages along live edges and of a scan's contrast. A head may lack either.
    message_maps = [weights[name] for name in ("hop.out", "contrast_map") if name in weights]
    has_continuous_actions = "mean.weight" in weights
    return ActorWeights(
        feature_map=np.ascontiguousarray(feature_map),
        message_map=np.concatenate([feature_map[:0], *message_maps]),
        context_map=np.ascontiguousarray(weights["context_map"]),
        own_map=np.ascontiguousarray(weights["own.weight"].T),
        pooled_map=np.ascontiguousarray(weights["peers.weight"].T),
        pooled_bias=weights["peers.bias"],
        logit_map=logit_map,
        mean_map=weights["mean.weight"][0] if has_continuous_actions else np.zeros_like(logit_map),
        mean_bias=weights["mean.bias"][0] if has_continuous_actions else np.float32(0),
    )


class CompiledMlp:
    """A head with the terms of some graphs, ready to score the decisions that are made on them.

    Args:
        weights: The head's float32 weights by name. They must not change while this object is in use.
        cache: The terms of the graphs, the acting nodes and the candidates' nodes.
        live_edges: The terms of the live edges, or None if the head reads none.
        tails: The longest paths, or None without a scan.
        critic: The critic's weights, or None if no state values are needed.
    """

    def __init__(
        self,
        weights: Mapping[str, np.ndarray],
        cache: CacheArrays,
        live_edges: LiveEdgeTerms | None,
        tails: Tails | None = None,
        critic: CriticWeights | None = None,
    ) -> None:
        self._actor_fields = tuple(_actor_weights(weights))
        self._log_std = weights["log_std"].reshape(1) if "log_std" in weights else _EMPTY
        self._cache, self._cache_fields = cache, tuple(cache)
        self._live_edges, self._tails, self._critic = live_edges, tails, critic

    def __call__(self, decisions: Decisions, graph_index: np.ndarray) -> tuple[np.ndarray, ...]:
        """Score some decisions.

        Args:
            decisions: D decisions of the head's role.
            graph_index: int64 [D]: each decision's graph, as a position in the cache.

        Returns:
            The logits [C], the means [C] and the one log standard deviation [1] of the continuous actions,
            and the state values [D]. Without continuous actions the means are 0 and the deviation is empty.
            Without the critic the state values are empty.

        Raises:
            ValueError: If the decisions do not fit the schema or the graphs.
        """
        messages = self._messages(decisions, graph_index)
        if self._tails:
            messages = np.hstack([messages, _contrast(self._tails, decisions, graph_index)])
        decision_fields = (  # Those of `mlp._DecisionArrays`.
            graph_index,
            decisions.agent,
            decisions.context,
            decisions.offsets,
            decisions.nodes,
            decisions.features,
            messages,
        )
        logits, means, pooled = run_actor(self._actor_fields, self._cache_fields, decision_fields)
        state_values = _EMPTY
        if self._critic:
            # The kernel loops over the three, so they must have the same memory layout.
            inputs = pooled, np.array(decisions.context, order="C"), np.array(decisions.state, order="C")
            state_values = run_critic(self._critic, self._cache, graph_index, decisions.agent, inputs)
        return logits, means, self._log_std, state_values

    def _messages(self, decisions: Decisions, graph_index: np.ndarray) -> np.ndarray:
        """Return each candidate's sum of messages [C, M], as `DynamicEdgeConv.forward` does."""
        terms, edges = self._live_edges, decisions.edges
        if terms is None or not edges:
            return np.empty((len(decisions.nodes), 0), np.float32)
        candidate_counts = decisions.offsets[1:] - decisions.offsets[:-1]
        first_source = terms.source_offsets[graph_index].repeat(candidate_counts)
        return sum_messages(terms.of_sources, terms.of_features(edges.features), edges, first_source)


def _contrast(tails: Tails, decisions: Decisions, graph_index: np.ndarray) -> np.ndarray:
    first_node = tails.offsets[graph_index].repeat(decisions.offsets[1:] - decisions.offsets[:-1])
    lengths = tails.lengths.take(first_node + decisions.nodes[:, tails.column], axis=0)
    clock = np.zeros(len(lengths), np.float32) if decisions.clock is None else decisions.clock
    if len(clock) != len(lengths) or decisions.offsets[0] != 0:
        raise ValueError(MISFIT)
    return contrast_of(lengths, clock, decisions.offsets)
