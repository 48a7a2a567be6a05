"""Build the model of the ITC 2019 competition, a `Term`, from a registrar's tables.

Each *meeting* of a registrar's class becomes a class of the model. There a student takes one class of each
*subpart* of one *config* of a course, together with the *parent* of each. A part whose classes meet n times
thus becomes n subparts, and the first meeting of a class is the parent of its others.

Ids are the registrar's names, and a day always has 288 slots and a week seven days. So a timetable means the
same after the tables were edited.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from graphsched.core.errors import warn
from graphsched.io.limits import require_size
from graphsched.problems.timetable.explanations.impossible import impossibilities
from graphsched.problems.timetable.formats.registrar.class_options import OptionLister
from graphsched.problems.timetable.formats.registrar.distributions import distributions_of
from graphsched.problems.timetable.formats.registrar.reading import read_tables
from graphsched.problems.timetable.formats.registrar.sheets import FoundTables
from graphsched.problems.timetable.instance import (
    Catalogue,
    Class,
    Course,
    Room,
    Student,
    Term,
    Time,
    Weights,
    mask_text,
)
from graphsched.problems.timetable.solution import Timetable
from graphsched.problems.timetable.tables import (
    DAY_SLOTS,
    WEEKDAYS,
    ClassRow,
    Tables,
    parts_by_course,
    slots_in,
)

_WEIGHTS = Weights(time=1, room=1, distribution=10, student=30)
"""A rule of penalty 1 outweighs any waste of seats, and a student's clash outweighs a time to avoid."""
_MAX_WARNINGS = 20


def read_registrar_term(found: FoundTables, path: Path) -> Term:
    """Read a term from its tables, and warn of what is plainly impossible in it.

    Raises:
        InputError: A cell is invalid, or the term is too large.
    """
    tables = read_tables(found, default_name=path.resolve().name.split(".")[0] or "term")
    require_supported_size(len(tables.meetings), len(tables.rooms), bool(tables.headcounts), path)
    term = _build_term(tables)
    findings = impossibilities(term)
    for finding in findings[:_MAX_WARNINGS]:
        warn(f"{path}: impossible: {finding.text}")
    if len(findings) > _MAX_WARNINGS:
        warn(f"{path}: and {len(findings) - _MAX_WARNINGS} more impossible demands")
    return term


def require_supported_size(class_count: int, room_count: int, has_students: bool, path: Path) -> None:
    """Refuse an instance for which the solvers' tables of pairs would be too large."""
    require_size(class_count, room_count, ("classes", "rooms"), path)
    require_size(room_count, room_count, ("rooms", "rooms"), path)
    require_size(class_count, class_count * has_students, ("classes", "classes with students"), path)


def _build_term(tables: Tables) -> Term:
    calendar = tables.calendar
    meeting_ids = (meeting for row in tables.classes for meeting in row.meeting_ids)
    class_indices = {meeting: index for index, meeting in enumerate(meeting_ids)}
    courses = tuple(
        Course(name, _configs(parts, class_indices))
        for name, parts in parts_by_course(tables.classes).items()
    )
    course_indices = {course.id: index for index, course in enumerate(courses)}
    cohorts = {
        name: tuple(f"{name}/{number}" for number in range(1, size + 1))
        for name, counts in tables.enrolments.items()
        if (size := max(counts.values())) > 1
    }
    return Term(
        name=calendar.name,
        days=len(WEEKDAYS),
        weeks=calendar.weeks,
        slots=DAY_SLOTS,
        weights=_WEIGHTS,
        rooms=tuple(_rooms(tables)),
        travel=_travel_slots(tables),
        classes=tuple(_classes(tables, class_indices, course_indices)),
        courses=courses,
        distributions=tuple(distributions_of(tables, class_indices)),
        students=tuple(_students(tables, cohorts, course_indices)),
        catalogue=Catalogue(
            first_day=calendar.first_day,
            timezone=calendar.timezone,
            titles=tuple(row.title for row in tables.meetings),
            lecturers=tuple(row.lecturers for row in tables.meetings),
            cohorts=cohorts,
            tables=tables,
        ),
    )


def _rooms(tables: Tables) -> Iterator[Room]:
    all_weeks = (1 << tables.calendar.weeks) - 1
    for room in tables.rooms:
        closed = (Time(each.days, each.start, each.length, all_weeks) for each in tables.absences_of(room))
        yield Room(room.name, room.capacity, tuple(closed))


def _travel_slots(tables: Tables) -> dict[tuple[int | None, int | None], int]:
    pairs = itertools.permutations(enumerate(tables.rooms), 2)
    return {
        (index, other_index): slots_in(journey.minutes)
        for (index, room), (other_index, other) in pairs
        if (journey := tables.journeys.get((room.building, other.building))) and journey.minutes
    }


def _classes(
    tables: Tables, class_indices: Mapping[str, int], course_indices: Mapping[str, int]
) -> Iterator[Class]:
    lister = OptionLister(tables)
    for row in tables.classes:
        times, rooms = lister.options(row)
        first = row.meeting_ids[0]
        for meeting in row.meeting_ids:
            parent = None if meeting == first else class_indices[first]
            # Every room option has `size` seats, so with that limit no room is overfilled.
            yield Class(meeting, course_indices[row.course], row.size, parent, times, rooms)


def _configs(
    parts: Sequence[Sequence[ClassRow]], class_indices: Mapping[str, int]
) -> tuple[tuple[tuple[int, ...], ...], ...]:
    """Return a course's configs. It has one, unless the alternatives of a part differ in `per_week`."""

    def subparts(alternatives: Sequence[ClassRow]) -> list[tuple[int, ...]]:
        by_number = zip(*(row.meeting_ids for row in alternatives), strict=True)
        return [tuple(class_indices[meeting] for meeting in meetings) for meetings in by_number]

    ways_by_part = [
        [
            subparts([row for row in part if row.per_week == per_week])
            for per_week in sorted({row.per_week for row in part})
        ]
        for part in parts
    ]
    return tuple(tuple(itertools.chain(*ways)) for ways in itertools.product(*ways_by_part))


def _students(
    tables: Tables, cohorts: Mapping[str, Sequence[str]], course_indices: Mapping[str, int]
) -> Iterator[Student]:
    """Yield each student. If only some of a cohort take a course, those are its first members."""
    for name, counts in tables.enrolments.items():
        for number, student_id in enumerate(cohorts.get(name, (name,))):
            courses = tuple(course_indices[course] for course, count in counts.items() if number < count)
            if courses:
                yield Student(student_id, courses)


def carried_over(timetable: Timetable, term: Term) -> Timetable:
    """Fit an earlier timetable to edited tables, in what the tables decide and a timetable only repeats.

    Each class gets the weeks that its row now gives. One whose `per_week` has gone from 1 to more, or back,
    keeps the place of its first meeting. For a term that is not from tables, nothing changes.
    """
    if term.tables is None:
        return timetable
    rows = {meeting: row for row in term.tables.classes for meeting in row.meeting_ids}
    present = {assignment.id for assignment in timetable.classes}
    new_ids = {
        (row.name if row.per_week > 1 else f"{row.name}/1"): row.meeting_ids[0]
        for row in term.tables.classes
        if row.meeting_ids[0] not in present
    }
    assignments = []
    for assignment in timetable.classes:
        meeting = assignment.id if assignment.id in rows else new_ids.get(assignment.id)
        if meeting:
            assignment = replace(assignment, id=meeting, weeks=mask_text(rows[meeting].weeks, term.weeks))
        assignments.append(assignment)
    return replace(timetable, classes=tuple(assignments))
