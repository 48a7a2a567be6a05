"""From a problem's NumPy graphs to PyG's HeteroData."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch_geometric.data import HeteroData

from graphsched.core.arrays import offsets_of
from graphsched.core.schema import Graph, Schema


def first_nodes(graphs: Sequence[Graph]) -> dict[str, np.ndarray]:
    """For each node type, where each graph's nodes begin in a batch, and where the last one's end."""
    return {kind: offsets_of(len(graph.nodes[kind]) for graph in graphs) for kind in graphs[0].nodes}


def collate(schema: Schema, graphs: Sequence[Graph]) -> HeteroData:
    """What `Batch.from_data_list` gives, without building a HeteroData for each graph first."""
    data, first = HeteroData(), first_nodes(graphs)
    for kind in schema.nodes:
        data[kind].x = torch.from_numpy(np.concatenate([graph.nodes[kind] for graph in graphs]))
        data[kind].batch = torch.from_numpy(np.repeat(np.arange(len(graphs)), np.diff(first[kind])))
    for edge_type in schema.edges:
        edges = [graph.edges[edge_type] for graph in graphs]
        shift = np.stack([first[edge_type[0]][:-1], first[edge_type[2]][:-1]])
        pairs = np.concatenate([each.pairs for each in edges], axis=1)
        pairs = pairs + np.repeat(shift, [each.pairs.shape[1] for each in edges], axis=1)
        data[edge_type].edge_index = torch.from_numpy(pairs)
        data[edge_type].edge_attr = torch.from_numpy(np.concatenate([each.features for each in edges]))
    return data


def with_live(graph: Graph, live: Mapping[str, np.ndarray]) -> Graph:
    """The graph with live features after each node's own. Its edges are shared, not copied."""
    nodes = {kind: np.hstack([x, live[kind]]) if kind in live else x for kind, x in graph.nodes.items()}
    return Graph(nodes, graph.edges)
