"""Split the text of a job shop file into lines of numbers, and select the lines of one instance."""

import re
from pathlib import Path
from typing import NamedTuple

from graphsched.core import InputError, unknown

_NUMBER = re.compile(r"[+-]?(\d{1,18}(\.\d*)?|\.\d+)", re.ASCII)
_COMMENT_MARK = re.compile(r"#|//|%")
_TAILLARD_HEADING = re.compile(r"(?i)\W*(nb of jobs|number of jobs\W+number of machines\W+\w+ seed)")
_MAX_NAMES_SHOWN = 5
"""How many of a file's instances an error message lists."""


class Line(NamedTuple):
    """A line that holds either numbers alone, or words."""

    number: int
    """Its position in the file, counted from 1."""
    values: list[float]
    """Its numbers. This is empty for a line of words."""
    words: str
    """Its text without any comment. This is empty for a line of numbers."""


def _parse_line(number: int, text: str) -> Line:
    """Split a line at spaces, commas, semicolons, quotes and zero-width spaces (U+200B)."""
    # A comma is a decimal mark where spaces or semicolons already separate the numbers.
    if re.search(r"\d[\"']?[\s;]+[\"']?\d", text):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    tokens = [token for token in re.split(r"[\s,;\"'\u200b]+", text) if token]
    if all(_NUMBER.fullmatch(token) for token in tokens):
        return Line(number, [float(token) for token in tokens], "")
    return Line(number, [], text.strip())


def _nonempty_lines(text: str) -> list[Line]:
    without_comments = (_COMMENT_MARK.split(line, 1)[0] for line in text.split("\n"))
    lines = (_parse_line(number, line) for number, line in enumerate(without_comments, 1))
    return [line for line in lines if line.values or line.words]


def _instance_starts(lines: list[Line]) -> dict[str, int]:
    """Return the position in `lines` at which each instance begins, by its name in lower case.

    A file of the OR-Library, a collection of benchmarks, begins each instance with the word "instance" and a
    name. One of Taillard's benchmarks begins each with a line that names the numbers of its header, and those
    are named 1, 2 and so on. Any other file gives no entry.
    """
    starts: dict[str, int] = {}
    for position, line in enumerate(lines):
        if match := re.fullmatch(r"instance:?\s+(\S+)", line.words, re.IGNORECASE):
            starts.setdefault(match[1].lower(), position)
    if starts:
        return starts
    headings = (position for position, line in enumerate(lines) if _TAILLARD_HEADING.match(line.words))
    return {str(count): position for count, position in enumerate(headings, 1)}


def instance_lines(text: str, path: Path, name: str | None) -> list[Line]:
    """Return the lines of the instance `name`, or of the file's only instance if `name` is None.

    Raises:
        InputError: If the file has no instance of that name, or has several and no name is given.
    """
    lines = _nonempty_lines(text)
    starts = _instance_starts(lines)
    if name is not None:
        if name.lower() not in starts:
            raise InputError(unknown("instance", name, starts), path)
        begin = starts[name.lower()]
    elif len(starts) > 1:
        shown = ", ".join(list(starts)[:_MAX_NAMES_SHOWN])
        if len(starts) > _MAX_NAMES_SHOWN:
            shown += ", ..."
        raise InputError(f"holds {len(starts)} instances ({shown}); choose one with --instance", path)
    else:
        begin = next(iter(starts.values()), 0)
    end = min((start for start in starts.values() if start > begin), default=None)
    return lines[begin:end]
