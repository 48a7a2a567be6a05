"""Find the line of a TNTP network that names its columns, and tell from it where each column stands.

    ~  init_node  term_node  capacity  length  free_flow_time  b  power  speed  toll  link_type  ;

That is the usual order, which holds for a file without such a line. A link's tail is its "init node", and its
head the "term node". `header_key` gives a name in lower case, without spaces or signs, and `SECONDS` has the
seconds in each unit of time by such a key.
"""

import re
from pathlib import Path
from typing import NamedTuple

from graphsched.core.errors import InputError, warn
from graphsched.io.tables import header_key
from graphsched.io.units import SECONDS
from graphsched.problems.pricing.formats.tntp.lines import NumberedLine

_KEYS_BY_COLUMN = {
    "init node": "initnode init tail tailnode from fromnode",
    "term node": "termnode term head headnode to tonode",
    "capacity": "capacity",
    "length": "length",
    "free flow time": "freeflowtime fftt fft ftime",
    "B": "b alpha",
    "power": "power beta",
    "speed": "speed speedlimit",
    "toll": "toll",
    "link type": "linktype type",
}
_COLUMN_BY_KEY = {key: column for column, keys in _KEYS_BY_COLUMN.items() for key in keys.split()}
USUAL_COLUMNS = tuple(_KEYS_BY_COLUMN)
REQUIRED_COLUMNS = USUAL_COLUMNS[:7]
_WORDS_OF_ONE_NAME = re.compile(r"(?i)\b( node|free flow time|speed limit|link type)\b")
_MAX_WORDS = 8
_PER_HOUR = re.compile(r"(?i).*(/\s*(h|hr|hour)|per[ _]hour|ph)")


class Header(NamedTuple):
    """The columns of a network's links."""

    columns: tuple[str, ...] = USUAL_COLUMNS
    """Each column by its name in `USUAL_COLUMNS`, or as it is written if it is none of those."""
    time_unit: str = ""
    """The unit that follows the name of the free-flow time, if any."""
    is_stated: bool = False
    """Whether the file names its columns."""

    def time_unit_s(self, path: Path) -> float | None:
        """Return the seconds in the stated unit of time, or None if none is stated.

        Raises:
            InputError: If the unit is unknown.
        """
        if self.time_unit and header_key(self.time_unit) not in SECONDS:
            cause = f"the unit '{self.time_unit}' of the free flow time is unknown; give --time-unit"
            raise InputError(cause, path)
        return SECONDS[header_key(self.time_unit)] if self.time_unit else None


def find_header(text: str, data_lines: list[NumberedLine], path: Path) -> Header:
    """Return the last line of column names above the links, and warn of the columns that will not be read.

    Args:
        text: The content of the network file.
        data_lines: Its lines of data. The first may be the names, if those are not marked as a comment.
        path: The file, for messages.
    """
    line_count = data_lines[0][0] if data_lines else 0
    for line in reversed(text.split("\n", line_count)[:line_count]):
        if line.lstrip().startswith("<"):  # <ORIGINAL HEADER> describes an earlier form of the file.
            continue
        names = _split_names(line)
        units = dict(map(_column_and_unit, names))
        if len(units) == len(names) and units.keys() >= set(REQUIRED_COLUMNS):
            if unread := [column for column in units if column not in USUAL_COLUMNS]:
                warn(f"{path}: the column(s) {', '.join(map(repr, unread))} are not read")
            if units["capacity"] and not _PER_HOUR.fullmatch(units["capacity"]):
                warn(
                    f"{path}: the capacity in '{units['capacity']}' is read as it stands, as vehicles an hour"
                )
            return Header(tuple(units), units["free flow time"], is_stated=True)
    return Header()


def _split_names(line: str) -> list[str]:
    """Split a line at tabs, or without any at spaces. A name of several words and its unit stay together."""
    line = line.split("~", 1)[-1].strip("~; \t")
    if "\t" not in line:
        line = _WORDS_OF_ONE_NAME.sub(lambda match: match[0].replace(" ", "_"), line)
    names = re.split(r"[\t;]" if "\t" in line else r";|\s+(?![(\[\s])", line)
    return [name.strip() for name in names if header_key(name)]


def _column_and_unit(name: str) -> tuple[str, str]:
    """Return the column that a name such as "fftt(min)" or "length_km" stands for, and its unit or ""."""
    words = re.split(r"(?=[\s_(\[])", name, maxsplit=_MAX_WORDS)
    for count in range(len(words), 0, -1):
        if column := _COLUMN_BY_KEY.get(header_key("".join(words[:count]))):
            return column, "".join(words[count:]).strip(" _()[]")
    return name, ""
