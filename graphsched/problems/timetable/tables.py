"""A term as a registrar keeps it: the rows of its tables, after they were read and checked.

`formats.registrar` reads them and builds the competition's model from them. They stay with that model, so
that messages can speak of lecturers, sheets and rows. A `row` is the number that a spreadsheet shows. Each
name has one spelling here, however the tables write it.

Days and weeks are bit masks, in which bit 0 is Monday or the first week. A *slot* is five minutes, and a
*slot mask* has a bit for each slot of a week. A *meeting* is one of the `per_week` times at which a class
meets. The competition's model calls each meeting a class.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

SLOT_MINUTES = 5
"""The same for every term, so that a timetable keeps its meaning when the tables are edited."""
DAY_MINUTES = 24 * 60
DAY_SLOTS = DAY_MINUTES // SLOT_MINUTES
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MAX_LISTED = 6


def slots_in(minutes: int) -> int:
    """Return the number of slots that cover some minutes."""
    return -(-minutes // SLOT_MINUTES)


def set_bits(mask: int) -> list[int]:
    """Return the positions of a mask's ones, the lowest first."""
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def slot_mask(days: int, start: int, length: int) -> int:
    """Return the slot mask of `length` slots from the slot `start` on, on each of some days."""
    return sum(((1 << length) - 1) << (day * DAY_SLOTS + start) for day in set_bits(days))


def listed(names: Iterable[str]) -> str:
    """Join names as in "A, B and C". Of a long list, only the first are given."""
    distinct = list(dict.fromkeys(names))
    if len(distinct) > _MAX_LISTED + 1:
        distinct[_MAX_LISTED:] = [f"{len(distinct) - _MAX_LISTED} more"]
    return " and ".join(filter(None, [", ".join(distinct[:-1]), *distinct[-1:]]))


def number_ranges(numbers: Iterable[int]) -> str:
    """Write numbers as in "2 and 4 to 6"."""
    phrases = []
    for _, pairs in itertools.groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        phrases += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return listed(phrases)


def weekday_names(days: int) -> str:
    """Name the days of a mask, as in "Mon and Wed"."""
    return listed(WEEKDAYS[day][:3] for day in set_bits(days))


def time_of_day(minutes: int) -> str:
    """Write minutes since midnight as in "09:30"."""
    return f"{minutes // 60:02d}:{minutes % 60:02d}"


class Calendar(NamedTuple):
    """The table `term`. Its times are in minutes since midnight."""

    name: str
    first_day: date
    weeks: int
    """The number of weeks, of which the first is the one that holds `first_day`."""
    days: int
    day_start: int
    day_end: int
    step_minutes: int
    """Classes begin at `day_start`, and at multiples of this after it."""
    timezone: str | None
    rows: Mapping[str, int]
    """The row of each setting that is given."""

    def days_in(self, weeks: int) -> int:
        """Return the teaching days on which a class of these weeks would meet at least once."""
        days_gone = self.first_day.weekday() if weeks == 1 else 0
        return self.days >> days_gone << days_gone

    def starts(self, minutes: int) -> range:
        """Return the slots at which a class of this length can begin."""
        last = (self.day_end - minutes) // SLOT_MINUTES
        return range(self.day_start // SLOT_MINUTES, last + 1, self.step_minutes // SLOT_MINUTES)


class RoomRow(NamedTuple):
    """A row of `rooms`."""

    row: int
    name: str
    capacity: int
    features: tuple[str, ...]
    building: str


class ClassRow(NamedTuple):
    """A row of `classes`."""

    row: int
    name: str
    course: str
    title: str
    part: str
    """Classes of one course and part are alternatives. It is empty for a class that is a part of its own."""
    minutes: int
    per_week: int
    lecturers: tuple[str, ...]
    needs: tuple[str, ...]
    weeks: int
    size: int
    """The seats that its room must have, and the most students that it takes."""
    size_is_share: bool
    """Whether the row gives no size, so that it is the class's share of the enrolment."""

    @property
    def meeting_ids(self) -> tuple[str, ...]:
        """The ids of its meetings: its own name, or NAME/1 to NAME/n."""
        if self.per_week == 1:
            return (self.name,)
        return tuple(f"{self.name}/{number}" for number in range(1, self.per_week + 1))

    def lacks_in(self, room: RoomRow) -> list[str]:
        """Return those of its needs that a room does not have."""
        return [need for need in self.needs if need not in room.features]


class Absence(NamedTuple):
    """A row of `unavailable`, for one of the names in its column `who`."""

    row: int
    kind: str
    """One of lecturer, room, course and class."""
    name: str
    days: int
    start: int
    """The first slot."""
    length: int
    """The number of slots."""
    is_hard: bool
    """Whether its strength is `never`, rather than `avoid`."""

    @property
    def slots(self) -> int:
        """Its slot mask."""
        return slot_mask(self.days, self.start, self.length)


class Journey(NamedTuple):
    """A row of `travel`, without its two buildings."""

    row: int
    minutes: int


class RuleRow(NamedTuple):
    """A row of `rules`."""

    row: int
    text: str
    """The rule as it is written."""
    type: str
    parameters: tuple[int, ...]
    """As the competition has them, so a duration is in slots."""
    penalty: int | None
    """None for a hard rule."""
    meeting_ids: tuple[tuple[str, ...], ...]
    """The meetings of each class that it lists."""


@dataclass(frozen=True, eq=False)
class Tables:
    """All tables of one term."""

    calendar: Calendar
    rooms: tuple[RoomRow, ...]
    classes: tuple[ClassRow, ...]
    absences: tuple[Absence, ...]
    enrolments: Mapping[str, Mapping[str, int]]
    """For each student or cohort, how many of them take each course."""
    headcounts: Mapping[str, int]
    """The number of students of each course that has any."""
    journeys: Mapping[tuple[str, str], Journey]
    """By two buildings, in both orders."""
    rules: tuple[RuleRow, ...]
    sheet_names: Mapping[str, str]
    """What the user calls each table."""

    @cached_property
    def meetings(self) -> tuple[ClassRow, ...]:
        """The row of each meeting, by its class index in the competition's model."""
        return tuple(row for row in self.classes for _ in range(row.per_week))

    @cached_property
    def _absences_by_owner(self) -> Mapping[tuple[str, str], list[Absence]]:
        by_owner = defaultdict(list)
        for absence in self.absences:
            by_owner[absence.kind, absence.name].append(absence)
        return dict(by_owner)

    def absences_of(self, owner: ClassRow | RoomRow, hard: bool = True) -> list[Absence]:
        """Return the hard or else the soft absences of a room, or of a class, its course and lecturers."""
        keys = [("room", owner.name)]
        if isinstance(owner, ClassRow):
            lecturers = [("lecturer", name) for name in owner.lecturers]
            keys = [*lecturers, ("course", owner.course), ("class", owner.name)]
        return [each for key in keys for each in self._absences_by_owner.get(key, ()) if each.is_hard == hard]

    def summary(self) -> dict[str, object]:
        """Return what `inspect` adds to the model's counts, to show how the tables were understood."""
        calendar = self.calendar
        return {
            "class_rows": len(self.classes),
            "lecturers": len({name for row in self.classes for name in row.lecturers}),
            "first_day": calendar.first_day.isoformat(),
            "teaching_days": weekday_names(calendar.days),
            "day_start": time_of_day(calendar.day_start),
            "day_end": time_of_day(calendar.day_end),
            "step_minutes": calendar.step_minutes,
            "timezone": calendar.timezone,
        }

    def cite(self, table: str, rows: Iterable[int]) -> str:
        """Point to rows of a table, as in "(unavailable, rows 4 to 6)"."""
        distinct = set(rows)
        return f"({self.sheet_names[table]}, row{'s' * (len(distinct) > 1)} {number_ranges(distinct)})"

    def cite_settings(self, *settings: str) -> str:
        """Point to the rows of those of some settings that are given."""
        return self.cite("term", (row for name, row in self.calendar.rows.items() if name in settings))


def parts_by_course(classes: Sequence[ClassRow]) -> dict[str, list[list[ClassRow]]]:
    """Group classes by course and then by part. A student takes one class of each part."""
    parts: dict[str, dict[str | int, list[ClassRow]]] = {}
    for each in classes:
        parts.setdefault(each.course, {}).setdefault(each.part or each.row, []).append(each)
    return {course: list(of_course.values()) for course, of_course in parts.items()}


def slots_of(absences: Iterable[Absence]) -> int:
    """Return the slot mask of all of some absences."""
    mask = 0
    for absence in absences:
        mask |= absence.slots
    return mask
