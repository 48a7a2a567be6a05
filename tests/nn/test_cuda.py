"""The networks on a GPU, against the same on the CPU. All of it is skipped without one."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import graphsched
from graphsched.core import get_problem
from graphsched.nn.model import LATEST, Model, read_model
from graphsched.rl.ppo import score_actions
from graphsched.rl.rollout import collect
from tests.nn.plugins import PROBLEMS_AND_TIERS, SIZES, train_briefly
from tests.nn.untrained import ENCODERS, policy_env_graphs

DEVICE = "cuda"
pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    pytest.mark.usefixtures("documented"),
]
SCAN = {
    "encoder": "scan",
    "aggregation": "mean-max-degree",
    "pooled_exchange": True,
    "distance_attention": True,
}
NETWORKS = [
    *((problem, {"encoder": name}) for problem in ("workflow", "jobshop") for name in (*ENCODERS, "scan")),
    *((problem, {"features": tier, "refresh": "every-3"}) for problem, tier in PROBLEMS_AND_TIERS),
    *((problem, {**SCAN, "features": "raw", "refresh": "always"}) for problem in ("workflow", "jobshop")),
    ("relay", {"heads": "per-agent", "weights": "shared"}),
    ("jobshop", {"encoder": "hgt", "head": "attention"}),
    ("jobshop", {"encoder": "gps"}),
]


def scores_and_gradients(policy, rollout):
    scored = score_actions(policy.eval(), rollout, np.ones(len(rollout.transitions.step), bool))
    scores = {"log_ratio": scored.log_ratio, "entropy": scored.entropy, "state_value": scored.state_value}
    weights = policy.tensor(np.linspace(-1, 2, len(scored.rows), dtype=np.float32))
    sum((weights * each).mean() for each in scores.values()).backward()
    gradients = {name: each.grad for name, each in policy.named_parameters() if each.grad is not None}
    return {name: tensor.detach().cpu() for name, tensor in (scores | gradients).items()}


@pytest.mark.parametrize(("problem", "settings"), NETWORKS, ids=str)
def test_outputs_and_gradients_equal_those_on_the_cpu(problem, settings):
    sizes = ["3x4", "3x2"] if problem == "relay" else [SIZES[problem], "8x4"]
    on_cpu, env, graphs = policy_env_graphs(problem, sizes, repeats=2, live_messages=True, **settings)
    on_gpu = copy.deepcopy(on_cpu).to(DEVICE)
    rollout = collect(on_gpu, env, graphs, np.random.default_rng(0), max_steps=40)
    expected, actual = scores_and_gradients(on_cpu, rollout), scores_and_gradients(on_gpu, rollout)
    assert expected["log_ratio"].abs().max() < 1e-3  # So the GPU acted as the CPU would have.
    torch.testing.assert_close(actual, expected, rtol=1e-2, atol=1e-3)


@pytest.mark.parametrize("algorithm", ["ppo", "reinforce", "imitation", "maddpg"])
@pytest.mark.parametrize(("problem", "features"), PROBLEMS_AND_TIERS)
def test_each_problem_and_learner_trains_and_resumes(problem, features, algorithm, tmp_path):
    if algorithm == "imitation" and problem == "pricing":
        pytest.skip("a game has no best episode to imitate")
    settings = {"algorithm": algorithm, "features": features, "device": DEVICE}
    first = train_briefly(problem, tmp_path, {"depth": 2}, updates=1, **settings)
    second = train_briefly(problem, tmp_path, {"depth": 2}, updates=2, resume=True, **settings)
    assert read_model(tmp_path / LATEST).notes["update"] == 2
    assert second.policy.device.type == "cpu"
    pairs = zip(first.policy.parameters(), second.policy.parameters(), strict=True)
    assert not all(torch.equal(before, after) for before, after in pairs)
    embeddings = second.embed(graphsched.generate(problem, SIZES[problem])[0])
    assert all(rows.isfinite().all() for rows in embeddings.values())


@pytest.mark.parametrize("algorithm", ["ppo", "maddpg"])
def test_a_user_s_networks_train_and_go_on_on_the_cpu(algorithm, tmp_path):
    network = {"encoder": "gps", "head": "attention"}
    train_briefly("jobshop", tmp_path, network, 2, algorithm, device=DEVICE)
    model = train_briefly("jobshop", tmp_path, network, 3, algorithm, device="cpu", resume=True)
    assert graphsched.solve("jobshop", model=model).feasible


def test_a_model_on_the_gpu_embeds_and_solves_and_its_file_opens_without_one(tmp_path):
    policy, _, _ = policy_env_graphs("jobshop", ["3x3"])
    model = Model("jobshop", policy, get_problem("jobshop").env_settings())
    expected = model.embed()
    policy.to(DEVICE)
    torch.testing.assert_close(model.embed(), expected, rtol=1e-3, atol=1e-4, check_device=False)
    assert graphsched.solve("jobshop", model=model, samples=4).feasible
    model.save(tmp_path / "model.safetensors")
    command = [sys.executable, "-m", "graphsched", "solve", "jobshop", "--model", tmp_path]
    subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, check=True)


@pytest.mark.parametrize("problem", ["workflow", "edge", "pricing", "timetable", "jobshop"])
def test_solve_gives_nearly_the_objective_that_it_gives_on_the_cpu(problem):
    on_cpu, on_gpu = (graphsched.solve(problem, method="policy", device=name) for name in ("cpu", DEVICE))
    assert on_gpu.feasible == on_cpu.feasible
    assert on_gpu.objective == pytest.approx(on_cpu.objective, rel=0.05, abs=1e-3)


def test_evaluate_runs_each_way_of_decoding():
    methods = "policy:samples=4,policy:beam=2,policy:model=jobshop-raw,active-search:iterations=1"
    shops = graphsched.generate("jobshop", "4x3", 2)
    assert graphsched.evaluate("jobshop", shops, methods=methods, device=DEVICE).complete
