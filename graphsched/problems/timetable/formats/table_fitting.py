"""Turn the words of a timetable's table, such as "Tue" and "9:00", into the masks and slots of a term.

A `TableRow` has what a row says in words, and its `Assignment` the masks that stood beside them. A mask is a
string with a 0 or 1 for each day or week. A class's length and its choice of weeks belong to its time
*options* in the term, so an edit cannot change them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphsched.core.errors import InputError, note, warn
from graphsched.problems.timetable.formats.labels import (
    MINUTES_PER_DAY,
    clock_time,
    day_names,
    mask_marking,
    minute_of,
    week_names,
)
from graphsched.problems.timetable.formats.listing import options_at
from graphsched.problems.timetable.formats.registrar.cells import Names, parse_weeks
from graphsched.problems.timetable.formats.table_reader import start_slot
from graphsched.problems.timetable.instance import Class, Term, mask_of, mask_text
from graphsched.problems.timetable.solution import Assignment, SourceTable, TableRow

_MAX_NOTES = 10


def fit_rows(
    assignments: Sequence[Assignment], rows: Sequence[TableRow | None], table: SourceTable, term: Term
) -> tuple[tuple[Assignment, ...], list[str]]:
    """Return the assignments that a table means under a term, and note which edits were taken.

    Args:
        assignments: The assignments as they were read, with the term's ids.
        rows: The row of each one, or None if a program has changed it since.
        table: The table.
        term: The instance.

    Returns:
        The assignments, and a message for each row that asks for what no assignment can express.

    Raises:
        InputError: A row has weeks outside the term, or has none though its class has a choice of them.
    """
    fitter = _RowFitter(term)
    fitted = [fitter.fit(each, row) if row else each for each, row in zip(assignments, rows, strict=True)]
    for message in fitter.notes[:_MAX_NOTES]:
        note(message)
    if len(fitter.notes) > _MAX_NOTES:
        note(f"{table.path}: there are {len(fitter.notes) - _MAX_NOTES} more such edits")
    placed = tuple(filter(None, fitted))
    if term.students and not (table.lists_students or term.ignore_students):
        placed = _with_obvious_students(placed, term, table.path)
    return placed, fitter.faults


class _RowFitter:
    """Fits the rows of one table, and collects its `notes` and `faults`."""

    def __init__(self, term: Term) -> None:
        self._term = term
        self._class_indices = {class_.id: index for index, class_ in enumerate(term.classes)}
        # In a registrar's tables, the case of a name does not matter.
        self._rooms = Names("room", (room.id for room in term.rooms if term.tables))
        self.notes: list[str] = []
        self.faults: list[str] = []

    def fit(self, read: Assignment, row: TableRow) -> Assignment | None:
        """Return what a row means, or None if it starts between two slots."""
        term = self._term
        if read.id not in self._class_indices:
            return read  # The checker names it.
        class_ = term.classes[self._class_indices[read.id]]
        start = start_slot(row, term.slots)
        if row.from_minute not in (None, minute_of(start, term.slots)):
            self.faults.append(
                f"{row.place}: class {read.id} cannot start at {clock_time(row.from_minute or 0)}, since the"
                f" term's times are {MINUTES_PER_DAY / term.slots:g} minutes apart; the nearest is"
                f" {clock_time(start, term.slots)}"
            )
            return None
        edited = [*row.edited, *(["from"] if row.slot not in (None, start) else [])]
        days = mask_marking(row.weekdays, term.days) if row.weekdays else read.days
        stated_weeks = self._named_weeks(row) or read.weeks
        room = read.room and (self._rooms.find(read.room) or read.room)
        assignment = replace(read, days=days, start=start, weeks=stated_weeks, room=room)
        # Whoever moves a class does not expect to look up the weeks that its new time has.
        if not stated_weeks or (row.keeps_weeks and (edited or row.weekdays)):
            assignment = replace(assignment, weeks=self._offered_weeks(class_, assignment, row))

        options = options_at(class_, days, start)
        length = next((time.length for time in options if time.weeks == mask_of(assignment.weeks)), None)
        if length is not None:
            assignment = replace(assignment, length=length)
            self._check_end(class_, assignment, row)
        if edited or stated_weeks not in ("", assignment.weeks):
            columns = " and ".join(f"'{name}'" for name in edited or ["weekdays"])
            self.notes.append(f"{row.place}: the edit of {columns} counts: {self._describe(assignment)}")
        self._check_lecturer(read.id, row)
        return assignment

    def _named_weeks(self, row: TableRow) -> str:
        """Return the mask of the weeks that a row names in words, or an empty string."""
        try:
            return row.weeks and mask_text(parse_weeks(row.weeks, self._term.weeks), self._term.weeks)
        except ValueError as error:
            if row.keeps_weeks:  # The term has become shorter since the table was written.
                return ""
            raise InputError(str(error), row.place) from None

    def _offered_weeks(self, class_: Class, assignment: Assignment, row: TableRow) -> str:
        """Return the stated weeks, unless the class has other ones, and no choice, at that day and time."""
        options = options_at(class_, assignment.days, assignment.start)
        offered = list(dict.fromkeys(mask_text(time.weeks, self._term.weeks) for time in options))
        if len(offered) == 1:
            return offered[0]
        if offered and not assignment.weeks:
            choices = " or ".join(f"'{week_names(weeks)}'" for weeks in offered)
            raise InputError(f"class {class_.id} needs a column 'week_numbers' with {choices}", row.place)
        return assignment.weeks or "1" * self._term.weeks

    def _check_end(self, class_: Class, assignment: Assignment, row: TableRow) -> None:
        """Find fault with an end that does not suit the class's length, unless it is that of its old time."""
        if row.to_minute is None:
            return
        slots = self._term.slots
        # A timetable that was written without its lengths ends where it starts.
        ends = [assignment.start + assignment.length, assignment.start]
        if row.slot not in (None, assignment.start):
            ends += [time.end for time in class_.times if time.start == row.slot]
        if all((minute_of(end, slots) - row.to_minute) % MINUTES_PER_DAY for end in ends):
            self.faults.append(
                f"{row.place}: class {class_.id} lasts {minute_of(assignment.length, slots)} minutes, so from"
                f" {clock_time(assignment.start, slots)} it ends at {clock_time(ends[0], slots)}, not at"
                f" {clock_time(row.to_minute)}; change 'from' to move it, or the term to change its length"
            )

    def _check_lecturer(self, class_id: str, row: TableRow) -> None:
        if row.lecturer and (catalogue := self._term.catalogue):
            lecturers = catalogue.lecturers[self._class_indices[class_id]]
            if {name.strip() for name in row.lecturer.split(";")} != set(lecturers):
                self.notes.append(
                    f"{row.place}: 'lecturer' does not count here; the term gives class {class_id} to"
                    f" {'; '.join(lecturers) or 'nobody'}"
                )

    def _describe(self, assignment: Assignment) -> str:
        slots = self._term.slots
        hours = clock_time(assignment.start, slots)
        if assignment.length:
            hours += f"-{clock_time(assignment.start + assignment.length, slots)}"
        days, weeks = day_names(assignment.days), week_names(assignment.weeks)
        return f"class {assignment.id} is on {days} {hours}, {weeks}"


def _with_obvious_students(
    assignments: Sequence[Assignment], term: Term, path: str
) -> tuple[Assignment, ...]:
    """Put the students of a table that lists none into the classes in which they have no choice."""
    students_by_class = defaultdict(list)
    for student in term.students:
        for course in student.courses:
            for class_index in _compulsory_classes(term, course):
                students_by_class[term.classes[class_index].id].append(student.id)
    requested = {course for student in term.students for course in student.courses}
    if any(each.course in requested and each.id not in students_by_class for each in term.classes):
        warn(
            f"{path}: has no column 'students', so nobody is in a class that has alternatives;"
            " to check only the times and rooms, give --ignore-students"
        )
    return tuple(
        replace(each, students=each.students or tuple(students_by_class[each.id])) for each in assignments
    )


def _compulsory_classes(term: Term, course: int) -> Iterator[int]:
    """Yield the classes that every student of a course takes: those alone in a subpart of its only config."""
    configs = term.courses[course].configs
    if len(configs) == 1:
        yield from (subpart[0] for subpart in configs[0] if len(subpart) == 1)
