"""Small, crowded random terms in which every type of distribution can bite."""

import random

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
)

PARAMETERS = {
    "WorkDay": lambda rnd: (rnd.randint(2, 9),),
    "MinGap": lambda rnd: (rnd.randint(0, 3),),
    "MaxDays": lambda rnd: (rnd.randint(1, 2),),
    "MaxDayLoad": lambda rnd: (rnd.randint(2, 7),),
    "MaxBreaks": lambda rnd: (rnd.randint(0, 1), rnd.randint(0, 2)),
    "MaxBlock": lambda rnd: (rnd.randint(2, 6), rnd.randint(0, 2)),
}


def tangle(seed, kind, classes=8, options=6):
    """Three hard and three soft distributions of this type, and one of each of any type."""
    rnd = random.Random(seed)

    def time():
        length = -1 if rnd.random() < 0.03 else rnd.randint(1, 4)
        return Time(rnd.randint(1, 7), rnd.randint(0, 11), length, rnd.choice((1, 2, 3, 5, 6, 7, 7, 7)))

    def a_class(index):
        times = {(t.days, t.start, t.weeks): t for t in (time() for _ in range(rnd.randint(1, options)))}
        rooms = {room: rnd.randint(0, 5) for room in rnd.sample(range(4), rnd.randint(1, 3))}
        parent = index - 2 if index % 4 >= 2 and index // 4 % 2 else None
        times = {t: rnd.randint(0, 5) for t in times.values()}
        return Class(f"c{index}", index // 4, 3, parent, times, rooms if rnd.random() > 0.2 else {None: 0})

    def rule(name, penalty):
        members = rnd.sample(range(classes), rnd.randint(1, 4 if name.startswith("Max") or penalty else 3))
        return Distribution(name, PARAMETERS.get(name, lambda _: ())(rnd), penalty, tuple(members))

    names = [kind, kind, kind, rnd.choice(list(RULES))]
    rules = tuple(rule(name, penalty) for name in names for penalty in (None, rnd.randint(1, 7)))
    courses = tuple(Course(f"k{at}", (((at, at + 1), (at + 2, at + 3)),)) for at in range(0, classes, 4))
    wishes = (rnd.sample(range(len(courses)), rnd.randint(1, len(courses))) for _ in range(6))
    students = tuple(Student(f"s{index}", tuple(own)) for index, own in enumerate(wishes))
    rooms = tuple(Room(f"r{index}", 9, tuple(time() for _ in range(rnd.randint(0, 1)))) for index in range(4))
    travel = {pair: slots for a, b, slots in ((0, 1, 1), (0, 2, 3), (1, 3, 2)) for pair in ((a, b), (b, a))}
    weights = Weights(2, 1, 3, 5)
    return Term(
        "tangle",
        3,
        3,
        24,
        weights,
        rooms,
        travel,
        tuple(map(a_class, range(classes))),
        courses,
        rules,
        students,
    )


SMALL = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE problem PUBLIC "-//ITC 2019//DTD Problem Format/EN" "absent.dtd">
<problem name="small" nrDays="7" slotsPerDay="288" nrWeeks="3">
<optimization time="2" room="1" distribution="10" student="5"/>
<rooms>
<room id="1" capacity="9"><travel room="2" value="3"/></room>
<room id="2" capacity="9"><unavailable days="0100000" start="96" length="24" weeks="010"/></room>
</rooms>
<courses>
<course id="1"><config id="1"><subpart id="1">
<class id="1" limit="2"><room id="1" penalty="4"/>
<time days="1000000" start="96" length="12" weeks="111" penalty="1"/></class>
</subpart><subpart id="2">
<class id="2" limit="1" parent="1"><room id="1"/><room id="2"/>
<time days="1000000" start="110" length="12" weeks="111"/>
<time days="0100000" start="96" length="12" weeks="111" penalty="3"/></class>
<class id="3" limit="2147483647" parent="1" room="false">
<time days="1000000" start="100" length="12" weeks="100"/></class>
</subpart></config></course>
</courses>
<distributions>
<distribution type="MaxDayLoad(20)" penalty="4"><class id="1"/><class id="2"/><class id="1"/></distribution>
<distribution type="SameAttendees" required="true"><class id="1"/><class id="2"/></distribution>
</distributions>
<students><student id="1"><course id="1"/></student><student id="2"><course id="1"/></student></students>
</problem>
"""
