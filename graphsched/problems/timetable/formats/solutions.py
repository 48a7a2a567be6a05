"""Read and write timetables.

There are three formats: the solution XML of the ITC 2019 competition, a CSV table with a row for each placed
class, and an HTML page, which cannot be read back. A class's days and weeks are *masks*: strings with a 0 or
1 for each day or week. Its start is a slot of the day.

An `Assignment` is one placed class. `has_columns` makes the test by which `parse_table` finds the header row,
from a list of alternative names for each needed column. A `Table`'s `find` returns a column's index, or None.
An XML element's `text`, `integer` and `mask` read a required attribute, and `children_among` refuses children
with other tags. `write_atomic` never leaves a half-written file.
"""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from graphsched.core.errors import InputError, warn
from graphsched.io.atomic import write_atomic
from graphsched.io.tables import (
    Table,
    format_csv,
    has_columns,
    naming_unread_columns,
    parse_table,
    restore_names,
)
from graphsched.io.text import read_text
from graphsched.io.xml import parse_xml
from graphsched.problems.timetable.formats.labels import clock_time, day_names
from graphsched.problems.timetable.formats.page import render_page
from graphsched.problems.timetable.formats.xml_output import add_element, write_xml
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.solution import Assignment, Timetable

_CSV_COLUMNS = ("class", "course", "room", "weekdays", "from", "to", "days", "start", "weeks", "students")
"""The columns course, weekdays, from and to are only for people, and are not read back."""
_MASK_PREFIX = "b"
"""Precedes a mask in a table. A spreadsheet would otherwise take it for a number and drop leading zeros."""


def read_timetable(path: Path) -> Timetable:
    """Read a timetable from XML, CSV or a workbook. The format is recognised by the file's content.

    Raises:
        InputError: The file is not a valid timetable, or is an HTML page.
    """
    text = read_text(path)
    if text.lstrip().lower().startswith("<!doctype html"):
        raise InputError("is a page for people; write the timetable as .xml or .csv to check it", path)
    return _parse_solution_xml(text, path) if text.lstrip().startswith("<") else _parse_csv(text, path)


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


def write_timetable(timetable: Timetable, path: Path) -> None:
    """Write a timetable as CSV or HTML if the path's suffix says so, and otherwise as XML."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        # `classes` holds the placed classes, and `slots` is the number of slots in a day.
        rows = (_csv_row(assignment, timetable.slots) for assignment in timetable.classes)
        write_atomic(path, format_csv(_CSV_COLUMNS, rows))
    elif suffix in (".html", ".htm"):
        write_atomic(path, render_page(timetable))
    else:
        write_xml(_build_solution_xml(timetable), path)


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


@naming_unread_columns()
def _parse_csv(text: str, path: Path) -> Timetable:
    is_header = has_columns(["class", "id"], ["days"], ["start"], ["weeks"])
    # With `may_be_empty`, a header alone is allowed. It is a timetable with no class placed.
    table = parse_table(text, path, is_header, "class, days, start and weeks", may_be_empty=True)
    class_ids = _column_texts(table, ["class", "id"])
    rooms = [room or None for room in _column_texts(table, ["room"])]
    students = map(_split_student_ids, _column_texts(table, ["students"]))
    starts = table.integers(_required_column(table, "start"))
    days = _column_masks(table, "days")
    weeks = _column_masks(table, "weeks")
    classes = tuple(map(Assignment, class_ids, days, starts, weeks, rooms, students))
    table.skip(["course", "to"])
    _warn_of_edits(table, classes)
    return Timetable(name="", classes=classes)


def _warn_of_edits(table: Table, classes: tuple[Assignment, ...]) -> None:
    """Warn if the columns for people disagree with `days` and `start`, since an edit there is lost."""
    weekdays = _column_texts(table, ["weekdays"])
    from_minutes = [_minute_of_day(cell) for cell in _column_texts(table, ["from"])]

    def edited_rows(slots_per_day: int) -> list[int]:
        return [
            row
            for row, placed in enumerate(classes)
            if weekdays[row].casefold() not in ("", day_names(placed.days).casefold())
            or from_minutes[row] not in (None, _minute_of_day(clock_time(placed.start, slots_per_day)))
        ]

    # The file does not state the length of a slot. It is the usual five minutes, or what a row implies.
    pairs = zip(classes, from_minutes, strict=True)
    implied = {round(placed.start * 1440 / minute) for placed, minute in pairs if minute} - {0}
    if rows := min(map(edited_rows, [Timetable.slots, *sorted(implied)[:10]]), key=len):
        warn(
            f"{table.path}: {table.place(rows[0])}: 'weekdays' and 'from' are not read, and "
            f"in {len(rows)} row(s) they disagree with 'days' and 'start'; to move a class, change those"
        )


def _minute_of_day(cell: str) -> int | None:
    """Read a time such as "13:30" or, as a spreadsheet may save it, "1:30:00 PM"."""
    if not (clock := re.fullmatch(r"(\d\d?):(\d\d)(?::00)? *([ap]m)?", cell.lower())):
        return None
    hour = int(clock[1]) % 12 + 12 * (clock[3] == "pm") if clock[3] else int(clock[1])
    return 60 * hour + int(clock[2])


def _required_column(table: Table, name: str) -> int:
    """Return the index of a column by which the header row was recognised, and which is thus present."""
    return table.find([name]) or 0  # `find` cannot return None here. `or 0` only tells the type checker so.


def _column_texts(table: Table, names: list[str]) -> list[str]:
    """Return the cells of the column with one of these names, or empty cells if there is none."""
    column = table.find(names)
    return [""] * len(table.rows) if column is None else table.texts(column)


def _column_masks(table: Table, name: str) -> list[str]:
    """Return a column of masks. One that is shorter than the others has lost its zeros, and is refused."""
    column = _required_column(table, name)
    masks = [cell.lstrip("'").lower().removeprefix(_MASK_PREFIX) for cell in table.texts(column)]
    full_length = max(map(len, masks), default=0)
    for row, mask in enumerate(masks):
        if not mask or mask.strip("01") or len(mask) != full_length:
            advice = f"write {_MASK_PREFIX} before it, to keep it text"
            raise table.error(row, column, f"'{mask}' is not a whole mask of zeros and ones; {advice}")
    return masks


def _split_student_ids(cell: str) -> tuple[str, ...]:
    """Undo `_join_student_ids`."""
    return tuple(filter(None, next(csv.reader([cell], delimiter=" "))))


def _join_student_ids(student_ids: tuple[str, ...]) -> str:
    """Join ids with spaces, and quote any that contains a space itself."""
    cell = io.StringIO()
    csv.writer(cell, delimiter=" ", lineterminator="").writerow(student_ids)
    return cell.getvalue()


def _csv_row(assignment: Assignment, slots_per_day: int) -> tuple[object, ...]:
    """Return the cells of one class, in the order of `_CSV_COLUMNS`."""
    return (
        assignment.id,
        assignment.course,
        assignment.room or "",
        day_names(assignment.days),
        clock_time(assignment.start, slots_per_day),
        clock_time(assignment.start + assignment.length, slots_per_day),
        _MASK_PREFIX + assignment.days,
        assignment.start,
        _MASK_PREFIX + assignment.weeks,
        _join_student_ids(assignment.students),
    )
