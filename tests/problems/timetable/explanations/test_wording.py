"""The checker's messages for a registrar's tables, and pins as the cause of an unplaced class."""

from dataclasses import replace

import pytest

import graphsched
from graphsched.problems.timetable import Assignment, Timetable
from graphsched.problems.timetable.obstacles import unplaced_reasons
from tests.problems.timetable.cases import four_classes
from tests.problems.timetable.registrar_cases import FEASIBLE, TABLES, at, edited, read, solve, write_folder


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    return read(write_folder(tmp_path_factory.mktemp("term"), TABLES))[0]


def changed(class_id, **changes):
    classes = (replace(each, **changes) if each.id == class_id else each for each in FEASIBLE.classes)
    return Timetable("", tuple(classes))


def moved(class_id, day, clock, room):
    place = at(class_id, day, clock, room)
    return changed(class_id, days=place.days, start=place.start, room=room)


MESSAGES = {
    "lecturer Ada is in two places at once: Stats-L/2 on Tue 09:00-10:00 in Hall and"
    " Logic on Tue 09:00-09:50 in 101 (classes, rows 2 and 5)": moved("Logic", "Tue", "9:00", "101"),
    "lecturer Ada needs 12 minutes to travel between Main and Annex (travel, row 2),"
    " but teaches Stats-L/1 on Mon 09:00-10:00 in Hall and Stats-2 on Mon 10:00-12:00 in Lab": moved(
        "Stats-2", "Mon", "10:00", "Lab"
    ),
    "class Logic is on Fri 09:00-09:50, but its lecturer Ada is unavailable then (unavailable, row 2)": moved(
        "Logic", "Fri", "9:00", "101"
    ),
    "class Logic is on Sun 03:00-03:50, but the teaching days are Mon, Tue, Wed, Thu"
    " and Fri (term, row 4), and the day runs from 09:00 to 13:00 (term, rows 5 and 6)": moved(
        "Logic", "Sun", "3:00", "101"
    ),
    "class Logic is on Tue 10:30-11:20, but classes begin every 60 minutes from 09:00 (term, row 5)": moved(
        "Logic", "Tue", "10:30", "101"
    ),
    "class Logic is on Tue 10:00-10:50, but its weeks are 1 to 8 (classes, row 5), not 1 and 2": changed(
        "Logic", weeks="11000000"
    ),
    "class Stats-L/1 may not use room 101: it needs 30 seats and projector (classes,"
    " row 2), but the room is too small, with 20 seats, and lacks projector (rooms, row 3)": changed(
        "Stats-L/1", room="101"
    ),
    "class Logic may not use room Hal: unknown room 'Hal'; did you mean 'Hall'?": changed(
        "Logic", room="Hal"
    ),
    "class Stats-L/1 is in room Hall when that is unavailable, on Wed 09:00-10:00"
    " (unavailable, row 3)": moved("Stats-L/1", "Wed", "9:00", "Hall"),
    "classes Stats-1 and Stats-2 overlap in room Lab, on Wed 10:00-12:00 and Wed 09:00-11:00": moved(
        "Stats-1", "Wed", "10:00", "Lab"
    ),
    "the rule SameStart (rules, row 2) is broken by Stats-L/1 on Mon 12:00-13:00 in Hall and Stats-L/2 on Tue"
    " 09:00-10:00 in Hall": moved("Stats-L/1", "Mon", "12:00", "Hall"),
    "the meetings of a class are on different days (classes, row 2), but not"
    " Stats-L/1 on Tue 12:00-13:00 in Hall and Stats-L/2 on Tue 09:00-10:00 in Hall": moved(
        "Stats-L/1", "Tue", "12:00", "Hall"
    ),
    "class Logik is not in the table classes; did you mean 'Logic'?": changed("Logic", id="Logik"),
    "class Stats-1 has 30 students, above its limit of 15, which is its share of the"
    " enrolment (classes, row 3)": changed("Stats-1", students=FEASIBLE.classes[0].students),
    "Logic takes one class of each part, with all its meetings (classes, row 5), but"
    " student Zoe has none": changed("Logic", students=()),
}


@pytest.mark.parametrize(("message", "timetable"), MESSAGES.items(), ids=range(len(MESSAGES)))
def test_a_violation_gives_names_sheets_and_rows(message, timetable, term):
    assert message in graphsched.check("timetable", term, timetable).violations


def test_what_blocks_a_class_is_counted_by_lecturer_rule_and_room(term):
    """Of 4 days with 4 starts, the lecture's other meeting has one day, and three starts differ from its."""
    reason = unplaced_reasons(term, Timetable("", FEASIBLE.classes[1:]))["Stats-L/1"]
    assert reason == (
        "of its 16 options (classes, row 2), which are 16 time(s) that suit Ada"
        " (unavailable, row 2) in Hall, 2 are"
        " free; the rule SameStart (rules, row 2) blocks 12 (class Stats-L/2); the"
        " other teaching of Ada blocks 5"
        " (class Stats-2, Stats-L/2, Logic); meeting on different days blocks 4"
        " (class Stats-L/2); a closed room"
        " (unavailable, row 3) blocks 2; a room in use blocks 1 (class Stats-L/2)"
    )


def test_a_pin_is_named_as_the_cause_in_an_itc_instance():
    a_and_b = tuple(Assignment(name, "1", 0, "1", "r0") for name in "AB")
    result = solve(four_classes(), initial=Timetable("", a_and_b[:1]), pin="A")
    assert result.violations == (
        "class B is unplaced: the pin of class A blocks it; of its 1 options, a room in use blocks 1"
        " (class A [pinned])",
    )
    with pytest.warns(graphsched.InputWarning, match="overlap in room r0"):
        term = graphsched.read("timetable", four_classes(), initial=Timetable("", a_and_b), pin="A,B")
    assert unplaced_reasons(term, Timetable("", a_and_b[:1]))["B"] == (
        "it is pinned to days 1, start 0 in room r0, which is blocked by a room in use (class A [pinned])"
    )


def test_a_pin_is_named_as_the_cause_in_tables(tmp_path):
    tables = edited(("unavailable", "Ada,Fri,,", "Logic,Tue-Fri,,,\nLogic,Mon,10:00,"))
    result = solve(
        write_folder(tmp_path, tables), initial=Timetable("", FEASIBLE.classes[:1]), pin="Stats-L/1"
    )
    (violation,) = result.violations
    assert violation.startswith("class Logic is unplaced: the pin of class Stats-L/1 blocks it; ")
