"""Parse dates, times, time zones and durations as people, spreadsheets and programs write them."""

from graphsched.io.times.durations import is_short_clock, parse_duration_s
from graphsched.io.times.stamps import is_stamp, parse_moment, parse_series, parse_stamp
from graphsched.io.times.zones import parse_zone, zone_named_in

__all__ = [
    "is_short_clock",
    "is_stamp",
    "parse_duration_s",
    "parse_moment",
    "parse_series",
    "parse_stamp",
    "parse_zone",
    "zone_named_in",
]
