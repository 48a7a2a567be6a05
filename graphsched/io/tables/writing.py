"""Write a table as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
"""What a spreadsheet takes for the start of a formula, after any apostrophes."""


def format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Format a table as CSV.

    Args:
        header: The name of each column.
        rows: The rows. Text that a spreadsheet would run as a formula gets an apostrophe in front, which
            `Table.texts` removes again.

    Returns:
        The text of the file.
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_escape_formula(cell) for cell in row] for row in rows)
    return text.getvalue()


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `format_csv` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell) else cell
