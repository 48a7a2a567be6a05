"""A parsed table, with the methods that find a column and convert it.

Columns are looked up by their key: the header in lower case, without spaces or punctuation. `Units` map the
spelling of a unit to its size in a base unit, and `with_units` lets a name match headers that add a unit.

A *cell* is the text of one field, and a `NumberCell` one that a workbook stores as a number. A *numeral* is a
cell after `clean_numeral`, which removes spaces and apostrophes between thousands. `parse_numeral` gives its
value under a decimal mark, "." or ",", or NaN if it is no number. `MAX_EXACT_INTEGER` is 2**53.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from graphsched.core.errors import InputError, warn
from graphsched.io.numerals import MAX_EXACT_INTEGER, clean_numeral, parse_numeral
from graphsched.io.tables.decimals import decide_mark
from graphsched.io.tables.headers import has_name, header_key, text_after, unit_size
from graphsched.io.tables.writing import unescape_formula
from graphsched.io.text import NumberCell
from graphsched.io.times import is_short_clock, parse_duration_s
from graphsched.io.units import SECONDS, Units, with_units

NULLS = frozenset(
    {"", "na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "nil", "nd", "n/e", "-", "--"}
    | {"\u2013", "\u2014", "\\n"}
)
"""The cells that mean "no value", in lower case. The last three are two dashes and a database's NULL."""

_NUMBER_WITH_UNIT = re.compile(r"(?P<number>[\W\d]*\d(?:[eE][+-]?\d+)?)(?P<unit>\D+)")
_CURRENCY_FIRST = re.compile(r"(?P<unit>[$\u20ac\u00a3\u00a5])(?P<number>.+)")
_STATED_DECIMAL_MARK = re.compile(r"(?im)^\W*decimal *= *[\"']?([.,])")
_UNIT_HEADERS = ("unit", "units", "uom")


@dataclass
class Usage:
    """What a reader has done with a table, from which the warning of unread columns is made."""

    columns: set[int] = field(default_factory=set)
    """The columns that were read, or that the reader knows to have no bearing."""
    text_columns: set[int] = field(default_factory=set)
    """Those of them that hold names. Their points and commas say nothing about the decimal mark."""
    absent_names: list[str] = field(default_factory=list)
    """The optional columns that were looked for in vain."""
    is_known_export: bool = False
    """Whether it is a well-known program's export, whose many other columns need not all be listed."""


@dataclass(frozen=True)
class Table:
    """The cells of a table as text. Rows and columns are given by their index from 0."""

    path: Path
    """The file, for messages."""
    header: list[str]
    """The header of each column, as it is written."""
    rows: list[list[str]]
    """The rows of data. Each has one cell for each column."""
    lines: list[int]
    """The number of each row in the file or the sheet."""
    delimiter: str = ""
    """The character between the cells, if there is one."""
    units: Sequence[str] = ()
    """The row of units below the header. It is empty if there is none."""
    preamble: str = ""
    """The lines above the header."""
    line_label: str = "line"
    """What stands before the number of a row in a message."""
    usage: Usage = field(default_factory=Usage)

    def find(self, names: Iterable[str]) -> int | None:
        """Look up a column.

        Args:
            names: The keys that it may have, the preferred one first.

        Returns:
            Its index, or None if the table has none of them.

        Raises:
            InputError: Two columns have that key.
        """
        keys = [header_key(header) for header in self.header]
        for name in names:
            matching = [column for column, header in enumerate(self.header) if has_name(header, name)]
            if matching:
                column = keys.index(name) if name in keys else matching[0]
                if keys.count(keys[column]) > 1:
                    raise InputError(f"has two columns named '{self.header[column]}'", self.path)
                return column
        return None

    def find_optional(self, names: Sequence[str]) -> int | None:
        """Do as `find`. If the column is absent, its first name is suggested for a header that is like it."""
        column = self.find(names)
        if column is None:
            self.usage.absent_names.append(names[0])
        return column

    def skip(self, names: Iterable[str]) -> None:
        """Declare that the format has these columns, but that they have no bearing, and need no warning."""
        keys = set(names)
        self.usage.columns.update(
            column for column, cell in enumerate(self.header) if header_key(cell) in keys
        )

    def has_data(self, column: int) -> bool:
        """Say whether any cell of a column has a value."""
        return any(row[column].casefold() not in NULLS for row in self.rows)

    def unit(self, column: int) -> str:
        """Return what the row of units says for a column, or an empty string."""
        return self.units[column] if self.units else ""

    def place(self, row: int) -> str:
        """Return where a row stands in the file, as in "line 4"."""
        return f"{self.line_label} {self.lines[row]}"

    def error(self, row: int, column: int, cause: str) -> InputError:
        """Return an error about one cell, for the caller to raise."""
        return InputError(cause, self.path, f"{self.place(row)}, column '{self.header[column]}'")

    def texts(self, column: int) -> list[str]:
        """Return a column as text, without the apostrophe that `format_csv` puts before a formula."""
        self.usage.columns.add(column)
        self.usage.text_columns.add(column)
        return [str(unescape_formula(row[column])) for row in self.rows]

    def numbers(self, column: int, required: bool = False) -> list[float | None]:
        """Return a column of numbers in no particular unit. One in the row of units gives a warning.

        Args:
            column: The index of the column.
            required: Whether a cell without a value is an error. If not, it gives None.

        Raises:
            InputError: A cell is not a finite number, or the decimal mark is ambiguous.
        """
        header, unit = self.header[column], self.unit(column)
        if unit and not header_key(header).endswith(header_key(unit)):
            warn(f"{self.path}: '{header}' is read as it stands, not converted from '{unit}'")
        return self._parse_numbers(column, [row[column] for row in self.rows], required)

    def integers(self, column: int) -> list[int]:
        """Return a column as whole numbers, or raise an InputError at the first cell that holds none."""
        integers = []
        for row, value in enumerate(self.numbers(column, required=True)):
            if value is None or not value.is_integer() or abs(value) > MAX_EXACT_INTEGER:
                raise self.error(row, column, f"'{self.rows[row][column]}' is not a whole number")
            integers.append(int(value))
        return integers

    def quantities(
        self, names: Sequence[str], units: Units, required: bool = False, assumed: str | None = None
    ) -> list[float | None]:
        """Look up a column, and return its numbers in the base unit.

        Args:
            names: The keys that the column may have. Its header may add a unit, as in "runtime (min)".
            units: The units that the column may use. Numbers without a unit are in their base unit.
            required: Whether a cell without a value is an error. If not, it gives None.
            assumed: The name of the base unit, if a column that states no unit is to give a warning.

        Returns:
            One number for each row. If the column is absent, all are None.

        Raises:
            InputError: As for `numbers_with_units`.
        """
        names = with_units(names, units)
        column = self.find_optional(names)
        if column is None:
            return [None] * len(self.rows)
        header = self.header[column]
        name = max((name for name in names if has_name(header, name)), key=len)
        header_unit = "" if header_key(header) == name else text_after(name, header)
        values, sizes = self.numbers_with_units(column, units, header_unit, required)
        if assumed and any(values) and not any(sizes):
            warn(f"{self.path}: '{header}' states no unit, so {assumed} is assumed; add one to the header")
        return [value * size if value and size else value for value, size in zip(values, sizes, strict=True)]

    def numbers_with_units(
        self, column: int, units: Units, header_unit: str = "", required: bool = False, usual: str = ""
    ) -> tuple[list[float | None], list[float | None]]:
        """Return the numbers of a column, and the unit that each is in.

        A number's unit is the one in its own cell, as in "2 min". Otherwise it is the one in the header, in
        the row of units, or in a column of units. Under `SECONDS`, a cell may also be like "1h 30m".

        Args:
            column: The index of the column.
            units: The units that the column may use.
            header_unit: The part of the header that states a unit, if any.
            required: Whether a cell without a value is an error. If not, it gives None.
            usual: The unit of numbers for which the table states none, if a setting gives one.

        Returns:
            The numbers as they are written, and the size of each one's unit, or None if it has none.

        Raises:
            InputError: A cell is not a number, a unit is unknown or contradicts another, or only some of the
                numbers have a unit.
        """
        usual_size = unit_size(usual, units)
        sizes = [size or usual_size for size in self._stated_sizes(column, units, header_unit)]
        cells = [row[column] for row in self.rows]
        if units is SECONDS and not any(sizes) and any(map(is_short_clock, cells)):
            header = self.header[column]
            warn(f"{self.path}: '{header}' is read as minutes:seconds; for hours, write '{header} (h:mm)'")
        for row, cell in enumerate(cells):
            if cell.replace(".", "", 1).isdecimal():  # By far the most common case.
                continue
            match = _NUMBER_WITH_UNIT.fullmatch(cell) or _CURRENCY_FIRST.fullmatch(cell)
            if match and (size := unit_size(match["unit"], units)):
                cells[row], sizes[row] = match["number"], size
            elif units is SECONDS and (seconds := parse_duration_s(cell, sizes[row] == 3600)) is not None:
                cells[row], sizes[row] = NumberCell(seconds), 1.0
        values = self._parse_numbers(column, cells, required)
        if any(sizes):
            for row, (value, size) in enumerate(zip(values, sizes, strict=True)):
                if value and size is None:  # A zero needs no unit.
                    raise self.error(row, column, "has no unit, though other rows have; give it one")
        return values, sizes

    def _stated_sizes(self, column: int, units: Units, header_unit: str) -> list[float | None]:
        """Return for each row the size of the unit that is stated outside its cell, or None."""
        header = self.header[column]
        unit_column = self._unit_column(column, units, header_unit)
        unit_cells = [""] * len(self.rows) if unit_column is None else self.texts(unit_column)
        size_by_cell: dict[str, float | None] = {}
        for row, cell in enumerate(unit_cells):
            if cell in size_by_cell:
                continue
            stated = [unit for unit in (header_unit, self.unit(column), cell) if unit.casefold() not in NULLS]
            sizes = [unit_size(unit, units) or math.nan for unit in stated]
            for unit, size in zip(stated, sizes, strict=True):
                place = self.place(row) if unit == cell else None
                if math.isnan(size):
                    advice = f"; use one such as {', '.join(units)}" if units else ""
                    raise InputError(
                        f"'{unit.strip('()[]')}' is not a unit of '{header}'{advice}", self.path, place
                    )
                if not math.isclose(size, sizes[0]):
                    raise InputError(
                        f"'{header}' is said to be in '{stated[0]}' and in '{unit}'", self.path, place
                    )
            size_by_cell[cell] = sizes[0] if sizes else None
        return [size_by_cell[cell] for cell in unit_cells]

    def _unit_column(self, column: int, units: Units, header_unit: str) -> int | None:
        """Return the column that holds the units of another, or None.

        One such as "runtime_unit" belongs to the column that it names. One that is only called "unit" belongs
        to the column on its left, and to those without a unit that its cells could be the units of.
        """
        key = header_key(self.header[column])
        for candidate, header in enumerate(self.header):
            subject = re.fullmatch(r"(.+)units?", header_key(header))
            if subject and candidate != column and subject[1] in key:
                return candidate
        keys = [header_key(header) for header in self.header]
        if column + 1 < len(keys) and keys[column + 1] in _UNIT_HEADERS:
            return column + 1
        others = [other for other, key in enumerate(keys) if key.removeprefix("time") in _UNIT_HEADERS]
        if len(others) != 1:
            return None
        (other,) = others
        cells = {row[other] for row in self.rows if row[other].casefold() not in NULLS}
        # Away from its column, "m" could be minutes, metres or megabytes.
        fits = not header_unit and all(cell.casefold() != "m" and unit_size(cell, units) for cell in cells)
        return other if fits else None

    def _parse_numbers(self, column: int, cells: Sequence[str], required: bool) -> list[float | None]:
        """Parse `cells`, which are those of a column without their units."""
        self.usage.columns.add(column)
        numerals = ["" if isinstance(cell, NumberCell) else clean_numeral(cell) for cell in cells]
        decimal_mark = self._decimal_mark(column, numerals)
        values: list[float | None] = []
        for row, (cell, numeral) in enumerate(zip(cells, numerals, strict=True)):
            if isinstance(cell, NumberCell):
                value = float(cell)
            elif numeral.casefold() in NULLS and not required:
                values.append(None)
                continue
            else:
                value = parse_numeral(numeral, decimal_mark)
            if not math.isfinite(value):
                written = self.rows[row][column]
                raise self.error(row, column, f"'{written}' is not a number" if written else "is empty")
            values.append(value)
        return values

    def _decimal_mark(self, column: int, numerals: Sequence[str]) -> str:
        if stated := _STATED_DECIMAL_MARK.search(self.preamble):
            return stated[1]
        other_numerals = (
            clean_numeral(cell)
            for row in self.rows
            for other, cell in enumerate(row)
            if other != column and other not in self.usage.text_columns and not isinstance(cell, NumberCell)
        )
        mark, doubtful = decide_mark(numerals, other_numerals, self.delimiter)
        if doubtful:
            advice = "set decimal=, or decimal=. in a line above the header"
            if mark is None:
                cause = f"'{doubtful}' is ambiguous, as its sign may mark decimals or thousands; {advice}"
                raise self.error(numerals.index(doubtful), column, cause)
            value = parse_numeral(doubtful, mark)
            warn(f"{self.path}: in '{self.header[column]}', '{doubtful}' is read as {value:g}; else {advice}")
        return mark or "."
