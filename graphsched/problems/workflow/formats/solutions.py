"""Read and write workflow schedules, as JSON or CSV.

A file has a row for each task. Its columns are the fields of `Placement`: the task's `id`, the name of its
`vm`, its `start` and `end` in seconds, and optionally its `energy_j` and `carbon_g`. A CSV file also has the
fields of a `Label`: the `host`, and perhaps the `start_time` and `end_time` by the clock. `read_rows` and
`write_rows` handle both kinds of file. The first gives a tuple for each row, with None for an absent column.
"""

from collections.abc import Sequence
from pathlib import Path

from graphsched.io.solution_tables import read_rows, write_rows
from graphsched.io.units import GRAMS, JOULES, SECONDS
from graphsched.problems.workflow.solution import Label, Placement, Schedule

FORMAT = 1
"""The format version that is written, and the newest that is read."""
_COLUMN_ALIASES = {"id": ("task", "task_id")}
"""Other names by which a column is also recognised."""
_COLUMN_UNITS = {"start": SECONDS, "end": SECONDS, "energy_j": JOULES, "carbon_g": GRAMS}
"""The columns that a table may have in another unit, as in "start (min)"."""


def read_schedule(path: Path) -> Schedule:
    """Read a schedule. Whether it is feasible is left to the checker.

    Raises:
        InputError: A required column is missing, or a cell has the wrong type.
    """
    # Each field is a column of its type, and those with a default may be absent.
    column_types = Placement.__annotations__ | Label.__annotations__
    optional_columns = Placement._field_defaults | Label._field_defaults
    rows = read_rows(
        path, column_types, FORMAT, optional=optional_columns, aliases=_COLUMN_ALIASES, units=_COLUMN_UNITS
    )
    width = len(Placement._fields)
    return Schedule(
        tuple(Placement(*row[:width]) for row in rows), tuple(Label(*row[width:]) for row in rows)
    )


def write_schedule(schedule: Schedule, path: Path) -> None:
    """Write a schedule: as CSV if the path ends in `.csv`, and otherwise as JSON."""
    columns: dict[str, Sequence[object]] = {
        name: [getattr(task, name) for task in schedule.tasks] for name in Placement._fields
    }
    if path.suffix.lower() == ".csv" and len(schedule.labels) == len(schedule.tasks):
        for name in Label._fields:
            if any(cells := [getattr(label, name) for label in schedule.labels]):
                columns[name] = cells
    write_rows(path, columns, zip(*columns.values(), strict=True), FORMAT)
