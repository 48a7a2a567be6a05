"""The method of `--minimal-change`: move the fewest classes, then the fewest students, at the least cost."""

import random
from typing import NamedTuple

import numpy as np

from graphsched.core.stopping.budget import Budget
from graphsched.problems.timetable.instance import Term, mask_text
from graphsched.problems.timetable.minimal_change.constraints import Constraints
from graphsched.problems.timetable.minimal_change.costs import Costs
from graphsched.problems.timetable.minimal_change.effort import Effort
from graphsched.problems.timetable.minimal_change.fewest_moves import fewest_moves
from graphsched.problems.timetable.minimal_change.fewest_students import fewest_students
from graphsched.problems.timetable.minimal_change.lowest_cost import lower_cost, prove_cost
from graphsched.problems.timetable.minimal_change.old_timetable import IndexedTimetable
from graphsched.problems.timetable.minimal_change.sectioning import Sectioning
from graphsched.problems.timetable.minimal_change.state import State
from graphsched.problems.timetable.solution import Assignment, Timetable


class Proof(NamedTuple):
    """What the search has proven of its timetable. The fields become metrics."""

    moved_at_least: int
    """No timetable that places as many classes moves fewer than this."""
    moved_proven: bool
    """Whether no timetable places more classes, or as many with fewer moves."""
    students_proven: bool
    """Whether no sectioning moves fewer students."""
    total_proven: bool
    """Whether both of those hold, and no timetable that moves as little costs less."""


def repair(
    term: Term, initial: Timetable, budget: Budget, rng: np.random.Generator
) -> tuple[Timetable, Proof]:
    """Make a timetable valid under a term, with the least change.

    Args:
        term: The changed term. Its pinned classes stay where `initial` has them, or else are left unplaced.
        initial: The old timetable, which may be partial and may break any rule.
        budget: The limits of the search, which ends sooner if it has proven its answer or gains no more.
        rng: The source of randomness.

    Returns:
        The best timetable, and what is proven of it. Its placed classes break no hard distribution, and share
            no room. A class is above its limit only if no seats were found for its students.
    """
    effort, draws = Effort(budget), random.Random(int(rng.integers(2**63)))
    old = IndexedTimetable(term, initial)
    constraints = Constraints(term, old.homes)
    start = State.at_home(constraints)

    sectioning = Sectioning(term, old)
    sectioning.mend(start.meetings)
    students_proven = fewest_students(sectioning, effort)

    state, bound = start, 0
    if len(start.meetings) < len(term.classes):
        state, bound = fewest_moves(start, effort, draws)
    total_proven = not (state is not start or sectioning.incomplete or any(sectioning.disturbance))
    if not total_proven:
        costs = Costs(constraints, old, sectioning)
        lower_cost(state, sectioning, costs, effort, draws)
        if students_proven and state.score == bound:
            total_proven = prove_cost(start, state, sectioning, costs, effort, draws)

    # The bound on the classes that are away holds only for its own number of unplaced ones.
    least_unplaced, least_away = divmod(bound, constraints.unplaced_score)
    is_comparable = least_unplaced == state.score // constraints.unplaced_score
    homeless_count = len(old.assignments) - len(old.homes)
    proof = Proof(
        homeless_count + least_away * is_comparable, state.score == bound, students_proven, total_proven
    )
    return _timetable(state, sectioning, old), proof


def _timetable(state: State, sectioning: Sectioning, old: IndexedTimetable) -> Timetable:
    term = state.constraints.term
    assignments = []
    for index, (time, room) in sorted(state.meetings.items()):
        class_ = term.classes[index]
        students = tuple(term.students[student].id for student in sorted(sectioning.students_of[index]))
        if index in old.assignments:
            old_students = old.assignments[index].students
            if term.ignore_students or sorted(old_students) == sorted(students):
                students = old_students
        assignment = Assignment(
            id=class_.id,
            days=mask_text(time.days, term.days),
            start=time.start,
            weeks=mask_text(time.weeks, term.weeks),
            room=None if room is None else term.rooms[room].id,
            students=students,
            length=time.length,
            course=term.courses[class_.course].id,
        )
        assignments.append(assignment)
    unplaced = tuple(class_.id for index, class_ in enumerate(term.classes) if index not in state.meetings)
    return Timetable(term.name, tuple(assignments), term.slots, unplaced)
