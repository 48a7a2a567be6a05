"""Read the tasks of a Nextflow trace, the table that `nextflow run -with-trace` writes.

    task_id  hash       name       status     duration  realtime  cpus  peak_rss
    1        09/f496c9  ALIGN (a)  COMPLETED  4m 2s     1m 13s    8     3.7 GB

It has a row for each attempt of a task. A name is that of the task's *process*, and in brackets its *tag*, or
else its number within the process. Users choose the columns. With `trace.raw`, times are plain milliseconds
and sizes are bytes.

`table.find` gives the index of the first column that has one of some headers, or None. Headers are compared
by their `header_key`: in lower case, without spaces or punctuation.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from graphsched.core.errors import InputError, note, unknown, warn
from graphsched.io.tables import NoHeaderError, Table, header_key, parse_table
from graphsched.io.units import MEGABYTES, SECONDS, Units
from graphsched.problems.workflow.formats.task_table import parent_columns, read_cores, read_runtime_cv

_COMPLETED = ("COMPLETED", "CACHED")
"""A cached task was not run again, and has the figures of the run that made its results."""
_STATUSES = (*_COMPLETED, "FAILED", "ABORTED", "NEW", "SUBMITTED", "RUNNING")
_UNUSED_HEADERS = (
    "nativeid module container exit submit start complete duration cpu mem rss vmem peakrss peakvmem rchar "
    "wchar syscr syscw readbytes writebytes workdir script scratch queue disk time env erroraction volctxt "
    "invctxt hostname cpumodel accelerator acceleratortype"
)
"""Nextflow's other fields. `duration` includes the time in the queue, and `time` is a limit."""


class TracedTask(NamedTuple):
    """The last completed attempt of a task."""

    id: str
    """Its name in the trace. From the second task of one name on, "#2" and so on is added."""
    process: str
    tag: str
    """It is empty if the task has none."""
    place: str
    """Where the file states it, for messages."""
    runtime_s: float | None
    cores: float | None
    memory_mb: float | None
    runtime_cv: float | None


def _is_trace_header(cells: list[str]) -> bool:
    keys = set(map(header_key, cells))
    own_headers = len(keys & {"realtime", "hash", "nativeid"})
    return own_headers >= (1 if keys & {"name", "process"} else 2) and not parent_columns(cells)


def parse_trace(text: str, path: Path) -> Table | None:
    """Return the table of a trace, or None if the text is no trace. Call it in `naming_unread_columns`."""
    try:
        return parse_table(text, path, _is_trace_header, "the columns name and realtime")
    except NoHeaderError:
        return None


def read_traced_tasks(table: Table) -> list[TracedTask]:
    """Return the tasks that were completed, in the order of their rows.

    Raises:
        InputError: The trace lacks a column or has no completed task, or a cell cannot be read.
    """
    if table.find(["realtime"]) is None:
        cause = (
            "has no column 'realtime'; add it to trace.fields, as 'duration' includes the time in the queue"
        )
        raise InputError(cause, table.path)
    if table.find(["name", "process"]) is None:
        raise InputError("has no column 'name' or 'process'; add one to trace.fields", table.path)
    table.skip(_UNUSED_HEADERS.split())
    names, processes, tags = _names(table)
    ids_by_row = _ids_by_row(table, names)
    runtimes_s = _quantities(table, "realtime", SECONDS, "ms")
    cores, runtime_cv = read_cores(table), read_runtime_cv(table)
    if not any(cores):
        note(f"{table.path}: has no 'cpus', so each task takes one core; add the column with trace.fields")
    # Nextflow sets aside the memory that a task asks for. Of one that asks for none, the peak is taken.
    sizes_mb = [_quantities(table, header, MEGABYTES, "bytes") for header in ("memory", "peakrss", "rss")]
    memory_mb = [next(filter(None, sizes), None) for sizes in zip(*sizes_mb, strict=True)]
    figures = list(zip(runtimes_s, cores, memory_mb, runtime_cv, strict=True))
    return [
        TracedTask(task_id, processes[row], tags[row], table.place(row), *figures[row])
        for row, task_id in sorted(ids_by_row.items())
    ]


def _texts(table: Table, header: str) -> list[str]:
    """Return a column, with an empty text for each dash, and for each row if it is absent."""
    column = table.find([header])
    return (
        [""] * len(table.rows)
        if column is None
        else ["" if cell == "-" else cell for cell in table.texts(column)]
    )


def _quantities(table: Table, header: str, units: Units, raw_unit: str) -> list[float | None]:
    if (column := table.find([header])) is None:
        return [None] * len(table.rows)
    values, sizes = table.numbers_with_units(column, units, usual=raw_unit)
    return [value and size and value * size for value, size in zip(values, sizes, strict=True)]


def _names(table: Table) -> tuple[list[str], list[str], list[str]]:
    """Return each row's name, process and tag. What has no column is derived from the others."""
    names, processes, tags = (_texts(table, header) for header in ("name", "process", "tag"))
    has_tag_column = table.find(["tag"]) is not None
    for row, name in enumerate(names):
        process, _, in_brackets = name.partition(" (")
        processes[row] = processes[row] or process
        tags[row] = tags[row] if has_tag_column else in_brackets.removesuffix(")")
        names[row] = name or (f"{processes[row]} ({tags[row]})" if tags[row] else processes[row])
    return names, processes, tags


def _completed_rows(table: Table) -> list[int]:
    if (column := table.find(["status"])) is None:
        return list(range(len(table.rows)))
    statuses = [status.upper() for status in table.texts(column)]
    for row, status in enumerate(statuses):
        if status not in _STATUSES:
            advice = "leave fields of several lines, such as script, out of trace.fields"
            raise table.error(
                row, column, unknown("status", status, _STATUSES) if status else f"is empty; {advice}"
            )
    return [row for row, status in enumerate(statuses) if status in _COMPLETED]


def _ids_by_row(table: Table, names: Sequence[str]) -> dict[int, str]:
    """Choose the row of each task, and name the task. Several tasks have one name if their tags repeat."""
    completed = _completed_rows(table)
    if not completed:
        raise InputError("has no completed task", table.path)
    failures = Counter(names) - Counter(names[row] for row in completed)
    numbers, hashes, attempts = (_texts(table, header) for header in ("taskid", "hash", "attempt"))
    # A task that is completed again keeps its hash or its number, as in the joined traces of a resumed run.
    rows_by_name: dict[str, dict[int, int]] = defaultdict(dict)  # Each task's last row, by its first.
    first_rows: dict[tuple[str, str, str], int] = {}
    for row in completed:
        name, rows = names[row], rows_by_name[names[row]]
        marks = [
            (name, kind, cells[row]) for kind, cells in (("hash", hashes), ("id", numbers)) if cells[row]
        ]
        first_row = next((first_rows[mark] for mark in marks if mark in first_rows), row)
        if len(rows) == 1 and attempts[row] not in ("", "1") and not failures[name]:
            (first_row,) = rows  # The attempt before this one can only be that row.
        rows[first_row] = row
        first_rows.update(dict.fromkeys(marks, first_row))
    if lost := [name for name in failures if name not in rows_by_name]:
        warn(f"{table.path}: {len(lost)} task(s) were never completed, first '{lost[0]}', and are left out")
    # Rows are in the order of ending, and numbers in that of creation, which varies less between runs.
    return {
        row: name if count == 1 else f"{name}#{count}"
        for name, rows in rows_by_name.items()
        for count, row in enumerate(
            sorted(rows.values(), key=lambda row: (len(numbers[row]), numbers[row])), 1
        )
    }
