"""Read a workflow from a table (CSV or a workbook) with a row for each task.

    id,runtime,parents,output_bytes
    fetch,900,,800000000
    merge,300,fetch,

The columns `id`, `runtime` and `parents` are required. `memory` (default unit MB), `arrival` (the earliest
start, default unit seconds), `output` (sent to each child, default unit bytes), `cores` and `runtime_cv` (the
runtime's coefficient of variation) are optional.

A `DagBuilder` collects tasks and edges by id, checks them, and later builds the `Workflow`. Its `place`
arguments say where in the source something stands, for error messages. An edge carries the bytes of the files
that its parent writes (`output_bytes`) and its child reads (`input_files`).

`parse_table` finds the header row by the test that `has_columns` makes. `table.find` gives the index of the
first column that has one of some headers, or None. `table.quantities(headers, units)` gives a column's
numbers in the base unit, with None for a blank cell or an absent column. `with_units` lets headers add a
unit, as in "runtime (min)". `NULLS` holds the texts that mean no value, such as "n/a".
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from graphsched.core.errors import InputError
from graphsched.io.tables import (
    NULLS,
    Table,
    has_columns,
    header_key,
    naming_unread_columns,
    parse_table,
    restore_names,
)
from graphsched.io.units import BYTES, MEGABYTES, SECONDS, with_units
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.fields import MAX_CORES

# The headers that are recognised, in order of preference, in lower case and without separators.
ID_HEADERS = ("id", "taskid", "jobid", "task", "job", "name", "taskname")
RUNTIME_HEADERS = ("runtime", "duration", "elapsed")
_CORE_HEADERS = ("cores", "cpus", "threads", "corecount", "ncores", "ncpus", "nthreads", "alloccpus")
_PARENT_PATTERNS = ("parents?", "parentids?", "predecessors?", "dependson", "dependenc(y|ies)", "deps?")


@naming_unread_columns()
def read_task_table(text: str, path: Path) -> DagBuilder:
    """Return the tasks and edges of the table in `text`, the content of the file at `path`.

    Raises:
        InputError: A required column is missing, or a cell cannot be read.
    """
    is_header = has_columns(ID_HEADERS, with_units(RUNTIME_HEADERS, SECONDS))
    expected = "the columns id, runtime and parents (and it is in no other format of workflows)"
    table = parse_table(text, path, is_header, expected)
    ids = table.texts(table.find(ID_HEADERS) or 0)  # The header has it; `or 0` is for the type checker.
    parents_by_row = _read_parents(table, set(ids))
    runtimes_s = table.quantities(RUNTIME_HEADERS, SECONDS, required=True)
    memory_mb = table.quantities(["memory"], MEGABYTES, assumed="MB")
    arrival_s = table.quantities(["arrival"], SECONDS)
    output_bytes = table.quantities(["output"], BYTES, assumed="bytes")
    cores, runtime_cv = read_cores(table), read_runtime_cv(table)

    dag = DagBuilder(str(path))
    for row, (task_id, parents) in enumerate(zip(ids, parents_by_row, strict=True)):
        # A task's output counts as one file that is named after the task, and which all its children read.
        dag.add_task(
            task_id,
            runtimes_s[row] or 0.0,
            table.place(row),
            memory_mb=memory_mb[row] or 0.0,
            arrival_s=arrival_s[row] or 0.0,
            input_files=frozenset(parents),
            output_bytes={task_id: output_bytes[row] or 0.0},
            cores=cores[row],
            runtime_cv=runtime_cv[row],
        )
        for parent in parents:
            dag.add_edge(parent, task_id, table.place(row))
    return dag


def read_cores(table: Table) -> list[float | None]:
    """Return the cores of each row, with None for a blank cell or an absent column."""
    if (column := table.find_optional(_CORE_HEADERS)) is None:
        return [None] * len(table.rows)
    values = table.numbers(column)
    for row, cores in enumerate(values):
        if cores is not None and not 0 <= cores <= MAX_CORES:
            raise table.error(row, column, f"{cores:g} cores are not from 0 to {MAX_CORES:,}")
    return values


def read_runtime_cv(table: Table) -> list[float | None]:
    """Return each runtime's coefficient of variation, likewise. The header may say that it is in percent."""
    if (column := table.find_optional(["runtimecv"])) is None:
        return [None] * len(table.rows)
    scale = 0.01 if "%" in table.header[column] else 1.0
    return [value and value * scale for value in table.numbers(column)]


def parent_columns(header: Sequence[str]) -> list[int]:
    """Return the column of parents, or all of them if they are numbered, as in "parent" and "parent 2"."""
    keys = [header_key(cell) for cell in header]
    for pattern in _PARENT_PATTERNS:
        if columns := [column for column, key in enumerate(keys) if re.fullmatch(rf"{pattern}\d*", key)]:
            return columns
    return []


def _read_parents(table: Table, known_ids: Collection[str]) -> list[list[str]]:
    """Return the ids of each row's parents."""
    columns = [table.texts(column) for column in parent_columns(table.header)]
    if not columns:
        cause = f"has no column 'parents' among {table.header}; it may be empty but not absent"
        raise InputError(cause, table.path)
    by_row = [
        [parent for cell in cells for parent in _split_parents(cell, known_ids)]
        for cells in zip(*columns, strict=True)
    ]
    # A spreadsheet turns the id 007 into 7, but leaves "007;008" as it is.
    restored = iter(restore_names((parent for parents in by_row for parent in parents), known_ids, "parent"))
    return [[next(restored) for _ in parents] for parents in by_row]


def _split_parents(cell: str, known_ids: Collection[str]) -> list[str]:
    """Split a cell at semicolons, commas, bars or spaces, unless the text is itself a known id."""
    if cell in known_ids:
        return [cell]
    if cell.casefold() in NULLS:
        return []
    parents: list[str] = []
    # The brackets and quotes are those of a Python list that was written into the cell.
    for piece in re.split(r"[;,|\n]", cell.strip("[]")):
        piece = piece.strip(" '\"")
        parents += [piece] if piece in known_ids else piece.split()
    # A dataframe writes the id 3 as 3.0 in a column that has blanks.
    return [parent if parent in known_ids else parent.removesuffix(".0") for parent in parents]
