"""Graphs that follow the state, and the mode in which a policy acts."""

import collections

import numpy as np
import pytest
import torch
from torch_geometric.nn import SAGEConv

import graphsched
from graphsched.core.registry.plugins import REGISTERED
from graphsched.nn.runner import play
from graphsched.rl.ppo import score_actions
from graphsched.rl.rollout import collect
from tests.nn.untrained import policy_env_graphs

SIZES = ["9x3", "4x2", "12x4"]


def _history_count(rollout):
    """Count the distinct pairs of an instance and the choices made before a decision."""
    (record,), repeats = rollout.records, rollout.returns.shape[1]
    choices, histories = collections.defaultdict(list), set()
    for episode, choice in zip(record.decisions.episode, record.actions.choice, strict=True):
        histories.add((episode // repeats, *choices[episode]))
        choices[episode].append(choice)
    return len(histories)


@pytest.mark.parametrize("refresh", ["always", "every-3", "4-times"])
def test_sharing_the_graphs_of_equal_states_changes_no_decision(refresh):
    class Unshared:
        first_equal_episode = None

        def __init__(self, env):
            self._env = env

        def __getattr__(self, name):
            return getattr(self._env, name)

    def rollout_of(wrap):
        settings = {"features": "raw", "encoder": "scan", "refresh": refresh}
        policy, env, graphs = policy_env_graphs("jobshop", SIZES, repeats=6, live_messages=True, **settings)
        return collect(policy, wrap(env), graphs, np.random.default_rng(0))

    shared, unshared = rollout_of(lambda env: env), rollout_of(Unshared)
    assert len(shared.snapshots) < len(unshared.snapshots)
    np.testing.assert_array_equal(shared.records[0].actions.choice, unshared.records[0].actions.choice)
    np.testing.assert_allclose(shared.records[0].log_prob, unshared.records[0].log_prob, atol=1e-5)


@pytest.mark.parametrize("name", ["workflow", "jobshop"])
@pytest.mark.parametrize("refresh", ["never", "always", "every-3", "4-times"])
def test_a_learner_scores_stored_decisions_as_they_were_played(name, refresh):
    policy, env, graphs = policy_env_graphs(
        name, SIZES, repeats=2, live_messages=True, features="raw", encoder="scan", refresh=refresh
    )
    rollout = collect(policy, env, graphs, np.random.default_rng(0))
    every_other = np.arange(len(rollout.transitions.step)) % 2 == 0
    assert score_actions(policy, rollout, every_other).log_ratio.abs().max() < 1e-4
    if refresh == "always":
        node_type = policy.schema.dag.node_type
        # Job shops share a graph among the episodes that have made the same choices.
        assert len(rollout.snapshots) == (_history_count(rollout) if name == "jobshop" else len(every_other))
        assert len(rollout.snapshots[-1].nodes[node_type]) < len(graphs[-1].nodes[node_type]) / 2


@pytest.mark.parametrize("name", ["workflow", "jobshop"])
@pytest.mark.parametrize("refresh", ["always", "4-times"])
def test_an_episode_plays_the_same_alone_as_in_a_batch(name, refresh):
    def objectives(sizes):
        settings = {"features": "raw", "encoder": "scan", "refresh": refresh}
        policy, env, graphs = policy_env_graphs(name, sizes, live_messages=True, **settings)
        play(policy, env, graphs, np.ones(len(sizes), bool), np.random.default_rng(0))
        return env.objectives().tolist()

    assert objectives(SIZES) == pytest.approx([objectives([size])[0] for size in SIZES])


class NoisyConv(torch.nn.Module):
    """A user's layer with dropout and BatchNorm."""

    def __init__(self, width, edge_dim):
        super().__init__()
        self.conv = SAGEConv(width, width)
        self.noise = torch.nn.Sequential(torch.nn.BatchNorm1d(width), torch.nn.Dropout(0.5))

    def forward(self, nodes, edge_index):
        return 10 * self.noise(self.conv(nodes, edge_index))


@pytest.mark.parametrize("algorithm", ["ppo", "maddpg"])
def test_dropout_and_batch_norm_learn_in_train_mode_and_act_in_eval_mode(algorithm, tmp_path, monkeypatch):
    monkeypatch.setitem(REGISTERED.encoders, "noisy", NoisyConv)
    settings = {"algorithm": algorithm, "ddpg": {"steps": 2}, "validation": {"keep": "last"}}
    model = graphsched.train("relay", encoder="noisy", updates=2, out=tmp_path, **settings)
    norm = model.policy.encoder.layers[0].convs[0].noise[0]
    batches = norm.num_batches_tracked.item()
    assert batches > 1  # Building the layer tries it once.

    model.policy.train()
    (instance,) = graphsched.generate("relay", "3x4")
    first, second = (graphsched.solve("relay", instance, model=model).solution for _ in range(2))
    assert first == second
    assert norm.num_batches_tracked == batches
