import json
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tomli_w
import torch

import graphsched
from benchmarks.known_games import Noisy, box, edgeworth
from graphsched.core import get_problem
from graphsched.methods.fictitious import (
    MADDPG,
    GameHistory,
    GameTrainer,
    LearnerSettings,
    NashConvChecker,
    ParallelEvaluatorPool,
)
from tests.games import cases

PROBLEM = get_problem("pricing")
GRAPH = PROBLEM.graph(graphsched.read("pricing", cases.DUOPOLY))


def solve(evaluator=cases.duopoly, game=cases.DUOPOLY, **options):
    return graphsched.solve("pricing", game, evaluator=evaluator, **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"heads": "per-agent"}, {"evaluator": Noisy(cases.duopoly, 0.02, seed=0)}],
    ids=["shared", "per-agent", "noisy"],
)
def test_maddpg_converges_and_the_closed_form_confirms_it(options):
    result = solve(**options)
    assert result.metrics["status"] == "converged"
    assert (
        cases.true_exploitability(result.metrics["prices"])
        <= 0.01
        < cases.true_exploitability([[2.5] * 2] * 2)
    )


@pytest.mark.parametrize(
    "options", [{"method": "mfddpg"}, {"method": "iddpg"}, {"preset": "reference"}], ids=str
)
def test_every_learner_reports_the_true_figure_whatever_its_critic_says(options):
    result = solve(evaluations=120, **options)
    assert result.objective == pytest.approx(cases.true_exploitability(result.metrics["prices"]), abs=1e-8)
    assert result.feasible == (result.objective <= 0.01)


def test_the_game_with_no_pure_equilibrium_ends_as_not_converged_with_its_cycle():
    result = solve(edgeworth, box(2, 1, 0, 1), evaluations=150)
    assert not result.feasible and result.metrics["status"] == "not converged"
    assert "cycle" in result.metrics["reason"] and "no pure equilibrium" in result.metrics["reason"]
    # On a grid of 1,001 prices the cycle spans 0.271 to 0.602, and the least NashConv is 0.033489.
    assert (np.min(result.metrics["cycle"]), np.max(result.metrics["cycle"])) == pytest.approx(
        (0.271, 0.602), abs=0.02
    )
    assert 0.0334 / 0.5 <= result.objective < 0.1


class Stuck:
    """Its actor never moves, while its critics put the best prices at `best`."""

    def __init__(self, best):
        self.best, self.resets = best, 0

    def pure(self, belief):
        return np.full(belief.shape, 0.2)

    def act(self, belief):
        return self.pure(belief), self.pure(belief)

    def store(self, *_):
        pass

    learn = critic_input = store

    def critics(self, _):
        return lambda own: -(own - self.best).square().sum(dim=2)

    def reset_noise(self):
        self.resets += 1


def test_nashconv_is_the_sum_of_the_critics_gains():
    gains = NashConvChecker().gains(
        Stuck(torch.tensor([[0.7, 0.2], [1.5, 0.0]])), np.zeros((2, 2)), np.full((2, 2), 0.2)
    )
    assert gains == pytest.approx([0.25, 1.3**2 - 0.5**2 + 0.04], abs=1e-4)


def trainer_of(algorithm, history, pool, **options):
    return GameTrainer(algorithm, pool, history, lambda actions: 5 * actions, **options)


def test_false_convergence_resets_the_noise():
    """An actor that cannot move stands still far from what its critic prefers."""
    settings = LearnerSettings(actor_rate=1e-9, noise_decay=0.98)
    algorithm = MADDPG(PROBLEM.schema, GRAPH, (2, 2), settings, start=np.full((2, 2), 0.15))
    with GameHistory((2, 2)) as history, ParallelEvaluatorPool(cases.duopoly, in_process=True) as pool:
        reviews = trainer_of(algorithm, history, pool).play()
        first, noise = next(reviews), algorithm.noise
        second = next(reviews)
    assert (first.evaluations, first.review.stalled, noise) == (100, False, settings.noise_floor)
    assert (second.evaluations, second.review.stalled, algorithm.noise) == (110, True, settings.noise)


def test_still_prices_at_the_critics_best_reset_nothing():
    with GameHistory((2, 2)) as history, ParallelEvaluatorPool(cases.duopoly, in_process=True) as pool:
        trainer_of(algorithm := Stuck(0.2), history, pool, evaluations=200).run()
    assert algorithm.resets == 0


def run_on_threads(ordered):
    with (
        GameHistory((2, 2)) as history,
        ThreadPoolExecutor(4) as executor,
        ParallelEvaluatorPool(cases.uneven, 4, executor=executor) as pool,
    ):
        trainer = trainer_of(
            MADDPG(PROBLEM.schema, GRAPH, (2, 2)), history, pool, evaluations=90, ordered=ordered
        )
        trainer.run()
        assert trainer.policy_version == 90 // 5
        return list(history), [history.arrival(id) for id in range(90)], history.belief


def test_beliefs_follow_submission_order_when_results_do_not():
    records, arrivals, last = run_on_threads(ordered=False)
    assert arrivals != sorted(arrivals)
    belief = np.full((2, 2), 0.5)
    for task, result in records:
        assert np.array_equal(task.belief_before, belief)
        assert np.allclose(belief := task.belief_after, 0.95 * task.belief_before + 0.05 * task.pure)
        assert np.array_equal(result.payoffs, cases.duopoly(5 * task.noisy))
    assert np.array_equal(belief, last) and np.abs(last - 0.5).max() > 1e-3


def test_two_ordered_runs_end_with_the_same_beliefs():
    (_, arrivals, belief), (_, other_arrivals, other_belief) = (
        run_on_threads(ordered=True) for _ in range(2)
    )
    assert arrivals != other_arrivals
    assert np.array_equal(belief, other_belief)


def test_memory_stays_flat_over_20000_evaluations():
    class Rarely(MADDPG):
        def act(self, belief):
            return belief, np.clip(belief + self._rng.normal(0, 0.1, belief.shape), 0, 1)

    marks, checker = [], NashConvChecker(first=2000, every=2000, steps=2)
    with GameHistory((2, 2)) as history, ParallelEvaluatorPool(cases.duopoly, in_process=True) as pool:
        algorithm = Rarely(PROBLEM.schema, GRAPH, (2, 2))
        trainer = trainer_of(algorithm, history, pool, checker=checker, evaluations=20_000, learn_every=1000)
        for _ in trainer.play():
            tracemalloc.start()
            marks.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        assert len(history) == 20_000
    # The index takes 8 bytes for each record; the record itself would take over 1,000.
    assert marks[-1] - marks[1] < 40 * 16_000


def test_every_call_is_counted_through_crashes_and_checks(calls):
    result = solve("tests.games.cases:crashes", workers=2, evaluations=60, verify_evaluations=300)
    counts = result.metrics["evaluations"], result.metrics["verification_evaluations"]
    assert counts[0] == 60 and 0 < counts[1] <= 300
    assert sum(counts) == len(cases.calls_in(calls))


def command(tmp_path, evaluator, *flags, **environment):
    (tmp_path / "game.toml").write_text(tomli_w.dumps(cases.DUOPOLY))
    words = [
        "solve",
        "pricing",
        tmp_path / "game.toml",
        "--evaluator",
        f"tests.games.cases:{evaluator}",
        "--json",
    ]
    return subprocess.run(
        [sys.executable, "-m", "graphsched", *words, "--out", tmp_path / "prices.json", *flags],
        cwd=Path(__file__).parents[2],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


def test_a_killed_trainer_resumes_to_the_same_end_and_repeats_no_finished_evaluation(tmp_path, calls):
    flags = ["--evaluations", "80", "--workers", "2", "--ordered", "--verify-evaluations", "200"]
    assert command(tmp_path, "kills_the_trainer", *flags, FATAL_CALL="65").returncode == -9
    assert command(tmp_path, "kills_the_trainer", *flags, "--resume", FATAL_CALL="150").returncode == -9
    resumed = json.loads(command(tmp_path, "kills_the_trainer", *flags, "--resume").stdout)["metrics"]
    whole = solve(evaluations=80, workers=2, ordered=True, verify_evaluations=200).metrics
    assert resumed == whole
    # Only what was in flight at each of the two kills is evaluated again.
    assert 0 <= len(cases.calls_in(calls)) - 80 - whole["verification_evaluations"] <= 2 * 2


def test_an_unordered_run_can_be_extended(tmp_path):
    seen, options = [], {"history": tmp_path / "run.jsonl", "verify_evaluations": 0}

    def noting(prices):
        seen.append(prices.tobytes())
        return cases.duopoly(prices)

    assert solve(noting, evaluations=30, **options).metrics["status"] == "unverified"
    assert solve(noting, evaluations=45, resume=True, **options).metrics["evaluations"] == 45
    assert len(seen) == len(set(seen)) == 45


def test_a_baseline_above_the_tolerance_exits_with_0_and_json_stays_clean(tmp_path, calls):
    done = command(tmp_path, "counted", "--method", "markup")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["feasible"]) == (0, False)
    assert answer["objective"] == pytest.approx(cases.true_exploitability(answer["metrics"]["prices"]))
    assert (
        json.loads((tmp_path / "prices.json").read_text())["prices"]["s1"] == answer["metrics"]["prices"][1]
    )
