"""Parse the links of a TNTP network, one from each line.

Values are separated by tabs, spaces or semicolons. Two tabs in a row may enclose an empty cell, or only align
the next value. A `Header` has the file's `columns` in order, and `is_stated` if the file names them.

A *connector* is a link of length 0, which ties a zone to the roads. Some networks, such as Munich's, computed
their times by a division that fails for those, and give `inf` or nothing.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from graphsched.core.errors import InputError, note, warn
from graphsched.problems.pricing.formats.tntp.header import REQUIRED_COLUMNS, USUAL_COLUMNS, Header
from graphsched.problems.pricing.formats.tntp.lines import NumberedLine, parse_node_id, parse_number

_INFINITE = ("inf", "infinity")
_UNDEFINED = (*_INFINITE, "nan", "")


class LinkRow(NamedTuple):
    """One link as the file gives it. `capacity`, `free_flow_time`, `b` and `power` give its BPR time."""

    tail_id: int
    head_id: int
    capacity: float
    length: float
    free_flow_time: float
    b: float
    power: float
    toll: float


def parse_links(
    lines: list[NumberedLine],
    header: Header,
    stated_count: float | None,
    weights: Mapping[str, float],
    path: Path,
) -> list[LinkRow]:
    """Return the links that can be driven, with one warning for each kind of repair.

    Args:
        lines: The file's lines of data.
        header: Its columns.
        stated_count: Its <NUMBER OF LINKS>, or None.
        weights: The time that a unit of "length" and of "toll" adds. With 0, such a cell may be empty.
        path: The file, for messages.

    Raises:
        InputError: If a value is missing or wrong, or there are fewer links than stated.
    """
    # The line of column names is not always marked as a comment.
    if lines and not any(re.fullmatch(r"[\d.]+", value) for value in _values(lines[0][1])):
        lines = lines[1:]
    most_values = max((len(_values(line)) for _, line in lines), default=0)
    parser = _LinkParser(header, most_values, weights, path)
    links = [link for line in lines if (link := parser.parse(*line))]
    if not links:
        raise InputError("has no links", path)
    if stated_count is not None and stated_count > len(lines):
        cause = f"has {len(lines)} links, but <NUMBER OF LINKS> is {stated_count:g}; is it cut short?"
        raise InputError(cause, path)
    if stated_count is not None and stated_count < len(lines):
        warn(f"{path}: <NUMBER OF LINKS> is {stated_count:g}, but there are {len(lines)}, and all are used")
    for repair, (first_line, *other_lines) in parser.lines_by_repair.items():
        others = f" (and so for {len(other_lines)} more link(s))" if other_lines else ""
        warn(f"{path}: line {first_line}: {repair}{others}")
    if count := sum(link.capacity == 0 and link.length * link.b > 0 for link in links):
        note(f"{path}: {count} link(s) have a length but no capacity and no time; they are open, at no cost")
    return links


def _values(line: str) -> list[str]:
    return line.replace(";", " ").split()


class _LinkParser:
    """Parses the lines of one file. `most_values` is the count of values on the fullest of them.

    Attributes:
        lines_by_repair: For each thing that had to be assumed, the lines on which it was.
    """

    def __init__(self, header: Header, most_values: int, weights: Mapping[str, float], path: Path) -> None:
        self._header, self._most_values, self._weights, self._path = header, most_values, weights, path
        self.lines_by_repair: dict[str, list[int]] = defaultdict(list)

    def parse(self, line_number: int, line: str) -> LinkRow | None:
        """Return the link on a line, or None if its time is infinite."""
        path, cells = self._path, self._cells_by_column(line_number, line)
        time = cells["free flow time"].lower()
        has_length = cells["length"] and parse_number(cells["length"], "length", path, line_number) > 0
        if time in _UNDEFINED and cells["length"] and not has_length:
            self._repair(
                line_number, "the link has length 0 and an infinite or missing time, which is read as 0"
            )
            cells["free flow time"] = "0"
        elif time in _INFINITE:
            self._repair(line_number, "the link takes forever, and is left out")
            return None
        for column, weight in self._weights.items():
            if not cells[column] and not weight:
                self._repair(line_number, f"the {column} is an empty cell, and is not needed")
                cells[column] = "0"
        link = LinkRow._make(
            (parse_node_id if column.endswith("node") else parse_number)(
                cells[column], column, path, line_number
            )
            for column in (*REQUIRED_COLUMNS, "toll")
        )
        if link.capacity == 0 and link.free_flow_time * link.b > 0:
            cause = "a link whose time depends on its flow needs a capacity"
            raise InputError(cause, path, f"line {line_number}")
        return link

    def _repair(self, line_number: int, description: str) -> None:
        self.lines_by_repair[description].append(line_number)

    def _cells_by_column(self, line_number: int, line: str) -> dict[str, str]:
        """Return the text in each column. A line that ends before the toll has none."""
        cells, columns = self._split(line), self._header.columns
        if columns == USUAL_COLUMNS[: len(columns)]:  # The names may stop short of the toll.
            columns = USUAL_COLUMNS
        cells_by_column = dict(zip(columns, cells, strict=False))
        if missing := [column for column in REQUIRED_COLUMNS if column not in cells_by_column]:
            cause = f"has {len(cells)} values, and a link also needs {', '.join(missing)}"
            raise InputError(cause, self._path, f"line {line_number}")
        if len(cells) < self._most_values:
            self._repair(
                line_number, "the link has fewer values than others; its last are taken to be missing"
            )
        return {"toll": "0", **cells_by_column}

    def _split(self, line: str) -> list[str]:
        """Split a line into cells. A gap is an empty cell if the line then fits the columns."""
        values = _values(line)
        cells = [cell for piece in re.split(r"[\t;]", line.strip("; \t")) for cell in piece.split() or [""]]
        width = len(self._header.columns)
        fits = len(cells) <= width if self._header.is_stated else len(cells) in (width, self._most_values)
        return cells if fits else values
