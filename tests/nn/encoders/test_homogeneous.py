"""The adapter for PyG's homogeneous models."""

import pytest
import torch
from torch import nn
from torch_geometric import nn as pyg

from graphsched.core import Edges, Graph, get_problem
from graphsched.nn.batch import collate
from graphsched.nn.encoders import HomogeneousEncoder
from graphsched.nn.settings import NetworkSettings
from tests.nn.untrained import three_graphs

SETTINGS = NetworkSettings(width=8)


@pytest.mark.parametrize(
    ("build", "reads_edge_features"),
    [
        (lambda: pyg.GIN(8, 8, 2, norm="batch_norm", dropout=0.5), False),
        (lambda: pyg.GCN(-1, 8, 2), False),
        (lambda: pyg.GAT(8, 8, 2, v2=True), False),
        (lambda: pyg.GAT(8, 8, 2, v2=True, edge_dim=8), True),
        (lambda: [pyg.GPSConv(8, pyg.GINEConv(nn.Linear(8, 8)), heads=2) for _ in range(2)], True),
        (lambda: nn.ModuleList([pyg.GPSConv(8, pyg.SAGEConv(8, 8)), pyg.GPSConv(8, None)]), False),
        (lambda: nn.Sequential(pyg.TransformerConv(8, 8), nn.ReLU(), pyg.GraphNorm(8)), False),
        (lambda: pyg.Sequential("x, edge_index", [(pyg.SAGEConv(8, 8), "x, edge_index -> x")]), False),
    ],
)
def test_a_model_runs_as_it_is_and_keeps_the_graphs_of_a_batch_apart(build, reads_edge_features):
    torch.manual_seed(0)
    schema, graphs = get_problem("workflow").schema, three_graphs("workflow")
    encoder = HomogeneousEncoder(schema, SETTINGS, build()).eval()
    alone = [encoder(collate(schema, [graph])) for graph in graphs]
    for node_type, batched in encoder(collate(schema, graphs)).items():
        torch.testing.assert_close(
            batched, torch.cat([each[node_type] for each in alone]), atol=1e-4, rtol=1e-4
        )
    negated = {kind: Edges(pairs, -features) for kind, (pairs, features) in graphs[0].edges.items()}
    changed = encoder(collate(schema, [Graph(graphs[0].nodes, negated)]))
    assert torch.equal(changed["task"], alone[0]["task"]) != reads_edge_features


def test_messages_follow_the_edges_of_every_type():
    schema = get_problem("workflow").schema
    data = collate(schema, three_graphs("workflow"))
    encoder = HomogeneousEncoder(schema, SETTINGS, pyg.SimpleConv(aggr="sum"))
    inputs = {
        kind: embed(data[kind].x) for kind, embed in zip(schema.nodes, encoder.node_inputs, strict=True)
    }
    expected = {kind: torch.zeros_like(x) for kind, x in inputs.items()}
    for (source_type, _, target_type), (sources, targets) in data.edge_index_dict.items():
        expected[target_type].index_add_(0, targets, inputs[source_type][sources])
    torch.testing.assert_close(encoder(data), expected)
