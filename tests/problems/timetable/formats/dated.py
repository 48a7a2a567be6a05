"""A small term with dates and people, and a timetable of it, for the tests of what is written."""

from dataclasses import replace
from datetime import date

from graphsched.core import get_problem
from graphsched.problems.timetable import Assignment, Timetable
from graphsched.problems.timetable.instance import (
    Catalogue,
    Class,
    Course,
    Room,
    Student,
    Term,
    Time,
    Weights,
    mask_of,
)

PROBLEM = get_problem("timetable")


def _times(weeks, days=("1000000", "0100000", "0001000")):
    return {Time(mask_of(each), start, 18, mask_of(weeks)): 0 for each in days for start in (108, 132, 168)}


_ROOMS = {0: 0, 1: 0}
TERM = Term(
    name="Autumn",
    days=7,
    weeks=4,
    slots=288,
    weights=Weights(1, 1, 1, 1),
    rooms=(Room("Hall", 90, ()), Room("007", 20, ()), Room("Attic", 5, ())),
    travel={},
    classes=(
        Class("Stats-L", 0, 9, None, _times("1111", ["1001000", "0100100"]), _ROOMS),
        Class("Stats-A", 0, 9, None, _times("0101"), _ROOMS),
        Class("Stats-B", 0, 9, None, _times("0010"), _ROOMS),
        Class("=Poems", 1, 9, None, _times("1111"), {None: 0}),
        Class("Dig", 2, 9, None, _times("1111"), {}),
    ),
    courses=(Course("ST1", (((0,), (1, 2)),)), Course("LIT", (((3,),),)), Course("ARC", (((4,),),))),
    distributions=(),
    students=(Student("Ann Lee", (0, 1)), Student("Y1-1", (0,)), Student("Y1-2", (0,)), Student("007", ())),
    catalogue=Catalogue(
        # A Wednesday. The clocks go back on Sunday 25 October.
        first_day=date(2026, 10, 14),
        timezone="Europe/Prague",
        titles=("Statistics", "Statistics", "Statistics", "Odes, songs; <b>hymns</b>", "Archaeology"),
        lecturers=(("Dr Novák", "Okafor"), ("Okafor",), ("Okafor",), ("Dr Novák",), ("Jones",)),
        cohorts={"Y1": ("Y1-1", "Y1-2")},
    ),
)
"""Its class Dig has no room to choose from."""

TIMETABLE = Timetable(
    "",
    (
        Assignment("Stats-L", "1001000", 108, "1111", "Hall", ("Ann Lee", "Y1-1", "Y1-2")),
        Assignment("Stats-A", "0100000", 168, "0101", "007", ("Ann Lee", "Y1-1")),
        Assignment("Stats-B", "0100000", 168, "0010", "007", ("Y1-2",)),
        Assignment("=Poems", "1000000", 132, "1111", None, ("Ann Lee",)),
    ),
)


def save(path, timetable=TIMETABLE, term=TERM, **changes):
    """Write a timetable as `Result.save` does, with `changes` to the term."""
    PROBLEM.write_solution(PROBLEM.for_output(replace(term, **changes), timetable), path)
    return path
