"""Finds a class's cheapest placement under noise, for the first phase of the search.

A *placement* is a time option with a room option. Its *insertion cost* is the rise in the objective, plus a
huge cost for each placed class that forbids it by a hard rule. `mdp.costs.insertion` finds that cost in
steps.

`arrays` holds the instance's tables, and `partial` the timetable so far. `gather_neighbours` lists the placed
classes that the class should not overlap, and `time_cost` then costs one time. `find_close_neighbours` picks
those of them that are so near that time that travel matters, and `room_cost` then costs one room. The last
argument of both costs is a bound above which they may stop adding. `is_available` says whether the room's
calendar allows a placement. `add_class` places a class and adds the cost that it is given. `remove_class`
unplaces one, gathers its neighbours, and returns the fall in the objective.
"""

from graphsched.core.compiled import hot
from graphsched.problems.timetable.mdp.arrays import (
    InstanceArrays,
    is_available,
    room_options_of,
    time_options_of,
)
from graphsched.problems.timetable.mdp.costs.insertion import (
    find_close_neighbours,
    gather_neighbours,
    room_cost,
    time_cost,
)
from graphsched.problems.timetable.mdp.costs.updates import add_class, remove_class
from graphsched.problems.timetable.mdp.partial_timetable import UNPLACED, PartialTimetable, random_exponential

_ROOM_NOISE_SHARE = 0.5
"""The mean noise on the cost of a room, over that on the cost of a time."""


@hot
def best_placement(
    arrays: InstanceArrays, partial: PartialTimetable, class_index: int, noise: float, limit: float
) -> tuple[int, int, int]:
    """Find the placement with the least insertion cost after noise. It needs `gather_neighbours`.

    Args:
        arrays: The instance.
        partial: The timetable.
        class_index: An unplaced class.
        noise: The mean of the exponential noise that is added to the cost of each time option.
        limit: Only a placement whose cost after noise is below this counts.

    Returns:
        Its time option, or UNPLACED if there is none; its room option; and its cost without the noise.
    """
    class_info = arrays.classes[class_index]
    best = (UNPLACED, UNPLACED, 0)
    for time_option in time_options_of(class_info):
        cost_of_time = time_cost(arrays, partial, class_index, time_option, limit)
        if cost_of_time >= limit:
            continue
        time_score = cost_of_time + random_exponential(partial, noise)
        if time_score >= limit:
            continue
        find_close_neighbours(arrays, partial, time_option)
        for room_option in room_options_of(class_info):
            if time_score + arrays.room_options[room_option].cost >= limit:
                continue
            if not is_available(arrays, class_index, time_option, room_option):
                continue
            cost_of_room = room_cost(
                arrays, partial, class_index, time_option, room_option, limit - time_score
            )
            score = time_score + cost_of_room
            if score < limit and class_info.room_option_count > 1:
                score += random_exponential(partial, _ROOM_NOISE_SHARE * noise)
            if score < limit:
                limit = score
                best = (time_option, room_option, cost_of_time + cost_of_room)
    return best


@hot
def insert_where_it_fits(
    arrays: InstanceArrays, partial: PartialTimetable, class_index: int, noise: float, limit: float
) -> bool:
    """Give an unplaced class its `best_placement`, and return whether it has one below `limit`."""
    gather_neighbours(arrays, partial, class_index)
    time_option, room_option, cost = best_placement(arrays, partial, class_index, noise, limit)
    if time_option != UNPLACED:
        add_class(arrays, partial, class_index, time_option, room_option, cost)
    return time_option != UNPLACED


@hot
def relocate(arrays: InstanceArrays, partial: PartialTimetable, class_index: int, temperature: float) -> None:
    """Move a placed class to a placement that no other class blocks, or leave it where it is."""
    class_state = partial.classes[class_index]
    time_option, room_option = class_state.time_option, class_state.room_option
    cost = remove_class(arrays, partial, class_index)
    # The old placement competes with the same noise as the others.
    limit = cost + random_exponential(partial, temperature)
    limit += random_exponential(partial, _ROOM_NOISE_SHARE * temperature)
    best = best_placement(arrays, partial, class_index, temperature, limit)
    if best[0] != UNPLACED:
        time_option, room_option, cost = best
    add_class(arrays, partial, class_index, time_option, room_option, cost)
