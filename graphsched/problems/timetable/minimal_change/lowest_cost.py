"""Lower the cost of a repaired timetable, without moving more classes or more students."""

import random

from graphsched.problems.timetable.minimal_change.costs import Costs
from graphsched.problems.timetable.minimal_change.effort import Effort
from graphsched.problems.timetable.minimal_change.heuristics import NeighbourhoodSearch
from graphsched.problems.timetable.minimal_change.sectioning import Sectioning
from graphsched.problems.timetable.minimal_change.state import State
from graphsched.problems.timetable.minimal_change.tree_search import TreeSearch

_PATIENCE_SWEEPS = 8
"""The local search ends after this many sweeps without a gain."""
_EXACT_WORK = 200_000
"""The exact search gives up after this many nodes, divided by the number of classes that are not at home."""


def lower_cost(
    state: State, sectioning: Sectioning, costs: Costs, effort: Effort, rng: random.Random
) -> None:
    """Sweep over the moved classes and the students who have a new class, until that gains nothing."""
    constraints = state.constraints
    search, idle_sweeps = NeighbourhoodSearch(state, effort, rng, costs), 0
    while idle_sweeps < _PATIENCE_SWEEPS and not effort.is_spent:
        classes = range(len(constraints.term.classes))
        moved = [index for index in classes if not state.is_home(index) and constraints.usable(index)]
        gains = sum(
            search.step(index, moved) for index in rng.sample(moved, len(moved)) if not effort.is_spent
        )
        gains += sectioning.lower_conflicts(state.meetings, effort, rng)
        costs.forget_students()
        idle_sweeps = 0 if gains else idle_sweeps + 1


def prove_cost(
    start: State, state: State, sectioning: Sectioning, costs: Costs, effort: Effort, rng: random.Random
) -> bool:
    """Search all timetables that move no more, if they are few, and return whether all were seen.

    Each sectioning that moves no more students gets a tree search over the classes. The cheapest timetable is
    left in `state` and `sectioning`.

    Args:
        start: The timetable that `state` is a repair of, whose placed classes are all at home.
        state: The best timetable so far.
        sectioning: Its students.
        costs: Prices the options under `sectioning`.
        effort: The budget.
        rng: Breaks ties.
    """
    term = start.constraints.term
    sectionings = sectioning.equally_good(effort)
    if sectionings is None:
        return False
    waiting = [index for index in range(len(term.classes)) if index not in start.meetings]
    changed = [
        index for index in range(len(term.classes)) if index not in start.meetings or not state.is_home(index)
    ]
    students = {sectioning.requests[request].student for paths in sectionings for request in paths}

    def start_cost() -> int:
        """Return the cost of `start` under the present sectioning, less what is the same under all."""
        return costs.scale * term.weights.student * sectioning.conflicts(students, start.meetings)

    best_paths = dict(enumerate(sectioning.paths))
    best_cost = start_cost() + costs.unplace(state.copy(), changed) - costs.unplace(start.copy(), changed)
    end, is_complete = effort.iterations + _EXACT_WORK // (len(changed) + 1), True
    for paths in sectionings:
        sectioning.assign_all(paths)
        costs.forget_students()
        search, offset = TreeSearch(start, waiting, effort, rng, costs), start_cost()
        is_complete = search.run((state.score, best_cost - offset), end - effort.iterations)
        if search.best is not None:
            state.apply({index: start.meetings.get(index) for index in range(len(term.classes))})
            state.apply(search.best)
            best_paths, best_cost = dict(enumerate(sectioning.paths)), offset + search.bar[1]
        if not is_complete:
            break
    sectioning.assign_all(best_paths)
    return is_complete
