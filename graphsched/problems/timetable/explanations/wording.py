"""The words of the checker's messages: the competition's for an XML file, and a registrar's for tables.

Nothing here decides whether a rule is broken. Classes and rooms are given by their index in the `Term`. A
`Meeting` is a time with a room index, and an `Assignment` is what a timetable says of one class, with its days
and weeks as strings of zeros and ones. A *distribution* is a constraint on a list of classes. In tables, an
*absence* is a row of `unavailable`, and a *slot mask* has a bit for each five minutes of a week.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from graphsched.core.errors import nearest, unknown
from graphsched.problems.timetable.explanations.impossible import impossibilities
from graphsched.problems.timetable.instance import Distribution, Term, Time, mask_of, mask_text
from graphsched.problems.timetable.rules import Meeting, overlap
from graphsched.problems.timetable.solution import Assignment
from graphsched.problems.timetable.tables import (
    DAY_SLOTS,
    SLOT_MINUTES,
    WEEKDAYS,
    ClassRow,
    Tables,
    listed,
    number_ranges,
    set_bits,
    slot_mask,
    slots_in,
    time_of_day,
    weekday_names,
)

BadEnrolment = tuple[str, int, Set[int]]
"""A student's id, a requested course, and the student's classes in it, which do not make up the course."""


def wording_of(term: Term) -> "Wording":
    """Return the wording that suits the file that a term was read from."""
    return Wording(term) if term.tables is None else _RegistrarWording(term, term.tables)


class Wording:
    """The competition's words, with the lines of an XML file. Each method returns a message or a phrase."""

    def __init__(self, term: Term) -> None:
        self._term = term

    def _ids(self, classes: Iterable[int]) -> list[str]:
        return [self._term.classes[index].id for index in classes]

    def unknown_class(self, class_id: str) -> str:
        """The timetable has a class that the term lacks."""
        return f"class {class_id} is not in the instance"

    def wrong_time(self, index: int, assignment: Assignment) -> str:
        """A class is at a time that is not one of its options."""
        return (
            f"class {assignment.id} has no option with days {assignment.days}, start {assignment.start}"
            f" and weeks {assignment.weeks}"
        )

    def wrong_room(self, index: int, room_id: str) -> str:
        """A class is in a room that is not one of its options."""
        return f"class {self._term.classes[index].id} may not use room {room_id}"

    def closed_room(self, index: int, room: int, time: Time) -> str:
        """A class is in a room while that is unavailable."""
        class_id, room_id = self._term.classes[index].id, self._term.rooms[room].id
        return f"class {class_id} is in room {room_id} when that is unavailable"

    def shared_room(self, room: int, times: Mapping[int, Time]) -> str:
        """Two classes are in one room at once."""
        return f"classes {' and '.join(self._ids(times))} overlap in room {self._term.rooms[room].id}"

    def breach(self, distribution: Distribution, meetings: Mapping[int, Meeting]) -> str:
        """Some classes break a hard distribution."""
        return f"classes {', '.join(self._ids(meetings))} break {self.distribution(distribution)}"

    def over_limit(self, index: int, enrolled: int) -> str:
        """A class has too many students."""
        class_ = self._term.classes[index]
        return f"class {class_.id} has {enrolled} students, above its limit of {class_.limit}"

    def bad_enrolments(self, enrolments: Sequence[BadEnrolment]) -> Iterator[str]:
        """Students lack classes of their courses, or have classes that do not go together."""
        for student_id, course, attended in enrolments:
            yield (
                f"student {student_id}, course {self._term.courses[course].id}: needs one class of each subpart"
                f" of a config, and their parents, but has {', '.join(self._ids(sorted(attended))) or 'none'}"
            )

    def distribution(self, distribution: Distribution) -> str:
        """Name a distribution. Its `name` is its type with its parameters, and its `line` is 0 if unknown."""
        return f"{distribution.name} (line {distribution.line})" if distribution.line else distribution.name

    def room_calendar(self, index: int) -> str:
        """Name the unavailable times of a class's rooms."""
        return "a room's calendar"

    def options(self, index: int) -> str:
        """Count a class's options, each of which is a time with a room."""
        class_ = self._term.classes[index]
        return f"{len(class_.times) * len(class_.rooms)} options"

    def place(self, meeting: Meeting) -> str:
        """Say when and where a class meets."""
        time, term = meeting.time, self._term
        room = "" if meeting.room is None else f" in room {term.rooms[meeting.room].id}"
        return f"days {mask_text(time.days, term.days)}, start {time.start}{room}"


def _when(days: int, start: int, length: int) -> str:
    clock_times = (time_of_day(SLOT_MINUTES * slot) for slot in (start, start + length))
    return f"{weekday_names(days)} {'-'.join(clock_times)}"


class _RegistrarWording(Wording):
    """Names, sheets and rows."""

    def __init__(self, term: Term, tables: Tables) -> None:
        super().__init__(term)
        self._tables = tables
        self._rules = {rule.row: rule for rule in tables.rules}

    def _cite_classes(self, classes: Iterable[int]) -> str:
        return self._tables.cite("classes", (self._tables.meetings[index].row for index in classes))

    def unknown_class(self, class_id: str) -> str:
        guess = nearest(class_id, (each.id for each in self._term.classes))
        advice = f"; did you mean '{guess}'?" if guess else ""
        return f"class {class_id} is not in the table {self._tables.sheet_names['classes']}{advice}"

    def wrong_time(self, index: int, assignment: Assignment) -> str:
        masks = assignment.days, assignment.weeks
        is_a_time = len(assignment.days) == len(WEEKDAYS) and 0 <= assignment.start < DAY_SLOTS
        if not is_a_time or not all("1" in mask and not mask.strip("01") for mask in masks):
            return super().wrong_time(index, assignment)
        row, days = self._tables.meetings[index], mask_of(assignment.days)
        causes = [*self._calendar_faults(row, days, assignment.start)]
        slots = slot_mask(days, assignment.start, slots_in(row.minutes))
        absent = defaultdict(list)
        for absence in self._tables.absences_of(row):
            if absence.slots & slots:
                absent[f"its {absence.kind} {absence.name}"].append(absence.row)
        causes += [
            f"{who} is unavailable then {self._tables.cite('unavailable', rows)}"
            for who, rows in absent.items()
        ]
        if mask_of(assignment.weeks) != row.weeks:
            stated, right = ([week + 1 for week in set_bits(each)] for each in (mask_of(masks[1]), row.weeks))
            where = self._cite_classes([index])
            causes.append(f"its weeks are {number_ranges(right)} {where}, not {number_ranges(stated)}")
        elif len(assignment.weeks) != self._term.weeks:
            where = self._tables.cite_settings("weeks")
            causes.append(f"the term has {self._term.weeks} weeks {where}, not {len(assignment.weeks)}")
        if not causes:
            return super().wrong_time(index, assignment)
        when = _when(days, assignment.start, slots_in(row.minutes))
        return f"class {assignment.id} is on {when}, but {', and '.join(causes)}"

    def _calendar_faults(self, row: ClassRow, days: int, start: int) -> Iterator[str]:
        calendar, cite = self._tables.calendar, self._tables.cite_settings
        if days.bit_count() > 1:
            yield "a meeting has one day of the week"
        if days & ~calendar.days:
            yield f"the teaching days are {weekday_names(calendar.days)} {cite('days')}"
        elif days & ~calendar.days_in(row.weeks):
            yield f"in its only week that is before the first day {cite('first_day')}"
        opens = time_of_day(calendar.day_start)
        if not calendar.day_start <= SLOT_MINUTES * start <= calendar.day_end - row.minutes:
            yield f"the day runs from {opens} to {time_of_day(calendar.day_end)} {cite('day_start', 'day_end')}"
        elif start not in calendar.starts(row.minutes):
            where = cite("day_start", "step_minutes")
            yield f"classes begin every {calendar.step_minutes} minutes from {opens} {where}"

    def wrong_room(self, index: int, room_id: str) -> str:
        subject, row = super().wrong_room(index, room_id), self._tables.meetings[index]
        rooms = {room.name: room for room in self._tables.rooms}
        if room_id not in rooms:
            return f"{subject}: {unknown('room', room_id, rooms)}"
        room, needs, has = rooms[room_id], [], []
        if room.capacity < row.size:
            needs, has = [f"{row.size} seats"], [f"is too small, with {room.capacity} seats"]
        if lacking := row.lacks_in(room):
            needs, has = needs + lacking, [*has, f"lacks {listed(lacking)}"]
        return (
            f"{subject}: it needs {listed(needs)} {self._cite_classes([index])}, but the room"
            f" {', and '.join(has)} {self._tables.cite('rooms', [room.row])}"
        )

    def closed_room(self, index: int, room: int, time: Time) -> str:
        slots = slot_mask(*time[:3])
        rows = [each.row for each in self._tables.absences_of(self._tables.rooms[room]) if each.slots & slots]
        where = self._tables.cite("unavailable", rows)
        return f"{super().closed_room(index, room, time)}, on {_when(*time[:3])} {where}"

    def shared_room(self, room: int, times: Mapping[int, Time]) -> str:
        whens = " and ".join(dict.fromkeys(_when(*time[:3]) for time in times.values()))
        return f"{super().shared_room(room, times)}, on {whens}"

    def breach(self, distribution: Distribution, meetings: Mapping[int, Meeting]) -> str:
        ids = self._ids(meetings)
        places = listed(
            f"{name} on {self.place(each)}" for name, each in zip(ids, meetings.values(), strict=True)
        )
        if distribution.line:
            return f"{self.distribution(distribution)} is broken by {places}"
        where = self._cite_classes(meetings)
        if distribution.lecturer is None:
            return f"the meetings of a class are on different days {where}, but not {places}"
        first, second = meetings.values()
        if first.room is None or second.room is None or overlap(first.time, second.time):
            return f"lecturer {distribution.lecturer} is in two places at once: {places} {where}"
        origin, destination = (self._tables.rooms[room].building for room in (first.room, second.room))
        journey = self._tables.journeys[origin, destination]
        return (
            f"lecturer {distribution.lecturer} needs {journey.minutes} minutes to travel between {origin} and"
            f" {destination} {self._tables.cite('travel', [journey.row])}, but teaches {places}"
        )

    def over_limit(self, index: int, enrolled: int) -> str:
        row = self._tables.meetings[index]
        source = "its share of the enrolment" if row.size_is_share else "its size"
        return f"{super().over_limit(index, enrolled)}, which is {source} {self._cite_classes([index])}"

    def bad_enrolments(self, enrolments: Sequence[BadEnrolment]) -> Iterator[str]:
        """Give one message for all students who have the same fault, since a cohort may have hundreds."""
        students = defaultdict(list)
        for student_id, course, attended in enrolments:
            students[course, tuple(sorted(attended))].append(student_id)
        seat_shortages = {finding.course: finding.text for finding in impossibilities(self._term)}
        for (course, classes), student_ids in students.items():
            name = self._term.courses[course].id
            subject = (
                f"students {listed(student_ids)} have" if student_ids[1:] else f"student {student_ids[0]} has"
            )
            if not classes and name in seat_shortages:
                yield f"{seat_shortages[name]}; {subject} no place in it"
            else:
                where = self._tables.cite(
                    "classes", (row.row for row in self._tables.classes if row.course == name)
                )
                yield (
                    f"{name} takes one class of each part, with all its meetings {where}, but {subject}"
                    f" {listed(self._ids(classes)) or 'none'}"
                )

    def distribution(self, distribution: Distribution) -> str:
        if distribution.line:
            return f"the rule {self._rules[distribution.line].text} {self._tables.cite('rules', [distribution.line])}"
        if distribution.lecturer is not None:
            return f"the other teaching of {distribution.lecturer}"
        return "meeting on different days"

    def room_calendar(self, index: int) -> str:
        rooms = (self._tables.rooms[room] for room in self._term.classes[index].rooms if room is not None)
        rows = [absence.row for room in rooms for absence in self._tables.absences_of(room)]
        return f"a closed room {self._tables.cite('unavailable', rows)}"

    def options(self, index: int) -> str:
        class_, tables = self._term.classes[index], self._tables
        absences = tables.absences_of(tables.meetings[index])
        times = f"{len(class_.times)} time(s)"
        if absences:
            where = tables.cite("unavailable", (absence.row for absence in absences))
            times += f" that suit {listed(absence.name for absence in absences)} {where}"
        rooms = listed(tables.rooms[room].name for room in class_.rooms if room is not None)
        return f"{super().options(index)} {self._cite_classes([index])}, which are {times} in {rooms}"

    def place(self, meeting: Meeting) -> str:
        room = "" if meeting.room is None else f" in {self._term.rooms[meeting.room].id}"
        return f"{_when(*meeting.time[:3])}{room}"
