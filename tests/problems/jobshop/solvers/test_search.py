"""The method `search`. Its budgets count moves, so no result depends on the machine's speed."""

import json
import math
import signal
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphsched
from graphsched import InputError
from graphsched.core import Budget
from graphsched.core.stopping.signals import stop_on_signals
from graphsched.problems.jobshop import Schedule, Shop
from graphsched.problems.jobshop.options import MethodSettings
from graphsched.problems.jobshop.solvers import search as search_module
from tests.problems.jobshop.cases import PROBLEM, TWO_JOBS, brute_force_makespan, published_shops, tiny_shops
from tests.running import run

_operations = st.dictionaries(st.integers(0, 3), st.sampled_from([0, 1, 1, 2, 3, 7, 10**9]), min_size=1)
awkward_shops = st.lists(st.lists(_operations, min_size=1, max_size=7), min_size=1, max_size=7).map(Shop.of)
"""Shops with many ties, with zero and huge times, and with jobs that return to a machine."""


class CountingBudget(Budget):
    """Notes the moves at each poll, and sends a signal once `signal_at` of them are made."""

    def __init__(self, iterations, signal_at=math.inf):
        super().__init__(math.inf, iterations)
        self.polls, self.signal_at = [0], signal_at

    def spent(self, iterations_done=0):
        if self.polls[-1] < self.signal_at <= iterations_done:
            signal.raise_signal(signal.SIGINT)
        self.polls.append(iterations_done)
        return super().spent(iterations_done)


def dispatched(shop, rule="mwkr"):
    return PROBLEM.baselines[rule](shop, np.random.default_rng(0))


def searched(shop, iterations, start=None, seed=0):
    budget = iterations if isinstance(iterations, Budget) else Budget(math.inf, iterations)
    return PROBLEM.search_within(shop, start or dispatched(shop), budget, np.random.default_rng(seed))


def makespan(shop, schedule):
    report = PROBLEM.check(shop, schedule)
    assert report.violations == ()
    return report.objective


@given(tiny_shops)
def test_it_matches_brute_force(shop):
    found = makespan(shop, searched(shop, 500, dispatched(shop, "random")))
    # Brute force lets an operation that takes no time wait for its machine, which the rules do not ask.
    assert found <= brute_force_makespan(shop) if 0 in shop.time else found == brute_force_makespan(shop)


@pytest.mark.parametrize("flexible", [0, 1])
def test_it_finds_the_optimum_that_cpsat_proves(flexible):
    for shop in graphsched.generate("jobshop", "7x5", 5, flexible=flexible):
        optimum = graphsched.solve("jobshop", shop, method="cpsat", time_limit=1e6).objective
        assert makespan(shop, searched(shop, 30_000)) == optimum


@pytest.mark.parametrize(("name", "moves"), [("ft06", 20_000), ("mk01", 50_000), ("ft10", 2_000_000)])
def test_it_finds_the_published_optimum(all_data, name, moves):
    ((shop, row),) = published_shops(all_data, name)
    assert makespan(shop, searched(shop, moves)) == int(row["lower_bound"])


@given(awkward_shops, st.sampled_from(sorted(PROBLEM.baselines)), st.sampled_from([0, 1, 7, 2000]))
def test_it_is_feasible_and_never_worse_than_its_start(shop, rule, iterations):
    start = dispatched(shop, rule)
    assert PROBLEM.bound(shop) <= makespan(shop, searched(shop, iterations, start)) <= makespan(shop, start)


@pytest.mark.parametrize(
    ("jobs", "optimum"),
    [
        ([[{0: 4}, {1: 2, 0: 3}, {0: 5}]], 11),  # One job
        ([[{0: 4}, {0: 1}], [{0: 2}]], 7),  # One machine
        ([[{0: 0}, {1: 0}], [{0: 3, 1: 0}]], 0),  # No work
        ([[{0: 9}], [{1: 4}, {0: 0}, {1: 5}]], 9),  # An operation of no time runs in the middle of another.
    ],
)
def test_it_ends_without_a_limit_when_it_reaches_the_lower_bound(jobs, optimum):
    shop = Shop.of(jobs)
    schedule = PROBLEM.search(shop, dispatched(shop), math.inf, np.random.default_rng(0))
    assert makespan(shop, schedule) == optimum


def test_it_stops_at_the_lower_bound_of_a_large_shop():
    (shop,) = graphsched.generate("jobshop", "60x5", flexible=0)
    budget = CountingBudget(10**7)
    assert makespan(shop, searched(shop, budget, dispatched(shop, "spt"))) == PROBLEM.bound(shop)
    assert budget.polls[-1] < 10**5


def test_a_start_may_be_in_any_order_and_idle_for_fractional_times():
    (shop,) = graphsched.generate("jobshop", "6x4", flexible=1)
    tight = dispatched(shop)
    rows = [row._replace(start=row.start + 0.25, end=row.end + 0.25) for row in reversed(tight.operations)]
    assert searched(shop, 0, Schedule(tuple(rows))) == tight


@pytest.mark.parametrize("flexible", [0, 1])
def test_a_seed_fixes_the_schedule_wherever_the_search_is_paused(flexible, monkeypatch):
    (shop,) = graphsched.generate("jobshop", "10x8", flexible=flexible)
    first = searched(shop, 10_000)
    assert searched(shop, 10_000, seed=1) != first
    monkeypatch.setattr(search_module, "_POLL_S", -1)  # As on a machine on which every move is too slow.
    budget = CountingBudget(10_000)
    assert searched(shop, budget) == first
    assert 9_998 <= budget.polls[-1] <= 10_000


def test_a_signal_ends_it_with_its_best_schedule():
    (shop,) = graphsched.generate("jobshop", "15x15", flexible=0)
    with stop_on_signals():
        schedule = searched(shop, CountingBudget(None, signal_at=1000))
    assert makespan(shop, schedule) < makespan(shop, dispatched(shop))


def test_a_start_that_breaks_a_rule_is_refused():
    start = Schedule(dispatched(TWO_JOBS).operations[1:])
    with pytest.raises(InputError, match=r"feasible schedule to start from, but job 0, operation 0 is not"):
        searched(TWO_JOBS, 10, start)


def test_it_starts_from_the_policy_or_from_any_rule_and_is_not_the_default(tmp_path, capsys):
    starts = get_args(MethodSettings.model_fields["start"].annotation)
    assert set(starts) == {"policy", *PROBLEM.baselines}
    (shop,) = graphsched.generate("jobshop", "10x8", flexible=0)
    shop_file = PROBLEM.write(shop, tmp_path / "shop")

    def solve(*flags):
        assert run("solve", "jobshop", shop_file, "--json", *flags) == 0
        return json.loads(capsys.readouterr().out)

    assert solve()["method"] == "policy"
    assert solve("--method", "search", "--time-limit", 0)["objective"] == solve()["objective"]
    for start in starts:
        unimproved = solve("--method", "search", "--start", start, "--time-limit", 0)
        assert unimproved["objective"] == solve("--method", start)["objective"]
