"""Chooses a placement for a class that a move has unplaced, from the tables of `tables`.

The tables describe the *kept* timetable, from before the move. The classes that the move has touched are the
first entries of `work.chain`, and have the move's number as their `last_move`. Their effect is corrected
here. Travel between rooms is left out, so the energy of the chosen placement may turn out higher.

`arrays` holds the instance's tables, `partial` the timetable so far, and `work` the annealing's arrays.
`work.time_costs` has the students' conflicts that sectioning might remove in AVOIDABLE_ROW, and a time
option's other energy in FIRM_ROW. A room's load times a class's `room_weight` is the energy of its overlaps
there. The dummy room stands for no room. A class's rows of `rules` are sorted: clash rules from `first_rule`,
other rules on times from `first_time_rule`, and rules on rooms from `first_room_rule` up to `end_rule`. A
group rule is hard if its `penalty` is negative, and `added_excess` is how much further over its limit one
more class would take it. A *hopeful* move takes it that sectioning will remove the conflicts that it might.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import inline
from graphsched.problems.timetable.mdp.arrays import InstanceArrays, availability_index, dummy_room
from graphsched.problems.timetable.mdp.costs.group_rules import added_excess, group_cost
from graphsched.problems.timetable.mdp.costs.pair_rules import breaks_room_rule, overlap
from graphsched.problems.timetable.mdp.partial_timetable import (
    UNPLACED,
    PartialTimetable,
    is_placed,
    random_index,
)
from graphsched.problems.timetable.solvers.annealing.energy import group_penalty
from graphsched.problems.timetable.solvers.annealing.tables import (
    add_overlap_costs,
    add_rule_costs,
    conflict_row,
)
from graphsched.problems.timetable.solvers.annealing.workspace import (
    AVOIDABLE_ROW,
    FIRM_ROW,
    NOISE_OFFSETS,
    Workspace,
)

_ROOM_COST_ROW, _ROOM_SCORE_ROW = 2, 3
"""The rows of `work.option_costs` for rooms. FIRM_ROW and AVOIDABLE_ROW are those for times."""
_DOUBT = 0.2
"""When a move hopes to remove the avoidable conflicts, each still counts this much of the temperature."""


class Options(NamedTuple):
    """The options that a class chooses among: a range of its time options and one of its room options."""

    first_time: int
    end_time: int
    first_room: int
    end_room: int


@inline
def _cost_times(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    work: Workspace,
    class_index: int,
    options: Options,
    chain_length: int,
) -> None:
    """Copy the time options' columns of the tables to `work.option_costs`, and correct them for the move."""
    class_info, costs, day_mask = arrays.classes[class_index], work.option_costs, arrays.day_mask
    times = arrays.time_options[options.first_time : options.end_time]
    for index in range(len(times)):
        costs[FIRM_ROW, index] = work.time_costs[FIRM_ROW, options.first_time + index]
        costs[AVOIDABLE_ROW, index] = work.time_costs[AVOIDABLE_ROW, options.first_time + index]
    if chain_length == 1:
        return
    for rule_index in range(class_info.first_rule, class_info.first_room_rule):
        rule = arrays.rules[rule_index]
        if partial.classes[rule.other].last_move != partial.counters[0].move_number:
            continue
        old, new = work.classes[rule.other].time_option, partial.classes[rule.other].time_option
        for time_option, sign in ((old, -1.0), (new, 1.0)):
            if time_option != UNPLACED and old != new:
                time, amount = arrays.time_options[time_option], sign * work.rule_weights[rule_index]
                if rule_index < class_info.first_time_rule:
                    add_overlap_costs(costs[FIRM_ROW], times, time, amount, day_mask)
                else:
                    add_rule_costs(costs[FIRM_ROW], times, rule, time, amount, day_mask, True)
    for position in range(chain_length if partial.classes[class_index].partner_count else 0):
        other = work.chain[position].class_index
        cost = arrays.student_weight * partial.shared_students[class_index, other]
        old, new = work.classes[other].time_option, partial.classes[other].time_option
        for time_option, sign in ((old, -1.0), (new, 1.0)):
            if cost and time_option != UNPLACED and old != new:
                row = costs[conflict_row(work.classes, class_index, other)]
                add_overlap_costs(row, times, arrays.time_options[time_option], sign * cost, day_mask)


@inline
def _cost_rooms(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    work: Workspace,
    class_info: np.record,
    options: Options,
    temperature: float,
) -> tuple[float, float]:
    """Write each room's energy apart from overlaps, and the same with noise. Return the least of both."""
    least_cost = least_score = np.inf
    noise = work.noise[random_index(partial, NOISE_OFFSETS) :]
    for index in range(options.end_room - options.first_room):
        option = arrays.room_options[options.first_room + index]
        cost = float(option.cost)
        for rule_index in range(class_info.first_room_rule, class_info.end_rule):
            other = partial.classes[arrays.rules[rule_index].other]
            if is_placed(other) and breaks_room_rule(arrays.rules[rule_index], option.room, other.room):
                cost += work.rule_weights[rule_index]
        score = cost - temperature * noise[index]
        work.option_costs[_ROOM_COST_ROW, index], work.option_costs[_ROOM_SCORE_ROW, index] = cost, score
        least_cost, least_score = min(least_cost, cost), min(least_score, score)
    return least_cost, least_score


@inline
def _group_energy(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, class_info: np.record, time: np.record
) -> float:
    """Return what the class's group rules add to the energy if it takes this time."""
    total = 0.0
    for entry in range(class_info.first_group, class_info.first_group + class_info.group_count):
        group_index = arrays.class_groups[entry]
        group, weight = arrays.groups[group_index], work.group_weights[group_index]
        old = partial.group_excess[group_index]
        new = old + added_excess(arrays, partial, group_index, time)
        if group.penalty >= 0:
            total += group_cost(arrays, group, new) - group_cost(arrays, group, old)
        else:
            total += group_penalty(weight, new) - group_penalty(weight, old)
    return total


@inline
def _room_load(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    work: Workspace,
    time_option: int,
    room: int,
    chain_length: int,
) -> float:
    """Return the sum of the room weights of the classes that are in the room at this time."""
    load = work.room_loads[np.uint64(room), work.timeslots[time_option]]
    if work.room_moves[np.uint64(room)] == partial.counters[0].move_number and room != dummy_room(arrays):
        time = arrays.time_options[time_option]
        for position in range(chain_length):
            other = work.chain[position].class_index
            kept, present = work.classes[other], partial.classes[other]
            if is_placed(kept) and arrays.room_options[kept.room_option].room == room:
                load -= kept.room_weight * overlap(
                    arrays.time_options[kept.time_option], time, arrays.day_mask
                )
            load += kept.room_weight * ((present.room == room) & overlap(present, time, arrays.day_mask))
    return load


@inline
def choose_placement(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    work: Workspace,
    link: np.record,
    options: Options,
    chain_length: int,
    temperature: float,
    bound: float,
) -> tuple[int, int]:
    """Return the time option and the room option with the least energy after noise, or UNPLACED twice.

    Args:
        arrays: The instance.
        partial: The timetable.
        work: The annealing's arrays.
        link: The entry of `work.chain` of an unplaced class.
        options: What it may choose from.
        chain_length: The number of entries of `work.chain`.
        temperature: The mean of the exponential noise that is taken off the energy of each time and room.
        bound: Only a placement whose energy without noise is at most this counts.
    """
    class_info, kept = arrays.classes[link.class_index], work.classes[link.class_index]
    _cost_times(arrays, partial, work, link.class_index, options, chain_length)
    least_room_cost, least_room_score = _cost_rooms(arrays, partial, work, class_info, options, temperature)
    room_costs, room_scores = work.option_costs[_ROOM_COST_ROW], work.option_costs[_ROOM_SCORE_ROW]
    noise = work.noise[random_index(partial, NOISE_OFFSETS) :]
    is_hopeful = work.status[0].is_hopeful
    doubt = min(1.0, _DOUBT * temperature / arrays.student_weight) if is_hopeful else 1.0
    best, best_score = (UNPLACED, UNPLACED), np.inf
    for time_index in range(options.end_time - options.first_time):
        firm, avoidable = (
            work.option_costs[FIRM_ROW, time_index],
            work.option_costs[AVOIDABLE_ROW, time_index],
        )
        cost = firm if is_hopeful else firm + avoidable
        score = firm + doubt * avoidable - temperature * noise[time_index]
        if (cost + least_room_cost > bound) | (score + least_room_score >= best_score):
            continue
        time_option = options.first_time + time_index
        of_groups = _group_energy(arrays, partial, work, class_info, arrays.time_options[time_option])
        cost, score = cost + of_groups, score + of_groups
        is_available = arrays.available[availability_index(class_info, time_option, options.first_room) :]
        for index in range(options.end_room - options.first_room):
            if (cost + room_costs[index] > bound) | (score + room_scores[index] >= best_score):
                continue
            room_option = options.first_room + index
            room = arrays.room_options[room_option].room
            overlaps = kept.room_weight * _room_load(arrays, partial, work, time_option, room, chain_length)
            is_barred = link.must_move & (time_option == kept.time_option) & (room_option == kept.room_option)
            if (
                (cost + room_costs[index] + overlaps <= bound)
                & (score + room_scores[index] + overlaps < best_score)
                & is_available[index]
                & (is_barred == 0)
            ):
                best, best_score = (time_option, room_option), score + room_scores[index] + overlaps
    return best
