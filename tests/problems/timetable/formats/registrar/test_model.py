"""The model that is built from a registrar's tables, judged by the tables themselves."""

import random
from dataclasses import replace

import pytest

import graphsched
from graphsched import InputError
from graphsched.problems.timetable.explanations.impossible import impossibilities
from graphsched.problems.timetable.formats.registrar.faculty import random_faculty
from graphsched.problems.timetable.formats.registrar.model import carried_over
from graphsched.problems.timetable.formats.registrar.template import write_tables
from tests.problems.timetable.registrar_cases import (
    FEASIBLE,
    RULES,
    TABLES,
    Judge,
    edited,
    random_tables,
    read,
    solve,
    write_folder,
)


def with_one_class_moved(timetable, rng):
    classes = list(timetable.classes)
    index, day = rng.randrange(len(classes)), rng.randrange(5)
    changes = {
        "days": "0" * day + "1" + "0" * (6 - day),
        "start": rng.choice([12 * rng.randint(8, 14), 3 * rng.randint(35, 55)]),
        "room": f"R{rng.randrange(3)}",
    }
    classes[index] = replace(classes[index], **dict(rng.sample(sorted(changes.items()), rng.randint(1, 3))))
    return replace(timetable, classes=tuple(classes))


def test_solutions_and_their_neighbours_are_judged_as_the_tables_alone_judge_them(tmp_path):
    """The neighbours show that the model is neither laxer nor stricter than the tables."""
    solved_rules, verdicts = set(), []
    for seed in range(4 * len(RULES)):
        tables, rng = random_tables(seed), random.Random(seed)
        term, _ = read(write_folder(tmp_path / str(seed), tables))
        result, judge = solve(term, seed=seed), Judge(tables)
        assert judge.cost(result.solution) == (result.objective if result.feasible else None), seed
        if not result.feasible:
            continue
        assert not impossibilities(term), seed
        solved_rules.add(judge.rows["rules"][0]["rule"])
        timetable = result.solution
        for _ in range(20):
            neighbour = with_one_class_moved(timetable, rng)
            report = graphsched.check("timetable", term, neighbour)
            assert judge.cost(neighbour) == (report.objective if report.feasible else None), (seed, report)
            verdicts.append(report.feasible)
            timetable = neighbour if report.feasible else timetable
    assert solved_rules >= RULES.keys() - {
        "DifferentWeeks"
    }  # It depends on the tables, not on the timetable.
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


def test_a_cost_worked_by_hand(tmp_path):
    """The hall is 70% empty twice, the labs 25% and Logic's room 50%."""
    report = graphsched.check("timetable", write_folder(tmp_path, TABLES), FEASIBLE)
    assert (report.violations, report.objective) == ((), 2 * 7 + 2 * 2 + 5)


def test_the_catalogue_and_the_ids(tmp_path):
    titles = ("classes", ",weeks\n", ",weeks,title\n"), ("classes", "10,,\n", "10,,,Formal logic\n")
    term, messages = read(
        write_folder(tmp_path, edited(*titles, ("term", "weeks", "tz,europe/prague\nweeks")))
    )
    catalogue = term.catalogue
    assert not messages
    assert [each.id for each in term.classes] == ["Stats-L/1", "Stats-L/2", "Stats-1", "Stats-2", "Logic"]
    assert (str(catalogue.first_day), catalogue.timezone) == ("2027-02-15", "Europe/Prague")
    assert (catalogue.titles[4], catalogue.lecturers[4]) == ("Formal logic", ("Ada", "Ben"))
    assert catalogue.cohorts == {"Year1": tuple(each.id for each in term.students[:29])}


def test_a_timetable_keeps_its_meaning_when_the_tables_are_edited(tmp_path):
    edits = [
        ("term", "9:00", "8:30\nstep_minutes,15"),
        ("term", "Mon-Fri", "Mon-Sat"),
        ("rooms", "Hall,", "New,50,,Main\nHall,"),
    ]
    header, *rows = TABLES["classes"].splitlines()
    tables = edited(*edits, classes="\n".join([header, *reversed(rows)]))
    report = graphsched.check("timetable", write_folder(tmp_path, tables), FEASIBLE)
    assert (report.violations, report.objective) == ((), 23)


@pytest.mark.parametrize(
    ("sizes", "limits"), [(("", ""), [15, 15]), ((10, ""), [10, 20]), ((20, ""), [20, 15])]
)
def test_a_class_without_a_size_takes_its_share_or_what_the_others_leave(tmp_path, sizes, limits):
    edits = [
        ("classes", f"Lab,,{name},", f"Lab,,{name},{size}")
        for name, size in zip(("Ben", "Ada"), sizes, strict=True)
    ]
    term, _ = read(write_folder(tmp_path, edited(*edits)))
    assert [each.limit for each in term.classes[2:4]] == limits
    assert solve(term).feasible


@pytest.mark.parametrize(
    ("rooms", "absences", "place"),
    [
        ("A,10", "A,Mon-Thu,avoid", ("0000100", "A")),
        ("A,10\nB,30", "Ada,Tue-Fri,never\nA,Mon,avoid", ("1000000", "B")),
        ("A,10\nB,30", "B,Mon-Fri,never\nA,Tue-Fri,avoid", ("1000000", "A")),
    ],
)
def test_a_room_is_spared_when_it_should_be_avoided(tmp_path, rooms, absences, place):
    tables = {
        "term": TABLES["term"],
        "rooms": f"room,capacity\n{rooms}",
        "classes": "class,course,minutes,lecturer,size\nX,X,60,Ada,10",
        "unavailable": f"who,day,strength\n{absences}",
    }
    (placed,) = solve(write_folder(tmp_path, tables)).solution.classes
    assert (placed.days, placed.room) == place


def test_without_enrolments_a_lecture_still_avoids_its_own_labs(tmp_path):
    term, _ = read(write_folder(tmp_path, edited(enrolments=None)))
    classes = [replace(each, students=()) for each in FEASIBLE.classes]
    assert graphsched.check("timetable", term, replace(FEASIBLE, classes=tuple(classes))).objective == 5
    classes[2] = replace(
        classes[2], days="1000000"
    )  # Stats-1 meets with the lecture, when Ben would rather not.
    assert (
        graphsched.check("timetable", term, replace(FEASIBLE, classes=tuple(classes))).objective
        == 5 + 30 + 20
    )


def test_a_class_of_the_first_week_alone_meets_on_or_after_the_first_day(tmp_path):
    term, _ = read(write_folder(tmp_path, edited(("term", "02-15", "02-18"), ("classes", "1-6;8", "1"))))
    assert {time.days for time in term.classes[2].times} == {0b01000, 0b10000}


def test_a_first_day_on_the_weekend_starts_the_term_on_monday(tmp_path):
    term, _ = read(write_folder(tmp_path, edited(("term", "02-15", "02-14"))))
    assert str(term.catalogue.first_day) == "2027-02-15"


def test_alternatives_that_differ_in_per_week_are_solved_but_not_exported(tmp_path):
    term, _ = read(write_folder(tmp_path / "term", edited(("classes", "120,Lab,,Ben", "60,Lab,2,Ben"))))
    result = solve(term)
    students = {each.id: set(each.students) for each in result.solution.classes}
    assert result.feasible
    assert students["Stats-1/1"] == students["Stats-1/2"] == students["Stats-L/1"] - students["Stats-2"]
    with pytest.raises(InputError, match="the course Stats has several parts, and alternatives that differ"):
        graphsched.export("timetable", term, tmp_path / "term.xml")


def test_a_generated_faculty_is_seeded_and_can_be_timetabled(tmp_path):
    assert (
        random_faculty(60, 400, seed=1) == random_faculty(60, 400, seed=1) != random_faculty(60, 400, seed=2)
    )
    write_tables(random_faculty(60, 400, seed=1), tmp_path)
    term, messages = read(tmp_path)
    assert (len(term.tables.classes), len(term.students), messages) == (60, 400, [])
    assert solve(term).feasible


def test_an_old_timetable_takes_the_weeks_and_the_ids_that_edited_tables_dictate(tmp_path):
    edits = [
        ("term", "weeks,8", "weeks,9"),
        ("classes", "Lecture,2", "Lecture,1"),
        ("classes", "50,,", "50,,2"),
    ]
    term, _ = read(write_folder(tmp_path, edited(*edits, rules=None)))
    report = graphsched.check("timetable", term, carried_over(FEASIBLE, term))
    unplaced, deleted, *_ = report.violations
    assert report.metrics["unassigned"] == 1
    assert unplaced.startswith("class Logic/2 is unplaced")
    assert deleted.startswith("class Stats-L/2 is not in the table classes")
