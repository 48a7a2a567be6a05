"""The encoders and the head of docs/networks.md, from registration to a study."""

import csv
import sys
import tomllib
import types
from importlib.metadata import EntryPoint
from unittest import mock

import numpy as np
import pytest
import torch

import graphsched
from graphsched import InputError
from graphsched.core import get_problem
from graphsched.core.registry.plugins import REGISTERED, installed
from graphsched.nn.runner import play
from graphsched.rl.ppo import score_actions
from graphsched.rl.rollout import collect
from tests.nn.plugins import (
    DEFINITIONS,
    ENTRY_POINTS,
    PROBLEMS_AND_TIERS,
    SIZES,
    STUDY,
    USAGE,
    train_briefly,
)
from tests.nn.untrained import policy_env_graphs

pytestmark = pytest.mark.usefixtures("documented")
BOTH = {"encoder": "hgt", "head": "attention"}


def greedy_objective(model):
    problem = get_problem(model.problem).with_features(model.features)
    (instance,) = graphsched.generate(model.problem, SIZES[model.problem])
    rng = np.random.default_rng(0)
    env = problem.rehearsal([instance], 1, rng, model.env)
    play(model.policy, env, [problem.graph(instance)], np.ones(1, bool), rng)
    return env.objectives().item()


def test_each_example_has_under_60_lines():
    assert [len(code.splitlines()) < 60 for code in DEFINITIONS] == [True] * 3


@pytest.mark.parametrize(("problem", "features"), PROBLEMS_AND_TIERS)
def test_they_train_and_play_on_every_problem_and_tier(problem, features, tmp_path):
    model = train_briefly(problem, tmp_path, BOTH, features=features)
    assert type(model.policy.encoder.module).__name__ == "HGT"
    assert {type(heads[0]).__name__ for heads in model.policy.role_heads} == {"AttentionHead"}
    assert np.isfinite(greedy_objective(model))


@pytest.mark.parametrize("algorithm", ["ppo", "maddpg"])
@pytest.mark.parametrize("network", [BOTH, {"encoder": "gps"}], ids=["hgt", "gps"])
def test_they_are_stored_loaded_and_solve_the_same_twice(network, algorithm, tmp_path):
    start = train_briefly("jobshop", tmp_path / "start", network, updates=0).policy.state_dict()
    model = train_briefly("jobshop", tmp_path / "run", network, algorithm=algorithm)
    trained = model.policy.state_dict()
    changed = {name.split(".")[0] for name in start if not torch.equal(start[name], trained[name])}
    assert changed == {"encoder", "heads"}

    model.save(tmp_path / "copy.safetensors")
    model.policy.train()
    results = [
        graphsched.solve("jobshop", graphsched.generate("jobshop", "6x4")[0], model=source, samples=2)
        for source in (model, model, tmp_path / "run", tmp_path / "copy.safetensors")
    ]
    assert results[0].feasible
    assert all(result.solution == results[0].solution for result in results)


@pytest.mark.parametrize(
    ("problem", "settings"),
    [
        *(("jobshop", {"refresh": refresh}) for refresh in ("never", "always", "every-2", "2-times")),
        ("jobshop", {"features": "raw", "refresh": "every-2"}),
        ("workflow", {"encoder": "scan", "refresh": "every-2"}),
        ("relay", {"heads": "per-agent"}),
    ],
)
def test_the_ratio_is_1_before_the_first_step(problem, settings):
    policy, env, graphs = policy_env_graphs(problem, ["3x3", "3x2"], repeats=2, **BOTH | settings)
    rollout = collect(policy, env, graphs, np.random.default_rng(0))
    # Other batches than those that played, so this also shows that no decision depends on another.
    scored = score_actions(policy.train(), rollout, np.arange(len(rollout.transitions.step)) % 3 == 0)
    assert scored.log_ratio.abs().max() < 1e-4
    assert scored.state_value.detach().numpy() == pytest.approx(
        rollout.transitions.value[scored.rows], abs=1e-4
    )


def test_a_resumed_run_equals_a_whole_one_and_init_takes_the_weights(tmp_path):
    whole = train_briefly("relay", tmp_path / "whole", BOTH, updates=2)
    train_briefly("relay", tmp_path / "parts", BOTH)
    resumed = train_briefly("relay", tmp_path / "parts", BOTH, updates=2, resume=True)
    started = graphsched.train("relay", init=tmp_path / "whole", updates=0, out=tmp_path / "init")
    for model in (resumed, started):
        torch.testing.assert_close(model.policy.state_dict(), whole.policy.state_dict(), rtol=0, atol=0)
    with pytest.raises(InputError, match="another network"):
        train_briefly("relay", tmp_path / "other", {"head": "mlp"}, init=tmp_path / "whole")


def test_the_page_s_training_and_study_run(write, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    small = 'sizes = ["3x3"]\nppo.instances = 2\nvalidation.instances = 1\n'
    recipe = write("small.toml", f'problem = "jobshop"\n{small}')
    exec(USAGE.replace('train("jobshop"', "train(recipe"), {"graphsched": graphsched, "recipe": recipe})
    assert float(capsys.readouterr().out) > 0

    study = STUDY.replace("[0, 1, 2]", "[0]").replace("200", "1") + small + "test.instances = 1\n"
    graphsched.study(write("study.toml", study), out="study")
    rows = csv.DictReader((tmp_path / "study/results.csv").read_text().splitlines())
    pairs = {(row["encoder"], row["head"]) for row in rows}
    assert pairs == {(encoder, head) for encoder in ("gin", "hgt") for head in ("mlp", "attention")}


def test_entry_points_serve_in_place_of_registration(documented, tmp_path, monkeypatch):
    train_briefly("relay", tmp_path, BOTH, updates=0)
    REGISTERED.heads.clear()
    REGISTERED.encoders.clear()
    with pytest.raises(InputError, match=r"unknown encoder 'hgt'.*registered or installed"):
        graphsched.load_model(tmp_path)

    monkeypatch.setitem(sys.modules, "mynetworks", types.SimpleNamespace(**documented))
    declared = {
        group: {name: EntryPoint(name, value, group) for name, value in table.items()}
        for group, table in tomllib.loads(ENTRY_POINTS)["project"]["entry-points"].items()
    }
    with (
        mock.patch.dict(installed("encoder"), declared["graphsched.encoders"]),
        mock.patch.dict(installed("head"), declared["graphsched.heads"]),
    ):
        policy = graphsched.load_model(tmp_path).policy
    assert isinstance(policy.encoder.module, documented["HGT"])
    assert isinstance(policy.role_heads[0][0], documented["AttentionHead"])
