"""What is plainly impossible in a registrar's tables is said when they are read, and explains the result."""

import pytest

from graphsched.problems.timetable.obstacles import unplaced_reasons
from tests.problems.timetable.registrar_cases import edited, read, solve, write_folder

ADA_AWAY = "who,day\nHall,Sat\nBen,Sun\nAda,Mon\nAda,Wed\nAda,Fri\n"
CASES = {
    "Stats-L meets 3 times on different days, but its lecturer is free on 2 (unavailable, rows 4 to 6):"
    " only Tue and Thu would suit Ada": edited(("classes", "Lecture,2", "Lecture,3"), unavailable=ADA_AWAY),
    "Stats-L meets 6 times on different days (classes, row 2), but the week has 5 (term, row 4)": edited(
        ("classes", "Lecture,2", "Lecture,6")
    ),
    "Stats-L meets 2 times on different days, but a room that suits it (Hall) is"
    " open at one of its times on 1 (unavailable, rows 2 and 3)": edited(
        ("unavailable", "Wed,9:00,11:00", "Mon-Wed,,")
    ),
    "Logic needs a day with 50 free minutes, but its lecturers are free on none (unavailable, rows 2 and 4):"
    " no day would suit Ada and Ben": edited(("unavailable", "Mon,,,avoid", "Mon-Thu,,,")),
    "Logic lasts 300 minutes (classes, row 5), but the day has only 240 (term, rows 5 and 6)": edited(
        ("classes", ",50,", ",300,")
    ),
    "Logic needs 101 seats (classes, row 5), but no room is large enough: the largest, Hall, has 100"
    " (rooms, row 2)": edited(("classes", "Ben,10", "Ben,101")),
    "Stats-L needs 30 seats for its share of the enrolment (classes, row 2), but no"
    " room with projector is large enough: the largest, Hall, has 29 (rooms, row 2)": edited(
        ("rooms", "100", "29")
    ),
    "Logic needs piano (classes, row 5), but no room has that": edited(("classes", "10,", "10,piano")),
    "Logic needs projector and computers (classes, row 5), but no room has all of them": edited(
        ("classes", "10,", "10,projector;computers")
    ),
    "Stats-L meets on 2 day(s) (classes, row 2), more than MaxDays(1) allows (rules, row 2)": edited(
        ("rules", "SameStart", "MaxDays(1)")
    ),
    "Ada teaches 5 hours a week, in whole steps of 60 minutes (classes, rows 2, 4 and 5), but has only 4 free"
    " hours for Stats-L, Stats-2 and Logic (unavailable, rows 2 and 3)": edited(
        unavailable="who,day,from,to\nAda,Wed-Fri,,\nAda,Mon-Tue,11:00,\n"
    ),
    "Stats-1 and Stats-2 need 4 hours in week 1 (classes, rows 3 and 4), but the rooms that suit them, Lab"
    " (rooms, row 4), have only 3 free hours (unavailable, rows 2 and 3)": edited(
        unavailable="who,day,from,to\nLab,Tue-Fri,,\nLab,Mon,12:00,\n"
    ),
}


@pytest.mark.parametrize(("text", "tables"), CASES.items(), ids=range(len(CASES)))
def test_it_is_said_on_reading_and_is_the_reason_of_the_one_unplaced_class(text, tables, tmp_path):
    term, messages = read(write_folder(tmp_path, tables))
    assert messages == [f"{tmp_path}: impossible: {text}"]
    result = solve(term)
    reasons = unplaced_reasons(term, result.solution)
    assert set(reasons.values()) == {text}
    assert result.violations == tuple(f"class {name} is unplaced: {text}" for name in reasons)


def test_too_few_seats_are_one_violation_and_every_class_is_still_placed(tmp_path):
    term, messages = read(
        write_folder(
            tmp_path, edited(("classes", "Ben,,", "Ben,14,"), ("classes", "Lab,,Ada,", "Lab,,Ada,14"))
        )
    )
    text = (
        "Stats has 30 students, but too few seats: the sizes of Stats-1 and Stats-2 add up to 28"
        " (classes, rows 3 and 4)"
    )
    assert messages == [f"{tmp_path}: impossible: {text}"]
    (violation,) = solve(term).violations
    assert violation.startswith(f"{text}; students ")


def test_classes_of_different_weeks_may_share_the_same_hours(tmp_path):
    edits = ("classes", "1-6;8", "odd"), ("classes", "computers,\n", "computers,even\n")
    tables = edited(*edits, unavailable="who,day,from,to\nLab,Tue-Fri,,\nLab,Mon,11:00,\n")
    term, messages = read(write_folder(tmp_path, tables))
    assert not messages
    assert solve(term).feasible
