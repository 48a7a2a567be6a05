"""A university's term. Rooms, classes and courses refer to each other by position."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from graphsched.problems.timetable.solution import Timetable

PAIR_RULES = {
    **dict.fromkeys(("SameStart", "SameTime", "DifferentTime", "SameDays", "DifferentDays", "SameWeeks"), 0),
    **dict.fromkeys(("DifferentWeeks", "SameRoom", "DifferentRoom", "Overlap", "NotOverlap"), 0),
    **{"SameAttendees": 0, "Precedence": 0, "WorkDay": 1, "MinGap": 1},
}
GROUP_RULES = {"MaxDays": 1, "MaxDayLoad": 1, "MaxBreaks": 2, "MaxBlock": 2}
RULES = PAIR_RULES | GROUP_RULES
"""The number of parameters of each type of distribution."""


class Time(NamedTuple):
    """Bit 0 of a mask is the first day or week."""

    days: int
    start: int
    length: int
    weeks: int

    @property
    def end(self) -> int:
        return self.start + self.length


def mask_text(mask: int, length: int) -> str:
    return format(mask, f"0{length}b")[::-1]


def mask_of(text: str) -> int:
    return int(text[::-1], 2)


class Room(NamedTuple):
    id: str
    capacity: int
    unavailable: tuple[Time, ...]


class Class(NamedTuple):
    id: str
    course: int
    limit: int
    parent: int | None
    times: Mapping[Time, int]
    """Options with their penalties, like `rooms`."""
    rooms: Mapping[int | None, int]
    """A class that needs no room has the one option None."""


class Course(NamedTuple):
    id: str
    configs: tuple[tuple[tuple[int, ...], ...], ...]
    """The classes of each subpart of each config. A parent's subpart comes before its child's."""


class Distribution(NamedTuple):
    type: str
    parameters: tuple[int, ...]
    penalty: int | None
    """None for a hard one."""
    classes: tuple[int, ...]
    line: int = 0

    @property
    def name(self) -> str:
        return self.type + (f"({','.join(map(str, self.parameters))})" if self.parameters else "")


class Student(NamedTuple):
    id: str
    courses: tuple[int, ...]


class Weights(NamedTuple):
    time: int
    room: int
    distribution: int
    student: int


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    days: int
    weeks: int
    slots: int
    """In a day."""
    weights: Weights
    rooms: tuple[Room, ...]
    travel: Mapping[tuple[int | None, int | None], int] = field(repr=False)
    """Slots between two rooms, under both orders. A pair that is absent takes none."""
    classes: tuple[Class, ...] = field(repr=False)
    courses: tuple[Course, ...] = field(repr=False)
    distributions: tuple[Distribution, ...] = field(repr=False)
    students: tuple[Student, ...] = field(repr=False)
    ignore_students: bool = False
    initial: Timetable | None = field(default=None, repr=False)
    """Where search starts."""
    pinned: frozenset[int] = frozenset()
    """Classes that stay where `initial` has them."""
    workers: int = 1
    """Cores for search."""
