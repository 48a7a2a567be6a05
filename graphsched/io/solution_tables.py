"""Read and write files that hold a list of rows, such as a schedule with one row for each task.

A file is either a table with a header (CSV or a workbook), or JSON of the form
`{"format": 1, "tasks": [{"id": "a", ...}, ...]}`, where `format` is the version of the layout.

A *layout* is the pydantic class that describes a JSON document. CSV headers are compared by their
`header_key`: in lower case, without spaces or punctuation. Whole numbers may be as large as
`MAX_EXACT_INTEGER`, 2**53, up to which a float holds them exactly.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, create_model

from graphsched.core.settings import FileFields, validate
from graphsched.io.atomic import write_atomic
from graphsched.io.documents import looks_like_json, parse_json, require_format
from graphsched.io.numerals import MAX_EXACT_INTEGER
from graphsched.io.tables import Table, format_csv, has_columns, naming_unread_columns, parse_table
from graphsched.io.tables import header_key as header_key
from graphsched.io.text import read_text
from graphsched.io.units import Units, with_units

LayoutT = TypeVar("LayoutT", bound=FileFields)

_PYDANTIC_FIELDS: dict[Any, Any] = {
    str: (str, ...),
    int: (int, Field(ge=-MAX_EXACT_INTEGER, le=MAX_EXACT_INTEGER)),
    float: (float, ...),
    float | None: (float | None, None),
    str | None: (str | None, None),
}
"""For each type of column, the type and the default of its pydantic field. `...` makes it required."""


def write_rows(
    path: Path, columns: Collection[str], rows: Iterable[Sequence[object]], version: int, key: str = "tasks"
) -> None:
    """Write rows atomically, as CSV if the file name ends in `.csv`, and otherwise as JSON.

    Args:
        path: The file to write.
        columns: The names of the columns.
        rows: The rows, each with one value for each column.
        version: The format version that the JSON form states.
        key: The key under which the JSON form holds the rows.

    Raises:
        InputError: The file cannot be written.
    """
    if path.suffix.lower() == ".csv":
        write_atomic(path, format_csv(list(columns), rows))
    else:
        lines = ",\n".join("  " + json.dumps(dict(zip(columns, row, strict=True))) for row in rows)
        write_atomic(path, f'{{"format": {version}, "{key}": [\n{lines}\n]}}\n')


@naming_unread_columns()
def read_rows(
    path: Path,
    columns: Mapping[str, Any],
    version: int,
    key: str = "tasks",
    optional: Collection[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
    units: Mapping[str, Units] | None = None,
) -> list[tuple]:
    """Read rows that `write_rows` wrote, also after a spreadsheet has saved them again.

    A table's other columns are named in a warning.

    Args:
        path: The file. Its content tells whether it is JSON, CSV or a workbook.
        columns: The type of each column by name: `str`, `int` or `float`. `float | None` allows blanks, and
            JSON may also leave out a key of `str | None`.
        version: The newest format version that can be read.
        key: The key under which the JSON form holds the rows.
        optional: The columns that a CSV file may lack. Their values are then None.
        aliases: For some columns, other headers by which a CSV file may call them.
        units: For some columns of floats, the units from which a table's values are converted, each with its
            size, as in `{"start": {"s": 1, "min": 60}}`.

    Returns:
        One tuple for each row, with the values in the order of `columns`.

    Raises:
        InputError: The file cannot be read, lacks a column, has a bad value, or has a newer format.
    """
    text = read_text(path)
    if looks_like_json(text):
        return _parse_json_rows(text, path, columns, version, key)
    return _parse_csv_rows(text, path, columns, optional, aliases or {}, units or {})


def parse_json_solution(text: str, path: Path, layout: type[LayoutT], version: int) -> LayoutT:
    """Parse the JSON form of a solution file, of any layout.

    Args:
        text: The content of the file.
        path: The file, for error messages.
        layout: The pydantic class of the whole document.
        version: The newest format version that can be read. A file that states none is taken to have it.

    Returns:
        The validated document.

    Raises:
        InputError: The text is not valid JSON, does not fit the layout, or has a newer format.
    """
    data = parse_json(text, path)
    if isinstance(data, dict):
        require_format(data.get("format", version), version, path)
    return validate(layout, data, path)


def _parse_json_rows(
    text: str, path: Path, columns: Mapping[str, Any], version: int, key: str
) -> list[tuple]:
    row_fields: dict[str, Any] = {name: _PYDANTIC_FIELDS[kind] for name, kind in columns.items()}
    row_layout: Any = create_model("Row", __base__=FileFields, **row_fields)
    file_fields: dict[str, Any] = {key: (list[row_layout], ...)}
    file_layout = create_model("File", __base__=FileFields, **file_fields)
    document = parse_json_solution(text, path, file_layout, version)
    return [tuple(vars(row).values()) for row in getattr(document, key)]


def _parse_csv_rows(
    text: str,
    path: Path,
    columns: Mapping[str, Any],
    optional: Collection[str],
    aliases: Mapping[str, Sequence[str]],
    units: Mapping[str, Units],
) -> list[tuple]:
    headers = {name: [header_key(header) for header in (name, *aliases.get(name, ()))] for name in columns}
    headers |= {name: with_units(headers[name], units[name]) for name in units}
    required = [name for name in columns if name not in optional]
    table = parse_table(
        text,
        path,
        is_header=has_columns(*(headers[name] for name in required)),
        needs=f"the columns {', '.join(required)}",
        may_be_empty=True,
        least_columns=len(required),
    )
    values = [
        table.quantities(headers[name], units[name], required=kind is float)
        if name in units
        else _column_values(table, headers[name], kind)
        for name, kind in columns.items()
    ]
    return list(zip(*values, strict=True))


def _column_values(table: Table, headers: Sequence[str], kind: Any) -> Sequence[object]:
    """Return the values of the column that has one of these headers, or all None if there is none."""
    column = table.find_optional(headers)
    if column is None:
        return [None] * len(table.rows)
    if kind in (str, str | None):
        return table.texts(column)
    if kind is int:
        return table.integers(column)
    return table.numbers(column, required=kind is float)
