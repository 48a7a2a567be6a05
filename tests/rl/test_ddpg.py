"""MADDPG over many instances."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.nn.utils import parameters_to_vector

import graphsched
from graphsched import InputError
from graphsched.nn.segments import Segments
from graphsched.rl.ddpg import Ddpg, gumbel_softmax
from graphsched.rl.rollout import collect
from graphsched.rl.settings import DdpgSettings
from tests.nn.untrained import policy_env_graphs
from tests.rl.pricing_runs import exploitability_after_training


def test_gumbel_softmax_is_one_hot_with_the_distribution_and_gradient_of_the_softmax():
    # Each draw is of two decisions, with three and two candidates.
    draws, temperature = 4000, 0.7
    logits = torch.tensor([0.0, 1.0, -1.0, 2.0, 0.5], requires_grad=True)
    segments = Segments.from_sizes(np.tile([3, 2], draws), torch.device("cpu"))
    noise = torch.from_numpy(np.random.default_rng(0).gumbel(size=5 * draws)).float()
    choice = gumbel_softmax(logits.repeat(draws), segments, noise, temperature).reshape(draws, 5)

    assert torch.allclose(choice, choice.round(), atol=1e-6)
    assert torch.allclose(choice.sum(dim=1), torch.tensor(2.0))
    probabilities = torch.cat([logits[:3].softmax(0), logits[3:].softmax(0)])
    assert torch.allclose(choice.mean(dim=0), probabilities, atol=0.02)
    soft_choice = ((logits[:3] + noise[:3]) / temperature).softmax(0)
    (gradient,) = torch.autograd.grad(choice[0, 1], logits)
    (soft_gradient,) = torch.autograd.grad(soft_choice[1], logits)
    assert torch.allclose(gradient, soft_gradient, atol=1e-6)


def test_the_targets_move_towards_the_weights_after_the_step():
    policy, env, graphs = policy_env_graphs("relay", ["2x3"])
    ddpg, rng = Ddpg(policy, DdpgSettings(repeats=1, steps=1, target_rate=0.25)), np.random.default_rng(0)
    critic, target_actor, target_critic = ddpg.networks
    learned, targets = (
        [*policy.parameters(), *critic.parameters()],
        [*target_actor.parameters(), *target_critic.parameters()],
    )
    before = parameters_to_vector(learned)
    ddpg.update(torch.optim.SGD(learned, 1.0), collect(policy, env, graphs, rng), 0.0, rng)
    after = parameters_to_vector(learned)
    assert (after - before).abs().max() > 0.01
    torch.testing.assert_close(parameters_to_vector(targets), 0.75 * before + 0.25 * after)


def test_maddpg_learns_every_kind_of_action_from_late_rewards(tmp_path):
    ddpg = {"instances": 12, "repeats": 2, "steps": 6, "replay": 4, "actor_share": 0.5, "learning_rate": 0.01}
    rows = []
    graphsched.train(
        "relay",
        out=tmp_path,
        algorithm="maddpg",
        updates=40,
        ddpg=ddpg,
        on_update=lambda _, row: rows.append(row),
    )
    assert rows[-1]["validation_ratio"] < 0.2


def test_maddpg_halves_the_exploitability_of_the_game_that_it_trains_on(tmp_path):
    """Its critic needs about 300 updates to carry over to unseen games, which is too long for a test."""
    games = graphsched.generate("pricing", "3x4", out=tmp_path / "games")
    recipe = {
        "algorithm": "maddpg",
        "dataset": tmp_path / "games",
        "env": {"reward": "payoff"},
        "ddpg": {"instances": 2, "repeats": 24, "steps": 6, "decay": "linear", "reward_scale": 3},
    }
    untrained = exploitability_after_training(games, tmp_path / "untrained", updates=0, **recipe)
    trained = exploitability_after_training(games, tmp_path / "trained", updates=100, **recipe)
    assert trained < 0.5 * untrained


def test_maddpg_trains_on_edge_and_resumes_with_its_critic(tmp_path):
    recipe = {
        "sizes": ["4-8"],
        "validation": {"instances": 2},
        "network": {"refresh": "every-50"},
        "ddpg": {"instances": 4, "max_steps": 60, "steps": 2, "learning_rate": 1e-6},
    }
    graphsched.train("edge", out=tmp_path, algorithm="maddpg", updates=2, **recipe)
    before = load_file(tmp_path / "latest.safetensors")
    graphsched.train("edge", out=tmp_path, updates=3, resume=True)
    after = load_file(tmp_path / "latest.safetensors")
    critic_keys = [key for key in before if key.startswith("learner.0.")]
    assert 0 < max((after[key] - before[key]).abs().max() for key in critic_keys) < 1e-4
    assert graphsched.solve("edge", graphsched.generate("edge", 6)[0], model=tmp_path).feasible
    with pytest.raises(InputError, match="algorithm"):
        graphsched.train("edge", out=tmp_path, algorithm="ppo", resume=True)
