"""Reading a server's batch times from a table of measured latencies, such as an inference benchmark prints.

The table has a column of batch sizes, and perhaps many others. The column of mean latency is recognised by
the words of its header, and its unit is the one that the table or the scenario states. Failing that, the
throughput shows it, or the columns that only Triton's perf_analyzer writes.

A `Table` is a parsed file: its `header`, its `rows` of cells as text, and each row's number in the file in
`lines`. Its `find` returns the first column that has one of the given headers, or None. `header_words` splits
a header into lower-case words, and `Units` map each spelling of a unit to its size.
"""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from graphsched.core.errors import InputError, note, unknown, warn
from graphsched.io.tables import Table, header_key, header_words, naming_unread_columns, parse_table
from graphsched.io.text import read_text
from graphsched.io.units import SECONDS, Units

TimeUnit = Literal["s", "ms", "us", "ns"]

_SIZE_HEADERS = ("batch", "batchsize", "clientbatchsize", "bs", "batchsizes", "size", "b")
"""Headers of the column of sizes, in the form that `header_key` gives: no case, spaces or punctuation."""
_MEAN_WORDS = {"avg", "average", "mean"}
_LATENCY_WORDS = {"latency", "lat"}
_TIME_WORDS = _LATENCY_WORDS | {"time", "duration"}
_OTHER_STATISTIC = re.compile(r"p?\d+(th)?|min|max|median|std|stddev|stdev|sd|var|percentile|per")
"""The words of a header that show its column to be no mean of a whole batch, such as "p99"."""
_QUALIFIERS = {*_MEAN_WORDS, *_TIME_WORDS, "batch", "total", "forward", "inference", "cpu", "gpu"}
"""Words of a header that are known to be no unit."""
_THROUGHPUT_HEADER = re.compile(r"(inferences|infer|images|img|samples)(per)?(s|sec|second)$")
_PERF_ANALYZER_HEADERS = {"clientsend", "clientrecv", "serverqueue", "servercompute", "servercomputeinfer"}
"""Columns that mark a report of Triton's perf_analyzer, which writes microseconds without saying so."""


def _units_up_to_a_second(base: str) -> Units:
    """Return the units of a latency, with their sizes in `base`. In a header, "min" is the minimum."""
    per_second = 1000 ** get_args(TimeUnit).index(base)
    size_range = (0.9e-9 * per_second, 1.1 * per_second)
    return replace(SECONDS, base=base, examples=get_args(TimeUnit), size_range=size_range)


def _could_be_mean_latency(words: set[str]) -> bool:
    """Return whether a header names a time, or only a mean as "avg (ms)" does, and no other statistic."""
    # A time "per batch" is what we want, but one "per image" is not.
    qualifiers = words - {"per"} if "batch" in words else words
    if any(_OTHER_STATISTIC.fullmatch(word) for word in qualifiers):
        return False
    if words & _TIME_WORDS:
        return True
    return bool(words & _MEAN_WORDS) and all(
        word in _units_up_to_a_second("ms") for word in words - _MEAN_WORDS
    )


def _likeliest_latency_columns(header: list[str]) -> list[int]:
    """Return the columns that could be the mean latency, preferring those that say "latency", then "mean"."""
    words = [set(header_words(name)) for name in header]
    columns = [column for column in range(len(header)) if _could_be_mean_latency(words[column])]
    for preferred in (_LATENCY_WORDS, _MEAN_WORDS):
        columns = [column for column in columns if words[column] & preferred] or columns
    return columns


def _find_latency_column(table: Table, stated_name: str | None) -> int:
    if stated_name is not None:
        if (column := table.find([header_key(stated_name)])) is None:
            raise InputError(unknown("latency_column", stated_name, table.header), table.path)
        return column
    columns = _likeliest_latency_columns(table.header)
    if len(columns) != 1:
        names = ", ".join(f"'{table.header[column]}'" for column in columns or range(len(table.header)))
        cause = f"has {'several columns' if columns else 'no column'} of mean latency"
        raise InputError(f"{cause}; set latency_column to one of {names}", table.path)
    return columns[0]


def _first_section(table: Table) -> Table:
    """Cut off a later section, such as the profiles of the Nexus serving system have, or a footnote.

    It begins at a row with a single cell, if neither that row nor the next has a number.
    """
    has_number = [any(re.match(r"\W*\d", cell) for cell in cells) for cells in table.rows]
    for row, cells in enumerate(table.rows):
        if row > 0 and not any(cells[1:]) and not any(has_number[row : row + 2]):
            note(f"{table.path}: the table ends before {table.place(row)}, and what follows is not read")
            return replace(table, rows=table.rows[:row], lines=table.lines[:row])
    return table


def _header_unit(header: str, units: Units, unit_is_stated: bool) -> str:
    """Return the word of a header that is its unit, or an empty string.

    Unless the scenario states the unit, an unknown word in brackets, as in "latency (cycles)", is taken for
    one, so that it gets refused.
    """
    words = [
        word
        for word in header_words(header)
        if word not in _QUALIFIERS and not _OTHER_STATISTIC.fullmatch(word)
    ]
    bracketed = [] if unit_is_stated else re.findall(r"[(\[]([a-z]+)[)\]]", header)
    known = (word for word in reversed(words) if word in units)
    return next(known, None) or next((word for word in bracketed if word in words), "")


def _unit_by_throughput(table: Table, size_column: int, latency: float) -> str | None:
    """Return the unit in which the first row's latency agrees with its throughput, or None.

    By Little's law, the latency is the number of tasks in progress divided by the tasks served in a second.
    """
    first_row = dict(zip(map(header_key, table.header), table.rows[0], strict=True))
    throughput = next((cell for key, cell in first_row.items() if _THROUGHPUT_HEADER.search(key)), "")
    try:
        in_progress = float(table.rows[0][size_column]) * float(first_row.get("concurrency", 1))
        expected_s = in_progress / float(throughput.replace(",", "."))
    except (ValueError, ZeroDivisionError):
        return None
    for power, unit in enumerate(get_args(TimeUnit)):
        if expected_s / 3 < latency / 1000**power < expected_s * 3:
            return unit
    return None


def _unstated_unit(table: Table, column: int, size_column: int, first_latency: float, unit: str) -> str:
    """Return the unit of latencies for which none is stated, and say how it was chosen."""
    subject = f"{table.path}: '{table.header[column]}' names no unit"
    if found := _unit_by_throughput(table, size_column, first_latency):
        note(f"{subject}, and is read as {found}, which agrees with the throughput; see latency_unit")
        return found
    if table.usage.is_known_export:
        note(f"{subject}, and is read as us, which perf_analyzer writes; see latency_unit")
        return "us"
    warn(f"{subject}, so {unit} is assumed; set latency_unit")
    return unit


def _read_latencies(
    table: Table, column: int, size_column: int, stated_unit: str | None, unit: str
) -> np.ndarray:
    """Return a column in `unit`. A unit in the table comes before the one that the scenario states."""
    units = _units_up_to_a_second(unit)
    header_unit = _header_unit(table.header[column], units, stated_unit is not None)
    # Each cell's number, and the size of its unit, or None where it has none.
    values, sizes = table.numbers_with_units(
        column, units, header_unit, required=True, usual=stated_unit or ""
    )
    for row, value in enumerate(values):
        if not (value and value > 0):
            raise table.error(row, column, f"a batch time must be positive, not {value:g}")
    if not any(sizes):
        return np.array(values) * units[_unstated_unit(table, column, size_column, values[0] or 0.0, unit)]
    if stated_unit and not any(math.isclose(size or 0.0, units[stated_unit]) for size in sizes):
        found = next((name for name in units if math.isclose(sizes[0] or 0.0, units[name])), "another unit")
        raise InputError(f"gives its latencies in {found}, but latency_unit is '{stated_unit}'", table.path)
    return np.array(values) * np.array(sizes)


def _is_header(cells: list[str]) -> bool:
    return any(header_key(cell) in _SIZE_HEADERS for cell in cells)


@naming_unread_columns()
def read_batch_times(
    path: Path,
    unit: str,
    max_batch: int | None = None,
    column: str | None = None,
    stated_unit: str | None = None,
) -> np.ndarray:
    """Read the mean duration of a batch of each size, interpolating linearly between the measured sizes.

    Args:
        path: The latency table.
        unit: The unit of the result.
        max_batch: The largest size wanted. By default, the largest that was measured.
        column: The header of the latencies. By default, the one column that looks like a mean latency.
        stated_unit: The unit of latencies for which the table names none.

    Returns:
        float64 [max_batch]: entry b - 1 is the duration of a batch of b.

    Raises:
        InputError: If the table is malformed or ambiguous, or a size would have to be extrapolated.
    """
    wanted_header = "a batch size column, such as 'batch' or 'batch size'"
    # The header is the first row that passes `_is_header`. The text describes it if there is none.
    table = _first_section(parse_table(read_text(path), path, _is_header, wanted_header))
    size_column = table.find(_SIZE_HEADERS) or 0  # The header has it; `or 0` is for the type checker.
    table.usage.is_known_export = any(header_key(header) in _PERF_ANALYZER_HEADERS for header in table.header)
    latencies = _read_latencies(table, _find_latency_column(table, column), size_column, stated_unit, unit)
    latency_by_size: dict[int, float] = {}
    for row, (size, latency) in enumerate(zip(table.integers(size_column), latencies, strict=True)):
        if size < 1:
            raise table.error(row, size_column, f"a batch size must be 1 or more, not {size}")
        if latency_by_size.setdefault(size, latency) != latency:
            cause = f"batch size {size} has two latencies; keep the rows of one model and setting"
            raise table.error(row, size_column, cause)
    sizes = sorted(latency_by_size)
    largest = max_batch or sizes[-1]
    if sizes[0] > 1 or largest > sizes[-1]:
        cause = f"measures batches of {sizes[0]} to {sizes[-1]}, but 1 to {largest} are needed"
        raise InputError(f"{cause}; batch times are never extrapolated", path)
    return np.interp(np.arange(1, largest + 1), sizes, [latency_by_size[size] for size in sizes])
