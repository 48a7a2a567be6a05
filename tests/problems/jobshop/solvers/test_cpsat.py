"""The exact model, solved by CP-SAT."""

import signal
import sys

import numpy as np
import pytest
from hypothesis import given
from ortools.sat.python import cp_model

import graphsched
from graphsched import InputError
from graphsched.core.stopping.signals import stop_on_signals, stop_requested
from tests.problems.jobshop.cases import PROBLEM, TWO_JOBS, brute_force_makespan, mean_gap_percent, tiny_shops

NO_LIMIT_S = 1e6
"""With this time limit, CP-SAT ends only when it has proved the optimum, however slow the machine is."""


@given(tiny_shops)
def test_it_matches_brute_force(shop):
    result = graphsched.solve("jobshop", shop, method="cpsat", time_limit=NO_LIMIT_S)
    assert result.feasible
    if 0 in shop.time:
        # Brute force lets an operation that takes no time wait for its machine, which the rules do not ask.
        assert result.objective <= brute_force_makespan(shop)
    else:
        assert result.objective == brute_force_makespan(shop)


@pytest.mark.parametrize("name", ["ft06", "mk01"])
def test_it_finds_the_published_optimum(all_data, name):
    assert mean_gap_percent(all_data, name, method="cpsat", time_limit=NO_LIMIT_S) == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_with_its_best_schedule_and_reaches_our_handler(number, monkeypatch):
    (shop,) = graphsched.generate("jobshop", "20x15", flexible=0)  # Far too hard to be solved to the end.
    makespans, solve = [], cp_model.CpSolver.solve

    class SignalAtFirstSchedule(cp_model.CpSolverSolutionCallback):
        def on_solution_callback(self):
            makespans.append(self.objective_value)
            if len(makespans) == 1:
                signal.raise_signal(number)

    monkeypatch.setattr(cp_model.CpSolver, "solve", lambda *both: solve(*both, SignalAtFirstSchedule()))
    with stop_on_signals():
        schedule = PROBLEM.solvers["cpsat"](shop, NO_LIMIT_S, np.random.default_rng(0))
        assert stop_requested()
    report = PROBLEM.check(shop, schedule)
    assert report.feasible
    assert report.objective <= min(makespans) <= graphsched.solve("jobshop", shop, method="mwkr").objective


def test_after_an_early_signal_it_says_that_the_schedule_is_its_start():
    rng = np.random.default_rng(0)
    with stop_on_signals(), pytest.warns(graphsched.InputWarning, match="before it was stopped"):
        signal.raise_signal(signal.SIGTERM)
        assert PROBLEM.solvers["cpsat"](TWO_JOBS, NO_LIMIT_S, rng) == PROBLEM.baselines["mwkr"](TWO_JOBS, rng)


@pytest.mark.parametrize(("cores", "workers"), [(1, 1), (4, 4), (64, 8)])
def test_it_runs_a_worker_on_each_core_and_says_how_many(cores, workers, monkeypatch, caplog):
    monkeypatch.setattr("loky.cpu_count", lambda: cores)
    with caplog.at_level("INFO", "graphsched"):
        assert graphsched.solve("jobshop", TWO_JOBS, method="cpsat", time_limit=NO_LIMIT_S).objective == 6
    assert f"(workers: {workers}) proved that no makespan is below 6" in caplog.text


def test_without_ortools_the_error_says_how_to_install_it_and_compare_goes_on(monkeypatch):
    monkeypatch.setitem(sys.modules, "ortools.sat.python.cp_model", None)
    with pytest.raises(InputError, match=r"pip install 'graphsched\[ortools\]'"):
        graphsched.solve("jobshop", TWO_JOBS, method="cpsat")
    results = graphsched.compare("jobshop", TWO_JOBS, time_limit=0).results
    assert set(results) == {"search", "policy", *PROBLEM.baselines}
