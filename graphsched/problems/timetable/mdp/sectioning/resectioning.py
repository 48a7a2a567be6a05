"""The local search move that gives a student other classes, to remove conflicts under the present timetable.

A *conflict* is a pair of one student's classes that overlap, or leave too little time to travel. A *request*
is one student's wish for one course, and its *path* is the classes that meet it.

The move gives a request with a conflict its best path, even through full classes. From each of those it
displaces another request, which then gets its best path through classes with free seats. The move is accepted
by the Metropolis rule, or else undone. Requests without a conflict are never the start of a move: each
student who leaves the crowd makes more pairs of classes share students, which constrains the timetable.

A request's *enrolments* are the positions of its path. They run from its `first_enrolment` up to its
`end_enrolment`, and those of all its student's requests from `student_first_enrolment` up to
`student_end_enrolment`. `sectioning.enrolled` has the class of each. NO_CLASS is -1, so `>= 0` tests that
there is a class. `assign_path` gives a request a path, and `is_full_for` says whether a class has no seat for
it. `seats` lists each class's enrolments, from its `first_seat` on.

`find_best_path` takes the noise on each class's cost and the cost of a full class, which FORBIDDEN rules out.
It writes its result to BEST_ROW of the scratch array `sectioning.paths`, and returns whether it has one.
TRIAL_ROW is free for other use. FIRST_UNDO_ROW saves the moving request's old path, and the next
MAX_DISPLACED rows those of the requests that it displaces. A conflict adds `arrays.student_weight` to the
objective, `counters.cost`.
"""

import numpy as np

from graphsched.core.compiled import hot, inline, kernel
from graphsched.problems.timetable.mdp.arrays import InstanceArrays
from graphsched.problems.timetable.mdp.costs.pair_rules import clash
from graphsched.problems.timetable.mdp.partial_timetable import (
    PartialTimetable,
    random_exponential,
    random_index,
)
from graphsched.problems.timetable.mdp.sectioning.enrolments import (
    BEST_ROW,
    FIRST_UNDO_ROW,
    MAX_DISPLACED,
    NO_CLASS,
    TRIAL_ROW,
    CourseArrays,
    Sectioning,
    assign_path,
    is_full_for,
)
from graphsched.problems.timetable.mdp.sectioning.paths import (
    FORBIDDEN,
    cost_with_other_courses,
    find_best_path,
)

_SAMPLED_SEATS = 8
"""How many of a full class's students are considered for displacement."""
_TIE_BREAK_NOISE = 0.1
"""The least noise on the cost of a class, where a conflict costs 1."""
_FULL_CLASS_COST = 0.4
"""What it is taken to cost to displace a student, where a conflict costs 1."""
_BEFORE_TIMETABLE = False
"""The argument of the functions of `paths` that makes them count conflicts."""


@inline
def has_conflict(
    arrays: InstanceArrays, partial: PartialTimetable, sectioning: Sectioning, request: np.record
) -> bool:
    """Return whether a class of the request clashes with another class of its student."""
    for enrolment in range(request.first_enrolment, request.end_enrolment):
        own_class = sectioning.enrolled[enrolment]
        if own_class < 0:
            continue
        for other_enrolment in range(request.student_first_enrolment, request.student_end_enrolment):
            other_class = sectioning.enrolled[other_enrolment]
            if (
                other_enrolment != enrolment
                and other_class >= 0
                and clash(arrays, partial.classes[own_class], partial.classes[other_class])
            ):
                return True
    return False


@inline
def _has_best_path(sectioning: Sectioning, request: np.record) -> bool:
    for enrolment in range(request.first_enrolment, request.end_enrolment):
        if sectioning.enrolled[enrolment] != sectioning.paths[BEST_ROW, enrolment - request.first_enrolment]:
            return False
    return True


@inline
def _save_path(courses: CourseArrays, sectioning: Sectioning, request_index: int, undo_row: int) -> None:
    """Copy a request's present path to a row of `sectioning.paths`, with its index in the last column."""
    request = courses.requests[request_index]
    for enrolment in range(request.first_enrolment, request.end_enrolment):
        sectioning.paths[undo_row, enrolment - request.first_enrolment] = sectioning.enrolled[enrolment]
    sectioning.paths[undo_row, -1] = request_index


@inline
def saved_request(sectioning: Sectioning, undo_row: int) -> int:
    """Return the request whose old path is in this row of `sectioning.paths`."""
    return sectioning.paths[undo_row, -1]


@inline
def _withdraw(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    request_index: int,
) -> None:
    """Take a request out of all its classes."""
    for position in range(sectioning.paths.shape[1]):
        sectioning.paths[TRIAL_ROW, position] = NO_CLASS
    assign_path(arrays, partial, courses, sectioning, request_index, sectioning.paths[TRIAL_ROW])


@inline
def _request_to_displace(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    full_class: int,
    freed_class: int,
) -> int:
    """Sample requests in the full class, and return the one that would lose least in `freed_class`."""
    best_request, least_loss = -1, np.inf
    for _ in range(_SAMPLED_SEATS):
        # `student_count` is the number of a class's students, and `courses.sections` has a record for each
        # class.
        seat = random_index(partial, partial.classes[full_class].student_count)
        enrolment = sectioning.seats[courses.sections[full_class].first_seat + seat]
        request_index = courses.request_of_enrolment[enrolment]
        request = courses.requests[request_index]
        # `cost_with_other_courses` counts a class's conflicts with the student's classes of other courses.
        loss = -cost_with_other_courses(arrays, partial, sectioning, request, full_class, _BEFORE_TIMETABLE)
        if freed_class >= 0:
            loss += cost_with_other_courses(
                arrays, partial, sectioning, request, freed_class, _BEFORE_TIMETABLE
            )
        if loss < least_loss:
            best_request, least_loss = request_index, loss
    return best_request


@inline
def _free_seats(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    request: np.record,
) -> tuple[int, bool]:
    """Withdraw one request from each full class of the path in BEST_ROW, after saving its path.

    Returns:
        The end of the undo rows that are in use, and whether MAX_DISPLACED requests were enough.
    """
    end_undo_row = FIRST_UNDO_ROW + 1
    for position in range(request.end_enrolment - request.first_enrolment):
        new_class = sectioning.paths[BEST_ROW, position]
        if new_class >= 0 and is_full_for(partial, courses, sectioning, request, new_class):
            if end_undo_row > FIRST_UNDO_ROW + MAX_DISPLACED:
                return end_undo_row, False
            old_class = sectioning.paths[FIRST_UNDO_ROW, position]
            displaced = _request_to_displace(arrays, partial, courses, sectioning, new_class, old_class)
            _save_path(courses, sectioning, displaced, end_undo_row)
            _withdraw(arrays, partial, courses, sectioning, displaced)
            end_undo_row += 1
    return end_undo_row, True


@inline
def _enrol_displaced(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    end_undo_row: int,
) -> bool:
    """Give each displaced request its best path through free seats, and return whether all have one."""
    for undo_row in range(FIRST_UNDO_ROW + 1, end_undo_row):
        displaced = saved_request(sectioning, undo_row)
        if not find_best_path(
            arrays, partial, courses, sectioning, displaced, _BEFORE_TIMETABLE, _TIE_BREAK_NOISE, FORBIDDEN
        ):
            return False
        assign_path(arrays, partial, courses, sectioning, displaced, sectioning.paths[BEST_ROW])
    return True


@inline
def _undo(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    end_undo_row: int,
) -> None:
    """Restore the saved paths. The displaced requests leave first, so that no class goes over its limit."""
    for undo_row in range(FIRST_UNDO_ROW + 1, end_undo_row):
        _withdraw(arrays, partial, courses, sectioning, saved_request(sectioning, undo_row))
    for undo_row in range(FIRST_UNDO_ROW, end_undo_row):
        request_index = saved_request(sectioning, undo_row)
        assign_path(arrays, partial, courses, sectioning, request_index, sectioning.paths[undo_row])


@hot
def resection(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    request_index: int,
    temperature: float,
) -> int:
    """Try the move on one request. At temperature 0 it never raises the cost.

    Returns:
        The end of the undo rows of the requests that have moved, which is FIRST_UNDO_ROW if none has.
    """
    request, counters = courses.requests[request_index], partial.counters[0]
    if not has_conflict(arrays, partial, sectioning, request):
        return FIRST_UNDO_ROW
    noise = _TIE_BREAK_NOISE + temperature / arrays.student_weight
    if not find_best_path(
        arrays, partial, courses, sectioning, request_index, _BEFORE_TIMETABLE, noise, _FULL_CLASS_COST
    ):
        return FIRST_UNDO_ROW
    cost_limit = counters.cost + random_exponential(partial, temperature)
    if _has_best_path(sectioning, request):
        return FIRST_UNDO_ROW
    _save_path(courses, sectioning, request_index, FIRST_UNDO_ROW)
    end_undo_row, succeeded = _free_seats(arrays, partial, courses, sectioning, request)
    if succeeded:
        assign_path(arrays, partial, courses, sectioning, request_index, sectioning.paths[BEST_ROW])
        succeeded = _enrol_displaced(arrays, partial, courses, sectioning, end_undo_row)
    if not succeeded or counters.cost > cost_limit:
        _undo(arrays, partial, courses, sectioning, end_undo_row)
        return FIRST_UNDO_ROW
    return end_undo_row


@kernel
def resection_all(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    sweeps: int,
) -> None:
    """Try the move on every request in turn, `sweeps` times, without ever raising the cost."""
    for _ in range(sweeps if arrays.student_weight else 0):
        for request_index in range(len(courses.requests)):
            resection(arrays, partial, courses, sectioning, request_index, 0.0)
