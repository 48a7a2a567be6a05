"""List what differs between an old timetable and a new one, in words, and say why where that can be told.

It works from the two timetables and the term alone, so it also describes a timetable that came from
elsewhere.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from graphsched.core.problem import Report
from graphsched.problems.timetable.formats.labels import clock_time, day_names, week_ranges
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.minimal_change.constraints import Constraints
from graphsched.problems.timetable.minimal_change.old_timetable import IndexedTimetable, stated_time
from graphsched.problems.timetable.minimal_change.state import State
from graphsched.problems.timetable.obstacles import describe_distribution
from graphsched.problems.timetable.solution import Assignment, Timetable

_MAX_CLASSES_NAMED = 4


def why_place_is_gone(term: Term, index: int, assignment: Assignment) -> str:
    """Say why a class cannot have a time and room that are no option of it, or that a calendar forbids."""
    class_ = term.classes[index]
    room = next((position for position, each in enumerate(term.rooms) if each.id == assignment.room), None)
    if assignment.room is not None and room is None:
        return f"room {assignment.room} is not in the term"
    if room not in class_.rooms:
        if room is None:
            return "it needs a room"
        return "it needs no room" if None in class_.rooms else f"it may not use room {assignment.room}"
    if not stated_time(term, class_, assignment):
        return "it may not meet at that time"
    return f"room {assignment.room} is unavailable then"


class ChangeList:
    """The differences between two timetables of a term.

    Args:
        term: The changed term.
        old: The timetable from before the change.
        new: The one that replaces it.
    """

    def __init__(self, term: Term, old: Timetable, new: Timetable) -> None:
        self._term = term
        self._old, self._new = IndexedTimetable(term, old), IndexedTimetable(term, new)
        constraints = Constraints(term, self._old.homes)
        self._old_state = State(constraints, self._old.homes)
        self._new_state = State(constraints, self._new.meetings)

    def added_to(self, report: Report) -> Report:
        """Return the checker's report on the new timetable, with the changes and the failed pins."""
        students = list(self._student_rows())
        changes = {
            "moved": sum(map(self._has_moved, self._old.assignments)),
            "students_moved": len(students),
            "changes": list(self._class_rows()),
            "student_changes": students,
        }
        # The violations begin with one for each unplaced class, in the order of the term.
        violations = list(report.violations)
        unplaced = (index for index in range(len(self._term.classes)) if index not in self._new.meetings)
        for position, index in enumerate(unplaced):
            if index in self._term.pinned and (cause := self._why(index)):
                old = self._old.assignments[index]
                violations[position] = (
                    f"class {old.id} is unplaced: it is pinned to {self._place(old)}, but {cause}"
                )
        return replace(report, metrics={**report.metrics, **changes}, violations=tuple(violations))

    def _has_moved(self, index: int) -> bool:
        return index not in self._old.meetings or self._old.meetings[index] != self._new.meetings.get(index)

    def _class_rows(self) -> Iterator[dict[str, Any]]:
        for index, class_ in enumerate(self._term.classes):
            old, new = self._old.assignments.get(index), self._new.assignments.get(index)
            if old and self._has_moved(index):
                yield self._class_row(class_.id, "moved" if new else "unplaced", old, new, self._why(index))
            elif new and not old:
                yield self._class_row(class_.id, "placed", None, new, "it had no place")
        for class_id, old in self._old.deleted.items():
            yield self._class_row(class_id, "deleted", old, None, "it is not in the term")

    def _class_row(
        self, class_id: str, change: str, old: Assignment | None, new: Assignment | None, why: str
    ) -> dict[str, Any]:
        shows_weeks = bool(old and new and old.weeks != new.weeks and not self._term.catalogue)
        row: dict[str, Any] = {"class": class_id, "change": change}
        for side, assignment in (("old", old), ("new", new)):
            row[f"{side}_time"] = self._time(assignment, shows_weeks) if assignment else ""
            row[f"{side}_room"] = (assignment and assignment.room) or ""
        listed = new or old
        return row | {"students": len(listed.students) if listed else 0, "why": why}

    def _time(self, assignment: Assignment, shows_weeks: bool = False) -> str:
        text = f"{day_names(assignment.days)} {clock_time(assignment.start, self._term.slots)}"
        return f"{text}, weeks {week_ranges(assignment.weeks)}" if shows_weeks else text

    def _place(self, assignment: Assignment) -> str:
        return self._time(assignment) + (f" in room {assignment.room}" if assignment.room else "")

    def _why(self, index: int) -> str:
        """Say why a class of the old timetable has left its place, or return "" if nothing keeps it away."""
        if index not in self._old.homes:
            return why_place_is_gone(self._term, index, self._old.assignments[index])
        now, before = self._breaches(self._new_state, index), self._breaches(self._old_state, index)
        # A breach that the old timetable has too is the change of the term. Any other is a link of a chain.
        for breach, others in now.items():
            if lasting := [other for other in others if other in before.get(breach, ())]:
                return f"{breach} with {self._name(lasting)}"
            if not others:
                return breach
        if now:
            return f"it makes way for {self._name(next(iter(now.values())), only_moved=True)}"
        return next(
            (f"{breach} with {self._name(others)}" for breach, others in before.items() if others), ""
        )

    def _breaches(self, state: State, index: int) -> dict[str, list[int]]:
        """Return what would be wrong with a class at its home, with the other classes that are involved."""
        home, breaches = self._old.homes[index], dict[str, list[int]]()
        for other, rule in state.pair_breaches(index, home):
            breach = f"it would break {describe_distribution(rule)}" if rule else "it would share its room"
            breaches.setdefault(breach, []).append(other)
        for group in state.broken_groups({index: home}):
            rule = self._term.distributions[group]
            others = [other for other in rule.classes if other != index and other in state.meetings]
            breaches[f"it would break {describe_distribution(rule)}"] = others
        return breaches

    def _name(self, classes: list[int], only_moved: bool = False) -> str:
        """Name some classes, with their pins. `only_moved` leaves out those at home, unless all are."""
        if only_moved:
            classes = [index for index in classes if not self._new_state.is_home(index)] or classes
        names = [
            self._term.classes[index].id + (" (pinned)" if index in self._term.pinned else "")
            for index in sorted(set(classes))
        ]
        shown = ", ".join(names[:_MAX_CLASSES_NAMED]) + (", ..." if len(names) > _MAX_CLASSES_NAMED else "")
        return f"class {shown}" if len(names) == 1 else f"classes {shown}"

    def _student_rows(self) -> Iterator[dict[str, str]]:
        """Yield a row for each student who has left a placed class, or has another for a deleted one."""
        term, old, new = self._term, self._old, self._new
        for student in range(0 if term.ignore_students else len(term.students)):
            before, after = old.classes_of(student), new.classes_of(student)
            joined = [term.classes[index].id for index in sorted(after - before)]
            left = [term.classes[index].id for index in sorted(before - after) if index in new.meetings]
            left += sorted(old.deleted_classes_of(student)) if joined else []
            if left:
                yield {
                    "student": term.students[student].id,
                    "left": ", ".join(left),
                    "joined": ", ".join(joined),
                }
