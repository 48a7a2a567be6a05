"""Write a timetabling instance (a `Term`) in the XML format of the ITC 2019 competition.

The format nests the classes of a course as course > config > subpart > class. A distribution is a constraint
on a list of classes. A `Term` refers to rooms, classes and courses by index, and the file by id.

`add_element` leaves out the attributes that are None. A `penalty` of None marks a hard distribution. A class
that needs no room has the room option None. `mask_text` writes a bit mask of days or weeks as zeros and ones.
Starts, lengths and travel times are in slots, the equal parts of a day.
"""

import itertools
from pathlib import Path
from xml.etree.ElementTree import Element

from graphsched.core.errors import InputError
from graphsched.problems.timetable.formats.xml_output import add_element, write_xml
from graphsched.problems.timetable.instance import Class, Term, Time, mask_text


def write_term(term: Term, path: Path) -> None:
    """Write an instance, which is gzipped if the path ends in .gz.

    Raises:
        InputError: The format cannot hold the term, or the file cannot be written.
    """
    for course in term.courses:
        classes = [index for config in course.configs for subpart in config for index in subpart]
        if len(set(classes)) < len(classes):  # The format has each class in one config.
            cause = (
                "has several parts, and alternatives that differ in per_week, which ITC XML cannot express"
            )
            raise InputError(f"the course {course.id} {cause}", path)
    root = Element(
        "problem", name=term.name, nrDays=str(term.days), slotsPerDay=str(term.slots), nrWeeks=str(term.weeks)
    )
    # The weights are those of the objective's four parts: time, room, distribution and student.
    add_element(root, "optimization", **term.weights._asdict())
    _add_rooms(add_element(root, "rooms"), term)
    _add_courses(add_element(root, "courses"), term)
    _add_distributions(add_element(root, "distributions"), term)
    _add_students(add_element(root, "students"), term)
    write_xml(root, path)


def _add_rooms(section: Element, term: Term) -> None:
    for index, room in enumerate(term.rooms):
        # `capacity` is its seats, and `unavailable` the times at which no class may use it. `term.travel`
        # maps a pair of room indices to the slots between them.
        element = add_element(section, "room", id=room.id, capacity=room.capacity)
        # Travel is symmetric, so each pair of rooms is written once.
        for other in range(index):
            if travel_slots := term.travel.get((index, other)):
                add_element(element, "travel", room=term.rooms[other].id, value=travel_slots)
        for time in room.unavailable:
            _add_time(element, "unavailable", term, time)


def _add_courses(section: Element, term: Term) -> None:
    # The format requires ids for configs and subparts, and a `Term` keeps none.
    config_ids, subpart_ids = itertools.count(1), itertools.count(1)
    for course in term.courses:
        course_element = add_element(section, "course", id=course.id)
        # A config is a tuple of subparts, and a subpart a tuple of class indices.
        for config in course.configs:
            config_element = add_element(course_element, "config", id=next(config_ids))
            for subpart in config:
                subpart_element = add_element(config_element, "subpart", id=next(subpart_ids))
                for index in subpart:
                    _add_class(subpart_element, term, term.classes[index])


def _add_class(subpart_element: Element, term: Term, class_: Class) -> None:
    element = add_element(
        subpart_element,
        "class",
        id=class_.id,
        # `limit` is the most students, and `parent` a class that they must also attend.
        limit=class_.limit,
        parent=None if class_.parent is None else term.classes[class_.parent].id,
        room="false" if None in class_.rooms else None,
    )
    # `rooms` and `times` map the class's options to their penalties.
    for room, penalty in class_.rooms.items():
        if room is not None:
            add_element(element, "room", id=term.rooms[room].id, penalty=penalty)
    for time, penalty in class_.times.items():
        _add_time(element, "time", term, time, penalty)


def _add_time(parent: Element, tag: str, term: Term, time: Time, penalty: int | None = None) -> None:
    days, weeks = mask_text(time.days, term.days), mask_text(time.weeks, term.weeks)
    add_element(parent, tag, days=days, start=time.start, length=time.length, weeks=weeks, penalty=penalty)


def _add_distributions(section: Element, term: Term) -> None:
    for distribution in term.distributions:
        element = add_element(
            section,
            "distribution",
            # The name includes the parameters, as in "MaxBlock(48,6)".
            type=distribution.name,
            required="true" if distribution.penalty is None else None,
            penalty=distribution.penalty,
        )
        for index in distribution.classes:
            add_element(element, "class", id=term.classes[index].id)


def _add_students(section: Element, term: Term) -> None:
    for student in term.students:
        element = add_element(section, "student", id=student.id)
        for index in student.courses:
            add_element(element, "course", id=term.courses[index].id)
