"""Batches of graphs: from a problem's NumPy graphs to one PyG `HeteroData`, and back to a row per graph.

A `Graph` numbers its nodes within each node type. In a batch, the nodes of one type are concatenated graph
by graph, and the node offsets say where each graph's begin. A `GraphBatch` holds graphs whose arrays are
concatenated already, and every function here takes one in place of a list.

A `GraphBatch` has those arrays as one `Graph`, `stacked`, and `offsets` that group its rows by graph for each
*kind*: a node type, or an edge type (source type, name, target type). Where a graph has lost nodes during an
episode, `node_ids` gives the numbers that the remaining ones had in the instance. A `Graph` has features in
`nodes`, and `Edges` with `pairs` [2, edges], numbered within their own graph, and `features`. Its
`attributes` are named columns that are not features, such as the lengths that a scan adds up.
"""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData

from graphsched.core.arrays import offsets_of
from graphsched.core.env import GraphBatch
from graphsched.core.schema import Edges, Graph, Schema
from graphsched.nn.fast.graphs import NodeOffsets, as_batch, edge_index_of
from graphsched.nn.segments import Segments, select_segments


class HeteroGraphs(HeteroData):
    """Our `HeteroData`: one graph, or a batch of them. PyG's loaders keep this class in their batches."""

    @property
    def num_graphs(self) -> int:
        """The number of graphs, as in PyG's `Batch`."""
        nodes = self.node_stores[0]
        return len(nodes.ptr) - 1 if "ptr" in nodes else 1

    def to_homogeneous(
        self,
        node_attrs: list[str] | None = None,
        edge_attrs: list[str] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Data:
        """Do as PyG does, but pad each edge type's `edge_attr` with zeros to the widest, as PyG pads `x`.

        Nodes and edges have one set of names in the result. So by default an edge attribute that nodes have
        too, such as `length`, gets the prefix "edge_".
        """
        data = copy.copy(self)
        tables = [edges for edges in data.edge_stores if "edge_attr" in edges and edges.edge_attr.dim() == 2]
        width = max((edges.edge_attr.shape[1] for edges in tables), default=0)
        for edges in tables:
            edges.edge_attr = torch.nn.functional.pad(edges.edge_attr, (0, width - edges.edge_attr.shape[1]))
        if edge_attrs is None:
            node_keys = {key for nodes in data.node_stores for key in nodes}
            for edges in data.edge_stores:
                for key in sorted(node_keys.intersection(edges)):
                    edges[f"edge_{key}"] = edges.pop(key)
        return HeteroData.to_homogeneous(data, node_attrs, edge_attrs, *args, **kwargs)


def concatenate_batches(batches: Sequence[GraphBatch]) -> GraphBatch:
    """Return the graphs of several batches as one."""
    return GraphBatch(
        GraphBatch.of([batch.stacked for batch in batches]).stacked,
        {
            kind: offsets_of(np.concatenate([np.diff(batch.offsets[kind]) for batch in batches]))
            for kind in batches[0].offsets
        },
        {kind: np.concatenate([batch.node_ids[kind] for batch in batches]) for kind in batches[0].node_ids},
    )


def select_graphs(graphs: Sequence[Graph], indices: np.ndarray) -> Sequence[Graph]:
    """Return the graphs at these indices: as a batch if they were one, and otherwise as a list."""
    if not isinstance(graphs, GraphBatch):
        return [graphs[index] for index in indices]
    rows, offsets = {}, {}
    for kind, old_offsets in graphs.offsets.items():
        # The rows of the selected graphs, and their offsets once the others are gone.
        rows[kind], offsets[kind] = select_segments(old_offsets, indices)
    stacked = Graph(
        {kind: features.take(rows[kind], axis=0) for kind, features in graphs.stacked.nodes.items()},
        {
            kind: Edges(edges.pairs.take(rows[kind], axis=1), edges.features.take(rows[kind], axis=0))
            for kind, edges in graphs.stacked.edges.items()
        },
        {
            kind: {name: column[rows[kind]] for name, column in columns.items()}
            for kind, columns in graphs.stacked.attributes.items()
        },
    )
    return GraphBatch(stacked, offsets, {kind: ids[rows[kind]] for kind, ids in graphs.node_ids.items()})


def collate(schema: Schema, graphs: Sequence[Graph]) -> HeteroData:
    """Batch graphs as `Batch.from_data_list` does, without building a `HeteroData` for each one first.

    Args:
        schema: The node and edge types, all of which every graph has.
        graphs: At least one graph.

    Returns:
        The batch, with `x`, `batch` and `ptr` for each node type, `edge_index` and `edge_attr` for each edge
        type, and the graphs' further attributes.
    """
    batch, data = as_batch(graphs), HeteroGraphs()
    stacked, offsets = batch.stacked, batch.offsets
    for node_type in schema.nodes:
        nodes = data[node_type]
        nodes.x = torch.from_numpy(stacked.nodes[node_type])
        nodes.batch = torch.from_numpy(np.repeat(np.arange(len(batch)), np.diff(offsets[node_type])))
        nodes.ptr = torch.from_numpy(offsets[node_type])
    for edge_type in schema.edges:
        data[edge_type].edge_index = torch.from_numpy(edge_index_of(batch, edge_type))
        data[edge_type].edge_attr = torch.from_numpy(stacked.edges[edge_type].features)
    for kind, columns in stacked.attributes.items():
        for name, column in columns.items():
            data[kind][name] = torch.from_numpy(column)
    return data


def graph_segments(data: HeteroData, node_type: str) -> Segments:
    """Group a batch's nodes of one type by their graph."""
    return Segments(data[node_type].batch, data[node_type].ptr.diff())


def with_live_features(graph: Graph, live_features: Mapping[str, np.ndarray]) -> Graph:
    """Return the graph with live features appended to its nodes' own. The edges are shared, not copied."""
    nodes = {
        node_type: np.hstack([features, live_features[node_type]]) if node_type in live_features else features
        for node_type, features in graph.nodes.items()
    }
    return Graph(nodes, graph.edges, graph.attributes)


def mean_embeddings(embeddings: Mapping[str, torch.Tensor], node_offsets: NodeOffsets) -> torch.Tensor:
    """Read out each graph as the mean embedding of each node type: [graphs, node types * width]."""
    # `Segments` groups the rows, here by graph, and `mean` averages each group.
    means = [
        Segments.from_sizes(np.diff(node_offsets[node_type]), nodes.device).mean(nodes)
        for node_type, nodes in embeddings.items()
    ]
    return torch.cat(means, dim=1)
