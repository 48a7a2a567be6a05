"""Read a road network and its trips in the TNTP format of the TransportationNetworks collection.

There are two files. Each begins with metadata, in lines such as `<NUMBER OF LINKS> 76`, and `~` begins a
comment. X_net.tntp then has a line for each link. X_trips.tntp has a line `Origin N` for each origin, with
entries `destination : trips an hour;` below it. The files give nodes by number, which is called the id here.

A link is a one-way road from its tail, which the file calls the "init node", to its head, the "term node". Of
the metadata, TOTAL OD FLOW is the sum of all origin-destination trips. Nodes with ids below FIRST THRU NODE
are not passable: a path may begin or end there, but not go through. DISTANCE FACTOR and TOLL FACTOR turn a
link's length and toll into a `fixed` time, which is added whatever the flow.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphsched.core.errors import InputError, warn
from graphsched.io.text import read_text
from graphsched.problems.pricing.network import Network, RoadLinks, Trips
from graphsched.problems.pricing.shortest_paths import first_trip_without_path

_DEFAULT_TIME_UNIT_S = 60.0
_REQUIRED_COLUMNS = ("init node", "term node", "capacity", "length", "free flow time", "B", "power")
"""The first columns of a link's line. The speed, which is not used, and the toll may follow."""
_TOLL_COLUMN = 8  # counted from 0
_USED_METADATA = ("NUMBER OF LINKS", "FIRST THRU NODE", "TOTAL OD FLOW", "DISTANCE FACTOR", "TOLL FACTOR")
_METADATA_LINE = re.compile(r"\s*<([^>]*)>(.*)")
_MAX_NODE_ID = 2**53
"""Ids are read as floats, which are exact up to here."""

_NumberedLine = tuple[int, str]
"""A line's position in its file, counted from 1, and its text without any comment."""


class _LinkRow(NamedTuple):
    """One link as the file gives it. `capacity`, `free_flow_time`, `b` and `power` give its BPR time."""

    tail_id: int
    head_id: int
    capacity: float
    length: float
    free_flow_time: float
    b: float
    power: float
    toll: float


def looks_like_tntp(text: str) -> bool:
    """Return whether the text has a line of TNTP metadata."""
    return re.search(r"(?im)^\s*<\s*(NUMBER OF \w+|END OF METADATA)\s*>", text) is not None


def _parse_number(cell: str, description: str, path: Path, line_number: int) -> float:
    """Parse a finite number that is not negative. An error calls it by its `description`."""
    try:
        value = float(cell)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        hint = "; write a decimal point and no separators" if "," in cell else ""
        cause = f"{description} '{cell}' is not a number of 0 or more{hint}"
        raise InputError(cause, path, f"line {line_number}")
    return value


def _parse_node_id(cell: str, description: str, path: Path, line_number: int) -> int:
    value = _parse_number(cell, description, path, line_number)
    if not value.is_integer() or value > _MAX_NODE_ID:
        raise InputError(f"{description} '{cell}' is not a node's number", path, f"line {line_number}")
    return int(value)


def _metadata_and_data(text: str, path: Path) -> tuple[dict[str, float], list[_NumberedLine]]:
    """Return the numbers in the metadata by name, and the lines of data."""
    metadata: dict[str, float] = {}
    data_lines: list[_NumberedLine] = []
    # Whatever stands above the metadata is a title. A trips file may have no metadata at all.
    is_past_title = not looks_like_tntp(text)
    for line_number, line in enumerate(text.split("\n"), 1):
        if match := _METADATA_LINE.match(line):
            is_past_title = True
            name = " ".join(match[1].upper().split())
            value = match[2].split("~")[0].strip(" \t;")
            if name in _USED_METADATA and value:
                metadata[name] = _parse_number(value, f"<{name}>", path, line_number)
        elif is_past_title:
            data = line.split("~")[0].strip()
            if data.strip("; \t"):
                data_lines.append((line_number, data))
    return metadata, data_lines


def _parse_link(cells: list[str], path: Path, line_number: int) -> _LinkRow | None:
    """Parse the cells of a link's line. Return None for a link whose time is infinite."""
    required_count = len(_REQUIRED_COLUMNS)
    if len(cells) < required_count:
        cause = f"has {len(cells)} values, and a link needs {required_count}: {', '.join(_REQUIRED_COLUMNS)}"
        raise InputError(cause, path, f"line {line_number}")
    cell_by_column = dict(zip(_REQUIRED_COLUMNS, cells, strict=False))
    cell_by_column["toll"] = cells[_TOLL_COLUMN] if len(cells) > _TOLL_COLUMN else "0"
    if cell_by_column["free flow time"].lower() in ("inf", "infinity"):
        warn(f"{path}: line {line_number}: the link takes forever, and is left out")
        return None
    link = _LinkRow._make(
        (_parse_node_id if column.endswith("node") else _parse_number)(cell, column, path, line_number)
        for column, cell in cell_by_column.items()
    )
    if link.capacity == 0 and link.free_flow_time * link.b > 0:
        cause = "a link whose time depends on its flow needs a capacity"
        raise InputError(cause, path, f"line {line_number}")
    return link


def _parse_links(lines: list[_NumberedLine], metadata: dict[str, float], path: Path) -> list[_LinkRow]:
    """Return the links that can be driven, after comparing the count of all links with the metadata."""
    rows = []
    for position, (line_number, line) in enumerate(lines):
        cells = line.replace(";", " ").split()
        # The line of column names is not always marked as a comment.
        is_column_names = position == 0 and not any(re.fullmatch(r"[\d.]+", cell) for cell in cells)
        if not is_column_names:
            rows.append(_parse_link(cells, path, line_number))
    links = [row for row in rows if row is not None]
    if not links:
        raise InputError("has no links", path)
    stated_count = metadata.get("NUMBER OF LINKS", len(rows))
    if stated_count > len(rows):
        cause = f"has {len(rows)} links, but <NUMBER OF LINKS> is {stated_count:g}; is it cut short?"
        raise InputError(cause, path)
    if stated_count < len(rows):
        warn(f"{path}: <NUMBER OF LINKS> is {stated_count:g}, but there are {len(rows)}, and all are used")
    return links


def _parse_trips(lines: list[_NumberedLine], path: Path) -> Iterator[tuple[int, int, float, int]]:
    """Yield the origin's id, the destination's id, the trips an hour and the line of each entry above 0."""
    origin = None
    for line_number, line in lines:
        if heading := re.match(r"(?i)origin\s*([^\s;]*)", line):
            origin = _parse_node_id(heading[1], "origin", path, line_number)
            line = line[heading.end() :]
        for entry in re.sub(r"\s*:\s*", ":", line).replace(";", " ").split():
            destination, colon, trips = entry.partition(":")
            if origin is None or not colon:
                cause = f"'{entry}' is neither 'Origin N' nor 'destination : trips' below one"
                raise InputError(cause, path, f"line {line_number}")
            if per_hour := _parse_number(trips, "the number of trips", path, line_number):
                destination_id = _parse_node_id(destination, "destination", path, line_number)
                yield origin, destination_id, per_hour, line_number


def _bare_name(file_name: str) -> str:
    """Return a file's name in lower case, without the suffixes that TNTP files come with."""
    return re.sub(r"(?i)(\.(tntp|txt|gz))+$", "", file_name).casefold()


def _find_trips_file(network_path: Path) -> Path:
    """Return X_trips beside X_net. The exact name is preferred, but case and suffixes may differ."""
    exact_name = re.sub(r"(?i)(.*)net(work)?", r"\1trips", network_path.name)
    for file in sorted(network_path.parent.iterdir(), key=lambda file: (file.name != exact_name, file.name)):
        if file != network_path and _bare_name(file.name) == _bare_name(exact_name):
            return file
    cause = "has no trips file beside it, as X_trips.tntp is for X_net.tntp; give --trips"
    raise InputError(cause, network_path)


def _read_trips(path: Path, node_ids: np.ndarray) -> tuple[Trips, np.ndarray]:
    """Return the trips among the nodes with these sorted ids, and the line number of each row."""
    metadata, lines = _metadata_and_data(read_text(path), path)
    rows = list(_parse_trips(lines, path))
    if not rows:
        raise InputError("has no trips", path)
    origin_ids, destination_ids, per_hour, line_numbers = map(np.array, zip(*rows, strict=True))
    for ids in (origin_ids, destination_ids):
        is_unknown = ~np.isin(ids, node_ids)
        if is_unknown.any():
            row = is_unknown.argmax()
            cause = f"no link of the network touches node {ids[row]}"
            raise InputError(cause, path, f"line {line_numbers[row]}")
    stated_total = metadata.get("TOTAL OD FLOW", 0)
    if stated_total and not math.isclose(stated_total, per_hour.sum(), rel_tol=1e-3):
        warn(f"{path}: <TOTAL OD FLOW> is {stated_total:,.1f}, but the trips add up to {per_hour.sum():,.1f}")
    origin, destination = np.searchsorted(node_ids, origin_ids), np.searchsorted(node_ids, destination_ids)
    # Steady trips go on at the same rate through all periods.
    return Trips.steady(origin, destination, per_hour), line_numbers


def read_tntp(
    text: str,
    path: Path,
    trips: Path | None = None,
    time_unit: float | None = None,
    distance_weight: float | None = None,
    toll_weight: float | None = None,
) -> Network:
    """Read a network file and its trips file.

    Args:
        text: The content of the network file.
        path: The path of that file.
        trips: The trips file. By default it is looked for beside the network file.
        time_unit: The seconds in one unit of the link times. By default 60.
        distance_weight: The time that each unit of a link's length adds. By default the file's, or else 0.
        toll_weight: The time that each unit of a link's toll adds. By default the file's, or else 0.

    Returns:
        The network, without the nodes that no link touches. A node's name is its id.

    Raises:
        InputError: If either file is missing or damaged, or a trip has no path.
    """
    if re.search(r"(?im)^\s*origin\s*\d", text):
        raise InputError("is a trips file; give the network, X_net.tntp", path)
    metadata, lines = _metadata_and_data(text, path)
    if distance_weight is None:
        distance_weight = metadata.get("DISTANCE FACTOR", 0)
    if toll_weight is None:
        toll_weight = metadata.get("TOLL FACTOR", 0)

    columns = np.ascontiguousarray(np.array(_parse_links(lines, metadata, path)).T)
    node_ids, link_ends = np.unique(columns[:2].astype(np.int64), return_inverse=True)
    tail, head = link_ends.reshape(2, -1)
    capacity, length, free_flow_time, b, power, toll = columns[2:]
    links = RoadLinks(
        tail=tail,
        head=head,
        free_flow_time=free_flow_time,
        b=b,
        # A link without a capacity has a constant time, and only needs a divisor that is not 0.
        capacity=np.where(capacity > 0, capacity, 1.0),
        power=power,
        fixed=length * distance_weight + toll * toll_weight,
    )

    trips_path = trips or _find_trips_file(path)
    trip_table, line_numbers = _read_trips(trips_path, node_ids)
    network = Network(
        nodes=tuple(map(str, node_ids.tolist())),
        passable=node_ids >= metadata.get("FIRST THRU NODE", 0),
        links=links,
        trips=trip_table,
        time_unit_s=time_unit or _DEFAULT_TIME_UNIT_S,
    )
    if (row := first_trip_without_path(network)) is not None:
        origin_id, destination_id = node_ids[trip_table.origin[row]], node_ids[trip_table.destination[row]]
        cause = f"no path leads from node {origin_id} to node {destination_id}"
        raise InputError(cause, trips_path, f"line {line_numbers[row]}")
    return network
