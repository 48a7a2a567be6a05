"""List the times and the rooms that a class of a registrar's tables may take, with their penalties.

A *slot* is five minutes, and a *slot mask* has a bit for each slot of a week, so two times overlap if their
masks share a bit. An *absence* is a row of `unavailable`: hard for `never`, and soft for `avoid`.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Mapping

from graphsched.problems.timetable.instance import Time
from graphsched.problems.timetable.tables import ClassRow, Tables, set_bits, slot_mask, slots_in, slots_of

AVOID_PENALTY = 20
"""The penalty of a meeting at a time that a lecturer, a course or a room would rather avoid."""
_EMPTY_ROOM_PENALTY = 10
"""A room's penalty is this times the share of its seats that stay empty, rounded down."""


class OptionLister:
    """Lists the options of the classes of one term."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._grid = functools.cache(self._times_on_grid)
        self._avoided_slots = {
            index: slots_of(absences)
            for index, room in enumerate(tables.rooms)
            if (absences := tables.absences_of(room, hard=False))
        }

    def options(self, row: ClassRow) -> tuple[dict[Time, int], dict[int | None, int]]:
        """Return the penalty of each time of a class, and of each of its rooms by index."""
        grid = self._grid(row.minutes, row.weeks)
        times, rooms = self._times(row, grid), self._rooms(row)
        if times and self._avoided_slots.keys() & rooms.keys():
            self._add_avoided_rooms(times, rooms, grid)
        return times, rooms

    def _times_on_grid(self, minutes: int, weeks: int) -> dict[Time, int]:
        """Return the slot mask of each time that the term's days and hours offer to such a class."""
        calendar, length = self._tables.calendar, slots_in(minutes)
        days_and_starts = itertools.product(set_bits(calendar.days_in(weeks)), calendar.starts(minutes))
        times = (Time(1 << day, start, length, weeks) for day, start in days_and_starts)
        return {time: slot_mask(time.days, time.start, length) for time in times}

    def _times(self, row: ClassRow, grid: Mapping[Time, int]) -> dict[Time, int]:
        forbidden = slots_of(self._tables.absences_of(row))
        times = {time: 0 for time, slots in grid.items() if not slots & forbidden}
        soft = self._tables.absences_of(row, hard=False)
        # Each lecturer counts once, however many of their rows a meeting overlaps.
        for _, absences in itertools.groupby(soft, lambda absence: (absence.kind, absence.name)):
            avoided = slots_of(absences)
            for time in times:
                if grid[time] & avoided:
                    times[time] += AVOID_PENALTY
        return times

    def _rooms(self, row: ClassRow) -> dict[int | None, int]:
        # A class without a size or students has no known waste.
        return {
            index: _EMPTY_ROOM_PENALTY * (room.capacity - row.size) // room.capacity if row.size else 0
            for index, room in enumerate(self._tables.rooms)
            if room.capacity >= row.size and not row.lacks_in(room)
        }

    def _add_avoided_rooms(
        self, times: dict[Time, int], rooms: dict[int | None, int], grid: Mapping[Time, int]
    ) -> None:
        """Charge for using a room at a time when that should be avoided.

        The competition's model has no penalty for a room *at* a time. So a time pays for the share of the
        class's rooms that are avoided then, and a room for the share of the class's times at which it is
        avoided. The two together are then the dearest choice.
        """
        avoided_rooms = Counter[Time]()
        room_penalties = dict.fromkeys(rooms, 0)
        for room, avoided in self._avoided_slots.items():
            if room in rooms:
                avoided_times = [time for time in times if grid[time] & avoided]
                avoided_rooms.update(avoided_times)
                room_penalties[room] = math.ceil(AVOID_PENALTY * len(avoided_times) / len(times))
        for time, count in avoided_rooms.items():
            times[time] += math.ceil(AVOID_PENALTY * count / len(rooms))
        unavoidable = min(room_penalties.values())
        for each, penalty in room_penalties.items():
            rooms[each] += penalty - unavoidable
