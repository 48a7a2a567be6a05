"""Results go to standard output; progress, notes and warnings to standard error."""

import contextlib
import json
import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from graphsched.core.errors import InputWarning, printable

MOST_VIOLATIONS = 20


def say(message: str) -> None:
    print(message, file=sys.stderr)


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.said: list[str] = []

    def once(self, message: str) -> None:
        if message not in self.said:
            self.said.append(message)
            say(message)

    def emit(self, record: logging.LogRecord) -> None:
        self.once(f"note: {record.getMessage()}")


_notes = _Notes()


def warnings_so_far() -> list[str]:
    return [message.removeprefix("warning: ") for message in _notes.said if message.startswith("warning: ")]


@contextlib.contextmanager
def messages_to_stderr() -> Iterator[None]:
    logger = logging.getLogger("graphsched")
    logger.setLevel(logging.INFO)
    logger.addHandler(_notes)
    _notes.said.clear()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = lambda message, *_, **__: _notes.once(f"warning: {message}")
            yield
    finally:
        logger.removeHandler(_notes)


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return (
            f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.2f}" if abs(value) >= 10 else f"{value:.4g}"
        )
    return "-" if value is None else printable(str(value))


def print_table(rows: Iterable[Mapping[str, Any]], title: str | None = None) -> None:
    rows = list(rows)
    columns = list(dict.fromkeys(name for row in rows for name in row))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        table.add_column(
            name, justify="left" if isinstance(rows[0].get(name), str) else "right", no_wrap=True
        )
    for row in rows:
        table.add_row(*(_shown(row[name]) if name in row else "" for name in columns))
    if title:
        print(f"\n{title}")
    # Wide enough that no figure is ever cut short; a narrow terminal wraps the lines instead.
    Console(markup=False, emoji=False, highlight=False, width=400).print(table)


def _by_name(lists: Mapping[str, list[Any]], count: int) -> Iterator[dict[str, Any]]:
    columns = {name: x for name, x in lists.items() if len(x) == count and np.ndim(x) <= 2}
    for row in range(count):
        yield {
            name: " ".join(f"{_shown(each):<7}" for each in x[row]) if np.ndim(x) == 2 else x[row]
            for name, x in columns.items()
        }


def show(answer: Mapping[str, Any], as_json: bool) -> None:
    """One JSON object, or a line for each figure, then tables and violations."""
    if as_json:
        print(json.dumps(answer))
        return
    flat = {
        k: v for name, x in answer.items() for k, v in (x.items() if isinstance(x, Mapping) else [(name, x)])
    }
    for name, value in flat.items():
        if not isinstance(value, list | tuple) and (value is not None or name in answer):
            print(f"{name:<{max(map(len, flat))}}  {_shown(value)}")
    for name, value in flat.items():
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            print_table(value, name)
    # Lists that are as long as the first list of names are columns of one table.
    lists = {
        name: x
        for name, x in flat.items()
        if isinstance(x, list) and x and name not in ("violations", "warnings")
    }
    if names := next((x for x in lists.values() if isinstance(x[0], str)), None):
        print_table(_by_name(lists, len(names)))
    violations = answer.get("violations", ())
    for violation in violations[:MOST_VIOLATIONS]:
        print(f"- {printable(violation)}")
    if len(violations) > MOST_VIOLATIONS:
        print(f"and {len(violations) - MOST_VIOLATIONS} more; --json lists them all")


@contextlib.contextmanager
def training_progress() -> Iterator[Callable[[float, Mapping[str, float]], None]]:
    """A progress bar; where there is no terminal, a line at each validation as well."""
    console = Console(stderr=True)
    columns = (
        TextColumn("training"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )
    progress = Progress(*columns, console=console, refresh_per_second=2)
    task = progress.add_task("", total=1.0, start=False)

    def on_update(spent: float, row: Mapping[str, float]) -> None:
        progress.start()
        progress.start_task(task)
        progress.update(task, completed=spent)
        if "validation_ratio" in row:
            status = f"update {row['update']}: {row['validation_ratio']:.3f} x the best baseline"
            progress.update(task, description=status)
            if not console.is_terminal:
                say(f"{spent:4.0%} {status}")

    try:
        yield on_update
    finally:
        if progress.live.is_started:
            progress.stop()
