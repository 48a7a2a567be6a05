"""Reading and writing prices."""

import pytest

import graphsched
from graphsched import InputError
from graphsched.core import get_problem
from graphsched.problems.pricing import Prices

PROBLEM = get_problem("pricing")


@pytest.mark.parametrize("name", ["prices.json", "prices.csv"])
def test_prices_are_written_and_read_exactly(tmp_path, name):
    solution = Prices({"=1+1": [0.1 + 0.2, 1.0], "Süd, 2": [2.0, 1e-7]})
    PROBLEM.write_solution(solution, tmp_path / name)
    assert PROBLEM.read_solution(tmp_path / name) == solution


@pytest.mark.parametrize(
    ("unit", "price"), [("EUR/kWh", 0.35), ("ct/kWh", 35), ("$/MWh", 350), ("USD", 0.35)]
)
def test_prices_are_converted_to_the_currency_for_a_kwh(write, unit, price):
    prices = PROBLEM.read_solution(write("p.csv", f"station,period,price ({unit})\na,1,{price}\n")).prices
    assert prices["a"] == pytest.approx([0.35])


def test_a_currency_may_stand_in_the_cells(write):
    assert PROBLEM.read_solution(write("p.csv", "station;period;price\na;1;$0,35\na;2;40 ct\n")).prices == {
        "a": [0.35, 0.4]
    }


def test_price_tables_may_be_wide_or_count_from_0_but_not_skip_a_period(write):
    expected = Prices({"a": [1.5, 2.0]})
    assert PROBLEM.read_solution(write("p.csv", "Station;morning;evening\na;1,5;2\n")) == expected
    assert PROBLEM.read_solution(write("p.csv", "price,period,station\n2,1,a\n1.5,0,a\n")) == expected
    with pytest.raises(InputError, match="no price for period 2"):
        PROBLEM.read_solution(write("p.csv", "station,period,price\na,1,2\na,3,2\n"))


def test_a_station_whose_name_became_a_number_is_recognised(write):
    roads = {"links": [["a", "b", 900, 60, 0.15, 4]], "trips": [["a", "b", 100]]}
    stations = [{"name": "01", "node": "a"}, {"name": "1.10", "node": "b"}]
    game = graphsched.read("pricing", {"periods": 1, "roads": roads, "stations": stations})
    with pytest.warns(graphsched.InputWarning, match="'1' is read as '01'"):
        report = graphsched.check("pricing", game, write("p.csv", "station,period,price\n1,1,-5\n1.1,1,-5\n"))
    assert [text.split(",")[0] for text in report.violations] == ["station '01'", "station '1.10'"]
