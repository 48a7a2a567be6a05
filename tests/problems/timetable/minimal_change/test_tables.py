"""`--minimal-change` on a registrar's tables: the template is solved, written as CSV, edited and repaired."""

import csv
import itertools

import pytest

import graphsched
from graphsched.problems.timetable import Timetable
from graphsched.problems.timetable.formats.registrar.template import TEMPLATE, write_tables
from tests.problems.timetable.minimal_change.changed_terms import repaired

_FOLDER_NUMBERS = itertools.count()


def read_rows(path):
    return {row["class"]: row for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())}


@pytest.fixture(scope="module")
def old_path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    write_tables(TEMPLATE, folder / "term")
    result = repaired(folder / "term", Timetable("", ()), iterations=600)
    assert result.feasible and result.metrics["moved"] == 0
    result.save(folder / "old.csv")
    return folder / "old.csv"


def after_edit(old_path, pin=None, **sheets):
    """Return the metrics under edited tables, and the classes that the CSV files have in other places."""
    folder = old_path.with_name(f"term-{next(_FOLDER_NUMBERS)}")
    write_tables({**TEMPLATE, **sheets}, folder)
    result = repaired(folder, old_path, iterations=1000, pin=pin)
    result.save(new_path := folder.with_suffix(".csv"))
    assert graphsched.check("timetable", folder, new_path).feasible
    old, new = read_rows(old_path), read_rows(new_path)
    place = ("room", "weekdays", "from")
    moved = {
        name for name in old.keys() & new.keys() if any(old[name][key] != new[name][key] for key in place)
    }
    assert len(moved) == result.metrics["moved"] and result.metrics["moved_proven"]
    return result.metrics, moved


def with_cells(table, name, **cells):
    """Return a table of the template, with new cells in the rows that begin with a name."""
    header = TEMPLATE[table][0]
    return [
        tuple(
            cells.get(column, cell) if row[0] == name else cell
            for column, cell in zip(header, row, strict=True)
        )
        for row in TEMPLATE[table]
    ]


def test_a_room_is_closed_deleted_or_made_smaller(old_path):
    old = read_rows(old_path)
    room = old["Calc-T1"]["room"]
    edits = {
        "(unavailable, row 7)": {
            "unavailable": [*TEMPLATE["unavailable"], (room, "Mon-Fri", None, None, None)]
        },
        "is not in the term": {"rooms": [row for row in TEMPLATE["rooms"] if row[0] != room]},
        "is too small, with 5 seats": {"rooms": with_cells("rooms", room, capacity=5)},
    }
    for reason, sheets in edits.items():
        metrics, moved = after_edit(old_path, **sheets)
        assert moved == {name for name, row in old.items() if row["room"] == room}
        assert all(reason in row["why"] for row in metrics["changes"]) and not metrics["students_moved"]


def test_a_lecturer_loses_a_day_while_a_class_is_pinned_by_its_name(old_path):
    old = read_rows(old_path)
    day = old["Stats-Lab3"]["weekdays"]
    absences = [*TEMPLATE["unavailable"], ("Chen Wei", day, None, None, None)]
    metrics, moved = after_edit(old_path, unavailable=absences, pin="Stats-L")
    assert moved == {name for name in ("Stats-Lab3", "Calc-T2") if old[name]["weekdays"] == day}
    assert "its lecturer Chen Wei is unavailable then" in metrics["changes"][0]["why"]


def test_one_more_week_and_one_more_meeting_move_nothing(old_path):
    sheets = {
        "term": with_cells("term", "weeks", value=13),
        "classes": with_cells("classes", "Ethics", per_week=2),
    }
    metrics, _ = after_edit(old_path, **sheets)
    assert [(row["class"], row["change"]) for row in metrics["changes"]] == [("Ethics/2", "placed")]
    assert metrics["students_moved"] == 0


def test_a_smaller_lab_loses_only_the_students_above_its_size(old_path):
    size = len(read_rows(old_path)["Stats-Lab1"]["students"].split())
    metrics, moved = after_edit(old_path, classes=with_cells("classes", "Stats-Lab1", size=size - 3))
    assert (moved, metrics["students_moved"], metrics["students_proven"]) == (set(), 3, True)
