"""For someone who runs stations: vehicles, waits and profits, costs by period, and prices at a bound."""

import json
import logging
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core import get_problem
from graphsched.problems.pricing import Prices
from tests.games import cases
from tests.problems.pricing.town import town
from tests.running import run

PROBLEM = get_problem("pricing")
COSTS = [0.3, 0.9, 0.5, 0.6]
TOWN_PRICES = np.array([[0.8], [0.9], [1.0]]).repeat(4, axis=1)


def monopoly(**station):
    """100 drivers a period pass one station, and do not mind waiting."""
    return {
        "periods": 2,
        "period_s": 3600,
        "value_of_time": 0,
        "stations": [{"name": "only", "node": "a", "capacity": 40, **station}],
        "roads": {"links": [["a", "b", 1, 50, 0, 0]], "trips": [["a", "b", 1000]]},
    }


def test_vehicles_wait_and_profit_are_those_worked_by_hand():
    # At 1.6 a charge costs 80, as does not charging, so half of the drivers come.
    report = graphsched.check("pricing", monopoly(cost=[0.6, 1.1]), Prices({"only": [1.6, 1.6]}))
    # L = L0 + 50 - 40 L / (L + 2) is L^2 - (L0 + 8) L - 2 (L0 + 50) = 0.
    first = 4 + math.sqrt(16 + 100)
    second = (first + 8) / 2 + math.sqrt((first + 8) ** 2 / 4 + 2 * (first + 50))
    assert report.metrics["vehicles"][0] == pytest.approx([50, 50])
    assert report.metrics["wait_s"][0] == pytest.approx([3600 * first / 40, 3600 * second / 40])
    assert report.metrics["profit"][0] == pytest.approx([1.0 * 50 * 50, 0.5 * 50 * 50])


def test_road_feedback_gives_the_waits_that_its_flows_cause():
    answer = PROBLEM.game(graphsched.read("pricing", road_feedback=True)).evaluator(TOWN_PRICES)
    market = graphsched.read("pricing")
    capacity = market.column("capacity")
    backlog = answer["wait_s"] / market.period_s * capacity
    served = capacity * backlog / (backlog + 0.05 * capacity)
    assert np.diff(backlog, prepend=0) == pytest.approx(answer["flows"] - served, abs=1e-6)


def test_the_best_price_follows_each_periods_cost():
    def best_price(cost):
        def loss(price):
            return -(price - cost) / (1 + math.exp((50 * price - 80) / 5))

        return minimize_scalar(loss, bounds=(0.5, 2), method="bounded").x

    result = graphsched.solve("pricing", monopoly(), cost="0.3,1.4", method="best-response")
    assert result.solution.prices["only"] == pytest.approx([best_price(0.3), best_price(1.4)], abs=1e-3)


def test_markup_and_the_shipped_model_pass_each_periods_cost_on():
    options = {"cost": COSTS, "verify_evaluations": 3000}
    results = graphsched.compare("pricing", methods=["markup", "policy"], **options).results
    assert np.ptp(np.array(results["markup"].metrics["prices"]) - COSTS) < 1e-12
    assert results["policy"].objective < 0.01


def test_uxsim_charges_each_periods_cost_and_its_queues_grow_as_capacity_falls():
    def simulate(capacity):
        stations = [{"node": node, "capacity": capacity} for node in ("centre", "north", "south")]
        game = town(stations=stations, cost=COSTS, uxsim={"days": 1, "platoon": 2}, evaluator="uxsim")
        return PROBLEM.game(graphsched.read("pricing", game)).evaluator(TOWN_PRICES)

    ample, scarce = simulate(5000), simulate(60)
    assert ample["payoffs"] == pytest.approx((TOWN_PRICES - COSTS) * 50 * ample["flows"])
    assert ample["wait_s"].max() < 30
    # The first period's vehicles come evenly, and the queue grows by what exceeds the capacity.
    period_s = graphsched.read("pricing").period_s
    assert scarce["wait_s"][0, 0] == pytest.approx(period_s * (scarce["flows"][0, 0] / 60 - 1) / 2, rel=0.25)


@pytest.mark.parametrize("tier", ["expert", "raw"])
def test_a_slot_sees_its_own_periods_costs_and_a_station_their_mean(tier):
    problem = PROBLEM.with_features(tier)
    by_station = np.array([COSTS, [0.5] * 4, [0.7, 0.4, 0.4, 0.5]])

    def features(costs, node_type):
        stations = [entry | {"cost": cost} for entry, cost in zip(town()["stations"], costs, strict=True)]
        table = problem.graph(graphsched.read("pricing", town(stations=stations))).nodes[node_type]
        return dict(zip(problem.schema.nodes[node_type].names, table.T, strict=True))

    slots = features(by_station, "slot")
    assert slots["relative_cost"] == pytest.approx(
        np.arcsinh(10 * (by_station - by_station.mean(0))).ravel(), abs=1e-6
    )
    name = {"expert": "markup_headroom", "raw": "outside_markup"}[tier]
    for period in range(4):
        assert slots[name][period::4] == pytest.approx(
            features(by_station[:, period], "slot")[name][period::4]
        )
    markups = 10 * (0.5 - by_station) / 4
    mean = {"expert": np.arcsinh(markups).mean(axis=1), "raw": np.arcsinh(markups.mean(axis=1))}[tier]
    assert features(by_station, "agent")["lowest_markup"] == pytest.approx(mean, abs=1e-6)


def test_a_station_overrides_the_file_and_the_flag_overrides_both(capsys):
    game = town(cost=COSTS)
    assert [station.cost for station in graphsched.read("pricing", game).stations] == [
        tuple(COSTS),
        0.45,
        0.55,
    ]
    assert [station.cost for station in graphsched.read("pricing", game, cost=0).stations] == [0, 0, 0]
    assert run("inspect", "pricing", "--cost", "0.3, 0.9,0.5,-0.1", "--json") == 0
    assert [site["cost"] for site in json.loads(capsys.readouterr().out)["sites"]] == [
        [0.3, 0.9, 0.5, -0.1]
    ] * 3


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        (town(cost=[1, 2]), {}, "cost: has 2 costs for 4 periods"),
        (monopoly(cost=COSTS), {}, "station 'only': has 4 costs for 2 periods"),
        (town(), {"cost": "1,2,3"}, "--cost: has 3 costs for 4 periods"),
        (town(cost=[1, "dear", 1, 1]), {}, r"cost\[1\]: .*valid number"),
        (town(cost=[]), {}, "cost: .*at least 1 item"),
    ],
)
def test_costs_that_do_not_fit_are_refused(game, options, message):
    with pytest.raises(InputError, match=message):
        graphsched.read("pricing", game, **options)


def fingerprint(game, **options):
    return PROBLEM.game(graphsched.read("pricing", game, **options)).fingerprint


def test_the_fingerprint_tells_costs_apart_but_not_their_spelling():
    assert fingerprint(town(cost=[0.5] * 4)) == "ffbb6735f17adbe8"  # that of the stored history
    assert len({fingerprint(town(cost=cost)) for cost in (0.5, COSTS, COSTS[::-1])}) == 3


def test_a_simulations_fingerprint_covers_its_links_and_a_history_without_them_resumes(tmp_path):
    market = graphsched.read("pricing", evaluator="uxsim")
    dynamics = market.network.dynamics
    network = replace(market.network, dynamics=dynamics._replace(merge_priority=2 * dynamics.merge_priority))
    history = tmp_path / "run.jsonl"
    options = {
        "method": "spsa",
        "evaluations": 0,
        "verify_evaluations": 0,
        "history": history,
        "resume": True,
    }
    graphsched.solve("pricing", market, **options)
    with pytest.raises(InputError, match="another game"):
        graphsched.solve("pricing", replace(market, network=network), **options)
    first_format = {"format": 1, "shape": [3, 4], "game": "a7e3f0d68277636f", "method": "spsa", "seed": 0}
    history.write_text(
        json.dumps(first_format | {"preset": "graph", "heads": "shared", "model": False}) + "\n"
    )
    graphsched.solve("pricing", market, **options)


def test_a_written_game_keeps_its_costs_evaluator_and_simulation(tmp_path):
    market = graphsched.read(
        "pricing", monopoly(cost=[0.3, 0.4]) | {"evaluator": "uxsim", "uxsim": {"days": 3}}
    )
    again = graphsched.read("pricing", PROBLEM.write(market, tmp_path / "game"))
    assert (again.stations, again.evaluator, again.simulation.days) == (market.stations, "uxsim", 3)
    with pytest.warns(InputWarning, match="cannot name your own evaluator"):
        PROBLEM.write(replace(market, evaluator=cases.duopoly), tmp_path / "own")


@pytest.mark.parametrize(
    ("station", "expected"),
    [
        ({"cost": [0.3, 1.4], "price": [0.5, 1.5]}, "'only' at its upper bound 1.5 in period 2"),
        ({"price": [1.7, 2]}, "'only' at its lower bound 1.7 in every period"),
        ({}, None),
        ({"price": [1, 1]}, None),
    ],
)
def test_a_note_names_the_prices_that_sit_at_a_bound(caplog, station, expected):
    with caplog.at_level(logging.INFO, "graphsched"):
        result = graphsched.solve("pricing", monopoly(**station), method="best-response")
    notes = [message for message in caplog.messages if "bound" in message]
    assert [note.partition(": ")[2] for note in notes] == ([expected] if expected else [])
    assert (result.metrics["prices_at_bound"] > 0) == bool(expected)


def test_the_plot_draws_what_the_metrics_say():
    result = graphsched.solve("pricing", method="markup", verify_evaluations=1)
    panels = {axes.get_title(): axes for axes in result.plot().axes}
    for title, name, unit in (("Vehicles", "vehicles", 1), ("Wait", "wait_s", 60), ("Profit", "profit", 1)):
        drawn = np.array([line.get_ydata() for line in panels[title].lines[:3]])
        assert unit * drawn == pytest.approx(np.array(result.metrics[name]))
    assert np.sum(result.metrics["profit"], axis=1) == pytest.approx(result.metrics["payoffs"])


def test_your_own_evaluator_shows_what_it_gives_by_period_even_after_resuming(tmp_path):
    def evaluator(prices):
        return {"payoffs": cases.duopoly(prices), "flows": "many", "wait_s": 60 * prices}

    options = {"method": "markup", "evaluator": evaluator, "verify_evaluations": 1, "history": tmp_path / "h"}
    first = graphsched.solve("pricing", cases.DUOPOLY, **options)
    assert (first.metrics["vehicles"], first.metrics["profit"]) == (None, None)
    assert first.metrics["wait_s"] == (60 * np.array(first.metrics["prices"])).tolist()
    assert [axes.get_title() for axes in first.plot().axes] == ["Prices", "Wait"]
    assert graphsched.solve("pricing", cases.DUOPOLY, resume=True, **options).metrics == first.metrics


def test_the_files_of_your_own_evaluator_are_inputs(write, monkeypatch):
    helper, main = write("tariffs.py", "RATE = 1"), write("takings.py", "import tariffs\nf = lambda p: p")
    recorded = set()
    monkeypatch.setattr("graphsched.problems.pricing.formats.instances.record_input", recorded.add)
    graphsched.read("pricing", cases.DUOPOLY, evaluator=f"{main}:f")
    assert recorded == {helper, main}


def test_the_command_prints_a_table_by_period_for_each_quantity(capsys):
    assert run("solve", "pricing", "--method", "markup", "--verify-evaluations", "1") == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    for title in ("prices", "vehicles", "wait_s", "profit"):
        header, _, *rows = lines[lines.index([title]) + 1 :][:5]
        assert header == ["stations", "1", "2", "3", "4"]
        assert [row[0] for row in rows] == ["market", "depot", "harbour"]
