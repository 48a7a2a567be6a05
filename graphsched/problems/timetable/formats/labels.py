"""Name the days, weeks and clock times of a timetable for people to read, and read what people write.

A mask is a string with a 0 or 1 for each day or week, the first on the left. A day is divided into equal
slots, which are counted from midnight.
"""

import re
from collections.abc import Callable, Set

MINUTES_PER_DAY = 1440

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_RANGE_SIGN = re.compile(r"\s*(?:[-\u2013\u2014]|\.\.|\bto\b)\s*")
_LIST_SIGN = re.compile(r"[\s,;/&+]+|\band\b")
_CLOCK = re.compile(
    r"(?:(?:1899|190[04])-\d\d-\d\d[ t])?"  # A spreadsheet may keep a time as one on its day 0 or 1.
    r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>[0-5]\d)(?::(?P<second>00|59)(?:\.\d+)?)?)?"
    r"\s*(?:h|(?P<half>[ap])\.?m\.?)?"
)
_SHARE_OF_DAY = re.compile(r"0[.,]\d+")
"""A spreadsheet's time cell that has lost its format."""


def day_name(day: int, days_per_week: int) -> str:
    """Name a day, which counts from 0: "Mon", or "D1" if the week has more than seven days."""
    return _WEEKDAYS[day][:3] if days_per_week <= len(_WEEKDAYS) else f"D{day + 1}"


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


def parse_days(text: str) -> frozenset[int]:
    """Read days such as "Mon Wed", "Tuesday" or "Mo-Fr", as numbers from 0.

    Raises:
        ValueError: They are not days.
    """
    return _parse_ranges(text.lower(), _day_number, f"'{text}' names no days, as 'Mon Wed' does")


def parse_weeks(text: str) -> frozenset[int]:
    """Read weeks such as "weeks 1-3 5" or "1-3,5", as numbers from 0.

    Raises:
        ValueError: They are not weeks.
    """
    complaint = f"'{text}' names no weeks; write them as in 'weeks 1-6 8', which a spreadsheet keeps as text"
    return _parse_ranges(re.sub(r"w(ee)?k?s?\.?", "", text.lower()), _week_number, complaint)


def parse_clock(text: str) -> int:
    """Read a time such as "9:00", "9.30", "1:30:00 PM" or "2pm", as the minute of the day.

    Raises:
        ValueError: It is not a time.
    """
    if _SHARE_OF_DAY.fullmatch(text):
        return round(float(text.replace(",", ".")) * MINUTES_PER_DAY)
    clock = _CLOCK.fullmatch(text.lower())
    if not clock or (clock["half"] and int(clock["hour"]) > 12):
        raise ValueError(f"'{text}' is not a time such as 09:30")
    hour = int(clock["hour"]) % 12 + 12 * (clock["half"] == "p") if clock["half"] else int(clock["hour"])
    # Sums of time cells may fall short of the minute by a rounding error.
    return 60 * hour + int(clock["minute"] or 0) + (clock["second"] == "59")


def _parse_ranges(text: str, number_of: Callable[[str], int | None], complaint: str) -> frozenset[int]:
    """Read a list of items, and of ranges between two of them."""
    numbers: set[int] = set()
    for item in filter(None, _LIST_SIGN.split(_RANGE_SIGN.sub("-", text))):
        first_word, dash, last_word = item.partition("-")
        first, last = number_of(first_word), number_of(last_word if dash else first_word)
        if first is None or last is None or last < first:
            raise ValueError(complaint)
        numbers.update(range(first, last + 1))
    if not numbers:
        raise ValueError(complaint)
    return frozenset(numbers)


def _day_number(word: str) -> int | None:
    if word.startswith("d"):
        return _week_number(word[1:])
    stem = word.rstrip(".").removesuffix("s")
    days = [day for day, name in enumerate(_WEEKDAYS) if name.lower().startswith(stem)]
    return days[0] if len(days) == 1 else None


def _week_number(word: str) -> int | None:
    return int(word) - 1 if re.fullmatch(r"0?[1-9]\d?", word) else None
