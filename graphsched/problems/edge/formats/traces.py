"""Trace files: JSON, or CSV with the same columns."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from graphsched.core.files import looks_like_json, read_text
from graphsched.core.rows import parse_rows, write_rows
from graphsched.core.settings import Record
from graphsched.core.tables import has_columns, parse_table
from graphsched.problems.edge.trace import Trace

FORMAT = 1
COLUMNS = ("user", "server", "generated", "start", "end")


class _Row(Record):
    user: int = Field(gt=-(2**62), lt=2**62)
    server: str
    generated: float
    start: float | None = None
    end: float | None = None


class _File(Record):
    tasks: list[_Row]


def _trace(users: Sequence[Any], servers: Sequence[str], *times: Sequence[float | None]) -> Trace:
    numbers: dict[str, int] = {}
    server = np.array([numbers.setdefault(name, len(numbers)) for name in servers], np.int64)
    generated, start, end = (np.array(column, float) for column in times)
    return Trace(np.array(users, np.int64), server, generated, start, end, tuple(numbers))


def read_trace(path: Path) -> Trace:
    text = read_text(path)
    if looks_like_json(text):
        rows = parse_rows(text, path, _File, FORMAT).tasks
        return _trace(*([getattr(row, name) for row in rows] for name in COLUMNS))
    needs = "the columns user, server, generated, start and end"
    table = parse_table(text, path, has_columns(*([name] for name in COLUMNS)), needs, may_be_empty=True)
    user, server, generated, start, end = (table.find([name]) or 0 for name in COLUMNS)
    times = table.numbers(generated, required=True), table.numbers(start), table.numbers(end)
    return _trace(table.integers(user), table.texts(server), *times)


def _rows(trace: Trace) -> Iterator[tuple[Any, ...]]:
    names = np.array(trace.server_names, object)[trace.server]
    start, end = (np.where(np.isnan(times), np.array(None), times) for times in (trace.start, trace.end))
    return zip(*(column.tolist() for column in (trace.user, names, trace.generated, start, end)), strict=True)


def write_trace(trace: Trace, path: Path) -> None:
    write_rows(path, COLUMNS, _rows(trace), FORMAT)
