"""Print the result of a command to standard output, as JSON or as text for people.

A summary is the dict that `--json` prints. The text form is derived from the types of its values, so that
this module needs to know no problem. `printable` escapes the control characters in a user's text.
"""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from graphsched.core.errors import printable

_MAX_PRINTED_VIOLATIONS = 20
_CONSOLE_WIDTH = 400
"""Wide enough that no number in a table is ever cut short. A narrow terminal wraps the lines instead."""


def print_summary(summary: Mapping[str, Any], as_json: bool) -> None:
    """Print the result of a command.

    Args:
        summary: Values by name. A mapping among them, such as `metrics`, is printed like the top level.
        as_json: Whether to print one JSON object. If not, print a line for each single value, then the lists
            as tables, and then the violations.
    """
    if as_json:
        print(json.dumps(summary), flush=True)
        return
    values: dict[str, Any] = {}
    for name, value in summary.items():
        values.update(value if isinstance(value, Mapping) else {name: value})

    name_width = max(map(len, values), default=0)
    for name, value in values.items():
        is_missing_metric = value is None and name not in summary
        if not isinstance(value, list | tuple) and not is_missing_metric:
            print(f"{name:<{name_width}}  {_format_value(value)}")

    lists = {name: value for name, value in values.items() if isinstance(value, list) and value}
    for name, items in lists.items():
        if isinstance(items[0], Mapping):
            print_table(items, title=name)
    _print_as_columns(
        {name: items for name, items in lists.items() if name not in ("violations", "warnings")}
    )
    _print_violations(summary.get("violations", ()))
    sys.stdout.flush()  # A signal from now on ends the process without flushing.


def print_table(rows: Iterable[Mapping[str, Any]], title: str | None = None) -> None:
    """Print a table.

    Args:
        rows: The cells of each row, by column name. A row may lack some columns.
        title: A line to print above the table.
    """
    rows = list(rows)
    columns = list(dict.fromkeys(name for row in rows for name in row))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        is_text = isinstance(rows[0].get(name), str)
        table.add_column(name, justify="left" if is_text else "right", no_wrap=True)
    for row in rows:
        table.add_row(*(_format_value(row[name]) if name in row else "" for name in columns))
    if title:
        print(f"\n{title}")
    console = Console(markup=False, emoji=False, highlight=False, width=_CONSOLE_WIDTH)
    with console.capture() as captured:
        console.print(table)
    # Padding a last column of long texts would make every row wrap in a narrow terminal.
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


def print_features(rows: Sequence[Mapping[str, str]]) -> None:
    """Print a table for each setting of `--features`, given the rows of `api.list_features`."""
    for setting in dict.fromkeys(row["features"] for row in rows):
        own_rows = (row for row in rows if row["features"] == setting)
        cells = ({name: row[name] for name in ("kind", "name", "tier", "meaning")} for row in own_rows)
        print_table(cells, title=f"train --features {setting}")


def _print_as_columns(lists: Mapping[str, list[Any]]) -> None:
    """Print one table of the first list of names, such as a game's agents, and the lists of its length.

    Each matrix with a row for each name then gets a table of its own, whose columns count from 1.
    """
    key = next((header for header, items in lists.items() if isinstance(items[0], str)), None)
    if key is None:
        return
    names = lists[key]
    aligned = {header: items for header, items in lists.items() if len(items) == len(names)}
    columns = {header: items for header, items in aligned.items() if np.ndim(items) == 1}
    print_table({header: cells[row] for header, cells in columns.items()} for row in range(len(names)))
    for header, items in aligned.items():
        if np.ndim(items) == 2:
            numbered = ({str(column): value for column, value in enumerate(row, 1)} for row in items)
            print_table(({key: name, **row} for name, row in zip(names, numbered, strict=True)), title=header)


def _print_violations(violations: Sequence[str]) -> None:
    for violation in violations[:_MAX_PRINTED_VIOLATIONS]:
        print(f"- {printable(violation)}")
    if len(violations) > _MAX_PRINTED_VIOLATIONS:
        print(f"and {len(violations) - _MAX_PRINTED_VIOLATIONS} more; --json lists them all")


def _format_value(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return printable(str(value))
    if abs(value) >= 1e5:
        return f"{value:,.0f}"
    if abs(value) >= 10:
        return f"{value:,.2f}"
    return f"{value:.4g}"
