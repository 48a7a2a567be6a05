"""The kernel of the annealing, which runs steps at one temperature.

A *step* tries one move of classes (`chains`), and may try one of a student (`students`). A *sweep* is one
step for each movable class. After each sweep, the timetable is saved if it is the best so far that breaks no
hard rule, or else the broken rules become dearer (`weights`).

`arrays` holds the instance's tables, `partial` the timetable so far, and `work` the annealing's arrays.
`courses` has the students' requests for courses, and `sectioning` the classes that they have. A *hopeful*
chain moves students too. That can take many attempts, so each step earns a *credit* of attempts, and students
move only while some is left. A `@threaded_kernel` is a kernel that several threads can run at once.
"""

from graphsched.core.compiled import inline, threaded_kernel
from graphsched.problems.timetable.mdp.arrays import InstanceArrays
from graphsched.problems.timetable.mdp.partial_timetable import PartialTimetable, random_index, random_uniform
from graphsched.problems.timetable.mdp.sectioning.enrolments import CourseArrays, Sectioning
from graphsched.problems.timetable.mdp.sectioning.resectioning import has_conflict
from graphsched.problems.timetable.solvers.annealing.chains import try_chain
from graphsched.problems.timetable.solvers.annealing.students import keep_students, mend_conflict
from graphsched.problems.timetable.solvers.annealing.tables import fill_tables
from graphsched.problems.timetable.solvers.annealing.weights import lower_weights, raise_weights
from graphsched.problems.timetable.solvers.annealing.workspace import Workspace

_SWEEPS_BETWEEN_FILLS = 32
"""How often the weights are lowered. The tables are then filled anew, which takes about two sweeps' time."""
_SHORTEST_SWEEP = 16
"""The fewest steps of a sweep."""
_CHAIN_SHARE = 0.6
"""The share of the moves that may eject classes."""
_HOPEFUL_SHARE = 0.3
"""The share of the moves that are hopeful, while there is credit."""
_DRAWS_AT_FAULT, _MOST_FAULT_SHARE = 10, 0.3
"""A class that breaks a hard rule leads this many more moves in a sweep, up to this share of all moves."""
_CHAIN_CREDIT, _STUDENT_CREDIT = 0.4, 0.15
"""The attempts to move a student that a step earns: within chains, and outside them."""
_LOOK_COST = 0.05
"""What it counts, in attempts, to look whether a student has a conflict."""
_STUDENT_TEMPERATURE_SHARE, _HOTTEST_STUDENTS = 0.2, 0.3
"""The students' temperature is this share of the classes', and at most this share of the cost of a conflict.
Hotter students would spread over all classes, and leave no class a free time."""


@inline
def _save_if_best(partial: PartialTimetable, work: Workspace) -> None:
    counters, status = partial.counters[0], work.status[0]
    if (counters.unplaced, counters.cost) < (status.best_unplaced, status.best_cost):
        status.best_unplaced, status.best_cost = counters.unplaced, counters.cost
        for index in range(len(work.classes)):
            work.best_placements[index].time_option = work.classes[index].time_option
            work.best_placements[index].room_option = work.classes[index].room_option
        for enrolment in range(len(work.enrolled)):
            work.best_enrolled[enrolment] = work.enrolled[enrolment]


@inline
def _draw_leader(partial: PartialTimetable, work: Workspace) -> int:
    """Return a random movable class. Those that break a hard rule are drawn more often."""
    status = work.status[0]
    share = min(_DRAWS_AT_FAULT * status.fault_count / len(work.movable), _MOST_FAULT_SHARE)
    if status.broken and random_uniform(partial) < share:
        return work.at_fault[random_index(partial, status.fault_count)]
    return work.movable[random_index(partial, len(work.movable))]


@inline
def _move_classes(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    work: Workspace,
    temperature: float,
    move_students: bool,
) -> None:
    # One chain in n may eject n classes or more, so short chains are common and long ones are not too rare.
    ejections = int(1 / random_uniform(partial)) if random_uniform(partial) < _CHAIN_SHARE else -1
    is_hopeful = (
        move_students and work.status[0].chain_credit > 0 and random_uniform(partial) < _HOPEFUL_SHARE
    )
    leader = _draw_leader(partial, work)
    try_chain(arrays, partial, courses, sectioning, work, leader, temperature, ejections, is_hopeful)


@inline
def _move_student(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    work: Workspace,
    temperature: float,
) -> None:
    status = work.status[0]
    request_index = work.flexible_requests[random_index(partial, len(work.flexible_requests))]
    status.student_credit -= _LOOK_COST
    if has_conflict(arrays, partial, sectioning, courses.requests[request_index]):
        cooler = min(_STUDENT_TEMPERATURE_SHARE * temperature, _HOTTEST_STUDENTS * arrays.student_weight)
        status.student_credit -= mend_conflict(
            arrays, partial, courses, sectioning, work, request_index, cooler
        )
        status.student_credit -= keep_students(arrays, partial, courses, sectioning, work)


@threaded_kernel
def anneal(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    courses: CourseArrays,
    sectioning: Sectioning,
    work: Workspace,
    steps: int,
    temperature: float,
    tolerance: float,
    growth: float,
) -> None:
    """Run steps at one temperature.

    Args:
        arrays: The instance.
        partial: The timetable, which is changed in place.
        courses: The instance's courses and the students' requests.
        sectioning: The students' classes, from `students.for_annealing`.
        work: The annealing's arrays.
        steps: The number of steps.
        temperature: The temperature, in units of the objective.
        tolerance: The weights fall while fewer hard rules than this are broken. With 0 they never do.
        growth: The share by which a broken rule's weight grows in a sweep.
    """
    status, sweep = work.status[0], max(len(work.movable), _SHORTEST_SWEEP)
    move_students = len(work.flexible_requests) > 0
    for step in range(steps):
        if status.steps % (sweep * _SWEEPS_BETWEEN_FILLS) == 0 and (status.quiet_sweeps or not status.steps):
            lower_weights(arrays, work, status.quiet_sweeps, temperature)
            fill_tables(arrays, partial, work)
            status.quiet_sweeps = 0
        status.steps += 1
        if move_students:
            status.chain_credit = min(status.chain_credit + _CHAIN_CREDIT, sweep)
            status.student_credit = min(status.student_credit + _STUDENT_CREDIT, sweep)
        if len(work.movable):
            _move_classes(arrays, partial, courses, sectioning, work, temperature, move_students)
        if move_students and status.student_credit > 0:
            _move_student(arrays, partial, courses, sectioning, work, temperature)
        is_sweep_over = status.steps % sweep == 0
        if not status.broken and (is_sweep_over or step == steps - 1):
            status.valid_sweeps += 1
            _save_if_best(partial, work)
        if is_sweep_over:
            status.quiet_sweeps += status.broken < tolerance
            status.fault_count = 0
            if status.broken:
                raise_weights(arrays, partial, work, growth)
