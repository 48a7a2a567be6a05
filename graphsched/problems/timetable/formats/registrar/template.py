"""A small filled term to start from, and writing tables as a workbook or as a folder of CSV files."""

import io
import os
from collections.abc import Mapping, Sequence
from datetime import date, time
from pathlib import Path
from typing import Any

from graphsched.core.errors import InputError
from graphsched.io.atomic import write_atomic
from graphsched.io.tables import format_csv
from graphsched.problems.timetable.formats.registrar.sheets import table_named

Sheets = Mapping[str, Sequence[Sequence[Any]]]
"""The rows of each table, the header first. None is an empty cell."""

# fmt: off
TEMPLATE: Sheets = {
    "term": [
        ("setting", "value"),
        ("first_day", date(2027, 2, 15)),
        ("weeks", 12),
        ("days", "Mon-Fri"),
        ("day_start", time(9)),
        ("day_end", time(17)),
        ("step_minutes", 60),
        ("timezone", "Europe/London"),
    ],
    "rooms": [
        ("room", "capacity", "features", "building"),
        ("Great Hall", 120, "projector", "Main"),
        ("M101", 60, "projector; whiteboard", "Main"),
        ("M102", 30, "whiteboard", "Main"),
        ("PC Lab", 30, "computers; projector", "Science"),
        ("Wet Lab", 24, "benches", "Science"),
        ("S201", 45, "projector; whiteboard", "Science"),
    ],
    "classes": [
        ("class", "course", "title", "part", "minutes", "per_week", "lecturer", "size", "needs", "weeks"),
        ("Stats-L", "STAT101", "Statistics", "Lecture", 50, 3, "Ada Okafor", None, "projector", None),
        ("Stats-Lab1", "STAT101", "Statistics lab", "Lab", 110, 1, "Ben Novak", 30, "computers", "2-12"),
        ("Stats-Lab2", "STAT101", "Statistics lab", "Lab", 110, 1, "Ben Novak", 30, "computers", "2-12"),
        ("Stats-Lab3", "STAT101", "Statistics lab", "Lab", 110, 1, "Chen Wei", 30, "computers", "2-12"),
        ("Calc-L", "MATH101", "Calculus", "Lecture", 50, 2, "Dana Levi", None, "projector", None),
        ("Calc-T1", "MATH101", "Calculus tutorial", "Tutorial", 50, 1, "Dana Levi", None, "whiteboard", None),
        ("Calc-T2", "MATH101", "Calculus tutorial", "Tutorial", 50, 1, "Chen Wei", None, "whiteboard", None),
        ("Prog-L", "COMP101", "Programming", "Lecture", 80, 2, "Eva Ruiz", None, "projector", None),
        ("Prog-Lab1", "COMP101", "Programming lab", "Lab", 110, 1, "Eva Ruiz", 25, "computers", None),
        ("Prog-Lab2", "COMP101", "Programming lab", "Lab", 110, 1, "Ben Novak", 25, "computers", None),
        ("Bio-L", "BIOL101", "Cell biology", "Lecture", 50, 2, "Farid Haddad", None, "projector", None),
        ("Bio-Lab1", "BIOL101", "Biology practical", "Lab", 170, 1, "Farid Haddad", 20, "benches", "odd"),
        ("Bio-Lab2", "BIOL101", "Biology practical", "Lab", 170, 1, "Farid Haddad", 20, "benches", "even"),
        ("Ethics", "PHIL110", "Ethics of science", None, 110, 1, "Ada Okafor; Eva Ruiz", None, None, "1-6;8"),
    ],
    "unavailable": [
        ("who", "day", "from", "to", "strength"),
        ("Ada Okafor", "Fri", None, None, "never"),
        ("Dana Levi", "Mon; Wed", time(9), time(12), "never"),
        ("Eva Ruiz", "Mon-Fri", time(15), time(17), "avoid"),
        ("Great Hall", "Wed", time(13), time(17), "never"),
        ("BIOL101", "Fri", time(13), time(17), "avoid"),
    ],
    "enrolments": [
        ("student", "course", "count"),
        ("Computing-1", "STAT101", 44),
        ("Computing-1", "MATH101", 44),
        ("Computing-1", "COMP101", 44),
        ("Biology-1", "STAT101", 36),
        ("Biology-1", "BIOL101", 36),
        ("Biology-1", "PHIL110", 36),
        ("Grace Mensah", "MATH101", None),
        ("Grace Mensah", "BIOL101", None),
        ("Hugo Petit", "COMP101", None),
        ("Hugo Petit", "PHIL110", None),
    ],
    "travel": [
        ("from", "to", "minutes"),
        ("Main", "Science", 15),
    ],
    "rules": [
        ("rule", "classes", "penalty"),
        ("SameRoom", "Stats-L", None),
        ("Precedence", "Prog-L/1; Prog-Lab1", None),
        ("SameStart", "Calc-L", 2),
        ("MaxDayLoad(4 h)", "Bio-L; Bio-Lab1; Bio-Lab2", 1),
    ],
}
# fmt: on

_HINTS = {
    ("term", "value"): "Classes begin at day_start, and every step_minutes after it.",
    ("rooms", "features"): "Any words, separated by semicolons. Classes ask for them under 'needs'.",
    ("classes", "part"): "Classes of a course with the same part are alternatives: a student takes one.",
    ("classes", "per_week"): "It meets this many times a week, on different days. Default 1.",
    ("classes", "lecturer"): "Separate several by semicolons.",
    ("classes", "size"): "The seats it needs, and the most students. Default: its share of the enrolment.",
    ("classes", "weeks"): "Such as 1-6;8, odd or even. Default: all.",
    ("unavailable", "who"): "A lecturer, a room or a course.",
    ("unavailable", "from"): "Leave 'from' and 'to' empty for the whole day.",
    ("unavailable", "strength"): "never (the default) or avoid.",
    ("enrolments", "count"): "For a cohort: how many of its students take the course.",
    ("travel", "minutes"): "Between two buildings, either way.",
    ("rules", "rule"): "Such as SameRoom, Precedence, NotOverlap, MinGap(30 min) or MaxDays(3).",
    ("rules", "penalty"): "Leave it empty for a rule that must hold.",
}
"""The notes that a workbook shows on its headers."""


def write_tables(sheets: Sheets, path: Path) -> None:
    """Write tables as a workbook if the path ends in .xlsx, and otherwise as a folder of CSV files.

    Raises:
        InputError: A file would be replaced, the path is that of another kind of file, or it is not writable.
    """
    if path.suffix.lower() == ".xlsx":
        _require_absent(path)
        write_atomic(path, _workbook(sheets))
        return
    if path.is_dir():
        for file in sorted(path.iterdir()):
            if table_named(file.stem) and file.suffix.lower() != ".xml":
                _require_absent(file)
    else:
        _require_absent(path)
        if path.suffix[1:].isalpha():
            raise InputError("is neither a workbook that ends in .xlsx, nor a folder without a suffix", path)
    for name, (header, *rows) in sheets.items():
        texts = ([f"{cell:%H:%M}" if isinstance(cell, time) else cell for cell in row] for row in rows)
        write_atomic(path / f"{name}.csv", format_csv(header, texts))


def _require_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError("exists, and a template replaces nothing; give another --out", path)


def _workbook(sheets: Sheets) -> bytes:
    from openpyxl import Workbook  # It takes a third of a second.
    from openpyxl.comments import Comment
    from openpyxl.styles import Alignment, Font

    book = Workbook()
    book.remove(book.worksheets[0])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.freeze_panes = "A2"
        for row in rows:
            sheet.append(row)
        for header, *cells in sheet.columns:
            header.font = Font(bold=True)
            if hint := _HINTS.get((name, header.value)):
                header.comment = Comment(hint, "graphsched", width=300)
            column = sheet.column_dimensions[header.column_letter]
            column.width = 4 + max(len(str(cell.value or "")) for cell in (header, *cells))
            if header.value == "weeks":  # As text, since a spreadsheet would take 1-6 for a date.
                for each in (column, *cells):
                    each.number_format = "@"
            for cell in cells:
                if isinstance(cell.value, time):
                    cell.number_format = "hh:mm"
                if header.value == "value":
                    cell.alignment = Alignment(horizontal="left")
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
