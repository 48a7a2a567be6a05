"""Tasks from a CSV table or a networkx graph."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import Field

from graphsched.core.errors import InputError, warn
from graphsched.core.settings import Record, validate
from graphsched.core.tables import NULLS, Table, has_columns, key, parse_table
from graphsched.problems.workflow.formats.dag import DagBuilder

_ID = ("id", "taskid", "jobid", "task", "job", "name", "taskname")
_PARENTS = ("parents", "parent", "parentids", "parentid", "predecessors", "dependson", "dependencies", "deps")
_UNITS = {"": 1, "s": 1, "sec": 1, "secs": 1, "seconds": 1, "inseconds": 1, "ms": 1e-3}
_UNITS |= {"min": 60, "mins": 60, "minutes": 60, "h": 3600, "hours": 3600}
_RUNTIME = {name + unit: seconds for name in ("runtime", "duration") for unit, seconds in _UNITS.items()}
_OPTIONAL = (("memorymb", "memory"), ("arrivals", "arrival"), ("outputbytes",))


def _parents(cell: str, ids: Collection[str]) -> list[str]:
    """Split on ; , | or spaces, but never inside an id that exists."""
    if cell in ids:
        return [cell]
    if cell.casefold() in NULLS:
        return []
    names: list[str] = []
    for piece in re.split(r"[;,|\n]", cell.strip("[]")):
        piece = piece.strip(" '\"")
        names += [piece] if piece in ids else piece.split()
    # A dataframe writes a whole-number column that has blanks as 3.0.
    return [name if name in ids else name.removesuffix(".0") for name in names]


def _runtimes_s(table: Table, column: int) -> list[float]:
    clocks = [re.fullmatch(r"(\d{1,9}):(\d\d):(\d\d(?:\.\d+)?)", row[column]) for row in table.rows]
    if all(clocks):
        return [3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) for clock in clocks if clock]
    return [
        (value or 0.0) * _RUNTIME[key(table.header[column])] for value in table.numbers(column, required=True)
    ]


def read_task_table(text: str, path: Path, dag: DagBuilder) -> None:
    needs = "the columns id, runtime and parents (and it is not WfFormat, DAX or CloudSim JSON)"
    table = parse_table(text, path, has_columns(_ID, _RUNTIME), needs)
    id_column, runtime_column, parents_column = (table.find(names) for names in (_ID, _RUNTIME, _PARENTS))
    if id_column is None or runtime_column is None or parents_column is None:
        raise InputError(
            f"has no column 'parents' among {table.header}; it may be empty but not absent", path
        )
    ids, runtimes_s, parents = (
        table.texts(id_column),
        _runtimes_s(table, runtime_column),
        table.texts(parents_column),
    )
    memory_mb, arrival_s, output_bytes = (
        [None] * len(ids) if (column := table.find(names)) is None else table.numbers(column)
        for names in _OPTIONAL
    )
    if key(ids[-1]) in ("total", "sum", "grandtotal") and abs(sum(runtimes_s) - 2 * runtimes_s[-1]) <= 1:
        warn(
            f"{path}: line {table.lines[-1]}: '{ids.pop()}' is the sum of the rows above, so it is not a task"
        )
    known = set(ids)
    for row, name in enumerate(ids):
        place, before = f"line {table.lines[row]}", _parents(parents[row], known)
        output = {name: output_bytes[row] or 0.0}
        dag.task(
            name,
            runtimes_s[row],
            place,
            memory_mb[row] or 0.0,
            arrival_s[row] or 0.0,
            frozenset(before),
            output,
        )
        for parent in before:
            dag.edge(parent, name, place)


class _Node(Record):
    runtime: float
    memory_mb: float = 0.0
    arrival_s: float = 0.0


class _Edge(Record):
    size: float = Field(default=0.0, alias="bytes")


def read_digraph(graph: Any, dag: DagBuilder) -> None:
    if not graph.is_directed():
        raise InputError("must be directed", dag.source)
    for name, attributes in graph.nodes(data=True):
        node = validate(_Node, attributes, f"{dag.source}: node '{name}'")
        dag.task(str(name), node.runtime, f"node '{name}'", node.memory_mb, node.arrival_s)
    for parent, child, attributes in graph.edges(data=True):
        place = f"edge '{parent}' -> '{child}'"
        dag.edge(str(parent), str(child), place, validate(_Edge, attributes, f"{dag.source}: {place}").size)
