"""The annealing's moves of students: alone, and as the last part of a move of classes.

Students settle into the classes that suit the timetable. A class that then moves gives most of its students a
conflict, even where they could all change to another class. Judged by itself, such a move never pays.
`resection_for_chain` therefore moves these students too, before the move is judged.

A *request* is one student's wish for one course, and its *enrolments*, from `first_enrolment` up to
`end_enrolment`, are its entries of `enrolled`. Those of all the student's requests run from
`student_first_enrolment` up to `student_end_enrolment`. NO_CLASS is -1, so `>= 0` tests that there is a
class. `seats` lists each class's enrolments, from its `first_seat` on. A conflict is *avoidable* if one of
its classes has an alternative.

`resection` gives a request with a conflict other classes, if need be in exchange with other students, and
updates the objective, `counters.cost`. It leaves the requests that it has moved in the rows of
`sectioning.paths` from FIRST_UNDO_ROW up to the row that it returns. `assign_path` gives a request its
classes. Neither changes `work.enrolled`, the *partners* (classes that share students) or the tables of costs.
`keep_students` brings those up to date, and `restore_students` goes back to them.
"""

import numpy as np

from graphsched.core.compiled import hot, inline
from graphsched.problems.timetable.mdp.arrays import InstanceArrays
from graphsched.problems.timetable.mdp.costs.pair_rules import clash
from graphsched.problems.timetable.mdp.partial_timetable import PartialTimetable, is_placed, random_index
from graphsched.problems.timetable.mdp.sectioning.enrolments import (
    FIRST_UNDO_ROW,
    NO_CLASS,
    TRIAL_ROW,
    CourseArrays,
    Sectioning,
    assign_path,
    count_shared_student,
)
from graphsched.problems.timetable.mdp.sectioning.resectioning import resection, saved_request
from graphsched.problems.timetable.solvers.annealing.energy import list_clashing_partners
from graphsched.problems.timetable.solvers.annealing.tables import add_overlap_costs, conflict_row, time_span
from graphsched.problems.timetable.solvers.annealing.workspace import (
    AVOIDABLE_ROW,
    MAX_ATTEMPTS,
    MAX_MENDED_CONFLICTS,
    Workspace,
)

_HELD_CONFLICT_COST = 0.6
"""With this, a student prefers another conflict to the present one, even at the cost of an exchange."""


def for_annealing(sectioning: Sectioning) -> Sectioning:
    """Return the same arrays, with the settings that these moves need."""
    return sectioning._replace(counts_partners=False, held_conflict_cost=_HELD_CONFLICT_COST)


@inline
def _request_in_the_way(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    work: Workspace,
    request_index: int,
) -> int:
    """Return a random request of the same student that clashes with this one and has a choice, or -1."""
    request, found, count = courses.requests[request_index], -1, 0
    for enrolment in range(request.student_first_enrolment, request.student_end_enrolment):
        other = sectioning.enrolled[enrolment]
        if other < 0 or courses.request_of_enrolment[enrolment] == request_index:
            continue
        for own in sectioning.enrolled[request.first_enrolment : request.end_enrolment]:
            if (
                own >= 0
                and clash(arrays, partial.classes[own], partial.classes[other])
                and work.classes[other].has_alternative
            ):
                count += 1
                if random_index(partial, count) == 0:
                    found = courses.request_of_enrolment[enrolment]
    return found


@hot
def mend_conflict(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    work: Workspace,
    request_index: int,
    temperature: float,
) -> int:
    """Try to remove a conflict of a request, and return the number of attempts.

    An attempt may only pass the conflict on, to another course or to a student who made way. The next attempt
    then follows it there. The requests that change are appended to `work.changed_requests`.
    """
    counters, status = partial.counters[0], work.status[0]
    old_cost, was_stuck = counters.cost, False
    for attempt in range(1, MAX_ATTEMPTS + 1):
        end_row = resection(arrays, partial, courses, sectioning, request_index, temperature)
        for row in range(FIRST_UNDO_ROW, end_row):
            work.changed_requests[status.changed_count] = saved_request(sectioning, row)
            status.changed_count += 1
        is_stuck = end_row == FIRST_UNDO_ROW
        if counters.cost < old_cost or (is_stuck and was_stuck):
            return attempt
        was_stuck, following = is_stuck, -1
        for row in range(FIRST_UNDO_ROW, max(end_row, FIRST_UNDO_ROW + 1)):
            if following < 0:
                moved = request_index if is_stuck else saved_request(sectioning, row)
                following = _request_in_the_way(arrays, partial, courses, sectioning, work, moved)
        if following < 0:
            return attempt
        request_index = following
    return MAX_ATTEMPTS


@inline
def _list_clashes(
    arrays: InstanceArrays, partial: PartialTimetable, work: Workspace, chain_length: int
) -> tuple[int, int]:
    """Write the chain's pairs with avoidable conflicts to `work.clashes`. Count pairs and conflicts."""
    pair_count = conflict_count = 0
    for link in work.chain[:chain_length]:
        class_index, own = link.class_index, partial.classes[link.class_index]
        for position in range(list_clashing_partners(arrays, partial, work, class_index)):
            other = work.listed[position]
            students = partial.shared_students[class_index, other]
            is_listed = partial.classes[other].last_move == own.last_move and other < class_index
            is_avoidable = conflict_row(work.classes, class_index, other) == AVOIDABLE_ROW
            if is_avoidable and not is_listed and conflict_count + students <= MAX_MENDED_CONFLICTS:
                pair = work.clashes[pair_count]
                is_smaller = own.student_count < partial.classes[other].student_count
                pair.smaller, pair.larger = (class_index, other) if is_smaller else (other, class_index)
                pair.seat, pair.students = partial.classes[pair.smaller].student_count, students
                pair_count, conflict_count = pair_count + 1, conflict_count + students
    return pair_count, conflict_count


@inline
def _next_request(
    partial: PartialTimetable, courses: CourseArrays, sectioning: Sectioning, work: Workspace, pair: np.record
) -> int:
    """Find the next student in both classes, and return a request for one that has an alternative, or -1.

    It goes down the seats, since the student in the last seat takes one that is freed.
    """
    pair.seat = min(pair.seat, partial.classes[pair.smaller].student_count)
    while pair.seat:
        pair.seat -= 1
        enrolment = sectioning.seats[courses.sections[pair.smaller].first_seat + pair.seat]
        request = courses.requests[courses.request_of_enrolment[enrolment]]
        for other_enrolment in range(request.student_first_enrolment, request.student_end_enrolment):
            if sectioning.enrolled[other_enrolment] == pair.larger:
                leaves_larger = work.classes[pair.larger].has_alternative and (
                    not work.classes[pair.smaller].has_alternative or random_index(partial, 2) == 0
                )
                return courses.request_of_enrolment[other_enrolment if leaves_larger else enrolment]
    return -1


@inline
def resection_for_chain(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    work: Workspace,
    chain_length: int,
    cost_limit: float,
) -> None:
    """Try to remove the avoidable conflicts of the classes in `work.chain`.

    It gives up once the objective would stay above `cost_limit` even without the rest of them. The pairs of
    classes take turns, so a hopeless move costs only a few attempts.
    """
    counters, status = partial.counters[0], work.status[0]
    pair_count, conflict_count = _list_clashes(arrays, partial, work, chain_length)
    turn = random_index(partial, pair_count)
    while conflict_count and counters.cost - conflict_count * arrays.student_weight <= cost_limit:
        turn = turn + 1 if turn + 1 < pair_count else 0
        pair = work.clashes[turn]
        if pair.students:
            pair.students, conflict_count = pair.students - 1, conflict_count - 1
            request_index = _next_request(partial, courses, sectioning, work, pair)
            if request_index >= 0:
                status.chain_credit -= mend_conflict(
                    arrays, partial, courses, sectioning, work, request_index, 0.0
                )


@inline
def _count_student(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    sectioning: Sectioning,
    work: Workspace,
    request: np.record,
    class_index: int,
    change: int,
) -> None:
    """Update the partners and the tables for a student who joins (`change` 1) or leaves (-1) the class."""
    for other in work.enrolled[request.student_first_enrolment : request.student_end_enrolment]:
        if other < 0:
            continue
        row, cost = conflict_row(work.classes, class_index, other), float(change * arrays.student_weight)
        for first, second in ((class_index, other), (other, class_index)):
            count_shared_student(partial, sectioning.partner_position, first, second, change)
            if is_placed(partial.classes[second]):
                span, time = time_span(arrays.classes[first]), partial.classes[second]
                add_overlap_costs(
                    work.time_costs[row, span], arrays.time_options[span], time, cost, arrays.day_mask
                )


@hot
def keep_students(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    work: Workspace,
) -> int:
    """Keep the changed requests' classes, and return how many changed. The placements must be kept first."""
    status, count = work.status[0], 0
    for request_index in work.changed_requests[: status.changed_count]:
        request = courses.requests[request_index]
        for enrolment in range(request.first_enrolment, request.end_enrolment):
            old, new = work.enrolled[enrolment], sectioning.enrolled[enrolment]
            if old != new:
                work.enrolled[enrolment] = NO_CLASS
                for class_index, change in ((old, -1), (new, 1)):
                    if class_index >= 0:
                        _count_student(arrays, partial, sectioning, work, request, class_index, change)
                work.enrolled[enrolment] = new
                count += 1
    status.changed_count = 0
    return count


@inline
def restore_students(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    work: Workspace,
) -> None:
    """Give the changed requests their kept classes. All leave first, so that no class goes over its limit."""
    status, no_path = work.status[0], sectioning.paths[TRIAL_ROW]
    for position in range(len(no_path)):
        no_path[position] = NO_CLASS
    for is_leaving in (True, False):
        for request_index in work.changed_requests[: status.changed_count]:
            path = no_path if is_leaving else work.enrolled[courses.requests[request_index].first_enrolment :]
            assign_path(arrays, partial, courses, sectioning, request_index, path)
    status.changed_count = 0
