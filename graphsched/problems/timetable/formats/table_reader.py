"""Read a timetable from a table, as we wrote it or as a person has edited or typed it.

A row may give its time twice. The *readable* columns are `weekdays`, `from`, `to` and `week_numbers`. Their
*twins* `days`, `start` and `weeks` have masks of zeros and ones, and a slot of the day. Where the two
disagree, the readable column counts, unless the column `written` shows that only the twin was edited.

The instance is not known here. The assignments are therefore made with the calendar that the table suggests,
and each has a `TableRow`, from which `table_fitting` makes it again for the instance.

`has_columns` makes the test by which `parse_table` finds the header row, from the names that each needed
column may have. A `Table`'s `find` returns a column's index, or None.
"""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from graphsched.io.numerals import MAX_EXACT_INTEGER
from graphsched.io.tables import (
    NoHeaderError,
    Table,
    has_columns,
    header_key,
    naming_unread_columns,
    parse_table,
)
from graphsched.io.text import Workbook
from graphsched.problems.timetable.formats.labels import (
    MINUTES_PER_DAY,
    marked,
    mask_marking,
    minute_of,
)
from graphsched.problems.timetable.formats.registrar.cells import parse_days, parse_time, parse_weeks
from graphsched.problems.timetable.formats.table_writer import (
    MASK_PREFIX,
    UNPLACED_SHEET,
    WRITTEN,
    student_column,
)
from graphsched.problems.timetable.instance import mask_text
from graphsched.problems.timetable.solution import Assignment, SourceTable, TableRow, Timetable

ValueT = TypeVar("ValueT")

_CLASS_HEADERS = ["class", "id"]
_DAY_HEADERS = ["weekdays", "weekday", "day"]
_FROM_HEADERS = ["from", "starttime", "begin"]
_TO_HEADERS = ["to", "endtime", "end", "until"]
_WEEK_HEADERS = ["weeknumbers", "weeknumber", "week"]
_MASK = re.compile(rf"(?i)'*{MASK_PREFIX}?(?P<bits>[01]+)")
_SLOT = re.compile(r"[^:]*(?<![apm.h])", re.IGNORECASE)
"""Any text that is not plainly a clock time."""
_DAYS_PER_WEEK = 7
_MAX_WEEKS = 63
"""No term has more."""


class _Readable(NamedTuple):
    """A time in words. A part that is not given is None."""

    days: frozenset[int] | None = None
    weeks: frozenset[int] | None = None
    from_minute: int | None = None
    to_minute: int | None = None
    weeks_text: str = ""


class _Twins(NamedTuple):
    """A time as the competition writes it. A mask that is not given is empty."""

    days: str
    weeks: str
    slot: int | None


@naming_unread_columns()
def parse_timetable(text: str, path: Path) -> Timetable:
    """Parse a table of placed classes. A row without a day and a time is an unplaced class.

    Raises:
        InputError: The table has no such header, or a cell cannot be read.
    """
    is_header = has_columns(_CLASS_HEADERS, [*_DAY_HEADERS, "days"], [*_FROM_HEADERS, "start"])
    # With `may_be_empty`, a header alone is allowed. It is a timetable with no class placed.
    table = parse_table(
        text, path, is_header, "class, weekdays and from", may_be_empty=True, sheet_word="timetable"
    )
    table.skip(["course", "title"])
    _skip_unplaced_sheet(text, path)
    class_ids, rooms = _texts(table, _CLASS_HEADERS), _texts(table, ["room"])
    lecturers, written = _texts(table, ["lecturer"]), _texts(table, ["written"])
    students = _students(table)
    readable, twins = _times(table)
    slots = _likely_slots(readable, twins)

    assignments, rows = [], {}
    for index, (words, twin) in enumerate(zip(readable, twins, strict=True)):
        has_day, has_start = bool(words.days or twin.days), (words.from_minute, twin.slot) != (None, None)
        if not (has_day or has_start):
            continue
        for is_given, names in (
            (class_ids[index], _CLASS_HEADERS),
            (has_day, [*_DAY_HEADERS, "days"]),
            (has_start, [*_FROM_HEADERS, "start"]),
        ):
            if not is_given:
                raise table.error(index, table.find(names) or 0, "is empty")
        row = _settle(f"{path}: {table.place(index)}", words, twin, written[index], lecturers[index])
        assignment = Assignment(
            id=class_ids[index],
            days=mask_marking(row.weekdays, len(twin.days) or _DAYS_PER_WEEK) if row.weekdays else twin.days,
            start=start_slot(row, slots),
            weeks=mask_marking(words.weeks or set(), len(twin.weeks)) if row.weeks else twin.weeks,
            room=rooms[index] or None,
            students=students[index],
        )
        assignments.append(assignment)
        rows[assignment] = row
    source = SourceTable(str(path), rows, lists_students=table.find(["students"]) is not None)
    return Timetable("", tuple(assignments), slots, table=source)


def start_slot(row: TableRow, slots_per_day: int) -> int:
    """Return the slot in which a row starts. For a time between two slots, it is the nearer one."""
    if row.slot is not None and row.from_minute in (None, minute_of(row.slot, slots_per_day)):
        return row.slot
    return round((row.from_minute or 0) * slots_per_day / MINUTES_PER_DAY)


def _settle(place: str, words: _Readable, twins: _Twins, written: str, lecturer: str) -> TableRow:
    """Decide between each readable column and its twin, but for `from`, which needs the length of a slot."""
    original, original_slot = _parse_written(written)
    edited = []

    def counting(
        named: frozenset[int] | None, mask: str, before: frozenset[int] | None, column: str, twin: str
    ) -> frozenset[int] | None:
        if not (named and mask):
            return named
        if named == marked(mask):
            return None
        edited.append(twin if named == before else column)
        return None if named == before else named

    days = counting(words.days, twins.days, original.days, "weekdays", "days")
    weeks = counting(words.weeks, twins.weeks, original.weeks, "week_numbers", "weeks")
    from_minute = words.from_minute
    if (
        from_minute is not None
        and from_minute == original.from_minute
        and twins.slot not in (None, original_slot)
    ):
        from_minute = None
        edited.append("start")
    to_minute = None if _same_clock(words.to_minute, original.to_minute) else words.to_minute
    # In a table without `written`, a mask that no readable column overrides is taken to be ours.
    keeps_weeks = (weeks or marked(twins.weeks)) == original.weeks if original.weeks else weeks is None
    return TableRow(
        place, days, words.weeks_text if weeks else "", from_minute, to_minute, twins.slot, tuple(edited), keeps_weeks, lecturer
    )


def _same_clock(minute: int | None, other: int | None) -> bool:
    """Compare two times. A spreadsheet may have turned 24:00 into 00:00."""
    return minute is not None and other is not None and (minute - other) % MINUTES_PER_DAY == 0


def _parse_written(cell: str) -> tuple[_Readable, int | None]:
    """Return the time and the slot that we wrote. A cell of another form tells nothing."""
    if match := WRITTEN.fullmatch(cell):
        with contextlib.suppress(ValueError):
            clocks = parse_time(match["start"]), _parse_end(match["end"])
            return _Readable(_days_in(match["days"]), _weeks_in(match["weeks"]), *clocks), int(
                match["slot"]
            )
    return _Readable(), None


def _days_in(text: str) -> frozenset[int]:
    """Read days. Those of a week of more than seven are numbered, as in "D1 D8"."""
    if re.fullmatch(r"(?i)(d[1-9]\d?\b\W*)+", text):
        return frozenset(int(number) - 1 for number in re.findall(r"\d+", text))
    return marked(mask_text(parse_days(text), _DAYS_PER_WEEK))


def _weeks_in(text: str) -> frozenset[int]:
    return marked(mask_text(parse_weeks(text, _MAX_WEEKS), _MAX_WEEKS))


def _parse_end(text: str) -> int:
    """Read an end. It may lie outside the day, since the competition's format allows any length."""
    if clock := re.fullmatch(r"(-?\d{1,4}):([0-5]\d)(?::00)?", text):
        return 60 * int(clock[1]) + int(clock[2])
    return parse_time(text)


def _times(table: Table) -> tuple[list[_Readable], list[_Twins]]:
    """Return both statements of each row's time."""
    day_names, day_masks = _column_pair(table, _DAY_HEADERS, "days", _MASK)
    week_names, week_masks = _column_pair(table, _WEEK_HEADERS, "weeks", _MASK)
    clocks, slots = _column_pair(table, _FROM_HEADERS, "start", _SLOT)
    readable = map(
        _Readable,
        _parsed(table, day_names, _days_in),
        _parsed(table, week_names, _weeks_in),
        _parsed(table, clocks, parse_time),
        _parsed(table, table.find_optional(_TO_HEADERS), _parse_end),
        _cells(table, week_names),
    )
    twins = map(_Twins, _masks(table, day_masks), _masks(table, week_masks), _slots(table, slots))
    return list(readable), list(twins)


def _column_pair(
    table: Table, headers: Sequence[str], twin_header: str, twin_form: re.Pattern[str]
) -> tuple[int | None, int | None]:
    """Return a readable column and its twin. A person may head the first as we do the second: `days`."""
    readable, twin = table.find_optional(headers), table.find([twin_header])
    if readable is None and twin is not None:
        cells = [row[twin] for row in table.rows if row[twin]]
        has_prefix = any(cell.lower().startswith(MASK_PREFIX) for cell in cells)
        if not has_prefix and not all(map(twin_form.fullmatch, cells)):
            return twin, None
    return readable, twin


def _texts(table: Table, names: Sequence[str]) -> list[str]:
    """Return the cells of the column with one of these names, or empty cells if there is none."""
    return _cells(table, table.find_optional(names))


def _cells(table: Table, column: int | None) -> list[str]:
    return [""] * len(table.rows) if column is None else table.texts(column)


def _parsed(table: Table, column: int | None, parse: Callable[[str], ValueT]) -> list[ValueT | None]:
    """Parse each cell of a column. An empty one gives None."""
    values = []
    for row, cell in enumerate(_cells(table, column)):
        try:
            values.append(parse(cell.lstrip("'")) if cell else None)
        except ValueError as error:
            raise table.error(row, column or 0, str(error)) from None
    return values


def _masks(table: Table, column: int | None) -> list[str]:
    """Return a column of masks. One that is shorter than the others has lost its zeros, and is refused."""
    cells = _cells(table, column)
    masks = [match["bits"] if (match := _MASK.fullmatch(cell)) else "" for cell in cells]
    full_length = max(map(len, masks), default=0)
    for row, (cell, mask) in enumerate(zip(cells, masks, strict=True)):
        if cell and not (mask and len(mask) == full_length):
            advice = f"write {MASK_PREFIX} before it, to keep it text, or leave it to the column in words"
            raise table.error(row, column or 0, f"'{cell}' is not a whole mask of zeros and ones; {advice}")
    return masks


def _slots(table: Table, column: int | None) -> list[int | None]:
    if column is None:
        return [None] * len(table.rows)
    slots: list[int | None] = []
    for row, value in enumerate(table.numbers(column)):
        if value is not None and not (value.is_integer() and abs(value) <= MAX_EXACT_INTEGER):
            raise table.error(row, column, f"'{table.rows[row][column]}' is not a whole number")
        slots.append(None if value is None else int(value))
    return slots


def _likely_slots(readable: Sequence[_Readable], twins: Sequence[_Twins]) -> int:
    """Return the slots of a day that most rows imply, and otherwise the usual number."""
    votes = Counter([Timetable.slots])
    for words, twin in zip(readable, twins, strict=True):
        if words.from_minute and twin.slot and twin.slot > 0 and words.from_minute % twin.slot == 0:
            votes[max(MINUTES_PER_DAY * twin.slot // words.from_minute, 1)] += 1
    return votes.most_common(1)[0][0]


def _students(table: Table) -> list[tuple[str, ...]]:
    """Return each row's students. Spaces separate them, and an id that contains one is quoted."""
    students: list[tuple[str, ...]] = [()] * len(table.rows)
    for number in itertools.count(1):
        column = table.find([header_key(student_column(number))])
        if column is None:
            break
        for row, cell in enumerate(table.texts(column)):
            students[row] += tuple(filter(None, next(csv.reader([cell.replace("\n", " ")], delimiter=" "))))
    return students


def _skip_unplaced_sheet(text: str, path: Path) -> None:
    """Keep our own sheet of unplaced classes out of the warning about what was not read."""
    if isinstance(text, Workbook):
        with contextlib.suppress(NoHeaderError):
            is_header = has_columns(["class"], ["reason"])
            table = parse_table(text, path, is_header, "", may_be_empty=True, sheet_word=UNPLACED_SHEET)
            if f"'{UNPLACED_SHEET}'" in table.line_label:
                table.skip(["class", "course", "title", "lecturer", "reason"])
