"""REINFORCE's gradient against its closed form, and that it learns."""

import numpy as np
import pytest

import graphsched
from graphsched.rl.reinforce import shared_baseline_advantages
from graphsched.rl.rollout import collect
from tests.nn.untrained import policy_env_graphs
from tests.rl.arms import COSTS, PULLS, gradient_of_one_update
from tests.training.runs import metrics_without_times


@pytest.mark.parametrize("standardise", [False, True])
def test_the_gradient_is_pomos(standardise, monkeypatch):
    gradient, probabilities, pulls = gradient_of_one_update(
        "reinforce", monkeypatch, repeats=6, standardise=standardise, subsample_above=1
    )
    returns = -(pulls * COSTS[:, None]).sum(axis=2)
    advantages = returns - returns.mean(axis=1, keepdims=True)
    if standardise:
        advantages /= returns.std(axis=1, keepdims=True)
    # By a softmax's logits, the gradient of log p(episode) is each arm's pulls less their expected number.
    pomo = (advantages[..., None] * (pulls - PULLS * probabilities[:, None])).mean(axis=1)
    assert np.abs(pomo).max() > 0.1
    assert gradient == pytest.approx(-pomo / (len(COSTS) * PULLS), rel=1e-3, abs=1e-6)


def test_an_agent_with_its_own_reward_has_its_own_baseline():
    rollout = collect(*policy_env_graphs("relay", ["2x3", "3x2"], repeats=3), np.random.default_rng(0))
    agent = np.zeros_like(rollout.transitions.episode)
    for record, rows in zip(rollout.records, rollout.record_rows, strict=True):
        agent[rows] = record.decisions.agent
    episode, returns = rollout.transitions.episode, np.zeros((6, 3))
    np.add.at(returns, (episode, agent), rollout.transitions.reward)
    baselines = returns.reshape(2, 3, 3).mean(axis=1)
    expected = returns[episode, agent] - baselines[episode // 3, agent]
    assert shared_baseline_advantages(rollout, standardise=False) == pytest.approx(expected, abs=1e-5)


def test_it_learns_choices_and_continuous_actions(tmp_path):
    graphsched.train("relay", out=tmp_path, algorithm="reinforce", updates=30)
    assert float(metrics_without_times(tmp_path)[-1]["validation_ratio"]) < 0.3
