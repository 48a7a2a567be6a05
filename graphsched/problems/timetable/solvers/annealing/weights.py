"""Adapts the weights of the hard rules, so that annealing passes through timetables that break a few of them.

In a crowded term, the valid timetables are far apart. A weight that is too high keeps the search from getting
from one to another, and one that is too low lets it stay where a rule is broken. What is right differs from
rule to rule, so each has its own. It rises while the rule is broken (Morris, "The breakout method for
escaping from local minima", 1993), and all fall while few are (Hutter, Tompkins and Hoos, "Scaling and
probabilistic smoothing: efficient dynamic local search for SAT", 2002).

`arrays` holds the instance's tables, `partial` the timetable so far, and `work` the annealing's arrays. A
pair rule is hard if its `cost` is HARD_COST. It is listed under both of its classes, and both entries of
`rule_weights` change alike. A class's rules on rooms begin at `first_room_rule`, and are not in the table
`time_costs`. Two classes that overlap in a room weigh the product of their `room_weight`s. A group rule is
broken if it has an excess. The functions `list_...` write to `work.listed`, and return the number of entries.
"""

import numpy as np

from graphsched.core.compiled import inline
from graphsched.problems.timetable.mdp.arrays import HARD_COST, InstanceArrays
from graphsched.problems.timetable.mdp.partial_timetable import PartialTimetable, is_placed
from graphsched.problems.timetable.solvers.annealing.energy import (
    breaks_pair_rule,
    list_room_sharers,
    list_suspect_rules,
)
from graphsched.problems.timetable.solvers.annealing.tables import add_room_load, add_rule_costs, time_span
from graphsched.problems.timetable.solvers.annealing.workspace import FIRM_ROW, STRICT_WEIGHT, Workspace

_DECAY = 0.01
"""The share by which all weights fall in a sweep that ends with few broken rules."""


@inline
def _rise(weight: float, growth: float, most: float) -> float:
    return min(growth * weight, most - weight)


@inline
def raise_weights(arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, growth: float) -> None:
    """Raise each broken hard rule's weight by a share, update the tables, and list the classes at fault."""
    status = work.status[0]
    for class_index in range(len(arrays.classes)):
        class_info, own, kept = (
            arrays.classes[class_index],
            partial.classes[class_index],
            work.classes[class_index],
        )
        if not is_placed(own):
            continue
        is_at_fault = False
        for position in range(list_suspect_rules(arrays, partial, work, class_index)):
            rule_index = work.listed[position]
            rule = arrays.rules[rule_index]
            other = partial.classes[rule.other]
            if rule.cost == HARD_COST and breaks_pair_rule(arrays, class_info, rule_index, own, other):
                rise = _rise(work.rule_weights[rule_index], growth, STRICT_WEIGHT)
                work.rule_weights[rule_index] += rise
                is_at_fault = True
                if rule_index < class_info.first_room_rule:
                    span, time = time_span(class_info), arrays.time_options[other.time_option]
                    costs, options = work.time_costs[FIRM_ROW, span], arrays.time_options[span]
                    add_rule_costs(costs, options, rule, time, rise, arrays.day_mask, True)
        if list_room_sharers(arrays, partial, work, class_index):
            rise = _rise(kept.room_weight, growth / 2, np.sqrt(STRICT_WEIGHT))
            kept.room_weight += rise
            add_room_load(arrays, work, kept, rise)
            is_at_fault = True
        for entry in range(class_info.first_group, class_info.first_group + class_info.group_count):
            group_index = arrays.class_groups[entry]
            is_at_fault |= partial.group_excess[group_index] > 0 and arrays.groups[group_index].penalty < 0
        if is_at_fault and kept.can_move:
            work.at_fault[status.fault_count] = class_index
            status.fault_count += 1
    for group_index in range(len(arrays.groups)):
        if partial.group_excess[group_index]:
            work.group_weights[group_index] += _rise(work.group_weights[group_index], growth, STRICT_WEIGHT)


@inline
def lower_weights(arrays: InstanceArrays, work: Workspace, sweeps: int, least: float) -> None:
    """Lower all weights for so many sweeps, but not below `least`. The tables must then be filled anew."""
    factor = (1 - _DECAY) ** float(sweeps)
    for rule_index in range(len(arrays.rules)):
        if arrays.rules[rule_index].cost == HARD_COST:
            work.rule_weights[rule_index] = max(factor * work.rule_weights[rule_index], least)
    for group_index in range(len(arrays.groups)):
        work.group_weights[group_index] = max(factor * work.group_weights[group_index], least)
    for class_index in range(len(arrays.classes)):
        kept = work.classes[class_index]
        kept.room_weight = np.sqrt(max(factor * kept.room_weight**2, least))
