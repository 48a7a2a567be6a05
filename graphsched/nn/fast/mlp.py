"""The compiled head: `MlpHead.forward` without gradients, as Numba kernels, for acting on a CPU.

This file repeats the torch head of `nn/heads/mlp.py` by necessity. A step asks for a few small decisions, so
torch's overhead for each operation would be nearly all of a solve and most of a rollout, while training
needs torch's gradients. Change the two together: `tests/nn/fast/test_mlp.py` checks that they agree.

For candidate c of decision d, with node embeddings e and the graph's mean embeddings g:

    h_c     = relu(W [features_c, e of c's nodes, context_d, e_agent, g] + Q messages_c)     [C, H]
    p_d     = the mean of h_c over the candidates of d                                       [D, H]
    z_c     = relu(U h_c + V p_d + b)                                                        [C, Z]
    logit_c = w . z_c, and likewise the mean of the candidate's continuous action      [C]
    value_d = MLP([p_d, context_d, state_d, e_agent, g])                                     [D]

The products with e and g are looked up in the head's `EmbeddingCache`. messages_c [M] is the sum along the
candidate's live edges, followed under the `scan` encoder by the contrast of its longest path. All real
numbers are float32, and every matrix is stored as [inputs, outputs].

Z is the width of the second layer, and K is the number of a scan's channels. The cache has the terms of each
`graph`, `agent` and `candidate` node, the `source` terms of live edges, and the scan's `tails`. `MISFIT` is
the error message for decisions that do not fit the schema or the graph.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline, kernel
from graphsched.core.env import MISFIT, LiveEdges
from graphsched.core.numeric import squash

CONTRAST_LIMIT = 2.0
"""The bound of a squashed contrast."""

# Positions in `CacheArrays.nodes` and `CacheArrays.offsets`.
_AGENT = 0
_FIRST_CANDIDATE_NODE = 1


class ActorWeights(NamedTuple):
    """The weights that give the logits and the means."""

    feature_map: np.ndarray
    """[features, H]: the block of W for the candidate's features."""
    message_map: np.ndarray
    """[M, H]: Q. M is 0 without live edges and without a contrast."""
    context_map: np.ndarray
    """[context, H]: the block of W for the context."""
    own_map: np.ndarray
    """[H, Z]: U."""
    pooled_map: np.ndarray
    """[H, Z]: V."""
    pooled_bias: np.ndarray
    """[Z]: b."""
    logit_map: np.ndarray
    """[Z]: w."""
    mean_map: np.ndarray
    """[Z]: the weights of the continuous action's mean, or zeros if the role has no continuous actions."""
    mean_bias: np.float32
    """The bias of that mean."""


class CriticWeights(NamedTuple):
    """The three layers of the critic's MLP."""

    input_map: np.ndarray
    """[H + context + state, H]"""
    input_bias: np.ndarray
    """[H]"""
    hidden_map: np.ndarray
    """[H, H]"""
    hidden_bias: np.ndarray
    """[H]"""
    output_map: np.ndarray
    """[H]"""
    output_bias: np.float32


class CacheArrays(NamedTuple):
    """An `EmbeddingCache` in NumPy. A row of 2 H holds the actor's terms and then the critic's."""

    graph: np.ndarray
    """[graphs, 2 H]"""
    nodes: tuple[np.ndarray, ...]
    """[nodes, 2 H] for the acting node's type, and then [nodes, H] for each node type of a candidate."""
    offsets: np.ndarray
    """int64 [len(nodes), graphs + 1]: where each graph's rows begin in each of `nodes`."""


class _DecisionArrays(NamedTuple):
    """What the actor reads of D decisions. Nodes are numbered within their own graph."""

    graph: np.ndarray
    """int64 [D]: the decision's graph in the cache."""
    agent: np.ndarray
    """int64 [D]: the acting node, or 0 if the role has none."""
    context: np.ndarray
    """[D, context]"""
    offsets: np.ndarray
    """int64 [D + 1]: where each decision's candidates begin."""
    nodes: np.ndarray
    """int64 [C, node types of a candidate]"""
    features: np.ndarray
    """[C, features]"""
    messages: np.ndarray
    """[C, M]"""


@hot
def _add_product(out: np.ndarray, vector: np.ndarray, matrix: np.ndarray) -> None:
    """Compute `out += vector @ matrix`, skipping the zeros that a ReLU leaves in the vector."""
    for row in range(len(vector)):
        factor = vector[row]
        if factor != 0:
            for column in range(len(out)):
                out[column] += factor * matrix[row, column]


@inline
def _has_valid_shapes(weights: ActorWeights, cache: CacheArrays, decisions: _DecisionArrays) -> bool:
    decision_count, candidate_count = len(decisions.graph), len(decisions.nodes)
    return (
        decisions.features.shape == (candidate_count, len(weights.feature_map))
        and decisions.context.shape == (decision_count, len(weights.context_map))
        and len(decisions.agent) == decision_count
        and len(decisions.offsets) == decision_count + 1
        and decisions.nodes.shape[1] == len(cache.nodes) - _FIRST_CANDIDATE_NODE
        and decisions.offsets[0] == 0
        and decisions.offsets[-1] == candidate_count
    )


@inline
def _has_valid_indices(cache: CacheArrays, decisions: _DecisionArrays) -> bool:
    valid = True
    for decision, graph in enumerate(decisions.graph):
        first, end = decisions.offsets[decision], decisions.offsets[decision + 1]
        agent_count = cache.offsets[_AGENT, graph + 1] - cache.offsets[_AGENT, graph]
        valid &= 0 <= decisions.agent[decision] < max(agent_count, 1)
        valid &= first < end <= len(decisions.nodes)
        if not valid:
            return False
        for column in range(decisions.nodes.shape[1]):
            position = _FIRST_CANDIDATE_NODE + column
            node_count = cache.offsets[position, graph + 1] - cache.offsets[position, graph]
            for candidate in range(first, end):
                valid &= 0 <= decisions.nodes[candidate, column] < node_count
    return valid


@inline
def _write_decision_terms(
    weights: ActorWeights, cache: CacheArrays, decisions: _DecisionArrays, decision: int, out: np.ndarray
) -> None:
    """Write the terms of h that all candidates of a decision share: its graph's, agent's and context's."""
    graph = decisions.graph[decision]
    agent = cache.offsets[_AGENT, graph] + decisions.agent[decision]
    for unit in range(len(out)):
        out[unit] = cache.graph[graph, unit] + cache.nodes[_AGENT][agent, unit]
    _add_product(out, decisions.context[decision], weights.context_map)


@inline
def _add_candidate_terms(
    weights: ActorWeights,
    cache: CacheArrays,
    decisions: _DecisionArrays,
    graph: int,
    candidate: int,
    out: np.ndarray,
) -> None:
    """Add the terms of h that are a candidate's own: its nodes', features' and messages'."""
    for column in range(decisions.nodes.shape[1]):
        position = _FIRST_CANDIDATE_NODE + column
        node_term = cache.nodes[position][cache.offsets[position, graph] + decisions.nodes[candidate, column]]
        for unit in range(len(out)):
            out[unit] += node_term[unit]
    _add_product(out, decisions.features[candidate], weights.feature_map)
    _add_product(out, decisions.messages[candidate], weights.message_map)


@inline
def _copy(out: np.ndarray, vector: np.ndarray) -> None:
    for unit in range(len(out)):
        out[unit] = vector[unit]


@inline
def _logit_and_mean(weights: ActorWeights, z_before_relu: np.ndarray) -> tuple[np.float32, np.float32]:
    logit, mean = np.float32(0), weights.mean_bias
    for unit in range(len(z_before_relu)):
        z = max(z_before_relu[unit], np.float32(0))
        logit += z * weights.logit_map[unit]
        mean += z * weights.mean_map[unit]
    return logit, mean


@kernel
def run_actor(
    weight_fields: tuple, cache_fields: tuple, decision_fields: tuple
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the logits [C], the means of the continuous actions [C], and p [D, H].

    It takes the fields of its named tuples as plain tuples, which Numba passes several microseconds faster.
    """
    weights, cache = ActorWeights(*weight_fields), CacheArrays(*cache_fields)
    decisions = _DecisionArrays(*decision_fields)
    # Kernels check no bounds, and the environment may be a user's own.
    if not (_has_valid_shapes(weights, cache, decisions) and _has_valid_indices(cache, decisions)):
        raise ValueError(MISFIT)
    decision_count, candidate_count = len(decisions.graph), len(decisions.nodes)
    hidden_width, output_width = weights.own_map.shape
    logits, means = np.empty(candidate_count, np.float32), np.empty(candidate_count, np.float32)
    h = np.empty((candidate_count, hidden_width), np.float32)
    pooled = np.zeros((decision_count, hidden_width), np.float32)
    decision_terms = np.empty(hidden_width, np.float32)
    pooled_terms, z = np.empty(output_width, np.float32), np.empty(output_width, np.float32)

    for decision in range(decision_count):
        first, end = decisions.offsets[decision], decisions.offsets[decision + 1]
        _write_decision_terms(weights, cache, decisions, decision, decision_terms)
        for candidate in range(first, end):
            _copy(h[candidate], decision_terms)
            _add_candidate_terms(
                weights, cache, decisions, decisions.graph[decision], candidate, h[candidate]
            )
            for unit in range(hidden_width):
                h[candidate, unit] = max(h[candidate, unit], np.float32(0))
                pooled[decision, unit] += h[candidate, unit]
        for unit in range(hidden_width):
            pooled[decision, unit] /= np.float32(end - first)

        _copy(pooled_terms, weights.pooled_bias)
        _add_product(pooled_terms, pooled[decision], weights.pooled_map)
        for candidate in range(first, end):
            _copy(z, pooled_terms)
            _add_product(z, h[candidate], weights.own_map)
            logits[candidate], means[candidate] = _logit_and_mean(weights, z)
    return logits, means, pooled


@kernel
def run_critic(
    weights: CriticWeights,
    cache: CacheArrays,
    graph_index: np.ndarray,
    agent: np.ndarray,
    inputs: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> np.ndarray:
    """Return the state values [D]. `inputs` are p, the context and the state, each with D rows."""
    pooled, context, state = inputs
    input_width = pooled.shape[1] + context.shape[1] + state.shape[1]
    if len(state) != len(graph_index) or input_width != len(weights.input_map):
        raise ValueError(MISFIT)
    width = len(weights.hidden_map)
    values = np.full(len(graph_index), weights.output_bias, np.float32)
    first_layer, second_layer = np.empty(width, np.float32), np.empty(width, np.float32)

    for decision, graph in enumerate(graph_index):
        graph_terms = cache.graph[graph, width:]
        agent_terms = cache.nodes[_AGENT][cache.offsets[_AGENT, graph] + agent[decision], width:]
        for unit in range(width):
            first_layer[unit] = weights.input_bias[unit] + graph_terms[unit] + agent_terms[unit]
        first_row = 0
        for block in inputs:
            _add_product(first_layer, block[decision], weights.input_map[first_row:])
            first_row += block.shape[1]
        for unit in range(width):
            first_layer[unit] = max(first_layer[unit], np.float32(0))
        _copy(second_layer, weights.hidden_bias)
        _add_product(second_layer, first_layer, weights.hidden_map)
        for unit in range(width):
            values[decision] += max(second_layer[unit], np.float32(0)) * weights.output_map[unit]
    return values


@kernel
def sum_messages(
    node_terms: np.ndarray, edge_terms: np.ndarray, edges: LiveEdges, first_source: np.ndarray
) -> np.ndarray:
    """Sum weight * relu(the source's node term + the edge term) over each candidate's edges.

    Args:
        node_terms: float32 [nodes, M]: the term of every source node of the batch.
        edge_terms: float32 [E, M]: the term of every edge's features.
        edges: The live edges. Candidate c receives those from `offsets[c]` up to `offsets[c + 1]`.
        first_source: int64 [C]: the row of `node_terms` at which each candidate's graph begins.

    Returns:
        float32 [C, M].

    Raises:
        ValueError: If the edges point outside these arrays, as those of a user's environment might.
    """
    candidate_count, edge_count = len(first_source), len(edge_terms)
    sums = np.zeros((candidate_count, node_terms.shape[1]), np.float32)
    if len(edges.offsets) != candidate_count + 1:
        raise ValueError(MISFIT)
    if len(edges.source) != edge_count or len(edges.weight) != edge_count:
        raise ValueError(MISFIT)
    for candidate in range(candidate_count):
        total, first_node = sums[candidate], first_source[candidate]
        for edge in range(edges.offsets[candidate], edges.offsets[candidate + 1]):
            if not (0 <= edge < edge_count and 0 <= edges.source[edge] < len(node_terms) - first_node):
                raise ValueError(MISFIT)
            node_term, edge_term = node_terms[first_node + edges.source[edge]], edge_terms[edge]
            weight = edges.weight[edge]
            # A unit is one of the M entries of a message.
            for unit in range(len(total)):
                total[unit] += weight * max(node_term[unit] + edge_term[unit], np.float32(0))
    return sums


@kernel
def contrast_of(tails: np.ndarray, clock: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Do as `encoders.scan.contrast`: compare each candidate's tails [C, K] with its decision's largest."""
    channels = tails.shape[1]
    contrast = np.empty((len(tails), 2 * channels), np.float32)
    for decision in range(len(offsets) - 1):
        candidates = range(offsets[decision], offsets[decision + 1])
        for column in range(2 * channels):
            largest = -np.inf
            for candidate in candidates:
                value = tails[candidate, column % channels] + clock[candidate] * (column >= channels)
                contrast[candidate, column] = value
                largest = max(largest, contrast[candidate, column])
            for candidate in candidates:
                difference = contrast[candidate, column] - largest
                # The result lies between -`CONTRAST_LIMIT` and 0.
                contrast[candidate, column] = CONTRAST_LIMIT * squash(difference, 1.0)
    return contrast
