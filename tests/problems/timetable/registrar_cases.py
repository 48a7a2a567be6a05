"""Terms as a registrar's tables, and a judge of timetables that reads nothing but those tables."""

import csv
import io
import itertools
import math
import random
import warnings
from collections import Counter, defaultdict
from typing import NamedTuple

import graphsched
from graphsched.problems.timetable import Assignment, Timetable

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
TABLES = {
    "term": "setting,value\nfirst_day,2027-02-15\nweeks,8\ndays,Mon-Fri\nday_start,9:00\nday_end,13:00\n",
    "rooms": (
        "room,capacity,features,building\nHall,100,projector,Main\n101,20,,Main\nLab,20,computers,Annex\n"
    ),
    "classes": (
        "class,course,minutes,part,per_week,lecturer,size,needs,weeks\n"
        "Stats-L,Stats,60,Lecture,2,Ada,,projector,\n"
        "Stats-1,Stats,120,Lab,,Ben,,computers,1-6;8\n"
        "Stats-2,Stats,120,Lab,,Ada,,computers,\n"
        "Logic,Logic,50,,,Ada; Ben,10,,\n"
    ),
    "unavailable": "who,day,from,to,strength\nAda,Fri,,,\nHall,Wed,9:00,11:00,never\nBen,Mon,,,avoid\n",
    "enrolments": "student,course,count\nYear1,Stats,29\nZoe,Stats,\nZoe,Logic,\n",
    "travel": "from,to,minutes\nMain,Annex,12\n",
    "rules": "rule,classes,penalty\nSameStart,Stats-L,\nDifferentDays,Logic; Stats-1,2\n",
}
"""A term for working by hand. Tests of messages rely on its rows."""


def edited(*edits, **tables):
    """Return `TABLES` with other tables, and with each (table, old, new) of `edits` replaced once."""
    tables = TABLES | tables
    for table, old, new in edits:
        assert old in tables[table]
        tables[table] = tables[table].replace(old, new, 1)
    return {name: text for name, text in tables.items() if text is not None}


def write_folder(folder, tables):
    folder.mkdir(exist_ok=True)
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text)
    return folder


def read(path, **options):
    """Return a term and the warnings of reading it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", graphsched.InputWarning)
        term = graphsched.read("timetable", path, **options)
    return term, [str(each.message) for each in caught]


def solve(term, **options):
    return graphsched.solve("timetable", term, start="greedy", iterations=2000, **options)


def minutes_of(clock):
    return 60 * int(clock[:-3]) + int(clock[-2:])


def at(class_id, day, clock, room, students=(), weeks="11111111"):
    """Return the assignment of a class of `TABLES`."""
    days = "".join("01"[name == day] for name in DAYS)
    return Assignment(class_id, days, minutes_of(clock) // 5, weeks, room, tuple(students))


_STATS = [*(f"Year1/{number}" for number in range(1, 30)), "Zoe"]
FEASIBLE = Timetable(
    "",
    (
        at("Stats-L/1", "Mon", "9:00", "Hall", _STATS),
        at("Stats-L/2", "Tue", "9:00", "Hall", _STATS),
        at("Stats-1", "Thu", "9:00", "Lab", _STATS[:15], weeks="11111101"),
        at("Stats-2", "Wed", "9:00", "Lab", _STATS[15:]),
        at("Logic", "Tue", "10:00", "101", ["Zoe"]),
    ),
)


def random_tables(seed):
    """Return a small, crowded term that uses every column."""
    rng = random.Random(seed)
    lecturers = ["Ada", "Ben", "Cy", "Di"]
    rooms = [
        f"R{index},{seats},{features},{'AB'[index % 2]}"
        for index, (seats, features) in enumerate(
            [(30, "pc;screen"), (rng.randint(5, 30), "screen"), (12, "")]
        )
    ]
    classes, names = [], []
    for course in "KLM":
        for part in rng.sample(["Lecture", "Lab", ""], rng.randint(1, 2)):
            for _ in range(rng.randint(1, 2)):
                names.append(f"c{len(names)}")
                cells = (
                    *(names[-1], course, rng.choice([45, 50, 60, 90]), part, rng.choice([1, 1, 1, 2])),
                    ";".join(rng.sample(lecturers, rng.choice([1, 1, 1, 2]))),
                    *(rng.choice(["", "", 18]), rng.choice(["", "", "pc", "screen"])),
                    rng.choice(["", "", "1-2", "3-4", "1;4"]),
                )
                classes.append(",".join(map(str, cells)))
    teaching = [name for name in lecturers if name in "".join(classes)]
    absences = [
        f"{who},{rng.choice(DAYS[:4])},{rng.choice([',', '9:00,10:30', '11:15,'])},{strength}"
        for who, strength in [
            *((who, "never") for who in rng.sample([*teaching, "R0", "R1", "K"], 3)),
            *((who, "avoid") for who in rng.sample([*teaching, "L", "M"], 2)),
        ]
    ]
    enrolments = [f"Year,{course},{rng.randint(2, 9)}" for course in "KLM"]
    enrolments += [f"s{number},{course}," for number in range(4) for course in rng.sample("KLM", 2)]
    rules = [
        f'"{rule}",{";".join(rng.sample(names, 2))},{penalty}'
        for rule, penalty in ((list(RULES)[seed % len(RULES)], ""), (rng.choice(list(RULES)), 2))
    ]
    step = rng.choice([15, 30, 60])
    rows = {
        "rooms": rooms,
        "classes": classes,
        "unavailable": absences,
        "enrolments": enrolments,
        "rules": rules,
    }
    return {
        "term": f"setting,value\nfirst_day,2027-02-15\nweeks,4\ndays,Mon-Thu\nday_start,9:00\nday_end,14:00\n"
        f"step_minutes,{step}\n",
        "travel": f"from,to,minutes\nA,B,{rng.choice([10, 12, 40])}\n",
        **{name: "\n".join([TABLES[name].split("\n")[0], *lines]) for name, lines in rows.items()},
    }


class Event(NamedTuple):
    """One weekly meeting, with its times in minutes."""

    name: str
    number: int
    day: int
    start: int
    end: int
    weeks: frozenset
    room: str

    def gap_to(self, other):
        """The minutes between the two, negative if they overlap, and infinite if they share no date."""
        if self.day != other.day or not self.weeks & other.weeks:
            return math.inf
        return max(self.start - other.end, other.start - self.end)


def _by_date(events):
    dates = defaultdict(list)
    for event in sorted(events, key=lambda event: event.start):
        for week in event.weeks:
            dates[week, event.day].append(event)
    return dates.values()


def _blocks(events, longest_gap):
    blocks = []
    for event in events:
        if not blocks or event.start - max(each.end for each in blocks[-1]) > longest_gap:
            blocks.append([])
        blocks[-1].append(event)
    return blocks


def _pairs(holds, counts=lambda a, b: True):
    return lambda events, judge: sum(
        not holds(a, b, judge) for a, b in itertools.combinations(events, 2) if counts(a, b)
    )


def _of_two_classes(a, b):
    return a.name != b.name


def _of_one_number(a, b):
    return a.number == b.number


def _span(events):
    return max(each.end for each in events) - min(each.start for each in events)


RULES = {
    "SameStart": _pairs(lambda a, b, _: a.start == b.start),
    "SameTime": _pairs(lambda a, b, _: _span([a, b]) in (a.end - a.start, b.end - b.start)),
    "DifferentTime": _pairs(lambda a, b, _: a.end <= b.start or b.end <= a.start, _of_two_classes),
    "SameDays": _pairs(lambda a, b, _: a.day == b.day, _of_one_number),
    "DifferentDays": _pairs(lambda a, b, _: a.day != b.day),
    "SameWeeks": _pairs(lambda a, b, _: a.weeks <= b.weeks or b.weeks <= a.weeks),
    "DifferentWeeks": _pairs(lambda a, b, _: not a.weeks & b.weeks, _of_two_classes),
    "SameRoom": _pairs(lambda a, b, _: a.room == b.room),
    "DifferentRoom": _pairs(lambda a, b, _: a.room != b.room, _of_two_classes),
    "Overlap": _pairs(lambda a, b, _: a.gap_to(b) < 0, _of_one_number),
    "NotOverlap": _pairs(lambda a, b, _: a.gap_to(b) >= 0),
    "SameAttendees": _pairs(lambda a, b, judge: not judge.clash(a, b)),
    "Precedence": _pairs(
        lambda a, b, _: (min(a.weeks), a.day, a.end) <= (min(b.weeks), b.day, b.start), _of_two_classes
    ),
    "WorkDay(3 h)": _pairs(lambda a, b, _: a.gap_to(b) == math.inf or _span([a, b]) <= 180),
    "MinGap(42 min)": _pairs(lambda a, b, _: a.gap_to(b) >= 42),
    "MaxDays(2)": lambda events, _: max(0, len({event.day for event in events}) - 2),
    "MaxDayLoad(20 slots)": lambda events, _: (
        sum(max(0, sum(each.end - each.start for each in date) - 100) for date in _by_date(events)) / 5 / 4
    ),
    "MaxBreaks(0, 20 min)": lambda events, _: (
        sum(len(_blocks(date, 20)) - 1 for date in _by_date(events)) / 4
    ),
    "MaxBlock(1:40, 15 min)": lambda events, _: (
        sum(len(block) > 1 and _span(block) > 100 for date in _by_date(events) for block in _blocks(date, 15))
        / 4
    ),
}
"""How often some events break each rule, in a term of four weeks."""


class Judge:
    """Verifies timetables by the words of docs/registrar.md, for the tables of `random_tables`."""

    def __init__(self, tables):
        self.rows = {name: list(csv.DictReader(io.StringIO(text))) for name, text in tables.items()}
        self.term = {row["setting"]: row["value"] for row in self.rows["term"]}
        self.rooms = {row["room"]: row for row in self.rows["rooms"]}
        self.classes = {row["class"]: row for row in self.rows["classes"]}
        self.students = defaultdict(set)
        for row in self.rows["enrolments"]:
            members = (f"{row['student']}/{number + 1}" for number in range(int(row["count"] or 0)))
            self.students[row["course"]].update(list(members) or [row["student"]])
        self.parts = defaultdict(list)
        for name, row in self.classes.items():
            self.parts[row["course"], row["part"] or name].append(name)

    def size(self, name):
        row = self.classes[name]
        part, students = self.parts[row["course"], row["part"] or name], len(self.students[row["course"]])
        return int(row["size"] or math.ceil(students / len(part)))

    def clash(self, a, b):
        is_far = self.rooms[a.room]["building"] != self.rooms[b.room]["building"]
        return a.gap_to(b) < is_far * int(self.rows["travel"][0]["minutes"])

    def _absences(self, event, strength):
        row = self.classes[event.name]
        return sum(
            absence["who"] in (row["course"], event.room, *row["lecturer"].split(";"))
            and (absence["strength"], absence["day"]) == (strength, DAYS[event.day])
            and minutes_of(absence["from"] or "0:00") < event.end
            and event.start < minutes_of(absence["to"] or "24:00")
            for absence in self.rows["unavailable"]
        )

    def _event(self, assignment):
        name, _, number = assignment.id.partition("/")
        start = 5 * assignment.start
        weeks = frozenset(week for week, bit in enumerate(assignment.weeks, 1) if bit == "1")
        end = start + int(self.classes[name]["minutes"])
        return Event(name, int(number or 1), assignment.days.index("1"), start, end, weeks, assignment.room)

    def _is_allowed(self, event):
        row, room = self.classes[event.name], self.rooms[event.room]
        weeks = {"": {1, 2, 3, 4}, "1-2": {1, 2}, "3-4": {3, 4}, "1;4": {1, 4}}[row["weeks"]]
        return (
            (event.day < 4 and event.start >= 9 * 60 and event.end <= 14 * 60 and event.weeks == weeks)
            and (event.start - 9 * 60) % int(self.term["step_minutes"]) == 0
            and int(room["capacity"]) >= self.size(event.name)
            and row["needs"] in ("", *room["features"].split(";"))
            and not self._absences(event, "never")
        )

    def _can_coexist(self, a, b):
        lecturers = [set(self.classes[each.name]["lecturer"].split(";")) for each in (a, b)]
        return not (
            (a.room == b.room and a.gap_to(b) < 0)
            or (lecturers[0] & lecturers[1] and self.clash(a, b))
            or (a.name == b.name and a.day == b.day)
        )

    def _is_sectioned(self, attending):
        lists = {event.name: students for event, students in attending.items()}
        return all(
            students == lists[event.name] and len(students) <= self.size(event.name)
            for event, students in attending.items()
        ) and all(
            sorted(student for name in names for student in lists[name]) == sorted(self.students[course])
            for (course, _), names in self.parts.items()
        )

    def cost(self, timetable):
        """Return the cost of a timetable, or None if it is incomplete or breaks a hard rule."""
        attending = {self._event(each): set(each.students) for each in timetable.classes}
        events = sorted(attending)
        if Counter(event.name for event in events) != {
            name: int(row["per_week"]) for name, row in self.classes.items()
        }:
            return None
        pairs = list(itertools.combinations(events, 2))
        is_valid = all(map(self._is_allowed, events)) and all(itertools.starmap(self._can_coexist, pairs))
        if not (is_valid and self._is_sectioned(attending)):
            return None
        cost = 30 * sum(len(attending[a] & attending[b]) for a, b in pairs if self.clash(a, b))
        for event in events:
            seats = int(self.rooms[event.room]["capacity"])
            cost += 20 * self._absences(event, "avoid") + 10 * (seats - self.size(event.name)) // seats
        for row in self.rows["rules"]:
            members = [event for name in row["classes"].split(";") for event in events if event.name == name]
            breaches = RULES[row["rule"]](members, self)
            if breaches and not row["penalty"]:
                return None
            cost += 10 * int(int(row["penalty"] or 0) * breaches)
        return cost
