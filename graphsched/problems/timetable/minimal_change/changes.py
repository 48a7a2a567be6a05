"""List what differs between an old timetable and a new one, in words, and say why where that can be told.

It works from the two timetables and the term alone, so it also describes a timetable that came from
elsewhere.
"""

from collections.abc import Iterator
from typing import Any

from graphsched.problems.timetable.explanations.wording import wording_of
from graphsched.problems.timetable.formats.labels import clock_time, day_names, week_ranges
from graphsched.problems.timetable.instance import Distribution, Term
from graphsched.problems.timetable.minimal_change.constraints import Constraints
from graphsched.problems.timetable.minimal_change.old_timetable import IndexedTimetable, stated_time
from graphsched.problems.timetable.minimal_change.state import State
from graphsched.problems.timetable.placements import placements
from graphsched.problems.timetable.solution import Assignment, Timetable

_MAX_CLASSES_NAMED = 4


def why_place_is_gone(term: Term, index: int, assignment: Assignment) -> str:
    """Say why a class cannot have a time and room that are no option of it, or that a calendar forbids."""
    if assignment.room is not None and all(room.id != assignment.room for room in term.rooms):
        return f"room {assignment.room} is not in the term"
    if term.tables is None and not stated_time(term, term.classes[index], assignment):
        return "it may not meet at that time"  # The checker would give the masks.
    messages: list[str] = []
    if meeting := placements(term, Timetable("", (assignment,)), messages).get(index):
        assert meeting.room is not None  # Only a room has a calendar.
        messages.append(wording_of(term).closed_room(index, meeting.room, meeting.time))
    return messages[0].replace(f"class {assignment.id} ", "it ", 1)


class ChangeList:
    """The differences between two timetables of a term.

    Args:
        term: The changed term.
        old: The timetable from before the change.
        new: The one that replaces it.
    """

    def __init__(self, term: Term, old: Timetable, new: Timetable) -> None:
        self._term, self._wording = term, wording_of(term)
        self._old, self._new = IndexedTimetable(term, old), IndexedTimetable(term, new)
        constraints = Constraints(term, self._old.homes)
        self._old_state = State(constraints, self._old.homes)
        self._new_state = State(constraints, self._new.meetings)

    def metrics(self) -> dict[str, Any]:
        """Return the numbers of classes and of students moved, and a row for each change."""
        students = list(self._student_rows())
        return {
            "moved": sum(map(self._has_moved, self._old.assignments)),
            "students_moved": len(students),
            "changes": list(self._class_rows()),
            "student_changes": students,
        }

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
        shows_weeks = bool(old and new and old.weeks != new.weeks)
        row: dict[str, Any] = {"class": class_id, "change": change}
        for side, assignment in (("old", old), ("new", new)):
            row[f"{side}_time"] = self._time(assignment, shows_weeks) if assignment else ""
            row[f"{side}_room"] = (assignment and assignment.room) or ""
        listed = new or old
        return row | {"students": len(listed.students) if listed else 0, "why": why}

    def _time(self, assignment: Assignment, shows_weeks: bool = False) -> str:
        text = f"{day_names(assignment.days)} {clock_time(assignment.start, self._term.slots)}"
        return f"{text}, weeks {week_ranges(assignment.weeks)}" if shows_weeks else text

    def _why(self, index: int) -> str:
        """Say why a class of the old timetable has left its place, or return "" if nothing keeps it away."""
        homes = self._old.homes
        if index not in homes:
            return why_place_is_gone(self._term, index, self._old.assignments[index])
        # A breach that the old timetable has too comes from the change of the term.
        now, before = self._breaches(self._new_state, index), self._breaches(self._old_state, index)
        lasting = [breach for breach in before if breach in now]
        if lasting or (before and not now):
            rule, classes = (lasting or before)[0]
            meetings = {other: homes[other] for other in classes}
            if rule:
                text = self._wording.breach(rule, meetings)
            else:
                times = {other: meeting.time for other, meeting in meetings.items()}
                text = self._wording.shared_room(homes[index].room or 0, times)
            pinned = [other for other in classes if other in self._term.pinned]
            return f"{text}; pinned: {self._name(pinned)}" if pinned else text
        others = {other for _, classes in now for other in classes if not self._new_state.is_home(other)} - {
            index
        }
        if others:
            return f"it makes way for {self._name(sorted(others))}"
        rules = (rule for rule, _ in now + before if rule)
        return next((f"it would break {self._wording.distribution(rule)}" for rule in rules), "")

    def _breaches(self, state: State, index: int) -> list[tuple[Distribution | None, list[int]]]:
        """Return the rules that a class would break at its home, each with its classes. None is the room."""
        home = self._old.homes[index]
        breaches = [(rule, sorted([index, other])) for other, rule in state.pair_breaches(index, home)]
        for group in state.broken_groups({index: home}):
            rule = self._term.distributions[group]
            breaches.append(
                (rule, [other for other in rule.classes if other == index or other in state.meetings])
            )
        return breaches

    def _name(self, classes: list[int]) -> str:
        ids = [self._term.classes[index].id for index in classes[:_MAX_CLASSES_NAMED]]
        ellipsis = ", ..." if len(classes) > len(ids) else ""
        return f"{'classes' if classes[1:] else 'class'} {', '.join(ids)}{ellipsis}"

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
