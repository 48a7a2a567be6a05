"""Every problem passes the conformance test, and a broken one fails it with a message that names the fault.

Most of the broken problems derive from `Relay`, the toy problem in `toy.py`.
"""

import numpy as np
import pytest

from graphsched.core import Graph, check_conformance, get_problem
from graphsched.core.registry.problems import problem_names
from graphsched.games.problem import GameProblem
from graphsched.problems.jobshop.mdp.env import VectorEnv
from tests.toy import Relay, RelayEnv


@pytest.mark.parametrize("name", problem_names())
def test_every_problem_conforms(name):
    # A game's check takes hundreds of evaluations for each agent.
    largest = "9" if isinstance(get_problem(name), GameProblem) else "25"
    check_conformance(get_problem(name), ["1x1", "7x3", largest])


class LacksAnEdgeType(Relay):
    def graph(self, instance):
        graph = super().graph(instance)
        return Graph(graph.nodes, dict(list(graph.edges.items())[:1]))


class IgnoresItsSeed(Relay):
    def generate(self, a, b, rng, settings):
        return super().generate(a, b, np.random.default_rng(), settings)


class MisreportsItsObjective(Relay):
    def env(self, instances, repeats, rng, settings):
        env = RelayEnv(instances, repeats)
        env.objectives = lambda: np.zeros(len(env.lengths))
        return env


class OffersAMissingNode(Relay):
    def env(self, instances, repeats, rng, settings):
        env = RelayEnv(instances, repeats)
        env.observe = lambda: [
            decisions._replace(nodes=decisions.nodes + 1) for decisions in RelayEnv.observe(env)
        ]
        return env


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (LacksAnEdgeType, "edge types"),
        (IgnoresItsSeed, "one seed"),
        (MisreportsItsObjective, "the checker's"),
        (OffersAMissingNode, "does not exist"),
    ],
)
def test_a_broken_problem_fails_with_its_fault(problem, message):
    with pytest.raises(AssertionError, match=message):
        check_conformance(problem(), ["2x3", "4x2"])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda edges: edges._replace(source=edges.source + 99), "does not exist"),
        (lambda edges: edges._replace(offsets=edges.offsets[1:]), "bad offsets"),
        (lambda edges: edges._replace(weight=edges.weight * np.nan), "weight .* not finite"),
    ],
)
def test_broken_live_edges_fail_with_their_fault(fault, message, monkeypatch):
    correct_edges = VectorEnv.live_edges
    monkeypatch.setattr(VectorEnv, "live_edges", lambda env, decisions: fault(correct_edges(env, decisions)))
    with pytest.raises(AssertionError, match=message):
        check_conformance(get_problem("jobshop"), ["4x3"])
