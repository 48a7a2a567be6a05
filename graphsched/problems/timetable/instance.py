"""An instance of university course timetabling, in the model of the ITC 2019 competition.

The model is that of Müller, Rudová and Müllerová, "University course timetabling and International
Timetabling Competition 2019" (PATAT 2018), and the names here are theirs:

- A *class* meets at one time and in one room, on some days of some weeks. Each day is divided into *slots*,
  usually 288 of five minutes.
- A *course* has one or more *configs* (configurations). A config has *subparts*, such as a lecture and a
  seminar, and each subpart has alternative classes. A student takes one class of each subpart of one config.
  Choosing these classes is called *sectioning*.
- A *distribution* is a constraint on the times or rooms of a list of classes. It is hard or soft.

Rooms, classes and courses refer to each other by their index in the `Term`. An `id` is the name in the file.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from graphsched.problems.timetable.solution import Timetable
from graphsched.problems.timetable.tables import Tables

PAIR_RULES = {
    "SameStart": 0,
    "SameTime": 0,
    "DifferentTime": 0,
    "SameDays": 0,
    "DifferentDays": 0,
    "SameWeeks": 0,
    "DifferentWeeks": 0,
    "SameRoom": 0,
    "DifferentRoom": 0,
    "Overlap": 0,
    "NotOverlap": 0,
    "SameAttendees": 0,
    "Precedence": 0,
    "WorkDay": 1,
    "MinGap": 1,
}
"""The distribution types that constrain every pair of their classes, with their numbers of parameters."""

GROUP_RULES = {"MaxDays": 1, "MaxDayLoad": 1, "MaxBreaks": 2, "MaxBlock": 2}
"""The distribution types that constrain all their classes together, with their numbers of parameters."""

RULES = PAIR_RULES | GROUP_RULES
"""All distribution types. Features and the generator's random draws depend on their order."""


class Time(NamedTuple):
    """When something takes place: at the same slots on each of some days, in each of some weeks."""

    days: int
    """A bit mask of the days of the week. Bit 0 is the first day."""
    start: int
    """The first slot, counted from midnight."""
    length: int
    """The duration in slots."""
    weeks: int
    """A bit mask of the weeks of the term. Bit 0 is the first week."""

    @property
    def end(self) -> int:
        """The slot after the last one."""
        return self.start + self.length


def mask_text(mask: int, length: int) -> str:
    """Write a bit mask as files have it: `length` zeros and ones, with bit 0 on the left."""
    return format(mask, f"0{length}b")[::-1]


def mask_of(text: str) -> int:
    """Read a bit mask from a string of zeros and ones that has bit 0 on the left."""
    return int(text[::-1], 2)


class Room(NamedTuple):
    """A room, which holds one class at a time."""

    id: str
    """Its name in files."""
    capacity: int
    """The number of seats. No rule of the competition uses it."""
    unavailable: tuple[Time, ...]
    """The times at which no class may use it."""


class Class(NamedTuple):
    """A class, which must take one of its time options and one of its room options."""

    id: str
    """Its name in files."""
    course: int
    """The index of its course."""
    limit: int
    """The largest number of students that it may have."""
    parent: int | None
    """The index of a class that its students must also attend, if there is one."""
    times: Mapping[Time, int]
    """The penalty of each time option."""
    rooms: Mapping[int | None, int]
    """The penalty of each room option, by room index. A class that needs no room has the one option None."""


class Course(NamedTuple):
    """A course, which students request."""

    id: str
    """Its name in files."""
    configs: tuple[tuple[tuple[int, ...], ...], ...]
    """Class indices, as `configs[config][subpart][i]`. A parent's subpart comes before its child's."""


class Distribution(NamedTuple):
    """A constraint on the times or rooms of some classes."""

    type: str
    """A key of `RULES`."""
    parameters: tuple[int, ...]
    """The numbers in brackets after the type, such as (48, 6) for MaxBlock(48,6)."""
    penalty: int | None
    """The cost of each breach of a soft distribution, or None for a hard one."""
    classes: tuple[int, ...]
    """The indices of its classes. Their order matters for Precedence."""
    line: int = 0
    """Its line in the instance file or its row in the table `rules`, for messages. It is 0 if it has none."""
    lecturer: str | None = None
    """The lecturer of a registrar's tables whose classes it keeps apart, for messages."""

    @property
    def name(self) -> str:
        """The type with its parameters, as files write it."""
        if not self.parameters:
            return self.type
        return f"{self.type}({','.join(map(str, self.parameters))})"


class Student(NamedTuple):
    """A student, who must be given classes of each requested course."""

    id: str
    """The student's name in files."""
    courses: tuple[int, ...]
    """The indices of the requested courses."""


class Weights(NamedTuple):
    """The weights of the four parts of the objective."""

    time: int
    """Multiplies the penalties of the chosen times."""
    room: int
    """Multiplies the penalties of the chosen rooms."""
    distribution: int
    """Multiplies the penalties of the broken soft distributions."""
    student: int
    """Multiplies the number of student conflicts: pairs of one student's classes that clash."""


@dataclass(frozen=True, eq=False)
class Catalogue:
    """What a registrar's tables say of a term beyond the competition's model: its dates and its people.

    Such a term has weeks of seven days that begin on a Monday. Its first week is the one that holds
    `first_day`, and nothing meets before that day.
    """

    first_day: date
    timezone: str | None
    """The IANA name of the zone of its clock times, such as "Europe/Prague", or None."""
    titles: tuple[str, ...]
    """The title of each class, by index. It may be empty."""
    lecturers: tuple[tuple[str, ...], ...]
    """The names of each class's lecturers, by index."""
    cohorts: Mapping[str, tuple[str, ...]]
    """The ids of the students that an enrolment with a `count` stands for, by the name in its row."""
    tables: Tables | None = None
    """The rows that the term was built from, by which messages explain it."""


@dataclass(frozen=True, eq=False)
class Term:
    """An instance: one term (semester) of a university, with the options that it was read under."""

    name: str
    """The instance's name, which solution files repeat."""
    days: int
    """The number of days in a week."""
    weeks: int
    """The number of weeks in the term."""
    slots: int
    """The number of slots in a day."""
    weights: Weights
    """The weights of the objective."""
    rooms: tuple[Room, ...]
    """All rooms, by index."""
    travel: Mapping[tuple[int | None, int | None], int] = field(repr=False)
    """The slots needed to get from one room to another, by room indices in both orders. The default is 0."""
    classes: tuple[Class, ...] = field(repr=False)
    """All classes, by index."""
    courses: tuple[Course, ...] = field(repr=False)
    """All courses, by index."""
    distributions: tuple[Distribution, ...] = field(repr=False)
    """The hard and the soft distributions."""
    students: tuple[Student, ...] = field(repr=False)
    """All students. There may be none."""
    ignore_students: bool = False
    """Whether to leave out sectioning and student conflicts."""
    initial: Timetable | None = field(default=None, repr=False)
    """The timetable that search starts from, if the user gave one."""
    pinned: frozenset[int] = frozenset()
    """The indices of the classes that must stay where `initial` has them."""
    workers: int = 1
    """The number of cores that search may use."""
    catalogue: Catalogue | None = field(default=None, repr=False)
    """Its dates, titles and lecturers, if it was read from a registrar's tables."""
    minimal_change: bool = False
    """Whether to move as few classes of `initial` as possible, and then as few students."""
    shown_for: str | None = None
    """The student, lecturer or room that a written timetable is restricted to, or None for all."""

    @property
    def tables(self) -> Tables | None:
        """The rows of the registrar's tables that it was read from, if it was."""
        return self.catalogue.tables if self.catalogue else None
