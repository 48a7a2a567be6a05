"""How little `--minimal-change` moves when the busiest room of a real term closes.

Each term starts from a published timetable. The room that holds the most of its classes becomes unavailable
for the whole term. A class that may use no other room cannot be placed, and counts as moved.
"""

import argparse
from collections import Counter
from dataclasses import replace
from typing import Any

from common import data_folder, print_markdown

import graphsched
from graphsched.core import get_problem
from graphsched.problems.timetable.instance import Time

PUBLISHED = {
    "yach-fal17": "cpsolver",
    "lums-spr18": "mip1",
    "muni-fsps-spr17": "cpsolver",
    "muni-fi-spr16": "cpsolver",
    "tg-spr18": "mip11",
    "mary-spr17": "mip1",
    "pu-d5-spr17": "mip1",
}
"""The source of each term's timetable, as in the name of its file."""
COLUMNS = ("Term", "Classes", "In the room", "With no other room", "Unplaced", "Moved", "At least", "Proven")


def closed_room_row(name: str, limits: dict[str, Any]) -> list[object]:
    folder = data_folder("timetable")
    old = get_problem("timetable").read_solution(folder / f"solutions/{name}.{PUBLISHED[name]}.xml.gz")
    lists_students = any(each.students for each in old.classes)
    term = graphsched.read(
        "timetable", folder / f"instances/{name}.xml.gz", ignore_students=not lists_students
    )
    ((room_id, class_count),) = Counter(each.room for each in old.classes if each.room).most_common(1)
    closed = [room.id for room in term.rooms].index(room_id)
    always = Time(days=2**term.days - 1, start=0, length=term.slots, weeks=2**term.weeks - 1)
    rooms = list(term.rooms)
    rooms[closed] = rooms[closed]._replace(unavailable=(always,))

    changed = replace(term, rooms=tuple(rooms))
    result = graphsched.solve("timetable", changed, initial=old, minimal_change=True, **limits)
    metrics = result.metrics
    assert len(result.violations) == metrics["unassigned"] and not metrics["students_moved"]
    return [
        name,
        len(term.classes),
        class_count,
        sum(list(class_.rooms) == [closed] for class_ in term.classes),
        metrics["unassigned"],
        metrics["moved"],
        metrics["moved_at_least"],
        "yes" if metrics["moved_proven"] else "no",
        f"{graphsched.check('timetable', term, old).objective:,}",
        f"{result.objective:,}",
        f"{result.seconds:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--time-limit", type=float, help="seconds for each term; the default is 60")
    parser.add_argument("--iterations", type=int, help="bound each search by work instead")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=PUBLISHED, default=list(PUBLISHED), help="term names")
    limits = vars(parser.parse_args())
    names = limits.pop("only")
    header = [*COLUMNS, "Cost before", "Cost after", "Seconds"]
    print_markdown(header, (closed_room_row(name, limits) for name in names))


if __name__ == "__main__":
    main()
