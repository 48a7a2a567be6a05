"""A solution of the timetabling problem: a time, a room and students for each class.

It names classes, rooms and students by their ids, so it can be read and written without its instance.
"""

from dataclasses import dataclass, field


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
    """

    name: str = field(compare=False)
    classes: tuple[Assignment, ...]
    slots: int = field(default=288, compare=False)
    unplaced: tuple[str, ...] = field(default=(), compare=False)
    seconds: float = field(default=0.0, compare=False)
    workers: int = field(default=1, compare=False)
