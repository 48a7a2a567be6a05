"""Keeps tables of what every time and every room would cost each class, given the others' kept placements.

Most moves are undone, so it pays to update the tables after a kept one, and to look costs up otherwise. This
is the delta matrix of tabu search for graph colouring (Galinier and Hao, "Hybrid evolutionary algorithms for
graph coloring", 1999). The tables only guide the choice of a placement. `energy` counts what it really costs.

`arrays` holds the instance's tables, `partial` the timetable so far, and `work` the annealing's arrays.
`work.time_costs` has a column for each time option. Its AVOIDABLE_ROW has the students' conflicts that
sectioning might remove, and its FIRM_ROW the option's own cost, its pair rules on times and the other
conflicts. `work.room_loads` sums, for each room and timeslot, the `room_weight` of the classes in the way.
The dummy room stands for no room, and is never loaded.

A class's rows of `rules` are sorted: clash rules, which only forbid an overlap, from `first_rule`; other
rules on times from `first_time_rule`; and rules on rooms from `first_room_rule`. Its *partners* are the
classes that share students with it.
"""

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.problems.timetable.mdp.arrays import InstanceArrays, dummy_room, time_options_of
from graphsched.problems.timetable.mdp.costs.pair_rules import breaks_time_rule, overlap, share_date
from graphsched.problems.timetable.mdp.partial_timetable import UNPLACED, PartialTimetable, is_placed
from graphsched.problems.timetable.solvers.annealing.workspace import AVOIDABLE_ROW, FIRM_ROW, Workspace


@hot
def add_rule_costs(
    costs: np.ndarray,
    options: np.ndarray,
    rule: np.record,
    time: np.record,
    amount: float,
    day_mask: int,
    is_their_rule: bool,
) -> None:
    """Add `amount` to the `costs` of a class's time `options` that break a rule with a class at `time`.

    `is_their_rule` says under which of the two the rule is listed, which matters for Precedence.
    """
    for index in range(len(options)):
        own, other = (options[index], time) if is_their_rule else (time, options[index])
        costs[index] += amount * breaks_time_rule(rule, own, other, day_mask)


@inline
def add_overlap_costs(
    costs: np.ndarray, options: np.ndarray, time: np.record, amount: float, day_mask: int
) -> None:
    """Add `amount` to the `costs` of those time `options` that overlap `time`."""
    for index in range(len(options)):
        costs[index] += amount * overlap(options[index], time, day_mask)


@inline
def time_span(class_info: np.record) -> slice:
    """Return a class's time options, as a slice of any array that has an entry for each."""
    return slice(class_info.first_time_option, class_info.first_time_option + class_info.time_option_count)


@inline
def conflict_row(classes: np.ndarray, class_index: int, other: int) -> int:
    """Return the row of `time_costs` for the students of two classes. `classes` is `Workspace.classes`."""
    return (
        AVOIDABLE_ROW if classes[class_index].has_alternative | classes[other].has_alternative else FIRM_ROW
    )


@inline
def add_where_overlapping(work: Workspace, values: np.ndarray, time_option: int, amount: float) -> None:
    """Add `amount` to the `values` of the timeslots that overlap a time option."""
    timeslot = work.timeslots[time_option]
    for other in work.overlapping[work.overlap_offsets[timeslot] : work.overlap_offsets[timeslot + 1]]:
        values[other] += amount


@inline
def _add_overlap_change(work: Workspace, row: int, class_info: np.record, amount: float) -> None:
    costs, timeslots = work.time_costs[row, time_span(class_info)], work.timeslots[time_span(class_info)]
    for index in range(len(costs)):
        costs[index] += amount * work.overlap_change[timeslots[index]]


@inline
def _update_time_costs(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, class_index: int, old: int, new: int
) -> None:
    """Update the other classes' costs for a class that has gone from one time option to another."""
    class_info, dates = arrays.classes[class_index], 0
    for time_option, sign in ((old, -1.0), (new, 1.0)):
        if time_option == UNPLACED:
            continue
        time = arrays.time_options[time_option]
        dates |= time.dates
        add_where_overlapping(work, work.overlap_change, time_option, sign)
        for rule_index in range(class_info.first_time_rule, class_info.first_room_rule):
            rule, amount = arrays.rules[rule_index], sign * work.rule_weights[rule_index]
            span = time_span(arrays.classes[rule.other])
            costs = work.time_costs[FIRM_ROW, span]
            add_rule_costs(costs, arrays.time_options[span], rule, time, amount, arrays.day_mask, False)
    # A class's `dates` are the union of those of its options.
    for rule_index in range(class_info.first_rule, class_info.first_time_rule):
        other_info = arrays.classes[arrays.rules[rule_index].other]
        if share_date(other_info.dates, dates, arrays.day_mask):
            _add_overlap_change(work, FIRM_ROW, other_info, work.rule_weights[rule_index])
    for position in range(partial.classes[class_index].partner_count if arrays.student_weight else 0):
        partner = partial.partners[class_index, position]
        if share_date(arrays.classes[partner].dates, dates, arrays.day_mask):
            cost = arrays.student_weight * partial.shared_students[class_index, partner]
            row = conflict_row(work.classes, class_index, partner)
            _add_overlap_change(work, row, arrays.classes[partner], cost)
    for time_option, sign in ((old, 1.0), (new, -1.0)):
        if time_option != UNPLACED:
            add_where_overlapping(work, work.overlap_change, time_option, sign)


@inline
def add_room_load(arrays: InstanceArrays, work: Workspace, placement: np.record, amount: float) -> None:
    """Add `amount` to the loads that a placement bears on, if it has a time and a room."""
    room = arrays.room_options[placement.room_option].room if is_placed(placement) else dummy_room(arrays)
    if room != dummy_room(arrays):
        add_where_overlapping(work, work.room_loads[room], placement.time_option, amount)


@hot
def keep_placement(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, class_index: int
) -> None:
    """Make a class's present placement its kept one, and update the tables."""
    kept, present = work.classes[class_index], partial.classes[class_index]
    if kept.time_option != present.time_option:
        _update_time_costs(arrays, partial, work, class_index, kept.time_option, present.time_option)
    add_room_load(arrays, work, kept, -kept.room_weight)
    kept.time_option, kept.room_option = present.time_option, present.room_option
    add_room_load(arrays, work, kept, kept.room_weight)


@inline
def fill_tables(arrays: InstanceArrays, partial: PartialTimetable, work: Workspace) -> None:
    """Work both tables out from nothing."""
    for room in range(len(work.room_loads)):
        for timeslot in range(work.room_loads.shape[1]):
            work.room_loads[room, timeslot] = 0.0
    for class_index in range(len(arrays.classes)):
        work.classes[class_index].time_option = UNPLACED
        for time_option in time_options_of(arrays.classes[class_index]):
            work.time_costs[FIRM_ROW, time_option] = arrays.time_options[time_option].cost
            work.time_costs[AVOIDABLE_ROW, time_option] = 0.0
    for class_index in range(len(arrays.classes)):
        keep_placement(arrays, partial, work, class_index)
