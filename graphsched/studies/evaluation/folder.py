"""Check the output folder of an evaluation, and write its files."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from graphsched.core.errors import InputError
from graphsched.io.atomic import locked, write_atomic
from graphsched.io.tables import format_csv
from graphsched.studies.evaluation.outcome import Evaluation
from graphsched.studies.evaluation.tables import tables_of
from graphsched.studies.report.markup import LATEX_FILE, MARKDOWN_FILE, write_tables

_SUMMARY_FILE = "evaluation.json"
"""It is written first, and marks the other files as an evaluation's, which the next one may replace."""
_ROWS_FILE = "results.csv"
_FORMAT_VERSION = 1
_READING_GUIDE = (
    "Lower is better. A gap is the checked objective over the best known one, less 1. A mean gap is over the "
    "instances that have a best known value. A mean marked (k of n) is over only the k instances that the "
    "method solved, and cannot be compared with the others."
)
_UNFINISHED = "This evaluation did not finish, so some runs are missing. "


@contextlib.contextmanager
def claimed(out: Path, inputs: Iterable[Any]) -> Iterator[None]:
    """Hold the output folder, after making sure that writing to it will work and will destroy nothing.

    Args:
        out: The folder.
        inputs: Any values. Those that are the paths of files or folders are protected.

    Raises:
        InputError: The folder cannot be written or is an input, another process holds it, or a file to be
            written is an input or is not an earlier evaluation's.
    """
    files = [out / name for name in (_SUMMARY_FILE, _ROWS_FILE, MARKDOWN_FILE, LATEX_FILE)]
    input_paths = list(filter(_exists, inputs))
    for output in filter(_exists, (out, *files)):
        if any(map(output.samefile, input_paths)):
            raise InputError("is an input too; give another --out", output)
    for file in filter(_exists, files):
        if not (file.is_file() and (out / _SUMMARY_FILE).is_file()):
            raise InputError("would be replaced, and is not an evaluation's; give another --out", file)
    with locked(out):
        try:
            tempfile.TemporaryFile(dir=out).close()
        except OSError as error:
            raise InputError(f"cannot be written ({error.strerror})", out) from None
        yield


def _exists(value: Any) -> bool:
    # Unlike pathlib, os.path raises no error for an impossible name.
    return isinstance(value, str | os.PathLike) and os.path.exists(value)  # noqa: PTH110


def write_evaluation(evaluation: Evaluation, out: Path) -> None:
    """Write the means as JSON, the rows as CSV, and the tables in Markdown and LaTeX."""
    summary = {name: value for name, value in vars(evaluation).items() if name != "rows"}
    write_atomic(out / _SUMMARY_FILE, json.dumps({"format": _FORMAT_VERSION, **summary}, indent=1) + "\n")
    # A failed run has no metrics, so the rows' columns differ. The CSV writer leaves None empty.
    columns = list(dict.fromkeys(column for row in evaluation.rows for column in row))
    cells = ([row.get(column) for column in columns] for row in evaluation.rows)
    write_atomic(out / _ROWS_FILE, format_csv(columns, cells))
    reading_guide = _UNFINISHED + _READING_GUIDE if evaluation.interrupted else _READING_GUIDE
    write_tables(tables_of(evaluation), reading_guide, out)
