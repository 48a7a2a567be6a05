"""A timetable, in the ids of its instance."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Assignment:
    """A placed class. `days` and `weeks` are strings of 0 and 1, and `start` is a slot."""

    id: str
    days: str
    start: int
    weeks: str
    room: str | None = None
    students: tuple[str, ...] = ()
    length: int = field(default=0, compare=False)
    """For people, like `course`: the competition's format has neither."""
    course: str = field(default="", compare=False)


@dataclass(frozen=True)
class Timetable:
    """A class that is not among `classes` is unplaced."""

    name: str = field(compare=False)
    classes: tuple[Assignment, ...]
    slots: int = field(default=288, compare=False)
    """In a day."""
    unplaced: tuple[str, ...] = field(default=(), compare=False)
    seconds: float = field(default=0.0, compare=False)
