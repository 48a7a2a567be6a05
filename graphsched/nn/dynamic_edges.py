"""The dynamic edge convolution, which passes messages along a decision's live edges into its candidates.

Live edges are grouped by the candidate that they lead to. In a `LiveEdges`, candidate c receives the edges
from `offsets[c]` up to `offsets[c + 1]`, and each edge has a `source` node, a `weight` and `features`.
M is the width of a message. A `Relation` names the node type of the `source`, and counts an edge's
`features`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from graphsched.core.arrays import offsets_of
from graphsched.core.compiled import kernel
from graphsched.core.env import LiveEdges
from graphsched.core.schema import Relation
from graphsched.nn.fast.mlp import sum_messages


class BatchedLiveEdges(NamedTuple):
    """Live edges whose candidates lie on different graphs of a batch."""

    edges: LiveEdges
    """Each source node is numbered within its own graph."""
    first_source: np.ndarray
    """int64 [C]: the row in the batch at which the source nodes of each candidate's graph begin."""


class DynamicEdgeConv(nn.Module):
    """A convolution with the messages of GINE (Hu et al. 2020), over edges that last for one decision.

    For candidate c, with its live edges j -> c and the encoder's node embeddings e:

        m_c = Q sum_j weight_jc relu(P e_j + W features_jc)

    Q starts at 0, so training begins with the network that has no such convolution. This is unrelated to
    PyG's class of the same name, which finds its edges by nearest neighbours.

    `forward` computes only the sum. The head applies P once for each pass of the encoder, and adds the
    product with Q to its first layer in place.

    Args:
        relation: The type of the live edges.
        width: The size of a node embedding.
        message_width: M.
        head_width: H.

    Attributes:
        source_type: The node type that the edges come from.
        node_map: P, from width to M.
        edge_map: W [edge features, M].
        out: Q [M, H].
    """

    def __init__(self, relation: Relation, width: int, message_width: int, head_width: int) -> None:
        super().__init__()
        self.source_type = relation.source
        # He's initial scale for the weights before a ReLU: sqrt(2 / inputs).
        he_scale = (2 / max(relation.features, 1)) ** 0.5
        # Forking leaves the rest of the network with the initial weights that it has without this module.
        with torch.random.fork_rng(devices=[]):
            self.node_map = nn.Linear(width, message_width)
            self.edge_map = nn.Parameter(torch.randn(relation.features, message_width) * he_scale)
        self.out = nn.Parameter(torch.zeros(message_width, head_width))
        nn.init.zeros_(self.node_map.weight)

    def forward(self, node_terms: Tensor, live_edges: BatchedLiveEdges) -> Tensor:
        """Return each candidate's sum of messages [C, M], given P e [nodes, M] for all source nodes."""
        edge_terms = torch.from_numpy(live_edges.edges.features).to(node_terms.device) @ self.edge_map
        if node_terms.is_cpu:
            return _SumMessages.apply(node_terms, edge_terms, live_edges)
        return _sum_messages_in_torch(node_terms, edge_terms, live_edges)

    def from_embeddings(self, embeddings: Tensor, live_edges: BatchedLiveEdges) -> Tensor:
        """Do as `forward`, given e [nodes, width]. It is cheaper where the edges are fewer than the nodes."""
        edges, first_source = live_edges
        rows = torch.from_numpy(edges.source + first_source.repeat(np.diff(edges.offsets)))
        source_terms = self.node_map(embeddings.index_select(0, rows.to(embeddings.device)))
        one_row_each = edges._replace(source=np.arange(len(rows)))
        return self(source_terms, BatchedLiveEdges(one_row_each, np.zeros_like(first_source)))


@kernel
def _sum_messages_backward(
    node_terms: np.ndarray,
    edge_terms: np.ndarray,
    edges: LiveEdges,
    first_source: np.ndarray,
    sum_grads: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradients of the node terms and the edge terms, given those of the sums [C, M]."""
    node_grads, edge_grads = np.zeros_like(node_terms), np.empty_like(edge_terms)
    for candidate in range(len(first_source)):
        sum_grad = sum_grads[candidate]
        for edge in range(edges.offsets[candidate], edges.offsets[candidate + 1]):
            node, weight = first_source[candidate] + edges.source[edge], edges.weight[edge]
            node_term, edge_term = node_terms[node], edge_terms[edge]
            node_grad, edge_grad = node_grads[node], edge_grads[edge]
            for unit in range(len(sum_grad)):
                relu_grad = np.float32(node_term[unit] + edge_term[unit] > 0)
                edge_grad[unit] = weight * sum_grad[unit] * relu_grad
            for unit in range(len(sum_grad)):
                node_grad[unit] += edge_grad[unit]
    return node_grads, edge_grads


class _SumMessages(torch.autograd.Function):
    """`sum_messages` with gradients. On a CPU, torch's own operations would take most of an update."""

    @staticmethod
    def forward(ctx: Any, node_terms: Tensor, edge_terms: Tensor, live_edges: BatchedLiveEdges) -> Tensor:
        ctx.inputs = node_terms.detach().numpy(), edge_terms.detach().numpy(), *live_edges
        return torch.from_numpy(sum_messages(*ctx.inputs))

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        node_terms, edge_terms, edges, first_source = ctx.inputs
        sum_grads = grad_outputs[0].contiguous().numpy()
        node_grads, edge_grads = _sum_messages_backward(
            node_terms, edge_terms, edges, first_source, sum_grads
        )
        return torch.from_numpy(node_grads), torch.from_numpy(edge_grads), None


def _sum_messages_in_torch(node_terms: Tensor, edge_terms: Tensor, live_edges: BatchedLiveEdges) -> Tensor:
    """`sum_messages` for devices other than the CPU."""
    edges, first_source = live_edges
    candidate_of_edge = np.repeat(np.arange(len(first_source)), np.diff(edges.offsets))
    target = torch.from_numpy(candidate_of_edge).to(node_terms.device)
    source = torch.from_numpy(first_source[candidate_of_edge] + edges.source).to(node_terms.device)
    weight = torch.from_numpy(edges.weight).to(node_terms.device)
    messages = weight.unsqueeze(1) * (node_terms.index_select(0, source) + edge_terms).relu()
    return node_terms.new_zeros(len(first_source), node_terms.shape[1]).index_add_(0, target, messages)


def concatenate_edges(parts: Sequence[LiveEdges]) -> LiveEdges:
    """Return the live edges of several groups of candidates, once those groups are concatenated."""
    return LiveEdges(
        offsets=offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        source=np.concatenate([part.source for part in parts]),
        weight=np.concatenate([part.weight for part in parts]),
        features=np.concatenate([part.features for part in parts]),
    )


@kernel
def select_edges(edges: LiveEdges, candidates: np.ndarray) -> LiveEdges:
    """Return the live edges into the given candidates, which are renumbered in the given order."""
    offsets = np.zeros(len(candidates) + 1, np.int64)
    for position, candidate in enumerate(candidates):
        offsets[position + 1] = offsets[position] + edges.offsets[candidate + 1] - edges.offsets[candidate]
    source, weight = np.empty(offsets[-1], np.int64), np.empty(offsets[-1], np.float32)
    features = np.empty((offsets[-1], edges.features.shape[1]), np.float32)
    for position, candidate in enumerate(candidates):
        shift = edges.offsets[candidate] - offsets[position]
        for edge in range(offsets[position], offsets[position + 1]):
            source[edge] = edges.source[edge + shift]
            weight[edge] = edges.weight[edge + shift]
            new_row, old_row = features[edge], edges.features[edge + shift]
            for column in range(len(new_row)):
                new_row[column] = old_row[column]
    return LiveEdges(offsets, source, weight, features)
