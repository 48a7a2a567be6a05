"""Read a timetabling instance (a `Term`) from the XML format of the ITC 2019 competition.

`read_term` hands a folder or a workbook on to the package `registrar`.

A file lists rooms, courses, distributions (constraints on lists of classes) and students. The classes of a
course are nested as course > config > subpart > class, and each lists its time and room options. The file
refers to things by id, and a `Term` by index.

An element's `children_among` refuses any child with another tag, and `refuse_misspelt` refuses attributes
that look like misspellings. Both keep a mistyped rule from being dropped in silence.

An element's `text`, `integer`, `mask` and `flag` read an attribute. The second argument of `integer` and
`flag` is a default, and that of `mask` is the number of zeros and ones, which `mask_of` turns into a bit
mask. `lookup(attribute, kind, indices)` returns the index of the id in an attribute, and `error` makes an
`InputError` at the element's line. `RULES` has each distribution type's number of parameters. Starts, lengths
and travel times are in slots, the equal parts of a day. A class that needs no room has the one room option
None.
"""

import graphlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from graphsched.core.errors import InputError, unknown, warn
from graphsched.io.tables import naming_unread_columns
from graphsched.io.text import Workbook, read_text
from graphsched.io.xml import Element, parse_xml
from graphsched.problems.timetable.formats.registrar.model import read_registrar_term, require_supported_size
from graphsched.problems.timetable.formats.registrar.sheets import (
    find_in_folder,
    find_in_workbook,
    table_named,
)
from graphsched.problems.timetable.instance import (
    RULES,
    Class,
    Course,
    Distribution,
    Room,
    Student,
    Term,
    Time,
    Weights,
    mask_of,
)

_NO_LIMIT = 2**31 - 1
"""The student limit of a class that states none. Larger limits are lowered to it."""
_MAX_DATE_BITS = 63
"""The most days and weeks together, since the solvers keep both masks of a time in one 64-bit integer."""
_TIME_ATTRIBUTES = ("days", "start", "length", "weeks")


@naming_unread_columns()
def read_term(path: Path) -> Term:
    """Read an instance from a plain or gzipped XML file, or from a registrar's folder or workbook.

    Raises:
        InputError: The file is not a valid instance, or is too large.
    """
    if os.path.isdir(path):  # noqa: PTH112 (Unlike pathlib, it raises no error for an impossible name.)
        return read_registrar_term(find_in_folder(path), path)
    text = read_text(path)
    if isinstance(text, Workbook):
        return read_registrar_term(find_in_workbook(text, path), path)
    if table_named(path.stem) and path.suffix.lower() != ".xml" and "<problem" not in text:
        raise InputError("is one table of a term; give the folder that holds them all", path)
    return _parse_term(text, path)


def _parse_term(text: str, path: Path) -> Term:
    root = parse_xml(text, path)
    if root.tag != "problem":
        raise root.error("an ITC 2019 instance begins with <problem>")
    root.children_among("optimization", "rooms", "courses", "distributions", "students", "solution")
    optimization = next(root.children_named("optimization"), None)
    if optimization is None:
        raise root.error("needs an <optimization> element with the four weights")

    reader = _TermReader(root)
    reader.require_supported_size(path)
    classes = reader.read_classes()
    if not classes:
        raise root.error("has no classes")
    return Term(
        name=root.attributes.get("name", path.name.split(".")[0]),
        days=reader.days_per_week,
        weeks=reader.weeks,
        slots=reader.slots_per_day,
        weights=Weights(*(optimization.integer(name) for name in Weights._fields)),
        rooms=reader.read_rooms(),
        travel=reader.read_travel_times(),
        classes=classes,
        courses=reader.read_courses(classes),
        distributions=reader.read_distributions(),
        students=reader.read_students(),
    )


class _TermReader:
    """Reads the parts of one instance. It first indexes all ids, since an element may name a later one."""

    def __init__(self, root: Element) -> None:
        self._root = root
        # `least` and `most` are the bounds outside which a number is refused.
        self.days_per_week = root.integer("nrDays", least=1)
        self.weeks = root.integer("nrWeeks", least=1)
        if self.days_per_week + self.weeks > _MAX_DATE_BITS:
            raise root.error(f"nrDays and nrWeeks may add up to {_MAX_DATE_BITS} at most")
        self.slots_per_day = root.integer("slotsPerDay", least=1)

        self._room_elements = _section_children(root, "rooms", "room")
        self._course_elements = _section_children(root, "courses", "course")
        self._class_elements: list[Element] = []
        self._course_of_class: list[int] = []
        for course, course_element in enumerate(self._course_elements):
            for config in course_element.children_among("config"):
                for subpart in config.children_among("subpart"):
                    for class_element in subpart.children_among("class"):
                        self._class_elements.append(class_element)
                        self._course_of_class.append(course)

        self._room_indices = _indices_by_id(self._room_elements)
        self._course_indices = _indices_by_id(self._course_elements)
        self._class_indices = _indices_by_id(self._class_elements)
        self._student_elements = _section_children(root, "students", "student")
        # Many options share one time, which is parsed only once.
        self._time_by_attributes: dict[tuple[str | None, ...], Time] = {}

    def require_supported_size(self, path: Path) -> None:
        require_supported_size(
            len(self._class_elements), len(self._room_elements), bool(self._student_elements), path
        )

    def read_rooms(self) -> tuple[Room, ...]:
        rooms = []
        for element in self._room_elements:
            element.children_among("travel", "unavailable")
            unavailable = tuple(map(self._read_time, element.children_named("unavailable")))
            rooms.append(Room(element.text("id"), element.integer("capacity", 0), unavailable))
        return tuple(rooms)

    def read_travel_times(self) -> dict[tuple[int | None, int | None], int]:
        """Return the slots between rooms in both directions. A file states only one of them."""
        travel: dict[tuple[int | None, int | None], int] = {}
        for room, room_element in enumerate(self._room_elements):
            for element in room_element.children_named("travel"):
                other = element.lookup("room", "room", self._room_indices)
                if other != room:
                    travel[room, other] = travel[other, room] = element.integer("value")
        return travel

    def read_classes(self) -> tuple[Class, ...]:
        return tuple(map(self._read_class, self._class_elements, self._course_of_class))

    def read_courses(self, classes: Sequence[Class]) -> tuple[Course, ...]:
        courses = []
        for element in self._course_elements:
            configs = tuple(self._read_config(config, classes) for config in element.children)
            courses.append(Course(element.text("id"), configs))
        return tuple(courses)

    def read_distributions(self) -> tuple[Distribution, ...]:
        elements = _section_children(self._root, "distributions", "distribution")
        return tuple(map(self._read_distribution, elements))

    def read_students(self) -> tuple[Student, ...]:
        return tuple(
            Student(
                student_id, _listed_indices(self._student_elements[index], "course", self._course_indices)
            )
            for student_id, index in _indices_by_id(self._student_elements).items()
        )

    def _read_time(self, element: Element) -> Time:
        attributes = tuple(map(element.attributes.get, _TIME_ATTRIBUTES))
        if attributes not in self._time_by_attributes:
            days = mask_of(element.mask("days", self.days_per_week))
            weeks = mask_of(element.mask("weeks", self.weeks))
            start = element.integer("start", most=self.slots_per_day)
            # Some real files have negative lengths.
            length = element.integer("length", least=-self.slots_per_day)
            if length < 0:
                warn(f"{element.path}: line {element.line}: the length {length} is used as written")
            self._time_by_attributes[attributes] = Time(days, start, length, weeks)
        return self._time_by_attributes[attributes]

    def _read_class(self, element: Element, course: int) -> Class:
        element.refuse_misspelt(("id", "limit", "parent", "room")).children_among("room", "time")
        times = self._read_time_options(element)
        rooms = self._read_room_options(element)
        # A class's parent is another class, which its students must also attend.
        parent = None
        if "parent" in element.attributes:
            parent = element.lookup("parent", "class", self._class_indices)
        limit = min(element.integer("limit", _NO_LIMIT, most=10**18), _NO_LIMIT)
        needs_room = element.flag("room", True)
        return Class(element.text("id"), course, limit, parent, times, rooms if needs_room else {None: 0})

    def _read_time_options(self, class_element: Element) -> dict[Time, int]:
        """Return the penalty of each time option of a class.

        A solution names a time by its days, start and weeks. If two options agree in those, the first
        counts.
        """
        options: dict[tuple[int, int, int], tuple[Time, int]] = {}
        for element in class_element.children_named("time"):
            time = self._read_time(element.refuse_misspelt((*_TIME_ATTRIBUTES, "penalty")))
            options.setdefault((time.days, time.start, time.weeks), (time, element.integer("penalty", 0)))
        return dict(options.values())

    def _read_room_options(self, class_element: Element) -> dict[int | None, int]:
        """Return the penalty of each room option of a class. If a room is listed twice, the first counts."""
        options: dict[int | None, int] = {}
        for element in class_element.children_named("room"):
            room = element.refuse_misspelt(("id", "penalty")).lookup("id", "room", self._room_indices)
            options.setdefault(room, element.integer("penalty", 0))
        return options

    def _read_config(self, element: Element, classes: Sequence[Class]) -> tuple[tuple[int, ...], ...]:
        """Return the class indices of each subpart, with a parent's subpart before its child's."""
        subparts = [
            tuple(self._class_indices[class_element.text("id")] for class_element in subpart.children)
            for subpart in element.children
        ]
        subpart_of_class = {index: position for position, subpart in enumerate(subparts) for index in subpart}
        parent_subparts: dict[int, set[int]] = {position: set() for position in range(len(subparts))}
        for index, position in subpart_of_class.items():
            parent = classes[index].parent
            if parent is None:
                continue
            if parent not in subpart_of_class or subpart_of_class[parent] == position:
                raise self._class_elements[index].error("its parent is not in another subpart of its config")
            parent_subparts[position].add(subpart_of_class[parent])
        try:
            order = list(graphlib.TopologicalSorter(parent_subparts).static_order())
        except graphlib.CycleError:
            raise element.error("the parents of its classes form a cycle") from None
        return tuple(subparts[position] for position in order)

    def _read_distribution(self, element: Element) -> Distribution:
        element.refuse_misspelt(("type", "required", "penalty"))
        type_name, parameters = _parse_distribution_type(element)
        required = element.flag("required", False)
        if not (required or "penalty" in element.attributes):
            raise element.error('needs required="true" or a penalty')
        classes = _listed_indices(element, "class", self._class_indices)
        # A required distribution is a hard one, which the penalty None marks.
        penalty = None if required else element.integer("penalty")
        return Distribution(type_name, parameters, penalty, classes, element.line)


def _parse_distribution_type(element: Element) -> tuple[str, tuple[int, ...]]:
    """Split a `type` attribute such as "MaxBlock(48, 6)" into its name and its parameters."""
    text = element.text("type")
    name, _, after_bracket = "".join(text.split()).partition("(")
    if name not in RULES:
        raise element.error(unknown("distribution type", name, RULES))
    parameter_count = RULES[name]
    pattern = ",".join([r"\d{1,9}"] * parameter_count) + r"\)" if parameter_count else ""
    if not re.fullmatch(pattern, after_bracket):
        raise element.error(f"'{text}' is not {name} with {parameter_count} whole numbers in brackets")
    return name, tuple(map(int, re.findall(r"\d+", after_bracket)))


def _section_children(root: Element, section_tag: str, child_tag: str) -> list[Element]:
    """Return the children of a section such as <rooms>, which may be absent or repeated."""
    return [
        child for section in root.children_named(section_tag) for child in section.children_among(child_tag)
    ]


def _indices_by_id(elements: Iterable[Element]) -> dict[str, int]:
    """Return the index of each element by its id, which must be unique."""
    indices: dict[str, int] = {}
    for index, element in enumerate(elements):
        element_id = element.text("id")
        if element_id in indices:
            raise element.error(f"a second one has the id '{element_id}'")
        indices[element_id] = index
    return indices


def _listed_indices(element: Element, child_tag: str, indices_by_id: Mapping[str, int]) -> tuple[int, ...]:
    """Return the indices of what the children name by id. A repeated id counts at its first position."""
    indices = (child.lookup("id", child_tag, indices_by_id) for child in element.children_among(child_tag))
    return tuple(dict.fromkeys(indices))
