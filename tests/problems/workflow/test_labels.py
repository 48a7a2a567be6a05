"""The hosts and clock times of a CSV schedule."""

import json
import warnings
from dataclasses import replace
from datetime import datetime

import pytest

import graphsched
from graphsched.core import get_problem
from graphsched.problems.workflow import Placement, Schedule
from tests.problems.workflow.cases import make_instance

UNDATED = make_instance([90.5], vms=[(1, 1.0)], curves=[100, 100])
DATED = replace(
    UNDATED, cluster=replace(UNDATED.cluster, start=datetime.fromisoformat("2026-03-02T00:30+01:00"))
)
SCHEDULE = Schedule((Placement("t0", "v0", 3600.0, 3690.5),))
START, END = "2026-03-02T00:30:00.000Z", "2026-03-02T00:31:30.500Z"
HEADER = "id,vm,start,end,energy_j,carbon_g,host"
TEXT = f"{HEADER},start_time,end_time\nt0,v0,3600.0,3690.5,,,h1,{START},{END}\n"


def saved(instance, path):
    problem = get_problem("workflow")
    problem.write_solution(problem.for_output(instance, SCHEDULE), path)
    assert problem.read_solution(path) == SCHEDULE
    return path.read_text()


def warnings_of_check(instance, path):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", graphsched.InputWarning)
        assert graphsched.check("workflow", instance, path).feasible
    return [str(each.message) for each in said if each.category is graphsched.InputWarning]


def test_only_a_csv_file_has_them(tmp_path):
    assert saved(DATED, tmp_path / "a.csv") == TEXT
    assert saved(UNDATED, tmp_path / "b.csv") == f"{HEADER}\nt0,v0,3600.0,3690.5,,,h1\n"
    assert list(json.loads(saved(DATED, tmp_path / "c.json"))["tasks"][0]) == list(Placement._fields)


@pytest.mark.parametrize(
    "end", [END, "02/03/2026 00:31", "3/2/2026 0:31:31", "2026-03-02 01:31:30+01:00", ""]
)
def test_a_time_that_is_only_respelt_gives_no_warning(write, end):
    assert warnings_of_check(DATED, write("s.csv", TEXT.replace(END, end))) == []


@pytest.mark.parametrize(
    ("old", "new"), [(START, "2026-03-02T00:30:02Z"), (END, "2026-03-02 00:32"), (END, "noon"), ("h1", "h0")]
)
def test_an_edit_is_named(write, old, new):
    (said,) = warnings_of_check(DATED, write("s.csv", TEXT.replace(old, new)))
    assert "task 't0'" in said
    assert f"'{new}'" in said


def test_clock_times_need_a_start(write):
    (said,) = warnings_of_check(UNDATED, write("s.csv", TEXT))
    assert "the cluster has no start" in said
