"""Find the demands of a registrar's tables that no timetable can meet, without any search.

Each test counts what is needed against what there is, so a finding is always true, but not every impossible
term has one. A *meeting* is one of the `per_week` times at which a class meets, and is a class of the `Term`.
An *absence* is a row of `unavailable`. A *slot mask* has a bit for each five minutes of a week.

Hours are counted in *steps*, from one possible start to the next. All meetings begin at the start of a step,
so two of them overlap exactly if they use the first slot of the same step.
"""

import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from graphsched.core.errors import nearest
from graphsched.core.memo import per_instance
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.tables import (
    SLOT_MINUTES,
    Absence,
    ClassRow,
    Tables,
    listed,
    parts_by_course,
    set_bits,
    slot_mask,
    slots_in,
    slots_of,
    weekday_names,
)


class Impossibility(NamedTuple):
    """A demand that cannot be met."""

    text: str
    """A sentence with the names and the rows that are involved."""
    classes: frozenset[str] = frozenset()
    """The names of the classes of which at least one meeting must stay unplaced."""
    course: str | None = None
    """The course that has too few seats for its students, if that is the finding."""


class _Choices(NamedTuple):
    """Where and when a class could meet if it were the only one."""

    row: ClassRow
    rooms: frozenset[int]
    """The indices of the rooms that suit it."""
    own_days: int
    """The mask of the days on which its lecturers and its course have time for it."""
    days: int
    """Those of them on which one of its rooms is open at such a time."""
    slots: int
    """The slot mask of all the times at which it could meet."""


def _union(masks: Iterable[int]) -> int:
    return functools.reduce(operator.or_, masks, 0)


@per_instance
def impossibilities(term: Term) -> tuple[Impossibility, ...]:
    """Return what is plainly impossible in a term. It finds nothing in one that is not from tables."""
    return () if term.tables is None else tuple(_Auditor(term, term.tables).findings())


class _Auditor:
    """Runs the tests on one term."""

    def __init__(self, term: Term, tables: Tables) -> None:
        self._tables, self._calendar = tables, tables.calendar
        self._closed_slots = [slots_of(tables.absences_of(room)) for room in tables.rooms]
        self._first_slots_of_steps = _union(
            slot_mask(self._calendar.days, start, 1) for start in self._calendar.starts(minutes=1)
        )
        self._choices = list(self._list_choices(term))

    def findings(self) -> Iterator[Impossibility]:
        """Yield what is impossible for single classes, and then for lecturers, rooms and courses."""
        possible = []
        for choices in self._choices:
            texts = [
                *self._room_faults(choices),
                *self._time_faults(choices),
                *self._rule_faults(choices.row),
            ]
            yield from (Impossibility(text, frozenset([choices.row.name])) for text in texts)
            possible += [] if texts else [choices]
        yield from self._overworked_lecturers(possible)
        yield from self._overbooked_rooms(possible)
        yield from self._overfilled_courses()

    def _list_choices(self, term: Term) -> Iterator[_Choices]:
        mask_of_time = functools.cache(slot_mask)
        classes = {each.id: each for each in term.classes}
        for row in self._tables.classes:
            meeting = classes[row.meeting_ids[0]]
            rooms = frozenset(room for room in meeting.rooms if room is not None)
            closures = {self._closed_slots[room] for room in rooms}
            is_always_open = 0 in closures
            own_days = days = slots = 0
            for time in meeting.times:
                own_days |= time.days
                mask = mask_of_time(time.days, time.start, time.length)
                if is_always_open or not all(mask & closed for closed in closures):
                    days |= time.days
                    slots |= mask
            yield _Choices(row, rooms, own_days, days, slots)

    def _cite_classes(self, rows: Iterable[ClassRow]) -> str:
        return self._tables.cite("classes", (each.row for each in rows))

    def _cite_absences(self, absences: Iterable[Absence]) -> str:
        """Point to those of the absences that fall in teaching hours. If none does, point to those hours."""
        calendar = self._calendar
        first_slot = calendar.day_start // SLOT_MINUTES
        teaching = slot_mask(calendar.days, first_slot, slots_in(calendar.day_end) - first_slot)
        if rows := [absence.row for absence in absences if absence.slots & teaching]:
            return self._tables.cite("unavailable", rows)
        return self._tables.cite_settings("days", "day_start", "day_end")

    def _room_absences(self, rooms: Iterable[int]) -> list[Absence]:
        return [each for room in rooms for each in self._tables.absences_of(self._tables.rooms[room])]

    def _room_names(self, rooms: Iterable[int]) -> str:
        return listed(self._tables.rooms[room].name for room in sorted(rooms))

    def _room_faults(self, choices: _Choices) -> Iterator[str]:
        if choices.rooms:
            return
        row, all_rooms = choices.row, self._tables.rooms
        where = self._cite_classes([row])
        if equipped := [room for room in all_rooms if not row.lacks_in(room)]:
            largest = max(equipped, key=lambda room: room.capacity)
            why = " for its share of the enrolment" if row.size_is_share else ""
            having = f" with {listed(row.needs)}" if row.needs else ""
            yield (
                f"{row.name} needs {row.size} seats{why} {where}, but no room{having} is large enough: the"
                f" largest, {largest.name}, has {largest.capacity} {self._tables.cite('rooms', [largest.row])}"
            )
            return
        features = dict.fromkeys(feature for room in all_rooms for feature in room.features)
        if absent := [need for need in row.needs if need not in features]:
            guess = nearest(absent[0], features)
            advice = f"; did you mean '{guess}'?" if guess else ""
            yield f"{row.name} needs {listed(absent)} {where}, but no room has that{advice}"
        else:
            yield f"{row.name} needs {listed(row.needs)} {where}, but no room has all of them"

    def _time_faults(self, choices: _Choices) -> Iterator[str]:
        row, calendar, tables = choices.row, self._calendar, self._tables
        where = self._cite_classes([row])
        meets = f"{row.name} meets {row.per_week} times on different days"
        if row.per_week == 1:
            meets = f"{row.name} needs a day with {row.minutes} free minutes"
        teaching_days = calendar.days_in(row.weeks).bit_count()
        if not calendar.starts(row.minutes):
            day = f"{calendar.day_end - calendar.day_start} {tables.cite_settings('day_start', 'day_end')}"
            yield f"{row.name} lasts {row.minutes} minutes {where}, but the day has only {day}"
        elif teaching_days < row.per_week:
            settings = ("days",) if teaching_days == calendar.days.bit_count() else ("days", "first_day")
            yield f"{meets} {where}, but the week has {teaching_days} {tables.cite_settings(*settings)}"
        elif choices.own_days.bit_count() < row.per_week:
            yield f"{meets}, but {self._too_few_own_days(row, choices.own_days)}"
        elif choices.rooms and choices.days.bit_count() < row.per_week:
            absences = self._cite_absences([*self._room_absences(choices.rooms), *tables.absences_of(row)])
            yield (
                f"{meets}, but a room that suits it ({self._room_names(choices.rooms)}) is open at one of its"
                f" times on {choices.days.bit_count() or 'none'} {absences}"
            )

    def _too_few_own_days(self, row: ClassRow, days: int) -> str:
        absences = self._tables.absences_of(row)
        owners = list(dict.fromkeys((absence.kind, absence.name) for absence in absences))
        kinds = [kind for kind, _ in owners]
        nouns = listed(kind + "s" * (kinds.count(kind) > 1) for kind in kinds)
        subject = f"its {nouns} are" if len(owners) > 1 else f"its {nouns} is"
        free_days = f"only {weekday_names(days)}" if days else "no day"
        return (
            f"{subject} free on {days.bit_count() or 'none'} {self._cite_absences(absences)}:"
            f" {free_days} would suit {listed(name for _, name in owners)}"
        )

    def _rule_faults(self, row: ClassRow) -> Iterator[str]:
        """Yield the hard limits that a class exceeds by itself."""
        for rule in self._tables.rules:
            if rule.penalty is not None or rule.type not in ("MaxDays", "MaxDayLoad"):
                continue
            meetings = len(set(row.meeting_ids).intersection(itertools.chain(*rule.meeting_ids)))
            limit = f"more than {rule.text} allows {self._tables.cite('rules', [rule.row])}"
            if rule.type == "MaxDays" and meetings > rule.parameters[0]:
                yield f"{row.name} meets on {meetings} day(s) {self._cite_classes([row])}, {limit}"
            elif rule.type == "MaxDayLoad" and meetings and slots_in(row.minutes) > rule.parameters[0]:
                yield f"{row.name} lasts {row.minutes} minutes {self._cite_classes([row])}, {limit}"

    def _shortage(
        self, classes: Sequence[_Choices], closures: Sequence[int]
    ) -> tuple[list[ClassRow], str, str] | None:
        """Test whether some classes fit into the hours of a lecturer, or of some rooms.

        Args:
            classes: The classes.
            closures: For each lecturer or room that they share, the slot mask of when it is closed.

        Returns:
            None if they may fit. Otherwise the classes of a week in which they do not, and in words the hours
                that they need and the hours that there are.
        """
        step = self._calendar.step_minutes
        patterns = {each.row.weeks for each in classes}
        # Weeks in which the same classes meet are tested once.
        weeks = {
            frozenset(pattern for pattern in patterns if pattern >> week & 1): week
            for week in reversed(set_bits(_union(patterns)))
        }
        for week in sorted(weeks.values()):
            meeting = [each for each in classes if each.row.weeks >> week & 1]
            rows = [each.row for each in meeting]
            needed = sum(row.per_week * -(-row.minutes // step) for row in rows)
            usable = _union(each.slots for each in meeting) & self._first_slots_of_steps
            available = sum((usable & ~closed).bit_count() for closed in closures)
            if needed > available:
                when = f"in week {week + 1}" if len(weeks) > 1 else "a week"
                rounded = f", in whole steps of {step} minutes" * any(row.minutes % step for row in rows)
                return rows, f"{needed * step / 60:g} hours {when}{rounded}", f"{available * step / 60:g}"
        return None

    def _overworked_lecturers(self, possible: Sequence[_Choices]) -> Iterator[Impossibility]:
        taught = defaultdict(list)
        for choices in possible:
            for lecturer in choices.row.lecturers:
                taught[lecturer].append(choices)
        for lecturer, classes in taught.items():
            # The lecturer's own absences are gone from the classes' times already.
            if shortage := self._shortage(classes, closures=[0]):
                rows, needed, available = shortage
                absences = [each for row in rows for each in self._tables.absences_of(row)]
                for each in classes:
                    if each.days != each.own_days or all(self._closed_slots[room] for room in each.rooms):
                        absences += self._room_absences(each.rooms)
                yield Impossibility(
                    f"{lecturer} teaches {needed} {self._cite_classes(rows)}, but has only {available} free"
                    f" hours for {listed(row.name for row in rows)} {self._cite_absences(absences)}",
                    frozenset(row.name for row in rows),
                )

    def _overbooked_rooms(self, possible: Sequence[_Choices]) -> Iterator[Impossibility]:
        """Test each set of rooms that suit some class against all classes that can use no others."""
        room_sets = dict.fromkeys(
            [*(each.rooms for each in possible), frozenset(range(len(self._closed_slots)))]
        )
        overbooked: list[frozenset[int]] = []
        for rooms in sorted(room_sets, key=len):
            if any(smaller <= rooms for smaller in overbooked):
                continue
            classes = [each for each in possible if each.rooms <= rooms]
            if shortage := self._shortage(classes, [self._closed_slots[room] for room in rooms]):
                overbooked.append(rooms)
                rows, needed, available = shortage
                own_absences = [each for row in rows for each in self._tables.absences_of(row)]
                room_rows = self._tables.cite("rooms", (self._tables.rooms[room].row for room in rooms))
                yield Impossibility(
                    f"{listed(row.name for row in rows)} need {needed} {self._cite_classes(rows)}, but the"
                    f" rooms that suit them, {self._room_names(rooms)} {room_rows}, have only {available} hours"
                    f" for them {self._cite_absences([*self._room_absences(rooms), *own_absences])}",
                    frozenset(row.name for row in rows),
                )

    def _overfilled_courses(self) -> Iterator[Impossibility]:
        for course, parts in parts_by_course(self._tables.classes).items():
            students = self._tables.headcounts.get(course, 0)
            for part in parts:
                if (seats := sum(row.size for row in part)) < students:
                    sizes = "sizes of {} add up to" if len(part) > 1 else "size of {} is"
                    yield Impossibility(
                        f"{course} has {students} students, but too few seats: the"
                        f" {sizes.format(listed(row.name for row in part))} {seats} {self._cite_classes(part)}",
                        course=course,
                    )
