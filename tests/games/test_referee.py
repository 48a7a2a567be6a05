import numpy as np
import pytest
from scipy.optimize import minimize

import graphsched
from benchmarks.known_games import Noisy, box, edgeworth, known_games
from graphsched.core import get_problem
from graphsched.problems.pricing import Prices
from tests.games import cases


def check(game, prices, **options):
    named = {f"s{i}": list(row) for i, row in enumerate(prices)}
    return graphsched.check("pricing", game, Prices(named), **options)


def test_the_regrets_at_all_nine_probes_and_none_at_the_known_equilibria(all_data):
    probes = 0
    for game, evaluator, facts in known_games(all_data / "pricing").values():
        scale = np.abs(facts["probes"][1]["payoffs"]).sum()
        for probe in facts["probes"]:
            price = facts["price_low"] + probe["all_scaled_prices"] * (
                facts["price_high"] - facts["price_low"]
            )
            report = check(game, np.full(np.shape(facts["nash_prices"]), price), evaluator=evaluator)
            assert report.metrics["payoffs"] == pytest.approx(probe["payoffs"])
            assert report.metrics["regrets"] == pytest.approx(probe["regrets"], abs=1e-7)
            assert report.objective == pytest.approx(probe["nashconv"] / scale, abs=1e-7)
            probes += 1
        report = check(game, facts["nash_prices"], evaluator=evaluator)
        assert report.feasible and report.objective < 1e-12
    assert probes == 9


def test_a_far_peak_is_found_where_the_slope_is_flat():
    """At 2 mu the prices are a local equilibrium, but it pays to leave the rival its capacity."""
    report = check(box(2, 1, 0, 1), [[0.1], [0.1]], evaluator=edgeworth)
    best = max(edgeworth(np.array([[price], [0.1]]))[0] for price in np.linspace(0, 1, 2001))
    assert report.metrics["regrets"] == pytest.approx([best - 0.05] * 2, abs=1e-6)
    assert best > 0.1 and not report.feasible


@pytest.mark.parametrize("seed", range(3))
def test_on_the_built_in_game_the_check_finds_what_a_long_search_does(seed):
    (market,), rng = graphsched.generate("pricing", "3x6", seed=seed), np.random.default_rng(seed)
    game = get_problem("pricing").game(market)
    actions = rng.uniform(0.1, 0.5, game.shape)
    report = graphsched.check("pricing", market, game.solution(actions))
    for agent in range(3):

        def loss(row, agent=agent):
            moved = np.where(np.arange(3)[:, None] == agent, row, actions)
            return -game.evaluator(game.prices(moved))["payoffs"][agent].sum()

        best = min(minimize(loss, rng.uniform(0, 0.6, 6), bounds=[(0, 1)] * 6).fun for _ in range(4))
        assert report.metrics["regrets"][agent] == pytest.approx(loss(actions[agent]) - best, rel=1e-3)


@pytest.mark.parametrize("shift", [0.0, 0.15, 0.4])
def test_under_noise_the_figure_is_within_its_standard_errors_of_the_truth(shift):
    truth = cases.true_exploitability(cases.NASH + shift)
    for seed in range(3):
        metrics = check(cases.DUOPOLY, cases.NASH + shift, evaluator=Noisy(cases.duopoly, 0.02, seed)).metrics
        assert 0 < metrics["standard_error"] < 0.002
        assert metrics["exploitability"] == pytest.approx(truth, abs=4 * metrics["standard_error"])
        assert (metrics["status"] == "converged") == (truth < 0.01)


def test_noise_that_hides_the_answer_confirms_nothing():
    evaluator = Noisy(cases.duopoly, 0.2, seed=0)
    report = check(cases.DUOPOLY, cases.NASH, evaluator=evaluator, verify_evaluations=1500, tolerance=0.02)
    assert report.metrics["status"] != "converged"


@pytest.mark.parametrize("budget", [0, 1, 30, 100, 400])
def test_a_check_keeps_to_its_budget_and_is_unverified_below_the_least(budget):
    seen = []
    report = check(
        cases.DUOPOLY,
        cases.NASH + 1,
        evaluator=lambda p: seen.append(p) or cases.duopoly(p),
        verify_evaluations=budget,
    )
    assert report.metrics["verification_evaluations"] == len(seen) <= budget
    if budget < 100:
        assert (report.metrics["status"], report.objective, report.feasible) == ("unverified", None, True)
    else:
        assert report.objective == pytest.approx(cases.true_exploitability(cases.NASH + 1), rel=1e-3)


def test_prices_that_break_the_rules_are_named():
    solution = Prices({"s0": [1.0, 5.5], "s2": [1.0, 1.0]})
    report = graphsched.check("pricing", cases.DUOPOLY, solution, evaluator=cases.duopoly)
    assert report.objective is None
    assert [each[:28] for each in report.violations] == [
        "unknown station 's2'; choose",
        "station 's0', period 2: pric",
        "station 's1' has 0 prices fo",
    ]


@pytest.mark.parametrize(("method", "most"), [("best-response", 1e-8), ("spsa", 2e-3)])
def test_the_baselines_find_the_closed_form(method, most):
    result = graphsched.solve("pricing", cases.DUOPOLY, method=method, evaluator=cases.duopoly)
    assert cases.true_exploitability(result.metrics["prices"]) < most
    assert result.metrics["evaluations"] <= 1000


def test_markup_is_the_equilibrium_of_a_symmetric_game():
    def symmetric(p):
        return (p * (6 - 2 * p + 0.5 * p[::-1])).sum(axis=1)

    result = graphsched.solve("pricing", cases.DUOPOLY, method="markup", evaluator=symmetric)
    assert np.allclose(result.metrics["prices"], 6 / 3.5, atol=0.005)
