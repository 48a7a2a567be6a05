"""The annealing's move of classes: an ejection chain, which may take students along.

One class, the *leader*, takes a new placement. If that costs too much, the classes that it is in conflict
with are *ejected* (unplaced). Each takes its best placement in turn, and may eject others. A single move, a
swap, a cycle, and the move of a whole series that shares an hour or a room are all such chains. See Glover,
"Ejection chains, reference structures and alternating path methods for traveling salesman problems" (1996).

The move draws its limit first: the old energy plus an exponential variable whose mean is the temperature.
That is the Metropolis rule, and knowing the limit in advance lets a hopeless chain end early. The *energy* is
the objective, plus the weights of the broken hard rules, plus UNPLACED_ENERGY for each unplaced class.

A *hopeful* chain takes it that sectioning will remove its classes' *avoidable* conflicts, which are those of
students who could take another class. At its end, `resection_for_chain` tries to make that true.

`arrays` holds the instance's tables, `partial` the timetable so far, and `work` the annealing's arrays.
`set_placement` places or unplaces a class and returns the change in energy. When placing, it lists the
classes in conflict in `work.conflicts`, each with the energy that its ejection would save as its `relief`. A
class's *links* are its pair rules that do more than forbid a clash, such as SameRoom. They are its rows of
`rules` from `first_time_rule` up to `end_rule`. A class of the chain has the move's number as its
`last_move`.
"""

import numpy as np

from graphsched.core.compiled import inline
from graphsched.problems.timetable.mdp.arrays import InstanceArrays
from graphsched.problems.timetable.mdp.costs.updates import place, unplace
from graphsched.problems.timetable.mdp.partial_timetable import (
    UNPLACED,
    PartialTimetable,
    is_placed,
    random_exponential,
    random_index,
    random_uniform,
)
from graphsched.problems.timetable.mdp.sectioning.enrolments import CourseArrays, Sectioning
from graphsched.problems.timetable.solvers.annealing.choice import Options, choose_placement
from graphsched.problems.timetable.solvers.annealing.energy import breaks_pair_rule, energy, set_placement
from graphsched.problems.timetable.solvers.annealing.students import (
    keep_students,
    resection_for_chain,
    restore_students,
)
from graphsched.problems.timetable.solvers.annealing.tables import keep_placement
from graphsched.problems.timetable.solvers.annealing.workspace import (
    MAX_CHAIN_LENGTH,
    UNPLACED_ENERGY,
    Workspace,
)

_DRAWS = 4
"""How often the leader's placement is drawn, in search of one whose own penalties are within the limit."""
_NEW_ROOM_SHARE, _SAME_ROOM_SHARE, _RANDOM_ROOM_SHARE = 0.2, 0.2, 0.1
"""The shares of the leaders that keep their time, that keep their room, and that draw both. The rest draw a
time, and take the best room then."""
_FOLLOWED_LINKS = 4
"""A class with more links than this takes all its linked classes along only at times, since that is slow."""
_CLEARING_EJECTIONS = 8
"""A leader that may eject this many clears its whole time, so a long class can move into a crowded week."""
_TRUST = 0.7
"""An ejected class is expected to cost this share of what it did, since it may find a better placement."""


@inline
def _all_options(class_info: np.record) -> Options:
    first_time, first_room = class_info.first_time_option, class_info.first_room_option
    end_time, end_room = first_time + class_info.time_option_count, first_room + class_info.room_option_count
    return Options(first_time, end_time, first_room, end_room)


@inline
def _leader_options(
    arrays: InstanceArrays, partial: PartialTimetable, class_info: np.record, kept: np.record, slack: float
) -> Options:
    """Draw a time, a room or both for a leader. Left to choose, it would avoid places that are in use."""
    every = _all_options(class_info)
    for _ in range(_DRAWS):
        time = every.first_time + random_index(partial, class_info.time_option_count)
        room = every.first_room + random_index(partial, class_info.room_option_count)
        kind = random_uniform(partial) if is_placed(kept) else 1.0
        if kind < _NEW_ROOM_SHARE:
            time = kept.time_option
        elif kind < _NEW_ROOM_SHARE + _SAME_ROOM_SHARE:
            room = kept.room_option
        elif random_uniform(partial) > _RANDOM_ROOM_SHARE / (1 - _NEW_ROOM_SHARE - _SAME_ROOM_SHARE):
            if arrays.time_options[time].cost <= slack:
                return Options(time, time + 1, every.first_room, every.end_room)
            continue
        is_new = time != kept.time_option or room != kept.room_option
        if is_new and arrays.time_options[time].cost + arrays.room_options[room].cost <= slack:
            return Options(time, time + 1, room, room + 1)
    return Options(every.first_time, every.first_time, every.first_room, every.first_room)


@inline
def _append(
    partial: PartialTimetable, work: Workspace, length: int, class_index: int, must_move: bool
) -> None:
    """Write a class to the end of the chain. Its energy is added to `expected` when it is unplaced."""
    link = work.chain[length]
    link.class_index, link.must_move, link.expected = (
        class_index,
        must_move,
        -work.classes[class_index].relief,
    )
    partial.classes[class_index].last_move = partial.counters[0].move_number


@inline
def _can_eject(partial: PartialTimetable, work: Workspace, class_index: int) -> bool:
    is_in_chain = partial.classes[class_index].last_move == partial.counters[0].move_number
    return work.classes[class_index].can_move != 0 and not is_in_chain


@inline
def _eject_linked(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, class_index: int, length: int
) -> tuple[int, float]:
    """Append all classes whose links with this one are broken. Return the new length and their relief."""
    class_info, own, relief = arrays.classes[class_index], partial.classes[class_index], 0.0
    for rule_index in range(class_info.first_time_rule, class_info.end_rule):
        other = arrays.rules[rule_index].other
        if (
            length < MAX_CHAIN_LENGTH
            and _can_eject(partial, work, other)
            and breaks_pair_rule(arrays, class_info, rule_index, own, partial.classes[other])
        ):
            _append(partial, work, length, other, False)
            length, relief = length + 1, relief + work.classes[other].relief
    return length, relief


@inline
def _worst_conflict(partial: PartialTimetable, work: Workspace) -> int:
    """Return the class in `work.conflicts` whose ejection would save most, or -1."""
    worst, most_relief = -1, 0.0
    for other in work.conflicts[: work.status[0].conflict_count]:
        if work.classes[other].relief > most_relief and _can_eject(partial, work, other):
            worst, most_relief = other, work.classes[other].relief
    return worst


@inline
def _eject_conflicts(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    work: Workspace,
    position: int,
    length: int,
    excess: float,
    ejections: int,
) -> tuple[int, float, int]:
    """Append classes that are in conflict with the one at `position`, until the energy is within the limit.

    `excess` is how far it is above the limit. This returns the new `length`, `excess` and `ejections`. With
    negative `ejections`, even linked classes stay.
    """
    class_index = work.chain[position].class_index
    link_count = arrays.classes[class_index].end_rule - arrays.classes[class_index].first_time_rule
    if (
        excess > 0
        and ejections >= 0
        and link_count
        and random_uniform(partial) * link_count < _FOLLOWED_LINKS
    ):
        length, relief = _eject_linked(arrays, partial, work, class_index, length)
        excess -= relief
    is_clearing = position == 0 and excess > 0 and ejections >= _CLEARING_EJECTIONS
    while (excess > 0 or is_clearing) and ejections > 0 and length < MAX_CHAIN_LENGTH:
        worst = _worst_conflict(partial, work)
        if worst < 0:
            break
        _append(partial, work, length, worst, not is_clearing)
        length, ejections, excess = length + 1, ejections - 1, excess - work.classes[worst].relief
    for other in work.conflicts[: work.status[0].conflict_count]:
        work.classes[other].relief = 0.0
    work.status[0].conflict_count = 0
    return length, excess, ejections


@inline
def _run_chain(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    work: Workspace,
    temperature: float,
    limit: float,
    ejections: int,
) -> tuple[int, bool]:
    """Run the chain whose leader is in `work.chain`. Return its length, and whether it came to its end.

    `ejections` is as in `try_chain`. If the leader was unplaced, the limit leaves room for one other class to
    stay out.
    """
    counters, status = partial.counters[0], work.status[0]
    is_single = ejections < 0
    length, lifted, position = 1, 0, 0
    # `left_out` is the rise in the number of unplaced classes. Those that wait for their turn are not in it.
    # What they are expected to cost is `promised`.
    left_out, promised = -int(not is_placed(partial.classes[work.chain[0].class_index])), 0.0
    while position < length:
        while lifted < length:
            link = work.chain[lifted]
            if is_placed(partial.classes[link.class_index]):
                link.expected -= set_placement(arrays, partial, work, link.class_index, UNPLACED, UNPLACED)
            link.expected *= _TRUST
            lifted, promised = lifted + 1, promised + link.expected
        link = work.chain[position]
        class_info, promised = arrays.classes[link.class_index], promised - link.expected
        slack = limit - energy(counters, status, left_out) - promised + status.hope
        options = _all_options(class_info)
        if position == 0 and not is_single:
            options = _leader_options(arrays, partial, class_info, work.classes[link.class_index], slack)
        has_links = class_info.first_time_rule < class_info.end_rule
        may_stay_out = position > 0 and slack >= UNPLACED_ENERGY
        may_eject = ejections > 0 or (has_links and not is_single and not may_stay_out)
        bound = np.inf if may_eject else min(slack, UNPLACED_ENERGY)
        time_option, room_option = choose_placement(
            arrays, partial, work, link, options, length, temperature, bound
        )
        position += 1
        if time_option == UNPLACED:
            if not may_stay_out:
                return length, False
            left_out += 1
            continue
        set_placement(arrays, partial, work, link.class_index, time_option, room_option)
        excess = energy(counters, status, left_out) + promised - status.hope - limit
        length, excess, ejections = _eject_conflicts(
            arrays, partial, work, position - 1, length, excess, ejections
        )
        if excess > 0:
            return lifted, False
    return length, True


@inline
def _restore_classes(arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, length: int) -> None:
    """Return the classes of the chain to their kept placements, and leave the cost alone."""
    for position in range(length):
        class_index = work.chain[position].class_index
        kept = work.classes[class_index]
        if is_placed(partial.classes[class_index]):
            unplace(arrays, partial, class_index)
        if is_placed(kept):
            place(arrays, partial, class_index, kept.time_option, kept.room_option)


@inline
def try_chain(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    work: Workspace,
    leader: int,
    temperature: float,
    ejections: int,
    is_hopeful: bool,
) -> None:
    """Try one move, and keep it or undo it.

    Args:
        arrays: The instance.
        partial: The timetable.
        courses: The instance's courses and the students' requests.
        sectioning: The students' classes.
        work: The annealing's arrays.
        leader: The first class to move. If it is unplaced, another class may be left unplaced in its stead.
        temperature: The temperature.
        ejections: The most classes to eject, beside linked ones. With -1, the leader alone moves, to the
            best of its other placements.
        is_hopeful: Whether to move students too.
    """
    counters, status = partial.counters[0], work.status[0]
    counters.move_number += 1
    status.is_hopeful = is_hopeful
    status.penalty = status.hope = 0.0
    old_cost, old_unplaced, old_broken = counters.cost, counters.unplaced, status.broken
    limit = old_cost + random_exponential(partial, temperature)
    _append(partial, work, 0, leader, True)
    length, is_whole = _run_chain(arrays, partial, work, temperature, limit, ejections)
    cost_limit = limit - status.penalty - UNPLACED_ENERGY * (counters.unplaced - old_unplaced)
    if is_whole and is_hopeful and counters.cost > cost_limit:
        resection_for_chain(arrays, partial, courses, sectioning, work, length, cost_limit)
    if is_whole and counters.cost <= cost_limit:
        for position in range(length):
            keep_placement(arrays, partial, work, work.chain[position].class_index)
        if status.changed_count:
            status.chain_credit -= keep_students(arrays, partial, courses, sectioning, work)
    else:
        if status.changed_count:
            restore_students(arrays, partial, courses, sectioning, work)
        _restore_classes(arrays, partial, work, length)
        counters.cost, status.broken = old_cost, old_broken
