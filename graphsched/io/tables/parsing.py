"""Find a table in delimited text or in a workbook.

The parser finds the delimiter or the sheet, and the header. It copes with titles, comments, a row of units
and a row of totals. A `Workbook` is the text that `read_text` gives for one, and has its `sheets`. `NULLS`
are the cells that mean no value. `parse_numeral` gives the value of a cell under a decimal mark, or NaN.
"""

import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from graphsched.core.errors import InputError, warn
from graphsched.io.numerals import clean_numeral, parse_numeral
from graphsched.io.tables.headers import header_key
from graphsched.io.tables.table import NULLS, Table
from graphsched.io.tables.unread import ParsedTable, watch
from graphsched.io.text import Workbook
from graphsched.io.times import zone_named_in
from graphsched.io.units import is_unit

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"})
"""The endings by which tables are picked from a folder. A single file is recognised by its content."""

_DELIMITERS = ",;\t|"
_MAX_HEADER_ROW = 60
"""The header is looked for in this many rows, since titles and notes may stand above it."""
_TOTAL_LABELS = ("total", "totals", "grandtotal", "sum")
_ZERO_WIDTH_SPACES = "\u200b\ufeff"
_TEXT_AS_FORMULA = re.compile(r'^="(.*)"$')
"""`="007"`, which is how some programs keep a spreadsheet from turning text into a number."""
_BRACKETED_OR_COMPOUND_UNIT = re.compile(r"[(\[]\D.*[)\]]|\D[\w ]*(/|[ _]per[ _])\D\S*")
"""Text such as "(kW)" or "g/kWh", which counts as a unit even if it is not a known one."""


class NoHeaderError(InputError):
    """No row of a file is the header that was looked for."""


class _Row(NamedTuple):
    line: int
    """The number of its first line."""
    cells: list[str]
    spanned_text: str = ""
    """The row as it is written, if a quoted cell makes it span several lines."""


class _Layout(NamedTuple):
    """One way to see a file as rows: under one delimiter, or as one of its sheets."""

    rows: Iterator[_Row]
    delimiter: str = ""
    sheet: str = ""


def parse_table(
    text: str,
    path: Path,
    is_header: Callable[[list[str]], bool],
    needs: str,
    may_be_empty: bool = False,
    least_columns: int = 2,
    sheet_word: str = "",
) -> Table:
    """Parse a table, after finding its header row. Call it within `naming_unread_columns`.

    Args:
        text: The content of the file, as `read_text` returned it.
        path: The file, for messages.
        is_header: Says whether a row of cells is the header. `has_columns` makes such a test.
        needs: The columns that the header must have, in words, for the error message.
        may_be_empty: Whether a table without rows is allowed.
        least_columns: The fewest cells that the header can have.
        sheet_word: Of a workbook, the first sheet with such a header is taken, but those that have this word
            in their name come first.

    Returns:
        The table, without blank rows, comments, repeats of the header and a last row of totals.

    Raises:
        NoHeaderError: There is no header.
        InputError: There are no rows, a row has more cells than the header, or a quote is never closed.
    """
    all_sheets = [sheet.name for sheet in text.sheets] if isinstance(text, Workbook) else []
    for layout in _layouts(text, sheet_word):
        preamble = ""
        for row in itertools.islice(layout.rows, _MAX_HEADER_ROW):
            if len(row.cells) >= least_columns and is_header(row.cells):
                line_label = f"sheet '{layout.sheet}', row" if layout.sheet else "line"
                empty = Table(path, row.cells, [], [], layout.delimiter, (), preamble, line_label)
                table = _with_rows(empty, layout.rows)
                if not (table.rows or may_be_empty):
                    raise InputError("has a header but no rows", path)
                watch(ParsedTable(table, layout.sheet, all_sheets))
                return table
            preamble += (layout.delimiter or " ").join(row.cells) + "\n"
    first_line = text.strip().split("\n", 1)[0][:100]
    where = f" in the sheets {', '.join(map(repr, all_sheets))}" if all_sheets else ""
    raise NoHeaderError(f"found no header row with {needs}{where}; the file begins {first_line!r}", path)


def _layouts(text: str, sheet_word: str) -> Iterator[_Layout]:
    if isinstance(text, Workbook):
        for sheet in sorted(text.sheets, key=lambda sheet: sheet_word not in sheet.name.casefold()):
            yield _Layout(itertools.starmap(_Row, enumerate(sheet.rows, 1)), sheet=sheet.name)
    else:
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        lines = io.StringIO(text).readlines()
        for delimiter in _DELIMITERS:
            yield _Layout(_delimited_rows(lines, delimiter), delimiter)


def _delimited_rows(lines: list[str], delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    lines_before = 0
    for cells in reader:
        trimmed = [_TEXT_AS_FORMULA.sub(r"\1", cell.strip().strip(_ZERO_WIDTH_SPACES)) for cell in cells]
        spanned = lines[lines_before : reader.line_num]
        yield _Row(lines_before + 1, trimmed, "".join(spanned) if len(spanned) > 1 else "")
        lines_before = reader.line_num


def _with_rows(table: Table, rows_below_header: Iterable[_Row]) -> Table:
    """Fill a table that has only its header so far."""
    width = len(table.header)
    rows, lines = table.rows, table.lines
    for line, cells, spanned_text in rows_below_header:
        if spanned_text:
            _check_quotes(spanned_text, table, line)
        is_comment = cells and cells[0].startswith("#") and not any(cells[1:])
        if not any(cells) or is_comment or cells == table.header:
            continue
        if any(cells[width:]):
            advice = f"quote any cell that holds '{table.delimiter}'"
            raise InputError(
                f"has {len(cells)} cells under {width} headers; {advice}", table.path, f"line {line}"
            )
        rows.append(cells[:width] + [""] * (width - len(cells)))
        lines.append(line)

    if len(rows) > 1 and _is_row_of_units(rows[0], rows[1]):
        table = replace(table, units=["" if cell.casefold() in NULLS else cell for cell in rows[0]])
        del rows[0], lines[0]
    if _ends_in_totals(rows):
        warn(f"{table.path}: {table.place(-1)} holds the columns' totals, and is left out")
        del rows[-1], lines[-1]
    return table


def _check_quotes(spanned_text: str, table: Table, line: int) -> None:
    """Make sure that a row of several lines is meant so. A stray quote swallows the rows below it."""
    without_padding = re.sub(r'" +', '"', spanned_text)
    try:
        list(
            csv.reader(
                io.StringIO(without_padding), delimiter=table.delimiter, skipinitialspace=True, strict=True
            )
        )
    except csv.Error:
        cause = 'a cell opens a quote (") that it does not close, and would swallow the rows below'
        raise InputError(cause, table.path, f"line {line}") from None
    own_lines = spanned_text.splitlines()
    if all(text.count(table.delimiter) >= len(table.header) - 1 for text in own_lines if text):
        last_line = line + len(own_lines) - 1
        warn(f'{table.path}: lines {line} to {last_line} are read as one row, since a quote (") spans them')


def _is_row_of_units(row: list[str], next_row: list[str]) -> bool:
    """Say whether a row has nothing but units and dashes, of which at least one stands above a number."""
    begins_as_number = re.compile(r"\W?\d").match
    is_above_number = any(cell and begins_as_number(below) for cell, below in zip(row, next_row, strict=True))
    # The cheap tests come first, since looking up a unit loads pint.
    if not is_above_number or any(map(begins_as_number, row)):
        return False
    return all(
        cell.casefold() in NULLS
        or _BRACKETED_OR_COMPOUND_UNIT.fullmatch(cell)
        or zone_named_in(cell) == cell
        or is_unit(cell)
        for cell in row
    )


def _ends_in_totals(rows: list[list[str]]) -> bool:
    """Say whether the last row has a label such as "Total", and otherwise only sums of the rows above.

    The sums are checked so that a task which is named Total stays.
    """

    def is_sum(column: int, decimal_mark: str) -> bool:
        *parts, total = (parse_numeral(clean_numeral(row[column]) or "0", decimal_mark) for row in rows)
        return math.isclose(sum(parts), total, rel_tol=1e-3)  # The cells may have been rounded.

    if len(rows) < 3:  # A total needs two rows above it.
        return False
    filled_columns = [column for column, cell in enumerate(rows[-1]) if cell]
    value_columns = [column for column in filled_columns if header_key(rows[-1][column]) not in _TOTAL_LABELS]
    has_label_and_values = 0 < len(value_columns) < len(filled_columns)
    return has_label_and_values and all(
        is_sum(column, ".") or is_sum(column, ",") for column in value_columns
    )
