"""Read the table `rules`, whose rules are the distribution types of the ITC 2019 competition.

The competition states durations in slots of five minutes, and a registrar in minutes or hours. A *meeting* is
one of the `per_week` times at which a class meets. `RULES` has each type's number of parameters.
"""

import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from graphsched.core.errors import unknown
from graphsched.io.tables import header_key
from graphsched.io.times import parse_duration_s
from graphsched.problems.timetable.formats.registrar.cells import Names, look_up
from graphsched.problems.timetable.formats.registrar.columns import Columns
from graphsched.problems.timetable.instance import PAIR_RULES, RULES
from graphsched.problems.timetable.tables import DAY_MINUTES, SLOT_MINUTES, ClassRow, RuleRow

_EXAMPLES = {
    "WorkDay": ("6 h",),
    "MinGap": ("30 min",),
    "MaxDays": ("3",),
    "MaxDayLoad": ("4 h",),
    "MaxBreaks": ("1", "30 min"),
    "MaxBlock": ("3 h", "15 min"),
}
"""Parameters for each type that has any. One without a unit is a count, and the others are durations."""
_TYPE_OF_KEY = {name.lower(): name for name in RULES}
_RULE = re.compile(r"(?s)(?P<type>[^(\d]*)\(?(?P<parameters>.*?)\)?")
_HARD_WORDS = ("hard", "required", "must")


class _Rule(NamedTuple):
    text: str
    type: str
    parameters: tuple[int, ...]
    lacks_unit: bool
    """Whether a duration is a bare number, which was taken for minutes."""


def read_rules(table: Columns, classes: Sequence[ClassRow]) -> tuple[RuleRow, ...]:
    """Read the rules.

    Raises:
        InputError: A type or a class is unknown, or a parameter or a penalty is invalid.
    """
    rules = table.parse("rule", _parse_rule)
    members = table.parse("classes", _MeetingFinder(classes).meetings_in)
    penalties = table.whole_numbers("penalty", default=None, default_words=_HARD_WORDS)
    for position, rule in enumerate(rules):
        if rule.lacks_unit:
            advice = f"add min or h, or slots for the competition's slots of {SLOT_MINUTES} minutes"
            table.warn(position, "rule", f"'{rule.text}' states no unit, so minutes are assumed; {advice}")
        if rule.type in PAIR_RULES and sum(map(len, members[position])) == 1:
            table.warn(position, "classes", f"{rule.type} compares classes, so with one it has no effect")
    return tuple(
        RuleRow(row, rule.text, rule.type, rule.parameters, penalty, meetings)
        for row, rule, penalty, meetings in zip(table.rows, rules, penalties, members, strict=True)
    )


def _parse_rule(cell: str) -> _Rule:
    """Parse a rule such as "SameRoom", "min gap (30 min)" or "MaxBreaks(1, 1h)"."""
    text = " ".join(cell.split())
    parts = _RULE.fullmatch(text)
    assert parts  # The pattern fits any text.
    type_name = _TYPE_OF_KEY.get(header_key(parts["type"]))
    if type_name is None:
        cause = unknown("rule", parts["type"].strip() or text, RULES)
        raise ValueError(cause if cause.endswith("?") else f"{cause}; choose from {', '.join(RULES)}")
    examples = _EXAMPLES.get(type_name, ())
    written = [each.strip().lower() for each in re.split("[,;]", parts["parameters"]) if each.strip()]
    form = f"{type_name}({', '.join(examples)})" if examples else type_name
    wrong_form = ValueError(f"'{text}' is not of the form {form}")
    if len(written) != len(examples):
        raise wrong_form

    parameters, lacks_unit = [], False
    for parameter, example in zip(written, examples, strict=True):
        if example.isdecimal():
            count = re.fullmatch(r"(\d{1,6}) ?(days?|breaks?)?", parameter)
            value = int(count[1]) if count else None
        else:
            value = _slots(parameter, round_up=type_name == "MinGap")
            lacks_unit |= parameter.isdecimal() and bool(value)
        if value is None:
            raise wrong_form
        parameters.append(value)
    return _Rule(text, type_name, tuple(parameters), lacks_unit)


def _slots(duration: str, round_up: bool) -> int | None:
    """Return the slots in a duration, or None if it is none. It is rounded so that the rule gets stricter."""
    if number := re.fullmatch(r"(\d{1,6}) ?(slots?)?", duration):
        minutes: float = int(number[1]) * (SLOT_MINUTES if number[2] else 1)
    elif (seconds := parse_duration_s(duration, short_clock_has_hours=True)) is not None and seconds >= 0:
        minutes = min(seconds / 60, 7 * DAY_MINUTES)
    else:
        return None
    return math.ceil(minutes / SLOT_MINUTES) if round_up else math.floor(minutes / SLOT_MINUTES)


class _MeetingFinder:
    """Knows what a rule may list: a class, one of its meetings, or a course or lecturer for all theirs."""

    def __init__(self, classes: Sequence[ClassRow]) -> None:
        self._meetings: dict[tuple[str, str], list[tuple[str, ...]]] = {}
        for each in classes:
            lecturers = [("lecturer", name) for name in each.lecturers]
            for key in (("class", each.name), ("course", each.course), *lecturers):
                self._meetings.setdefault(key, []).append(each.meeting_ids)
            self._meetings.update({("class", meeting): [(meeting,)] for meeting in each.meeting_ids})

    @functools.cached_property
    def _kinds(self) -> list[Names]:
        kinds = ("class", "course", "lecturer")
        return [
            Names(kind, (name for its_kind, name in self._meetings if its_kind == kind)) for kind in kinds
        ]

    def meetings_in(self, cell: str) -> tuple[tuple[str, ...], ...]:
        """Return the meetings of each class that a cell lists. A meeting counts at its first position."""
        seen: set[str] = set()
        classes = []
        for meanings in look_up(cell, self._kinds, "class"):
            for meetings in self._meetings[meanings[0]]:
                classes.append(tuple(meeting for meeting in meetings if meeting not in seen))
                seen.update(meetings)
        return tuple(filter(None, classes))
