"""Whole runs on a game: what they report, how they count evaluations, and how they resume."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import graphsched
from benchmarks.known_games import NoisyEvaluator, black_box_game, edgeworth
from tests.games import cases

TOLERANCE = 0.01


def solve(evaluator=cases.duopoly, game=cases.DUOPOLY, **options):
    return graphsched.solve("pricing", game, evaluator=evaluator, **options)


def solve_in_subprocess(folder, evaluator_name, *flags, **environment):
    """Run the command line on the duopoly, with an evaluator of `cases` and extra environment variables."""
    game_file = folder / "game.toml"
    game_file.write_text(tomli_w.dumps(cases.DUOPOLY))
    command = [sys.executable, "-m", "graphsched", "solve", "pricing", game_file, "--json"]
    command += ["--evaluator", f"tests.games.cases:{evaluator_name}", "--out", folder / "prices.json", *flags]
    repository = Path(__file__).parents[2]
    return subprocess.run(
        command, cwd=repository, env=os.environ | environment, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"heads": "per-agent"}, {"evaluator": NoisyEvaluator(cases.duopoly, 0.02, seed=0)}],
    ids=["shared", "per-agent", "noisy"],
)
def test_maddpg_converges_and_the_closed_form_confirms_it(options):
    metrics = solve(**options).metrics
    assert metrics["status"] == "converged"
    assert cases.true_exploitability(metrics["prices"]) <= TOLERANCE
    # The run began at mid prices, which are no equilibrium.
    assert cases.true_exploitability(cases.MID_PRICES) > TOLERANCE


@pytest.mark.parametrize(
    "options", [{"method": "mfddpg"}, {"method": "iddpg"}, {"preset": "reference"}], ids=str
)
def test_every_learner_reports_the_true_exploitability_whatever_its_critic_says(options):
    result = solve(evaluations=120, **options)
    assert result.objective == pytest.approx(cases.true_exploitability(result.metrics["prices"]), abs=1e-8)
    assert result.feasible == (result.objective <= TOLERANCE)


def test_the_game_with_no_pure_equilibrium_ends_as_not_converged_with_its_cycle():
    result = solve(edgeworth, black_box_game(2, 1, low=0, high=1), evaluations=150)
    reason, cycle = result.metrics["reason"], result.metrics["cycle"]
    assert not result.feasible and result.metrics["status"] == "not converged"
    assert "cycle" in reason and "no pure equilibrium" in reason
    # On a grid of 1,001 prices the cycle spans 0.271 to 0.602, and the least NashConv is 0.033489.
    # The payoffs at mid prices, by which that is divided, sum to 0.5.
    assert (np.min(cycle), np.max(cycle)) == pytest.approx((0.271, 0.602), abs=0.02)
    assert 0.0334 / 0.5 <= result.objective < 0.1


def test_every_call_is_counted_through_crashes_and_checks(calls):
    metrics = solve(
        "tests.games.cases:fails_twice", workers=2, evaluations=60, verify_evaluations=300
    ).metrics
    learning, checking = metrics["evaluations"], metrics["verification_evaluations"]
    assert learning == 60 and 0 < checking <= 300
    assert learning + checking == len(cases.logged_calls(calls))


def test_a_killed_trainer_resumes_to_the_same_end_and_repeats_no_finished_evaluation(tmp_path, calls):
    def run(*more_flags, **environment):
        flags = ["--evaluations", "80", "--workers", "2", "--ordered", "--verify-evaluations", "200"]
        return solve_in_subprocess(tmp_path, "kills_the_trainer", *flags, *more_flags, **environment)

    # The first kill comes during learning, and the second during the check.
    assert run(FATAL_CALL="65").returncode == -signal.SIGKILL
    assert run("--resume", FATAL_CALL="150").returncode == -signal.SIGKILL
    resumed = json.loads(run("--resume").stdout)["metrics"]
    uninterrupted = solve(evaluations=80, workers=2, ordered=True, verify_evaluations=200).metrics
    assert resumed == uninterrupted
    # Only what the two workers had in flight at each of the two kills is evaluated again.
    repeated = len(cases.logged_calls(calls)) - 80 - uninterrupted["verification_evaluations"]
    assert 0 <= repeated <= 2 * 2


def test_an_unordered_run_can_be_extended(tmp_path):
    evaluated = []

    def evaluator(prices):
        evaluated.append(prices.tobytes())
        return cases.duopoly(prices)

    options = {"history": tmp_path / "run.jsonl", "verify_evaluations": 0}
    assert solve(evaluator, evaluations=30, **options).metrics["status"] == "unverified"
    assert solve(evaluator, evaluations=45, resume=True, **options).metrics["evaluations"] == 45
    assert len(evaluated) == len(set(evaluated)) == 45


def test_a_baseline_above_the_tolerance_exits_with_0_and_json_stays_clean(tmp_path, calls):
    process = solve_in_subprocess(tmp_path, "prints", "--method", "markup", "--verify-evaluations", "400")
    answer = json.loads(process.stdout)
    prices = answer["metrics"]["prices"]
    assert (process.returncode, answer["feasible"]) == (0, False)
    assert answer["objective"] == pytest.approx(cases.true_exploitability(prices))
    assert json.loads((tmp_path / "prices.json").read_text())["prices"]["s1"] == prices[1]
