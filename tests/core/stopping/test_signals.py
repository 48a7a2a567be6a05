"""What a signal does to each kind of run, and to the Python program that called it."""

import json
import signal
import sys
from typing import ClassVar

import numba
import pytest

import graphsched
from graphsched.core import Budget
from graphsched.core.registry.plugins import REGISTERED
from graphsched.core.stopping import signals
from tests.running import run
from tests.toy import Relay

INSTANCE = {"agents": [0.5], "slots": [0.25, 0.0]}
OPTIMUM = {"aims": [[1, 0.5]], "prices": [[0.25, 0.0]]}


@pytest.fixture(autouse=True)
def usual_handlers(monkeypatch):
    """Start each test as a new program would, whatever the shell that runs the tests ignores."""
    monkeypatch.setattr(signals, "_last_call", signals._Block())
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler


@pytest.fixture
def signal_at(monkeypatch):
    """Send a signal when a budget is asked for the given time."""

    def signal_at(call, number=signal.SIGINT):
        calls = iter(range(1, 10**9))

        def signal_and_answer(budget, *arguments):
            if next(calls) == call:
                signal.raise_signal(number)
            return spent(budget, *arguments)

        monkeypatch.setattr(Budget, "spent", signal_and_answer)

    spent = Budget.spent
    return signal_at


@pytest.fixture
def with_search(monkeypatch):
    """Register the toy problem with a search of the older form, which starts from its baseline."""

    def with_search(search):
        class Searching(Relay):
            name, has_search = "searching", True
            baselines: ClassVar = {**Relay.baselines, "own": lambda *_: search(None)}

            def search_start(self, instance, settings, rng):
                return self.baselines["zeros"](instance, rng)

            def search(self, instance, start, seconds, rng):
                return search(seconds)

        monkeypatch.setitem(REGISTERED.problems, "searching", Searching())

    return with_search


@pytest.fixture(scope="module")
def workflow():
    return graphsched.generate("workflow", "20x4")[0]


@pytest.mark.parametrize(
    ("flags", "number"),
    [
        ("--method search", signal.SIGINT),
        ("--method search --pareto", signal.SIGTERM),
        ("--method policy --samples 100000000", signal.SIGTERM),
        ("--method policy --beam 50", signal.SIGINT),
        ("--method active-search", signal.SIGTERM),
    ],
)
def test_solve_writes_its_best_so_far(flags, number, signal_at, tmp_path, capsys):
    greedy, out = graphsched.solve("workflow", method="policy"), tmp_path / "best.json"
    signal_at(5, number)
    assert run("solve", "workflow", *flags.split(), "--time-limit", 3600, "--out", out, "--json") == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["interrupted"]
    assert graphsched.check("workflow", None, out).objective == answer["objective"] <= greedy.objective
    assert ("pareto" in answer) == ("--pareto" in flags)


def test_compare_shows_what_has_run_and_begins_nothing_more(signal_at, write, capsys):
    tasks = write("tasks.csv", "id,runtime,parents\na,9,\nb,5,a\n")
    signal_at(2)
    assert run("compare", "workflow", tasks, tasks, "--methods", "heft,search", "--time-limit", 3600) == 0
    first_words = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line.strip()]
    assert [word for word in first_words if word.endswith(("heft", "search"))] == ["heft", "search"]


def test_a_call_returns_its_best_and_the_next_call_is_whole(signal_at, workflow, caplog):
    signal_at(2)
    assert graphsched.solve("workflow", workflow, time_limit=3600).interrupted
    assert "SIGINT cut this call" in caplog.text
    assert not graphsched.solve("workflow", workflow, iterations=100).interrupted


def test_ctrl_c_twice_ends_a_loop_of_calls(signal_at, workflow, monkeypatch):
    monkeypatch.setattr(signals, "_DOUBLE_PRESS_S", 3600)
    results = []
    with pytest.raises(KeyboardInterrupt):
        for _ in range(3):
            signal_at(2)
            results.append(graphsched.solve("workflow", workflow, time_limit=3600))
    assert len(results) == 1


def test_sigterm_lets_the_program_save_and_ends_it_at_its_next_call(signal_at, workflow):
    signal_at(2, signal.SIGTERM)
    assert graphsched.solve("workflow", workflow, time_limit=3600).interrupted
    handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        with pytest.raises(SystemExit, match="143"):
            graphsched.solve("workflow", workflow, method="heft")
    finally:
        signal.signal(signal.SIGTERM, handler)


def test_a_signal_that_cuts_nothing_short_is_passed_on(with_search):
    with_search(lambda _: signal.raise_signal(signal.SIGINT) or OPTIMUM)
    with pytest.raises(KeyboardInterrupt):
        graphsched.solve("searching", INSTANCE, method="own")


def test_a_signal_ends_a_compilation_between_two_passes(with_search, monkeypatch):
    monkeypatch.setattr(signals, "_GRACE_S", -1)

    def compile_after_signal(_):
        signal.raise_signal(signal.SIGINT)
        numba.njit(lambda: 1)()
        pytest.fail("it compiled")

    with_search(compile_after_signal)
    with pytest.raises(KeyboardInterrupt):
        graphsched.solve("searching", INSTANCE, method="own")


@pytest.mark.parametrize(("catches", "objective"), [(False, 0.53125), (True, 0)])
def test_a_search_that_never_polls_gives_its_start_or_what_it_returns(catches, objective, with_search):
    def search(_):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if not catches:
                raise
            return OPTIMUM
        pytest.fail("it went on")

    with_search(search)
    result = graphsched.solve("searching", INSTANCE)
    assert (result.objective, result.interrupted) == (objective, True)


def test_a_search_that_cannot_count_iterations_says_so_and_keeps_its_time_limit(with_search):
    limits_s = []
    with_search(lambda seconds: limits_s.append(seconds) or OPTIMUM)
    with pytest.warns(graphsched.InputWarning, match="does not count iterations"):
        graphsched.solve("searching", INSTANCE, iterations=10)
    assert limits_s == [5]


def test_a_signal_and_its_echo_count_as_one(monkeypatch):
    monkeypatch.setattr(signals, "_ECHO_S", 3600)
    with signals.stop_on_signals():
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        assert signals.stop_requested()
    assert not signals.stop_requested()
