"""How the nodes of several graphs are numbered in one batch.

A `Graph` numbers its nodes within each node type. In a batch, the nodes of one type are concatenated graph
by graph. A `GraphBatch` holds graphs whose arrays are concatenated already, as one `Graph`, `stacked`, with
the `offsets` of each graph's rows.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from graphsched.core.arrays import offsets_of
from graphsched.core.env import GraphBatch
from graphsched.core.schema import EdgeType, Graph

NodeOffsets = Mapping[str, np.ndarray]
"""int64 [graphs + 1] for each node type: where each graph's nodes begin in a batch."""


def node_offsets_of(graphs: Sequence[Graph]) -> NodeOffsets:
    """Return the node offsets that these graphs have as a batch."""
    if isinstance(graphs, GraphBatch):
        return {node_type: graphs.offsets[node_type] for node_type in graphs.stacked.nodes}
    return {
        node_type: offsets_of(len(graph.nodes[node_type]) for graph in graphs)
        for node_type in graphs[0].nodes
    }


def as_batch(graphs: Sequence[Graph]) -> GraphBatch:
    """Return at least one graph as a `GraphBatch`."""
    return graphs if isinstance(graphs, GraphBatch) else GraphBatch.of(graphs)


def edge_index_of(batch: GraphBatch, edge_type: EdgeType) -> np.ndarray:
    """Return int64 [2, edges]: the sources and targets of one edge type, numbered across the batch."""
    source_type, _, target_type = edge_type
    first_nodes = np.stack([batch.offsets[source_type][:-1], batch.offsets[target_type][:-1]])
    edge_counts = np.diff(batch.offsets[edge_type])
    return batch.stacked.edges[edge_type].pairs + np.repeat(first_nodes, edge_counts, axis=1)
