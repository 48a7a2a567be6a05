"""A toy problem whose answer lies only in the edges is learned by the encoders, and not by `none`."""

from typing import ClassVar

import numpy as np
import pytest

import graphsched
from graphsched.core import Dag, Decisions, Edges, Features, Graph, Outcome, Report, Role, Schema, register
from graphsched.core.registry.plugins import REGISTERED
from tests.toy import Relay

LEADS_TO, COMES_FROM = ("node", "leads-to", "node"), ("node", "comes-from", "node")
CHAINS = 4


class ChainsEnv:
    """One decision in each episode, among the first nodes of the chains."""

    def __init__(self, instances, repeats):
        self.prizes = np.repeat([instance["prize"] for instance in instances], repeats)
        self.stream_episode, self.lengths = np.arange(len(self.prizes)), np.ones(len(self.prizes), int)
        self.choices = None

    def observe(self):
        episodes, none = self.stream_episode, np.zeros((len(self.prizes) * CHAINS, 0), np.float32)
        offsets, nodes = (
            np.arange(len(episodes) + 1) * CHAINS,
            np.tile(np.arange(CHAINS), len(episodes))[:, None],
        )
        decisions = Decisions(
            0, episodes, episodes, 0 * episodes, none[::CHAINS], none[::CHAINS], offsets, nodes, none
        )
        return [decisions] if self.choices is None else []

    def step(self, actions):
        self.choices = actions[0].choice
        return Outcome(-self.objectives(), np.zeros(len(self.prizes)))

    def objectives(self):
        return (self.choices != self.prizes).astype(float)

    def solution(self, episode):
        return int(self.choices[episode])


class Chains(Relay):
    """Choose the first node of the chain that ends in the prize. The size is the chains' number of edges.

    The nodes after the first ones are numbered at random, so only the edges tell which chain that is.
    """

    name = "chains"
    schema = Schema(
        nodes={"node": Features.raw(is_prize="1 for the prize.")},
        edges={LEADS_TO: 0, COMES_FROM: 0},
        roles=(Role("pick", ("node",), features=0),),
        dag=Dag(LEADS_TO, reverse=COMES_FROM),
    )
    recipe: ClassVar = {
        "sizes": ["1"],
        "network": {"width": 16, "head_width": 16},
        "ppo": {"critic": False, "instances": 16, "minibatches": 1, "learning_rate": 0.01},
        "validation": {"instances": 4, "keep": "last"},
    }
    baselines: ClassVar = {"first": lambda instance, rng: 0}
    best_baseline = "first"

    def generate(self, a, b, rng, settings):
        levels = np.append(np.arange(CHAINS), CHAINS + rng.permutation(a * CHAINS)).reshape(-1, CHAINS)
        return {"levels": levels, "prize": int(rng.integers(CHAINS))}

    def graph(self, instance):
        levels = instance["levels"]
        is_prize = np.arange(levels.size) == levels[-1, instance["prize"]]
        edges = Edges.of(levels[:-1].ravel(), levels[1:].ravel())
        return Graph({"node": np.float32(is_prize)[:, None]}, {LEADS_TO: edges, COMES_FROM: edges.reversed()})

    def env(self, instances, repeats, rng, settings):
        return ChainsEnv(instances, repeats)

    def check(self, instance, solution):
        return Report(float(solution != instance["prize"]), {})


@pytest.fixture(autouse=True)
def registered():
    register(Chains())
    yield
    del REGISTERED.problems["chains"]


def error_rate(model, size, method="policy"):
    instances = graphsched.generate("chains", size, 60, seed=1)
    results = (
        graphsched.solve("chains", each, model=model, method=method, seed=seed)
        for seed, each in enumerate(instances)
    )
    return np.mean([result.objective for result in results])


@pytest.mark.parametrize("encoder", ["gin", "gat", "sage", "transformer", "scan"])
def test_an_encoder_learns_it_and_needs_the_true_edges(encoder, tmp_path):
    model = graphsched.train("chains", encoder=encoder, updates=40, out=tmp_path)
    assert error_rate(model, 1) == 0
    assert error_rate(model, 1, "shuffled-edges") > 0.5


def test_the_control_only_guesses(tmp_path):
    assert error_rate(graphsched.train("chains", encoder="none", updates=40, out=tmp_path), 1) > 0.5


def test_only_the_scan_learns_it_beyond_its_number_of_layers(tmp_path):
    scan, gin = (
        graphsched.train("chains", encoder=encoder, sizes=["6"], updates=60, out=tmp_path / encoder)
        for encoder in ("scan", "gin")
    )
    assert error_rate(scan, 6) == 0
    assert error_rate(gin, 6) > 0.5
