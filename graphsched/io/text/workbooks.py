"""Read a workbook (.xlsx, .xls or .ods) with python-calamine, and turn its cells into text.

`MAX_UNPACKED_MB` caps the size of a zipped workbook's content, and `MAX_ITEMS` a sheet's number of rows. A
limit's `require` raises an InputError if an amount is above it.
"""

import csv
import io
import unicodedata
import zipfile
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from graphsched.core.errors import InputError
from graphsched.io.limits import MAX_ITEMS, MAX_UNPACKED_MB

_ZIP_SIGNATURE = b"PK\x03\x04"
"""How .xlsx and .ods files begin."""
_COMPOUND_FILE_SIGNATURE = b"\xd0\xcf\x11\xe0"
"""How .xls files begin."""


class NumberCell(str):
    """The text of a cell that the workbook stores as a number, so that its point is surely a decimal mark."""


class Sheet(NamedTuple):
    """One sheet that is not empty."""

    name: str
    rows: list[list[str]]
    """The cells as text, from row 1 and column A on."""


class Workbook(str):
    """A workbook's sheets as one CSV text, so that it can go wherever a file's text can.

    The table parser does not use that text, but `sheets`, which has the visible sheets first.
    """

    sheets: Sequence[Sheet]


def is_workbook(data: bytes) -> bool:
    """Say whether a file begins as a workbook does."""
    return data.startswith((_ZIP_SIGNATURE, _COMPOUND_FILE_SIGNATURE))


def read_workbook(data: bytes, path: Path) -> Workbook:
    """Return the workbook in `data`, the content of the file at `path`.

    Raises:
        InputError: It is damaged, encrypted, empty or above the limits, or is another kind of archive.
    """
    try:
        if data.startswith(_ZIP_SIGNATURE):
            unpacked_bytes = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
            MAX_UNPACKED_MB.require(unpacked_bytes // 2**20, "its unpacked size in MB", path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        entries = sorted(book.sheets_metadata, key=lambda entry: entry.visible != SheetVisibleEnum.Visible)
        sheets = [
            Sheet(entry.name, _rows(book.get_sheet_by_name(entry.name), path))
            for entry in entries
            if entry.typ == SheetTypeEnum.WorkSheet
        ]
    except (CalamineError, zipfile.BadZipFile, OSError) as error:
        cause = f"cannot be read as a workbook ({error}); if it is a zip archive, unpack it"
        raise InputError(cause, path) from None
    sheets = [sheet for sheet in sheets if any(map(any, sheet.rows))]
    if not sheets:
        raise InputError("is empty", path)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(row for sheet in sheets for row in sheet.rows)
    workbook = Workbook(text.getvalue())
    workbook.sheets = sheets
    return workbook


def _rows(sheet: CalamineSheet, path: Path) -> list[list[str]]:
    MAX_ITEMS.require(sheet.height, "its number of rows", path)
    rows = [[_cell_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
    # A cell that is merged over several rows is stored in the first, but holds for each.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = rows[top][column]
    return rows


def _cell_text(value: object) -> str:
    """Write a cell so that no locale is involved: dates as in ISO 8601, and durations as h:mm:ss."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return NumberCell(repr(value).removesuffix(".0"))
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value).total_seconds(), 60)
        sign = "-" if value < timedelta() else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".removesuffix(".000000")
    if isinstance(value, datetime) and value.year < datetime.max.year:
        # A column that was filled by adding 1/24 day to the cell above drifts by some milliseconds.
        return str((value + timedelta(seconds=0.5)).replace(microsecond=0))
    return str(value)
