"""Batching NumPy graphs."""

import pytest
import torch
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader

import graphsched
from graphsched.core import get_problem
from graphsched.nn.batch import collate
from tests.nn.plugins import PROBLEMS_AND_TIERS, SIZES
from tests.nn.untrained import three_graphs


def test_collate_agrees_with_pyg():
    schema, graphs = get_problem("workflow").schema, three_graphs("workflow")
    ours = collate(schema, graphs)
    pygs = Batch.from_data_list([collate(schema, [graph]) for graph in graphs])
    for node_type in schema.nodes:
        assert torch.equal(ours[node_type].x, pygs[node_type].x)
    for edge_type in schema.edges:
        assert torch.equal(ours[edge_type].edge_index, pygs[edge_type].edge_index)
        assert torch.equal(ours[edge_type].edge_attr, pygs[edge_type].edge_attr)


def assert_joined(data):
    """Check `to_homogeneous` against each type's own arrays, which it must leave as they were."""
    before, joined = data.clone(), data.to_homogeneous()
    rows = {kind: (joined.node_type == at).nonzero()[:, 0] for at, kind in enumerate(data.node_types)}
    pairs = [(joined.x[rows[kind]], data[kind].x) for kind in data.node_types]
    for at, kind in enumerate(data.edge_types):
        sources, targets = data[kind].edge_index
        expected = torch.stack([rows[kind[0]][sources], rows[kind[2]][targets]])
        assert torch.equal(joined.edge_index[:, joined.edge_type == at], expected)
        pairs.append((joined.edge_attr[joined.edge_type == at], data[kind].edge_attr))
    for padded, own in pairs:
        assert torch.equal(padded[:, : own.shape[1]], own)
        assert not padded[:, own.shape[1] :].any()
    for kind in (*data.node_types, *data.edge_types):
        torch.testing.assert_close(dict(data[kind]), dict(before[kind]))
    return joined


@pytest.mark.parametrize(("name", "features"), PROBLEMS_AND_TIERS)
def test_a_batch_becomes_homogeneous(name, features):
    problem = get_problem(name).with_features(features)
    data = collate(
        problem.schema, [problem.graph(each) for each in graphsched.generate(name, SIZES[name], 2)]
    )
    joined = assert_joined(data)
    assert data.num_graphs == 2
    assert joined.batch.tolist() == [graph for nodes in data.node_stores for graph in nodes.batch.tolist()]
    if name == "workflow":  # Its tasks and its edges both have a `length`.
        assert torch.equal(joined.length[joined.node_type == 0], data["task"].length)
        assert torch.equal(joined.edge_length[joined.edge_type == 0], data["precedes"].length)


@pytest.mark.parametrize("name", ["workflow", "edge", "pricing", "timetable", "jobshop"])
def test_a_dataset_s_graphs_and_pyg_s_batches_of_them_become_homogeneous(name, tmp_path):
    problem = get_problem(name)
    for index, instance in enumerate(graphsched.generate(name, SIZES[name], 2)):
        problem.write(instance, tmp_path / f"instance-{index}")
    dataset = graphsched.load_dataset(tmp_path, problem=name)
    (batch,) = DataLoader(dataset, batch_size=2)
    assert [len(assert_joined(data).y) for data in (dataset[0], batch)] == [1, 2]
