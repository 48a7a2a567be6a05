"""Solution files that hold one row for each task: JSON with a format version, or CSV."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from graphsched.core.files import parse_json, require_format, write_atomic
from graphsched.core.settings import Record, validate
from graphsched.core.tables import write_table

R = TypeVar("R", bound=Record)


def parse_rows(text: str, path: Path, layout: type[R], version: int) -> R:
    """The JSON form. A file that states no format is taken to have this one."""
    data = parse_json(text, path)
    if isinstance(data, dict):
        require_format(data.get("format", version), version, path)
    return validate(layout, data, path)


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]], version: int) -> None:
    if path.suffix.lower() == ".csv":
        write_atomic(path, write_table(columns, rows))
    else:
        lines = ",\n".join("  " + json.dumps(dict(zip(columns, row, strict=True))) for row in rows)
        write_atomic(path, f'{{"format": {version}, "tasks": [\n{lines}\n]}}\n')
