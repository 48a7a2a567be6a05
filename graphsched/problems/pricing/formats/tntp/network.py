"""Join the links of X_net.tntp and the trips of X_trips.tntp into a road network.

A link is a one-way road from its tail to its head. The files give nodes by number, which is called the id
here. The trips file has a line `Origin N` for each origin, with entries `destination : trips an hour;` below.

Of the metadata, TOTAL OD FLOW is the sum of all origin-destination trips. Nodes with ids below FIRST THRU
NODE are not passable: a path may begin or end there, but not go through. DISTANCE FACTOR and TOLL FACTOR turn
a link's length and toll into a `fixed` time, which is added whatever the flow.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from graphsched.core.errors import InputError, warn
from graphsched.io.text import read_text
from graphsched.problems.pricing.formats.tntp.header import find_header
from graphsched.problems.pricing.formats.tntp.lines import (
    NumberedLine,
    metadata_and_data,
    parse_node_id,
    parse_number,
)
from graphsched.problems.pricing.formats.tntp.links import parse_links
from graphsched.problems.pricing.network import Network, RoadLinks, Trips
from graphsched.problems.pricing.shortest_paths import first_trip_without_path

_DEFAULT_TIME_UNIT_S = 60.0


def _parse_trips(lines: list[NumberedLine], path: Path) -> Iterator[tuple[int, int, float, int]]:
    """Yield the origin's id, the destination's id, the trips an hour and the line of each entry above 0."""
    origin = None
    for line_number, line in lines:
        if heading := re.match(r"(?i)origin\s*([^\s;]*)", line):
            origin = parse_node_id(heading[1], "origin", path, line_number)
            line = line[heading.end() :]
        for entry in re.sub(r"\s*:\s*", ":", line).replace(";", " ").split():
            destination, colon, trips = entry.partition(":")
            if origin is None or not colon:
                cause = f"'{entry}' is neither 'Origin N' nor 'destination : trips' below one"
                raise InputError(cause, path, f"line {line_number}")
            if per_hour := parse_number(trips, "the number of trips", path, line_number):
                destination_id = parse_node_id(destination, "destination", path, line_number)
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
    metadata, lines = metadata_and_data(read_text(path), path)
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
        time_unit: The seconds in one unit of the link times. By default the unit that their column
            states, or else 60.
        distance_weight: The time that each unit of a link's length adds. By default the file's, or else 0.
        toll_weight: The time that each unit of a link's toll adds. By default the file's, or else 0.

    Returns:
        The network, without the nodes that no link touches. A node's name is its id.

    Raises:
        InputError: If either file is missing or damaged, or a trip has no path.
    """
    if re.search(r"(?im)^\s*origin\s*\d", text):
        raise InputError("is a trips file; give the network, X_net.tntp", path)
    metadata, lines = metadata_and_data(text, path)
    if distance_weight is None:
        distance_weight = metadata.get("DISTANCE FACTOR", 0)
    if toll_weight is None:
        toll_weight = metadata.get("TOLL FACTOR", 0)

    header = find_header(text, lines, path)
    weights = {"length": distance_weight, "toll": toll_weight}
    rows = parse_links(lines, header, metadata.get("NUMBER OF LINKS"), weights, path)
    columns = np.ascontiguousarray(np.array(rows).T)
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
        time_unit_s=time_unit or header.time_unit_s(path) or _DEFAULT_TIME_UNIT_S,
    )
    if (row := first_trip_without_path(network)) is not None:
        origin_id, destination_id = node_ids[trip_table.origin[row]], node_ids[trip_table.destination[row]]
        cause = f"no path leads from node {origin_id} to node {destination_id}"
        raise InputError(cause, trips_path, f"line {line_numbers[row]}")
    return network
