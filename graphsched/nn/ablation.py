"""Take information away from a policy: hide some of its features, or shuffle the edges of its graph.

A schema's `hidden` names the features that a network must read as 0, and `visible(owner, features)` is a mask
[features] that is False for those. A role's `features` are its candidates', and its `relation` is the type of
its live edges, or None.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from graphsched.core.env import Decisions, GraphBatch
from graphsched.core.schema import Edges, EdgeType, Graph, Schema
from graphsched.nn.fast.graphs import as_batch

if TYPE_CHECKING:
    from torch import Tensor


class FeatureMask:
    """Sets the features of decisions to 0 that a schema hides."""

    def __init__(self, schema: Schema) -> None:
        self._hides_any = bool(schema.hidden)
        self._candidate = [schema.visible(role.name, role.features) for role in schema.roles]
        self._context = [schema.visible(role.name, role.context) for role in schema.roles]
        self._live_edge = {
            index: schema.visible(role.relation.name, role.relation.features)
            for index, role in enumerate(schema.roles)
            if role.relation
        }

    def __call__(self, decisions: Decisions) -> Decisions:
        """Return a copy of the decisions without their hidden features."""
        if not self._hides_any:
            return decisions
        # The role's index in the schema, and the live edges or None.
        role, edges = decisions.role, decisions.edges
        return decisions._replace(
            features=decisions.features * self._candidate[role],
            context=decisions.context * self._context[role],
            edges=edges._replace(features=edges.features * self._live_edge[role]) if edges else None,
        )


class GraphFeatureMask:
    """Does the same for the features of nodes and edges. `live_counts` counts each node type's live ones."""

    def __init__(self, schema: Schema, live_counts: Mapping[str, int]) -> None:
        # An edge type's features go by the name of its relation, which is the middle of its three parts.
        masks: dict[str | EdgeType, np.ndarray] = {
            edge_type: schema.visible(edge_type[1], count) for edge_type, count in schema.edges.items()
        }
        for node_type, count in schema.nodes.items():
            live = schema.visible(node_type, live_counts.get(node_type, 0))
            masks[node_type] = np.append(schema.visible(node_type, count), live)
        self._visible = {kind: mask for kind, mask in masks.items() if not mask.all()}

    def __call__(self, kind: str | EdgeType, features: "Tensor") -> "Tensor":
        """Return the features [rows, columns] of a node type or an edge type without the hidden ones."""
        return features * features.new_tensor(self._visible[kind]) if kind in self._visible else features


def shuffle_edges(graphs: Sequence[Graph], rng: np.random.Generator) -> GraphBatch:
    """Relabel the ends of all edges by one random permutation of each graph's nodes of each type.

    Each graph keeps its shape, so an acyclic one stays acyclic, but its edges join the wrong nodes.
    """
    batch = as_batch(graphs)
    # `batch.stacked` is one `Graph` with the rows of all graphs, and `batch.offsets` groups those by graph
    # for each node type and edge type. An edge's nodes are numbered within its own graph.
    graph_numbers = np.arange(len(batch))
    new_labels = {}
    for node_type in batch.stacked.nodes:
        offsets = batch.offsets[node_type]
        graph_of_node = graph_numbers.repeat(np.diff(offsets))
        permutation = np.lexsort((rng.random(len(graph_of_node)), graph_of_node))
        new_labels[node_type] = permutation - offsets[graph_of_node]

    edges = {}
    for edge_type, (pairs, features) in batch.stacked.edges.items():
        graph_of_edge = graph_numbers.repeat(np.diff(batch.offsets[edge_type]))
        # An edge type is (source type, name, target type), and `pairs` [2, edges] is sources and targets.
        ends = [
            new_labels[node_type][batch.offsets[node_type][graph_of_edge] + nodes]
            for node_type, nodes in zip(edge_type[::2], pairs, strict=True)
        ]
        edges[edge_type] = Edges(np.stack(ends), features)
    return replace(batch, stacked=replace(batch.stacked, edges=edges))


def shuffle_live_edges(
    decisions: Decisions, source_counts: np.ndarray, rng: np.random.Generator
) -> Decisions:
    """Give each live edge a random source. `source_counts` [D] counts the possible ones of each decision."""
    if not decisions.edges:
        return decisions
    # The first offsets group the candidates by decision, and the second the edges by candidate.
    counts = source_counts.repeat(np.diff(decisions.offsets)).repeat(np.diff(decisions.edges.offsets))
    return decisions._replace(edges=decisions.edges._replace(source=rng.integers(counts)))
