"""Budgets of time and of iterations, under a clock that the tests move, and the progress that they show."""

import itertools
import math
import queue

import pytest

import graphsched
from graphsched.core import Budget
from graphsched.core.stopping import clock, progress


@pytest.fixture
def tick(monkeypatch):
    """Make the clock advance by this many seconds whenever it is read."""

    def tick(seconds):
        readings = itertools.count()
        monkeypatch.setattr(
            clock, "time", type("Time", (), {"perf_counter": lambda: seconds * next(readings)})
        )

    return tick


def test_the_share_is_of_the_time_or_else_of_the_iterations_until_the_time_is_up(tick):
    tick(1)
    timed = Budget(4)
    assert [timed.spent(9) for _ in range(5)] == pytest.approx([0.25, 0.5, 0.75, 1, 1])
    counted = Budget(3.5, iterations=100)
    assert [counted.spent(done) for done in (0, 10, 20, 30)] == [0, 0.1, 0.2, 1]
    assert Budget(0).spent() == Budget(math.inf, iterations=0).spent() == 1


@pytest.mark.parametrize(
    ("problem", "size", "options"),
    [
        ("workflow", "30x5", {"iterations": 3000, "samples": 3}),
        ("workflow", "30x5", {"iterations": 3000, "deadline": 3e5}),
        ("jobshop", "10x6", {"iterations": 3, "method": "active-search"}),
        ("timetable", "40", {"iterations": 3000, "start": "random", "workers": 2}),
    ],
)
def test_iterations_give_one_answer_however_slow_the_machine(problem, size, options, tick):
    instance = graphsched.generate(problem, size)[0]

    def solution(seconds_a_reading, **changes):
        tick(seconds_a_reading)
        return graphsched.solve(problem, instance, **options | changes).solution

    fast = solution(1e-6)
    assert solution(100) == fast
    assert solution(100, time_limit=1e9) == fast
    assert solution(1e-6, iterations=0) != fast


@pytest.mark.parametrize("options", [{"samples": 10**9}, {"beam": 3}, {"method": "active-search"}])
def test_the_time_limit_ends_a_decoding(options, tick):
    instance = graphsched.generate("workflow", "50x4")[0]
    greedy = graphsched.solve("workflow", instance, method="policy")
    tick(0.01)
    result = graphsched.solve("workflow", instance, time_limit=2, **{"method": "policy"} | options)
    assert 1.6 <= result.seconds < 2.2
    assert result.objective <= greedy.objective


def test_progress_is_that_of_the_running_budget(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_S", 0)
    lines = queue.SimpleQueue()
    progress.PROGRESS.begin("search")
    Budget(math.inf, iterations=200).spent(50)
    with progress.showing_progress(lines.put):
        line = lines.get()
    assert line.startswith("search: ")
    assert line.endswith(" s, 25%")
