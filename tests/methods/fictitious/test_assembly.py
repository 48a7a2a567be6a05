"""Each setting of fictitious play changes the run as the manual says."""

import json

import numpy as np
import pytest

import graphsched
from graphsched import InputError
from graphsched.methods.fictitious import MADDPG, NashConvChecker
from tests.games import cases
from tests.running import run


def solve(**options):
    options = {"evaluator": cases.duopoly, "evaluations": 12, "verify_evaluations": 0} | options
    return graphsched.solve("pricing", cases.DUOPOLY, **options)


@pytest.fixture
def tasks_of(tmp_path):
    """A function that solves the duopoly, and returns one key of each task in the history."""

    def solve_and_read(*keys, **options):
        path = tmp_path / "run.jsonl"
        solve(history=path, **options)
        tasks = [json.loads(line) for line in path.read_text().splitlines()[1:-1]]
        return [np.array([task[key] for task in tasks]) for key in keys]

    return solve_and_read


@pytest.mark.parametrize(
    ("options", "versions"),
    [({}, [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2]), ({"learn_every": 4}, [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2])],
)
def test_learn_every_is_the_evaluations_between_updates(tasks_of, options, versions):
    assert tasks_of("policy_version", evaluations=11, preset="reference", **options)[0].tolist() == versions


def test_ema_lambda_is_the_weight_of_an_action_in_the_belief(tasks_of):
    before, after, pure = tasks_of(
        "belief_before", "belief_after", "pure", ema_lambda=0.4, preset="reference"
    )
    assert after == pytest.approx(0.6 * before + 0.4 * pure) and np.abs(after - 0.5).max() > 1e-3


@pytest.mark.parametrize(
    ("options", "deviations"),
    [
        ({}, [0.2, 0.2 * 0.995, 0.2 * 0.995**2, 0.2 * 0.995**3]),
        ({"noise_start": 0.1, "noise_decay": 0.5}, [0.1, 0.05, 0.04, 0.04]),
        ({"noise_start": 0.1, "noise_decay": 0.5, "preset": "reference"}, [0.1, 0.05, 0.025, 0.02]),
        ({"noise_decay": 0.1, "noise_floor": 0}, [0.2, 0.02, 0.002, 0.0002]),
        ({"noise_start": 0.01}, [0.01] * 4),
    ],
)
def test_the_noise_starts_decays_and_has_its_floor(tasks_of, options, deviations):
    pure, noisy = tasks_of("pure", "noisy", evaluations=4, nashconv_steps=1, seed=0, **options)
    draws = np.random.default_rng(0).standard_normal(pure.shape)
    assert noisy == pytest.approx(np.clip(pure + np.reshape(deviations, (4, 1, 1)) * draws, 0, 1))


def test_a_floor_above_the_start_is_refused():
    with pytest.raises(InputError, match=r"noise_floor, 0.3, is above noise_start, 0.1"):
        solve(noise_start=0.1, noise_floor=0.3)


def test_reviews_begin_at_the_warmup_and_come_at_each_every():
    result = solve(
        evaluations=20, nashconv_warmup=11, nashconv_every=3, nashconv_threshold=0, preset="reference"
    )
    assert [evaluations for evaluations, _ in result.solution.course.critic] == [11, 14, 17, 20]


@pytest.mark.parametrize(("threshold", "evaluations"), [(1e9, 11), (0, 20)])
def test_the_reference_stops_at_the_first_review_below_the_threshold(threshold, evaluations):
    """The task that was submitted before the review at 10 evaluations counts too."""
    result = solve(evaluations=20, nashconv_warmup=10, nashconv_threshold=threshold, preset="reference")
    assert result.metrics["evaluations"] == evaluations


def test_starts_and_steps_are_those_of_the_ascent(monkeypatch):
    batches = []

    def critics(self, given):
        return lambda own_actions: batches.append(len(own_actions)) or own_actions.sum(dim=2)

    monkeypatch.setattr(MADDPG, "critics", critics)
    solve(evaluations=0, nashconv_starts=3, nashconv_steps=7)
    assert batches == [3] * (7 + 1)  # The start, and the point after each step.


@pytest.mark.parametrize(("preset", "resets"), [("graph", 0), ("reference", 1)])
def test_only_the_reference_resets_the_noise_late_in_a_run(monkeypatch, preset, resets):
    calls = []
    monkeypatch.setattr(NashConvChecker, "gains", lambda *_: np.ones(2))
    monkeypatch.setattr(MADDPG, "learn", lambda *_: None)
    monkeypatch.setattr(MADDPG, "reset_noise", lambda self: calls.append(self))
    solve(evaluations=20, nashconv_warmup=15, nashconv_every=3, preset=preset)
    assert len(calls) == resets


def test_every_setting_is_a_flag(tmp_path):
    flags = """--ema-lambda 0.1 --learn-every 2 --nashconv-threshold 1e9 --nashconv-every 2
        --nashconv-starts 2 --nashconv-steps 3 --noise-start 0.1 --noise-decay 0.9 --noise-floor 0.01
        --nashconv-warmup 4 --preset reference --evaluations 9 --verify-evaluations 0"""
    assert run("solve", "pricing", "--history", tmp_path / "run.jsonl", *flags.split()) == 0
    header, *tasks, _ = map(json.loads, (tmp_path / "run.jsonl").read_text().splitlines())
    assert (header["ema_lambda"], [task["policy_version"] for task in tasks]) == (0.1, [0, 0, 1, 1, 2])


def test_a_learner_that_diverges_stops_with_one_message_and_finite_prices():
    calls = []

    def overflows_float32_after_the_warm_up(prices):
        calls.append(prices)
        return cases.duopoly(prices) * (1e200 if len(calls) > 12 else 1)

    result = solve(evaluator=overflows_float32_after_the_warm_up, evaluations=30)
    (message,) = result.violations
    assert message.startswith("diverged: after 15 evaluations") and "not finite" in message
    assert not result.feasible and result.claims_feasible
    assert len(calls) == 15 and np.isfinite(calls).all() and np.isfinite(result.metrics["prices"]).all()


def test_little_noise_does_not_confine_the_references_actors():
    result = solve(
        evaluator=lambda prices: prices.sum(axis=1),
        preset="reference",
        noise_start=0.01,
        evaluations=150,
        learn_every=1,
        nashconv_warmup=999,
    )
    # Each payoff rises with the price. Two units of 1.25 deviations would end at 0.525.
    assert np.mean(result.metrics["prices"]) > 0.6 * cases.MAX_PRICE
