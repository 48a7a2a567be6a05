"""Warn of the columns and sheets that have data but were not read. This is the one place that does so.

`parse_table` reports each table here, and a `Table` notes in its `usage` which columns were taken from it.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from graphsched.core.errors import nearest, warn
from graphsched.io.tables.headers import header_key
from graphsched.io.tables.table import Table

_MAX_LISTED_OF_EXPORT = 6
"""Of a well-known export, only this many unread columns are named, and the rest are counted."""


class ParsedTable(NamedTuple):
    """A table, and where in its file it was found."""

    table: Table
    sheet: str = ""
    """The name of its sheet, if the file is a workbook."""
    all_sheets: Sequence[str] = ()
    """The names of all the workbook's sheets that have data."""


_parsed: ContextVar[list[ParsedTable] | None] = ContextVar("parsed_tables", default=None)


def watch(parsed: ParsedTable) -> None:
    """Have the enclosing `naming_unread_columns` look at this table when it ends."""
    if (tables := _parsed.get()) is not None:
        tables.append(parsed)


@contextlib.contextmanager
def naming_unread_columns() -> Iterator[None]:
    """At the end of a block or a decorated function, warn of what it left unread in the tables it parsed.

    There is at most one warning for each file. If blocks are nested, the outermost warns, so a column counts
    as read if any reader took it. A table from which nothing was taken was only parsed to be recognised.
    """
    if _parsed.get() is not None:
        yield
        return
    tables: list[ParsedTable] = []
    token = _parsed.set(tables)
    try:
        yield
    finally:
        _parsed.reset(token)
    by_file: dict[Path, list[ParsedTable]] = defaultdict(list)
    for parsed in tables:
        if parsed.table.usage.columns:
            by_file[parsed.table.path].append(parsed)
    for path, of_file in by_file.items():
        if findings := list(_findings(of_file)):
            warn(f"{path}: {'; '.join(findings)}")


def _findings(of_file: Sequence[ParsedTable]) -> Iterator[str]:
    by_sheet: dict[str, list[Table]] = defaultdict(list)
    for parsed in of_file:
        by_sheet[parsed.sheet].append(parsed.table)
    for tables in by_sheet.values():
        yield from _column_findings(tables[0], {column for table in tables for column in table.usage.columns})
    if unread := [f"'{sheet}'" for sheet in of_file[0].all_sheets if sheet not in by_sheet]:
        yield f"{_not_read('sheet', unread)}, only {', '.join(map(repr, by_sheet))}"


def _column_findings(table: Table, read_columns: set[int]) -> Iterator[str]:
    columns = [
        column
        for column in range(len(table.header))
        if column not in read_columns and table.has_data(column) and not _only_counts_rows(table, column)
    ]
    if not columns:
        return
    names = [
        f"'{table.header[column]}'" if table.header[column] else f"no. {column + 1}" for column in columns
    ]
    if table.usage.is_known_export and (others := len(names) - _MAX_LISTED_OF_EXPORT) > 1:
        names[_MAX_LISTED_OF_EXPORT:] = [f"and {others} more"]
    yield _not_read("column", names)
    for header in (table.header[column] for column in columns):
        for name in table.usage.absent_names:
            # `nearest` gives None unless the spellings are at least this alike, on a scale of 0 to 1.
            if header_key(header).startswith(name) or nearest(header_key(header), [name], min_similarity=0.8):
                yield f"did you mean '{name}' for '{header}'?"


def _not_read(kind: str, names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"the {kind} {names[0]} is not read"
    return f"the {kind}s {', '.join(names)} are not read"


def _only_counts_rows(table: Table, column: int) -> bool:
    """Say whether a column is a dataframe's index: it has no header, and counts from 0 or 1."""
    cells = [row[column] for row in table.rows]
    counts = ([str(first + row) for row in range(len(cells))] for first in (0, 1))
    return not table.header[column] and cells in counts
