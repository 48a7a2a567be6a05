"""The NumPy policy repeats the torch policy, and these tests hold the two together."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import graphsched
from graphsched.core import get_problem
from graphsched.io.paths import bundled
from graphsched.nn.fast.graphs import as_batch
from graphsched.nn.fast.layers import product
from graphsched.nn.fast.model_file import read_numpy_model
from graphsched.nn.model import Model
from graphsched.nn.policy import Policy
from graphsched.nn.runner import PolicyRunner
from graphsched.nn.settings import NetworkSettings

SEQUENTIAL = ["workflow", "edge", "timetable", "jobshop"]


def stored_random_model(path, name, features="expert", drop_features=(), **settings):
    """Save a model whose weights are all random, even those that start at 0 or 1, and return it."""
    torch.manual_seed(0)
    problem = get_problem(name).with_features(features)
    schema = problem.schema.restricted(features, drop_features)
    policy = Policy(schema, NetworkSettings(**{"width": 6, "head_width": 10} | settings), {})
    for weight in policy.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    model = Model(name, policy, problem.env_settings(), features, drop_features)
    model.save(path)
    return model


def every_third_feature(name):
    return tuple(each.full_name for each in get_problem(name).schema.features()[::3])


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in [*SEQUENTIAL, "relay"]),
        ("workflow", {"aggregation": "sum", "depth": 3}),
        ("workflow", {"drop_features": every_third_feature("workflow")}),
        ("jobshop", {"drop_features": every_third_feature("jobshop")}),
        ("jobshop", {"depth": 0, "message_width": 0}),
        ("jobshop", {"drop_edges": (next(iter(get_problem("jobshop").schema.edges))[1],), "width": 1}),
    ],
)
def test_embeddings_and_actions_agree_with_torch(name, settings, tmp_path):
    in_torch = stored_random_model(tmp_path / "model", name, **settings).policy
    in_numpy = read_numpy_model(tmp_path / "model").policy
    problem = get_problem(name)
    # The largest has several blocks of edges. As a workflow, the smallest has no precedence edges.
    sizes = {"workflow": ["9x2", "1x1", "150x8"], "relay": ["9", "14"]}.get(name, ["9x2", "14x4"])
    instances = [graphsched.generate(name, size)[0] for size in sizes]
    graphs = [problem.graph(instance) for instance in instances]
    expected_embeddings = in_torch.embeddings_and_tails(graphs)[0]
    for node_type, rows in in_numpy.encoder(as_batch(graphs)).items():
        np.testing.assert_allclose(rows, expected_embeddings[node_type].detach(), atol=1e-4)

    env = problem.env(instances, 2, np.random.default_rng(0), problem.env_settings())
    runners = [PolicyRunner(policy, env, graphs, learning=False) for policy in (in_torch, in_numpy)]
    runners[0]._compiled_heads = []  # Torch's own head, which shares no code with the other.
    greedy = np.zeros(len(env.lengths), bool)
    for step in range(30):
        if not (pending := env.observe()):
            break
        expected, actual = (runner.act(pending, greedy, np.random.default_rng(step)) for runner in runners)
        for theirs, ours in zip(expected, actual, strict=True):
            assert ours.actions.choice.tolist() == theirs.actions.choice.tolist()
            np.testing.assert_allclose(ours.actions.value, theirs.actions.value, atol=1e-3)
            np.testing.assert_allclose(ours.log_prob, theirs.log_prob, atol=1e-3)
        env.step([record.actions for record in expected])


@pytest.mark.parametrize(
    "settings",
    [
        {"encoder": "sage"},
        {"aggregation": "max"},
        {"weights": "shared"},
        {"pooled_exchange": True},
        {"refresh": "every-5"},
    ],
)
def test_torch_plays_the_other_networks(settings, tmp_path):
    model = stored_random_model(tmp_path / "model", "jobshop", **settings)
    assert read_numpy_model(tmp_path / "model") is None
    (instance,) = graphsched.generate("jobshop", "4x3")
    stored, given = (
        graphsched.solve("jobshop", instance, method="policy", model=each)
        for each in (tmp_path / "model", model)
    )
    assert stored.objective == given.objective


def test_torch_reads_weights_of_another_precision(tmp_path):
    model = stored_random_model(tmp_path / "model", "jobshop")
    model.policy.to(torch.bfloat16)
    model.save(tmp_path / "model")
    assert graphsched.solve("jobshop", method="policy", model=tmp_path / "model").feasible


@pytest.mark.parametrize("name", SEQUENTIAL)
@pytest.mark.parametrize("settings", [{}, {"samples": 3, "seed": 5}])
def test_a_shipped_model_gives_the_solution_that_torch_gives(name, settings, tmp_path):
    assert read_numpy_model(bundled("models", name, "model.safetensors"))
    for file_name, model in (("numpy.json", None), ("torch.json", graphsched.load_model(name))):
        graphsched.solve(name, method="policy", model=model, **settings).save(tmp_path / file_name)
    ours, theirs = ((tmp_path / file_name).read_text() for file_name in ("numpy.json", "torch.json"))
    if all(role.action == "choice" for role in get_problem(name).schema.roles):
        assert ours == theirs
    else:  # A continuous action, such as a wait, is the same only up to the rounding of float32.
        approximately = json.loads(theirs, parse_float=lambda text: pytest.approx(float(text), rel=1e-6))
        assert json.loads(ours) == approximately


def test_solving_with_the_shipped_models_imports_no_torch():
    program = f"""import sys, graphsched
for name in {SEQUENTIAL}:
    graphsched.solve(name, method="policy")
graphsched.solve("jobshop", method="search", iterations=10, samples=2, beam=2)
graphsched.solve("jobshop", method="shuffled-edges")
graphsched.solve("timetable", method="hierarchical", passes=1)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("row_count", [0, 64, 65, 200])
def test_a_product_in_blocks_is_the_whole_product(row_count):
    rng = np.random.default_rng(0)
    rows, matrix = rng.integers(9, size=(row_count, 64)), rng.integers(9, size=(64, 64))
    assert np.array_equal(product(rows, matrix), rows @ matrix)
