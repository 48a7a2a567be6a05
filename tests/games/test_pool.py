"""Parallel evaluation: in processes, on an executor and on a cluster, and when evaluations fail."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import distributed
import numpy as np
import pytest

import graphsched
from benchmarks.known_games import NoisyEvaluator
from graphsched import InputError, InputWarning
from graphsched.core import get_problem
from graphsched.games.evaluation import NamedEvaluator
from graphsched.games.pool import CallBudget, ParallelEvaluatorPool
from tests.cluster import cluster
from tests.games import cases

PRICES = np.random.default_rng(0).uniform(0, 5, (20, 2, 2))
PAYOFFS = [cases.duopoly(prices) for prices in PRICES]


@pytest.mark.parametrize("road_feedback", [False, True])
def test_serial_and_parallel_evaluation_agree_exactly(road_feedback):
    game = get_problem("pricing").game(graphsched.read("pricing", road_feedback=road_feedback))
    batch = game.prices(np.random.default_rng(0).random((12, *game.shape)))
    with ParallelEvaluatorPool(game.evaluator, 2) as pool:
        results = pool.map(batch)
    # In reverse, to show that an evaluation does not depend on those before it.
    for prices, result in zip(batch[::-1], results[::-1], strict=True):
        assert np.array_equal(game.evaluator(prices)["payoffs"], result.payoffs)


def test_a_killed_worker_is_replaced_and_nothing_is_lost(calls):
    with ParallelEvaluatorPool(cases.fails_twice, 2) as pool:
        results = pool.map(PRICES)
    assert np.array_equal([result.payoffs for result in results], PAYOFFS)
    assert sum(result.calls for result in results) == len(cases.logged_calls(calls)) == len(PRICES) + 2


def test_a_hung_evaluation_is_ended_and_retried(calls):
    class Pool(ParallelEvaluatorPool):
        """Its clock runs only in the call that hangs, so that no other times out on a busy machine."""

        gave_up = False

        def _keep_waiting(self, elapsed_s):
            is_hanging = not self.gave_up and calls.exists() and len(cases.logged_calls(calls)) == 2
            keep_waiting = super()._keep_waiting(elapsed_s if is_hanging else 0)
            self.gave_up |= not keep_waiting
            return keep_waiting

    with Pool(cases.hangs_once, timeout_s=0.2) as pool:
        results = pool.map(PRICES[:3])
    assert [(result.calls, result.error) for result in results] == [(1, None), (2, None), (1, None)]


@pytest.mark.parametrize(
    ("evaluator", "error"), [(lambda _: [np.nan, 1], "NaN"), (lambda _: 1 / 0, "ZeroDivisionError")]
)
def test_a_failure_is_retried_once_if_the_budget_allows_and_then_recorded(evaluator, error):
    with ParallelEvaluatorPool(evaluator, in_process=True) as pool, pytest.warns(InputWarning, match=error):
        results = pool.map(PRICES[:2], retries=CallBudget(1))
        assert [(result.payoffs, result.calls) for result in results] == [(None, 2), (None, 1)]
        with pytest.raises(InputError, match=f"8 evaluations in a row failed.*{error}"):
            pool.map(PRICES)


def test_the_users_executor_evaluates_and_is_left_running():
    with ThreadPoolExecutor(3) as executor:
        with ParallelEvaluatorPool(cases.takes_random_time, 3, executor=executor) as pool:
            results = pool.map(PRICES)
        assert executor.submit(int, "4").result() == 4
    assert np.array_equal([result.payoffs for result in results], PAYOFFS)


def test_no_worker_goes_on_before_its_last_result_is_on_record():
    # 1 for each evaluation that begins, and -1 for each that is recorded.
    changes = []

    def evaluator(prices):
        changes.append(1)
        return cases.duopoly(prices)

    def record_slowly(*_):
        time.sleep(0.01)
        changes.append(-1)

    with ThreadPoolExecutor(2) as threads, ParallelEvaluatorPool(evaluator, 2, executor=threads) as pool:
        futures = [pool.submit(prices, record_slowly) for prices in PRICES]
        pool.map(PRICES, record_slowly)
        assert all(future.result().error is None for future in futures)
    unrecorded = np.cumsum(changes)
    assert len(changes) == 4 * len(PRICES) and unrecorded.max() <= 2


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """That of a Dask cluster, whose workers can import this repository."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
        with cluster(tmp_path_factory.mktemp("dask") / "cluster") as (address, _):
            yield address


@pytest.mark.parametrize(
    "evaluator",
    [cases.with_fresh_noise, NoisyEvaluator(cases.duopoly, 0.02, seed=0)],
    ids=["fresh noise", "its own generator"],
)
def test_a_repeated_evaluation_on_dasks_own_executor_is_a_new_sample(address, evaluator):
    with (
        distributed.Client(address, set_as_default=False) as client,
        ParallelEvaluatorPool(evaluator, 6, executor=client.get_executor()) as pool,
    ):
        results = pool.map([cases.MID_PRICES] * 12)
    distinct = len({result.payoffs.tobytes() for result in results})
    # Each of the two workers has a copy of a seeded generator, so one of them draws at least 6 numbers.
    assert distinct == 12 if evaluator is cases.with_fresh_noise else distinct >= 6


def test_payoffs_are_evaluated_on_a_cluster_that_cannot_see_the_evaluator(address, tmp_path, monkeypatch):
    module = tmp_path / "project/hills.py"
    module.parent.mkdir()
    module.write_text("def payoffs(prices):\n    return -((prices - 0.4) ** 2)\n")
    monkeypatch.chdir(module.parent)
    options = {
        "method": "best-response",
        "evaluator": "hills:payoffs",
        "evaluations": 60,
        "verify_evaluations": 0,
    }
    (market,) = graphsched.generate("pricing", "2x1")
    local = graphsched.solve("pricing", market, **options)
    portable = NamedEvaluator("hills:payoffs", str(module.parent)).portable()
    remote = graphsched.solve("pricing", market, scheduler=address, workers=2, **options)
    assert remote.solution.prices == local.solution.prices
    module.unlink()
    assert portable.load()(1.4) == pytest.approx(-1)
