"""Name the days, weeks and clock times of a timetable for people to read.

A mask is a string with a 0 or 1 for each day or week, the first on the left. A day is divided into equal
slots, which are counted from midnight.
"""

import re
from collections.abc import Set

MINUTES_PER_DAY = 1440

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def day_name(day: int, days_per_week: int) -> str:
    """Name a day, which counts from 0: "Mon", or "D1" if the week has more than seven days."""
    return _WEEKDAYS[day] if days_per_week <= len(_WEEKDAYS) else f"D{day + 1}"


def day_names(mask: str) -> str:
    """Name the days of a mask: "1010000" gives "Mon Wed"."""
    return " ".join(day_name(day, len(mask)) for day, bit in enumerate(mask) if bit == "1")


def week_ranges(mask: str) -> str:
    """Number the weeks of a mask: "11101" gives "1-3,5"."""
    ranges = ((run.start() + 1, run.end()) for run in re.finditer("1+", mask))
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def week_names(mask: str) -> str:
    """Name the weeks of a mask, so that no spreadsheet sees a date: "11101" gives "weeks 1-3 5"."""
    return f"{'week' if mask.count('1') == 1 else 'weeks'} {week_ranges(mask).replace(',', ' ')}"


def minute_of(slot: int, slots_per_day: int) -> int:
    """Give the minute of the day at which a slot begins."""
    return round(slot * MINUTES_PER_DAY / slots_per_day)


def clock_time(slot: int, slots_per_day: int = MINUTES_PER_DAY) -> str:
    """Give the time at which a slot, by default a minute, begins: slot 96 of 288 gives "08:00"."""
    hours, minutes = divmod(minute_of(slot, slots_per_day), 60)
    return f"{hours:02d}:{minutes:02d}"


def marked(mask: str) -> frozenset[int]:
    """Give the positions of a mask's ones, counted from 0."""
    return frozenset(position for position, bit in enumerate(mask) if bit == "1")


def mask_marking(positions: Set[int], length: int) -> str:
    """Undo `marked`. The mask is longer than `length` if a position needs that."""
    full_length = max(length, max(positions, default=0) + 1)
    return "".join("1" if position in positions else "0" for position in range(full_length))
