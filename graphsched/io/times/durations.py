"""Parse a duration of several parts, such as "1h 2m 5s" or "1:02:05", with pytimeparse2."""

import re

import pytimeparse2  # type: ignore[import-untyped]

_SHORT_CLOCK = re.compile(r"\d+:\d\d(\.\d+)?")
_RESPELLINGS = (
    (r"^(\d+)-(\d+):(\d\d)$", r"\1d \2h \3m"),  # Slurm's days-hours:minutes
    (r"^(\d+)-(?=\d+:)", r"\1d "),  # Slurm's days-hours:minutes:seconds
    (r"^P(?:(\d+D)T?|T)", r"\1"),  # ISO 8601, as in P1DT2H
    (r"(?<=\d),(?=\d)", "."),  # A decimal comma
)
"""Patterns of the spellings that the library lacks, each with its replacement. Slurm's days-hours is not
among them, since "10-15" is likelier to be a range."""
_UNUSABLE = re.compile(r"(?i)\.(?!\d)|\.\d+\.|\d\s*(y|mo|mt)|^[^a-z:]*$|\de")
"""What the library would accept but must not: a malformed number, years, months, or a number alone."""


def is_short_clock(text: str) -> bool:
    """Say whether a text is like "1:30", which may be hours and minutes, or minutes and seconds."""
    return _SHORT_CLOCK.fullmatch(text) is not None


def parse_duration_s(text: str, short_clock_has_hours: bool = False) -> float | None:
    """Return the seconds of a duration, or None if the text is none.

    Args:
        text: The duration, with its units or with colons.
        short_clock_has_hours: Whether "1:30" is an hour and a half, rather than a minute and a half.

    Examples:
        >>> [parse_duration_s(text) for text in ("4m 10s", "1-02:00:00", "0 days 00:15:00", "PT1M", "12")]
        [250, 93600, 900, 60, None]
    """
    if is_short_clock(text):
        text = text.replace(":", "h ") + "m" if short_clock_has_hours else text.replace(":", "m ") + "s"
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    seconds = None if _UNUSABLE.search(text) else pytimeparse2.parse(text)
    return seconds if isinstance(seconds, int | float) else None
