"""Schedule files: JSON, or CSV with the same columns."""

from pathlib import Path

from graphsched.core.files import looks_like_json, read_text
from graphsched.core.rows import parse_rows, write_rows
from graphsched.core.settings import Record
from graphsched.core.tables import has_columns, parse_table
from graphsched.problems.workflow.schedule import Placement, Schedule

FORMAT = 1
_REQUIRED = (("id", "task", "taskid"), ("vm",), ("start", "starts"), ("end", "ends"))


class _Row(Record):
    id: str
    vm: str
    start: float
    end: float
    energy_j: float | None = None
    carbon_g: float | None = None


class _File(Record):
    tasks: list[_Row]


def read_schedule(path: Path) -> Schedule:
    text = read_text(path)
    if looks_like_json(text):
        return Schedule(tuple(Placement(**dict(row)) for row in parse_rows(text, path, _File, FORMAT).tasks))
    table = parse_table(text, path, has_columns(*_REQUIRED), "the columns id, vm, start and end")
    task, vm, start, end = (table.find(names) or 0 for names in _REQUIRED)
    stated = (table.find([name]) for name in ("energyj", "carbong"))
    columns = [
        table.texts(task),
        table.texts(vm),
        table.numbers(start, required=True),
        table.numbers(end, required=True),
        *([None] * len(table.rows) if column is None else table.numbers(column) for column in stated),
    ]
    return Schedule(tuple(map(Placement._make, zip(*columns, strict=True))))


def write_schedule(schedule: Schedule, path: Path) -> None:
    write_rows(path, Placement._fields, schedule.tasks, FORMAT)
