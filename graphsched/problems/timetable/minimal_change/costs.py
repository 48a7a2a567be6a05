"""The cost of each option of a class, while the students keep their classes.

A cost here is the term's objective times `Costs.scale`, plus a tie-break that never reaches `scale`. At an
equal objective, a class thus keeps its time rather than its room, and a small class moves before a large one.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache

from graphsched.problems.timetable.instance import mask_of
from graphsched.problems.timetable.minimal_change.bitsets import Totals, bit_set
from graphsched.problems.timetable.minimal_change.constraints import Constraints
from graphsched.problems.timetable.minimal_change.old_timetable import IndexedTimetable
from graphsched.problems.timetable.minimal_change.sectioning import Sectioning
from graphsched.problems.timetable.minimal_change.state import Changes, State
from graphsched.problems.timetable.rules import Meeting

_NEW_TIME, _NEW_ROOM = 2, 1
"""The tie-break for each person in a class, if its time or its room changes."""


class Costs:
    """Prices the options of classes. Call `forget_students` when the sectioning has changed."""

    def __init__(self, constraints: Constraints, old: IndexedTimetable, sectioning: Sectioning) -> None:
        self._constraints, self._term = constraints, constraints.term
        self._old, self._sectioning = old, sectioning
        people = sum(1 + len(assignment.students) for assignment in old.assignments.values())
        # A power of 2 only shifts the bits of an amount, which keeps `Totals.add` quick.
        self.scale = 1 << ((_NEW_TIME + _NEW_ROOM) * people).bit_length()
        self._own = cache(self._find_own)
        self._shared_students = cache(self._count_shared_students)

    def forget_students(self) -> None:
        """Drop what is remembered of the sectioning."""
        self._shared_students.cache_clear()

    def of_options(self, state: State, index: int) -> Totals:
        """Return what each option of a class adds to the cost of the placed ones, apart from group rules."""
        totals = self._own(index).copy()
        others = self._constraints.partners(index, False).keys() | self._shared_students(index).keys()
        for other in others & state.meetings.keys():
            for options, amount in self.between(index, other, state.meetings[other]):
                totals.add(options, amount)
        return totals

    def between(self, index: int, other: int, meeting: Meeting) -> Iterator[tuple[int, int]]:
        """Yield the sets of a class's options that another class's meeting makes dearer, and by how much."""
        weights, domain = self._term.weights, self._constraints.domain(index)
        for rule, is_first in self._constraints.partners(index, False).get(other, ()):
            yield (
                domain.breaking(rule, meeting, is_first),
                self.scale * weights.distribution * (rule.penalty or 0),
            )
        if students := self._shared_students(index).get(other):
            yield domain.clashing(meeting), self.scale * weights.student * students

    def of_group(self, state: State, group: int, changes: Changes) -> int:
        """Return the cost of a soft group rule after some changes."""
        rule = self._term.distributions[group]
        excess = self._constraints.excess(group, state.group_times(group, changes))
        weeks = 1 if rule.type == "MaxDays" else self._term.weeks
        return self.scale * self._term.weights.distribution * ((rule.penalty or 0) * excess // weeks)

    def unplace(self, state: State, classes: Iterable[int]) -> int:
        """Unplace some classes, and return the fall in cost."""
        changes = dict.fromkeys(index for index in classes if index in state.meetings)
        groups = {group for index in changes for group in self._constraints.soft_groups[index]}
        fall = sum(self.of_group(state, group, {}) - self.of_group(state, group, changes) for group in groups)
        for index in changes:
            fall += self.of_options(state, index).at(
                self._constraints.domain(index).option(state.meetings[index])
            )
            state.apply({index: None})
        return fall

    def _find_own(self, index: int) -> Totals:
        """Return the penalties of a class's times and rooms, with the tie-break."""
        class_, domain, weights = (
            self._term.classes[index],
            self._constraints.domain(index),
            self._term.weights,
        )
        totals = Totals()
        for penalty in set(class_.times.values()):
            times = bit_set(each == penalty for each in class_.times.values())
            totals.add(domain.at_times(times), self.scale * weights.time * penalty)
        for room, penalty in class_.rooms.items():
            totals.add(domain.in_room(room), self.scale * weights.room * penalty)
        if old := self._old.assignments.get(index):
            people, old_time = 1 + len(old.students), (mask_of(old.days), old.start)
            new_times = bit_set((time.days, time.start) != old_time for time in class_.times)
            totals.add(domain.at_times(new_times), _NEW_TIME * people)
            for room in class_.rooms:
                if room is not None and self._term.rooms[room].id != old.room:
                    totals.add(domain.in_room(room), _NEW_ROOM * people)
        return totals

    def _count_shared_students(self, index: int) -> Counter[int]:
        sectioning = self._sectioning
        classes = (sectioning.classes_of[student] for student in sectioning.students_of[index])
        return Counter(other for attended in classes for other in attended if other != index)
