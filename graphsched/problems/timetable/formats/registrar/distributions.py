"""Turn a registrar's lecturers, weekly meetings and rules into the competition's distributions.

A *distribution* is a constraint on a list of classes, which is hard if its penalty is None. One of a pair
type must hold for every two of them. Each *meeting* of a registrar's class is a class there, and `indices`
has its index by its id.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from graphsched.problems.timetable.instance import Distribution
from graphsched.problems.timetable.tables import ClassRow, RuleRow, Tables, parts_by_course

_MEETING_BY_MEETING = ("SameDays", "Overlap")
"""These pair the first meetings of the classes, the second ones and so on, as those are on different days."""
_BETWEEN_CLASSES = ("DifferentTime", "DifferentRoom", "DifferentWeeks", "Precedence")
"""These compare each meeting with those of the other classes, and not with those of its own."""
OWN_COURSE_PENALTY = 3
"""The penalty for a clash of two parts of a course that has no enrolments to keep them apart."""


def distributions_of(tables: Tables, indices: Mapping[str, int]) -> Iterator[Distribution]:
    """Yield all distributions of a term."""

    def meetings(*rows: ClassRow) -> tuple[int, ...]:
        return tuple(indices[meeting] for row in rows for meeting in row.meeting_ids)

    taught = defaultdict(list)
    for row in tables.classes:
        if row.per_week > 1:
            yield Distribution("DifferentDays", (), None, meetings(row))
        for lecturer in row.lecturers:
            taught[lecturer].append(row)
    for lecturer, rows in taught.items():
        if len(meetings(*rows)) > 1:
            yield Distribution("SameAttendees", (), None, meetings(*rows), lecturer=lecturer)
    for pair in _attended_together(tables):
        yield Distribution("SameAttendees", (), OWN_COURSE_PENALTY, meetings(*pair))
    for rule in tables.rules:
        for members in _constrained_together(rule):
            classes = tuple(indices[meeting] for meeting in members)
            yield Distribution(rule.type, rule.parameters, rule.penalty, classes, rule.row)


def _attended_together(tables: Tables) -> Iterator[tuple[ClassRow, ClassRow]]:
    """Yield the pairs of classes that surely share students, in the courses that have no enrolments."""
    for course, parts in parts_by_course(tables.classes).items():
        if course not in tables.headcounts:
            for part, other_part in itertools.combinations(parts, 2):
                if len(part) == 1 or len(other_part) == 1:
                    yield from itertools.product(part, other_part)


def _constrained_together(rule: RuleRow) -> Iterator[Sequence[str]]:
    """Yield the meetings of each distribution that a rule stands for."""
    classes = rule.meeting_ids
    has_meetings_to_match = len(classes) > 1 and any(len(meetings) > 1 for meetings in classes)
    if has_meetings_to_match and rule.type in _MEETING_BY_MEETING:
        for meetings in itertools.zip_longest(*classes):
            if len(present := list(filter(None, meetings))) > 1:
                yield present
    elif has_meetings_to_match and rule.type in _BETWEEN_CLASSES:
        for earlier, later in itertools.combinations(classes, 2):
            yield from itertools.product(earlier, later)
    else:
        yield list(itertools.chain(*classes))
