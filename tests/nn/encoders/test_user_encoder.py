"""What a user's whole encoder is given, and how its faults are explained."""

import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric.nn import HeteroConv, Linear, SAGEConv

import graphsched
from graphsched import InputError
from graphsched.core import get_problem
from graphsched.nn.batch import collate
from graphsched.nn.encoders.user_encoder import build_encoder
from graphsched.nn.settings import NetworkSettings
from graphsched.rl.one_shot_ddpg import MADDPG, LearnerSettings
from tests.nn.plugins import train_briefly
from tests.nn.untrained import three_graphs

pytestmark = pytest.mark.usefixtures("documented")


class Awkward(nn.Module):
    """It has lazy layers of both libraries, BatchNorm, dropout, tied and unused weights, and a mask."""

    def __init__(self, schema, settings):
        super().__init__()
        self.schema, width = schema, settings.width
        self.inputs = nn.ModuleDict({node_type: nn.LazyLinear(width) for node_type in schema.nodes})
        self.conv = HeteroConv({edge_type: SAGEConv((-1, -1), width) for edge_type in schema.edges})
        self.norms = nn.ModuleDict({node_type: nn.LazyBatchNorm1d() for node_type in schema.nodes})
        self.output = nn.Sequential(nn.Dropout(0.5), *[Linear(width, width)] * 2)
        self.unused = Linear(-1, width)
        self.register_buffer("mask", torch.tensor([0, -torch.inf]))

    def forward(self, data):
        assert {kind: data[kind].x.shape[1] for kind in data.node_types} == self.schema.nodes
        assert {kind: data[kind].edge_attr.shape[1] for kind in data.edge_types} == self.schema.edges
        x = {node_type: layer(data[node_type].x) for node_type, layer in self.inputs.items()}
        x |= self.conv(x, data.edge_index_dict)
        return {node_type: self.output(self.norms[node_type](x[node_type])) for node_type in sorted(x)[::-1]}


class Returning(nn.Module):
    """Returns `function(data)`, and keeps the data."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, data):
        self.data = data.clone()
        return self.function(data)


def zeros(data, width=8, **keywords):
    return {kind: torch.zeros(data[kind].num_nodes, width, **keywords) for kind in data.node_types}


@pytest.mark.parametrize(
    ("problem", "algorithm", "refresh"),
    [("jobshop", "ppo", "every-4"), ("relay", "maddpg", "always"), ("relay", "ppo", "never")],
)
def test_lazy_layers_dropout_and_batch_norm_train_resume_and_load(problem, algorithm, refresh, tmp_path):
    graphsched.register_encoder("awkward", module=Awkward)
    network = {"encoder": "awkward", "refresh": refresh}
    train_briefly(problem, tmp_path / "run", network, algorithm=algorithm)
    model = train_briefly(problem, tmp_path / "run", network, 2, algorithm, resume=True)
    assert all(norm.num_batches_tracked == 4 for norm in model.policy.encoder.module.norms.values())
    started = train_briefly(problem, tmp_path / "next", network, 0, algorithm, init=tmp_path / "run")
    (instance,) = graphsched.generate(problem, "4x3")
    torch.testing.assert_close(started.embed(instance), model.embed(instance), rtol=0, atol=0)
    assert list(model.embed(instance)) == list(get_problem(problem).schema.nodes)


def test_batch_norm_takes_a_node_type_with_one_node():
    graphsched.register_encoder("awkward", module=Awkward)
    schema = get_problem("relay").schema
    encoder = build_encoder(schema, NetworkSettings(encoder="awkward"))
    encoder(collate(schema, [get_problem("relay").graph({"agents": [0.5], "slots": [0.1, 0.2]})]))
    norms = encoder.module.norms
    assert [(norm.training, norm.num_batches_tracked) for norm in norms.values()] == [(True, 0), (True, 1)]


def test_a_game_s_learner_takes_them_and_acts_the_same_twice():
    graphsched.register_encoder("awkward", module=Awkward)
    problem, belief = get_problem("pricing"), np.full((2, 2), 0.5)
    network = NetworkSettings(encoder="awkward", head="attention", width=8, head_width=8)
    graph = problem.graph(graphsched.generate("pricing", "2x2")[0])
    learner = MADDPG(
        problem.schema, graph, (2, 2), LearnerSettings(network=network, warm_up=2, critic_steps=1)
    )
    before = learner.pure(belief)
    for _ in range(2):
        _, action = learner.act(belief)
        learner.store(belief, action, action)
    learner.learn(belief, progress=0)
    assert learner.pure(belief).tolist() == learner.pure(belief).tolist() != before.tolist()


def test_the_ablations_apply_and_the_module_cannot_change_the_graphs():
    def overwrite(data):
        data["vm"].x.zero_()
        return zeros(data)

    graphsched.register_encoder("spy", module=lambda *_: Returning(overwrite))
    whole = get_problem("workflow").schema
    schema = whole.restricted("expert", [f"task.{whole.nodes['task'].names[0]}"])
    encoder = build_encoder(schema, NetworkSettings(encoder="spy", width=8, drop_edges=("precedes",)))
    data = collate(schema, three_graphs("workflow"))
    encoder(data)
    seen = encoder.module.data
    assert data["task"].x[:, 0].any()
    assert not seen["task"].x[:, 0].any()
    assert torch.equal(seen["task"].x[:, 1:], data["task"].x[:, 1:])
    assert [seen[name].num_edges for name in ("precedes", "follows")] == [0, data["precedes"].num_edges]
    assert seen.validate()
    assert data["vm"].x.any()


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (lambda *_: Returning(lambda data: zeros(data, 5)), r"shape \(6, 5\) for .* 'agent' .* not \(6, 8\)"),
        (lambda *_: Returning(lambda data: {"agent": zeros(data)["agent"]}), "no embeddings for .* 'slot'"),
        (lambda *_: Returning(lambda data: zeros(data)["agent"]), "returns Tensor, not a dict"),
        (lambda *_: Returning(lambda data: zeros(data, dtype=torch.float64)), "float64 .* not torch.float32"),
        (
            lambda *_: Returning(lambda data: data["agent"].pos),
            r"fails on a batch of graphs \(AttributeError",
        ),
        (lambda *_: nn.LazyLinear(8), "sizes its lazy layers"),
        (lambda *_: zeros, "returns function, not a torch.nn.Module"),
        (lambda width: None, r"cannot be built from \(schema, settings\) \(TypeError"),
    ],
)
def test_a_fault_is_explained_before_the_run_folder_is_made(factory, message, tmp_path):
    graphsched.register_encoder("faulty", module=factory)
    with pytest.raises(InputError, match=f"encoder 'faulty': .*{message}"):
        train_briefly("relay", tmp_path, {"encoder": "faulty"})
    assert not any(tmp_path.glob("[!.]*"))


def test_shared_weights_and_bad_registrations_are_refused(tmp_path):
    with pytest.raises(InputError, match="fits one problem"):
        train_briefly("relay", tmp_path, {"encoder": "hgt", "weights": "shared"})
    for arguments in ({}, {"layer": SAGEConv, "module": Awkward}, {"module": "hgt"}):
        with pytest.raises(TypeError, match="encoder 'mine'"):
            graphsched.register_encoder("mine", **arguments)
    with pytest.raises(ValueError, match="built-in"):
        graphsched.register_encoder("gin", module=Awkward)
