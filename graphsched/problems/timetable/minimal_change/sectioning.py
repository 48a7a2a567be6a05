"""Give the students of a changed term their classes, while as few as possible leave one that they had.

A *request* is one student's wish for one course. A *path* meets it: one class of each subpart of one config,
with their parents. A student conflict is only a cost, so who must move depends on the limits of the classes,
and not on where they meet. Sectionings are ranked by their `Disturbance`, and then by their conflicts.
"""

import itertools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.minimal_change.effort import Effort
from graphsched.problems.timetable.minimal_change.old_timetable import IndexedTimetable
from graphsched.problems.timetable.rules import Meeting, clash

_LOSS_PRICE, _OVERFLOW_PRICE = 10**4, 10**8
"""In the choice of a path, a class that is left outweighs all conflicts, and a full class outweighs both."""
_MAX_PATH_NODES = 2_000
"""The choice of one path settles for the best so far after this many classes."""
_SWAPS_TRIED = 40
_MAX_OPEN_REQUESTS, _MAX_PATHS, _MAX_LISTING_NODES = 40, 200, 10_000
"""Beyond these, the sectionings are too many to list."""

Path = tuple[int, ...]
Clashes = Callable[[int, int], bool]


class Request(NamedTuple):
    """One student's wish for one course."""

    student: int
    course: int
    old: frozenset[int]
    """The classes of the course that the student had."""


class Disturbance(NamedTuple):
    """How far a sectioning is from the old one. Less is better, in the order of the fields."""

    overflow: int
    """The students above the limits of the classes."""
    students: int
    """The students who leave a class."""
    left: int
    """The classes that they leave."""


class Sectioning:
    """The path of each request. At first every student has the old classes, which may not make up a path.

    Attributes:
        requests: All requests, or none if students are ignored.
        paths: The classes of each request. Only `assign` changes it.
        incomplete: The requests whose old classes are no path.
        displaced: The students who need another class in place of a deleted one, and so move in any case.
        of_course: The requests for each course.
        students_of: The students of each class.
        classes_of: The classes of each student.
    """

    def __init__(self, term: Term, old: IndexedTimetable) -> None:
        self.term = term
        self.requests: list[Request] = []
        for student in range(0 if term.ignore_students else len(term.students)):
            classes = old.classes_of(student)
            for course in dict.fromkeys(term.students[student].courses):
                own = frozenset(index for index in classes if term.classes[index].course == course)
                self.requests.append(Request(student, course, own))
        is_path = cache(self._is_path)
        self.incomplete = {
            number for number, request in enumerate(self.requests) if not is_path(request.course, request.old)
        }
        lacking = {self.requests[number].student for number in self.incomplete}
        self.displaced = {student for student in lacking if old.deleted_classes_of(student)}

        self.paths: list[Path] = [() for _ in self.requests]
        self.of_course = defaultdict[int, list[int]](list)
        self.students_of: list[set[int]] = [set() for _ in term.classes]
        self.classes_of: list[set[int]] = [set() for _ in term.students]
        self._left_by_student = Counter[int]()
        self._overflow, self._moved_count, self._left_count = 0, len(self.displaced), 0
        for number, request in enumerate(self.requests):
            self.of_course[request.course].append(number)
            self.assign(number, tuple(sorted(request.old)))

    @property
    def disturbance(self) -> Disturbance:
        """How far the sectioning is from the old one."""
        return Disturbance(self._overflow, self._moved_count, self._left_count)

    def left(self, number: int) -> int:
        """Return how many old classes a request has left. One without any class has left none yet."""
        path = self.paths[number]
        return len(self.requests[number].old.difference(path)) if path else 0

    def has_moved(self, student: int) -> bool:
        """Return whether a student has left a class, or had one that is deleted."""
        return student in self.displaced or self._left_by_student[student] > 0

    def free_seats(self, index: int) -> int:
        """Return a class's limit less its students."""
        return self.term.classes[index].limit - len(self.students_of[index])

    def is_in_overfull_class(self, number: int) -> bool:
        """Return whether a request has a class that is above its limit."""
        return any(self.free_seats(index) < 0 for index in self.paths[number])

    def assign(self, number: int, path: Path) -> None:
        """Give a request other classes."""
        student, left_before = self.requests[number].student, self.left(number)
        for index in self.paths[number]:
            self._overflow -= self.free_seats(index) < 0
            self.students_of[index].remove(student)
            self.classes_of[student].remove(index)
        self.paths[number] = path
        for index in path:
            self.students_of[index].add(student)
            self.classes_of[student].add(index)
            self._overflow += self.free_seats(index) < 0
        if rise := self.left(number) - left_before:
            had_moved = self._left_by_student[student] > 0
            self._left_by_student[student] += rise
            self._left_count += rise
            if student not in self.displaced:
                self._moved_count += (self._left_by_student[student] > 0) - had_moved

    def assign_all(self, paths: Mapping[int, Path]) -> None:
        """Give several requests other classes."""
        for number, path in paths.items():
            if path != self.paths[number]:
                self.assign(number, path)

    def mend(self, meetings: Mapping[int, Meeting]) -> None:
        """Give every request a path, and take students out of classes above their limits, greedily."""
        clashes = self._clashes(meetings)
        # Those who have some of their classes have the least choice.
        for number in sorted(self.incomplete, key=lambda number: (not self.requests[number].old, number)):
            self.assign(number, self._best_path(number, clashes))
        crowded = [number for number in range(len(self.requests)) if self.is_in_overfull_class(number)]
        crowded_courses = Counter(self.requests[number].student for number in crowded)

        def readiness(number: int) -> tuple[bool, bool, int]:
            """One student who leaves two classes is less of a change than two students."""
            student, _, old = self.requests[number]
            return not old, self.has_moved(student), crowded_courses[student]

        for number in sorted(crowded, key=readiness, reverse=True):
            if self.is_in_overfull_class(number):
                self._try({number: self._best_path(number, clashes)}, clashes)

    def lower_conflicts(self, meetings: Mapping[int, Meeting], effort: Effort, rng: random.Random) -> int:
        """Let each request with a new class choose again, or trade with another. Return the gains' count."""
        clashes, gains = self._clashes(meetings), 0
        for number, (student, course, _) in enumerate(self.requests):
            # A student who has moved without a conflict may still trade with one who has stayed with some.
            if not (self.left(number) or (number in self.incomplete and self._count([student], clashes))):
                continue
            if not effort.take_iteration():
                break
            gains += self._try({number: self._best_path(number, clashes)}, clashes)
            others = self.of_course[course]
            for other in rng.sample(others, min(len(others), _SWAPS_TRIED)):
                own_path, other_path = self.paths[number], self.paths[other]
                left = len(self.requests[number].old.difference(other_path))
                left += len(self.requests[other].old.difference(own_path))
                if own_path != other_path and left <= self.left(number) + self.left(other):
                    gains += self._try({number: other_path, other: own_path}, clashes)
        return gains

    def conflicts(self, students: Iterable[int], meetings: Mapping[int, Meeting]) -> int:
        """Return the number of pairs of these students' classes that clash."""
        return self._count(students, self._clashes(meetings))

    def equally_good(self, effort: Effort) -> list[dict[int, Path]] | None:
        """List the sectionings of no greater disturbance, or return None if they are too many.

        Each gives the paths of the requests that have a choice. The present sectioning must be a best one.
        """
        most, choices = self.disturbance, dict[int, list[Path]]()
        for course, numbers in self.of_course.items():
            if not any(self.left(number) or self.is_in_overfull_class(number) for number in numbers):
                numbers = sorted(
                    self.incomplete.intersection(numbers)
                )  # The others can all stay, so they must.
            paths = list(itertools.islice(self._all_paths(course), _MAX_PATHS + 1)) if numbers else []
            choices |= dict.fromkeys(numbers if len(paths) > 1 else (), paths)
            if len(paths) > _MAX_PATHS or len(choices) > _MAX_OPEN_REQUESTS:
                return None

        present, found = {number: self.paths[number] for number in choices}, []
        end = effort.iterations + _MAX_LISTING_NODES

        def extend(numbers: list[int]) -> bool:
            """List the ways to give these requests paths, and return whether the iterations sufficed."""
            if not numbers:
                found.append({number: self.paths[number] for number in choices})
                return True
            for path in choices[numbers[0]]:
                if effort.iterations >= end or not effort.take_iteration():
                    return False
                self.assign(numbers[0], path)
                if self.disturbance <= most and not extend(numbers[1:]):
                    return False
            self.assign(numbers[0], ())
            return True

        self.assign_all(dict.fromkeys(choices, ()))
        is_complete = extend(list(choices))
        self.assign_all(present)
        return found if is_complete else None

    def _try(self, paths: Mapping[int, Path], clashes: Clashes) -> bool:
        """Keep new paths for some requests if they are better, and return whether they were."""
        students = {self.requests[number].student for number in paths}
        before = {number: self.paths[number] for number in paths}
        standing = self.disturbance, self._count(students, clashes)
        self.assign_all(paths)
        if (self.disturbance, self._count(students, clashes)) < standing:
            return True
        self.assign_all(before)
        return False

    def _clashes(self, meetings: Mapping[int, Meeting]) -> Clashes:
        return cache(
            lambda a, b: a in meetings and b in meetings and clash(self.term, meetings[a], meetings[b])
        )

    def _count(self, students: Iterable[int], clashes: Clashes) -> int:
        pairs = (itertools.combinations(self.classes_of[student], 2) for student in students)
        return sum(itertools.starmap(clashes, itertools.chain.from_iterable(pairs)))

    def _fits(self, index: int, path: Path) -> bool:
        """Return whether a class may follow the classes of the earlier subparts, which hold its parent."""
        return self.term.classes[index].parent in (None, *path)

    def _is_path(self, course: int, classes: frozenset[int]) -> bool:
        return {self.term.classes[index].parent for index in classes} <= {None, *classes} and any(
            len(config) == len(classes) and not any(map(classes.isdisjoint, config))
            for config in self.term.courses[course].configs
        )

    def _all_paths(self, course: int) -> Iterator[Path]:
        def extend(path: Path, subparts: tuple[tuple[int, ...], ...]) -> Iterator[Path]:
            if not subparts:
                yield path
            for index in subparts[0] if subparts else ():
                if self._fits(index, path):
                    yield from extend((*path, index), subparts[1:])

        for config in self.term.courses[course].configs:
            yield from extend((), config)

    def _best_path(self, number: int, clashes: Clashes) -> Path:
        """Return the path with the fewest full classes, then old classes left, then conflicts."""
        student, course, old = self.requests[number]
        best, best_price, nodes = self.paths[number], math.inf, 0
        elsewhere = self.classes_of[student].difference(best)

        def priced(subpart: tuple[int, ...]) -> list[tuple[int, int, int]]:
            """Return the price, minus the free seats, and the index of each class, the best first."""
            rows = []
            for index in subpart:
                seats = self.free_seats(index) + (student in self.students_of[index])
                price = _OVERFLOW_PRICE * (seats <= 0) - _LOSS_PRICE * (index in old)
                rows.append((price + sum(clashes(index, other) for other in elsewhere), -seats, index))
            return sorted(rows)

        def extend(path: Path, price: int, subparts: list[list[tuple[int, int, int]]]) -> None:
            nonlocal best, best_price, nodes
            if not subparts:
                if price < best_price:
                    best, best_price = path, price
                return
            least_of_rest = sum(rows[0][0] for rows in subparts[1:])
            for own_price, _, index in subparts[0]:
                is_settled = nodes > _MAX_PATH_NODES and best_price < math.inf
                if is_settled or price + own_price + least_of_rest >= best_price:
                    break
                if self._fits(index, path):
                    nodes += 1
                    inner_conflicts = sum(clashes(index, other) for other in path)
                    extend((*path, index), price + own_price + inner_conflicts, subparts[1:])

        for config in self.term.courses[course].configs:
            if all(config):
                extend((), 0, [priced(subpart) for subpart in config])
        return best
