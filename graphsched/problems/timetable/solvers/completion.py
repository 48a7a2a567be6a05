"""The first phase of the search, which tries to place every class by ejecting those in its way.

Each step forces a random unplaced class in where the *ejection weights* of its blockers add up to least, and
unplaces those blockers. It then raises the class's own ejection weight. Classes that keep losing their
placements thus become hard to eject, which breaks cycles. The timetable never breaks a hard rule. The scheme
is close to the iterative forward search of Müller, "Constraint-based timetabling" (2005).

A *placement* is a time option with a room option, and a *blocker* is a placed class that forbids it. In an
insertion cost, each unit of ejection weight counts HARD_COST. A *pinned* class is one that the user has
fixed.

`arrays` holds the instance's tables, and `partial` the timetable so far. `insertion_cost` is the rise in the
objective from placing a class. It is FEASIBLE_LIMIT or more if that breaks a hard rule. `best_placement(...,
noise, limit)` returns the time option, room option and cost of the placement that is cheapest after
exponential noise of mean `noise`. The time option is UNPLACED if none is below `limit`.
`insert_where_it_fits` also takes that placement, and `relocate` moves a placed class to a free one.
`find_blocker` returns a class, or a negative number: NO_BLOCKER if the placement is free, and another if no
ejection would free it. `find_broken_group` returns the index of a broken hard group rule, or -1.

Ejection weights start at 1, and all are halved when one exceeds MAX_EJECTION_WEIGHT. A pinned class keeps the
higher PINNED_EJECTION_WEIGHT.
"""

import numpy as np

from graphsched.core.compiled import hot, inline, kernel
from graphsched.problems.timetable.mdp.arrays import HARD_COST, InstanceArrays
from graphsched.problems.timetable.mdp.costs.insertion import FEASIBLE_LIMIT, insertion_cost
from graphsched.problems.timetable.mdp.costs.updates import add_class, remove_class
from graphsched.problems.timetable.mdp.partial_timetable import (
    MAX_EJECTION_WEIGHT,
    PINNED_EJECTION_WEIGHT,
    UNPLACED,
    PartialTimetable,
    is_placed,
    random_index,
    random_uniform,
)
from graphsched.problems.timetable.solvers.blockers import NO_BLOCKER, find_blocker, find_broken_group
from graphsched.problems.timetable.solvers.reinsertion import best_placement, insert_where_it_fits, relocate

_BASE_WEIGHT_NOISE = 0.3
"""The least mean noise on the summed ejection weights of a placement's blockers."""
_NOISE_PER_OWN_WEIGHT = 0.03
"""The noise on the blockers' weights grows with the class's own, so a difficult class tries more places."""
_RELOCATION_NOISE_FACTOR = 10
"""Each step also relocates a random class, with this much more noise, so the free placements change."""
_PINNED_EJECTION_CHANCE = 1e-4
"""Pinned classes may break a group rule by themselves, so in the end one of them has to be ejected too."""


@inline
def _insert_over_lightest_blockers(
    arrays: InstanceArrays, partial: PartialTimetable, class_index: int
) -> None:
    """Eject the blockers of the placement where they weigh least, and take it if none is left."""
    own_weight = partial.classes[class_index].ejection_weight
    noise = HARD_COST * (_BASE_WEIGHT_NOISE + _NOISE_PER_OWN_WEIGHT * own_weight)
    time_option, room_option, _ = best_placement(arrays, partial, class_index, noise, np.inf)
    if time_option == UNPLACED:
        return
    blocker = find_blocker(arrays, partial, class_index, time_option, room_option)
    while blocker >= 0 and not arrays.classes[blocker].pinned:
        remove_class(arrays, partial, blocker)
        blocker = find_blocker(arrays, partial, class_index, time_option, room_option)
    if blocker == NO_BLOCKER:
        cost = insertion_cost(arrays, partial, class_index, time_option, room_option)
        add_class(arrays, partial, class_index, time_option, room_option, cost)


@inline
def _repair_group_rules(arrays: InstanceArrays, partial: PartialTimetable) -> None:
    """Eject random classes of the hard group rules that ejections have broken, until all hold."""
    while find_broken_group(arrays, partial) >= 0:
        group = arrays.groups[find_broken_group(arrays, partial)]
        # A group rule's classes are the `member_count` entries of `group_members` from its `first_member` on.
        member = arrays.group_members[group.first_member + random_index(partial, group.member_count)]
        if is_placed(partial.classes[member]) and (
            not arrays.classes[member].pinned or random_uniform(partial) < _PINNED_EJECTION_CHANCE
        ):
            remove_class(arrays, partial, member)


@inline
def _halve_ejection_weights(arrays: InstanceArrays, partial: PartialTimetable) -> None:
    for class_index in range(len(arrays.classes)):
        if not arrays.classes[class_index].pinned:
            class_state = partial.classes[class_index]
            class_state.ejection_weight -= class_state.ejection_weight // 2


@hot
def _force_in(arrays: InstanceArrays, partial: PartialTimetable, class_index: int, noise: float) -> None:
    """Place an unplaced class where it fits, or else eject others for it and raise its ejection weight."""
    class_state = partial.classes[class_index]
    if not insert_where_it_fits(arrays, partial, class_index, noise, float(FEASIBLE_LIMIT)):
        _insert_over_lightest_blockers(arrays, partial, class_index)
        class_state.ejection_weight += not arrays.classes[class_index].pinned
    _repair_group_rules(arrays, partial)
    if MAX_EJECTION_WEIGHT < class_state.ejection_weight < PINNED_EJECTION_WEIGHT:
        _halve_ejection_weights(arrays, partial)


@kernel
def place_by_ejection(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    placeable: np.ndarray,
    steps: int,
    noise: float,
    best_placements: np.ndarray,
    fewest_unplaced: int,
) -> int:
    """Run steps of this phase, until all placeable classes are placed.

    Args:
        arrays: The instance.
        partial: The timetable, which is changed in place.
        placeable: int64: the classes that have a placement that the rooms' calendars allow.
        steps: The most steps to run.
        noise: The mean noise on the cost of a placement that no class blocks.
        best_placements: Each class's time option and room option. It is overwritten whenever fewer classes
            are unplaced than ever before.
        fewest_unplaced: The fewest unplaced classes so far.

    Returns:
        The new value of `fewest_unplaced`.
    """
    # `counters.unplaced` is the timetable's present number of unplaced classes.
    class_count, counters = len(arrays.classes), partial.counters[0]
    for _ in range(steps):
        if counters.unplaced <= class_count - len(placeable):
            break
        class_index = placeable[random_index(partial, len(placeable))]
        while is_placed(partial.classes[class_index]):
            class_index = placeable[random_index(partial, len(placeable))]
        _force_in(arrays, partial, class_index, noise)
        other = random_index(partial, class_count)
        if is_placed(partial.classes[other]):
            relocate(arrays, partial, other, _RELOCATION_NOISE_FACTOR * noise)
        if counters.unplaced < fewest_unplaced:
            fewest_unplaced = counters.unplaced
            for index in range(class_count):
                best_placements[index].time_option = partial.classes[index].time_option
                best_placements[index].room_option = partial.classes[index].room_option
    return fewest_unplaced
