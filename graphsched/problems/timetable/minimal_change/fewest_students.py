"""Move as few students as possible, by an integer program where the greedy choice may move too many.

The program has these variables, and minimises the fields of `Disturbance` in their order:

- takes[request, class] and uses[request, config] are 0 or 1. A request uses one config, takes one class of
  each of its subparts, and takes a class only with its parent.
- moves[student] is at least 1 - takes[request, class] for each old class of the student.
- overflow[class] is at least the students of the class less its limit.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

import numpy as np

from graphsched.core.stopping.clock import PAUSES
from graphsched.problems.timetable.minimal_change.effort import Effort
from graphsched.problems.timetable.minimal_change.sectioning import Disturbance, Path, Sectioning

_SHARE = 0.3
"""The programs end at this share of the budget."""
_MAX_VARIABLES, _MAX_NODES = 5_000, 200
"""The solver cannot be interrupted, so these keep one program to about a second."""


def fewest_students(sectioning: Sectioning, effort: Effort) -> bool:
    """Lower the disturbance of a sectioning in which every request has a path. Return whether it is least."""
    # A course that has no overflow, and in which nobody has left a class, cannot be bettered.
    courses = [
        course
        for course, numbers in sectioning.of_course.items()
        if any(sectioning.left(number) or sectioning.is_in_overfull_class(number) for number in numbers)
    ]
    if sectioning.disturbance == _least_disturbance(sectioning):
        return True
    is_least, request_count = False, sum(len(sectioning.of_course[course]) for course in courses)
    effort.share = _SHARE
    for batch in _batches(sectioning, courses):
        if not effort.take_iteration():
            break
        before, disturbance = {number: sectioning.paths[number] for number in batch}, sectioning.disturbance
        sectioning.assign_all(dict.fromkeys(batch, ()))
        paths, is_optimal = _solve(sectioning, batch, effort)
        sectioning.assign_all(paths or before)
        if sectioning.disturbance >= disturbance:
            sectioning.assign_all(before)  # The greedy choice took the conflicts into account.
        is_least = is_optimal and len(batch) == request_count
    effort.share = 1.0
    return is_least


def _least_disturbance(sectioning: Sectioning) -> Disturbance:
    """Return a lower bound: those above a class's limit must leave it, and nobody is twice in one subpart."""
    term = sectioning.term
    old_sizes = Counter(index for request in sectioning.requests for index in request.old)
    surplus = [max(0, old_sizes[index] - class_.limit) for index, class_ in enumerate(term.classes)]
    subparts = (subpart for course in term.courses for config in course.configs for subpart in config)
    students = max((sum(surplus[index] for index in subpart) for subpart in subparts), default=0)
    return Disturbance(0, max(students, len(sectioning.displaced)), sum(surplus))


def _batches(sectioning: Sectioning, courses: list[int]) -> Iterator[list[int]]:
    """Yield the requests of the courses in batches for one program each. A huge course gives a sample."""
    batch: list[int] = []
    batch_variables = 0
    for course in courses:
        class_count = sum(
            len(subpart) for config in sectioning.term.courses[course].configs for subpart in config
        )
        # A sample has those with a new class, and then equally many from each path.
        ranks, seen = {}, Counter[Path]()
        for number in sectioning.of_course[course]:
            seen[sectioning.paths[number]] += 1
            is_new = sectioning.left(number) or number in sectioning.incomplete
            ranks[number] = seen[sectioning.paths[number]] / (4 if is_new else 1)
        numbers = sorted(ranks, key=ranks.__getitem__)[: max(1, _MAX_VARIABLES // class_count)]
        if batch and batch_variables + len(numbers) * class_count > _MAX_VARIABLES:
            yield batch
            batch, batch_variables = [], 0
        batch += numbers
        batch_variables += len(numbers) * class_count
    if batch:
        yield batch


def _solve(sectioning: Sectioning, batch: list[int], effort: Effort) -> tuple[dict[int, Path], bool]:
    """Return paths for some requests that have no classes, if it finds any, and whether they are best."""
    term, program = sectioning.term, _Program()
    student_price = 1 + sum(len(sectioning.requests[number].old) for number in batch)
    takers = defaultdict[int, dict[Hashable, int]](dict)
    for number in batch:
        student, course, old = sectioning.requests[number]
        configs = term.courses[course].configs
        program.require({("uses", number, position): 1 for position in range(len(configs))}, 1, 1)
        for position, config in enumerate(configs):
            for subpart in config:
                program.require(
                    {("uses", number, position): -1} | {(number, each): 1 for each in subpart}, 0, 0
                )
                for index in subpart:
                    takers[index][number, index] = 1
                    if (parent := term.classes[index].parent) is not None:
                        program.require({(number, parent): 1, (number, index): -1}, 0, math.inf)
        for index in old:
            program.prices[number, index] = -1
            if not sectioning.has_moved(student):
                program.prices["moves", student] = student_price
                program.require({("moves", student): 1, (number, index): 1}, 1, math.inf)
    for index, coefficients in takers.items():
        program.prices["overflow", index] = student_price * (len(batch) + 1)
        program.require(
            coefficients | {("overflow", index): -1}, -math.inf, max(0, sectioning.free_seats(index))
        )

    budget = effort.budget
    # Under a limit on iterations only the end of all time may cut the program short, to keep it repeatable.
    share = _SHARE if budget.iterations is None else 1.0
    chosen, is_optimal = program.solve(share * budget.seconds_left)
    paths = defaultdict[int, Path](tuple)
    for index in takers:
        for number in batch:
            if (number, index) in chosen:
                paths[number] += (index,)
    return dict(paths), is_optimal


class _Program:
    """A program over whole numbers from 0, whose variables have any keys, and exist once they are used."""

    def __init__(self) -> None:
        self.prices: dict[Hashable, int] = {}
        self._columns: dict[Hashable, int] = {}
        self._entries: list[tuple[int, int, int]] = []
        self._ranges: list[tuple[float, float]] = []

    def require(self, coefficients: dict[Hashable, int], least: float, most: float) -> None:
        """Keep a weighted sum of variables within a range."""
        for key, coefficient in coefficients.items():
            self._entries.append(
                (len(self._ranges), self._columns.setdefault(key, len(self._columns)), coefficient)
            )
        self._ranges.append((least, most))

    def solve(self, seconds: float) -> tuple[set[Hashable], bool]:
        """Return the variables that are above 0 in the cheapest solution found, and whether it is optimal."""
        with PAUSES:  # Slow imports do not count against the time limit.
            from scipy.optimize import LinearConstraint, milp
            from scipy.sparse import csc_array

        rows, columns, coefficients = np.array(self._entries, np.int32).T
        result = milp(
            [self.prices.get(key, 0) for key in self._columns],
            constraints=LinearConstraint(
                csc_array((coefficients, (rows, columns))), *np.array(self._ranges).T
            ),
            integrality=1,
            options={"time_limit": max(0.0, seconds), "node_limit": _MAX_NODES, "mip_rel_gap": 0},
        )
        if result.x is None:
            return set(), False
        return {
            key for key, value in zip(self._columns, result.x, strict=True) if value > 0.5
        }, result.success
