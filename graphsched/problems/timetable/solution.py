"""A solution of the timetabling problem: a time, a room and students for each class.

It names classes, rooms and students by their ids, so it can be read and written without its instance.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Assignment:
    """The time, the room and the students of one placed class.

    `length` and `course` are only for display. The competition's solution format has neither, so they are
    not read from files, and comparisons ignore them.

    Attributes:
        id: The id of the class.
        days: A 0 or 1 for each day of the week, with the first day on the left.
        start: The first slot, counted from midnight. A slot is usually five minutes.
        weeks: A 0 or 1 for each week of the term, with the first week on the left.
        room: The id of the room, or None for a class that needs none.
        students: The ids of the students who attend.
        length: The duration in slots.
        course: The id of the class's course.
    """

    id: str
    days: str
    start: int
    weeks: str
    room: str | None = None
    students: tuple[str, ...] = ()
    length: int = field(default=0, compare=False)
    course: str = field(default="", compare=False)


class TableRow(NamedTuple):
    """What a row of a table says in words. Only the instance can turn that into masks and slots."""

    place: str
    """The file and the row, for messages."""
    weekdays: frozenset[int] | None
    """The days, counted from 0, or None if the row's mask counts."""
    weeks: str
    """The weeks, such as "1-6" or "odd". It is empty if the row's mask counts, or it has no weeks."""
    from_minute: int | None
    """The start, counted from midnight, or None if `slot` counts."""
    to_minute: int | None
    """The end, or None if it is absent or known to be as we wrote it."""
    slot: int | None
    """The start as the row's column `start` has it, if it does."""
    edited: tuple[str, ...]
    """The columns that count, though their twins disagree."""
    keeps_weeks: bool
    """Whether the weeks are as we wrote them."""
    lecturer: str
    """The row's lecturers. They do not count, since they belong to the instance."""


class SourceTable(NamedTuple):
    """The table that a timetable was read from."""

    path: str
    """Its file, for messages."""
    rows: Mapping[Assignment, TableRow]
    """The row of each assignment. One that a program has changed since is not found here."""
    lists_students: bool
    """Whether it has a column of students."""


@dataclass(frozen=True)
class Timetable:
    """A complete or partial timetable. Two timetables are equal if their `classes` are.

    Attributes:
        name: The name of the instance.
        classes: The placed classes. Any other class of the instance is unplaced.
        slots: The number of slots in a day, for showing clock times.
        unplaced: The ids of the unplaced classes, for display. The checker does not rely on it.
        seconds: How long the solver ran. The competition's solution format records it.
        workers: How many workers searched for it, which that format records as its cores.
        table: The table that it was read from, until its words have been fitted to an instance.
    """

    name: str = field(compare=False)
    classes: tuple[Assignment, ...]
    slots: int = field(default=288, compare=False)
    unplaced: tuple[str, ...] = field(default=(), compare=False)
    seconds: float = field(default=0.0, compare=False)
    workers: int = field(default=1, compare=False)
    table: SourceTable | None = field(default=None, compare=False, repr=False)
