"""Write a timetable as a table with a row for each placed class: CSV, or a workbook.

A row gives its time twice. The *readable* columns are `weekdays`, `from`, `to` and `week_numbers`. Their
*twins* `days`, `start` and `weeks` have the competition's masks of zeros and ones, and its slot. The column
`written` repeats both, so that the reader can tell which of the two a person has edited.

A `Listing` has the classes, and a `catalogue` if the term has titles and lecturers.
"""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from graphsched.io.tables import format_csv
from graphsched.problems.timetable.formats.labels import clock_time, day_names, week_names
from graphsched.problems.timetable.formats.listing import Entry, Listing
from graphsched.problems.timetable.solution import Assignment

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

MASK_PREFIX = "b"
"""Precedes a mask. A spreadsheet would otherwise take it for a number and drop leading zeros."""
WRITTEN = re.compile(r"(?P<days>.+) (?P<start>\d+:\d\d)-(?P<end>\S+) slot (?P<slot>\d+) (?P<weeks>week.*)")
"""A cell of the column `written`."""
UNPLACED_SHEET = "unplaced"

_MAX_CELL_CHARACTERS = 16_000
"""A spreadsheet's cell holds 32,767 UTF-16 units, of which a character takes one or two."""
_MAX_WIDTH_CHARACTERS = {"students": 30, "reason": 100, "written": 12}
_USUAL_MAX_WIDTH_CHARACTERS = 40
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
"""What a workbook must spell as in _x001B_: the characters that XML forbids, and text of that form."""

Row = dict[str, str | int]


def format_table(listing: Listing) -> str:
    """Return a timetable as CSV."""
    return format_csv(*_placed_rows(listing))


def format_workbook(listing: Listing) -> bytes:
    """Return a timetable as .xlsx. Any unplaced classes are on a second sheet, with their reasons."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    _fill(book.create_sheet("timetable"), *_placed_rows(listing))
    if unplaced := listing.unplaced():
        header = ["class", "course", *_catalogue_columns(listing), "reason"]
        rows = ({**_names(entry), "reason": reason} for entry, reason in unplaced)
        _fill(book.create_sheet(UNPLACED_SHEET), header, _in_order(header, rows))
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def student_column(number: int) -> str:
    """Name a column of students, counted from 1. A list that is too long for a cell goes on in the next."""
    return "students" if number == 1 else f"students_{number}"


def _catalogue_columns(listing: Listing) -> list[str]:
    return ["title", "lecturer"] if listing.catalogue else []


def _placed_rows(listing: Listing) -> tuple[list[str], list[list[str | int]]]:
    """Return the header and the rows."""
    rows = [
        {**_names(entry), **_placement(assignment, listing.slots), **_students(assignment.students)}
        for entry, assignment in listing.placed
    ]
    header = ["class", "course", *_catalogue_columns(listing), "room", "weekdays", "from", "to"]
    # Programs that read the columns of an ITC term by position rely on `students` being the tenth.
    if listing.catalogue:
        header += ["week_numbers", "days", "start", "weeks", "students", "written"]
    else:
        header += ["days", "start", "weeks", "students", "week_numbers", "written"]
    header += dict.fromkeys(name for row in rows for name in row if name.startswith("students_"))
    return header, _in_order(header, rows)


def _in_order(header: Sequence[str], rows: Iterable[Row]) -> list[list[str | int]]:
    return [[row.get(name, "") for name in header] for row in rows]


def _names(entry: Entry) -> Row:
    return {
        "class": entry.id,
        "course": entry.course,
        "title": entry.title,
        "lecturer": "; ".join(entry.lecturers),
    }


def _placement(assignment: Assignment, slots_per_day: int) -> Row:
    days, weeks = day_names(assignment.days), week_names(assignment.weeks)
    start = clock_time(assignment.start, slots_per_day)
    end = clock_time(assignment.start + assignment.length, slots_per_day)
    return {
        "room": assignment.room or "",
        "weekdays": days,
        "from": start,
        "to": end,
        "week_numbers": weeks if "1" in assignment.weeks else "",
        "days": MASK_PREFIX + assignment.days,
        "start": assignment.start,
        "weeks": MASK_PREFIX + assignment.weeks,
        "written": f"{days} {start}-{end} slot {assignment.start} {weeks}",
    }


def _students(student_ids: Sequence[str]) -> Row:
    """Join ids with spaces, in as many cells as they need. An id that contains a space is quoted."""
    cells: list[list[str]] = [[]]
    length = 0
    for student_id in student_ids:
        text = io.StringIO()
        csv.writer(text, delimiter=" ", lineterminator="").writerow([student_id])
        length += text.tell() + 1
        if length > _MAX_CELL_CHARACTERS:
            cells.append([])
            length = text.tell()
        cells[-1].append(text.getvalue())
    return {student_column(number): " ".join(cell) for number, cell in enumerate(cells, 1)}


def _fill(sheet: "Worksheet", header: Sequence[str], rows: Sequence[Sequence[str | int]]) -> None:
    """Fill a sheet so that it can be read, sorted, edited and printed at once."""
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    for column, name in enumerate(header, 1):
        values = [name, *(row[column - 1] for row in rows)]
        for row, value in enumerate(values, 1):
            cell = sheet.cell(row, column)
            if isinstance(value, int):
                cell.value = value
                continue
            cell.number_format = "@"  # What a person types here stays text, too.
            if value:
                cell.value = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
                cell.data_type = "s"  # openpyxl takes "=..." for a formula, and "#N/A" for an error.
            if name == "reason":
                cell.alignment = Alignment(wrap_text=True)
        sheet.cell(1, column).font = Font(bold=True)
        longest = max(len(name) + 2, *(len(str(value)) for value in values))  # A header has a filter button.
        width = min(longest, _MAX_WIDTH_CHARACTERS.get(name, _USUAL_MAX_WIDTH_CHARACTERS))
        sheet.column_dimensions[get_column_letter(column)].width = width + 2
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = sheet.dimensions
    sheet.print_title_rows = "1:1"
    sheet.page_setup.orientation = "landscape"
