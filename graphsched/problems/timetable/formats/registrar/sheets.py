"""Find a registrar's tables among the files of a folder or the sheets of a workbook, and their headers.

`LAYOUTS` has the names and the columns of each table, and `keys_of` gives the keys of a name and its
synonyms. A key is a name in lower case, without spaces or punctuation.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from graphsched.core.errors import InputError, nearest, warn
from graphsched.io.manifest import instance_files
from graphsched.io.tables import TABLE_SUFFIXES, NoHeaderError, Table, has_columns, header_key, parse_table
from graphsched.io.text import Sheet, Workbook, read_text
from graphsched.problems.timetable.formats.registrar.columns import LAYOUTS, Columns, Layout, keys_of
from graphsched.problems.timetable.tables import listed

_REQUIRED_TABLES = ("term", "rooms", "classes")
MISSPELLING_SIMILARITY = 0.8
"""A name that is this much like one that we know, from 0 to 1, is taken for a misspelling and refused."""


class FoundTables(NamedTuple):
    """The tables of one term. One that the user left out is there too, without rows."""

    columns: dict[str, Columns]
    sheet_names: dict[str, str]
    """What the user calls each table."""


def table_named(name: str) -> str | None:
    """Return the table that a sheet, or a file without its suffix, is named after."""
    return next(
        (table for table, layout in LAYOUTS.items() if header_key(name) in keys_of(layout.names)), None
    )


def is_term_folder(folder: Path) -> bool:
    """Say whether a folder holds the tables of one term, rather than several instances."""
    return any(table_named(file.stem) in ("rooms", "classes") for file in _table_files(folder))


def _table_files(folder: Path) -> list[Path]:
    return [file for file in instance_files(folder) if file.suffix.lower() in TABLE_SUFFIXES]


def find_in_folder(folder: Path) -> FoundTables:
    """Read the tables that are files of a folder."""
    files = {file.name: file for file in _table_files(folder)}
    chosen = _choose({name: file.stem for name, file in files.items()}, "file", folder)
    # Excel keeps a file that begins with ~$ beside an open one.
    others = [file.name for file in instance_files(folder) if not file.name.startswith("~$")]
    _warn_of_unread([name for name in others if name not in chosen.values()], "file", folder)
    columns = {}
    for table, name in chosen.items():
        parsed = _parse(read_text(files[name]), files[name], LAYOUTS[table])
        columns[table] = _columns(replace(parsed, line_label=parsed.line_label.replace("line", "row")), table)
    return _completed(columns, {table: files[name].stem for table, name in chosen.items()}, folder)


def find_in_workbook(workbook: Workbook, path: Path) -> FoundTables:
    """Read the tables that are sheets of a workbook."""
    sheets = {sheet.name: sheet for sheet in workbook.sheets}
    chosen = _choose({name: name for name in sheets}, "sheet", path)
    _warn_of_unread([name for name in sheets if name not in chosen.values()], "sheet", path)
    columns = {}
    for table, name in chosen.items():
        # Each sheet is parsed as a file of its own, so that the warning of its unread columns names it.
        parsed = _parse(_alone(sheets[name]), Path(f"{path}: sheet '{name}'"), LAYOUTS[table])
        columns[table] = _columns(replace(parsed, path=path), table)
    return _completed(columns, chosen, path)


def _alone(sheet: Sheet) -> Workbook:
    workbook = Workbook(",".join(next(filter(any, sheet.rows))))
    workbook.sheets = [sheet]
    return workbook


def _choose(stems: dict[str, str], kind: str, source: Path) -> dict[str, str]:
    """Return the file or sheet of each table. `stems` has their names with and without a suffix."""
    chosen = {}
    strays = {header_key(stem): name for name, stem in stems.items() if not table_named(stem)}
    for table, layout in LAYOUTS.items():
        names = [name for name, stem in stems.items() if header_key(stem) == table]
        names = names or [name for name, stem in stems.items() if table_named(stem) == table]
        if len(names) > 1:
            raise InputError(f"has the table '{table}' twice, as '{names[0]}' and '{names[1]}'", source)
        if names:
            chosen[table] = names[0]
            continue
        # Going on without a misspelt table would give a timetable that ignores it.
        similarity = 0.6 if table in _REQUIRED_TABLES else MISSPELLING_SIMILARITY
        for key in keys_of(layout.names)[:2]:
            if stray := nearest(key, strays, similarity):
                raise InputError(f"unknown {kind} '{strays[stray]}'; did you mean '{table}'?", source)
    if missing := [f"'{table}'" for table in _REQUIRED_TABLES if table not in chosen]:
        present = f", only {listed(map(repr, stems))}" if stems else ""
        advice = "graphsched template timetable writes a term to start from"
        raise InputError(f"has no {kind} named {' or '.join(missing)}{present}; {advice}", source)
    return chosen


def _warn_of_unread(names: Sequence[str], kind: str, source: Path) -> None:
    if names:
        subject = (
            f"{kind}s {', '.join(map(repr, names))} are" if len(names) > 1 else f"{kind} '{names[0]}' is"
        )
        warn(f"{source}: the {subject} not read; the tables are {', '.join(LAYOUTS)}")


def _parse(text: str, path: Path, layout: Layout) -> Table:
    required = [keys_of(names) for names in layout.required]
    needs = listed(names.split()[0] for names in layout.required)
    try:
        return parse_table(text, path, has_columns(*required), needs, may_be_empty=True)
    except NoHeaderError:
        # A row with any of them is the header, of which `_columns` then says what it lacks.
        has_any = has_columns([key for keys in required for key in keys])
        return parse_table(text, path, has_any, needs, may_be_empty=True)


def _columns(parsed: Table, table: str) -> Columns:
    layout = LAYOUTS[table]
    columns = Columns.of(parsed, layout)
    known = {key for names in (*layout.required, *layout.optional) for key in keys_of(names)}
    strays = [header for header in parsed.header if header_key(header) not in known]
    for name, *synonyms in map(str.split, layout.required):
        if not columns.has(name):
            guesses = [
                nearest(name, strays),
                *(nearest(each, strays, MISSPELLING_SIMILARITY) for each in synonyms),
            ]
            stray = next(filter(None, guesses), None)
            advice = f"; did you mean '{name}' for '{stray}'?" if stray else ""
            raise columns.table_error(f"has no column '{name}'{advice}")
    if table in _REQUIRED_TABLES and not parsed.rows:
        raise columns.table_error("has a header but no rows")
    return columns


def _completed(columns: dict[str, Columns], sheet_names: dict[str, str], source: Path) -> FoundTables:
    """Add the optional tables that are absent, as tables without rows."""
    for table, layout in LAYOUTS.items():
        if table not in columns:
            header = [names.split()[0] for names in layout.required]
            columns[table] = Columns.of(Table(source, header, [], []), layout)
    return FoundTables(columns, {table: sheet_names.get(table, table) for table in LAYOUTS})
