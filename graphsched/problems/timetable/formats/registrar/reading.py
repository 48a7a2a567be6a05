"""Read a registrar's tables into rows, and check the names by which they refer to each other.

`Columns.parse` applies a function to each cell of a column, and turns its ValueError into an error that names
the cell. `Names` keeps one spelling of each name. A *meeting* is one of the `per_week` times at which a class
meets, and a *slot* is five minutes. Days and weeks are bit masks.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from graphsched.core.errors import nearest, unknown
from graphsched.io.limits import MAX_NODES
from graphsched.io.tables import header_key
from graphsched.problems.timetable.formats.registrar import cells
from graphsched.problems.timetable.formats.registrar.cells import Names, look_up, parse_list, parse_name
from graphsched.problems.timetable.formats.registrar.columns import Columns
from graphsched.problems.timetable.formats.registrar.rule_rows import read_rules
from graphsched.problems.timetable.formats.registrar.settings import read_calendar
from graphsched.problems.timetable.formats.registrar.sheets import MISSPELLING_SIMILARITY, FoundTables
from graphsched.problems.timetable.tables import (
    DAY_MINUTES,
    SLOT_MINUTES,
    Absence,
    ClassRow,
    Journey,
    RoomRow,
    Tables,
    parts_by_course,
    slots_in,
    time_of_day,
)

_MAX_PER_WEEK = 50
_NO_LECTURER = ("tba", "tbc", "tbd", "staff")
"""These would otherwise be one very busy person."""
_IS_HARD = {
    "never": True,
    "avoid": False,
    "hard": True,
    "unavailable": True,
    "soft": False,
    "prefernot": False,
}


def read_tables(found: FoundTables, default_name: str) -> Tables:
    """Read all tables of a term.

    Raises:
        InputError: A cell is invalid, or names something that does not exist.
    """
    columns = found.columns
    calendar = read_calendar(columns["term"], default_name)
    rooms = _read_rooms(columns["rooms"])
    classes = _read_classes(columns["classes"], rooms, calendar.weeks)
    enrolments = _read_enrolments(columns["enrolments"], classes)
    headcounts = Counter[str]()
    for counts in enrolments.values():
        headcounts.update(counts)
    return Tables(
        calendar=calendar,
        rooms=rooms,
        classes=_with_shares(classes, headcounts),
        absences=_read_absences(columns["unavailable"], rooms, classes),
        enrolments=enrolments,
        headcounts=dict(+headcounts),
        journeys=_read_travel(columns["travel"], rooms),
        rules=read_rules(columns["rules"], classes),
        sheet_names=found.sheet_names,
    )


def _require_distinct(table: Columns, column: str, names_by_row: Sequence[Sequence[str]]) -> None:
    """Refuse a name that two rows have."""
    names = Names(column)
    rows: dict[str, int] = {}
    for position, row in enumerate(table.rows):
        for name in names_by_row[position]:
            if (first_row := rows.setdefault(names.add(name), row)) != row:
                raise table.error(position, column, f"the {column} '{name}' is in row {first_row} too")


def _read_rooms(table: Columns) -> tuple[RoomRow, ...]:
    names = table.parse("room", parse_name)
    _require_distinct(table, "room", [[name] for name in names])
    features = Names("feature")
    return tuple(
        map(
            RoomRow,
            table.rows,
            names,
            table.whole_numbers("capacity"),
            table.parse("features", lambda cell: features.add_all(parse_list(cell, ";,")), ()),
            table.parse("building", Names("building").add, ""),
        )
    )


def _read_classes(table: Columns, rooms: Sequence[RoomRow], term_weeks: int) -> tuple[ClassRow, ...]:
    """Read the classes. One without a size gets the size 0 for now."""
    features = Names("feature", (feature for room in rooms for feature in room.features))
    sizes = table.whole_numbers("size", default=None)
    classes = tuple(
        map(
            ClassRow,
            table.rows,
            table.parse("class", parse_name),
            table.parse("course", Names("course").add),
            table.parse("title", parse_name, ""),
            table.parse("part", Names("part").add, ""),
            _read_lengths(table),
            table.whole_numbers("per_week", least=1, most=_MAX_PER_WEEK, default=1),
            _read_lecturers(table),
            table.parse("needs", lambda cell: _needs(cell, features), ()),
            table.parse("weeks", lambda cell: cells.parse_weeks(cell, term_weeks), (1 << term_weeks) - 1),
            [size or 0 for size in sizes],
            [size is None for size in sizes],
        )
    )
    _require_distinct(table, "class", [(each.name, *each.meeting_ids) for each in classes])
    _warn_of_lookalikes(table, "course", [[each.course] for each in classes])
    _warn_of_lookalikes(table, "part", [[each.part] for each in classes])
    return classes


def _read_lengths(table: Columns) -> list[int]:
    lengths = table.minutes("minutes")
    for position, minutes in enumerate(lengths):
        if minutes < SLOT_MINUTES:
            advice = "for hours, write 2h, or call the column 'hours'"
            raise table.error(
                position, "minutes", f"{minutes:g} minute(s) is too short for a class; {advice}"
            )
    if uneven := [position for position, minutes in enumerate(lengths) if minutes % SLOT_MINUTES]:
        booked = SLOT_MINUTES * math.ceil(lengths[uneven[0]] / SLOT_MINUTES)
        others = f", and {len(uneven) - 1} more row(s) are rounded up too" if len(uneven) > 1 else ""
        table.warn(uneven[0], "minutes", f"{lengths[uneven[0]]:g} minutes are booked as {booked}{others}")
    return [math.ceil(minutes) for minutes in lengths]


def _read_lecturers(table: Columns) -> list[tuple[str, ...]]:
    names = Names("lecturer")

    def lecturers_in(cell: str) -> tuple[str, ...]:
        return names.add_all(name for name in parse_list(cell) if header_key(name) not in _NO_LECTURER)

    lecturers = table.parse("lecturer", lecturers_in, ())
    _warn_of_lookalikes(table, "lecturer", lecturers)
    # A comma may be part of one name, as in "Lee, Ann". It is suspect if another row has a piece alone.
    for position, of_class in enumerate(lecturers):
        for name in of_class:
            pieces = name.replace("&", ",").replace("/", ",").replace(" and ", ",").split(",")
            if len(pieces) > 1 and any(map(names.find, pieces)):
                table.warn(position, "lecturer", f"'{name}' is read as one person; put ; between several")
    return lecturers


def _warn_of_lookalikes(table: Columns, column: str, names_by_row: Sequence[Sequence[str]]) -> None:
    """Warn of names such as "Dr. Lee" and "Dr Lee". No table lists these names, so both are valid."""
    spellings = defaultdict[str, list[str]](list)
    for position, names in enumerate(names_by_row):
        for name in filter(None, names):
            alike = spellings[header_key(name)]
            if name not in alike:
                if alike:
                    table.warn(position, column, f"'{name}' is another {column}; did you mean '{alike[0]}'?")
                alike.append(name)


def _needs(cell: str, features: Names) -> tuple[str, ...]:
    """Return a class's needs. One that no room has is an error only if it looks like a misspelling."""
    needs = parse_list(cell, ";,")
    for need in needs:
        if not features.find(need) and nearest(need, features.all(), MISSPELLING_SIMILARITY):
            raise ValueError(unknown("feature", need, features.all()))
    return tuple(dict.fromkeys(features.find(need) or need for need in needs))


def _read_enrolments(table: Columns, classes: Sequence[ClassRow]) -> dict[str, dict[str, int]]:
    students, courses = Names("student"), Names("course", (each.course for each in classes))
    names = table.parse("student", lambda cell: students.add_all(parse_list(cell)))
    taken = table.parse("course", lambda cell: [each[0][1] for each in look_up(cell, [courses], "course")])
    enrolments: dict[str, dict[str, int]] = {}
    repeats = []
    for position, count in enumerate(table.whole_numbers("count", default=1)):
        for name in names[position]:
            counts = enrolments.setdefault(name, {})
            for course in taken[position]:
                if course in counts:
                    repeats.append((position, f"{name} takes {course} in an earlier row too"))
                if counts.setdefault(course, count) != count:
                    raise table.error(position, "count", f"{repeats[-1][1]}, with the count {counts[course]}")
    if repeats:
        position, repeat = repeats[0]
        table.warn(position, "course", f"{repeat}; {len(repeats)} such repeat(s) count once")

    cohort_sizes = {name: max(counts.values()) for name, counts in enrolments.items()}
    if sum(cohort_sizes.values()) > MAX_NODES.value:
        raise table.table_error(str(MAX_NODES.error("the number of students")))
    for position, (name, *_) in enumerate(names):
        cohort, _, number = name.rpartition("/")
        if number.isdecimal() and len(number) < 9 and max(int(number), 2) <= cohort_sizes.get(cohort, 0):
            raise table.error(position, "student", f"'{name}' is also a member of the cohort '{cohort}'")
    return enrolments


def _with_shares(classes: Sequence[ClassRow], headcounts: Mapping[str, int]) -> tuple[ClassRow, ...]:
    """Give each class without a size its share: an equal one, or more if its alternatives are smaller."""
    shares = {}
    for course, parts in parts_by_course(classes).items():
        students = headcounts.get(course, 0)
        for part in parts:
            unsized = [each for each in part if each.size_is_share]
            left_over = students - sum(each.size for each in part)
            for each in unsized:
                shares[each.name] = math.ceil(max(students / len(part), left_over / len(unsized)))
    return tuple(each._replace(size=shares.get(each.name, each.size)) for each in classes)


def _is_hard(strength: str) -> bool:
    if header_key(strength) not in _IS_HARD:
        raise ValueError(unknown("strength", strength, ("never", "avoid")))
    return _IS_HARD[header_key(strength)]


def _read_absences(
    table: Columns, rooms: Sequence[RoomRow], classes: Sequence[ClassRow]
) -> tuple[Absence, ...]:
    kinds = (
        Names("lecturer", (name for each in classes for name in each.lecturers)),
        Names("room", (room.name for room in rooms)),
        Names("course", (each.course for each in classes)),
        Names("class", (each.name for each in classes)),
    )

    def owners_in(cell: str) -> list[tuple[str, str]]:
        found = look_up(cell, kinds, "lecturer, room or course")
        for (kind, name), *others in found:
            if others and others[0][0] != "class":  # A class is often named after its course.
                other = others[0][0]
                raise ValueError(
                    f"'{name}' is a {kind} and a {other}; write '{kind} {name}' or '{other} {name}'"
                )
        return [meanings[0] for meanings in found]

    owners = table.parse("who", owners_in)
    days = table.parse("day", cells.parse_days)
    starts = table.parse("from", cells.parse_time, 0)
    ends = table.parse("to", cells.parse_end_time, DAY_MINUTES)
    are_hard = table.parse("strength", _is_hard, True)
    absences = []
    for position, (row, start, end) in enumerate(zip(table.rows, starts, ends, strict=True)):
        if end <= start:
            cause = f"it ends at {time_of_day(end)}, but begins at {time_of_day(start)}"
            raise table.error(position, "to" if table.has("to") else "from", cause)
        first_slot = start // SLOT_MINUTES
        when = days[position], first_slot, slots_in(end) - first_slot
        absences += [Absence(row, kind, name, *when, are_hard[position]) for kind, name in owners[position]]
    return tuple(absences)


def _read_travel(table: Columns, rooms: Sequence[RoomRow]) -> dict[tuple[str, str], Journey]:
    buildings = Names("building", filter(None, (room.building for room in rooms)))

    def buildings_in(cell: str) -> list[str]:
        if not buildings.all():
            raise ValueError(f"unknown building '{cell}'; no room has a building")
        return [meanings[0][1] for meanings in look_up(cell, [buildings], "building")]

    origins, destinations = table.parse("from", buildings_in), table.parse("to", buildings_in)
    journeys: dict[tuple[str, str], Journey] = {}
    for position, stated in enumerate(table.minutes("minutes", least=0)):
        journey = Journey(table.rows[position], min(math.ceil(stated), DAY_MINUTES))
        for origin in origins[position]:
            for destination in destinations[position]:
                earlier = journeys.get((origin, destination), journey)
                if earlier.minutes != journey.minutes:
                    cause = f"row {earlier.row} has {earlier.minutes} for these; the longer counts both ways"
                    table.warn(position, "minutes", cause)
                longer = max(earlier, journey, key=lambda each: each.minutes)
                journeys[origin, destination] = journeys[destination, origin] = longer
    return journeys
