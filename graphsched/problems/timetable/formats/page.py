"""Show a timetable as one self-contained HTML page, with weekly grids by room, course, lecturer and student.

The page holds each class once, as JSON, and its script draws the grids that are asked for. It thus stays
small with many thousands of students. This module gathers that data. The markup, the style and the script
are in `templates/`.

A `Listing` has the classes to show as its `entries`, and an `audience` if they are one person's or room's. An
`Assignment` is one placed class. Its `start` and `length` are in slots, the equal parts of a day, and its
`days` and `weeks` have a "0" or "1" for each day or week. A *cohort* is a named group of students.
"""

import math
import re
import zlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from graphsched.io.html import render
from graphsched.problems.timetable.formats.labels import (
    clock_time,
    day_name,
    day_names,
    minute_of,
    week_ranges,
)
from graphsched.problems.timetable.formats.listing import Entry, Listing, date_of

_VIEWS = {
    "room": "rooms",
    "course": "courses",
    "lecturer": "lecturers",
    "cohort": "students",
    "student": "students",
}
"""The view that shows each kind of grid."""
_WORKING_DAYS = 5
"""The days that are shown even if no class meets on them."""

Grids = Mapping[str, list[int]]
"""The classes of each grid of one kind, by its name. A class is its index among the listing's entries."""


def render_page(listing: Listing) -> str:
    """Return the HTML of a timetable's page."""
    unplaced = listing.unplaced()
    classes = [_class_data(entry, listing.slots) for entry in listing.entries]
    grids = {kind: of_kind for kind, of_kind in _grids(listing).items() if of_kind}
    week = _week_data(listing, classes)
    data = {
        **week,
        "classes": classes,
        "kinds": [
            {"kind": kind, "view": _VIEWS[kind], "grids": sorted(of_kind.items(), key=_natural_order)}
            for kind, of_kind in grids.items()
        ],
    }
    return render(  # Fills in the template of this name, from this package's `templates/`.
        "graphsched.problems.timetable.formats",
        "page.html",
        name=listing.name,
        catalogue=listing.catalogue,
        placed=[each for each in classes if "hours" in each],
        unplaced=unplaced,
        views=dict.fromkeys(_VIEWS[kind] for kind in grids),
        dates=week["dates"],
        data=data,
    )


def _class_data(entry: Entry, slots_per_day: int) -> dict[str, Any]:
    """Return what the page says of a class. An unplaced one has only its names."""
    names = {"id": entry.id, "course": entry.course, "title": entry.title, "lecturers": entry.lecturers}
    if (assignment := entry.assignment) is None:
        return names
    start, end = assignment.start, assignment.start + assignment.length
    return {
        **names,
        "room": assignment.room,
        "size": len(assignment.students),
        "days": assignment.days,
        "dayNames": day_names(assignment.days),
        "weeks": assignment.weeks,
        "weekRanges": week_ranges(assignment.weeks),
        "hours": f"{clock_time(start, slots_per_day)}\u2013{clock_time(end, slots_per_day)}",
        "startMinute": minute_of(start, slots_per_day),
        # A class whose length is unknown or negative still gets a box.
        "endMinute": max(minute_of(max(end, start + 1), slots_per_day), minute_of(start, slots_per_day) + 1),
        "hue": zlib.crc32(entry.course.encode()) % 360,
    }


def _week_data(listing: Listing, classes: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the days and whole hours that every grid shows, which are those in use, and their dates."""
    placed = [each for each in classes if "hours" in each]
    days_per_week, week_count = (len(placed[0]["days"]), len(placed[0]["weeks"])) if placed else (0, 0)
    last_day_used = max((each["days"].rfind("1") for each in placed), default=-1)
    days = range(max(min(_WORKING_DAYS, days_per_week), last_day_used + 1))
    starts, ends = ([each[edge] for each in placed] for edge in ("startMinute", "endMinute"))

    def date_label(week: int, day: int) -> str | None:
        """It is empty in a term without dates, and None before the first day."""
        if listing.catalogue is None:
            return ""
        date = date_of(listing.catalogue, week, day)
        return f"{date.day} {date:%b}" if date else None

    return {
        "days": [day_name(day, days_per_week) for day in days],
        "dates": [[date_label(week, day) for day in days] for week in range(week_count)],
        "firstHour": min(starts, default=0) // 60,
        "lastHour": math.ceil(max(ends, default=0) / 60),
        "columnMinutes": math.gcd(60, *starts, *ends),
    }


def _grids(listing: Listing) -> dict[str, Grids]:
    """Return the grids of each kind. A page for one audience has only theirs, and names no other student."""
    if listing.audience:
        return {listing.audience.kind: {listing.audience.name: list(range(len(listing.entries)))}}
    grids: dict[str, dict[str, list[int]]] = {kind: defaultdict(list) for kind in _VIEWS}
    if term := listing.term:  # A search should also find those that have no classes.
        grids["room"].update((room.id, []) for room in term.rooms)
        grids["student"].update((student.id, []) for student in term.students if not term.ignore_students)
    for index, entry in enumerate(listing.entries):
        if entry.course:
            grids["course"][entry.course].append(index)
        for lecturer in entry.lecturers:
            grids["lecturer"][lecturer].append(index)
        if entry.assignment:
            grids["room"][entry.assignment.room or ""].append(index)
            for student in entry.assignment.students:
                grids["student"][student].append(index)
    if listing.catalogue and grids["student"]:
        for cohort, members in listing.catalogue.cohorts.items():
            grids["cohort"][cohort] = sorted({index for each in members for index in grids["student"][each]})
    return dict(grids)


def _natural_order(grid: tuple[str, list[int]]) -> tuple[bool, str]:
    """Sort "9" before "10", and the grid of the classes without a room last."""
    name, _ = grid
    return not name, re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold())
