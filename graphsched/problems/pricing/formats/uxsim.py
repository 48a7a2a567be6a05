"""Read a road network from the three CSV files of the traffic simulator UXsim: nodes, links and demand.

Each file's kind is recognised by its header. Column names and units are spelt here as `Table` compares them:
in lower case, and without spaces or signs. So "startt" matches `start_t`, and "vehh" matches `veh/h`.
"veh" stands for vehicles, so "vehm" is vehicles a metre, and "vehs" is vehicles a second.

A link is a one-way road. A row of the demand is the trips from one node to another during a span of time.

A `Table` is a parsed file. Its `find` gives the index of the column that has one of some names, or None. In
`find(...) or 0` the column is known to exist, and the 0 only satisfies the type checker. `texts` gives a
column as text, `quantities` gives one as numbers in the base unit with None for a blank cell, and `error`
makes an InputError that names a cell. `METRES`, `METRES_PER_SECOND` and `SECONDS` map each spelling of a unit
to its size in that base unit. `has_columns` makes a test for a header row, from the allowed names of each
required column.
"""

import contextlib
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphsched.core.errors import InputError, note, unknown
from graphsched.io.tables import (
    TABLE_SUFFIXES,
    NoHeaderError,
    Table,
    has_columns,
    naming_unread_columns,
    parse_table,
)
from graphsched.io.text import Workbook, read_text
from graphsched.io.units import METRES, METRES_PER_SECOND, SECONDS, Units, with_units
from graphsched.problems.pricing.network import (
    BPR_B,
    BPR_POWER,
    SECONDS_PER_HOUR,
    LinkDynamics,
    Network,
    RoadLinks,
    Trips,
)
from graphsched.problems.pricing.shortest_paths import first_trip_without_path

# UXsim's own defaults.
_REACTION_TIME_S = 1.0  # how long a driver takes to follow the vehicle ahead
_DEFAULT_JAM_DENSITY_PER_M = 0.2  # the vehicles on each metre of a link when traffic stands still
_DEFAULT_MERGE_PRIORITY = 1.0  # a link's weight against the other links that merge at its end
_NOT_GIVEN = -1.0  # stands for whichever of a demand row's flow and volume is not used


class _NumberColumn(NamedTuple):
    """A column of numbers, none of which may be negative."""

    names: tuple[str, ...]
    """The names that it may have."""
    units: Units
    """The units that its header or cells may state, each with its size in the unit that is returned."""
    may_be_zero: bool
    """Whether 0 is allowed, or every number must be above it."""

    @property
    def headers(self) -> list[str]:
        """Each name, alone and with each unit."""
        return list(with_units(self.names, self.units))


# The columns of the links file. UXsim writes "u" for the speed on an empty link, and "kappa" for jam density.
_START_NODE = ("start", "startnode")
_END_NODE = ("end", "endnode")
_LENGTH = _NumberColumn(("length",), METRES, may_be_zero=False)
_SPEED = _NumberColumn(("u", "freeflowspeed"), METRES_PER_SECOND, may_be_zero=False)
_JAM_DENSITY = _NumberColumn(("kappa", "jamdensity"), {"vehm": 1, "vehkm": 1e-3}, may_be_zero=False)
_MERGE_PRIORITY = _NumberColumn(("mergepriority",), {}, may_be_zero=True)

# The columns of the demand file. Times count from the start of the simulation. The flow, "q", is a rate of
# departures, and the volume is the number of vehicles over the whole span.
_ORIGIN = ("orig", "origin")
_DESTINATION = ("dest", "destination")
_START_TIME = _NumberColumn(("startt", "tstart"), SECONDS, may_be_zero=True)
_END_TIME = _NumberColumn(("endt", "tend"), SECONDS, may_be_zero=True)
_FLOW = _NumberColumn(("q", "flow"), {"vehs": 1, "vehh": 1 / SECONDS_PER_HOUR}, may_be_zero=True)
_VOLUME = _NumberColumn(("volume",), {"veh": 1}, may_be_zero=True)


class _FileKind(NamedTuple):
    """How one of the three files is recognised."""

    is_header: Callable[[list[str]], bool]
    """Tells whether a row of cells is its header."""
    required_columns: str
    """Its columns as a message lists them."""


_FILE_KINDS = {
    "nodes": _FileKind(has_columns(["name"], ["x"], ["y"]), "name, x and y"),
    "links": _FileKind(
        has_columns(_START_NODE, _END_NODE, _LENGTH.headers, _SPEED.headers), "start, end, length and u"
    ),
    "demand": _FileKind(
        has_columns(_ORIGIN, _DESTINATION, _START_TIME.headers, _END_TIME.headers),
        "orig, dest, start_t, end_t and q",
    ),
}


def _tables_in_file(text: str, path: Path) -> Iterator[tuple[str, Table]]:
    """Yield the kind and the table of what a file holds. A workbook may have a sheet of each kind."""
    for kind, (is_header, required_columns) in _FILE_KINDS.items():
        with contextlib.suppress(NoHeaderError):
            yield kind, parse_table(text, path, is_header, required_columns)
            if not isinstance(text, Workbook):
                return


def parse_uxsim_table(text: str, path: Path) -> tuple[str, Table] | None:
    """Return the file's kind ("nodes", "links" or "demand") and its table, or None if it is none of them."""
    return next(_tables_in_file(text, path), None)


def _tables_in_folder(path: Path) -> dict[str, list[Table]]:
    """Return all tables of each kind in the folder `path`, or in the folder of the file `path`."""
    tables: dict[str, list[Table]] = {kind: [] for kind in _FILE_KINDS}
    for file in sorted((path if path.is_dir() else path.parent).iterdir()):
        has_table_suffix = any(suffix.lower() in TABLE_SUFFIXES for suffix in file.suffixes)
        if file != path and not (file.is_file() and has_table_suffix):
            continue
        try:
            parsed = list(_tables_in_file(read_text(file), file))
        except InputError:
            # A damaged file is skipped, unless it was asked for or has "node", "link" or "dema" in its name.
            if file == path or any(kind[:4] in file.name.lower() for kind in _FILE_KINDS):
                raise
            continue
        for kind, table in parsed:
            tables[kind].append(table)
    return tables


def _choose_table(kind: str, tables: list[Table], path: Path) -> Table:
    """Return the table whose file name is most like that of `path`. For a folder there must be only one."""
    if not tables:
        cause = f"found no {kind} file here, with the columns {_FILE_KINDS[kind].required_columns}"
        raise InputError(cause, path)
    best = tables
    if path.is_file():
        similarities = [SequenceMatcher(None, table.path.name, path.name).ratio() for table in tables]
        highest = max(similarities)
        best = [table for table, ratio in zip(tables, similarities, strict=True) if ratio == highest]
    if len(best) > 1:
        cause = f"{best[0].path.name} and {best[1].path.name} are both {kind} files; give the one to use"
        raise InputError(cause, path)
    if len(tables) > 1 and best[0].path != path:
        note(f"{path}: of several {kind} files, {best[0].path.name} is used")
    return best[0]


def _read_node_column(table: Table, column_names: tuple[str, ...], node_index: dict[str, int]) -> np.ndarray:
    """Read a column of node names as the nodes' numbers."""
    column = table.find(column_names) or 0
    names = table.texts(column)
    for row, name in enumerate(names):
        if name not in node_index:
            raise table.error(row, column, unknown("node", name, node_index))
    return np.array([node_index[name] for name in names], np.int64)


def _read_numbers(table: Table, column: _NumberColumn, default: float | None = None) -> np.ndarray:
    """Read a column of numbers. With a default, cells may be blank and the column may be absent."""
    return _require_in_range(table, column, _read_any_numbers(table, column, default))


def _read_any_numbers(table: Table, column: _NumberColumn, default: float | None) -> np.ndarray:
    cells = table.quantities(column.names, column.units, required=default is None)
    return np.array([default if cell is None else cell for cell in cells], float)


def _require_in_range(table: Table, column: _NumberColumn, values: np.ndarray) -> np.ndarray:
    is_too_low = values < 0 if column.may_be_zero else values <= 0
    if is_too_low.any():
        row = int(is_too_low.argmax())
        cause = f"{values[row]:g} is {'below' if column.may_be_zero else 'not above'} 0"
        raise table.error(row, table.find(column.headers) or 0, cause)
    return values


def _read_nodes(table: Table) -> dict[str, int]:
    """Return each node's number by its name."""
    column = table.find(["name"]) or 0
    table.skip(["x", "y"])  # UXsim only draws with them.
    node_index: dict[str, int] = {}
    for row, name in enumerate(table.texts(column)):
        if name in node_index:
            raise table.error(row, column, f"a second node is named '{name}'")
        node_index[name] = row
    return node_index


def _read_links(table: Table, node_index: dict[str, int]) -> tuple[RoadLinks, LinkDynamics]:
    """Return the links twice: as BPR functions for the built-in evaluator, and as UXsim simulates them."""
    table.skip(["name"])
    dynamics = LinkDynamics(
        length_m=_read_numbers(table, _LENGTH),
        speed_m_s=_read_numbers(table, _SPEED),
        jam_density_per_m=_read_numbers(table, _JAM_DENSITY, _DEFAULT_JAM_DENSITY_PER_M),
        merge_priority=_read_numbers(table, _MERGE_PRIORITY, _DEFAULT_MERGE_PRIORITY),
    )
    # The shortest time between two vehicles: the reaction time, plus the time to drive the space that one
    # vehicle takes in a jam. A link's capacity is one vehicle in each such headway.
    headway_s = _REACTION_TIME_S + 1 / (dynamics.speed_m_s * dynamics.jam_density_per_m)
    # A link leads from its tail to its head. `BPR_B` and `BPR_POWER` are the usual 0.15 and 4.
    links = RoadLinks(
        tail=_read_node_column(table, _START_NODE, node_index),
        head=_read_node_column(table, _END_NODE, node_index),
        free_flow_time=dynamics.length_m / dynamics.speed_m_s,
        b=np.full(len(headway_s), BPR_B),
        capacity=SECONDS_PER_HOUR / headway_s,  # vehicles an hour
        power=np.full(len(headway_s), BPR_POWER),
        fixed=np.zeros(len(headway_s)),  # time added whatever the flow, as for a toll; these files have none
    )
    return links, dynamics


def _read_flow_per_s(table: Table, span_s: np.ndarray) -> np.ndarray:
    """Return the vehicles a second of each demand row. As in UXsim, a volume above 0 overrides a flow."""
    has_volumes = table.find(_VOLUME.headers) is not None
    if not has_volumes and table.find(_FLOW.headers) is None:
        raise InputError("needs a column q, of vehicles a second, or a column volume", table.path)
    volume = _read_any_numbers(table, _VOLUME, default=_NOT_GIVEN)
    flow_per_s = _read_any_numbers(table, _FLOW, default=0.0 if has_volumes else None)
    _require_in_range(table, _VOLUME, np.where(volume == _NOT_GIVEN, 0.0, volume))
    uses_volume = (volume > 0) | ((volume == 0) & (flow_per_s < 0))
    return _require_in_range(table, _FLOW, np.where(uses_volume, volume / span_s, flow_per_s))


def _read_trips(table: Table, node_index: dict[str, int]) -> tuple[Trips, np.ndarray]:
    """Return the demand rows that have trips, and each one's row in the table."""
    start_s, end_s = _read_numbers(table, _START_TIME), _read_numbers(table, _END_TIME)
    is_empty_span = end_s <= start_s
    if is_empty_span.any():
        row = int(is_empty_span.argmax())
        raise table.error(row, table.find(_END_TIME.headers) or 0, f"{end_s[row]:g} is not after the start")
    per_hour = SECONDS_PER_HOUR * _read_flow_per_s(table, end_s - start_s)
    rows = np.flatnonzero(per_hour)
    if not len(rows):
        raise InputError("has no trips", table.path)
    origin = _read_node_column(table, _ORIGIN, node_index)
    destination = _read_node_column(table, _DESTINATION, node_index)
    return Trips(origin[rows], destination[rows], per_hour[rows], start_s[rows], end_s[rows]), rows


@naming_unread_columns()
def read_uxsim(path: Path) -> Network:
    """Read a network from any one of its three files, or from their folder.

    For the built-in evaluator, a link gets the usual BPR parameters and the capacity that it has in UXsim.

    Raises:
        InputError: If a file is missing, damaged or one of two that fit equally well, or a trip has no path.
    """
    tables = {kind: _choose_table(kind, found, path) for kind, found in _tables_in_folder(path).items()}
    node_index = _read_nodes(tables["nodes"])
    links, dynamics = _read_links(tables["links"], node_index)
    demand_table = tables["demand"]
    trips, table_rows = _read_trips(demand_table, node_index)
    passable = np.ones(len(node_index), bool)  # A path may go through any node, and not only end there.
    # `time_unit_s` is the unit of the links' times, which are in seconds here.
    network = Network(tuple(node_index), passable, links, trips, time_unit_s=1.0, dynamics=dynamics)
    # `row` is the first entry of `trips` whose destination cannot be reached from its origin.
    if (row := first_trip_without_path(network)) is not None:
        cause = f"no path leads here from node '{network.nodes[trips.origin[row]]}'"
        raise demand_table.error(table_rows[row], demand_table.find(_DESTINATION) or 0, cause)
    return network
