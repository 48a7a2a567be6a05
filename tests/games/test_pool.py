import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core import get_problem
from graphsched.games.evaluation import evaluate
from graphsched.games.pool import Budget, ParallelEvaluatorPool
from tests.games import cases

PRICES = np.random.default_rng(0).uniform(0, 5, (20, 2, 2))


def test_serial_and_parallel_evaluation_agree_exactly():
    for feedback in (False, True):
        game = get_problem("pricing").game(graphsched.read("pricing", road_feedback=feedback))
        prices = game.prices(np.random.default_rng(0).random((12, *game.shape)))
        with ParallelEvaluatorPool(game.evaluator, 2) as pool:
            parallel = pool.map(prices)
        for each, result in zip(prices[::-1], parallel[::-1], strict=True):
            assert np.array_equal(game.evaluator(each)["payoffs"], result.payoffs)


def test_a_killed_worker_is_replaced_and_nothing_is_lost(calls):
    with ParallelEvaluatorPool(cases.crashes, 2) as pool:
        results = pool.map(PRICES)
    assert np.array_equal([each.payoffs for each in results], [cases.duopoly(each) for each in PRICES])
    assert sum(each.calls for each in results) == len(cases.calls_in(calls)) == len(PRICES) + 2


def test_a_hung_evaluation_is_ended_and_retried(calls):
    with ParallelEvaluatorPool(cases.hangs_once, timeout_s=1.0) as pool:
        results = pool.map(PRICES[:3])
    assert [(each.calls, each.error) for each in results] == [(1, None), (2, None), (1, None)]


@pytest.mark.parametrize(
    ("evaluator", "error"), [(lambda p: [np.nan, 1], "NaN"), (lambda p: 1 / 0, "ZeroDivisionError")]
)
def test_a_failure_is_retried_once_if_the_budget_allows_and_then_recorded(evaluator, error):
    with ParallelEvaluatorPool(evaluator, in_process=True) as pool, pytest.warns(InputWarning, match=error):
        results = pool.map(PRICES[:2], retries=Budget(1))
        assert [(each.payoffs, each.calls) for each in results] == [(None, 2), (None, 1)]
        with pytest.raises(InputError, match=f"8 evaluations in a row failed.*{error}"):
            pool.map(PRICES)


def test_any_executor_will_do_and_is_left_running():
    with ThreadPoolExecutor(3) as executor:
        with ParallelEvaluatorPool(cases.uneven, 3, executor=executor) as pool:
            results = pool.map(PRICES)
        assert executor.submit(int, "4").result() == 4
    assert np.array_equal([each.payoffs for each in results], [cases.duopoly(each) for each in PRICES])


TOTALS, FLOWS = np.array([1.0, 2.0]), np.ones((2, 3))


@pytest.mark.parametrize(
    ("answer", "has_flows", "diagnostics"),
    [
        ([1, 2], False, None),
        ((1.0, 2.0), False, None),
        ((TOTALS, FLOWS), True, None),
        ((TOTALS, FLOWS, {"gap": np.float32(0.5)}), True, {"gap": 0.5}),
        ((TOTALS, {"flows": FLOWS, "gap": 0.5}), True, {"gap": 0.5}),
        ({"payoffs": TOTALS, "flows": FLOWS, "diagnostics": {"gap": 0.5}}, True, {"gap": 0.5}),
    ],
)
def test_the_forms_of_an_answer(answer, has_flows, diagnostics):
    result = evaluate(lambda _: answer, np.zeros((2, 3)))
    assert result.payoffs.tolist() == [1, 2]
    assert (result.flows is not None, result.diagnostics) == (has_flows, diagnostics)


@pytest.mark.parametrize(
    ("answer", "message"),
    [(np.ones(3), r"shape \(3,\)"), ("high", "not an array"), ((TOTALS, TOTALS), "rows of payoffs")],
)
def test_an_answer_of_the_wrong_form_is_an_error_at_once(answer, message):
    with pytest.raises(InputError, match=message):
        evaluate(lambda _: answer, np.zeros((2, 2)))


def test_no_worker_goes_on_before_its_last_result_is_on_record():
    events = []

    def evaluator(prices):
        events.append(1)
        return cases.duopoly(prices)

    def record(*_):
        time.sleep(0.01)
        events.append(-1)

    with ThreadPoolExecutor(2) as threads, ParallelEvaluatorPool(evaluator, 2, executor=threads) as pool:
        futures = [pool.submit(each, record) for each in PRICES]
        pool.map(PRICES, record)
        assert all(future.result().error is None for future in futures)
    assert len(events) == 4 * len(PRICES) and np.cumsum(events).max() <= 2
