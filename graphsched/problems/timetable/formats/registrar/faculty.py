"""Generate the tables of a random faculty, for tests and benchmarks.

Courses belong to programmes of eight. A student takes four courses of one programme, and one in five takes a
fifth from anywhere. A course has a lecture, and mostly seminars or labs as alternatives. The rooms are in use
for a little over half of the week, so such a faculty can be timetabled, though nothing proves it.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, time
from typing import Any, NamedTuple

import numpy as np

from graphsched.problems.timetable.formats.registrar.template import Sheets

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri")
_FIRST_HOUR, _LAST_HOUR = 8, 18
_BUILDINGS = ("North", "South", "East")
_COURSES_PER_PROGRAMME = 8
_CLASSES_PER_COURSE = 4
_CLASSES_PER_LECTURER = 4
_ROOM_USE = 0.6
"""The share of the teaching hours for which the rooms of each kind are needed, at most."""


class _Class(NamedTuple):
    """A row of `classes`, whose columns are these fields."""

    name: str
    course: str
    part: str
    minutes: int
    per_week: int
    size: int
    needs: str
    weeks: str


def random_faculty(class_count: int, student_count: int, seed: int, step_minutes: int = 60) -> Sheets:
    """Return the tables of a faculty with this many rows in `classes`, and this many students."""
    rng = np.random.default_rng(seed)
    courses = [f"C{number:03d}" for number in range(math.ceil(class_count / _CLASSES_PER_COURSE))]
    enrolments = list(_enrolments(courses, student_count, rng))
    classes = list(_classes(courses, class_count, Counter(course for _, course in enrolments), rng))
    lecturers = [f"Lecturer {number}" for number in range(math.ceil(class_count / _CLASSES_PER_LECTURER))]
    teaching = rng.permutation(class_count) % len(lecturers)
    rooms = list(_rooms(classes))
    return {
        "term": [
            ("setting", "value"),
            ("first_day", date(2027, 2, 15)),
            ("weeks", 12),
            ("days", "Mon-Fri"),
            ("day_start", time(_FIRST_HOUR)),
            ("day_end", time(_LAST_HOUR)),
            ("step_minutes", step_minutes),
        ],
        "rooms": [("room", "capacity", "features", "building"), *rooms],
        "classes": [
            ("class", *_Class._fields[1:], "lecturer"),
            *((*each, lecturers[index]) for each, index in zip(classes, teaching, strict=True)),
        ],
        "unavailable": [
            ("who", "day", "from", "to", "strength"),
            *_absences([*lecturers, *(room[0] for room in rooms[::4])], rng),
        ],
        "enrolments": [("student", "course"), *enrolments],
        "travel": [("from", "to", "minutes"), ("North", "South", 15), ("North", "East", 10)],
        "rules": [
            ("rule", "classes", "penalty"),
            *(("SameRoom", each.name, 1) for each in classes if each.per_week > 1),
            *(("MaxDayLoad(5 h)", lecturer, None) for lecturer in lecturers[::5]),
        ],
    }


def _enrolments(
    courses: Sequence[str], student_count: int, rng: np.random.Generator
) -> Iterator[tuple[str, str]]:
    programmes = np.array_split(np.arange(len(courses)), math.ceil(len(courses) / _COURSES_PER_PROGRAMME))
    popularity = rng.uniform(0.4, 1.6, len(programmes))
    for student, index in enumerate(
        rng.choice(len(programmes), student_count, p=popularity / popularity.sum())
    ):
        taken = rng.permutation(programmes[index])[:4].tolist()
        if rng.random() < 0.2:
            taken.append(rng.integers(len(courses)))
        yield from ((f"S{student:05d}", courses[course]) for course in dict.fromkeys(taken))


def _classes(
    courses: Sequence[str], class_count: int, headcounts: Counter[str], rng: np.random.Generator
) -> Iterator[_Class]:
    """Yield a lecture for each course, and deal the other classes to the courses with the largest groups."""
    groups = Counter[str]()
    for _ in range(class_count - len(courses)):
        groups[max(courses, key=lambda course: headcounts[course] / (groups[course] + 1))] += 1
    for course in courses:
        minutes, per_week = ((50, 3), (80, 2), (50, 2), (110, 1))[rng.integers(4)]
        yield _Class(f"{course}-L", course, "Lecture", minutes, per_week, headcounts[course], "projector", "")
        part, minutes, needs = ("Lab", 110, "computers") if rng.random() < 0.3 else ("Seminar", 50, "")
        weeks = ("", "", "2-12", "1-6;8")[rng.integers(4)]
        for number in range(1, groups[course] + 1):
            size = math.ceil(1.1 * headcounts[course] / groups[course])
            yield _Class(f"{course}-{part}{number}", course, part, minutes, 1, size, needs, weeks)


def _rooms(classes: Sequence[_Class]) -> Iterator[tuple[str, int, str, str]]:
    """Yield labs and other rooms. Each has the seats for the largest class that the larger ones leave."""
    hours_per_room = _ROOM_USE * len(_DAYS) * (_LAST_HOUR - _FIRST_HOUR)
    number = 0
    for features in ("computers", "projector"):
        users = [each for each in classes if (each.needs == "computers") == (features == "computers")]
        spare_hours = 0.0
        for each in sorted(users, key=lambda each: -each.size):
            hours = each.per_week * math.ceil(each.minutes / 60)
            if hours > spare_hours:
                yield f"R{number:03d}", 10 * math.ceil(each.size / 10), features, _BUILDINGS[number % 3]
                number, spare_hours = number + 1, hours_per_room
            spare_hours -= hours


def _absences(names: Sequence[str], rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for name in names:
        if name.startswith("Lecturer") and rng.random() < 0.5:
            yield name, _DAYS[rng.integers(5)], None, None, "never"
        hour = int(rng.integers(_FIRST_HOUR, _LAST_HOUR - 2))
        strength = "avoid" if name.startswith("Lecturer") else "never"
        yield name, _DAYS[rng.integers(5)], time(hour), time(hour + 3), strength
