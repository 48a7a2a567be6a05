"""Adapts the weights of the hard rules, so that annealing passes through timetables that break a few of them.

In a crowded term, the valid timetables are far apart. A weight that is too high keeps the search from getting
from one to another, and one that is too low lets it stay where a rule is broken. What is right differs from
rule to rule, so each has its own. It rises while the rule is broken (Morris, "The breakout method for escaping
from local minima", 1993), and all fall while few are (Hutter, Tompkins and Hoos, "Scaling and probabilistic
smoothing: efficient dynamic local search for SAT", 2002).

`arrays` holds the instance's tables, `partial` the timetable so far, and `work` the annealing's arrays. A pair
rule is hard if its `cost` is HARD_COST. It is listed under both of its classes, and both entries of
`rule_weights` change alike. A class's rules on rooms begin at `first_room_rule`, and are not in the table
`time_costs`. Two classes that overlap in a room weigh the product of their `room_weight`s. A room's row of
`occupants` holds the number of its classes, and then those classes. A group rule is broken if it has an excess.
"""

import numpy as np

from graphsched.core.compiled import inline
from graphsched.problems.timetable.mdp.arrays import HARD_COST, InstanceArrays
from graphsched.problems.timetable.mdp.costs.pair_rules import overlap
from graphsched.problems.timetable.mdp.partial_timetable import PartialTimetable, is_placed
from graphsched.problems.timetable.solvers.annealing.energy import breaks_pair_rule
from graphsched.problems.timetable.solvers.annealing.tables import add_room_load, add_rule_costs, time_span
from graphsched.problems.timetable.solvers.annealing.workspace import FIRM_ROW, STRICT_WEIGHT, Workspace

_GROWTH = 0.1
"""The share by which a broken rule's weight grows in a sweep."""
_DECAY = 0.01
"""The share by which all weights fall in a sweep that ends with few broken rules."""


@inline
def _rise(weight: float, growth: float, most: float) -> float:
    return min(growth * weight, most - weight)


@inline
def raise_weights(arrays: InstanceArrays, partial: PartialTimetable, work: Workspace) -> None:
    """Raise the weight of each broken hard rule, and update the tables."""
    for class_index in range(len(arrays.classes)):
        class_info, own, kept = arrays.classes[class_index], partial.classes[class_index], work.classes[class_index]
        if not is_placed(own):
            continue
        for rule_index in range(class_info.first_rule, class_info.end_rule):
            rule = arrays.rules[rule_index]
            other = partial.classes[rule.other]
            if rule.cost == HARD_COST and breaks_pair_rule(arrays, class_info, rule_index, own, other):
                rise = _rise(work.rule_weights[rule_index], work.knobs[2], STRICT_WEIGHT)
                work.rule_weights[rule_index] += rise
                if rule_index < class_info.first_room_rule:
                    span, time = time_span(class_info), arrays.time_options[other.time_option]
                    costs, options = work.time_costs[FIRM_ROW, span], arrays.time_options[span]
                    add_rule_costs(costs, options, rule, time, rise, arrays.day_mask, np.bool_(True))
        shares_room = False
        for occupant in partial.occupants[own.room, 1 : partial.occupants[own.room, 0] + 1]:
            shares_room |= overlap(own, partial.classes[occupant], arrays.day_mask) & (occupant != class_index)
        if shares_room:
            rise = _rise(kept.room_weight, work.knobs[2] / 2, np.sqrt(STRICT_WEIGHT))
            kept.room_weight += rise
            add_room_load(arrays, work, kept, rise)
    for group_index in range(len(arrays.groups)):
        if partial.group_excess[group_index]:
            work.group_weights[group_index] += _rise(work.group_weights[group_index], work.knobs[2], STRICT_WEIGHT)


@inline
def lower_weights(arrays: InstanceArrays, work: Workspace, sweeps: int, least: float) -> None:
    """Lower all weights for so many sweeps, but not below `least`. The tables must then be filled anew."""
    factor = (1 - work.knobs[3]) ** float(sweeps)
    for rule_index in range(len(arrays.rules)):
        if arrays.rules[rule_index].cost == HARD_COST:
            work.rule_weights[rule_index] = max(factor * work.rule_weights[rule_index], least)
    for group_index in range(len(arrays.groups)):
        work.group_weights[group_index] = max(factor * work.group_weights[group_index], least)
    for class_index in range(len(arrays.classes)):
        kept = work.classes[class_index]
        kept.room_weight = np.sqrt(max(factor * kept.room_weight**2, least))
