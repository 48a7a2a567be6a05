"""Solution files that hold one row for each task: JSON with a format version, or CSV."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import create_model

from graphsched.core.files import looks_like_json, parse_json, read_text, require_format, write_atomic
from graphsched.core.settings import Record, validate
from graphsched.core.tables import has_columns, parse_table, write_table
from graphsched.core.tables import key as header_key

R = TypeVar("R", bound=Record)


def parse_rows(text: str, path: Path, layout: type[R], version: int) -> R:
    """The JSON form. A file that states no format is taken to have this one."""
    data = parse_json(text, path)
    if isinstance(data, dict):
        require_format(data.get("format", version), version, path)
    return validate(layout, data, path)


def read_rows(path: Path, columns: Mapping[str, type], version: int, key: str = "tasks") -> list[tuple]:
    """What `write_rows` wrote, or a spreadsheet saved again. A column's type is str, int or float."""
    text = read_text(path)
    if looks_like_json(text):
        fields: dict[str, Any] = {name: (kind, ...) for name, kind in columns.items()}
        rows: Any = create_model("Row", __base__=Record, **fields)
        fields = {key: (list[rows], ...)}
        stored = parse_rows(text, path, create_model("File", __base__=Record, **fields), version)
        return [tuple(dict(row).values()) for row in getattr(stored, key)]
    names = [[header_key(name)] for name in columns]
    table = parse_table(
        text, path, has_columns(*names), f"the columns {', '.join(columns)}", least_columns=len(columns)
    )
    readers: dict[type, Callable[[int], Sequence[object]]] = {
        str: table.texts,
        int: table.integers,
        float: lambda column: table.numbers(column, required=True),
    }
    pairs = zip(names, columns.values(), strict=True)
    return list(zip(*(readers[kind](table.find(name) or 0) for name, kind in pairs), strict=True))


def write_rows(
    path: Path, columns: Collection[str], rows: Iterable[Sequence[object]], version: int, key: str = "tasks"
) -> None:
    """CSV if the name ends in .csv, and otherwise JSON with the rows under `key`."""
    if path.suffix.lower() == ".csv":
        write_atomic(path, write_table(list(columns), rows))
    else:
        lines = ",\n".join("  " + json.dumps(dict(zip(columns, row, strict=True))) for row in rows)
        write_atomic(path, f'{{"format": {version}, "{key}": [\n{lines}\n]}}\n')
