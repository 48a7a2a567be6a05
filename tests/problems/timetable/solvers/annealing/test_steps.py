"""The annealing's kernel: its bookkeeping against the checker, and traps that need one of its moves."""

import numpy as np
import pytest

from graphsched.problems.timetable.check import check
from graphsched.problems.timetable.instance import (
    RULES,
    Class,
    Course,
    Distribution,
    Room,
    Student,
    Term,
    Time,
    Weights,
)
from graphsched.problems.timetable.mdp.arrays import as_records
from graphsched.problems.timetable.mdp.conversion import to_timetable
from graphsched.problems.timetable.mdp.partial_timetable import PLACEMENT
from graphsched.problems.timetable.mdp.state import Snapshot, State
from graphsched.problems.timetable.solvers.annealing.annealer import Annealer
from graphsched.problems.timetable.solvers.annealing.steps import anneal
from graphsched.problems.timetable.solvers.annealing.students import for_annealing
from graphsched.problems.timetable.solvers.annealing.workspace import STRICT_WEIGHT, new_workspace
from tests.problems.timetable.cases import tangle
from tests.problems.timetable.solving import breaks_no_rule, standing

COLD = 0.01


def workspace(state, weight):
    return new_workspace(state, weight, np.random.default_rng(0))


def run(state, work, steps, temperature, tolerance=0.0):
    arrays, partial, courses, sectioning = state.all_arrays
    anneal(arrays, partial, courses, for_annealing(sectioning), work, steps, temperature, tolerance, 0.1)


def report_on(term, snapshot):
    return check(term, to_timetable(term, snapshot), explain=False)


def best_of(work):
    return Snapshot(
        *work.status[["best_unplaced", "best_cost"]][0].item(), work.best_placements, work.best_enrolled
    )


def assert_tables_are_as_new(state, work):
    """Compare the tables and the shared students with those of a copy that has made no move."""
    copy = State.from_snapshot(state.term, state.snapshot())
    nothing = np.zeros(0, np.int64)
    new = workspace(copy, 1.0)._replace(movable=nothing, flexible_requests=nothing)
    new.rule_weights[:], new.classes["room_weight"] = work.rule_weights, work.classes["room_weight"]
    run(copy, new, 1, 0.0)
    np.testing.assert_array_equal(state.partial.shared_students, copy.partial.shared_students)
    np.testing.assert_allclose(work.time_costs, new.time_costs, atol=0.01)
    np.testing.assert_allclose(work.room_loads, new.room_loads, atol=0.01)


@pytest.mark.parametrize("kind", RULES)
def test_strict_moves_break_no_rule_and_keep_the_checkers_cost(kind):
    standings_seen = set()
    for seed in range(10):
        term, rng = tangle(seed, kind, classes=12, options=10), np.random.default_rng(seed)
        state = State(term, seed=seed)
        work = workspace(state, STRICT_WEIGHT)
        for _ in range(8):
            run(state, work, int(rng.integers(1, 60)), float(rng.choice([0.1, 10, 1000])))
            report = report_on(term, state.snapshot())
            assert breaks_no_rule(report), report.violations
            assert state.standing == standing(report)
            standings_seen.add(state.standing)
        assert_tables_are_as_new(state, work)
    assert len(standings_seen) > 40


@pytest.mark.parametrize("kind", RULES)
def test_tolerant_moves_keep_the_checkers_cost_and_know_when_a_rule_is_broken(kind):
    validities_seen = set()
    for seed in range(5):
        term, rng = tangle(seed, kind, classes=12, options=10), np.random.default_rng(seed)
        state = State(term, seed=seed)
        run(state, workspace(state, STRICT_WEIGHT), 200, 1.0)
        placed = np.flatnonzero(state.partial.classes["time_option"] >= 0)
        work = workspace(state, 3.0)._replace(movable=placed)
        for _ in range(8):
            run(state, work, int(rng.integers(1, 200)), float(rng.choice([0.1, 3, 30])), tolerance=2.0)
            report = report_on(term, state.snapshot())
            assert state.standing == standing(report)
            assert breaks_no_rule(report) == (work.status["broken"][0] == 0)
            validities_seen.add(breaks_no_rule(report))
        assert_tables_are_as_new(state, work)
        report = report_on(term, best_of(work))
        assert breaks_no_rule(report)
        assert standing(report) == best_of(work).standing
    assert validities_seen == {False, True}


def one_room_term(classes, courses=None, distributions=(), students=()):
    """Return a term in which every weight is 1. By default each class is a course of its own."""
    courses = courses or [Course(f"k{index}", (((index,),),)) for index in range(len(classes))]
    parts = tuple(classes), tuple(courses), tuple(distributions), tuple(students)
    return Term("trap", 2, 1, 24, Weights(1, 1, 1, 1), (Room("r", 99, ()),), {}, *parts)


def at_first_options(term, enrolled=None):
    classes = State(term).arrays.classes
    placements = as_records(classes[["first_time_option", "first_room_option"]].tolist(), PLACEMENT)
    return State(term, placements, enrolled)


def test_two_seminars_swap_times_together_with_their_students():
    """The larger seminar clashes with a lecture, 20 of whose students need a seminar. The smaller holds 15.

    That leaves 5 conflicts. Swapping the seminars makes it 15, unless their students are swapped too.
    """
    early, late = Time(1, 0, 2, 1), Time(1, 4, 2, 1)
    term = one_room_term(
        classes=[
            Class("large", 0, 20, None, {early: 0, late: 0}, {0: 0}),
            Class("small", 0, 15, None, {late: 0, early: 0}, {0: 0}),
            Class("lecture", 1, 20, None, {early: 0}, {None: 0}),
        ],
        courses=[Course("seminar", (((0, 1),),)), Course("lecture", (((2,),),))],
        students=[Student(str(index), (0, 1) if index < 20 else (0,)) for index in range(35)],
    )
    totals = []
    for chain_credit in (-np.inf, 0.0):  # Without credit, no student moves with a class.
        state = at_first_options(term)
        students_only = workspace(state, STRICT_WEIGHT)._replace(movable=np.zeros(0, np.int64))
        run(state, students_only, 5000, COLD)
        assert state.standing == (0, 5)
        work = workspace(state, STRICT_WEIGHT)
        work.status["chain_credit"] = chain_credit
        run(state, work, 5000, COLD)
        totals.append(report_on(term, best_of(work)).standing)
    assert totals == [(0, 5), (0, 0)]


def one_day_term(count):
    """Return a term whose classes must share a day, and are cheaper on the second."""
    classes = [
        Class(str(index), index, 0, None, {Time(1, 0, 2, 1): 3, Time(2, 0, 2, 1): 0}, {None: 0})
        for index in range(count)
    ]
    return one_room_term(classes, distributions=[Distribution("MaxDays", (1,), None, tuple(range(count)))])


def test_a_hard_rule_is_broken_on_the_way_to_a_better_valid_timetable():
    """No chain is long enough to move all 40 classes at once."""
    totals = []
    for weight, tolerance in ((STRICT_WEIGHT, 0.0), (100.0, 1.0)):
        state = at_first_options(one_day_term(40))
        work = workspace(state, weight)
        run(state, work, 100_000, COLD, tolerance)
        totals.append(report_on(state.term, best_of(work)).standing)
    assert totals == [(0, 120), (0, 0)]


def test_a_long_class_clears_its_time_of_ten_short_ones():
    long = Class("long", 0, 0, None, {Time(1, 0, 10, 1): 7, Time(2, 0, 10, 1): 0}, {0: 0})
    short = [
        Class(str(at), at + 1, 0, None, {Time(2, at, 1, 1): 0, Time(1, at, 1, 1): 0}, {0: 0})
        for at in range(10)
    ]
    state = at_first_options(one_room_term([long, *short]))
    assert state.standing == (0, 7)
    work = workspace(state, STRICT_WEIGHT)
    run(state, work, 20_000, COLD)
    assert report_on(state.term, best_of(work)).standing == (0, 0)


def test_an_annealer_that_stays_invalid_goes_back_to_its_best_timetable_and_turns_strict():
    annealer = Annealer(at_first_options(one_day_term(40)), COLD, np.random.default_rng(0))
    *_, tolerance, growth = arguments = annealer.arguments(1, COLD, 0.0)
    assert tolerance > 0
    while not arguments[4].status["broken"][0]:  # One class moves, since the rule weighs only 10 * COLD.
        anneal(*annealer.arguments(1, COLD, 0.0))
    annealer.arguments(0, COLD, 0.0)
    *_, overdue_tolerance, overdue_growth = annealer.arguments(0, COLD, 0.1)
    assert overdue_tolerance == 0
    assert overdue_growth > growth
    _, partial, _, _, work, *_ = annealer.arguments(0, COLD, 0.5)
    assert (partial.counters["cost"][0], work.status["broken"][0]) == (120, 0)
    assert work.group_weights[0] == STRICT_WEIGHT
