"""Instances and timetables that the timetabling tests share."""

import random

from graphsched.problems.timetable import Assignment, Timetable
from graphsched.problems.timetable.instance import (
    GROUP_RULES,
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

_ROOM_COUNT = 4
_CLASSES_PER_COURSE = 4
_PARAMETER_RANGES = {
    "WorkDay": [(2, 9)],
    "MinGap": [(0, 3)],
    "MaxDays": [(1, 2)],
    "MaxDayLoad": [(2, 7)],
    "MaxBreaks": [(0, 1), (0, 2)],
    "MaxBlock": [(2, 6), (0, 2)],
}
"""The least and the greatest value of each parameter of a distribution type."""


def tangle(seed, kind, classes=8, options=6):
    """Return a random instance so small and crowded that distributions of every type are often broken.

    It has three hard and three soft distributions of the type `kind`, and a hard and a soft one of a random
    type. Each class has up to `options` times. A course has two subparts of two classes.
    """
    rng = random.Random(seed)
    type_names = [kind, kind, kind, rng.choice(list(RULES))]
    distributions = tuple(
        _random_distribution(type_name, penalty, classes, rng)
        for type_name in type_names
        for penalty in (None, rng.randint(1, 7))
    )
    courses = tuple(
        Course(f"k{first}", configs=(((first, first + 1), (first + 2, first + 3)),))
        for first in range(0, classes, _CLASSES_PER_COURSE)
    )
    students = tuple(
        Student(f"s{index}", tuple(rng.sample(range(len(courses)), rng.randint(1, len(courses)))))
        for index in range(6)
    )
    rooms = tuple(
        Room(f"r{index}", capacity=9, unavailable=tuple(_random_time(rng) for _ in range(rng.randint(0, 1))))
        for index in range(_ROOM_COUNT)
    )
    return Term(
        name="tangle",
        days=3,
        weeks=3,
        slots=24,
        weights=Weights(time=2, room=1, distribution=3, student=5),
        rooms=rooms,
        travel={(0, 1): 1, (1, 0): 1, (0, 2): 3, (2, 0): 3, (1, 3): 2, (3, 1): 2},
        classes=tuple(_random_class(index, options, rng) for index in range(classes)),
        courses=courses,
        distributions=distributions,
        students=students,
    )


def _random_time(rng):
    # Some real files have negative lengths.
    length = -1 if rng.random() < 0.03 else rng.randint(1, 4)
    return Time(rng.randint(1, 7), rng.randint(0, 11), length, rng.choice((1, 2, 3, 5, 6, 7, 7, 7)))


def _random_class(index, max_times, rng):
    drawn_times = [_random_time(rng) for _ in range(rng.randint(1, max_times))]
    distinct_times = {(time.days, time.start, time.weeks): time for time in drawn_times}.values()
    rooms = {room: rng.randint(0, 5) for room in rng.sample(range(_ROOM_COUNT), rng.randint(1, 3))}
    times = {time: rng.randint(0, 5) for time in distinct_times}
    if rng.random() <= 0.2:
        rooms = {None: 0}
    # In every other course, the classes of the second subpart have parents in the first.
    course, position = divmod(index, _CLASSES_PER_COURSE)
    parent = index - 2 if position >= 2 and course % 2 else None
    return Class(f"c{index}", course, limit=3, parent=parent, times=times, rooms=rooms)


def _random_distribution(type_name, penalty, class_count, rng):
    max_classes = 4 if type_name in GROUP_RULES or penalty else 3
    classes = tuple(rng.sample(range(class_count), rng.randint(1, max_classes)))
    parameters = tuple(rng.randint(low, high) for low, high in _PARAMETER_RANGES.get(type_name, []))
    return Distribution(type_name, parameters, penalty, classes)


def four_classes():
    """Return an instance for working by hand. A, at its first time, takes the only place that B has.

    C and D, at their first times, break a soft distribution and share a student.
    """
    first, second, third, fourth = (Time(1, start, 2, 1) for start in (0, 4, 8, 12))
    options = {
        "A": ({first: 1, second: 4}, {0: 2}),
        "B": ({first: 3}, {0: 1}),
        "C": ({third: 0, fourth: 5}, {1: 0, 0: 6}),
        "D": ({third: 0}, {None: 0}),
    }
    return Term(
        name="four",
        days=1,
        weeks=1,
        slots=24,
        weights=Weights(time=2, room=1, distribution=3, student=5),
        rooms=(Room("r0", capacity=9, unavailable=()), Room("r1", capacity=9, unavailable=())),
        travel={},
        classes=tuple(
            Class(name, index, limit=3, parent=None, times=times, rooms=rooms)
            for index, (name, (times, rooms)) in enumerate(options.items())
        ),
        courses=tuple(Course(f"k{index}", configs=(((index,),),)) for index in range(4)),
        distributions=(Distribution("NotOverlap", (), 2, (2, 3)),),
        students=(Student("s", (2, 3)),),
    )


SMALL = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE problem PUBLIC "-//ITC 2019//DTD Problem Format/EN" "absent.dtd">
<problem name="small" nrDays="7" slotsPerDay="288" nrWeeks="3">
<optimization time="2" room="1" distribution="10" student="5"/>
<rooms>
<room id="1" capacity="9"><travel room="2" value="3"/></room>
<room id="2" capacity="9"><unavailable days="0100000" start="96" length="24" weeks="010"/></room>
</rooms>
<courses>
<course id="1"><config id="1"><subpart id="1">
<class id="1" limit="2"><room id="1" penalty="4"/>
<time days="1000000" start="96" length="12" weeks="111" penalty="1"/></class>
</subpart><subpart id="2">
<class id="2" limit="1" parent="1"><room id="1"/><room id="2"/>
<time days="1000000" start="110" length="12" weeks="111"/>
<time days="0100000" start="96" length="12" weeks="111" penalty="3"/></class>
<class id="3" limit="2147483647" parent="1" room="false">
<time days="1000000" start="100" length="12" weeks="100"/></class>
</subpart></config></course>
</courses>
<distributions>
<distribution type="MaxDayLoad(20)" penalty="4"><class id="1"/><class id="2"/><class id="1"/></distribution>
<distribution type="SameAttendees" required="true"><class id="1"/><class id="2"/></distribution>
</distributions>
<students><student id="1"><course id="1"/></student><student id="2"><course id="1"/></student></students>
</problem>
"""
"""An instance file with one course of three classes. Tests of error messages rely on its line numbers."""

AWKWARD_NAMES = Timetable(
    "<b>term</b>",
    (
        Assignment("=1+1", "0100000", 96, "011", "<i>A</i>", ("Ann Lee", '"x"'), 12, "</script>"),
        Assignment("2", "0100100", 102, "100", "<i>A</i>", (), 24, "Maths"),
        Assignment("3", "1000000", 120, "111", None, ("7",), 12, "Maths"),
    ),
    unplaced=("4",),
)
"""A timetable whose names look like markup or formulas, or need quoting."""
