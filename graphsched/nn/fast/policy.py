"""A policy that acts without torch: the GIN encoder in NumPy, and the compiled head of each role.

It stands in for `nn.policy.Policy` in a `PolicyRunner`, and cannot learn. H is the width of a head's first
layer. A *term* is the product of an embedding with its block of that layer, as in `MlpHead.cache_embeddings`.

A `Role` names the node types of a `candidate` and of the acting node (`agent`, or None), and the type of its
live edges (`relation`, or None). Its `features` and `context`, and the schema's `state`, are numbers of
features.
"""

import functools
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphsched.core.registry.networks import DEFAULT_HEAD
from graphsched.core.schema import Graph, Role, Schema
from graphsched.nn.fast.encoder import GinEncoder
from graphsched.nn.fast.graphs import NodeOffsets, as_batch, node_offsets_of
from graphsched.nn.fast.head import CompiledMlp, LiveEdgeTerms, Scorer, cache_arrays
from graphsched.nn.fast.layers import Shapes, Weights, linear, linear_shapes, product
from graphsched.nn.settings import NetworkSettings


class NumpyEncoding(NamedTuple):
    """A batch of graphs after the encoder."""

    node_offsets: NodeOffsets
    """Where each graph's nodes begin in the batch."""
    heads: list[Scorer]
    """Each role's head, with its terms of those graphs."""


class NumpyPolicy:
    """An encoder with one head for each role.

    Args:
        schema: The problem's schema.
        settings: The shape of the network. `supports` must hold for them.
        weights: The `state_dict` of the torch policy, as float32 arrays of the given `shapes`.
    """

    def __init__(self, schema: Schema, settings: NetworkSettings, weights: Weights) -> None:
        self.schema, self.settings = schema, settings
        self.encoder = GinEncoder(schema, settings, weights)
        self._head_weights = [
            {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}
            for prefix in map(_head_prefix, range(len(schema.roles)))
        ]
        self._reads_live_edges = [settings.keeps_live_edges(schema, role) for role in schema.roles]

    @staticmethod
    def supports(settings: NetworkSettings) -> bool:
        """Return whether these settings describe a network that this class repeats."""
        return GinEncoder.supports(settings) and settings.head == DEFAULT_HEAD and settings.heads == "shared"

    def shapes(self) -> Shapes:
        """List the weights that a torch policy with the same schema and settings has."""
        return self.encoder.shapes() | {
            _head_prefix(index) + name: shape
            for index, role in enumerate(self.schema.roles)
            for name, shape in _head_shapes(self.schema, role, self.settings).items()
        }

    def reads_live_edges(self, role_index: int) -> bool:
        """Return whether the head of a role reads live edges."""
        return self._reads_live_edges[role_index]

    def encode_for_acting(self, graphs: Sequence[Graph]) -> NumpyEncoding:
        """Run the encoder on a batch of graphs, and project its embeddings for every head."""
        embeddings, node_offsets = self.encoder(as_batch(graphs)), node_offsets_of(graphs)
        # [graphs, node types * width]: each graph's mean embedding of each node type, or 0 if it has none.
        means = np.hstack(
            [
                [nodes[first:end].sum(axis=0) / max(end - first, 1) for first, end in pairwise(offsets)]
                for nodes, offsets in ((embeddings[kind], node_offsets[kind]) for kind in self.schema.nodes)
            ]
        )
        heads = [
            self._head(index, embeddings, means, node_offsets) for index in range(len(self.schema.roles))
        ]
        return NumpyEncoding(node_offsets, heads)

    def compiled_heads(self, encoding: NumpyEncoding, with_critic: bool) -> list[Scorer]:
        """Return each role's head for the decisions on some encoded graphs. They give no state values."""
        if with_critic:
            raise ValueError("only a torch policy has a critic")
        return encoding.heads

    def _head(
        self, role_index: int, embeddings: dict[str, np.ndarray], means: np.ndarray, offsets: NodeOffsets
    ) -> Scorer:
        role, weights = self.schema.roles[role_index], self._head_weights[role_index]

        def terms(name: str, rows: np.ndarray) -> np.ndarray:
            return linear(weights, name, rows).astype(np.float32)

        cache = cache_arrays(
            role,
            terms("graph_map", means),
            terms("agent_map", embeddings[role.agent]) if role.agent else None,
            [terms(f"node_maps.{column}", embeddings[kind]) for column, kind in enumerate(role.candidate)],
            offsets,
        )
        live_edges = None
        if role.relation and self.reads_live_edges(role_index):
            live_edges = LiveEdgeTerms(
                of_sources=terms("hop.node_map", embeddings[role.relation.source]),
                source_offsets=offsets[role.relation.source],
                of_features=functools.partial(product, matrix=weights["hop.edge_map"]),
            )
        return CompiledMlp(weights, cache, live_edges)


def _head_prefix(role_index: int) -> str:
    """Return how the names of a head's weights begin. The 0 is its place among the role's heads."""
    return f"heads.{role_index}.0."


def _head_shapes(schema: Schema, role: Role, settings: NetworkSettings) -> Shapes:
    """List the weights of an `MlpHead`, whose docstring says what they are."""
    width, hidden = settings.width, settings.head_width
    output_width = max(hidden * 2 // 3, 1)
    shapes: Shapes = {
        "feature_map": (role.features, hidden),
        "context_map": (role.context, hidden),
        **linear_shapes("graph_map", width * len(schema.nodes), 2 * hidden),
        **linear_shapes("own", hidden, output_width, bias=False),
        **linear_shapes("peers", hidden, output_width),
        **linear_shapes("logit", output_width, 1, bias=False),
        **linear_shapes("critic_input", hidden + role.context + schema.state, hidden),
        **linear_shapes("critic.1", hidden, hidden),
        **linear_shapes("critic.3", hidden, 1),
    }
    for column in range(len(role.candidate)):
        shapes |= linear_shapes(f"node_maps.{column}", width, hidden, bias=False)
    if role.agent:
        shapes |= linear_shapes("agent_map", width, 2 * hidden, bias=False)
    if role.action != "choice":
        shapes |= linear_shapes("mean", output_width, 1) | {"log_std": ()}
    if role.relation and settings.keeps_live_edges(schema, role):
        shapes |= linear_shapes("hop.node_map", width, settings.message_width)
        shapes["hop.edge_map"] = (role.relation.features, settings.message_width)
        shapes["hop.out"] = (settings.message_width, hidden)
    return shapes
