"""Read and write timetables. This module chooses the format, and has the ITC 2019 solution XML itself.

XML and tables (CSV or a workbook) can be read back. The HTML page and the calendar are only for people.

An `Assignment` is one placed class. Its days and weeks are *masks*: strings with a 0 or 1 for each day or
week. Its start is a slot of the day. An XML element's `text`, `integer` and `mask` read a required attribute,
and `children_among` refuses children with other tags. `write_atomic` never leaves a half-written file.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from graphsched.core.errors import InputError, warn
from graphsched.io.atomic import write_atomic
from graphsched.io.tables import restore_names
from graphsched.io.text import read_text
from graphsched.io.xml import parse_xml
from graphsched.problems.timetable.formats.calendars import format_calendar
from graphsched.problems.timetable.formats.listing import ShownTimetable, audience_of, listing_of
from graphsched.problems.timetable.formats.page import render_page
from graphsched.problems.timetable.formats.table_fitting import fit_rows
from graphsched.problems.timetable.formats.table_reader import parse_timetable
from graphsched.problems.timetable.formats.table_writer import format_table, format_workbook
from graphsched.problems.timetable.formats.xml_output import add_element, write_xml
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.solution import Assignment, Timetable

_FOR_PEOPLE = {".html": render_page, ".htm": render_page, ".ics": format_calendar}
_FORMATTERS = {".csv": format_table, ".xlsx": format_workbook, **_FOR_PEOPLE}
_XML_SUFFIXES = (".xml", ".gz", "")
_OTHER_FORMATS = (".xls", ".xlsm", ".xlsb", ".ods", ".tsv", ".ical", ".vcs", ".pdf", ".doc", ".docx", ".odt")
"""Endings that promise a format which we do not write. XML under such a name would be of no use."""
_CHOICES = ".xlsx, .csv, .html, .ics or .xml"


def read_timetable(path: Path) -> Timetable:
    """Read a timetable from XML, CSV or a workbook. The format is recognised by the file's content.

    Pass it through `fit_to_term`, since only the instance settles what a table's clock times mean.

    Raises:
        InputError: The file is not a valid timetable, or is an HTML page or a calendar.
    """
    text = read_text(path)
    opening = text.lstrip()[:20].lower()
    for signature, kind in (("<!doctype html", "page"), ("begin:vcalendar", "calendar")):
        if opening.startswith(signature):
            advice = "write the timetable as .xlsx, .csv or .xml to check it"
            raise InputError(f"is a {kind} for people; {advice}", path)
    return _parse_solution_xml(text, path) if opening.startswith("<") else parse_timetable(text, path)


def fit_to_term(timetable: Timetable, term: Term, faults: list[str] | None = None) -> Timetable:
    """Return a timetable in a term's own ids, masks and slots.

    Args:
        timetable: The timetable, as it was read.
        term: The instance.
        faults: Gets a message for each row of a table that no `Assignment` can express, such as one with a
            time between two slots. Without this list, the messages are warnings.

    Raises:
        InputError: A table leaves out weeks that the term does not settle.
    """
    named = with_known_names(timetable, term)
    if timetable.table is None:
        return named
    rows = [timetable.table.rows.get(assignment) for assignment in timetable.classes]
    classes, messages = fit_rows(named.classes, rows, timetable.table, term)
    for message in messages:
        (warn if faults is None else faults.append)(message)
    return replace(named, classes=classes, slots=term.slots, table=None)


def with_known_names(timetable: Timetable, term: Term) -> Timetable:
    """Return the timetable with the ids that a spreadsheet has changed, as 007 to 7, spelt as in the term."""
    classes = timetable.classes

    def restored(ids: list[str], known: Iterable[str], kind: str) -> dict[str, str]:
        return dict(
            zip(ids, restore_names(ids, dict.fromkeys(known), kind, once=kind == "class"), strict=True)
        )

    class_ids = restored([row.id for row in classes], (class_.id for class_ in term.classes), "class")
    rooms = restored([row.room for row in classes if row.room], (room.id for room in term.rooms), "room")
    enrolled = [student for row in classes for student in row.students]
    students = restored(enrolled, (student.id for student in term.students), "student")
    renamed = (
        replace(
            row,
            id=class_ids[row.id],
            room=row.room and rooms[row.room],
            students=tuple(students[student] for student in row.students),
        )
        for row in classes
    )
    return replace(timetable, classes=tuple(renamed))


def require_writable(term: Term, path: Path | None) -> None:
    """Make sure, before any work, that a term's timetable can be written to a path, or to none.

    Raises:
        InputError: The ending names a format that we lack, the term has no dates for a calendar, or `--for`
            names nobody or does not suit the format.
    """
    if path is None:
        if term.shown_for is not None:
            raise InputError("chooses what --out shows, so give that too, as .ics or .html", None, "for")
        return
    suffix = path.suffix.lower()
    if suffix not in (*_FORMATTERS, *_XML_SUFFIXES):
        is_misspelt = any(sorted(suffix) == sorted(known) for known in _FORMATTERS)
        if is_misspelt or suffix in _OTHER_FORMATS:
            raise InputError(f"a timetable cannot be written as {suffix}; use {_CHOICES}", path)
        warn(f"{path}: the ending {suffix} is none of {_CHOICES}, so the timetable is written as ITC XML")
    _require_content(term, path)


def write_timetable(timetable: Timetable, path: Path) -> None:
    """Write a timetable in the format that the path's ending names, and otherwise as XML.

    Raises:
        InputError: The file cannot be written, or the term lacks what the format needs.
    """
    _require_content(timetable.term if isinstance(timetable, ShownTimetable) else None, path)
    if formatter := _FORMATTERS.get(path.suffix.lower()):
        write_atomic(path, formatter(listing_of(timetable)))
    else:
        write_xml(_build_solution_xml(timetable), path)


def _require_content(term: Term | None, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix == ".ics" and not (term and term.catalogue):
        cause = "a calendar needs dates, which only a term in a registrar's tables has (its first_day)"
        raise InputError(f"{cause}; write .html, .xlsx or .csv", path)
    # `check` and `--initial` would take a part of a timetable for one with most classes unplaced.
    if term and audience_of(term) and suffix not in _FOR_PEOPLE:
        raise InputError("always holds the whole timetable; --for restricts only .ics and .html", path)


def _parse_solution_xml(text: str, path: Path) -> Timetable:
    """Parse a solution file, or an instance file that contains its <solution>."""
    root = parse_xml(text, path)
    solution = root if root.tag == "solution" else next(root.children_named("solution"), None)
    if solution is None:
        raise root.error("holds no <solution>")
    assignments = tuple(
        Assignment(
            id=element.text("id"),
            days=element.mask("days"),
            start=element.integer("start"),
            weeks=element.mask("weeks"),
            room=element.attributes.get("room", "").strip() or None,
            students=tuple(student.text("id") for student in element.children_among("student")),
        )
        for element in solution.children_among("class")
        # A class that is listed without any time is unplaced.
        if element.attributes.keys() & {"days", "start", "weeks"}
    )
    return Timetable(solution.attributes.get("name", ""), assignments)


def _build_solution_xml(timetable: Timetable) -> ElementTree.Element:
    root = ElementTree.Element(
        "solution",
        name=timetable.name,
        # `seconds` is how long the solver ran.
        runtime=f"{timetable.seconds:.1f}",
        cores=str(timetable.workers),
        technique="graphsched",
        author="",
        institution="",
        country="",
    )
    for assignment in timetable.classes:
        element = add_element(
            root,
            "class",
            id=assignment.id,
            days=assignment.days,
            start=assignment.start,
            weeks=assignment.weeks,
            room=assignment.room,
        )
        for student_id in assignment.students:
            add_element(element, "student", id=student_id)
    return root
