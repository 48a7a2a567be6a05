"""Verify and cost a timetable. Plain Python, which shares nothing with the solvers."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping

from graphsched.core.problem import Report
from graphsched.problems.timetable.instance import GROUP_RULES, Term, Time, mask_of
from graphsched.problems.timetable.obstacles import Obstacles, describe
from graphsched.problems.timetable.rules import Meeting, clash, excess, holds, overlap
from graphsched.problems.timetable.solution import Assignment, Timetable

Placed = Mapping[int, Meeting]


def _time_of(term: Term, index: int, stated: Assignment) -> Time | None:
    if (len(stated.days), len(stated.weeks)) != (term.days, term.weeks) or (stated.days + stated.weeks).strip(
        "01"
    ):
        return None
    wanted = mask_of(stated.days), stated.start, mask_of(stated.weeks)
    return next(
        (time for time in term.classes[index].times if (time.days, time.start, time.weeks) == wanted), None
    )


def placements(term: Term, timetable: Timetable, violations: list[str]) -> dict[int, Meeting]:
    """The classes that stand at one of their own options."""
    classes = {each.id: index for index, each in enumerate(term.classes)}
    rooms: dict[str | None, int | None] = {
        None: None,
        **{room.id: index for index, room in enumerate(term.rooms)},
    }
    placed: dict[int, Meeting] = {}
    for stated in timetable.classes:
        name, room = f"class {stated.id}", rooms.get(stated.room, -1)
        if (index := classes.get(stated.id)) is None:
            violations.append(f"{name} is not in the instance")
        elif index in placed:
            violations.append(f"{name} is placed twice")
        elif (time := _time_of(term, index, stated)) is None:
            violations.append(
                f"{name} has no option with days {stated.days}, start {stated.start} and weeks {stated.weeks}"
            )
        elif room not in term.classes[index].rooms:
            violations.append(
                f"{name} needs a room" if room is None else f"{name} may not use room {stated.room}"
            )
        else:
            placed[index] = Meeting(time, room)
    return placed


def _room_violations(term: Term, placed: Placed) -> Iterator[str]:
    by_room = defaultdict(list)
    for index, (time, place) in placed.items():
        if place is not None:
            by_room[term.rooms[place]].append((term.classes[index].id, time))
    for room, own in by_room.items():
        for name, time in own:
            if any(overlap(time, closed) for closed in room.unavailable):
                yield f"class {name} is in room {room.id} when that is unavailable"
        for (first, a), (second, b) in itertools.combinations(own, 2):
            if overlap(a, b):
                yield f"classes {first} and {second} overlap in room {room.id}"


def _distribution_cost(term: Term, placed: Placed, violations: list[str]) -> int:
    cost = 0
    for rule in term.distributions:
        members = [index for index in rule.classes if index in placed]
        if rule.type in GROUP_RULES:
            amount = excess(rule, [placed[index].time for index in members])
            broken = [tuple(members)] if amount else []
            cost += (rule.penalty or 0) * amount // (1 if rule.type == "MaxDays" else term.weeks)
        else:
            pairs = itertools.combinations(members, 2)
            broken = [(a, b) for a, b in pairs if not holds(term, rule, placed[a], placed[b])]
            cost += (rule.penalty or 0) * len(broken)
        for indices in broken if rule.penalty is None else ():
            violations.append(
                f"classes {', '.join(term.classes[i].id for i in indices)} break {describe(rule)}"
            )
    return cost


def _is_enrolment(term: Term, course: int, own: set[int], placed: Placed) -> bool:
    """A subpart may be missing where one of its classes is unplaced, and so lists no students."""
    parents = {term.classes[index].parent for index in own} & placed.keys()
    return parents <= own and any(
        own <= set(itertools.chain(*config))
        and all(
            len(own.intersection(subpart)) in ((1,) if placed.keys() >= set(subpart) else (0, 1))
            for subpart in config
        )
        for config in term.courses[course].configs
    )


def _student_conflicts(term: Term, timetable: Timetable, placed: Placed, violations: list[str]) -> int:
    classes = {term.classes[index].id: index for index in placed}
    attended: dict[str, set[int]] = {student.id: set() for student in term.students}
    for stated in timetable.classes:
        if (index := classes.pop(stated.id, None)) is None:
            continue
        if len(set(stated.students)) > (limit := term.classes[index].limit):
            violations.append(
                f"class {stated.id} has {len(set(stated.students))} students, above its limit of {limit}"
            )
        for name in stated.students:
            if name not in attended or index in attended[name]:
                cause = "twice" if name in attended else "who is not in the instance"
                violations.append(f"class {stated.id} lists student {name} {cause}")
            attended.get(name, set()).add(index)
    conflicts = 0
    for student in term.students:
        by_course = defaultdict(set)
        for index in attended[student.id]:
            by_course[term.classes[index].course].add(index)
        for course in sorted(by_course.keys() | set(student.courses)):
            where = f"student {student.id}, course {term.courses[course].id}"
            if course not in student.courses:
                violations.append(f"{where}: was not asked for")
            elif not _is_enrolment(term, course, by_course[course], placed):
                own = ", ".join(term.classes[index].id for index in sorted(by_course[course])) or "none"
                violations.append(
                    f"{where}: needs one class of each subpart of a config, and their parents, but has {own}"
                )
        conflicts += sum(
            clash(term, placed[a], placed[b]) for a, b in itertools.combinations(attended[student.id], 2)
        )
    return conflicts


def check(term: Term, timetable: Timetable, explain: bool = True) -> Report:
    violations: list[str] = []
    placed = placements(term, timetable, violations)
    violations += _room_violations(term, placed)
    if term.initial and term.pinned:
        pins = placements(term, term.initial, [])
        moved = (index for index in sorted(term.pinned) if index in placed and placed[index] != pins[index])
        violations += [f"class {term.classes[index].id} is pinned elsewhere" for index in moved]
    parts = {
        "time": sum(term.classes[index].times[meeting.time] for index, meeting in placed.items()),
        "room": sum(term.classes[index].rooms[meeting.room] for index, meeting in placed.items()),
        "distribution": _distribution_cost(term, placed, violations),
        "student": 0 if term.ignore_students else _student_conflicts(term, timetable, placed, violations),
    }
    total, obstacles = (
        sum(w * part for w, part in zip(term.weights, parts.values(), strict=True)),
        Obstacles(term, placed),
    )
    unplaced = [
        f"class {each.id} is unplaced" + (f": {obstacles.explain(index)}" if explain else "")
        for index, each in enumerate(term.classes)
        if index not in placed
    ]
    metrics = {"unassigned": len(unplaced), **parts, "total": total}
    return Report(total, metrics, (*unplaced, *violations), shortfalls=len(unplaced))
