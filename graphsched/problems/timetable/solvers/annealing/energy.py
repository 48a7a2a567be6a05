"""Places and unplaces one class, and counts exactly what that does to the energy.

The *energy* is the objective, `counters.cost`, plus the weights of the broken hard rules, plus
UNPLACED_ENERGY for each unplaced class. Only its change within one move matters, so `status.penalty` sums the
weights from the start of that move. `status.broken` counts the broken hard rules.

`arrays` holds the instance's tables, `partial` the timetable so far, and `work` the annealing's arrays.
`place` and `unplace` leave the cost alone. They keep each room's row of `occupants`, which holds the number
of its classes and then those classes, and each group rule's *excess*, which is how far it is over its limit.
A group rule is hard if its `penalty` is negative, and a pair rule if its `cost` is HARD_COST. A class's rows
of `rules` are sorted: clash rules from `first_rule`, other rules on times from `first_time_rule`, and rules
on rooms from `first_room_rule` up to `end_rule`. Its *partners* are the classes that share students with it.
An unsigned index spares Numba's test for a negative one.
"""

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.problems.timetable.mdp.arrays import HARD_COST, InstanceArrays
from graphsched.problems.timetable.mdp.costs.group_rules import group_cost
from graphsched.problems.timetable.mdp.costs.pair_rules import (
    breaks_room_rule,
    breaks_time_rule,
    gap_between,
    share_date,
)
from graphsched.problems.timetable.mdp.costs.rule_kinds import MAX_DAYS, SAME_ATTENDEES
from graphsched.problems.timetable.mdp.costs.updates import place, unplace
from graphsched.problems.timetable.mdp.partial_timetable import (
    UNPLACED,
    PartialTimetable,
    is_placed,
    random_index,
)
from graphsched.problems.timetable.solvers.annealing.tables import conflict_row
from graphsched.problems.timetable.solvers.annealing.workspace import (
    AVOIDABLE_ROW,
    UNPLACED_ENERGY,
    Workspace,
)


@inline
def energy(counters: np.record, status: np.record, unplaced: int) -> float:
    """Return the energy, with this many unplaced classes, but without the weights from before the move."""
    return counters.cost + status.penalty + UNPLACED_ENERGY * unplaced


@inline
def group_penalty(weight: float, excess: int) -> float:
    """Return the energy of a hard group rule. It grows slowly, since an excess may be 1 day or 500 slots."""
    return weight * np.log2(1.0 + excess) if excess else 0.0


@inline
def breaks_pair_rule(
    arrays: InstanceArrays, class_info: np.record, rule_index: int, own: np.record, other: np.record
) -> bool:
    """Return whether a class's rule is broken, given the records in `partial.classes` of both classes."""
    rule = arrays.rules[rule_index]
    if rule_index < class_info.first_time_rule:
        least_gap = arrays.travel[own.room, other.room] * (rule.kind == SAME_ATTENDEES)
        return share_date(own.dates, other.dates, arrays.day_mask) & (gap_between(own, other) < least_gap)
    if not is_placed(other):
        return False
    if rule_index < class_info.first_room_rule:
        return breaks_time_rule(rule, own, other, arrays.day_mask)
    return breaks_room_rule(rule, own.room, other.room)


@inline
def _extent(own: np.record) -> tuple[int, int, int]:
    """Return a class's time as plain numbers, which a loop that writes to an array need not load again."""
    return own.dates, own.start, own.end


@inline
def _is_close(extent: tuple[int, int, int], other: np.record, least_gap: int, day_mask: int) -> bool:
    """Return whether two times share a date and are less than `least_gap` slots apart."""
    dates, start, end = extent
    common = dates & other.dates
    # All four must be negative. One test of their signs is one branch, which is rarely taken. Four tests
    # would often be mispredicted, and this is the search's innermost loop.
    too_near = (start - other.end - least_gap) & (other.start - end - least_gap)
    return (too_near & -(common & day_mask) & (day_mask - common)) < 0


@inline
def list_suspect_rules(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, class_index: int
) -> int:
    """Write the pair rules that a placed class may be breaking to `work.listed`, and return their number."""
    class_info, own, count = arrays.classes[class_index], partial.classes[class_index], 0
    extent, travel = _extent(own), arrays.travel[own.room]
    for rule_index in range(class_info.first_rule, class_info.first_time_rule):
        other = partial.classes[np.uint64(arrays.rules[np.uint64(rule_index)].other)]
        if _is_close(extent, other, travel[np.uint64(other.room)], arrays.day_mask):
            work.listed[count] = rule_index
            count += 1
    for rule_index in range(class_info.first_time_rule, class_info.end_rule):
        work.listed[count] = rule_index
        count += 1
    return count


@inline
def list_room_sharers(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, class_index: int
) -> int:
    """Write the classes that overlap a placed one in its room to `work.listed`, and return their number."""
    own, count = partial.classes[class_index], 0
    extent, occupants = _extent(own), partial.occupants[own.room]
    for position in range(1, occupants[0] + 1):
        other = occupants[position]
        if other != class_index and _is_close(extent, partial.classes[np.uint64(other)], 0, arrays.day_mask):
            work.listed[count] = other
            count += 1
    return count


@inline
def list_clashing_partners(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, class_index: int
) -> int:
    """Write the partners that clash with a class to `work.listed`, and return their number."""
    own, count = partial.classes[class_index], 0
    if arrays.student_weight and own.partner_count:
        extent, travel, partners = _extent(own), arrays.travel[own.room], partial.partners[class_index]
        for position in range(own.partner_count):
            other = partial.classes[np.uint64(partners[position])]
            if _is_close(extent, other, travel[np.uint64(other.room)], arrays.day_mask):
                work.listed[count] = partners[position]
                count += 1
    return count


@inline
def _note_conflict(work: Workspace, other: int, amount: float) -> None:
    """List a class that the newly placed one is in conflict with, if `amount` is a rise in the energy."""
    status = work.status[0]
    if amount > 0:
        if not work.classes[other].relief:
            work.conflicts[status.conflict_count] = other
            status.conflict_count += 1
        work.classes[other].relief += amount


@inline
def _count_pairs(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, class_index: int, sign: int
) -> None:
    """Add (`sign` 1) or subtract (-1) the energy of a placed class, apart from that of its group rules."""
    class_info, own = arrays.classes[class_index], partial.classes[class_index]
    status = work.status[0]
    cost = arrays.time_options[own.time_option].cost + arrays.room_options[own.room_option].cost
    for position in range(list_suspect_rules(arrays, partial, work, class_index)):
        rule_index = work.listed[position]
        rule = arrays.rules[rule_index]
        if breaks_pair_rule(arrays, class_info, rule_index, own, partial.classes[rule.other]):
            _note_conflict(work, rule.other, sign * work.rule_weights[rule_index])
            if rule.cost == HARD_COST:
                status.penalty += sign * work.rule_weights[rule_index]
                status.broken += sign
            else:
                cost += rule.cost
    for position in range(list_room_sharers(arrays, partial, work, class_index)):
        other = work.listed[position]
        weight = work.classes[class_index].room_weight * work.classes[other].room_weight
        _note_conflict(work, other, sign * weight)
        status.penalty += sign * weight
        status.broken += sign
    for position in range(list_clashing_partners(arrays, partial, work, class_index)):
        partner = work.listed[position]
        conflicts = arrays.student_weight * partial.shared_students[class_index, partner]
        cost += conflicts
        if (
            sign > 0
            and status.is_hopeful
            and conflict_row(work.classes, class_index, partner) == AVOIDABLE_ROW
        ):
            status.hope += conflicts
        else:
            _note_conflict(work, partner, float(sign * conflicts))
    partial.counters[0].cost += sign * cost


@inline
def _count_groups(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, class_info: np.record, sign: int
) -> None:
    """Add or subtract the energy of a class's group rules."""
    status = work.status[0]
    for entry in range(class_info.first_group, class_info.first_group + class_info.group_count):
        group_index = arrays.class_groups[entry]
        group, excess = arrays.groups[group_index], partial.group_excess[group_index]
        if group.penalty >= 0:
            partial.counters[0].cost += sign * group_cost(arrays, group, excess)
        elif excess:
            status.penalty += sign * group_penalty(work.group_weights[group_index], excess)
            status.broken += sign


@inline
def _note_group_conflicts(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, class_index: int
) -> None:
    """For each broken hard group rule of a placed class, blame a random other class whose ejection may help.

    Those are the classes on the same date, or for MaxDays those on other days.
    """
    class_info, own = arrays.classes[class_index], partial.classes[class_index]
    for entry in range(class_info.first_group, class_info.first_group + class_info.group_count):
        group_index = arrays.class_groups[entry]
        group, excess = arrays.groups[group_index], partial.group_excess[group_index]
        if group.penalty >= 0 or not excess:
            continue
        blamed = count = 0
        for member in arrays.group_members[group.first_member : group.first_member + group.member_count]:
            dates = partial.classes[member].dates
            if group.kind == MAX_DAYS:
                may_help = (dates & ~own.dates & arrays.day_mask) != 0
            else:
                may_help = share_date(dates, own.dates, arrays.day_mask) and member != class_index
            count += may_help
            if may_help and random_index(partial, count) == 0:
                blamed = member
        if count:
            _note_conflict(work, blamed, group_penalty(work.group_weights[group_index], excess))


@hot
def set_placement(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    work: Workspace,
    class_index: int,
    time_option: int,
    room_option: int,
) -> float:
    """Place an unplaced class, or with the time option UNPLACED unplace a placed one.

    Placing lists the classes that it comes into conflict with in `work.conflicts`, and gives each the energy
    of those conflicts as its `relief`. The caller must clear both. If the move is hopeful, the students'
    conflicts that sectioning might remove go to `status.hope` instead.

    Returns:
        The change in the energy, apart from that of the class being unplaced.
    """
    class_info, counters, status = arrays.classes[class_index], partial.counters[0], work.status[0]
    before = counters.cost + status.penalty
    _count_groups(arrays, partial, work, class_info, -1)
    if time_option != UNPLACED:
        place(arrays, partial, class_index, time_option, room_option)
    work.room_moves[partial.classes[class_index].room] = counters.move_number
    _count_pairs(arrays, partial, work, class_index, -1 if time_option == UNPLACED else 1)
    if time_option == UNPLACED:
        unplace(arrays, partial, class_index)
    else:
        _note_group_conflicts(arrays, partial, work, class_index)
    _count_groups(arrays, partial, work, class_info, 1)
    return counters.cost + status.penalty - before
