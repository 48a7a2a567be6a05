"""The GIN encoder of `nn/encoders/encoder.py` in NumPy, without gradients.

Change the two together: `tests/nn/fast/test_policy.py` checks that they agree. With x for features, a node's
first embedding is relu(W x + b). Then each layer computes, for the embedding h_i of each node:

    m_i  = h_i + the sum over the edge types that lead to i of MLP((1 + eps) h_i + aggregate_j message_ji)
    h_i' = LayerNorm(m_i + MLP(m_i))

The message from j is h_j, as in GIN (Xu et al. 2019). Along an edge with features it is relu(h_j + W x_ji),
as in GINE (Hu et al. 2020).

It computes in float64, so that nodes which the graph does not tell apart get the same float32 embedding, in
whatever order their messages are added. `schema.visible` is False for the features that a model reads as 0.
"""

import numpy as np

from graphsched.core.env import GraphBatch
from graphsched.core.schema import EdgeType, Schema
from graphsched.nn.fast.graphs import edge_index_of
from graphsched.nn.fast.layers import (
    Shapes,
    Weights,
    layer_norm,
    layer_norm_shapes,
    linear,
    linear_shapes,
    relu,
    two_layer_mlp,
    two_layer_mlp_shapes,
)
from graphsched.nn.settings import NetworkSettings

_EDGES_PER_BLOCK = 1024
"""Messages are computed for this many edges at a time, which keeps them in the processor's cache."""


class GinEncoder:
    """Embeds the nodes of a batch of graphs.

    Args:
        schema: The node and edge types, with their feature counts.
        settings: The shape of the network. `supports` must hold for them.
        weights: Those of a whole policy, among which the encoder's begin with "encoder.".
    """

    def __init__(self, schema: Schema, settings: NetworkSettings, weights: Weights) -> None:
        self._schema, self._settings, self._weights = schema, settings, weights
        # The feature count of each edge type that the setting `drop_edges` leaves.
        self._edge_types = settings.kept_edges(schema)

    @staticmethod
    def supports(settings: NetworkSettings) -> bool:
        """Return whether these settings describe an encoder that this class repeats."""
        return (
            settings.encoder == "gin"
            and settings.aggregation in ("mean", "sum")
            and settings.weights == "by-type"
            and settings.refresh == "never"
            and not settings.pooled_exchange
        )

    def shapes(self) -> Shapes:
        """List the weights that it needs."""
        width, shapes = self._settings.width, Shapes()
        for index, feature_count in enumerate(self._schema.nodes.values()):
            shapes |= linear_shapes(f"encoder.inputs.{index}", feature_count, width)
        for layer in self._layer_names():
            for index, feature_count in enumerate(self._edge_types.values()):
                shapes[f"{layer}.convs.{index}.eps"] = (1,)
                shapes |= two_layer_mlp_shapes(f"{layer}.convs.{index}.nn", width)
                if feature_count:
                    shapes |= linear_shapes(f"{layer}.convs.{index}.lin", feature_count, width)
            for index in range(len(self._schema.nodes)):
                shapes |= two_layer_mlp_shapes(f"{layer}.mlps.{index}", width)
                shapes |= layer_norm_shapes(f"{layer}.norms.{index}", width)
        return shapes

    def __call__(self, batch: GraphBatch) -> dict[str, np.ndarray]:
        """Return the embeddings, float64 [nodes, width] for each node type."""
        weights, embeddings = self._weights, {}
        for index, (node_type, feature_count) in enumerate(self._schema.nodes.items()):
            features = batch.stacked.nodes[node_type] * self._schema.visible(node_type, feature_count)
            embeddings[node_type] = relu(linear(weights, f"encoder.inputs.{index}", features))
        for layer in self._layer_names():
            sums = dict(embeddings)
            for index, edge_type in enumerate(self._edge_types):
                convolved = self._convolve(f"{layer}.convs.{index}", batch, edge_type, embeddings)
                sums[edge_type[2]] = sums[edge_type[2]] + convolved
            for index, (node_type, m) in enumerate(sums.items()):
                updated = m + two_layer_mlp(weights, f"{layer}.mlps.{index}", m)
                embeddings[node_type] = layer_norm(weights, f"{layer}.norms.{index}", updated)
        return embeddings

    def _layer_names(self) -> list[str]:
        return [f"encoder.layers.{index}" for index in range(self._settings.depth)]

    def _convolve(
        self, name: str, batch: GraphBatch, edge_type: EdgeType, embeddings: dict[str, np.ndarray]
    ) -> np.ndarray:
        """Return the convolution over one edge type, [target nodes, width]."""
        source_type, relation, target_type = edge_type
        sources, targets = edge_index_of(batch, edge_type)
        features = batch.stacked.edges[edge_type].features
        visible = self._schema.visible(relation, self._edge_types[edge_type])
        own, width = embeddings[target_type], self._settings.width
        aggregated = np.zeros(own.shape)
        for first in range(0, len(sources), _EDGES_PER_BLOCK):
            block = slice(first, first + _EDGES_PER_BLOCK)
            messages = embeddings[source_type].take(sources[block], axis=0)
            if len(visible):
                messages += linear(self._weights, f"{name}.lin", features[block] * visible)
                relu(messages)
            # `add.at` is fast only on flat arrays.
            cells = targets[block, None] * width + np.arange(width)
            np.add.at(aggregated.ravel(), cells.ravel(), messages.ravel())
        if self._settings.aggregation == "mean":
            aggregated /= np.maximum(np.bincount(targets, minlength=len(own)), 1)[:, None]
        aggregated += own + self._weights[f"{name}.eps"] * own
        return two_layer_mlp(self._weights, f"{name}.nn", aggregated)
