"""The ITC 2019 rules, stated plainly. The checker reads these; the solvers have their own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from graphsched.problems.timetable.instance import Distribution, Term, Time


class Meeting(NamedTuple):
    time: Time
    room: int | None


def share_date(a: Time, b: Time) -> bool:
    return bool(a.days & b.days and a.weeks & b.weeks)


def overlap(a: Time, b: Time, travel: int = 0) -> bool:
    return share_date(a, b) and a.start < b.end + travel and b.start < a.end + travel


def clash(term: Term, a: Meeting, b: Meeting) -> bool:
    """Nobody can attend both."""
    return share_date(a.time, b.time) and overlap(a.time, b.time, term.travel.get((a.room, b.room), 0))


def _nested(a: int, b: int) -> bool:
    return (a | b) in (a, b)


def _precedes(a: Time, b: Time) -> bool:
    first, second = ((time.weeks & -time.weeks, time.days & -time.days) for time in (a, b))
    return first < second or (first == second and a.end <= b.start)


TIME_RULES: dict[str, Callable[..., bool]] = {
    "SameStart": lambda a, b: a.start == b.start,
    "SameTime": lambda a, b: (
        (a.start <= b.start and b.end <= a.end) or (b.start <= a.start and a.end <= b.end)
    ),
    "DifferentTime": lambda a, b: a.end <= b.start or b.end <= a.start,
    "SameDays": lambda a, b: _nested(a.days, b.days),
    "DifferentDays": lambda a, b: not a.days & b.days,
    "SameWeeks": lambda a, b: _nested(a.weeks, b.weeks),
    "DifferentWeeks": lambda a, b: not a.weeks & b.weeks,
    "Overlap": overlap,
    "NotOverlap": lambda a, b: not overlap(a, b),
    "Precedence": _precedes,
    "WorkDay": lambda a, b, most: not share_date(a, b) or max(a.end, b.end) - min(a.start, b.start) <= most,
    "MinGap": lambda a, b, gap: not share_date(a, b) or a.end + gap <= b.start or b.end + gap <= a.start,
}


def holds(term: Term, rule: Distribution, a: Meeting, b: Meeting) -> bool:
    """For a pair of a pair distribution, of which `a` is listed first."""
    if rule.type == "SameAttendees":
        return not clash(term, a, b)
    if rule.type in ("SameRoom", "DifferentRoom"):
        return (a.room == b.room) == (rule.type == "SameRoom")
    return TIME_RULES[rule.type](a.time, b.time, *rule.parameters)


def _bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def _blocks(times: Iterable[Time], gap: int) -> list[list[int]]:
    """The start, end and number of meetings of each block of one date."""
    blocks: list[list[int]] = []
    for time in sorted(times, key=lambda each: (each.start, each.end)):
        if blocks and time.start <= blocks[-1][1] + gap:
            blocks[-1][1:] = max(blocks[-1][1], time.end), blocks[-1][2] + 1
        else:
            blocks.append([time.start, time.end, 1])
    return blocks


def excess(rule: Distribution, times: Sequence[Time]) -> int:
    """How far these meetings are beyond the limit of a group distribution."""
    limit, gap = rule.parameters[0], rule.parameters[-1]
    if rule.type == "MaxDays":
        return max(0, len({day for time in times for day in _bits(time.days)}) - limit)
    by_date = defaultdict(list)
    for time in times:
        for week in _bits(time.weeks):
            for day in _bits(time.days):
                by_date[week, day].append(time)
    if rule.type == "MaxDayLoad":
        return sum(max(0, sum(time.length for time in own) - limit) for own in by_date.values())
    blocks = [_blocks(own, gap) for own in by_date.values()]
    if rule.type == "MaxBreaks":
        return sum(max(0, len(own) - 1 - limit) for own in blocks)
    return sum(count > 1 and end - start > limit for own in blocks for start, end, count in own)
