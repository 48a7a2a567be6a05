"""Write a timetable as an iCalendar file (RFC 5545), with one weekly event for each class.

A `Listing` has the classes to show, and the `catalogue` with the term's first day and time zone. An
`Assignment` is one placed class. Its start and length are in slots, and `marked` gives the days or weeks of
one of its masks, counted from 0.
"""

import uuid
from datetime import UTC, date, datetime, time, timedelta
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from graphsched.core.errors import printable, warn
from graphsched.problems.timetable.formats.labels import marked, minute_of
from graphsched.problems.timetable.formats.listing import Entry, Listing, date_of
from graphsched.problems.timetable.instance import Catalogue
from graphsched.problems.timetable.solution import Assignment

if TYPE_CHECKING:
    import icalendar

_DAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_UID_NAMESPACE = uuid.UUID("8c1d5a0e-6f0b-4c53-9d3e-2b7a41f6c9d4")
"""It must never change, or calendars would show every class twice after their next import."""
_SEQUENCE_EPOCH = datetime(2025, 1, 1, tzinfo=UTC)
_ZONE_MARGIN = timedelta(days=366)
"""The zone's rules are given from this long before the term to this long after it."""


def format_calendar(listing: Listing) -> bytes:
    """Return the calendar of a term that has dates."""
    import icalendar

    assert listing.term and listing.catalogue
    catalogue = listing.catalogue
    calendar = icalendar.Calendar()
    calendar.add("prodid", "-//graphsched//timetable//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", printable(listing.name))
    now = datetime.now(UTC).replace(microsecond=0)
    for entry, assignment in listing.placed:
        if dates := _dates(catalogue, assignment):
            event = icalendar.Event()
            _add_identity(event, entry, catalogue, now)
            _add_times(event, assignment, dates, catalogue, listing.slots)
            _add_texts(event, entry, assignment, listing)
            calendar.add_component(event)
    if not calendar.subcomponents:
        warn(f"the calendar of {listing.name} has no meetings")
    last_day = catalogue.first_day + timedelta(weeks=listing.term.weeks)
    calendar.add_missing_timezones(catalogue.first_day - _ZONE_MARGIN, last_day + _ZONE_MARGIN)
    return calendar.to_ical()


def _dates(catalogue: Catalogue, assignment: Assignment) -> list[date]:
    days, weeks = marked(assignment.days), marked(assignment.weeks)
    return sorted(filter(None, (date_of(catalogue, week, day) for week in weeks for day in days)))


def _add_identity(event: "icalendar.Event", entry: Entry, catalogue: Catalogue, now: datetime) -> None:
    """Let a later file replace this event, wherever the class has moved, but not next term's file.

    A calendar program keeps the event with the higher sequence number. We do not know the earlier files, so
    the number counts minutes.
    """
    year, week, _ = catalogue.first_day.isocalendar()
    event.add("uid", str(uuid.uuid5(_UID_NAMESPACE, f"{year}\n{week}\n{entry.course}\n{entry.id}")))
    event.add("dtstamp", now)
    event.add("sequence", max((now - _SEQUENCE_EPOCH) // timedelta(minutes=1), 0))


def _add_times(
    event: "icalendar.Event", assignment: Assignment, dates: list[date], catalogue: Catalogue, slots: int
) -> None:
    """Add the first meeting and the recurrence. They are in local time, which a clock change leaves alone."""
    midnight = time(tzinfo=ZoneInfo(catalogue.timezone) if catalogue.timezone else None)

    def moment(day: date, slot: int) -> datetime:
        return datetime.combine(day, midnight) + timedelta(minutes=minute_of(slot, slots))

    first, last = dates[0], dates[-1]
    event.add("dtstart", moment(first, assignment.start))
    event.add("dtend", moment(first, assignment.start + assignment.length))
    if first == last:
        return
    weekdays = sorted(marked(assignment.days))
    span = (first + timedelta(days=offset) for offset in range((last - first).days + 1))
    recurring = [day for day in span if day.weekday() in weekdays]
    # The count includes the dates that are then left out.
    event.add(
        "rrule", {"freq": "weekly", "byday": [_DAY_CODES[day] for day in weekdays], "count": len(recurring)}
    )
    for day in sorted(set(recurring) - set(dates)):
        event.add("exdate", moment(day, assignment.start))


def _add_texts(event: "icalendar.Event", entry: Entry, assignment: Assignment, listing: Listing) -> None:
    """Add the names. The format allows no control characters, which `printable` spells out."""
    lines = [f"Class: {entry.id}", f"Course: {entry.course}"]
    if entry.lecturers:
        lines.append(f"Lecturer: {'; '.join(entry.lecturers)}")
    members = listing.audience.students if listing.audience else frozenset()
    if (attending := len(members.intersection(assignment.students))) < len(members):
        lines.append(f"For {attending} of the cohort's {len(members)} students")
    event.add("summary", printable(f"{entry.title} ({entry.id})" if entry.title else entry.id))
    event.add("description", "\n".join(map(printable, lines)))
    if assignment.room:
        event.add("location", printable(assignment.room))
