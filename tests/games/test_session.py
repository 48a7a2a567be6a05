"""Runs on a game that Ctrl-C or SIGTERM ends, wherever it finds them."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphsched
from graphsched import InputError
from graphsched.core import get_problem
from graphsched.core.stopping.signals import stop_on_signals
from graphsched.games.evaluation import EvaluationStoppedError
from tests.cluster import wait_for
from tests.games import cases


def solve(signal_in_call=None, **options):
    """Solve the duopoly, with Ctrl-C in one call. Return the metrics, and how many calls ended."""
    ended = []

    def evaluator(prices):
        if len(ended) + 1 == signal_in_call:
            signal.raise_signal(signal.SIGINT)
        ended.append(prices)
        return cases.duopoly(prices)

    with stop_on_signals():
        return graphsched.solve("pricing", cases.DUOPOLY, evaluator=evaluator, **options).metrics, len(ended)


@pytest.mark.parametrize("method", ["maddpg", "spsa", "best-response", "markup"])
@pytest.mark.parametrize("signal_in_call", [14, 45], ids=["while learning", "in the check"])
def test_a_stopped_run_claims_nothing_and_resumes_to_the_same_end(tmp_path, method, signal_in_call):
    options = {"method": method, "evaluations": 20, "verify_evaluations": 150}
    uninterrupted, all_calls = solve(**options)
    options["history"] = tmp_path / "run.jsonl"

    stopped, first_calls = solve(signal_in_call, **options)
    assert (stopped["status"], stopped["exploitability"]) == ("unverified", None)
    assert "a signal stopped the run" in stopped["reason"]
    assert stopped["evaluations"] + stopped["verification_evaluations"] == first_calls <= signal_in_call
    assert stopped["prices"] != cases.MID_PRICES.tolist()
    if signal_in_call > 20:
        assert stopped["prices"] == uninterrupted["prices"]

    with pytest.raises(InputError, match="unfinished run"):
        solve(**options)
    assert solve(resume=True, **options) == (uninterrupted, all_calls - first_calls)


def test_a_check_whose_last_search_is_cut_short_confirms_nothing():
    options = {"method": "best-response", "verify_evaluations": 1000}
    whole, calls = solve(**options)
    assert whole["status"] == "converged"
    assert solve(calls - 5, **options)[0]["status"] == "unverified"


def test_a_stopped_learner_gives_the_prices_of_a_recent_check_with_what_it_found(tmp_path):
    options = {"evaluations": 30, "verify_evaluations": 5000, "history": tmp_path / "run.jsonl"}
    options |= {"nashconv_warmup": 20, "nashconv_threshold": 1e9, "tolerance": 0}
    solve(**options)
    lines = options["history"].read_text().splitlines()
    call_of_task_23 = next(call for call, line in enumerate(lines) if line.startswith('{"id": 23,'))
    metrics, _ = solve(call_of_task_23, **options)
    assert metrics["status"] == "not converged" and "a signal stopped the run after 2" in metrics["reason"]
    assert metrics["exploitability"] == pytest.approx(cases.true_exploitability(metrics["prices"]))


def test_a_signal_ends_the_iterations_of_road_feedback_but_not_a_training_reward():
    game = get_problem("pricing").game(graphsched.read("pricing", road_feedback=True))
    prices = np.ones(game.shape)
    with stop_on_signals():
        signal.raise_signal(signal.SIGINT)
        assert np.isfinite(game.evaluator.payoffs(prices[None])).all()
        with pytest.raises(EvaluationStoppedError):
            game.evaluator(prices)


SCRIPT = """
import json, sys, graphsched
from graphsched.core.stopping.signals import stop_on_signals
from tests.games import cases
with stop_on_signals():
    options = {"method": "spsa", "workers": 2, "history": sys.argv[1], "evaluation_timeout": 600}
    result = graphsched.solve("pricing", cases.DUOPOLY, evaluator="tests.games.cases:never_answers",
    **options)
print(json.dumps(result.metrics))
"""


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGINT), (os.killpg, signal.SIGTERM)], ids=["Ctrl-C", "Slurm"]
)
def test_a_signal_ends_a_process_that_waits_for_its_workers_and_them_too(tmp_path, calls, send, number):
    history = tmp_path / "run.jsonl"
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT, history],
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            wait_for(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
            send(process.pid, number)
            # The evaluations would take twice as long.
            output, errors = process.communicate(timeout=300)
        finally:
            process.kill()
    metrics = json.loads(output)
    assert (process.returncode, metrics["status"], metrics["evaluations"]) == (0, "unverified", 10)
    assert "Traceback" not in errors and "failed" not in errors
    assert [json.loads(line)["calls"] for line in history.read_text().splitlines()[1:]] == [1] * 10
    for file in tmp_path.glob("*.pid"):
        with pytest.raises(ProcessLookupError):
            os.kill(int(file.stem), 0)


def test_no_sample_but_the_first_is_checked_after_the_time_limit():
    options = {"method": "policy", "verify_evaluations": 10_000}
    one = graphsched.solve("pricing", **options).metrics
    assert graphsched.solve("pricing", samples=4, time_limit=0, **options).metrics == one


def test_a_signal_ends_a_slow_function_that_runs_in_this_process():
    def evaluator(prices):
        signal.raise_signal(signal.SIGTERM)
        pytest.fail("the evaluation went on")

    with stop_on_signals():
        metrics = graphsched.solve("pricing", cases.DUOPOLY, method="spsa", evaluator=evaluator).metrics
    assert (metrics["status"], metrics["evaluations"]) == ("unverified", 0)
