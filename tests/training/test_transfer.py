"""Which weights a run changes and keeps: learning rates, fine-tuning, and layers that problems share."""

import itertools
from unittest import mock

import pytest
import torch
from torch.nn.utils import parameters_to_vector

import graphsched
from graphsched import InputError
from graphsched.core.registry.plugins import REGISTERED
from graphsched.nn.model import find_model
from graphsched.training.validation import Validator

SMALL_RUN = {
    "sizes": ["4x3"],
    "ppo": {"instances": 3, "repeats": 2, "minibatches": 1},
    "validation": {"instances": 2},
}
JOINT_RECIPE = 'problems = ["jobshop", "relay"]\nupdates = 4\nfor.relay.updates = 8\n'


def latest_policy(folder):
    return graphsched.load_model(folder / "latest.safetensors").policy


def equal_weights(one, other):
    return all(map(torch.equal, one.parameters(), other.parameters()))


def test_the_encoder_learns_at_its_share_of_the_rate(tmp_path):
    def weights_after(updates, share):
        """Return the weights that give the embeddings, and the other weights, as two vectors."""
        out, ppo = tmp_path / f"{updates}-{share}", {**SMALL_RUN["ppo"], "encoder_share": share}
        graphsched.train("relay", out=out, updates=updates, **{**SMALL_RUN, "ppo": ppo})
        policy = latest_policy(out)
        slow = policy.embedding_parameters()
        assert set(policy.encoder.parameters()) < set(slow)
        fast = [weight for weight in policy.parameters() if weight not in set(slow)]
        return parameters_to_vector(slow), parameters_to_vector(fast)

    initial, _ = weights_after(updates=0, share=1.0)
    at_full_rate, others_at_full_rate = weights_after(updates=1, share=1.0)
    at_a_tenth, others_at_a_tenth = weights_after(updates=1, share=0.1)
    torch.testing.assert_close(at_full_rate - initial, 10 * (at_a_tenth - initial))
    assert not torch.equal(at_full_rate, at_a_tenth)
    assert torch.equal(others_at_full_rate, others_at_a_tenth)


def test_a_run_can_keep_its_last_weights_whatever_validation_says(tmp_path, monkeypatch):
    ever_worse = itertools.count()
    monkeypatch.setattr(
        Validator, "__call__", lambda *_: {"validation": next(ever_worse), "validation_ratio": 1}
    )
    for keep in ("best", "last"):
        stated = {**SMALL_RUN, "validation": {"instances": 2, "keep": keep}}
        model = graphsched.train("relay", out=tmp_path / keep, updates=1, **stated)
        assert equal_weights(model.policy, latest_policy(tmp_path / keep)) == (keep == "last")


@pytest.mark.parametrize("frozen", [True, False])
def test_fine_tuning_leaves_a_frozen_encoder_alone(frozen, tmp_path):
    start = graphsched.train("jobshop", out=tmp_path / "a", updates=0, **SMALL_RUN).policy
    graphsched.train(
        "jobshop", out=tmp_path / "b", updates=2, init=tmp_path / "a", freeze_encoder=frozen, **SMALL_RUN
    )
    assert equal_weights(start.encoder, latest_policy(tmp_path / "b").encoder) == frozen
    assert not equal_weights(start.heads, latest_policy(tmp_path / "b").heads)


class NormalisedConv(torch.nn.Module):
    def __init__(self, width, edge_dim):
        super().__init__()
        self.norm, self.dropout = torch.nn.BatchNorm1d(width, affine=False), torch.nn.Dropout(0.5)
        self.linear = torch.nn.Linear(width, width)

    def forward(self, embeddings, edge_index):
        return self.dropout(self.norm(self.linear(embeddings[1])))


@mock.patch.dict(REGISTERED.encoders)
@pytest.mark.parametrize("algorithm", ["ppo", "reinforce", "maddpg"])
def test_batchnorm_learns_only_in_an_encoder_that_is_not_frozen(algorithm, tmp_path):
    graphsched.register_encoder("normalised", NormalisedConv)
    recipe = {
        **SMALL_RUN,
        "encoder": "normalised",
        "algorithm": algorithm,
        "ddpg": {"instances": 2, "steps": 1},
    }
    initial = list(
        graphsched.train("jobshop", out=tmp_path / "initial", updates=0, **recipe).policy.buffers()
    )
    for frozen in (True, False):
        graphsched.train("jobshop", out=tmp_path / str(frozen), updates=1, freeze_encoder=frozen, **recipe)
        assert all(map(torch.equal, initial, latest_policy(tmp_path / str(frozen)).buffers())) == frozen


@mock.patch.dict(REGISTERED.encoders)
def test_a_seed_fixes_the_weights_under_dropout(tmp_path):
    graphsched.register_encoder("normalised", NormalisedConv)
    for name in "ab":
        torch.rand(1)
        graphsched.train("jobshop", out=tmp_path / name, updates=1, encoder="normalised", **SMALL_RUN)
    assert equal_weights(latest_policy(tmp_path / "a"), latest_policy(tmp_path / "b"))


@pytest.mark.parametrize("encoder", ["gin", "gat", "sage", "transformer", "none"])
def test_joint_layers_are_one_set_and_serve_a_problem_that_they_have_not_seen(encoder, write, tmp_path):
    joint, tuned = tmp_path / "joint", tmp_path / "tuned"
    graphsched.train(write("joint.toml", JOINT_RECIPE), out=joint, encoder=encoder, **SMALL_RUN)
    shop, relay = (find_model(name, joint).policy.encoder for name in ("jobshop", "relay"))
    assert equal_weights(shop.layers, relay.layers) and len(shop.layers) == 2
    assert graphsched.solve("jobshop", graphsched.generate("jobshop", 5)[0], model=joint).feasible
    for updates, folder in ((0, tmp_path / "untuned"), (2, tuned)):
        graphsched.train(
            "workflow", out=folder, updates=updates, init=joint, freeze_encoder=True, **SMALL_RUN
        )
    assert equal_weights(latest_policy(tuned).encoder.layers, shop.layers)
    assert not equal_weights(
        latest_policy(tuned).encoder.inputs, latest_policy(tmp_path / "untuned").encoder.inputs
    )


def test_an_interrupted_joint_run_resumes_to_the_same_weights(write, tmp_path):
    recipe, settings = (
        write("joint.toml", JOINT_RECIPE),
        {**SMALL_RUN, "validation": {"instances": 2, "every": 1}},
    )
    graphsched.train(recipe, out=tmp_path / "whole", **settings)

    def interrupt(spent, _):
        if spent >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        graphsched.train(recipe, out=tmp_path / "cut", on_update=interrupt, **settings)
    assert not equal_weights(latest_policy(tmp_path / "whole/relay"), latest_policy(tmp_path / "cut/relay"))
    graphsched.train(tmp_path / "cut/recipe.toml", out=tmp_path / "cut", resume=True)
    for name in ("jobshop", "relay"):
        assert equal_weights(latest_policy(tmp_path / "whole" / name), latest_policy(tmp_path / "cut" / name))


def test_layers_that_cannot_be_shared_are_refused(write, tmp_path):
    with pytest.raises(InputError, match=r"network.width: must be the same"):
        graphsched.train(
            write("joint.toml", JOINT_RECIPE + "for.relay.network.width = 8"), out=tmp_path / "a"
        )
    graphsched.train("relay", out=tmp_path / "b", updates=0)
    with pytest.raises(InputError, match="is a model for relay, not for jobshop; only one with"):
        graphsched.train("jobshop", out=tmp_path / "c", init=tmp_path / "b")
