"""Decide whether a column of a table has decimal points or decimal commas.

A *numeral* is the text of a cell without spaces between thousands. Most are numbers under only one of the two
marks, which settles it. Some, such as 1.500, are *doubtful*: they are numbers under both, 1,000 times apart.
`parse_numeral` gives NaN for what is no number under a mark.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from graphsched.io.numerals import parse_numeral


class Verdict(NamedTuple):
    """What is known of a column's decimal mark."""

    mark: str | None
    """A point or a comma, or None if the column is ambiguous."""
    doubtful: str | None = None
    """A numeral whose value depends on the mark, if that is unknown or no more than likely."""


def _marks_that_fit(numeral: str) -> list[str]:
    """Return the marks under which a numeral is a number, or none if it has neither a point nor a comma."""
    if "." not in numeral and "," not in numeral:
        return []
    return [mark for mark in ".," if math.isfinite(parse_numeral(numeral, mark))]


def decide_mark(numerals: Sequence[str], other_numerals: Iterable[str], delimiter: str) -> Verdict:
    """Decide by the column itself, or else by the other columns, or else by the delimiter.

    Args:
        numerals: The column.
        other_numerals: The cells of the table's other columns.
        delimiter: The character between the cells. Spreadsheets use ";" where the decimal mark is a comma.
    """
    doubtful = []
    for numeral in numerals:
        marks = _marks_that_fit(numeral)
        if len(marks) == 1:
            return Verdict(marks[0])
        doubtful += [numeral] if marks else []
    has_comma = any("," in numeral for numeral in doubtful)
    if not doubtful or (delimiter == "," and not has_comma):
        return Verdict(".")
    ambiguous = Verdict(None, doubtful[0])

    marks_elsewhere = {marks[0] for marks in map(_marks_that_fit, other_numerals) if len(marks) == 1}
    if delimiter == ",":
        return ambiguous if "," in marks_elsewhere else Verdict(".")
    if marks_elsewhere:
        contradicts_delimiter = delimiter == ";" and has_comma and "." in marks_elsewhere
        return ambiguous if len(marks_elsewhere) > 1 or contradicts_delimiter else Verdict(*marks_elsewhere)

    separator = "," if has_comma else "."
    whole_numbers = [numeral for numeral in numerals if numeral.isdecimal()]
    if any(len(numeral) > 3 for numeral in whole_numbers):  # This column does not group its thousands.
        return Verdict(separator)
    # A program that writes 900 without decimals would write 1.5, and not 1.500.
    if whole_numbers and any(numeral.endswith("0") for numeral in doubtful):
        return Verdict(",", doubtful[0]) if (delimiter, separator) == (";", ".") else ambiguous
    return Verdict(separator) if (delimiter == ";") == has_comma else ambiguous
