"""The interface of heads, as a user's subclass meets it."""

import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric.utils import to_dense_batch

import graphsched
from graphsched import InputError
from graphsched.nn.heads import Head, HeadOutput
from graphsched.nn.runner import PolicyRunner
from graphsched.rl.ppo import score_actions
from graphsched.rl.rollout import collect
from tests.nn.plugins import train_briefly
from tests.nn.untrained import policy_env_graphs

pytestmark = pytest.mark.usefixtures("documented")


class SelfAttention(Head):
    """Torch's own attention among a decision's candidates, behind a lazy layer."""

    def __init__(self, schema, role, settings):
        super().__init__(schema, role, settings)
        self.embed = nn.LazyLinear(8)
        self.attend = nn.TransformerEncoderLayer(8, 2, 8, dropout=0, batch_first=True)

    def forward(self, cache, decisions, with_critic):
        h = self.embed(self.candidate_inputs(cache, decisions))
        padded, mask = to_dense_batch(h, decisions.segments.segment_of_row)
        h = self.attend(padded, src_key_padding_mask=~mask)[mask]
        return HeadOutput(h[:, 0], None, None, decisions.segments.mean(h)[:, 1] if with_critic else None)


def returning(function):
    """Return a head whose output is `function(zeros [C], zeros [D], decisions)`."""

    class Returning(Head):
        def forward(self, cache, decisions, with_critic):
            return function(
                torch.zeros(len(decisions.features)), torch.zeros(len(decisions.graph)), decisions
            )

    return Returning


def test_self_attention_plays_as_it_learns_and_reads_the_live_edges():
    graphsched.register_head("self-attention", SelfAttention)
    policy, env, graphs = policy_env_graphs("jobshop", ["5x3", "3x2"], repeats=2, head="self-attention")
    rollout = collect(policy, env, graphs, np.random.default_rng(0))
    scored = score_actions(policy.train(), rollout, np.ones(len(rollout.transitions.step), bool))
    assert scored.log_ratio.abs().max() < 1e-4
    scored.log_ratio.sum().backward()
    assert policy.role_heads[0][0].hop.edge_map.grad.any()
    assert all(layer.weight.grad.any() for layer in policy.encoder.inputs)


def test_the_policy_does_what_its_head_says():
    # The only feature of a slot is its number, and the lowest is the best.
    def lowest(c, d, decisions):
        return HeadOutput(-decisions.features.sum(1), c + 0.25, torch.zeros(1), d)

    graphsched.register_head("lowest", returning(lowest))
    policy, env, graphs = policy_env_graphs("relay", ["3x5"], head="lowest")
    runner = PolicyRunner(policy, env, graphs, learning=False)
    (record,) = runner.act(env.observe(), np.ones(1, bool), np.random.default_rng(0))
    assert record.actions.choice.tolist() == [np.argmin(env.instances[0]["slots"])]
    assert record.actions.value.tolist() == [0.25] * 5


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (returning(lambda c, d, _: HeadOutput(c[:, None], c, c, d)), r"\(5, 1\) for logits .* not \(5,\)"),
        (returning(lambda c, d, _: HeadOutput(c, None, c, d)), "NoneType for mean"),
        (returning(lambda c, d, _: HeadOutput(c, c, d, d)), r"\(2,\) for log_std"),
        (returning(lambda c, d, _: HeadOutput(c, c, c, c)), r"\(5,\) for state_value"),
        (returning(lambda c, d, _: c), "returns Tensor, not a HeadOutput"),
        (Head, "role 'aim' .*must implement forward"),
        (lambda *_: nn.Linear(1, 1), "returns Linear, not a graphsched.nn.heads.Head"),
        (lambda schema, settings: None, r"cannot be built from \(schema, role, settings\)"),
    ],
)
def test_a_fault_is_explained_before_the_run_folder_is_made(factory, message, tmp_path):
    graphsched.register_head("faulty", factory)
    with pytest.raises(InputError, match=f"head 'faulty': .*{message}"):
        train_briefly("relay", tmp_path, {"head": "faulty"})
    assert not any(tmp_path.glob("[!.]*"))


def test_a_wrong_name_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"network\.head: .*did you mean 'attention'"):
        train_briefly("relay", tmp_path, {"head": "atention"})
    with pytest.raises(ValueError, match="built-in"):
        graphsched.register_head("mlp", SelfAttention)
