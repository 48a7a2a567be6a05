"""Parse dates and times as people and spreadsheets write them.

A stamp is the text of one date and time. ISO 8601, Unix time, a spreadsheet's day count, and dates in
numbers or words are all understood. A date such as 03/04/2023 can be read day-first or month-first. It is
refused unless something settles which.
"""

import re
import warnings
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np
from dateutil import parser

from graphsched.core.errors import InputError
from graphsched.io.times.zones import OFFSETS_H

_DAY_COUNT_OR_UNIX_TIME = re.compile(r"\d{5}([.,]\d+)?|\d{9,10}(\.\d+)?|\d{13}")
_YEAR_LAST_DATE = re.compile(
    r"(?P<first>\d{1,2})(?P<separator>[/.-])(?P<second>\d{1,2})(?P=separator)"
    r"(?P<year>\d{4}|\d{2})(?!\d)(?P<time>.*)"
)
_ISO_END_OF_DAY = re.compile(r"(?P<date>\d{4}-\d\d-\d\d[ T])24(?P<rest>:00.*)")
"""A stamp at 24:00, which is 00:00 of the next day."""
_YEAR_AND_IMPOSSIBLE_MONTH = re.compile(r"\d{4}[-/.](1[3-9]|[2-9]\d)")

_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
"""Day 0 of a spreadsheet's day count, in which the fraction is the time of day."""
_ZONE_OFFSETS_S = {name: round(3600 * hours) for name, hours in OFFSETS_H.items()}
_WRONG_ORDER_STRETCH = 3
"""If one order of day and month makes a series over this many times as long, the other one is meant."""


def parse_stamp(text: str, day_first: bool = False) -> datetime:
    """Parse one stamp, for which the order of day and month is known.

    Args:
        text: The stamp. It must give a whole date.
        day_first: Whether 03/04/2023 is in April, rather than in March.

    Returns:
        The date and time, with its zone if the stamp has one.

    Raises:
        ValueError: The text is not a date.
    """
    text = re.sub(r"\s+", " ", text).strip().lstrip("'")
    if _DAY_COUNT_OR_UNIX_TIME.fullmatch(text):
        return _from_number(float(text.replace(",", ".")))
    if date := _YEAR_LAST_DATE.fullmatch(text):
        day, month = date.group("first", "second") if day_first else date.group("second", "first")
        year = f"20{date['year']}" if len(date["year"]) == 2 else date["year"]
        text = f"{year}-{month:0>2}-{day:0>2}{date['time']}"
    if midnight := _ISO_END_OF_DAY.match(text):
        return parse_stamp(f"{midnight['date']}00{midnight['rest']}") + timedelta(days=1)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if _YEAR_AND_IMPOSSIBLE_MONTH.match(text):  # dateutil would swap the month and the day.
            raise
    return _from_free_text(text)


def is_stamp(text: str) -> bool:
    """Say whether a text gives a whole date, under either order of day and month."""
    return bool(_readings(text))


def _from_number(value: float) -> datetime:
    """Tell a spreadsheet's day count, Unix seconds and Unix milliseconds apart by their size."""
    if 20_000 < value < 80_000:  # The years 1954 to 2119.
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(value * 86400))
    if 1e8 < value < 1e10:  # The years 1973 to 2286.
        return datetime.fromtimestamp(value, UTC)
    if 1e11 < value < 1e13:
        return datetime.fromtimestamp(value / 1000, UTC)
    raise ValueError(value)


def _from_free_text(text: str) -> datetime:
    """Parse a stamp with dateutil, but refuse an unknown zone or a date that lacks a part."""
    # dateutil reads "UTC+2" as POSIX does, west of Greenwich; people mean east.
    text = re.sub(r"(?:UTC|GMT)(?=[+-]\d)", "", text)
    with warnings.catch_warnings():
        warnings.simplefilter("error", parser.UnknownTimezoneWarning)
        try:
            # dateutil takes missing parts from the default, so two defaults agree only on a whole date.
            moment = parser.parse(text, default=datetime(2001, 1, 1), tzinfos=_ZONE_OFFSETS_S)
            with_other_default = parser.parse(text, default=datetime(2003, 3, 3), tzinfos=_ZONE_OFFSETS_S)
        except (ArithmeticError, parser.UnknownTimezoneWarning) as error:
            raise ValueError(text) from error
    if moment != with_other_default:
        raise ValueError(text)
    return moment


def parse_moment(text: str) -> datetime:
    """Parse a stamp that stands alone, so that nothing else tells the order of day and month.

    Args:
        text: The stamp.

    Returns:
        The date and time. Without a zone in the stamp, it is in UTC.

    Raises:
        ValueError: The text is not a date, or could be two different dates.
    """
    readings = _readings(text)
    if len(readings) != 1:
        raise ValueError(f"'{text}' is not one clear time; write it as in 2023-03-08T06:00:00Z")
    return readings.pop()


def _readings(text: str) -> set[datetime]:
    """Return the moments that a stamp could mean: none, one or two."""
    readings = set()
    for day_first in (True, False):
        try:
            moment = parse_stamp(text, day_first)
        except ValueError:
            continue
        readings.add(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    return readings


def parse_series(
    texts: Sequence[str],
    fail: Callable[[int, str], InputError],
    day_first: bool | None,
    zones: Sequence[tzinfo],
) -> np.ndarray:
    """Parse a column of stamps, which all have the same order of day and month.

    Unless the order is given, it is settled by dots in the dates, which mean day-first, by a day above 12,
    or by the order that gives a far shorter series.

    Args:
        texts: The stamps, at least one.
        fail: Makes the error to raise, from the index of a stamp and the cause.
        day_first: Whether the day comes before the month, or None if that is not known.
        zones: For each stamp, the time zone that it is in unless it states one.

    Returns:
        The Unix time of each stamp, in seconds.

    Raises:
        InputError: A stamp is not a date, or nothing settles the order of day and month.
    """
    readings = []
    bad_row = 0
    for order in _possible_orders(texts, day_first):
        moments: list[datetime] = []
        try:
            for text in texts:
                moments.append(parse_stamp(text, day_first=order))
            readings.append(_unix_times_s(moments, zones))
        except ValueError:
            bad_row = max(bad_row, len(moments))  # Blame the row where the better order failed.
    if not readings:
        raise fail(bad_row, f"'{texts[bad_row]}' is not a date and time like the others")
    if len(readings) == 1:
        return readings[0]

    # A series' length is the time from its earliest stamp to its latest, which `np.ptp` gives.
    shorter, longer = sorted(readings, key=np.ptp)
    if np.array_equal(shorter, longer) or np.ptp(longer) > _WRONG_ORDER_STRETCH * np.ptp(shorter):
        return shorter
    raise fail(0, f"'{texts[0]}' may be day-first or month-first; set day_first = true or false")


def _possible_orders(texts: Sequence[str], day_first: bool | None) -> tuple[bool, ...]:
    """Return the values of `day_first` that are worth trying for a column."""
    if day_first is not None:
        return (day_first,)
    first_date = _YEAR_LAST_DATE.fullmatch(texts[0].strip().lstrip("'"))
    if first_date and first_date["separator"] == ".":
        return (True,)
    order_matters = any(_YEAR_LAST_DATE.match(text.strip().lstrip("'")) for text in texts)
    return (True, False) if order_matters else (False,)


def _unix_times_s(moments: Sequence[datetime], zones: Sequence[tzinfo]) -> np.ndarray:
    """Convert a series to Unix time. When clocks go back, a repeated local time is the later of the two."""
    is_newest_first = moments[0].replace(tzinfo=None) > moments[-1].replace(tzinfo=None)
    if is_newest_first:
        return _unix_times_s(moments[::-1], zones[::-1])[::-1]
    seen = set()
    times_s = []
    for moment, zone in zip(moments, zones, strict=True):
        # `fold` picks the second occurrence of a local time that the clocks pass twice.
        with_zone = moment if moment.tzinfo else moment.replace(tzinfo=zone, fold=moment in seen)
        times_s.append(with_zone.timestamp())
        seen.add(moment)
    return np.array(times_s)
