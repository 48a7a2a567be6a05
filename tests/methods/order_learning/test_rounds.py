"""The method `hierarchical` under both presets: its settings, its budget, and signals."""

import json
import logging
import signal

import pytest

import graphsched
from graphsched.core import InputError, Settings
from graphsched.core.stopping import budget, signals
from graphsched.core.stopping.progress import PROGRESS
from graphsched.methods.order_learning import Scheduler
from graphsched.methods.order_learning.reference import ReferenceScheduler
from graphsched.problems.timetable.solvers.reordering import ReorderingEnv
from tests.problems.timetable.solving import PROBLEM, solve, standing
from tests.running import run

BOTH_PRESETS = pytest.mark.parametrize("preset", ["default", "reference"])


@pytest.fixture(scope="module")
def term():
    return graphsched.generate("timetable", "24x2", seed=3, students=2)[0]


@pytest.fixture
def spy(monkeypatch):
    """Record the calls of a method, each as its arguments followed by its result."""

    def spy(owner, name):
        calls, method = [], getattr(owner, name)

        def call_and_record(*arguments):
            calls.append((*arguments, method(*arguments)))
            return calls[-1][-1]

        monkeypatch.setattr(owner, name, call_and_record)
        return calls

    return spy


@pytest.fixture
def passes(spy):
    """The passes that have ended, each as its environment, its episode and its standing."""
    return spy(ReorderingEnv, "standing")


@pytest.fixture
def in_fourth_pass(passes, monkeypatch):
    """Call a function once, after a step of the fourth pass."""

    def in_fourth_pass(event):
        events, step = [event], ReorderingEnv.step

        def step_and_call(env, actions):
            if len(passes) == 3 and events:
                events.pop()()
            return step(env, actions)

        monkeypatch.setattr(ReorderingEnv, "step", step_and_call)

    return in_fourth_pass


def hierarchical(term, **options):
    return solve(term, method="hierarchical", **options)


def best_of(passes):
    return min(each[-1] for each in passes)


@pytest.mark.parametrize(("orders", "round_size"), [(1, 1), (3, 3), (None, 4)])
def test_a_reference_round_learns_from_the_best_of_its_orders(orders, round_size, term, passes, spy):
    updates, replays = spy(ReferenceScheduler, "learn"), spy(ReorderingEnv, "again")
    result = hierarchical(term, preset="reference", orders=orders, passes=13)
    rounds = [passes[first : first + round_size] for first in range(1, 13, round_size)]
    assert [learned for _, _, learned, _ in updates] == list(map(best_of, rounds))
    assert (len(passes), replays) == (13, [])
    assert passes[0][-1] == standing(solve(term, method="policy"))
    assert standing(result) == best_of(passes) < passes[0][-1]


def test_each_reference_round_moves_its_mask_in_the_best_order_so_far(term, passes, spy):
    masks, proposals = spy(ReferenceScheduler, "draw_mask"), spy(ReferenceScheduler, "propose")
    hierarchical(term, preset="reference", orders=1, passes=8)
    orders = [env.passes[0].order.tolist() for env, _, _ in passes]
    for index, (_, start, mask, (candidate, _)) in enumerate(proposals):
        assert passes[orders.index(start.tolist())][-1] == best_of(passes[: index + 1])
        assert (mask, candidate.tolist()) == (masks[index][-1], orders[index + 1])


def test_the_default_scheduler_takes_the_number_of_orders_too(term, spy):
    proposals = spy(Scheduler, "propose")
    hierarchical(term, orders=3, passes=7)
    assert len(proposals[0][-1].orders) == 3


@pytest.mark.parametrize("q_rate", [0, 0.25])
def test_the_rate_is_the_size_of_the_reference_schedulers_first_update(q_rate, term, passes, spy):
    """Two different costs are standardised to 1 and -1."""
    updates = spy(ReferenceScheduler, "learn")
    hierarchical(term, preset="reference", orders=1, passes=2, q_rate=q_rate, seed=1)
    ((scheduler, moves, after, _),), before = updates, passes[0][-1]
    assert after != before
    for position, target in moves:
        assert scheduler.q_table[position][target] == pytest.approx(q_rate if after < before else -q_rate)


@pytest.mark.parametrize("q_rate", [0, 0.25])
def test_the_rate_is_the_share_that_the_default_scheduler_forgets(q_rate, term, spy):
    """The only round is a replay, whose value starts at 5. A lone reward is standardised to 0."""
    updates = spy(Scheduler, "learn")
    hierarchical(term, passes=2, q_rate=q_rate)
    ((scheduler, moves, *_),) = updates
    observation, action = move = next(each for each in moves if each[0][1] == "too late")
    assert scheduler.q_table[observation][action] == pytest.approx(5 * (1 - q_rate) ** moves.count(move))


@BOTH_PRESETS
def test_a_swap_changes_two_positions_and_an_insertion_more(preset, term, passes, spy):
    updates = spy(ReferenceScheduler if preset == "reference" else Scheduler, "learn")
    for move_by in ("swap", "insertion"):
        hierarchical(term, preset=preset, orders=1, passes=7, move_by=move_by)
    first, swapped, inserted = (passes[index][0].passes[0].order for index in (0, 1, 8))
    move_count = len(updates[0][1])
    assert 0 < (swapped != first).sum() <= 2 * move_count < (inserted != first).sum()


def test_with_epsilon_1_the_table_has_no_say(term, passes):
    def orders(**options):
        passes.clear()
        hierarchical(term, preset="reference", orders=1, passes=12, **options)
        return [env.passes[0].order.tolist() for env, _, _ in passes]

    assert orders(epsilon=1, q_rate=0) == orders(epsilon=1, q_rate=1)
    assert orders(epsilon=0, q_rate=0) != orders(epsilon=0, q_rate=1)


@pytest.mark.parametrize(
    "options", [{"orders": 0}, {"preset": "graph"}, {"epsilon": 2}, {"q_rate": -1}], ids=str
)
def test_a_bad_setting_is_refused_by_name(options, term):
    with pytest.raises(InputError, match=next(iter(options))):
        hierarchical(term, **options)


def test_a_note_says_when_a_flag_does_not_get_its_way(term, caplog):
    caplog.set_level(logging.INFO, "graphsched")
    solve(term, preset="reference", iterations=0)
    assert "changes only --method hierarchical" in caplog.text
    hierarchical(term, passes=1, iterations=2)
    assert "raise --passes" in caplog.text


def test_a_problems_own_settings_need_only_the_passes(term, passes, monkeypatch):
    class OwnSettings(Settings):
        passes: int = 3
        preset: str = "of another meaning"

    monkeypatch.setattr(type(PROBLEM), "method_settings", OwnSettings)
    hierarchical(term)
    assert len(passes) == 3


@BOTH_PRESETS
def test_iterations_are_passes_and_fix_the_answer_on_a_slow_machine(preset, term, passes, monkeypatch):
    answer = hierarchical(term, preset=preset, iterations=14)
    standings = [each[-1] for each in passes]
    assert (len(standings), PROGRESS.share) == (14, 1)
    assert PROGRESS.detail == "14 passes, {} left out, objective {:,}".format(*standing(answer))
    passes.clear()
    # The first pass seems to take half of the time limit.
    monkeypatch.setattr(budget, "clock", lambda: 5e5 * bool(passes))
    assert hierarchical(term, preset=preset, iterations=14, time_limit=1e6).solution == answer.solution
    assert [each[-1] for each in passes] == standings


@BOTH_PRESETS
def test_the_time_limit_ends_a_pass_that_is_under_way(preset, term, passes, in_fourth_pass, monkeypatch):
    monkeypatch.setattr(budget, "clock", lambda: 0.0)
    in_fourth_pass(lambda: monkeypatch.setattr(budget, "clock", lambda: 2e6))
    assert standing(hierarchical(term, preset=preset, time_limit=1e6)) == best_of(passes)
    assert len(passes) == 3


@pytest.mark.parametrize("limit", [{"iterations": 0}, {"time_limit": 0}], ids=str)
def test_the_first_pass_always_runs(limit, term):
    assert hierarchical(term, preset="reference", **limit).solution == solve(term, method="policy").solution


@BOTH_PRESETS
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
def test_a_signal_writes_the_best_pass(
    preset, number, term, passes, in_fourth_pass, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(signals, "_last_call", signals._Block())
    path, out = PROBLEM.write(term, tmp_path / "term"), tmp_path / "best.xml"
    in_fourth_pass(lambda: signal.raise_signal(number))
    flags = "--method", "hierarchical", "--preset", preset, "--orders", 5, "--out", out, "--json"
    status = run("solve", "timetable", path, *flags)
    answer, report = json.loads(capsys.readouterr().out), graphsched.check("timetable", path, out)
    assert (answer["interrupted"], len(passes), status) == (True, 3, 0 if report.feasible else 1)
    assert standing(report) == best_of(passes)


def test_a_signal_while_a_later_kernel_compiles_keeps_the_best_pass(term, passes, in_fourth_pass):
    def give_up():
        raise signals.Interrupted(signal.SIGINT)

    in_fourth_pass(give_up)
    assert standing(hierarchical(term)) == best_of(passes)
