"""The checker: verify a timetable against the ITC 2019 rules, and compute its cost.

It is plain Python, and shares no code with the environment or the solvers. The hard rules are:

- Each class takes one of its time options and one of its room options.
- A room holds one class at a time, and none while it is unavailable.
- The hard *distributions*, which are constraints on lists of classes, hold.
- For each requested course, a student attends one class of each *subpart* (such as the lecture and the
  seminar) of one *config* (a set of subparts), and the *parents* that those classes require. No class has
  more students than its limit.

The objective is the weighted sum of the time penalties, the room penalties, the penalties of the soft
distributions, and the student conflicts. An unplaced class is a shortfall, and every other rule skips it.

A `Meeting` is a time with a room index, which is None for no room. A class's `times` and `rooms` map its
options to their penalties. A `penalty` of None marks a hard distribution. The types in GROUP_RULES cap a
whole set of classes, and `group_excess` is how far they are over the cap. Every other type must hold for each
pair, which `pair_holds` tests. `wording_of` gives the messages, which for a registrar's tables name rows.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from graphsched.core.problem import Report
from graphsched.problems.timetable.explanations.wording import BadEnrolment, wording_of
from graphsched.problems.timetable.instance import GROUP_RULES, Term
from graphsched.problems.timetable.obstacles import unplaced_reasons
from graphsched.problems.timetable.placements import pinned_placements, placements
from graphsched.problems.timetable.rules import Meeting, clash, group_excess, overlap, pair_holds
from graphsched.problems.timetable.solution import Timetable

PlacedClasses = Mapping[int, Meeting]
"""The time and room of each placed class, by class index."""


def check(term: Term, timetable: Timetable, explain: bool = True) -> Report:
    """Verify a timetable and compute its cost.

    Args:
        term: The instance.
        timetable: The solution, which may be partial.
        explain: Whether to say what blocks each unplaced class. This tests every option of the class.

    Returns:
        The verdict. Its violations begin with the unplaced classes, which are its shortfalls. Its metrics
        are their number, the four unweighted parts of the objective, and the total.
    """
    violations: list[str] = []
    placed = placements(term, timetable, violations)
    violations += _room_violations(term, placed)
    violations += _pin_violations(term, placed)
    costs = {
        "time": sum(term.classes[index].times[meeting.time] for index, meeting in placed.items()),
        "room": sum(term.classes[index].rooms[meeting.room] for index, meeting in placed.items()),
        "distribution": _check_distributions(term, placed, violations),
        # `ignore_students` is the user's option to leave the students out.
        "student": 0 if term.ignore_students else _check_students(term, timetable, placed, violations),
    }
    # `term.weights` is in the order of `costs`.
    total = sum(weight * cost for weight, cost in zip(term.weights, costs.values(), strict=True))
    if explain and len(placed) < len(term.classes):
        reasons = unplaced_reasons(term, timetable)
        unplaced = [f"class {class_id} is unplaced: {reason}" for class_id, reason in reasons.items()]
    else:
        unplaced = [
            f"class {each.id} is unplaced" for index, each in enumerate(term.classes) if index not in placed
        ]
    metrics = {"unassigned": len(unplaced), **costs, "total": total}
    return Report(total, metrics, (*unplaced, *violations), shortfalls=len(unplaced))


def _room_violations(term: Term, placed: PlacedClasses) -> Iterator[str]:
    wording = wording_of(term)
    bookings_by_room = defaultdict(list)
    for index, (time, room) in placed.items():
        if room is not None:
            bookings_by_room[room].append((index, time))
    for room, bookings in bookings_by_room.items():
        for index, time in bookings:
            if any(overlap(time, unavailable) for unavailable in term.rooms[room].unavailable):
                yield wording.closed_room(index, room, time)
        for (first, first_time), (second, second_time) in itertools.combinations(bookings, 2):
            if overlap(first_time, second_time):
                yield wording.shared_room(room, {first: first_time, second: second_time})


def _pin_violations(term: Term, placed: PlacedClasses) -> Iterator[str]:
    """Name the pinned classes that have moved from where the initial timetable has them."""
    for index, pin in pinned_placements(term).items():
        if placed.get(index, pin) != pin:
            yield f"class {term.classes[index].id} is pinned elsewhere"


def _check_distributions(term: Term, placed: PlacedClasses, violations: list[str]) -> int:
    """Return the penalties of the soft distributions. Broken hard ones are appended to `violations`."""
    wording = wording_of(term)
    cost = 0
    for distribution in term.distributions:
        members = [index for index in distribution.classes if index in placed]
        penalty = distribution.penalty or 0
        breaches: list[Sequence[int]]  # Each holds the classes that break the distribution together.
        if distribution.type in GROUP_RULES:
            excess = group_excess(distribution, [placed[index].time for index in members])
            breaches = [members] if excess else []
            # An excess that is summed over the dates is charged by its weekly mean, rounded down.
            weeks = 1 if distribution.type == "MaxDays" else term.weeks
            cost += penalty * excess // weeks
        else:
            breaches = [
                (first, second)
                for first, second in itertools.combinations(members, 2)
                if not pair_holds(term, distribution, placed[first], placed[second])
            ]
            cost += penalty * len(breaches)
        if distribution.penalty is None:
            for breach in breaches:
                violations.append(wording.breach(distribution, {index: placed[index] for index in breach}))
    return cost


def _check_students(term: Term, timetable: Timetable, placed: PlacedClasses, violations: list[str]) -> int:
    """Return the number of student conflicts. Faults of the enrolment are appended to `violations`.

    A conflict is a pair of one student's classes that overlap, or leave too little time to travel.
    """
    classes_by_student = _classes_by_student(term, timetable, placed, violations)
    violations += _enrolment_violations(term, classes_by_student, placed)
    conflicts = 0
    for attended in classes_by_student.values():
        pairs = itertools.combinations(attended, 2)
        # Two meetings `clash` if they overlap, or leave too little time to travel.
        conflicts += sum(clash(term, placed[first], placed[second]) for first, second in pairs)
    return conflicts


def _classes_by_student(
    term: Term, timetable: Timetable, placed: PlacedClasses, violations: list[str]
) -> dict[str, set[int]]:
    """Return the placed classes that list each student. Faults of those lists go to `violations`."""
    unread_classes = {term.classes[index].id: index for index in placed}
    classes_by_student: dict[str, set[int]] = {student.id: set() for student in term.students}
    for assignment in timetable.classes:
        # Of a class that is listed twice, only the first list of students counts.
        index = unread_classes.pop(assignment.id, None)
        if index is None:
            continue
        subject = f"class {assignment.id}"
        enrolled = len(set(assignment.students))
        if enrolled > term.classes[index].limit:
            violations.append(wording_of(term).over_limit(index, enrolled))
        for student_id in assignment.students:
            if student_id not in classes_by_student:
                violations.append(f"{subject} lists student {student_id} who is not in the instance")
            elif index in classes_by_student[student_id]:
                violations.append(f"{subject} lists student {student_id} twice")
            else:
                classes_by_student[student_id].add(index)
    return classes_by_student


def _enrolment_violations(
    term: Term, classes_by_student: Mapping[str, set[int]], placed: PlacedClasses
) -> Iterator[str]:
    """Name the courses in which a student's classes are not what was requested."""
    bad_enrolments: list[BadEnrolment] = []
    for student in term.students:
        attended_by_course = defaultdict(set)
        for index in classes_by_student[student.id]:
            attended_by_course[term.classes[index].course].add(index)
        for course in sorted(attended_by_course.keys() | set(student.courses)):
            if course not in student.courses:
                yield f"student {student.id}, course {term.courses[course].id}: was not asked for"
            elif not _is_valid_enrolment(term, course, attended_by_course[course], placed):
                bad_enrolments.append((student.id, course, attended_by_course[course]))
    yield from wording_of(term).bad_enrolments(bad_enrolments)


def _is_valid_enrolment(term: Term, course: int, attended: set[int], placed: PlacedClasses) -> bool:
    """Return whether one student's classes in a course make up a config, and include their parents."""
    # A class's `parent` is the index of the class that its students must also attend, or None.
    placed_parents = {term.classes[index].parent for index in attended} & placed.keys()
    return placed_parents <= attended and any(
        _matches_config(config, attended, placed) for config in term.courses[course].configs
    )


def _matches_config(config: Sequence[Sequence[int]], attended: set[int], placed: PlacedClasses) -> bool:
    """Return whether `attended` holds one class of each of the config's subparts, and no other class."""
    if not attended <= set(itertools.chain(*config)):
        return False
    for subpart in config:
        count = len(attended.intersection(subpart))
        # An unplaced class lists no students, so a student may lack a subpart that has such a class.
        if count > 1 or (count == 0 and placed.keys() >= set(subpart)):
            return False
    return True
