"""The options of one class as a bit set, and the options that a meeting of another class rules out.

An *option* is one of the class's times with one of its rooms. Its number is the room's position times the
number of times, plus the time's position. The options of one room are thus consecutive bits.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from graphsched.problems.timetable.instance import Distribution, Term, Time
from graphsched.problems.timetable.minimal_change.bitsets import bit_set
from graphsched.problems.timetable.rules import TIME_RULES, Meeting


class TimeList:
    """Finds sets of positions in a class's list of times. Classes with equal lists share one."""

    def __init__(self, times: tuple[Time, ...]) -> None:
        self.times = times
        self.all = (1 << len(times)) - 1
        self._on_dates = cache(self._find_on_dates)
        self._in_slots = cache(self._find_in_slots)
        self.breaking = cache(self._find_breaking)

    def overlapping(self, time: Time, travel_slots: int = 0) -> int:
        """Return the times that overlap this one, or are fewer than `travel_slots` away from it."""
        days, start, length, weeks = time
        return self._on_dates(days, weeks) & self._in_slots(
            start - travel_slots, start + length + travel_slots
        )

    def _find_on_dates(self, days: int, weeks: int) -> int:
        return bit_set(bool(time.days & days and time.weeks & weeks) for time in self.times)

    def _find_in_slots(self, start: int, end: int) -> int:
        return bit_set(time.start < end and start < time.end for time in self.times)

    def _find_breaking(self, rule: str, parameters: tuple[int, ...], other: Time, is_first: bool) -> int:
        """Return the times that break a rule of TIME_RULES with `other`, if listed before or after it."""
        pairs = ((time, other) if is_first else (other, time) for time in self.times)
        return bit_set(not TIME_RULES[rule](*pair, *parameters) for pair in pairs)


class Domain:
    """The options of one class.

    Attributes:
        times: Its times.
        rooms: Its rooms, by index. A class that needs no room has the one room None.
        available: The options that the rooms' calendars allow.
    """

    def __init__(self, term: Term, times: TimeList, rooms: Mapping[int | None, int]) -> None:
        self._term = term
        self.times, self.rooms = times, tuple(rooms)
        self._first_bits = {room: position * len(times.times) for position, room in enumerate(self.rooms)}
        # Multiplying a set of times by this repeats it in every room.
        self._every_room = sum(1 << bit for bit in self._first_bits.values())
        self._rooms_by_travel = cache(self._group_rooms_by_travel)
        self.clashing = cache(self._find_clashing)
        self.available = 0
        for room in self.rooms:
            closed = 0
            for time in () if room is None else term.rooms[room].unavailable:
                closed |= times.overlapping(time)
            self.available |= (times.all ^ closed) << self._first_bits[room]

    def meeting(self, option: int) -> Meeting:
        """Return the time and room of an option."""
        room_position, time_position = divmod(option, len(self.times.times))
        return Meeting(self.times.times[time_position], self.rooms[room_position])

    def option(self, meeting: Meeting) -> int:
        """Return the option with this time and room."""
        return self._first_bits[meeting.room] + self.times.times.index(meeting.time)

    def at_times(self, times: int) -> int:
        """Return the options in any room at a set of times."""
        return times * self._every_room

    def in_room(self, room: int | None) -> int:
        """Return the options at any time in one room, which need not be one of the class's."""
        return self.times.all << self._first_bits[room] if room in self._first_bits else 0

    def taken_by(self, other: Meeting) -> int:
        """Return the options whose room another meeting occupies."""
        if other.room is None or other.room not in self._first_bits:
            return 0
        return self.times.overlapping(other.time) << self._first_bits[other.room]

    def breaking(self, rule: Distribution, other: Meeting, is_first: bool) -> int:
        """Return the options that break a pair rule with another meeting. `is_first` is the rule's order."""
        if rule.type == "SameAttendees":
            return self.clashing(other)
        if rule.type == "SameRoom":
            return self.at_times(self.times.all) ^ self.in_room(other.room)
        if rule.type == "DifferentRoom":
            return self.in_room(other.room)
        return self.at_times(self.times.breaking(rule.type, rule.parameters, other.time, is_first))

    def _find_clashing(self, other: Meeting) -> int:
        """Return the options that nobody can attend together with another meeting, given the travel time."""
        groups = self._rooms_by_travel(other.room).items()
        return sum(self.times.overlapping(other.time, travel_slots) * rooms for travel_slots, rooms in groups)

    def _group_rooms_by_travel(self, origin: int | None) -> dict[int, int]:
        """Return the first bits of the rooms, as one set for each travel time from a room."""
        groups = defaultdict[int, int](int)
        for room, bit in self._first_bits.items():
            groups[self._term.travel.get((room, origin), 0)] |= 1 << bit
        return groups
