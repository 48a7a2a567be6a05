"""The columns of a registrar's tables, and reading one of them with errors that name the cell.

A `Table` holds the cells of a sheet or a CSV file as text. It knows a column by its key, which is its header
in lower case without spaces or punctuation. A `NumberCell` is a number whose decimal mark is surely a point.
"""

import functools
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from graphsched.core.errors import InputError, warn
from graphsched.io.tables import NULLS, Table, header_key
from graphsched.io.text import NumberCell
from graphsched.io.times import parse_duration_s
from graphsched.io.units import with_units

ValueT = TypeVar("ValueT")

MINUTES_IN = dict.fromkeys(("minutes", "minute", "mins", "min", "m"), 1) | dict.fromkeys(
    ("hours", "hour", "hrs", "hr", "h"), 60
)
"""The minutes in each unit that a header or a rule may state."""
_LARGEST_NUMBER = 1_000_000
_REQUIRED: Any = object()
_NO_VALUE = (NULLS - {"na", "nan", "nil", "nd"}) | {"NA", "NaN"}
"""What stands for an empty cell. Na, Nan and Nil are people's names too."""


class Layout(NamedTuple):
    """What one table is called, and its columns. Each text has a name and then its synonyms."""

    names: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


LAYOUTS = {
    "term": Layout("term settings semester", ("setting key parameter option name", "value")),
    "rooms": Layout(
        "rooms room classrooms venues",
        ("room room_id room_code room_number room_no room_name venue id name", "capacity seats size places"),
        ("features feature equipment facilities", "building site campus"),
    ),
    "classes": Layout(
        "classes class sections activities",
        (
            "class class_id class_code section activity id class_name name",
            "course course_id course_code module module_code subject course_name",
            "minutes mins duration length hours",
        ),
        (
            "title class_title course_title description class_name course_name name",
            "part component type kind activity_type class_type",
            "per_week times_per_week meetings_per_week sessions_per_week meetings sessions frequency",
            "lecturer lecturers teacher teachers instructor instructors tutor tutors professor staff",
            "size class_size seats capacity limit students",
            "needs need requires requirements features equipment",
            "weeks week teaching_weeks",
        ),
    ),
    "unavailable": Layout(
        "unavailable unavailability unavailabilities absences",
        ("who name resource lecturer teacher instructor staff room course", "day days weekday weekdays"),
        ("from start start_time begin", "to end end_time until finish", "strength level preference priority"),
    ),
    "enrolments": Layout(
        "enrolments enrollments enrolment enrollment registrations",
        (
            "student student_id student_number student_no students cohort group id student_name name",
            "course courses course_id course_code module modules module_code subject",
        ),
        ("count headcount number size students",),
    ),
    "travel": Layout(
        "travel travel_times travel_time",
        (
            "from from_building origin",
            "to to_building destination",
            "minutes mins travel_time time duration",
        ),
    ),
    "rules": Layout(
        "rules rule constraints distributions",
        ("rule type constraint distribution", "classes class"),
        ("penalty weight cost",),
    ),
}


def keys_of(names: str) -> list[str]:
    """Return the keys of a name and its synonyms. The header of `minutes` may add a unit to them."""
    keys = [header_key(name) for name in names.split()]
    return with_units(keys, MINUTES_IN) if keys[0] == "minutes" else keys


def _is_blank(cell: str) -> bool:
    return cell in _NO_VALUE or cell.casefold() in _NO_VALUE


class Columns:
    """The columns of one table, by their names in `LAYOUTS`. Each method returns a value for each row."""

    def __init__(self, table: Table, indices: Mapping[str, int]) -> None:
        self._table, self._indices = table, indices

    @classmethod
    def of(cls, table: Table, layout: Layout) -> "Columns":
        """Find the columns of a layout in a table. One header serves at most one of them."""
        indices: dict[str, int] = {}
        for names in (*layout.required, *layout.optional):
            taken = {header_key(table.header[index]) for index in indices.values()}
            index = table.find_optional([key for key in keys_of(names) if key not in taken])
            if index is not None:
                indices[names.split()[0]] = index
        return cls(table, indices)

    @property
    def rows(self) -> list[int]:
        """The number of each row, as a spreadsheet shows it."""
        return self._table.lines

    def has(self, column: str) -> bool:
        """Say whether the table has a column."""
        return column in self._indices

    def only(self, position: int) -> "Columns":
        """Return one row as a table of its own, for a column whose rows are of different types."""
        table = replace(self._table, rows=[self._table.rows[position]], lines=[self.rows[position]])
        return Columns(table, self._indices)

    def error(self, position: int, column: str, cause: str) -> InputError:
        """Return an error about one cell, for the caller to raise."""
        return self._table.error(position, self._indices[column], cause)

    def table_error(self, cause: str) -> InputError:
        """Return an error about the whole table, for the caller to raise."""
        return InputError(cause, self._table.path, self._table.line_label.removesuffix("row").rstrip(", "))

    def warn(self, position: int, column: str, message: str) -> None:
        """Warn about one cell."""
        warn(str(self.error(position, column, message)))

    def parse(
        self, column: str, parser: Callable[[str], ValueT], default: ValueT = _REQUIRED
    ) -> list[ValueT]:
        """Parse each cell with a function that raises a ValueError. Without a default, none may be empty."""
        if not self.has(column):
            return [default] * len(self.rows)
        parser = functools.cache(parser)
        values = []
        for position, cell in enumerate(self._table.texts(self._indices[column])):
            try:
                if default is not _REQUIRED and _is_blank(cell):
                    values.append(default)
                elif cell:
                    values.append(parser(cell))
                else:
                    raise ValueError("is empty")
            except ValueError as error:
                raise self.error(position, column, str(error)) from None
        return values

    def whole_numbers(
        self,
        column: str,
        least: int = 0,
        most: int = _LARGEST_NUMBER,
        default: Any = _REQUIRED,
        default_words: Collection[str] = (),
    ) -> list[Any]:
        """Return whole numbers within bounds. An empty cell, or one of `default_words`, gives the default."""
        if not self.has(column):
            return [default] * len(self.rows)
        numbers = self._numbers(
            column, lambda cell: "" if cell.casefold() in default_words else cell, default is _REQUIRED
        )
        for position, number in enumerate(numbers):
            if number is not None and not (number.is_integer() and least <= number <= most):
                cell = self._table.rows[position][self._indices[column]]
                bounds = f"from {least} to {most:,}" if number > most else f"of {least} or more"
                raise self.error(position, column, f"'{cell}' is not a whole number {bounds}")
        return [default if number is None else int(number) for number in numbers]

    def minutes(self, column: str, least: int = 1) -> list[float]:
        """Return durations. A number is in the header's unit, and a cell may be like "1:30" or "1h 30m"."""
        index = self._indices[column]
        header = self._table.header[index]
        words = re.findall(
            r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f"{header} {self._table.unit(index)}").lower()
        )
        unit = next((MINUTES_IN[word] for word in reversed(words) if word in MINUTES_IN), None)
        if unit is None and column != "value" and any(row[index].isdecimal() for row in self._table.rows):
            self.warn(0, column, f"states no unit, so minutes are assumed; write '{header} (minutes)'")

        def in_header_unit(cell: str) -> str:
            seconds = None if cell.isdecimal() else parse_duration_s(cell, short_clock_has_hours=True)
            return cell if seconds is None else NumberCell(seconds / 60 / (unit or 1))

        durations = [
            round((unit or 1) * (each or 0), 1) for each in self._numbers(column, in_header_unit, True)
        ]
        for position, duration in enumerate(durations):
            if not least <= duration <= _LARGEST_NUMBER:
                cell = self._table.rows[position][index]
                raise self.error(position, column, f"'{cell}' is not a duration of {least} minute(s) or more")
        return durations

    def _numbers(self, column: str, respell: Callable[[str], str], required: bool) -> list[float | None]:
        index = self._indices[column]
        rows = [[*row[:index], respell(row[index]), *row[index + 1 :]] for row in self._table.rows]
        return replace(self._table, rows=rows, units=()).numbers(index, required)
