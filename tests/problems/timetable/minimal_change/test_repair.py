"""`--minimal-change` under each kind of change, on terms that are worked by hand."""

import json
import signal
from dataclasses import replace

import numpy as np
import pytest

import graphsched
from graphsched.core import InputError, InputWarning, get_problem
from graphsched.core.stopping import signals
from graphsched.problems.timetable.generate import GeneratorSettings, generate_planted
from graphsched.problems.timetable.instance import Course, Distribution, Student, Time
from graphsched.problems.timetable.minimal_change.effort import Effort
from tests.problems.timetable.minimal_change.changed_terms import (
    crowded,
    hour,
    moved_ids,
    places,
    repaired,
    term_of,
    timetable_of,
    with_room_closed,
)
from tests.running import run

PROBLEM = get_problem("timetable")
NINE, TEN, ELEVEN = hour(9), hour(10), hour(11)


def reasons(result):
    return {row["class"]: row["why"] for row in result.metrics["changes"]}


def chain():
    """Return a term whose room r0 has closed, and its old timetable. A needs B's place, and B needs C's."""
    term = term_of({"A": ([NINE], [0, 1]), "B": ([NINE, TEN], [1]), "C": ([TEN, ELEVEN], [1])})
    old = timetable_of(term, {0: (NINE, 0), 1: (NINE, 1), 2: (TEN, 1)})
    return replace(term, rooms=with_room_closed(term, "r0")), old


def test_only_the_classes_of_a_closed_room_move_when_there_is_space():
    term, planted = generate_planted(60, 6, np.random.default_rng(1), GeneratorSettings(students=2, rules=0))
    old = repaired(term, timetable_of(term, dict(enumerate(planted))), iterations=100).solution
    rooms = [each.room for each in old.classes]
    busiest = max(sorted(filter(None, rooms)), key=rooms.count)
    spare = len(term.rooms)
    changed = replace(
        term,
        rooms=(*with_room_closed(term, busiest), term.rooms[0]._replace(id="spare", unavailable=())),
        classes=tuple(
            each if None in each.rooms else each._replace(rooms={**each.rooms, spare: 50})
            for each in term.classes
        ),
    )
    result = repaired(changed, old, iterations=1500)
    assert result.feasible and result.metrics["moved_proven"]
    assert moved_ids(old, result.solution) == {each.id for each in old.classes if each.room == busiest}
    assert result.metrics["moved"] == rooms.count(busiest) >= 8
    assert [each.students for each in result.solution.classes] == [each.students for each in old.classes]


def test_a_chain_is_listed_with_its_reasons():
    result = repaired(*chain())
    assert result.metrics["changes"][1] == {
        "class": "B",
        "change": "moved",
        "old_time": "Mon 09:00",
        "old_room": "r1",
        "new_time": "Mon 10:00",
        "new_room": "r1",
        "students": 0,
        "why": "it makes way for class A",
    }
    assert reasons(result)["A"] == "it is in room r0 when that is unavailable"
    assert result.metrics["moved"] == 3


def test_a_valid_timetable_stays_as_it_is_without_any_search(monkeypatch):
    term = term_of({"A": ({NINE: 9, TEN: 0}, [0])})
    old = timetable_of(term, {0: (NINE, 0)})
    monkeypatch.delattr(Effort, "take_iteration")
    result = repaired(term, old, iterations=None)
    assert result.solution == old and result.objective == 9
    assert (result.metrics["moved"], result.metrics["changes"], result.metrics["total_proven"]) == (
        0,
        [],
        True,
    )


def test_places_that_are_no_options_any_more():
    before = term_of({name: ([NINE, TEN, ELEVEN], [0, 1, 2]) for name in "ABCD"}, room_count=3)
    old = timetable_of(before, {0: (NINE, 2), 1: (NINE, 0), 2: (TEN, 0), 3: (ELEVEN, 0)})
    options = {"A": ([NINE, TEN], [1]), "B": ([NINE, TEN], [1]), "C": ([NINE], [0]), "D": ([ELEVEN], [0])}
    assert reasons(repaired(term_of(options), old)) == {
        "A": "room r2 is not in the term",
        "B": "it may not use room r0",
        "C": "it may not meet at that time",
    }


def test_a_change_may_take_away_every_place():
    before = term_of({"A": ([NINE], [0])})
    with pytest.warns(InputWarning, match="places no class"):
        result = repaired(term_of({"A": ([NINE], [1])}), timetable_of(before, {0: (NINE, 0)}))
    assert result.feasible
    with pytest.raises(InputError, match="another instance"):
        repaired(term_of({"Z": ([NINE], [1])}), timetable_of(before, {0: (NINE, 0)}))


@pytest.mark.parametrize(("penalty", "mover"), [(0, "B"), (1, "A")])
def test_a_new_rule_moves_the_cheaper_class_or_else_the_smaller(penalty, mover):
    options = {"A": ([NINE, TEN], [0]), "B": ({NINE: 0, TEN: penalty}, [1])}
    rule = Distribution("NotOverlap", (), None, (0, 1))
    term = term_of(options, rules=[rule], students=(Student("s", (0,)),))
    result = repaired(term, timetable_of(term, {0: (NINE, 0), 1: (NINE, 1)}, {0: ["s"]}))
    assert reasons(result) == {mover: "classes A, B break NotOverlap"}


def test_a_class_moves_into_a_break_to_close_it():
    options = {"A": ([NINE], [0]), "B": ([ELEVEN], [0]), "C": ([TEN, hour(12)], [0])}
    term = term_of(options, rules=[Distribution("MaxBreaks", (0, 0), None, (0, 1, 2))])
    result = repaired(term, timetable_of(term, {0: (NINE, 0), 1: (ELEVEN, 0), 2: (hour(12), 0)}))
    assert result.feasible and list(reasons(result)) == ["C"]


def test_classes_that_are_added_deleted_or_longer():
    before = term_of({name: ([NINE, TEN, hour(14)], [0, 1]) for name in ("long", "next", "gone", "roomy")})
    old = timetable_of(before, {0: (NINE, 0), 1: (TEN, 0), 2: (TEN, 1), 3: (hour(14), 0)})
    options = {
        "long": ([hour(9, hours=2)], [0]),
        "next": ([hour(8), TEN], [0, 1]),
        "roomy": ([hour(14, hours=3), hour(18, hours=3)], [0]),
        "new": ({hour(15): 0, hour(17): 7}, [0]),
    }
    result = repaired(term_of(options), old)
    kinds = {row["class"]: row["change"] for row in result.metrics["changes"]}
    assert kinds == {"next": "moved", "new": "placed", "gone": "deleted"}
    assert (result.feasible, result.metrics["moved"], result.objective) == (True, 1, 7)
    assert places(result.solution)["next"] == ("1000000", TEN.start, "1", "r1")  # It keeps its time.


def test_a_term_of_more_weeks_moves_nothing():
    before = term_of({"A": ([NINE], [0])})
    longer = replace(term_of({"A": ({Time(1, 108, 12, 3): 5, Time(1, 120, 12, 3): 0}, [0])}), weeks=2)
    result = repaired(longer, timetable_of(before, {0: (NINE, 0)}))
    assert (result.metrics["moved"], places(result.solution)["A"]) == (0, ("1000000", 108, "11", "r0"))


def labs(limits, requests):
    """Return a term whose course 0 has a lecture L and some labs, and whose course 1 has X at ten."""
    names = ["X", "L", *limits]
    times = {"X": TEN, "L": NINE, "a": TEN, "b": ELEVEN, "c": hour(12)}
    term = term_of({name: ([times[name]], [int(name == "X")]) for name in names})
    classes = tuple(
        each._replace(course=int(each.id == "X"), limit=limits.get(each.id, 9)) for each in term.classes
    )
    courses = (Course("k0", (((1,), tuple(range(2, len(names)))),)), Course("k1", (((0,),),)))
    return replace(
        term, classes=classes, courses=courses, students=tuple(map(Student, requests, requests.values()))
    )


def sections_after(limits, requests):
    """Return the result and its lists of students, if p and q had lab a, r had lab b, and q had X."""
    before = labs({"a": 2, "b": 2}, {})
    meetings = {0: (TEN, 1), 1: (NINE, 0), 2: (TEN, 0), 3: (ELEVEN, 0)}
    result = repaired(
        labs(limits, requests), timetable_of(before, meetings, {0: "q", 1: "pqr", 2: "pq", 3: "r"})
    )
    return result, {each.id: "".join(each.students) for each in result.solution.classes}


REQUESTS = {"p": (0,), "q": (0, 1), "r": (0,)}


def test_a_student_stays_in_spite_of_a_conflict():
    result, lists = sections_after({"a": 2, "b": 2}, REQUESTS)
    assert (lists["a"], result.metrics["student"], result.metrics["students_moved"]) == ("pq", 1, 0)


def test_a_lower_limit_moves_the_student_who_gains_by_it():
    result, _ = sections_after({"a": 1, "b": 2}, REQUESTS)
    assert result.metrics["student_changes"] == [{"student": "q", "left": "a", "joined": "b"}]
    assert result.feasible and result.objective == 0


def test_students_who_come_go_or_take_other_courses_are_not_moved():
    result, lists = sections_after({"a": 2, "b": 2}, {"p": (0, 1), "q": (0,), "new": (0,)})
    assert lists == {"X": "p", "L": "pqnew", "a": "pq", "b": "new"}
    assert result.feasible and result.metrics["students_moved"] == 0


def test_the_students_of_a_deleted_class_are_moved():
    result, _ = sections_after({"a": 2, "c": 2}, REQUESTS)
    assert result.metrics["student_changes"] == [{"student": "r", "left": "b", "joined": "c"}]


def test_students_for_whom_there_is_no_seat_stay_and_the_limit_is_named():
    result, lists = sections_after({"a": 1, "b": 1}, REQUESTS)
    assert lists["a"] == "pq" and result.violations == ("class a has 2 students, above its limit of 1",)


def test_a_pin_holds_and_the_other_class_moves():
    options = {"A": ({NINE: 0, TEN: 9}, [0]), "B": ([NINE, TEN], [1])}
    term = term_of(options, rules=[Distribution("NotOverlap", (), None, (0, 1))])
    result = repaired(term, timetable_of(term, {0: (NINE, 0), 1: (NINE, 1)}), pin="B")
    assert reasons(result) == {"A": "classes A, B break NotOverlap; pinned: class B"}


def test_a_pin_holds_even_if_a_class_is_then_left_out():
    term, old = chain()
    result = repaired(term, old, pin="C")
    assert moved_ids(old, result.solution) == {"A"} and result.metrics["moved_proven"]


def test_a_pin_that_cannot_hold_is_named():
    term, old = chain()
    (violation,) = repaired(term, old, pin="A").violations
    assert violation.startswith("class A is unplaced: it is pinned to") and "calendar" in violation
    clashing = replace(term, distributions=(Distribution("SameStart", (), None, (1, 2)),))
    result = repaired(clashing, old, pin="B C")
    assert result.violations[1].startswith("class C is unplaced: it is pinned to")
    assert reasons(result)["C"] == "classes B, C break SameStart; pinned: classes B, C"
    smaller = replace(term, classes=(term.classes[0]._replace(rooms={1: 0}), *term.classes[1:]))
    with pytest.raises(InputError, match=r"class A is pinned, .*: it may not use room r0"):
        repaired(smaller, old, pin="A")
    with pytest.warns(InputWarning, match="cannot be pinned, and will move; the first: class A"):
        repaired(smaller, old, pin="all")


def test_the_flag_needs_an_initial_timetable_and_the_method_search():
    term, old = chain()
    with pytest.raises(InputError, match=r"--minimal-change: .* --initial"):
        graphsched.solve("timetable", term, minimal_change=True)
    for method in ("greedy", "policy", "hierarchical"):
        with pytest.raises(InputError, match=f"is for the method search, but {method}"):
            repaired(term, old, method=method)
    with pytest.warns(InputWarning, match="With --minimal-change"):
        graphsched.read("timetable", term, initial=old)


def hard_case():
    term, meetings = crowded(0, class_count=150, room_count=12, hour_count=14)
    return replace(term, rooms=with_room_closed(term, "r0")), timetable_of(term, meetings)


@pytest.mark.parametrize("iterations", [0, 5, 400])
def test_iterations_bound_the_work_and_fix_the_answer(iterations, monkeypatch):
    taken, take = [], Effort.take_iteration
    monkeypatch.setattr(Effort, "take_iteration", lambda self: taken.append(take(self)) or taken[-1])
    result = repaired(*hard_case(), iterations=iterations)
    assert sum(taken) <= iterations and not result.metrics["moved_proven"]
    assert len(result.violations) == result.metrics["unassigned"]
    assert repaired(*hard_case(), iterations=iterations).solution == result.solution


def test_a_signal_ends_the_search_with_a_timetable_that_breaks_no_rule(monkeypatch):
    counts, take = [], Effort.take_iteration

    def take_and_signal(self):
        counts.append(self.iterations)
        if len(counts) == 50:
            signal.raise_signal(signal.SIGINT)
        return take(self)

    monkeypatch.setattr(Effort, "take_iteration", take_and_signal)
    monkeypatch.setattr(signals, "_last_call", signals._Block())  # No other test's Ctrl-C makes it a second.
    result = repaired(*hard_case())
    assert result.interrupted and max(counts) < 50
    assert len(result.violations) == result.metrics["unassigned"]


def test_the_command_prints_the_changes(tmp_path, capsys):
    term, old = chain()
    path, old_path, out = PROBLEM.write(term, tmp_path / "term"), tmp_path / "old.xml", tmp_path / "new.xml"
    PROBLEM.write_solution(old, old_path)
    flags = "--initial", old_path, "--minimal-change"
    assert run("solve", "timetable", path, *flags, "--out", out) == 0
    printed = capsys.readouterr()
    lines = [" ".join(line.split()) for line in printed.out.splitlines()]
    assert "C moved Mon 10:00 r1 Mon 11:00 r1 0 it makes way for class B" in lines
    assert "moved_proven yes" in lines and "warning" not in printed.err

    assert run("check", "timetable", path, out, *flags, "--json") == 0
    metrics = json.loads(capsys.readouterr().out)["metrics"]
    assert (metrics["moved"], metrics["students_moved"], len(metrics["changes"])) == (3, 0, 3)
    assert run("solve", "timetable", path, "--minimal-change") == 2
