"""The local search, as users run it."""

import itertools
import json
import signal
from dataclasses import replace

import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.problems.timetable.instance import RULES
from graphsched.problems.timetable.mdp.build_arrays import arrays_of
from graphsched.problems.timetable.solvers import search
from tests.problems.timetable.cases import SMALL, tangle
from tests.problems.timetable.solving import (
    NO_PLACEMENT,
    all_placements,
    breaks_no_rule,
    check_placements,
    generated_terms,
    solve,
    standing,
)
from tests.running import run


@pytest.mark.parametrize("seed", range(6))
def test_search_finds_the_optimum_that_brute_force_does(seed):
    term = replace(tangle(seed, list(RULES)[3 * seed], classes=4, options=3), ignore_students=True)
    choices = [[NO_PLACEMENT, *all_placements(class_info)] for class_info in arrays_of(term).classes]
    reports = (check_placements(term, placements) for placements in itertools.product(*choices))
    optimum = min(report.standing for report in reports if breaks_no_rule(report))
    assert standing(solve(term, start="random", iterations=20_000)) == optimum


def test_search_completes_every_planted_term():
    for term in generated_terms():
        assert solve(term, iterations=20_000).feasible


def test_search_completes_a_real_term_with_its_students(all_data):
    result = solve(all_data / "timetable/instances/pu-cs-fal07.xml.gz", iterations=20_000)
    assert result.feasible
    assert sum(len(each.students) for each in result.solution.classes) > 2002  # It has 2,002 students.


def test_two_workers_improve_a_timetable_and_break_no_rule():
    first = solve(method="random")
    result = solve(initial=first.solution, workers=2, iterations=20_000)
    assert standing(result) < standing(first)
    assert len(result.violations) == result.metrics["unassigned"]


@pytest.mark.parametrize("workers", [1, 2])
def test_the_seed_and_the_iterations_fix_the_timetable(workers):
    first, again, other = (
        solve(start="greedy", seed=seed, workers=workers, iterations=5000) for seed in (1, 1, 2)
    )
    assert first.solution == again.solution != other.solution


@pytest.mark.parametrize(("classes", "seconds"), [(4, 2), (48, 3.456), (100, 15), (200, 60), (400, 60)])
def test_a_small_term_gets_a_shorter_default_time(classes, seconds):
    assert search.default_time_limit_s(tangle(0, "SameRoom", classes), 60) == pytest.approx(seconds)


def test_search_continues_from_a_timetable_and_keeps_pinned_classes():
    first = solve(method="random")
    pinned = first.solution.classes[::3]
    result = solve(initial=first.solution, pin=[each.id for each in pinned], iterations=20_000)
    without_students = {replace(each, students=()) for each in result.solution.classes}
    assert all(replace(each, students=()) in without_students for each in pinned)
    assert standing(result) < standing(first)
    assert solve(initial=result.solution, time_limit=0).solution == result.solution

    elsewhere = solve(method="greedy")
    report = graphsched.check("timetable", generated_terms()[0], elsewhere, initial=first.solution, pin="all")
    assert any("is pinned elsewhere" in violation for violation in report.violations)


def test_a_broken_initial_timetable_is_mended_and_a_bad_pin_refused(write):
    path = write("small.xml", SMALL)
    good = solve(path, iterations=2000).solution
    crowded = replace(good.classes[1], days="1000000", start=110, room="2", students=("1", "2"))
    broken = replace(good, classes=(good.classes[0], crowded, good.classes[2]))
    with pytest.warns(InputWarning, match="break SameAttendees"):
        assert solve(path, initial=broken, iterations=2000).feasible
    with pytest.raises(InputError, match="unknown class '9'"):
        solve(path, initial=good, pin="1,9")
    with pytest.raises(InputError, match="give that too"):
        solve(path, pin="1")
    with pytest.raises(InputError, match="another instance"):
        solve(initial=good)


def test_an_impossible_term_gives_the_best_partial_timetable_and_what_blocks_the_rest(
    write, tmp_path, capsys
):
    rule = '<distribution type="NotOverlap" required="true"><class id="1"/><class id="3"/></distribution>\n'
    path = write("a.xml", SMALL.replace("</distributions>", rule + "</distributions>"))
    out = tmp_path / "out.xml"
    assert run("solve", "timetable", path, "--iterations", 2000, "--out", out, "--json") == 1
    answer = json.loads(capsys.readouterr().out)
    (violation,) = answer["violations"]
    assert violation.startswith(
        "class 1 is unplaced: of its 1 options, NotOverlap (line 24) blocks 1 (class 3)"
    )
    assert graphsched.check("timetable", path, out).metrics == answer["metrics"]


def test_a_course_without_enough_seats_is_reported(write):
    result = solve(write("a.xml", SMALL.replace('id="1" limit="2"', 'id="1" limit="1"')), iterations=2000)
    (violation,) = result.violations
    assert violation.startswith("student 2, course 1:")


def test_ctrl_c_writes_the_best_timetable_so_far(tmp_path, monkeypatch, capsys):
    real_anneal = search.anneal

    def anneal_and_interrupt(*arguments):
        real_anneal(*arguments)
        if arguments[5]:  # The call that only compiles the kernel has 0 steps.
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(search, "anneal", anneal_and_interrupt)
    handler = signal.getsignal(signal.SIGINT)
    out, plot = tmp_path / "a.csv", tmp_path / "a.png"
    assert run("solve", "timetable", "--time-limit", 3600, "--out", out, "--plot", plot) == 0
    assert "best timetable so far" in capsys.readouterr().err
    assert graphsched.check("timetable", None, out).feasible
    assert signal.getsignal(signal.SIGINT) is handler
