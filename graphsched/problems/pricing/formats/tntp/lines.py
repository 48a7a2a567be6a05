"""Split a TNTP file into its metadata and its lines of data, and parse the numbers on those.

Metadata stands in lines such as `<NUMBER OF LINKS> 76`, and `~` begins a comment.
"""

import math
import re
from pathlib import Path

from graphsched.core.errors import InputError

_USED_METADATA = ("NUMBER OF LINKS", "FIRST THRU NODE", "TOTAL OD FLOW", "DISTANCE FACTOR", "TOLL FACTOR")
_METADATA_LINE = re.compile(r"\s*<([^>]*)>(.*)")
_MAX_NODE_ID = 2**53
"""Ids are read as floats, which are exact up to here."""

NumberedLine = tuple[int, str]
"""A line's position in its file, counted from 1, and its text without any comment."""


def looks_like_tntp(text: str) -> bool:
    """Return whether the text has a line of TNTP metadata."""
    return re.search(r"(?im)^\s*<\s*(NUMBER OF \w+|END OF METADATA)\s*>", text) is not None


def parse_number(cell: str, description: str, path: Path, line_number: int) -> float:
    """Parse a finite number that is not negative. An error calls it by its `description`."""
    try:
        value = float(cell)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        hint = "; write a decimal point and no separators" if "," in cell else ""
        fault = f"'{cell}' is not a number of 0 or more{hint}" if cell else "is an empty cell"
        cause = f"{description} {fault}"
        raise InputError(cause, path, f"line {line_number}")
    return value


def parse_node_id(cell: str, description: str, path: Path, line_number: int) -> int:
    """Parse the number of a node. An error calls it by its `description`."""
    value = parse_number(cell, description, path, line_number)
    if not value.is_integer() or value > _MAX_NODE_ID:
        raise InputError(f"{description} '{cell}' is not a node's number", path, f"line {line_number}")
    return int(value)


def metadata_and_data(text: str, path: Path) -> tuple[dict[str, float], list[NumberedLine]]:
    """Return the numbers in the metadata by name, and the lines of data."""
    metadata: dict[str, float] = {}
    data_lines: list[NumberedLine] = []
    # Whatever stands above the metadata is a title. A trips file may have no metadata at all.
    is_past_title = not looks_like_tntp(text)
    for line_number, line in enumerate(text.split("\n"), 1):
        if match := _METADATA_LINE.match(line):
            is_past_title = True
            name = " ".join(match[1].upper().split())
            value = match[2].split("~")[0].strip(" \t;")
            if name in _USED_METADATA and value:
                metadata[name] = parse_number(value, f"<{name}>", path, line_number)
        elif is_past_title:
            data = line.split("~")[0].strip()
            if data.strip("; \t"):
                data_lines.append((line_number, data))
    return metadata, data_lines
