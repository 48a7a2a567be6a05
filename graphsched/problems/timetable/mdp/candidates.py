"""The candidates of a class: its placements that break no hard rule with the classes placed so far.

A placement is one of the class's time options with one of its room options. `costs.insertion` finds its cost
in steps, first for the time and then for the room, so a forbidden time is skipped with all of its rooms.

`arrays` holds the instance's tables, and `partial` the timetable so far. `gather_neighbours` lists the placed
classes that the class should not overlap, and `time_cost` then costs one time. `find_close_neighbours` picks
those of them that are so near that time that travel matters, and `room_cost` then costs one room. The last
argument of both costs is a bound above which they may stop adding. A cost of FEASIBLE_LIMIT or more means
that a hard rule is broken. `is_available` says whether the room's calendar allows a placement.
"""

import numpy as np

from graphsched.core.arrays import record
from graphsched.core.compiled import hot
from graphsched.problems.timetable.mdp.arrays import (
    InstanceArrays,
    is_available,
    placement_counts,
    room_options_of,
    time_options_of,
)
from graphsched.problems.timetable.mdp.costs.insertion import (
    FEASIBLE_LIMIT,
    find_close_neighbours,
    gather_neighbours,
    room_cost,
    time_cost,
)
from graphsched.problems.timetable.mdp.partial_timetable import PartialTimetable

CANDIDATE = record("time_option room_option cost")
"""One feasible placement of a class, with the rise in the objective that it causes."""


def candidate_buffer(arrays: InstanceArrays) -> np.ndarray:
    """Return a CANDIDATE array that is long enough for any class."""
    # `placement_counts` has each class's time options times its room options. The extra row takes the write
    # of a last placement that is not kept.
    return np.empty(placement_counts(arrays).max() + 1, CANDIDATE)


@hot
def list_candidates(
    arrays: InstanceArrays, partial: PartialTimetable, class_index: int, candidates: np.ndarray
) -> int:
    """Write an unplaced class's candidates to the buffer, ordered by time option, and return their number."""
    class_info = arrays.classes[class_index]
    count, limit = 0, float(FEASIBLE_LIMIT)
    gather_neighbours(arrays, partial, class_index)
    for time_option in time_options_of(class_info):
        cost_of_time = time_cost(arrays, partial, class_index, time_option, limit)
        if cost_of_time >= FEASIBLE_LIMIT:
            continue
        find_close_neighbours(arrays, partial, time_option)
        for room_option in room_options_of(class_info):
            if is_available(arrays, class_index, time_option, room_option):
                cost = cost_of_time + room_cost(arrays, partial, class_index, time_option, room_option, limit)
                # The row is always written, and kept only if it is feasible. That avoids a branch.
                candidate = candidates[count]
                candidate.time_option, candidate.room_option, candidate.cost = time_option, room_option, cost
                count += cost < FEASIBLE_LIMIT
    return count
