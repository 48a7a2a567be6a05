"""Read an old timetable in the light of a changed term: which of its classes are still there, and where."""

from collections import defaultdict
from dataclasses import replace

from graphsched.problems.timetable.instance import Class, Term, Time, mask_text
from graphsched.problems.timetable.rules import Meeting, overlap
from graphsched.problems.timetable.solution import Assignment, Timetable


def with_given_weeks(term: Term, timetable: Timetable) -> Timetable:
    """Give the term's weeks to the classes of an old timetable that have no choice of them, which is no move.

    If the term has another number of weeks, every class gets those that are most like its old ones.
    """
    classes = {class_.id: class_ for class_ in term.classes}

    def fitted(assignment: Assignment) -> Assignment:
        times = classes[assignment.id].times if assignment.id in classes else {}
        if len({time.weeks for time in times}) > 1 and len(assignment.weeks) == term.weeks:
            return assignment
        weeks = (
            mask_text(time.weeks, term.weeks) for time in times if _has_days_and_start(term, time, assignment)
        )
        nearest = min(
            weeks, key=lambda mask: sum(map(str.__ne__, mask, assignment.weeks)), default=assignment.weeks
        )
        return replace(assignment, weeks=nearest)

    return replace(timetable, classes=tuple(map(fitted, timetable.classes)))


def stated_time(term: Term, class_: Class, assignment: Assignment) -> Time | None:
    """Return the class's time option with an assignment's days, start and weeks, whatever its length."""
    for time in class_.times:
        if (
            _has_days_and_start(term, time, assignment)
            and mask_text(time.weeks, term.weeks) == assignment.weeks
        ):
            return time
    return None


def _has_days_and_start(term: Term, time: Time, assignment: Assignment) -> bool:
    return time.start == assignment.start and mask_text(time.days, term.days) == assignment.days


class IndexedTimetable:
    """A timetable's classes by their index in a term, which may have changed since.

    Attributes:
        assignments: What it says of each class that the term has. Of a class listed twice, the first counts.
        meetings: The time and room of each class that it puts at one of the class's options.
        homes: Those of `meetings` that the room's calendar allows.
        attended: The ids of the classes that list each student, by the student's id.
        deleted: What it says of each class that the term lacks, by id.
    """

    def __init__(self, term: Term, timetable: Timetable) -> None:
        self._term = term
        self._class_indices = {class_.id: index for index, class_ in enumerate(term.classes)}
        room_indices: dict[str | None, int | None] = {room.id: index for index, room in enumerate(term.rooms)}
        room_indices[None] = None
        self.assignments: dict[int, Assignment] = {}
        self.meetings: dict[int, Meeting] = {}
        self.attended = defaultdict[str, set[str]](set)
        self.deleted: dict[str, Assignment] = {}
        for assignment in timetable.classes:
            index = self._class_indices.get(assignment.id)
            if index in self.meetings:
                continue
            for student_id in assignment.students:
                self.attended[student_id].add(assignment.id)
            if index is None:
                self.deleted[assignment.id] = assignment
                continue
            self.assignments[index] = assignment
            time, room = (
                stated_time(term, term.classes[index], assignment),
                room_indices.get(assignment.room, -1),
            )
            if time and room in term.classes[index].rooms:
                self.meetings[index] = Meeting(time, room)
        self.homes = {
            index: Meeting(time, room)
            for index, (time, room) in self.meetings.items()
            if room is None or not any(overlap(time, closed) for closed in term.rooms[room].unavailable)
        }

    def classes_of(self, student: int) -> set[int]:
        """Return a student's classes in the courses that the student requests in the term."""
        student_id, courses = self._term.students[student]
        indices = (
            self._class_indices[class_id] for class_id in self.attended[student_id] - self.deleted.keys()
        )
        return {index for index in indices if self._term.classes[index].course in courses}

    def deleted_classes_of(self, student: int) -> set[str]:
        """Return the ids of a student's classes that are gone, unless their course is known to be dropped."""
        student_id, courses = self._term.students[student]
        # A competition's solution file does not say which course a class belongs to.
        course_ids = {"", *(self._term.courses[course].id for course in courses)}
        gone = self.attended[student_id] & self.deleted.keys()
        return {class_id for class_id in gone if self.deleted[class_id].course in course_ids}
