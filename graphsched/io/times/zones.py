"""Recognise a time zone by its IANA name, such as Europe/Berlin, by an abbreviation, or by its offset."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

OFFSETS_H = {
    **{"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"JST": 9, "KST": 9, "AWST": 8, "ACST": 9.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
"""The hours by which each abbreviation is ahead of UTC. CST and IST mean several zones, and are absent."""
_WITH_SUMMER_TIME = {
    "Europe/Lisbon": ("WET/WEST", "WET"),
    "Europe/London": ("GMT/BST",),
    "Europe/Brussels": ("CET/CEST", "MEZ/MESZ", "CENTRAL EUROPEAN", "CET", "MEZ"),
    "Europe/Athens": ("EET/EEST", "EASTERN EUROPEAN", "EET"),
    "America/New_York": ("EST/EDT", "EASTERN", "EPT", "ET"),
    "America/Chicago": ("CST/CDT", "CPT", "CT"),
    "America/Denver": ("MST/MDT", "MT"),
    "America/Los_Angeles": ("PST/PDT", "PACIFIC", "PPT", "PT"),
}
"""The names that a series may have for a zone whose clocks change. As in the IANA database, CET is one."""
_IANA_NAMES = {name: zone for zone, names in _WITH_SUMMER_TIME.items() for name in names}
_UTC_NAMES = ("UTC", "GMT", "Z")

_OFFSET = re.compile(r"(?:UTC|GMT)?(?P<sign>[+-]?)(?P<hours>\d\d?(?:\.\d+)?)(?::?(?P<minutes>\d\d)(?::00)?)?")
_LONG_NAMES = sorted((name for name in {*_IANA_NAMES, *OFFSETS_H, *_UTC_NAMES} if len(name) > 2), key=len)
_NAME_PATTERNS = (
    r"\b(?:Africa|America|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US)/[\w/+-]+",
    r"(?i)(?:UTC|GMT) ?[+\u2212-] ?\d\d?(?:[:.]?\d\d?)?|(?<![\w:])[+-]\d\d:?\d\d(?!\d)",
    rf"(?i)(?<![a-z])(?:{'|'.join(reversed(_LONG_NAMES))})(?![a-z])",
    r"(?<=[(\[])[A-Z]{1,4}T(?=[)\]])|(?<=[ _])(?:[ECMP]T|[CI]ST)$",
)
"""How a zone stands in a longer text. The last pattern also finds abbreviations that are not known."""


def parse_zone(name: str) -> tzinfo:
    """Return the zone with a name such as "Europe/Berlin", "CET/CEST", "UTC+1" or "-05:00".

    Raises:
        ValueError: There is no such zone.
    """
    upper = name.upper().replace("\u2212", "-")
    if upper in _UTC_NAMES:
        return UTC
    if upper in _IANA_NAMES:
        return ZoneInfo(_IANA_NAMES[upper])
    if upper in OFFSETS_H:
        return timezone(timedelta(hours=OFFSETS_H[upper]))
    try:
        if offset := _OFFSET.fullmatch(upper.replace(" ", "")):
            size = timedelta(hours=float(offset["hours"]), minutes=int(offset["minutes"] or 0))
            return timezone(-size if offset["sign"] == "-" else size)
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone such as Europe/Berlin") from None


def zone_named_in(text: str) -> str | None:
    """Return the part of a text, such as a header, that names a time zone, or None if there is none.

    Examples:
        >>> [zone_named_in(text) for text in ("MTU (CET/CEST)", "time_utc", "Time UTC+1", "Date et heure")]
        ['CET/CEST', 'utc', 'UTC+1', None]
    """
    return next((match[0] for pattern in _NAME_PATTERNS if (match := re.search(pattern, text))), None)
