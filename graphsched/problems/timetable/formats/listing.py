"""Gather what the files for people show of a timetable: titles, lecturers, dates, and whose classes to show.

A term that was read from a registrar's tables has a `catalogue` with its first day, titles, lecturers and
*cohorts*, which are named groups of students. `term.shown_for` is the value of `--for`. An `Assignment` is
one placed class, whose days and weeks are masks: strings with a 0 or 1 for each day or week.
"""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date, timedelta
from typing import NamedTuple

from graphsched.core.errors import InputError, unknown
from graphsched.problems.timetable.instance import Catalogue, Class, Term, Time, mask_of
from graphsched.problems.timetable.solution import Assignment, Timetable

FindReasons = Callable[[Term, Timetable], Mapping[str, str]]
"""Says why each unplaced class is unplaced, by its id."""


@dataclass(frozen=True, kw_only=True)
class ShownTimetable(Timetable):
    """A timetable on its way to a file, together with its instance."""

    term: Term = field(compare=False, repr=False)
    find_reasons: FindReasons = field(compare=False, repr=False)


class Audience(NamedTuple):
    """Whose classes a file is restricted to."""

    kind: str
    """"cohort", "student", "lecturer" or "room"."""
    name: str
    students: frozenset[str]
    """The id of the student, or those of the cohort's members."""


class Entry(NamedTuple):
    """One class, placed or not, with the names that people know it by."""

    id: str
    course: str
    title: str
    lecturers: tuple[str, ...]
    assignment: Assignment | None
    """Its time, with its length, and its room and students. It is None if the class is unplaced."""


@dataclass(frozen=True)
class Listing:
    """The content of a table, a page or a calendar."""

    timetable: Timetable
    term: Term | None
    """The instance, unless the timetable is written without it."""
    audience: Audience | None
    entries: tuple[Entry, ...]
    """The classes of the audience, or else all."""

    @property
    def catalogue(self) -> Catalogue | None:
        """The dates and names of a registrar's term."""
        return self.term.catalogue if self.term else None

    @property
    def slots(self) -> int:
        """The number of slots in a day."""
        return (self.term or self.timetable).slots

    @property
    def name(self) -> str:
        """The name of the term, and that of the audience."""
        name = (self.term or self.timetable).name
        return f"{name}: {self.audience.kind} {self.audience.name}" if self.audience else name

    @property
    def placed(self) -> list[tuple[Entry, Assignment]]:
        """The placed classes, each with its assignment."""
        return [(entry, entry.assignment) for entry in self.entries if entry.assignment]

    def unplaced(self) -> list[tuple[Entry, str]]:
        """Return the unplaced classes, each with its reason. Finding those tests all of their options."""
        entries = [entry for entry in self.entries if entry.assignment is None]
        reasons: Mapping[str, str] = {}
        if entries and isinstance(self.timetable, ShownTimetable):
            reasons = self.timetable.find_reasons(self.timetable.term, self.timetable)
        return [(entry, reasons.get(entry.id, "")) for entry in entries]


def shown_with(timetable: Timetable, term: Term, find_reasons: FindReasons) -> ShownTimetable:
    """Attach its instance to a timetable, for the writers."""
    values = {each.name: getattr(timetable, each.name) for each in fields(Timetable)}
    return ShownTimetable(**values, term=term, find_reasons=find_reasons)


def listing_of(timetable: Timetable) -> Listing:
    """Return what to show of a timetable. Without `shown_with`, that is only what it holds itself."""
    if not isinstance(timetable, ShownTimetable):
        placed = [Entry(each.id, each.course, "", (), each) for each in timetable.classes]
        unplaced = [Entry(class_id, "", "", (), None) for class_id in timetable.unplaced]
        return Listing(timetable, None, None, (*placed, *unplaced))
    term = timetable.term
    assignments = {assignment.id: assignment for assignment in timetable.classes}
    entries = [_entry(term, index, assignments.get(each.id)) for index, each in enumerate(term.classes)]
    if audience := audience_of(term):
        requests = (student.courses for student in term.students if student.id in audience.students)
        courses = {term.courses[course].id for requested in requests for course in requested}
        entries = [entry for entry in entries if _concerns(audience, entry, courses)]
    return Listing(timetable, term, audience, tuple(entries))


def audience_of(term: Term) -> Audience | None:
    """Return whom `--for` names, or None without it. A prefix, as in "room:101", settles a shared name.

    Raises:
        InputError: The name is unknown or shared, or is that of students who are ignored.
    """
    if term.shown_for is None:
        return None
    wanted = unicodedata.normalize("NFC", term.shown_for).strip()
    everyone = _audiences(term)
    kind, _, name = wanted.partition(":")
    found = _named(wanted, everyone) or _named(name.strip(), [each for each in everyone if each.kind == kind])
    if not found:
        names = dict.fromkeys(each.name for each in everyone)
        raise InputError(unknown("student, cohort, lecturer or room", wanted, names), None, "for")
    if len(found) > 1:
        choices = " or ".join(f"'{each.kind}:{each.name}'" for each in found)
        raise InputError(f"'{wanted}' has several meanings; write {choices}", None, "for")
    if found[0].students and term.ignore_students:
        raise InputError(f"with --ignore-students, {found[0].kind} '{wanted}' has no classes", None, "for")
    return found[0]


def date_of(catalogue: Catalogue, week: int, day: int) -> date | None:
    """Return the date of a day of a week, which both count from 0, or None if it is before the first day."""
    first_day = catalogue.first_day
    result = first_day + timedelta(weeks=week, days=day - first_day.weekday())
    return result if result >= first_day else None


def options_at(class_: Class, days: str, start: int) -> list[Time]:
    """Return a class's time options that have these days and this start, in any weeks."""
    wanted = mask_of(days), start
    return [time for time in class_.times if (time.days, time.start) == wanted]


def _entry(term: Term, index: int, assignment: Assignment | None) -> Entry:
    class_, catalogue = term.classes[index], term.catalogue
    if assignment:
        # A timetable that was read from a file has no lengths.
        options = options_at(class_, assignment.days, assignment.start)
        lengths = (time.length for time in options if time.weeks == mask_of(assignment.weeks))
        assignment = replace(assignment, length=next(lengths, assignment.length))
    title = catalogue.titles[index] if catalogue and catalogue.titles else ""
    lecturers = catalogue.lecturers[index] if catalogue else ()
    return Entry(class_.id, term.courses[class_.course].id, title, lecturers, assignment)


def _audiences(term: Term) -> list[Audience]:
    cohorts = term.catalogue.cohorts if term.catalogue else {}
    lecturers = (
        dict.fromkeys(name for names in term.catalogue.lecturers for name in names) if term.catalogue else {}
    )
    students = (student.id for student in term.students if student.id not in cohorts)
    return [
        *(Audience("cohort", name, frozenset(members)) for name, members in cohorts.items()),
        *(Audience("student", name, frozenset([name])) for name in students),
        *(Audience("lecturer", name, frozenset()) for name in lecturers),
        *(Audience("room", room.id, frozenset()) for room in term.rooms),
    ]


def _named(name: str, audiences: Iterable[Audience]) -> list[Audience]:
    """Return those that have exactly this name, or else those that have it in another case."""
    alike = [each for each in audiences if each.name.casefold() == name.casefold()]
    return [each for each in alike if each.name == name] or alike


def _concerns(audience: Audience, entry: Entry, requested_courses: set[str]) -> bool:
    """Say whether a class is the audience's. An unplaced one has no students, so its course decides."""
    if audience.kind == "lecturer":
        return audience.name in entry.lecturers
    if entry.assignment is None:
        return entry.course in requested_courses
    if audience.kind == "room":
        return entry.assignment.room == audience.name
    return not audience.students.isdisjoint(entry.assignment.students)
