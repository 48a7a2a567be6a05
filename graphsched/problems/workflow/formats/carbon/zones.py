"""Find the time zone of each row of a carbon table.

A timestamp's own offset always counts. For the others, the zone is the first of these that the file states:
in brackets in the cell, in the header or the row of units, in a column of its own, or in a line above the
header. `zone_named_in` gives the part of a text that names a zone, or None, and `parse_zone` turns that into
the zone.
"""

import re
from collections.abc import Sequence
from datetime import datetime, tzinfo

from graphsched.core.errors import InputError, warn
from graphsched.io.tables import Table, header_key
from graphsched.io.times import parse_stamp, parse_zone, zone_named_in

_ZONE_HEADER = re.compile(r"(timezone|tz|utc|gmt|zone|time)?offset(h|hours)?|timezone(name|id)?|tz(name)?")
_DEFINITE_ZONE = re.compile(r"(?i)(utc|gmt)(?!/)|[+-]|[a-z]{2}/|[a-z]{4,}/|etc/")
"""How a name begins that leaves no doubt. An abbreviation does: people write PST for Pacific time in July."""
_OWN_ZONE = re.compile(r":\d\d.*(Z|[+-]\d\d(:?\d\d)?| [A-Z]{3,4})$|^\d{9,13}(\.\d+)?$")
"""A timestamp that states its zone, or is a Unix time."""
_WINTER_NAMES = ("WET", "CET", "MEZ", "EET")


def read_zones(
    table: Table, columns: Sequence[int], stamps: Sequence[str], setting: str | None
) -> list[tzinfo]:
    """Return the zone of each row.

    Args:
        table: The table.
        columns: The columns that the timestamps were taken from.
        stamps: The timestamps.
        setting: The host's `timezone`. It applies where the file states no zone, or only an abbreviation.

    Raises:
        InputError: The file names a zone that is not understood, and there is no setting.
    """
    if all(map(_OWN_ZONE.search, stamps)):
        return [parse_zone(setting or "UTC")] * len(stamps)
    label = " ".join(f"{table.header[column]} {table.unit(column)}".strip() for column in columns)
    names = _stated_names(table, columns, label)
    if not (any(names) or setting):
        _warn_if_local(table, label)
    zones = {}
    for name in dict.fromkeys(names):
        if setting and not _DEFINITE_ZONE.match(name):
            zones[name] = parse_zone(setting)
            continue
        try:
            zones[name] = parse_zone(name or "UTC")
        except ValueError as error:
            raise InputError(f"{error}; set timezone", table.path, table.place(names.index(name))) from None
        if setting and _offsets(zones[name]) != _offsets(parse_zone(setting)):
            warn(f"{table.path}: states that its times are in {name}, so timezone = '{setting}' is not used")
    if len(zones) == 1 and not setting and names[0].upper() in _WINTER_NAMES:
        _warn_of_summer_time(table, names[0], stamps)
    return [zones[name] for name in names]


def _stated_names(table: Table, columns: Sequence[int], label: str) -> list[str]:
    """Return the name of each row's zone as the file has it, or an empty string."""
    in_header = zone_named_in(label)
    zone_column = None if in_header else _zone_column(table)
    if zone_column is None:
        notes = (line for line in table.preamble.splitlines() if re.search(r"(?i)time ?zone|times", line))
        names = [in_header or next(filter(None, map(zone_named_in, notes)), "")] * len(table.rows)
    else:
        names = table.texts(zone_column)
    for row, cells in enumerate(table.rows):
        if bracketed := re.search(r"[(\[]([^()\[\]]+)[)\]]", " ".join(cells[column] for column in columns)):
            names[row] = bracketed[1]
    return names


def _zone_column(table: Table) -> int | None:
    """Return the column that is headed as one of time zones, or else one whose first cell is clearly one."""
    for column, header in enumerate(table.header):
        if _ZONE_HEADER.fullmatch(header_key(header)) and table.has_data(column):
            return column
    # PT is Portugal as well as Pacific time, EST is Estonia, WEST a region, and -1200 may be any number.
    is_clear = re.compile(r"(?!EST$|WEST$)[A-Z]{3,4}|.*[/:].*|UTC.*|GMT.*").fullmatch
    cells = enumerate(table.rows[0])
    return next((column for column, cell in cells if is_clear(cell) and zone_named_in(cell) == cell), None)


def _offsets(zone: tzinfo) -> list[object]:
    """Return a zone's offsets from UTC in winter and in summer."""
    return [zone.utcoffset(datetime(2024, month, 1)) for month in (1, 7)]


def _warn_if_local(table: Table, label: str) -> None:
    """Warn of times that name no zone, but are unlikely to be in UTC."""
    if "heures" in header_key(label) or header_key(label) == "dateheure":
        warn(f"{table.path}: its times are read as UTC; RTE's are local, so set timezone = 'Europe/Paris'")
    elif re.search(r"(?i)lo[ck]al|\(\w+ time\)", label):
        warn(f"{table.path}: '{label}' names no time zone, so UTC is assumed; set timezone")


def _warn_of_summer_time(table: Table, name: str, stamps: Sequence[str]) -> None:
    """A name such as CET may mean the clocks of the region, or winter time all year. Say which was taken."""
    zone = parse_zone(name)
    for stamp in stamps[:: max(1, len(stamps) // 12)]:
        try:
            is_summer = zone.dst(parse_stamp(stamp, day_first=True).replace(tzinfo=None))
        except ValueError:
            continue
        if is_summer:
            winter = datetime(2024, 1, 1, tzinfo=zone).strftime("%z")
            warn(f"{table.path}: {name} is read with summer time; for none, set timezone = '{winter}'")
            return
