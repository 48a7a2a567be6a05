"""The temperature, beam search and active search, on the example problem, whose orders can be listed."""

import copy
import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core import Actions, Budget, Role
from graphsched.core.registry.plugins import REGISTERED
from graphsched.methods.beam import beam_search
from graphsched.methods.decoding import Decoder
from graphsched.nn.fast.sampling import sample
from graphsched.nn.model import Model
from graphsched.nn.policy import Policy
from graphsched.nn.runner import PolicyRunner
from graphsched.nn.settings import NetworkSettings

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/tardiness/tardiness.py"))
PROBLEM = EXAMPLE["Tardiness"]()


@pytest.fixture
def model(monkeypatch):
    """An untrained model of the example problem, whose preferences are far from uniform."""
    monkeypatch.setitem(REGISTERED.problems, "tardiness", PROBLEM)
    torch.manual_seed(0)
    policy = Policy(PROBLEM.schema, NetworkSettings(width=8, depth=1, refresh="never"), {})
    for weight in policy.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    return Model("tardiness", policy, PROBLEM.env_settings())


def jobs(count, seed=0):
    return PROBLEM.generate(count, None, np.random.default_rng(seed), None)


def log_prob_of_each_prefix(model, instance):
    """Play every order of the jobs, and return the log-probability of each of its beginnings."""
    orders = list(itertools.permutations(range(len(instance))))
    env = PROBLEM.env([instance], len(orders), None, None)
    runner, log_probs = PolicyRunner(model.policy, env, [PROBLEM.graph(instance)], False), {(): 0.0}
    for step in range(len(instance)):
        logits = torch.tensor(runner.logits(env.observe())[0]).double().reshape(len(orders), -1)
        choices = [sorted(order[step:]).index(order[step]) for order in orders]
        for order, row, choice in zip(orders, logits.log_softmax(dim=1), choices, strict=True):
            log_probs[order[: step + 1]] = log_probs[order[:step]] + row[choice].item()
        env.step([Actions(np.array(choices), np.empty(0))])
    return log_probs


@pytest.mark.parametrize("width", [1, 2, 7, 120])
def test_the_beam_completes_the_orders_that_enumeration_says(model, width):
    instance, rng = jobs(5), np.random.default_rng(0)
    log_probs, expected = log_prob_of_each_prefix(model, instance), [()]
    for length in range(1, 6):
        children = [each for each in log_probs if len(each) == length and each[:-1] in expected]
        expected = sorted(children, key=log_probs.get)[-width:]

    decoder, completed = Decoder(PROBLEM, instance, model, rng), []
    decoder.offer = completed.append
    beam_search(decoder, width, 1.0, Budget(np.inf), rng)
    assert sorted(map(tuple, completed)) == sorted(expected)
    assert width > 1 or completed == [decoder.best]


def test_a_beam_of_every_order_finds_the_optimum(model):
    instance = jobs(5)
    optimum = min(PROBLEM.check(instance, list(each)).objective for each in itertools.permutations(range(5)))
    assert graphsched.solve("tardiness", instance, model=model).objective > optimum
    assert graphsched.solve("tardiness", instance, model=model, beam=120).objective == optimum


@pytest.mark.parametrize(
    ("problem", "size", "model"),
    [
        ("workflow", "12x3", None),
        ("jobshop", "5x4", None),
        ("jobshop", "4x3", "jobshop-raw"),
        ("timetable", "20", None),
    ],
)
def test_a_beam_is_feasible_and_never_worse_than_the_greedy_pass(problem, size, model):
    settings = {"flexible": 1.0} if problem == "jobshop" else {}
    instance = graphsched.generate(problem, size, **settings)[0]
    greedy, narrow, wide = (
        graphsched.solve(problem, instance, method="policy", model=model, beam=beam) for beam in (None, 1, 4)
    )
    assert narrow.solution == greedy.solution
    assert wide.feasible
    assert wide.objective <= greedy.objective


def test_a_beam_refuses_real_actions_and_an_environment_that_does_not_repeat(model, monkeypatch):
    with pytest.raises(InputError, match="beam: needs actions that are only choices"):
        graphsched.solve("edge", beam=2)
    seeds = itertools.count()
    monkeypatch.setattr(
        PROBLEM, "env", lambda many, *_: EXAMPLE["TardinessEnv"]([jobs(5, next(seeds)) for _ in many])
    )
    with pytest.raises(InputError, match="the same choices always lead to the same state"):
        graphsched.solve("tardiness", jobs(5), model=model, beam=2)


def test_the_temperature_divides_logits_and_multiplies_variances():
    count, role = 20_000, Role("a", ("b",), features=0, action="choice+value")
    logits, zeros = np.tile(np.log([1, 9], dtype=np.float32), count), np.zeros(2 * count, np.float32)
    offsets, greedy = np.arange(0, 2 * count + 1, 2), np.zeros(count, bool)
    actions, _ = sample(role, logits, zeros, zeros, offsets, greedy, np.random.default_rng(0), temperature=2)
    assert actions.choice.mean() == pytest.approx(3 / 4, abs=0.01)  # The odds are the root of 9.
    assert actions.value.var() == pytest.approx(2, abs=0.05)


def test_cold_samples_are_the_greedy_pass(model):
    def order(**options):
        return graphsched.solve("tardiness", jobs(8), model=model, **options).solution

    assert (
        order(samples=20, temperature=0)
        == order(samples=20, temperature=1e-30)
        == order()
        != order(samples=20)
    )
    with pytest.warns(InputWarning, match="no effect without --samples"):
        order(temperature=2)


def test_active_search_beats_as_many_samples_and_leaves_the_model_alone(model):
    instance, weights, torch_state = jobs(14), copy.deepcopy(model.policy.state_dict()), torch.get_rng_state()
    tuned = graphsched.solve("tardiness", instance, model=model, method="active-search", iterations=30)
    sampled = graphsched.solve("tardiness", instance, model=model, samples=30 * 16)
    assert tuned.objective < sampled.objective
    assert all(torch.equal(weights[name], weight) for name, weight in model.policy.state_dict().items())
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert "active-search" not in graphsched.compare("tardiness", instance, model=model).results
