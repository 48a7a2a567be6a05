"""Small terms with old timetables, which the tests of `--minimal-change` share."""

import random

import graphsched
from graphsched.problems.timetable import Assignment, Timetable
from graphsched.problems.timetable.instance import Class, Course, Room, Term, Time, Weights, mask_text


def hour(start, day=0, hours=1):
    """Return a time in the one week of `term_of`."""
    return Time(1 << day, 12 * start, 12 * hours, 1)


def term_of(options, room_count=2, rules=(), **fields):
    """Return a term of the rooms r0, r1, ... in which each class is a course of its own.

    `options` has each class's times and rooms by its id, as lists or with their penalties.
    """

    def penalties(choices):
        return choices if isinstance(choices, dict) else dict.fromkeys(choices, 0)

    classes = tuple(
        Class(name, index, 99, None, penalties(times), penalties(rooms))
        for index, (name, (times, rooms)) in enumerate(options.items())
    )
    defaults = {
        "rooms": tuple(Room(f"r{index}", 99, ()) for index in range(room_count)),
        "travel": {},
        "classes": classes,
        "courses": tuple(Course(f"k{index}", (((index,),),)) for index in range(len(classes))),
        "distributions": tuple(rules),
        "students": (),
    }
    return Term("small", 7, 1, 288, Weights(1, 1, 1, 1), **defaults | fields)


def timetable_of(term, meetings, students=None):
    """Return a timetable from a (time, room index) and the students' ids, each by class index."""
    return Timetable(
        term.name,
        tuple(
            Assignment(
                term.classes[index].id,
                mask_text(time.days, term.days),
                time.start,
                mask_text(time.weeks, term.weeks),
                None if room is None else term.rooms[room].id,
                tuple((students or {}).get(index, ())),
            )
            for index, (time, room) in meetings.items()
        ),
    )


def with_room_closed(term, room):
    """Return the term's rooms, of which one is never available."""
    always = Time(2**term.days - 1, 0, term.slots, 2**term.weeks - 1)
    return tuple(each._replace(unavailable=(always,)) if each.id == room else each for each in term.rooms)


def crowded(seed, class_count, room_count, hour_count):
    """Return a term whose classes have few options each, and meetings that fill its rooms at random."""
    rng = random.Random(seed)
    places = rng.sample(
        [(start, room) for start in range(hour_count) for room in range(room_count)], class_count
    )
    options = {
        f"c{index}": (
            {hour(8 + each): rng.randint(0, 3) for each in sorted({start, rng.randrange(hour_count)})},
            {each: rng.randint(0, 3) for each in sorted({room, *rng.sample(range(room_count), 2)})},
        )
        for index, (start, room) in enumerate(places)
    }
    meetings = {index: (hour(8 + start), room) for index, (start, room) in enumerate(places)}
    return term_of(options, room_count), meetings


def repaired(term, old, iterations=10**7, **options):
    """Solve with `--minimal-change`, under a limit that a small term never reaches."""
    return graphsched.solve(
        "timetable", term, initial=old, minimal_change=True, iterations=iterations, **options
    )


def places(timetable):
    """Return the days, start, weeks and room of each placed class, by its id."""
    return {each.id: (each.days, each.start, each.weeks, each.room) for each in timetable.classes}


def moved_ids(old, new):
    """Return the ids of the classes of an old timetable that are elsewhere or nowhere in a new one."""
    new_places = places(new)
    return {name for name, place in places(old).items() if new_places.get(name) != place}
