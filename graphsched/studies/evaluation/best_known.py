"""Read a table of best known objectives, and match its rows with the instances of an evaluation.

A `Case` is one instance, with its `source` (name and file) and its `counts`, such as jobs and machines.
Columns are looked up by their key: the header in lower case, without spaces or punctuation.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from graphsched.core.errors import InputError, warn
from graphsched.io.manifest import sha256_of
from graphsched.io.tables import Table, header_key, naming_unread_columns, parse_table
from graphsched.io.text import read_text
from graphsched.studies.evaluation.inputs import Case, possible_names, without_suffix

_NAME_KEYS = ("instance", "instancename", "name", "file", "filename", "problem", "id")
_BEST_KEYS = (
    "bestknown",
    "bestknownsolution",
    "bks",
    "optimum",
    "optimal",
    "opt",
    "upperbound",
    "ub",
    "best",
)
"""A row's value is from the first of these that it has, since an open instance has no optimum."""
_BOUND_KEYS = ("lowerbound", "lb")
_MAX_LISTED_NAMES = 8


class _Row(NamedTuple):
    name: str
    best_known: float | None
    lower_bound: float | None
    counts: Mapping[str, float | None]
    """What it says of the instance's counts, such as its jobs."""


def with_best_known(cases: Sequence[Case], table: Path | Mapping[str, float]) -> list[Case]:
    """Give each instance its best known objective, and warn of those that get none.

    Args:
        cases: The instances.
        table: A file with a row for each instance, or the values by the instances' names.

    Raises:
        InputError: The table cannot be read, or gives an instance two values.
    """
    source = table if isinstance(table, Path) else "best_known"
    rows = _read_rows(table, cases[0].counts) if isinstance(table, Path) else _given_rows(table)
    rows_by_key = defaultdict(list)
    for row in rows:
        for key in {_key(row.name), _key(without_suffix(row.name))}:
            rows_by_key[key].append(row)

    cases_by_row_name = defaultdict(list)
    for case in cases:
        if match := _row_of(case, rows_by_key, source):
            cases_by_row_name[match.name].append((case, match))
    matched: dict[str, Case] = {}
    for row_name, pairs in cases_by_row_name.items():
        sources = [case.source for case, _ in pairs]
        if len(pairs) > 1 and len({sha256_of(each.file) if each.file else each.name for each in sources}) > 1:
            names = _listed([each.name for each in sources])
            warn(f"{source}: '{row_name}' fits different instances, so it is not used; name them as {names}")
        else:
            matched |= {case.source.name: _with_row(case, row, source) for case, row in pairs}

    cases = [matched.get(case.source.name, case) for case in cases]
    if unknown := [case.source.name for case in cases if case.best_known is None]:
        warn(
            f"{source}: {len(unknown)} of {len(cases)} instance(s) have no best known value, and are left "
            f"out of the mean gaps: {_listed(unknown)}"
        )
    return list(cases)


@naming_unread_columns()
def _read_rows(path: Path, count_names: Collection[str]) -> list[_Row]:
    needs = "a column 'instance', and one such as 'best_known' or 'upper_bound'"
    table = parse_table(read_text(path), path, _is_header, needs)
    name_column = table.find(_NAME_KEYS) or 0
    best_columns = _best_columns(table, name_column)
    bound_column = table.find(_BOUND_KEYS)
    found = {name: table.find([header_key(name)]) for name in count_names}
    count_columns = {
        name: column for name, column in found.items() if column not in (None, bound_column, *best_columns)
    }

    def numbers(column: int | None) -> Sequence[float | None]:
        return [None] * len(table.rows) if column is None else table.numbers(column)

    values, bounds = [numbers(column) for column in best_columns], numbers(bound_column)
    counts = {name: numbers(column) for name, column in count_columns.items()}
    return [
        _Row(
            name,
            next((column[row] for column in values if column[row] is not None), None),
            bounds[row],
            {count_name: column[row] for count_name, column in counts.items()},
        )
        for row, name in enumerate(table.texts(name_column))
    ]


def _is_header(cells: list[str]) -> bool:
    """Beside the names there must be a column that is known to hold the values, or only one other."""
    keys = [header_key(cell) for cell in cells]
    others = [key for key in keys if key and key not in _NAME_KEYS]
    has_values = any(map(_is_best_key, others)) or (len(others) == 1 and others[0] not in _BOUND_KEYS)
    return has_values and any(key in _NAME_KEYS for key in keys)


def _is_best_key(key: str) -> bool:
    """Besides the usual keys, accept such as "best known makespan"."""
    return key in _BEST_KEYS or key.startswith(("bestknown", "optimal"))


def _best_columns(table: Table, name_column: int) -> list[int]:
    keys = {column: header_key(header) for column, header in enumerate(table.header) if column != name_column}
    preferred = dict.fromkeys([*_BEST_KEYS, *filter(_is_best_key, keys.values())])
    columns = [column for key in preferred if (column := table.find([key])) is not None]
    return columns or [column for column, key in keys.items() if key and key not in _NAME_KEYS]


def _given_rows(values: Mapping[str, float]) -> list[_Row]:
    for name, value in values.items():
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise InputError(f"{value!r} is not a finite number", "best_known", str(name))
    return [_Row(str(name), float(value), None, {}) for name, value in values.items()]


def _key(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").casefold()


def _row_of(case: Case, rows_by_key: Mapping[str, list[_Row]], source: object) -> _Row | None:
    """Return the row that names an instance most exactly, such as "rdata/la01" rather than "la01"."""
    file = case.source.file
    for name in (*reversed(possible_names(file) if file else ()), case.source.name):
        if rows := rows_by_key.get(_key(name)):
            if len({row.best_known for row in rows}) > 1:
                raise InputError(f"has different values for '{name}'", source)
            return rows[0]
    return None


def _with_row(case: Case, row: _Row, source: object) -> Case:
    for name, count in row.counts.items():
        if count not in (None, case.counts.get(name, count)):
            warn(
                f"{source}: '{row.name}' has {count:g} {name}, but {case.source.name} has "
                f"{case.counts[name]}; is it the same instance?"
            )
    if row.best_known is not None and row.best_known <= 0:
        warn(f"{source}: the value of '{row.name}' is not positive, so a gap to it would mean nothing")
        return case
    return replace(case, best_known=row.best_known, lower_bound=row.lower_bound)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED_NAMES} more" if len(names) > _MAX_LISTED_NAMES else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + more
