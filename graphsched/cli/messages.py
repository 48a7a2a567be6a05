"""What the commands print to standard error: notes, warnings and progress.

`note` logs to the logger "graphsched", and `warn` issues an `InputWarning`. Both are caught here.
"""

import contextlib
import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping

from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from graphsched.core.errors import InputWarning
from graphsched.core.stopping.progress import showing_progress

_WARNING_PREFIX = "warning: "
_REDRAW_S = 0.5


def print_to_stderr(message: str) -> None:
    """Print a line to standard error, which leaves standard output to the results."""
    sys.stderr.write(f"{message}\n")  # In one piece, since another thread prints the progress.


class _MessagePrinter(logging.Handler):
    """Prints the library's notes and warnings, each only the first time that it occurs."""

    def __init__(self) -> None:
        super().__init__()
        self.printed: list[str] = []

    def print_once(self, message: str) -> None:
        if message not in self.printed:
            self.printed.append(message)
            print_to_stderr(message)

    def emit(self, record: logging.LogRecord) -> None:
        self.print_once(f"note: {record.getMessage()}")


_printer = _MessagePrinter()


@contextlib.contextmanager
def messages_to_stderr() -> Iterator[None]:
    """Print the library's notes and all warnings as plain lines, for as long as the `with` block lasts."""
    logger = logging.getLogger("graphsched")
    logger.setLevel(logging.INFO)
    logger.addHandler(_printer)
    _printer.printed.clear()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = lambda message, *_, **__: _printer.print_once(
                f"{_WARNING_PREFIX}{message}"
            )
            yield
    finally:
        logger.removeHandler(_printer)


def warnings_so_far() -> list[str]:
    """Return the text of each warning that the running command has printed."""
    return [
        line.removeprefix(_WARNING_PREFIX) for line in _printer.printed if line.startswith(_WARNING_PREFIX)
    ]


@contextlib.contextmanager
def solving_progress() -> Iterator[None]:
    """Show what runs and how far it is. A terminal gets one line that changes, and a log a line at times."""
    console = Console(stderr=True)
    if not console.is_interactive:
        with showing_progress(print_to_stderr):
            yield
        return
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)

    def redraw(line: str) -> None:
        live.start()
        live.update(Text(line), refresh=True)

    try:
        with showing_progress(redraw, _REDRAW_S):
            yield
    finally:
        live.stop()


@contextlib.contextmanager
def training_progress() -> Iterator[Callable[[float, Mapping[str, float]], None]]:
    """Show a progress bar. If standard error is not a terminal, also print a line at each validation.

    Yields:
        The function to give to `graphsched.train` as `on_update`. The bar appears at its first call.
    """
    console = Console(stderr=True)
    progress = Progress(
        TextColumn("training"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
        console=console,
        refresh_per_second=2,
    )
    bar = progress.add_task("", total=1.0, start=False)

    def on_update(share_of_budget: float, metrics: Mapping[str, float]) -> None:
        progress.start()
        progress.start_task(bar)
        progress.update(bar, completed=share_of_budget)
        # Only a validated update has it: the model's mean objective over the best baseline's.
        if "validation_ratio" in metrics:
            status = f"update {metrics['update']}: {metrics['validation_ratio']:.3f} x the best baseline"
            progress.update(bar, description=status)
            if not console.is_terminal:
                print_to_stderr(f"{share_of_budget:4.0%} {status}")

    try:
        yield on_update
    finally:
        if progress.live.is_started:
            progress.stop()
