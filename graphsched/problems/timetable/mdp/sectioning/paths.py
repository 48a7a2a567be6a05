"""Finds the best classes for one student in one course, by branch and bound over the course's subparts.

A *request* is one student's wish for one course, and a *path* meets it: one class of each subpart of one of
the course's configs, with each class's parent.

A path's cost counts pairs of classes, both within the path and with the student's other courses. Usually a
pair counts if nobody can attend both. With `before_timetable`, when no class has a time yet, it counts if the
two classes share no student so far. The fewer pairs of classes share students, the easier they are to
timetable.

A *config* is one way to take a course, and its *subparts*, such as a lecture and a seminar, each have
alternative classes. A class's *parent* is a class that its students must also attend, and its `limit` is its
number of seats. The offsets in `courses` lead from a course to its configs, their subparts, and their entries
of `subpart_classes`.

A request's *enrolments* are the positions of its path. They run from its `first_enrolment` up to its
`end_enrolment`, and those of all its student's requests from `student_first_enrolment` up to
`student_end_enrolment`. `sectioning.enrolled` has the class of each. NO_CLASS is -1, so `>= 0` tests that
there is a class. `assign_path` gives a request a path. `has_seat` says whether it is in a class, and
`is_full_for` whether a class has no seat for it. `sectioning.paths` is scratch space: CURSOR_ROW has the next
entry to try in each subpart, TRIAL_ROW the path being built, and BEST_ROW the best so far. `class_costs` has
what each class costs the request by itself, and `prefix_costs` the cost of the trial path up to each depth.
"""

import numpy as np

from graphsched.core.compiled import hot, inline, kernel
from graphsched.problems.timetable.mdp.arrays import InstanceArrays
from graphsched.problems.timetable.mdp.costs.pair_rules import clash
from graphsched.problems.timetable.mdp.partial_timetable import PartialTimetable, random_uniform
from graphsched.problems.timetable.mdp.sectioning.enrolments import (
    BEST_ROW,
    CURSOR_ROW,
    NO_CLASS,
    TRIAL_ROW,
    CourseArrays,
    Sectioning,
    assign_path,
    has_seat,
    is_full_for,
)

FORBIDDEN = 1e9
"""The cost of a class that a path may not have."""
_MAX_STEPS = 600
"""The search of a config ends after this many steps, if it has found a better path by then."""
_MAX_STEPS_WITHOUT_A_PATH = 200_000
"""Otherwise it may go on for this many."""


@inline
def _pair_cost(
    arrays: InstanceArrays, partial: PartialTimetable, class_index: int, other: int, before_timetable: bool
) -> float:
    if before_timetable:
        # `partial` is the timetable so far. Its `shared_students` counts the students of each pair of
        # classes.
        return 1.0 * (partial.shared_students[class_index, other] == 0)
    return 1.0 * clash(arrays, partial.classes[class_index], partial.classes[other])


@inline
def cost_with_other_courses(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    sectioning: Sectioning,
    request: np.record,
    class_index: int,
    before_timetable: bool,
) -> float:
    """Return the cost of the pairs that the class forms with the classes of the student's other requests."""
    total = 0.0
    for enrolment in range(request.student_first_enrolment, request.student_end_enrolment):
        other = sectioning.enrolled[enrolment]
        if other >= 0 and not request.first_enrolment <= enrolment < request.end_enrolment:
            total += _pair_cost(arrays, partial, class_index, other, before_timetable)
    return total


@inline
def _search_config(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    config: int,
    before_timetable: bool,
    bound: float,
) -> float:
    """Search one config depth first for a path that costs less than `bound`, and write it to BEST_ROW.

    It needs `sectioning.class_costs`. It returns the cost of that path, or `bound` if it finds none.
    """
    # `config_offsets` groups the configs by course, `subpart_offsets` the subparts by config, and
    # `class_offsets` the entries of `subpart_classes`, which are classes, by subpart.
    first_subpart = courses.subpart_offsets[config]
    subpart_count = courses.subpart_offsets[config + 1] - first_subpart
    cursor, trial = sectioning.paths[CURSOR_ROW], sectioning.paths[TRIAL_ROW]
    cursor[0] = courses.class_offsets[first_subpart]
    sectioning.prefix_costs[0] = 0.0
    best_cost = bound
    depth = steps = 0
    while depth >= 0 and steps < (_MAX_STEPS if best_cost < bound else _MAX_STEPS_WITHOUT_A_PATH):
        if depth == subpart_count:
            best_cost = sectioning.prefix_costs[depth]
            for position in range(sectioning.paths.shape[1]):
                sectioning.paths[BEST_ROW, position] = trial[position] if position < depth else NO_CLASS
        if depth == subpart_count or cursor[depth] == courses.class_offsets[first_subpart + depth + 1]:
            depth -= 1
            continue
        class_index = courses.subpart_classes[cursor[depth]]
        cursor[depth] += 1
        steps += 1
        cost = sectioning.prefix_costs[depth] + sectioning.class_costs[class_index]
        # `sections` has a record for each class, with its `parent` and its `limit`.
        parent = courses.sections[class_index].parent
        parent_is_met = parent < 0
        for position in range(depth if cost < best_cost else 0):
            cost += _pair_cost(arrays, partial, class_index, trial[position], before_timetable)
            parent_is_met = parent_is_met or trial[position] == parent
        if parent_is_met and cost < best_cost:
            trial[depth] = class_index
            depth += 1
            cursor[depth] = courses.class_offsets[first_subpart + depth]
            sectioning.prefix_costs[depth] = cost
    return best_cost


@hot
def find_best_path(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    request_index: int,
    before_timetable: bool,
    noise: float,
    full_class_cost: float,
) -> bool:
    """Write a request's cheapest path to `sectioning.paths[BEST_ROW]`, and return whether there is one.

    Each class gets a random extra cost of up to `noise`, and a full one `full_class_cost`, which may be
    FORBIDDEN. With a `held_conflict_cost` in `sectioning`, the request trades its conflicts for others.
    """
    request = courses.requests[request_index]
    best_cost = FORBIDDEN
    for config in range(courses.config_offsets[request.course], courses.config_offsets[request.course + 1]):
        first_entry = courses.class_offsets[courses.subpart_offsets[config]]
        end_entry = courses.class_offsets[courses.subpart_offsets[config + 1]]
        for entry in range(first_entry, end_entry):
            class_index = courses.subpart_classes[entry]
            # A class without seats has no student who could make way.
            cost_if_full = full_class_cost if courses.sections[class_index].limit else FORBIDDEN
            cost = cost_if_full * is_full_for(partial, courses, sectioning, request, class_index)
            if cost < FORBIDDEN:
                pair_costs = cost_with_other_courses(
                    arrays, partial, sectioning, request, class_index, before_timetable
                )
                cost += pair_costs + noise * random_uniform(partial)
                if has_seat(sectioning, request, class_index):
                    cost += sectioning.held_conflict_cost * pair_costs
            sectioning.class_costs[class_index] = cost
        best_cost = _search_config(arrays, partial, courses, sectioning, config, before_timetable, best_cost)
    return best_cost < FORBIDDEN


@kernel
def enrol_remaining(
    arrays: InstanceArrays, partial: PartialTimetable, courses: CourseArrays, sectioning: Sectioning
) -> None:
    """Give each request that has no classes its best path, without regard to the classes' times."""
    before_timetable, noise = True, 0.0
    for request_index in range(len(courses.requests)):
        request = courses.requests[request_index]
        needs_classes = (
            request.first_enrolment < request.end_enrolment
            and sectioning.enrolled[request.first_enrolment] < 0
        )
        if needs_classes and find_best_path(
            arrays, partial, courses, sectioning, request_index, before_timetable, noise, FORBIDDEN
        ):
            assign_path(arrays, partial, courses, sectioning, request_index, sectioning.paths[BEST_ROW])
