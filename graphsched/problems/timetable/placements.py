"""Match what a timetable says of each class with the class's own options, for the checker.

A `Meeting` is a time with a room index, which is None for no room. A class's `times` and `rooms` map its
options to their penalties. An `Assignment` has days and weeks as strings of zeros and ones, which `mask_of`
turns into bit masks.
"""

from graphsched.problems.timetable.explanations.wording import wording_of
from graphsched.problems.timetable.instance import Term, Time, mask_of
from graphsched.problems.timetable.rules import Meeting
from graphsched.problems.timetable.solution import Assignment, Timetable

_UNKNOWN_ROOM = -1
"""The index for a room id that the instance lacks. No class has it as an option."""


def placements(term: Term, timetable: Timetable, violations: list[str]) -> dict[int, Meeting]:
    """Return the time and room of each class that the timetable puts at one of its options, by class index.

    Any other assignment is left out, and a message about it is appended to `violations`.
    """
    wording = wording_of(term)
    class_indices = {class_.id: index for index, class_ in enumerate(term.classes)}
    room_indices = {room.id: index for index, room in enumerate(term.rooms)}
    placed: dict[int, Meeting] = {}
    for assignment in timetable.classes:
        index = class_indices.get(assignment.id)
        room = None if assignment.room is None else room_indices.get(assignment.room, _UNKNOWN_ROOM)
        if index is None:
            violations.append(wording.unknown_class(assignment.id))
        elif index in placed:
            violations.append(f"class {assignment.id} is placed twice")
        elif (time := _find_time_option(term, index, assignment)) is None:
            violations.append(wording.wrong_time(index, assignment))
        elif room in term.classes[index].rooms:
            placed[index] = Meeting(time, room)
        elif assignment.room is None:
            violations.append(f"class {assignment.id} needs a room")
        else:
            violations.append(wording.wrong_room(index, assignment.room))
    return placed


def pinned_placements(term: Term) -> dict[int, Meeting]:
    """Return where the user's initial timetable has each pinned class, by class index."""
    if not (term.initial and term.pinned):
        return {}
    placed = placements(term, term.initial, violations=[])
    return {index: placed[index] for index in sorted(term.pinned) if index in placed}


def _is_mask(text: str, length: int) -> bool:
    return len(text) == length and not text.strip("01")


def _find_time_option(term: Term, class_index: int, assignment: Assignment) -> Time | None:
    """Return the class's time option with the assignment's days, start and weeks, if it has one."""
    if not (_is_mask(assignment.days, term.days) and _is_mask(assignment.weeks, term.weeks)):
        return None
    wanted = mask_of(assignment.days), assignment.start, mask_of(assignment.weeks)
    for time in term.classes[class_index].times:
        if (time.days, time.start, time.weeks) == wanted:
            return time
    return None
