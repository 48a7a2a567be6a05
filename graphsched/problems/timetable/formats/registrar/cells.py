"""Parse single cells of a registrar's tables: times of day, dates, weekdays, weeks, and names.

Each function takes the text of a cell, and raises a ValueError that says what is wrong with it. Days and
weeks become bit masks, in which bit 0 is Monday or the first week.
"""

import contextlib
import re
import unicodedata
import zoneinfo
from collections.abc import Iterable, Sequence
from datetime import UTC, date

from graphsched.core.errors import printable, unknown
from graphsched.io.tables import restore_names
from graphsched.io.times import is_stamp, parse_moment, parse_stamp, parse_zone
from graphsched.problems.timetable.tables import DAY_MINUTES, WEEKDAYS

_CLOCK = re.compile(
    r"(?:(?:1899-12-3[01]|1900-01-0[01]|1904-01-01)[ t])?"  # A spreadsheet's day 0.
    r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?)?"
    r" ?(?:h|hrs|(?P<half>[ap])\.? ?m?\.?)?"
)
_NAMED_TIMES = {"noon": "12:00", "12 noon": "12:00", "midday": "12:00", "midnight": "0:00"}
_SHARE_OF_DAY = re.compile(r"0[.,]\d+")
"""How a spreadsheet stores a time, and shows it once the cell has lost its format."""
_RANGE_SIGN = re.compile(r"\s*(?:[-\u2010-\u2015\u2212]|\.\.|\b(?:to|through)\b)\s*")
_ITEM_SEPARATOR = re.compile(r"(?:[;,/&+\s]|\band\b)+")
_NAMED_DAYS = {"weekdays": "mon-fri", "weekend": "sat-sun", "weekends": "sat-sun"} | dict.fromkeys(
    ("all", "any", "daily", "everyday"), "mon-sun"
)
_SMALL_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[-. ]+[a-z]{3}|[a-z]{3}[-. ]+\d\d?|\d\d?/\d\d?/\d{4}")
"""What a spreadsheet makes of a range such as 1-6."""


def _plain(text: str) -> str:
    """Return a text without its differences of case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def parse_time(text: str) -> int:
    """Return the minutes since midnight of a time such as 9:00, 09:00:00, 9.30, 0930, 9am or 24:00."""
    plain = _NAMED_TIMES.get(_plain(text), _plain(text).lstrip("'"))
    if _SHARE_OF_DAY.fullmatch(plain):
        return round(float(plain.replace(",", ".")) * DAY_MINUTES)
    if clock := _CLOCK.fullmatch(plain):
        hour = int(clock["hour"])
        if clock["half"] and hour <= 12:
            hour = hour % 12 + 12 * (clock["half"] == "p")
        minutes = 60 * hour + int(clock["minute"] or 0) + round(float(clock["second"] or 0) / 60)
        if minutes <= DAY_MINUTES:
            return minutes
    raise ValueError(f"'{text}' is not a time of day such as 09:30 or 2pm")


def parse_end_time(text: str) -> int:
    """Do as `parse_time`, but take midnight for the end of the day."""
    return parse_time(text) or DAY_MINUTES


def parse_date(text: str) -> date:
    """Return a date. One that could be day-first or month-first is refused."""
    advice = "write it as year-month-day, as in 2027-02-15"
    try:
        has_dots = re.fullmatch(r"\d\d?\.\d\d?\.\d+", text)
        day = (parse_stamp(text, day_first=True) if has_dots else parse_moment(text)).date()
    except ValueError:
        cause = "may be day-first or month-first" if is_stamp(text) else "is not a date"
        raise ValueError(f"'{text}' {cause}; {advice}") from None
    if not 1970 <= day.year <= 2200:
        raise ValueError(f"'{text}' is in the year {day.year}; {advice}")
    return day


def parse_timezone(text: str) -> str:
    """Return the IANA name of a zone. A fixed offset is refused, since it says nothing of summer time."""
    with contextlib.suppress(ValueError):
        zone = parse_zone(text)
        if zone is UTC or isinstance(zone, zoneinfo.ZoneInfo):
            return str(zone)
        raise ValueError
    if name := Names("time zone", sorted(zoneinfo.available_timezones())).find(text.replace(" ", "_")):
        return name
    cause = unknown("time zone", text, sorted(zoneinfo.available_timezones()))
    raise ValueError(cause if cause.endswith("?") else f"{cause}; give one such as Europe/London")


def _ranges(text: str) -> list[list[str]]:
    """Split "1 - 6; 8" into [["1", "6"], ["8"]]."""
    return [item.split("-", 1) for item in _ITEM_SEPARATOR.split(_RANGE_SIGN.sub("-", text)) if item]


def _weekday(text: str) -> int:
    word = text.rstrip(".")
    days = [
        day
        for day, name in enumerate(WEEKDAYS)
        if word and (f"{name.lower()}s".startswith(word) or word == f"{name[:3].lower()}s")
    ]
    if len(days) != 1:
        raise ValueError(unknown("day", text, WEEKDAYS))
    return days[0]


def parse_days(text: str) -> int:
    """Return the mask of weekdays such as "Mon-Fri", "Monday; Wed", "Sun-Thu" or "daily"."""
    plain = _plain(text)
    ranges = _ranges(_NAMED_DAYS.get(plain.replace(" ", ""), plain))
    if not ranges or re.search(r"\d", plain):
        raise ValueError(f"'{text}' is not days of the week, such as Mon-Fri or Mon; Wed")
    mask = 0
    for ends in ranges:
        first, last = _weekday(ends[0]), _weekday(ends[-1])
        for offset in range((last - first) % 7 + 1):
            mask |= 1 << (first + offset) % 7
    return mask


def parse_weeks(text: str, term_weeks: int) -> int:
    """Return the mask of weeks such as "1-6;8", "odd", "even" or "all"."""
    plain = re.sub(r"\b(weeks?|wks?|w)(?=[\d ]|$)", "", _plain(text).lstrip("'")).strip()
    if _SMALL_DATE.fullmatch(plain) and not plain.startswith("all"):
        advice = "a spreadsheet turns 1-6 into one, so write 1 to 6, or format the column as text"
        raise ValueError(f"'{text}' is a date; {advice}")
    named = {"all": (1, 1), "every": (1, 1), "odd": (1, 2), "even": (2, 2)}
    weeks: set[int] = set()
    if plain in named:
        first, step = named[plain]
        weeks.update(range(first, term_weeks + 1, step))
    else:
        for ends in _ranges(plain):
            numbers = [int(end.removesuffix(".0")) for end in ends if re.fullmatch(r"\d{1,9}(\.0)?", end)]
            if len(numbers) < len(ends) or numbers[0] > numbers[-1]:
                raise ValueError(f"'{text}' is not weeks such as 1-6;8, odd or even")
            if numbers[0] < 1 or numbers[-1] > term_weeks:
                raise ValueError(f"'{text}' is outside the term, whose weeks are 1 to {term_weeks}")
            weeks.update(range(numbers[0], numbers[-1] + 1))
    if not weeks:
        raise ValueError(f"'{text}' is no week of the term")
    return sum(1 << (week - 1) for week in weeks)


def parse_name(text: str) -> str:
    """Return a name without its stray spaces."""
    name = " ".join(text.split())
    if printable(name) != name:
        raise ValueError(f"'{name}' holds a control character")
    return name


def parse_list(text: str, separators: str = ";") -> list[str]:
    """Return the names in a cell, which are separated by semicolons or stand on lines of their own."""
    names = list(filter(None, map(parse_name, re.split(f"[{separators}\n]", text))))
    if not names:
        raise ValueError(f"'{text}' holds no name")
    return names


class Names:
    """The names of one kind of thing. Case and spacing do not matter, and the first spelling is kept."""

    def __init__(self, kind: str, names: Iterable[str] = ()) -> None:
        self.kind = kind
        self._spellings: dict[str, str] = {}
        for name in names:
            self.add(name)

    def add(self, name: str) -> str:
        """Note a name, which may be known already, and return its first spelling."""
        return self._spellings.setdefault(_plain(name), parse_name(name))

    def add_all(self, names: Iterable[str]) -> tuple[str, ...]:
        """Do as `add` for several names, and drop repeats."""
        return tuple(dict.fromkeys(map(self.add, names)))

    def find(self, name: str) -> str | None:
        """Return the first spelling of a name, or None if it is unknown."""
        return self._spellings.get(_plain(name))

    def all(self) -> list[str]:
        """Return every name."""
        return list(self._spellings.values())


def _meanings(name: str, kinds: Sequence[Names]) -> list[tuple[str, str]]:
    """Return each kind that has a name, with its spelling there. The kind may stand before the name."""
    if meanings := [(names.kind, found) for names in kinds if (found := names.find(name))]:
        return meanings
    first_word, _, rest = name.partition(" ")
    for names in kinds:
        if first_word.casefold().rstrip(":") == names.kind and (found := names.find(rest)):
            return [(names.kind, found)]
    for names in kinds:  # A spreadsheet may have turned 007 into 7 in one table, and not in the other.
        if found := names.find(restore_names([name], names.all(), names.kind)[0]):
            return [(names.kind, found)]
    return []


def look_up(text: str, kinds: Sequence[Names], what: str) -> list[list[tuple[str, str]]]:
    """Look up the names in a cell.

    Args:
        text: The cell. Commas separate too, if that alone gives known names.
        kinds: The names that it may hold.
        what: Those kinds in words, for the error.

    Returns:
        For each name, its one or more meanings as (kind, first spelling), in the order of `kinds`.

    Raises:
        ValueError: A name is unknown. The message suggests the nearest.
    """
    found = []
    for name in parse_list(text):
        meanings = [_meanings(name, kinds)]
        if not meanings[0] and name.strip(", "):
            meanings = [_meanings(each, kinds) for each in parse_list(name, ",")]
        if not all(meanings):
            raise ValueError(unknown(what, name, [each for names in kinds for each in names.all()]))
        found += meanings
    return found
