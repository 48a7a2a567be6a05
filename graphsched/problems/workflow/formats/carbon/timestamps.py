"""Find the timestamps of a carbon table, by the headers of its columns and by their cells.

A timestamp stands in one column, or is split into a date and a time of day, or into year, month, day and
hour. It may be an interval, whose start counts. A column is given by its index. `header_words` splits a
header into its words in lower case, and `header_key` joins those. `is_stamp` says whether a text has a whole
date.
"""

import re
from collections.abc import Sequence

from graphsched.core.errors import InputError
from graphsched.io.tables import Table, header_key, header_words
from graphsched.io.times import is_stamp, parse_stamp, zone_named_in
from graphsched.problems.workflow.formats.carbon.intensity import INTENSITY_WORD, columns_named
from graphsched.problems.workflow.formats.carbon.series import CarbonSettings, Timestamps
from graphsched.problems.workflow.formats.carbon.zones import read_zones

_TIME_WORDS = (
    *("datetime", "timestamp", "time", "date", "from", "start", "mtu"),
    *("dt", "ts", "period", "hour", "utc", "day", "heure", "heures", "stunde", "hora"),
)
"""Words that mark a column of timestamps, in order of preference. MTU is ENTSO-E's market time unit."""
_OTHER_TIME_WORDS = {"created", "updated", "generated", "end", "to", "zone", "timezone", "offset", "seconds"}
"""Words that mark a column as being about time, but not as the start of a row's period."""
_SAMPLED_ROWS = 30
"""A column is judged by this many rows."""

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?"
_TIME_OF_DAY = re.compile(rf"({_CLOCK}|\d\d?)(\s*[AaPp][Mm])?(Z|[+-]\d\d:?\d\d)?")
"""Matches a time without a date, such as "6", "6:30 pm" or "06:30:00+01:00"."""
_INTERVAL = re.compile(
    r"(?P<start>.{0,30}:\d\d.{0,12}?|.{8,20}?(?= \S+ \d+[./-]))"
    r"(?: (?:[-\u2013\u2014]|to) |\u2013|/(?=\d{4}-))(?P<end>\d.*)"
)
"""A time, or a date before another date; then a dash, "to" or ISO's slash; then the end."""
_TIGHT_INTERVAL = re.compile(rf"(?P<start>.*{_CLOCK})-(?P<end>{_CLOCK})")
"""Matches "10:00-11:00", which could also be a time with its offset from UTC."""
_ZONE_IN_BRACKETS = re.compile(r"\s*[(\[]([^()\[\]]+)[)\]]")


def time_columns(header: Sequence[str], stated_name: str | None) -> list[int]:
    """Return the columns whose headers suggest timestamps: UTC first, and then as in `_TIME_WORDS`."""
    if stated_name:
        return columns_named(header, stated_name)
    ranked = []
    for column, cell in enumerate(header):
        cell_words = {*header_words(cell), header_key(cell)}
        preferences = [rank for rank, word in enumerate(_TIME_WORDS) if word in cell_words]
        if preferences and not cell_words & _OTHER_TIME_WORDS and not INTENSITY_WORD.search(header_key(cell)):
            is_local = not cell_words & {"utc", "gmt"}
            ranked.append((is_local, preferences[0], column))
    # A dataframe's index is written as the first column, with no name.
    return [column for *_, column in sorted(ranked)] or ([0] if not header[0] else [])


def read_timestamps(table: Table, settings: CarbonSettings) -> Timestamps:
    """Return when each row's period begins.

    Raises:
        InputError: No column holds dates, or a time zone is not understood.
    """
    named = time_columns(table.header, None)
    samples = {
        column: _starts([row[column] for row in table.rows[:_SAMPLED_ROWS] if row[column]])
        for column, header in enumerate(table.header)
        if column in named or not _OTHER_TIME_WORDS & set(header_words(header))
    }
    # Where the header does not tell, a bare number could be anything.
    others = [column for column, cells in samples.items() if column not in named and _has_separators(cells)]
    clocks = [column for column in named + others if samples[column] and _is_time_of_day(samples[column][0])]
    clocks = [column for column in clocks if header_key(table.header[column]) != "day"]

    parts = [table.find([name]) for name in ("year", "month", "day")]
    dated = [column for column in named + others if samples[column] and is_stamp(samples[column][0])]
    if not (dated or settings.time_column) and None not in parts:
        columns = [column for column in parts if column is not None]
        dates = [
            "-".join(f"{part:02d}" for part in date)
            for date in zip(*map(table.integers, columns), strict=True)
        ]
    else:
        columns = [_date_column(table, settings.time_column, dated, clocks, samples)]
        dates = _starts(table.texts(columns[0]))

    clock_column = next((column for column in clocks if column not in columns), None)
    if clock_column is not None and _lacks_time_of_day(dates):
        times = _times_of_day(table, clock_column)
        dates = [f"{_date_alone(date)} {time}" for date, time in zip(dates, times, strict=True)]
        columns.append(clock_column)

    day_first = settings.day_first
    if day_first is None and "mtu" in header_words(table.header[columns[0]]):
        day_first = True
    zones = read_zones(table, columns, dates, settings.timezone)
    return Timestamps(dates, zones, lambda row, cause: table.error(row, columns[0], cause), day_first)


def _date_column(
    table: Table, stated_name: str | None, dated: list[int], clocks: list[int], samples: dict[int, list[str]]
) -> int:
    """Choose among the `dated` columns, whose `samples` have dates. `clocks` have only times of day."""

    def demerits(column: int) -> tuple[bool, bool]:
        cells = samples[column]
        is_unix_time = re.fullmatch(r"\d{9,13}(\.\d+)?", cells[0])
        has_offset = re.search(r":\d\d.*(Z|[+-]\d\d:?\d\d)$", cells[0])
        has_zone = is_unix_time or has_offset or zone_named_in(table.header[column])
        is_whole = not _lacks_time_of_day(cells)
        return not (is_whole or clocks), not has_zone

    if dated and not stated_name:
        return min(dated, key=demerits)
    # The error about a column without dates comes later, and names its first cell.
    named = time_columns(table.header, stated_name)
    if not named:
        raise InputError("has no column of dates and times; name it as time_column", table.path)
    return next((column for column in named + dated if column not in clocks), named[0])


def _has_separators(cells: Sequence[str]) -> bool:
    return bool(cells and re.search(r"\d[:h]\d\d|\d[-./ ]\w+[-./ ]\d", cells[0]))


def _is_time_of_day(cell: str) -> bool:
    return _TIME_OF_DAY.fullmatch(cell.replace("h", ":")) is not None


def _lacks_time_of_day(dates: Sequence[str]) -> bool:
    """Say whether the texts are only dates, or all at midnight. A Unix time is neither."""
    return not any(re.search(r":|^\d{9}|^\d{5}[.,]", date.removesuffix(" 00:00:00")) for date in dates)


def _date_alone(date: str) -> str:
    """Write a date so that a time can follow it. Five digits are a spreadsheet's count of days."""
    is_day_count = re.fullmatch(r"[2-7][0-9]{4}", date) and is_stamp(date)
    return f"{parse_stamp(date):%Y-%m-%d}" if is_day_count else date.removesuffix(" 00:00:00")


def _starts(cells: Sequence[str]) -> list[str]:
    """Return the start of each interval, and other cells whole. Zones in brackets are left out."""
    cells = [_ZONE_IN_BRACKETS.sub("", cell) for cell in cells]
    tight = [match for match in map(_TIGHT_INTERVAL.fullmatch, cells) if match]
    # An offset from UTC would stay the same in the next row, while an interval's end is where that begins.
    adjoin = len(tight) > 1 and tight[0]["end"] != tight[1]["end"]
    adjoin = adjoin and any(tight[row]["start"].endswith(tight[1 - row]["end"]) for row in (0, 1))
    pattern = _TIGHT_INTERVAL if adjoin else _INTERVAL
    return [match["start"] if (match := pattern.fullmatch(cell)) else cell for cell in cells]


def _times_of_day(table: Table, column: int) -> list[str]:
    """Return a column of times, where "10h30" and a bare hour, with any column of minutes, get a colon."""
    times = [time.replace("h", ":") for time in _starts(table.texts(column))]
    if not all(re.fullmatch("[0-9]{1,2}", time) for time in times):
        return times
    hours = [int(time) for time in times]
    minute_column = table.find(["minute", "minutes"])
    minutes = [0] * len(hours) if minute_column is None else table.integers(minute_column)
    # Hours that are counted from 1 to 24 name the end of the hour.
    is_hour_ending = "ending" in header_words(table.header[column]) or (min(hours), max(hours)) == (1, 24)
    return [f"{hour - is_hour_ending:02d}:{minute:02d}" for hour, minute in zip(hours, minutes, strict=True)]
