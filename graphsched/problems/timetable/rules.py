"""The constraints of ITC 2019 timetabling, written for clarity rather than speed.

The checker and the generator use these. The environment and the solvers have compiled versions of their own.

A class meets over the slots from `start` up to `end`, on the days and in the weeks of two bit masks. A *date*
is one day of one week. A *distribution* is a constraint on a list of classes. A pair distribution must hold
for every pair of them. A group distribution sets a limit on all of them together.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphsched.problems.timetable.instance import Distribution, Term, Time
from graphsched.problems.timetable.tables import set_bits


class Meeting(NamedTuple):
    """When and where a class meets."""

    time: Time
    """One of the class's time options."""
    room: int | None
    """The index of the room, or None for a class that needs none."""


def share_date(a: Time, b: Time) -> bool:
    """Return whether two times have a day and a week in common."""
    return bool(a.days & b.days and a.weeks & b.weeks)


def overlap(a: Time, b: Time, travel_slots: int = 0) -> bool:
    """Return whether two times overlap on some date, or are fewer than `travel_slots` apart."""
    return share_date(a, b) and a.start < b.end + travel_slots and b.start < a.end + travel_slots


def clash(term: Term, a: Meeting, b: Meeting) -> bool:
    """Return whether nobody can attend both meetings, given the travel time between their rooms."""
    # Most pairs share no date, and testing that first saves the look-up of the travel time.
    # `term.travel` maps a pair of room indices to the slots that it takes to get from one to the other.
    return share_date(a.time, b.time) and overlap(a.time, b.time, term.travel.get((a.room, b.room), 0))


def _one_contains_other(mask_a: int, mask_b: int) -> bool:
    return (mask_a | mask_b) in (mask_a, mask_b)


def _first_date(time: Time) -> tuple[int, int]:
    """Return the lowest set bits of the week mask and the day mask. These pairs sort as dates do."""
    return time.weeks & -time.weeks, time.days & -time.days


def _precedes(a: Time, b: Time) -> bool:
    """Return whether `a` first takes place before `b` first does."""
    date_a, date_b = _first_date(a), _first_date(b)
    return date_a < date_b or (date_a == date_b and a.end <= b.start)


def _fit_in_work_day(a: Time, b: Time, max_slots: int) -> bool:
    return not share_date(a, b) or max(a.end, b.end) - min(a.start, b.start) <= max_slots


def _leave_gap(a: Time, b: Time, gap_slots: int) -> bool:
    return not share_date(a, b) or a.end + gap_slots <= b.start or b.end + gap_slots <= a.start


TIME_RULES: dict[str, Callable[..., bool]] = {
    "SameStart": lambda a, b: a.start == b.start,
    "SameTime": lambda a, b: (
        (a.start <= b.start and b.end <= a.end) or (b.start <= a.start and a.end <= b.end)
    ),
    "DifferentTime": lambda a, b: a.end <= b.start or b.end <= a.start,
    "SameDays": lambda a, b: _one_contains_other(a.days, b.days),
    "DifferentDays": lambda a, b: not a.days & b.days,
    "SameWeeks": lambda a, b: _one_contains_other(a.weeks, b.weeks),
    "DifferentWeeks": lambda a, b: not a.weeks & b.weeks,
    "Overlap": overlap,
    "NotOverlap": lambda a, b: not overlap(a, b),
    "Precedence": _precedes,
    "WorkDay": _fit_in_work_day,
    "MinGap": _leave_gap,
}
"""The pair distributions that ignore rooms. Each tests two times, followed by the type's parameters."""


def pair_holds(term: Term, distribution: Distribution, a: Meeting, b: Meeting) -> bool:
    """Return whether two meetings satisfy a pair distribution that lists the class of `a` first."""
    if distribution.type == "SameAttendees":
        return not clash(term, a, b)
    if distribution.type == "SameRoom":
        return a.room == b.room
    if distribution.type == "DifferentRoom":
        return a.room != b.room
    return TIME_RULES[distribution.type](a.time, b.time, *distribution.parameters)


def _group_by_date(times: Iterable[Time]) -> Iterable[list[Time]]:
    """Return, for each date on which any of the times takes place, those that do."""
    by_date = defaultdict(list)
    for time in times:
        for week in set_bits(time.weeks):
            for day in set_bits(time.days):
                by_date[week, day].append(time)
    return by_date.values()


@dataclass(slots=True)
class _MeetingBlock:
    """Consecutive meetings of one date, with no break between them."""

    start: int
    """The first slot."""
    end: int
    """The slot after the last one."""
    meetings: int
    """The number of meetings."""


def _merge_into_blocks(times: Iterable[Time], gap_slots: int) -> list[_MeetingBlock]:
    """Merge the meetings of one date into blocks. Only a gap of more than `gap_slots` is a break."""
    blocks: list[_MeetingBlock] = []
    for time in sorted(times, key=lambda time: (time.start, time.end)):
        if blocks and time.start <= blocks[-1].end + gap_slots:
            blocks[-1].end = max(blocks[-1].end, time.end)
            blocks[-1].meetings += 1
        else:
            blocks.append(_MeetingBlock(time.start, time.end, meetings=1))
    return blocks


def group_excess(distribution: Distribution, times: Sequence[Time]) -> int:
    """Return by how much meetings at these times exceed the limit of a group distribution.

    - MaxDays(D): the number of weekdays in use beyond D.
    - MaxDayLoad(S): the slots of teaching beyond S, summed over the dates.
    - MaxBreaks(R, S): the number of breaks longer than S slots beyond R, summed over the dates.
    - MaxBlock(M, S): the number of blocks of two or more meetings that last longer than M slots. Meetings
      that are at most S slots apart belong to one block.
    """
    limit = distribution.parameters[0]
    if distribution.type == "MaxDays":
        days_in_use = {day for time in times for day in set_bits(time.days)}
        return max(0, len(days_in_use) - limit)

    times_by_date = _group_by_date(times)
    if distribution.type == "MaxDayLoad":
        loads = (sum(time.length for time in date_times) for date_times in times_by_date)
        return sum(max(0, load - limit) for load in loads)

    gap_slots = distribution.parameters[1]
    blocks_by_date = [_merge_into_blocks(date_times, gap_slots) for date_times in times_by_date]
    if distribution.type == "MaxBreaks":
        return sum(max(0, len(blocks) - 1 - limit) for blocks in blocks_by_date)
    return sum(
        block.meetings > 1 and block.end - block.start > limit
        for blocks in blocks_by_date
        for block in blocks
    )
