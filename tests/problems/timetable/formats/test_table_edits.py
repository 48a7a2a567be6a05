"""What counts when a person has edited a timetable's table, or typed one."""

import csv
import logging
from dataclasses import replace
from datetime import time, timedelta

import openpyxl
import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.problems.timetable import Assignment, Timetable
from graphsched.problems.timetable.formats.solutions import fit_to_term
from graphsched.problems.timetable.instance import Time, mask_text
from tests.problems.timetable.cases import SMALL, four_classes
from tests.problems.timetable.formats.dated import PROBLEM, TERM, TIMETABLE, save

pytestmark = pytest.mark.filterwarnings("error::graphsched.InputWarning")

MASKS = ("days", "start", "weeks")
NEW_COLUMNS = ("written", "week_numbers", "title", "lecturer")
"""Those that the first release did not write."""


@pytest.fixture
def edit(tmp_path, caplog):
    """Change cells of Stats-A, which meets on Tue 14:00-15:30 in weeks 2 and 4, and delete columns."""
    caplog.set_level(logging.INFO, "graphsched")

    def edit(cells, without=()):
        rows = list(csv.DictReader(save(tmp_path / "a.csv").read_text().splitlines()))
        rows[1].update(cells)
        with (tmp_path / "a.csv").open("w", newline="") as file:
            writer = csv.DictWriter(
                file, [name for name in rows[0] if name not in without], extrasaction="ignore"
            )
            writer.writeheader()
            writer.writerows(rows)
        return tmp_path / "a.csv"

    return edit


def fitted(path, term=TERM):
    faults = []
    return fit_to_term(PROBLEM.read_solution(path), term, faults), faults


def with_second(**changes):
    first, second, *others = TIMETABLE.classes
    return replace(TIMETABLE, classes=(first, replace(second, **changes), *others))


def with_options(*times):
    first, second, *others = TERM.classes
    return replace(TERM, classes=(first, second._replace(times=dict.fromkeys(times, 0)), *others))


@pytest.mark.parametrize("without", [(), MASKS, NEW_COLUMNS, (*MASKS, *NEW_COLUMNS)])
def test_an_unedited_table_reads_the_same_in_silence(edit, caplog, without):
    assert fitted(edit({}, without)) == (TIMETABLE, [])
    assert not caplog.messages


@pytest.mark.parametrize("without", [(), NEW_COLUMNS, MASKS])
@pytest.mark.parametrize(
    ("cells", "changes"),
    [
        ({"weekdays": "Thursday"}, {"days": "0001000"}),
        ({"from": "9:00", "to": "10:30"}, {"start": 108}),
        ({"from": "9:00"}, {"start": 108}),
        ({"weekdays": "sun", "from": "3 AM"}, {"days": "0000001", "start": 36}),
    ],
)
def test_an_edit_in_words_counts_with_a_note(edit, caplog, cells, changes, without):
    assert fitted(edit(cells, without)) == (with_second(**changes), [])
    if without != MASKS:
        (message,) = caplog.messages
        assert "line 3: the edit of" in message and f"'{next(iter(cells))}'" in message


@pytest.mark.parametrize(
    ("cells", "changes"),
    [
        ({"days": "b0001000"}, {"days": "0001000"}),
        ({"start": "108"}, {"start": 108}),
        ({"weeks": "b0100"}, {"weeks": "0100"}),
        ({"week_numbers": "odd"}, {"weeks": "1010"}),
        ({"week_numbers": "2"}, {"weeks": "0100"}),
        ({"days": "b0001000", "from": "11:00"}, {"days": "0001000", "start": 132}),
        ({"days": "b0001000", "weekdays": "Mon"}, {"days": "1000000"}),
    ],
)
def test_of_a_column_and_its_twin_the_edited_one_counts(edit, caplog, cells, changes):
    assert fitted(edit(cells)) == (with_second(**changes), [])
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("without", [(), NEW_COLUMNS, MASKS])
@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"to": "16:00"}, "lasts 90 minutes, so from 14:00 it ends at 15:30, not at 16:00"),
        ({"from": "9:00", "to": "10:00"}, "lasts 90 minutes, so from 09:00 it ends at 10:30, not at 10:00"),
        ({"from": "9:02"}, "cannot start at 09:02, since the term's times are 5 minutes apart"),
    ],
)
def test_an_edit_that_the_term_cannot_follow_is_a_violation(edit, cells, cause, without):
    path = edit(cells, without)
    assert f"line 3: class Stats-A {cause}" in graphsched.check("timetable", TERM, path).violations[-1]
    with pytest.warns(InputWarning, match=cause):
        graphsched.read("timetable", TERM, initial=path)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"weekdays": "Tusday"}, "'weekdays': unknown day 'tusday'; did you mean 'Tuesday'"),
        ({"weekdays": "T"}, "'weekdays': unknown day 't'"),
        ({"from": "noonish"}, "'from': 'noonish' is not a time"),
        ({"week_numbers": "04-Feb"}, "'week_numbers': '04-Feb' is a date"),
        ({"days": "Thu"}, "'days': 'Thu' is not a whole mask"),
        ({"from": "", "start": ""}, "'from': is empty"),
    ],
)
def test_a_bad_cell_is_named(edit, cells, message):
    with pytest.raises(InputError, match=f"line 3, column {message}"):
        PROBLEM.read_solution(edit(cells))


def test_a_row_without_a_time_is_unplaced_and_a_lecturer_does_not_count(edit, caplog):
    timetable, _ = fitted(edit(dict.fromkeys(["weekdays", "from", *MASKS], "")))
    assert [each.id for each in timetable.classes] == ["Stats-L", "Stats-B", "=Poems"]
    assert fitted(edit({"lecturer": "Jones"})) == (TIMETABLE, [])
    assert "the term gives class Stats-A to Okafor" in caplog.text


def test_a_moved_class_gets_the_weeks_of_its_new_time(edit):
    term = with_options(Time(0b10, 168, 18, 0b1010), Time(0b1000, 168, 18, 0b1011))
    for without in ((), NEW_COLUMNS, MASKS):
        assert fitted(edit({"weekdays": "Thu"}, without), term)[0] == with_second(
            days="0001000", weeks="1101"
        )


def test_weeks_that_the_term_does_not_settle_are_asked_for(edit):
    term = with_options(Time(0b10, 168, 18, 0b1010), Time(0b10, 168, 18, 0b0101))
    with pytest.raises(InputError, match="'week_numbers' with 'weeks 2 4' or 'weeks 1 3'"):
        fitted(edit({}, (*MASKS, *NEW_COLUMNS)), term)


def test_a_change_of_the_term_is_no_edit(edit):
    assert fitted(edit({}), with_options(Time(0b10, 168, 24, 0b1010))) == (TIMETABLE, [])


@pytest.mark.parametrize("value", [time(9), timedelta(hours=9), 0.375, 9, "9:00"])
def test_a_time_cell_counts(tmp_path, value):
    book = openpyxl.load_workbook(save(tmp_path / "a.xlsx"))
    cell = next(column[2] for column in book.active.columns if column[0].value == "from")
    cell.number_format = "General"
    cell.value = value
    book.save(tmp_path / "a.xlsx")
    assert fitted(tmp_path / "a.xlsx") == (with_second(start=108), [])


@pytest.mark.parametrize("header", ["class;room;weekdays;from;week numbers", "Class;Room;Days;Start;Weeks"])
def test_a_typed_table_of_an_itc_term_is_judged(write, header):
    term = write("term.xml", SMALL)
    path = write("a.csv", f"{header}\n1;1;Monday;8:00;1-3\n2;1;Tue;8:00;1-3\n3;;Mon;8:20;1\n")
    report = graphsched.check("timetable", term, path, ignore_students=True)
    assert (report.feasible, report.metrics["time"], report.metrics["room"]) == (True, 4, 4)
    with pytest.warns(InputWarning, match="has no column 'students'"):
        assert not graphsched.check("timetable", term, path).feasible


def test_slots_of_an_hour_and_students_without_a_choice(write):
    path = write("a.csv", "class,room,day,from\nA,r0,Mon,4:00\nB,r0,Mon,0:00\nC,r1,Mon,8:00\nD,,Mon,8:00\n")
    report = graphsched.check("timetable", four_classes(), path)
    assert (report.feasible, report.metrics["time"], report.metrics["student"]) == (True, 7, 1)


def test_a_program_s_change_outlasts_the_table(edit):
    read = PROBLEM.read_solution(edit({}, MASKS))
    changed = replace(read, classes=with_second(start=132).classes[1:2])
    assert fit_to_term(changed, TERM).classes[0].start == 132


def test_weeks_outside_the_term_are_refused(edit):
    with pytest.raises(InputError, match="line 3: '2-5' is outside the term"):
        fitted(edit({"week_numbers": "2-5"}))


def test_times_that_only_the_competition_has_read_back(tmp_path, caplog):
    """A week of nine days, slots that are no whole minutes, and ends before and after the day."""
    caplog.set_level(logging.INFO, "graphsched")
    times = (Time(0b100000001, 0, -2, 1), Time(0b10, 6, 3, 1), Time(0b10, 5, 2, 1), Time(0b1, 3, 1, 1))
    term = four_classes()
    classes = tuple(each._replace(times={time: 0}) for each, time in zip(term.classes, times, strict=True))
    term = replace(term, days=9, slots=7, classes=classes, students=())
    rows = (Assignment(each.id, mask_text(t.days, 9), t.start, "1") for each, t in zip(classes, times, strict=True))
    timetable = Timetable("", tuple(rows))
    assert fitted(save(tmp_path / "a.csv", timetable, term), term) == (timetable, [])
    assert not caplog.messages
