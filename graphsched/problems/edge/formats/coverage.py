"""Tables of the coordinates of users and of server sites, and the distances between them.

A `Table` is a parsed file with a header. Its `find` returns the first column that has one of the given
headers, or None. `parse_table` takes as the header the first row that passes a test, here that of
`has_columns`: it has a column for each list of spellings.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphsched.io.tables import Table, has_columns, naming_unread_columns, parse_table
from graphsched.io.text import read_text
from graphsched.io.units import DEGREES, with_units

_EARTH_RADIUS_M = 6_371_008.8


def _header_spellings(*names: str) -> list[str]:
    """Return these names with the usual additions. Headers are matched without case or punctuation."""
    return with_units((prefix + name for prefix in ("", "site", "user") for name in names), DEGREES)


_LATITUDE_HEADERS = _header_spellings("latitude", "lat")
_LONGITUDE_HEADERS = _header_spellings("longitude", "lon", "lng", "long")
_ID_HEADERS = ("siteid", "id", "site", "name")


class Locations(NamedTuple):
    """The rows of one table of coordinates."""

    path: Path
    """The file, for messages."""
    degrees: np.ndarray
    """float64 [rows, 2]: latitude and longitude."""
    ids: list[str]
    """The values of an id or name column, or else each row's number from 0."""
    places: list[str]
    """Where each row stands in the file, for messages."""


def _read_degrees(table: Table, headers: list[str], limit: int) -> np.ndarray:
    """Read the column that has one of these headers. Its numbers must lie from -limit to limit."""
    column = table.find(headers) or 0  # The header is known to have it; `or 0` is for the type checker.
    # With `required`, an empty cell is an error.
    degrees = np.array(table.quantities(headers, DEGREES, required=True))
    if out_of_range := np.flatnonzero(np.abs(degrees) > limit).tolist():
        row = out_of_range[0]
        raise table.error(row, column, f"{degrees[row]:g} is not within {limit} degrees of 0")
    return degrees


@naming_unread_columns()
def read_locations(path: Path, sheet_word: str = "") -> Locations:
    """Read a table that has columns of latitude and longitude.

    Args:
        path: The table.
        sheet_word: In a workbook, a sheet that has this word in its name is preferred.

    Raises:
        InputError: If a column is missing, or a coordinate is empty or out of range.
    """
    is_header = has_columns(_LATITUDE_HEADERS, _LONGITUDE_HEADERS)
    needs = "the columns latitude and longitude"
    table = parse_table(read_text(path), path, is_header, needs, sheet_word=sheet_word)
    latitudes = _read_degrees(table, _LATITUDE_HEADERS, limit=90)
    longitudes = _read_degrees(table, _LONGITUDE_HEADERS, limit=180)
    id_column = table.find(_ID_HEADERS)
    ids = [str(row) for row in range(len(table.rows))] if id_column is None else table.texts(id_column)
    return Locations(
        path, np.stack([latitudes, longitudes], axis=1), ids, [table.place(row) for row in range(len(ids))]
    )


def distances_m(origins: np.ndarray, destinations: np.ndarray) -> np.ndarray:
    """Return the great-circle distances [origins, destinations], by the haversine formula.

    Both arguments are arrays [rows, 2] of latitude and longitude in degrees.
    """
    origins, destinations = np.radians(origins)[:, None], np.radians(destinations)[None]
    haversines = np.sin((origins - destinations) / 2) ** 2
    latitude_cosines = np.cos(origins[..., 0]) * np.cos(destinations[..., 0])
    central_haversine = haversines[..., 0] + latitude_cosines * haversines[..., 1]
    return 2 * _EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(central_haversine, 1)))
