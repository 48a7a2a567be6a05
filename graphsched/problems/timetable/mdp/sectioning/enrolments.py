"""The arrays that say which classes each student attends, and the function that changes them.

A course has one or more configs. A config has subparts, such as a lecture and a seminar, and a subpart has
alternative classes. A student needs one class of each subpart of one config, with each class's parent class.

- A *request* is one student's wish for one course.
- A *path* is a way to meet a request: its classes in the order of the subparts, padded with NO_CLASS.
- An *enrolment* is one position of one request's path. Each request has as many as its course's longest
  config has subparts. The enrolments of all requests are numbered, and those of one student are adjacent.
- Two classes are *partners* while they share a student. The partial timetable keeps these lists and counts.

In `partial`, that timetable, `shared_students` counts the students of each pair of classes, a class's row of
`partners` begins with its `partner_count` partners, and `counters[0].cost` is the objective. `clash` says
whether two classes overlap or leave too little time to travel, which an unplaced class never does. Each
student's clash costs `arrays.student_weight`. NO_CLASS is -1, so `>= 0` tests that there is a class.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import firsts_of, offsets_of, record
from graphsched.core.compiled import hot, inline, kernel
from graphsched.core.memo import per_instance
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.mdp.arrays import InstanceArrays, as_records
from graphsched.problems.timetable.mdp.costs.pair_rules import clash
from graphsched.problems.timetable.mdp.partial_timetable import PartialTimetable

NO_CLASS = -1
MAX_DISPLACED = 3
"""The most students that one move takes out of full classes."""

REQUEST = record("student course first_enrolment end_enrolment student_first_enrolment student_end_enrolment")
"""One request.

- student, course: their indices in the `Term`.
- first_enrolment, end_enrolment: its enrolments, without the end.
- student_first_enrolment, student_end_enrolment: the enrolments of all of its student's requests.
"""

SECTION = record("limit parent first_seat")
"""One class, as sectioning sees it.

- limit: the most students that it can get: its own limit, or the requests for its course if those are fewer.
- parent: the class that its students must also attend, or NO_CLASS.
- first_seat: where its `limit` entries of `Sectioning.seats` begin.
"""

CURSOR_ROW, TRIAL_ROW, BEST_ROW, FIRST_UNDO_ROW = range(4)
"""The rows of `Sectioning.paths`.

The search for a request's best path keeps its position in each subpart in the first, the path that it is
trying in the second, and its result in the third. In the rows from FIRST_UNDO_ROW on, a move saves the old
path of each request that it changes, with the request's index in the last column.
"""


class CourseArrays(NamedTuple):
    """The courses and requests of an instance. Nothing changes them once they are built."""

    requests: np.ndarray
    """REQUEST [requests]"""
    sections: np.ndarray
    """SECTION [classes]"""
    config_offsets: np.ndarray
    """int64 [courses + 1]: the configs of each course."""
    subpart_offsets: np.ndarray
    """int64 [configs + 1]: the subparts of each config."""
    class_offsets: np.ndarray
    """int64 [subparts + 1]: the entries of `subpart_classes` of each subpart."""
    subpart_classes: np.ndarray
    """int64: the classes of all subparts, end to end."""
    request_of_enrolment: np.ndarray
    """int64 [enrolments]: the request that each belongs to."""


class Sectioning(NamedTuple):
    """The classes that the students have at present."""

    enrolled: np.ndarray
    """int64 [enrolments]: the class of each enrolment, or NO_CLASS."""
    seats: np.ndarray
    """int64 [sum of the classes' limits]: from a class's `first_seat` on, the enrolments that have it."""
    seat_of_enrolment: np.ndarray
    """int64 [enrolments]: the inverse of `seats`."""
    partner_position: np.ndarray
    """int32 [classes, classes]: where the second class is in the first one's list of partners."""
    class_costs: np.ndarray
    """float64 [classes]: scratch space for what each class would cost one request."""
    prefix_costs: np.ndarray
    """float64 [most subparts + 1]: scratch space for the cost of each prefix of the path that is tried."""
    paths: np.ndarray
    """int64 [FIRST_UNDO_ROW + 1 + MAX_DISPLACED, most subparts + 2]: scratch space for paths."""
    counts_partners: bool = True
    """Whether `assign_path` updates the partners. Annealing does that itself, once it keeps a move."""
    held_conflict_cost: float = 0.0
    """In the choice of a path, where a conflict costs 1: the extra cost of one that it has already."""


def _request_table(term: Term) -> np.ndarray:
    """Return the requests, in the order in which they are first sectioned.

    Students with the same courses are adjacent, and each student's least flexible courses come first.
    """
    path_lengths = [max(map(len, course.configs), default=0) for course in term.courses]
    flexibility = [
        sum(max(map(len, config), default=0) for config in course.configs) for course in term.courses
    ]
    # `ignore_students` is the user's option to leave the students out.
    courses_of_student = [
        sorted(student.courses, key=lambda course: (flexibility[course], course))
        for student in ([] if term.ignore_students else term.students)
    ]
    students = sorted(range(len(courses_of_student)), key=lambda student: courses_of_student[student][::-1])
    rows = []
    enrolment = 0
    for student in students:
        student_first = enrolment
        student_end = enrolment + sum(path_lengths[course] for course in courses_of_student[student])
        for course in courses_of_student[student]:
            end = enrolment + path_lengths[course]
            rows.append((student, course, enrolment, end, student_first, student_end))
            enrolment = end
    return as_records(rows, REQUEST)


@per_instance
def course_arrays_of(term: Term) -> CourseArrays:
    """Return the courses and requests of an instance. It has no requests if its students are ignored."""
    configs = [config for course in term.courses for config in course.configs]
    subparts = [subpart for config in configs for subpart in config]
    requests = _request_table(term)
    request_counts = np.bincount(requests["course"], minlength=len(term.courses)).tolist()
    limits = [min(each.limit, request_counts[each.course]) for each in term.classes]
    parents = [NO_CLASS if each.parent is None else each.parent for each in term.classes]
    path_lengths = requests["end_enrolment"] - requests["first_enrolment"]
    return CourseArrays(
        requests=requests,
        sections=as_records(zip(limits, parents, firsts_of(limits), strict=True), SECTION),
        config_offsets=offsets_of(len(course.configs) for course in term.courses),
        subpart_offsets=offsets_of(map(len, configs)),
        class_offsets=offsets_of(map(len, subparts)),
        subpart_classes=np.array([index for subpart in subparts for index in subpart], np.int64),
        request_of_enrolment=np.repeat(np.arange(len(requests)), path_lengths),
    )


def empty_sectioning(courses: CourseArrays) -> Sectioning:
    """Return a sectioning in which no student has a class."""
    enrolment_count = len(courses.request_of_enrolment)
    most_partners = len(courses.sections) if enrolment_count else 0
    most_subparts = np.diff(courses.subpart_offsets).max(initial=0)
    return Sectioning(
        enrolled=np.full(enrolment_count, NO_CLASS),
        seats=np.zeros(courses.sections["limit"].sum(), np.int64),
        seat_of_enrolment=np.zeros(enrolment_count, np.int64),
        partner_position=np.zeros((most_partners, most_partners), np.int32),
        class_costs=np.zeros(len(courses.sections)),
        prefix_costs=np.zeros(most_subparts + 1),
        paths=np.zeros((FIRST_UNDO_ROW + 1 + MAX_DISPLACED, most_subparts + 2), np.int64),
    )


@inline
def count_shared_student(
    partial: PartialTimetable, partner_position: np.ndarray, class_index: int, other: int, change: int
) -> None:
    """Add `change`, 1 or -1, to the students that the class shares with `other`, and update its partners."""
    partial.shared_students[class_index, other] += change
    class_state = partial.classes[class_index]
    count = class_state.partner_count
    if change > 0 and partial.shared_students[class_index, other] == 1:
        partial.partners[class_index, count] = other
        partner_position[class_index, other] = count
        class_state.partner_count = count + 1
    elif partial.shared_students[class_index, other] == 0:
        # The last partner fills the gap in the list.
        last_partner, gap = partial.partners[class_index, count - 1], partner_position[class_index, other]
        partial.partners[class_index, gap] = last_partner
        partner_position[class_index, last_partner] = gap
        class_state.partner_count = count - 1


@inline
def _count_pairs(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    sectioning: Sectioning,
    request: np.record,
    class_index: int,
    change: int,
) -> None:
    """Update the partners and the cost for a student who joins (`change` 1) or leaves (-1) the class."""
    for enrolment in range(request.student_first_enrolment, request.student_end_enrolment):
        other = sectioning.enrolled[enrolment]
        if other >= 0:
            if sectioning.counts_partners:
                count_shared_student(partial, sectioning.partner_position, class_index, other, change)
                count_shared_student(partial, sectioning.partner_position, other, class_index, change)
            is_conflict = clash(arrays, partial.classes[class_index], partial.classes[other])
            partial.counters[0].cost += change * arrays.student_weight * is_conflict


@hot
def assign_path(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    request_index: int,
    path: np.ndarray,
) -> None:
    """Give a request the classes of `path` in place of those that it has. They must have seats for it."""
    request = courses.requests[request_index]
    for enrolment in range(request.first_enrolment, request.end_enrolment):
        old_class = sectioning.enrolled[enrolment]
        if old_class >= 0 and old_class != path[enrolment - request.first_enrolment]:
            sectioning.enrolled[enrolment] = NO_CLASS
            _count_pairs(arrays, partial, sectioning, request, old_class, -1)
            # A class's `student_count` is the number of its seats that are taken.
            partial.classes[old_class].student_count -= 1
            # The enrolment in the class's last seat moves to the one that is freed.
            last_seat = courses.sections[old_class].first_seat + partial.classes[old_class].student_count
            moved, freed_seat = sectioning.seats[last_seat], sectioning.seat_of_enrolment[enrolment]
            sectioning.seats[freed_seat] = moved
            sectioning.seat_of_enrolment[moved] = freed_seat
    for enrolment in range(request.first_enrolment, request.end_enrolment):
        new_class = path[enrolment - request.first_enrolment]
        if new_class >= 0 and sectioning.enrolled[enrolment] != new_class:
            _count_pairs(arrays, partial, sectioning, request, new_class, 1)
            seat = courses.sections[new_class].first_seat + partial.classes[new_class].student_count
            sectioning.enrolled[enrolment] = new_class
            sectioning.seat_of_enrolment[enrolment] = seat
            sectioning.seats[seat] = enrolment
            partial.classes[new_class].student_count += 1


@inline
def has_seat(sectioning: Sectioning, request: np.record, class_index: int) -> bool:
    """Return whether the request has a seat in the class."""
    is_found = False
    for enrolment in range(request.first_enrolment, request.end_enrolment):
        is_found |= sectioning.enrolled[enrolment] == class_index
    return is_found


@inline
def is_full_for(
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    request: np.record,
    class_index: int,
) -> bool:
    """Return whether the class is at its limit, and the request has no seat in it."""
    is_full = partial.classes[class_index].student_count >= courses.sections[class_index].limit
    return is_full and not has_seat(sectioning, request, class_index)


@kernel
def copy_enrolments(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    enrolled: np.ndarray,
) -> None:
    """Give the requests their classes in `enrolled`. A request is skipped if one of its classes is full."""
    for request_index in range(len(courses.requests)):
        request = courses.requests[request_index]
        path = enrolled[request.first_enrolment : request.end_enrolment]
        fits = True
        for class_index in path:
            fits &= class_index < 0 or not is_full_for(partial, courses, sectioning, request, class_index)
        if fits:
            assign_path(arrays, partial, courses, sectioning, request_index, path)
