"""Planning the rest of a running workflow."""

import json
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

import graphsched
from graphsched import InputError
from graphsched.problems.workflow import Progress
from graphsched.problems.workflow.execution.remainder import Remainder
from graphsched.problems.workflow.mdp.objective import objective_of
from tests.problems.workflow.cases import METHODS, make_instance
from tests.problems.workflow.execution.running import progress_at, run_by_events, whole_instance
from tests.running import run

HEADER = "id,vm,start,end\n"


def running_instance(seed, **goal):
    rng, instance = np.random.default_rng(seed), whole_instance(seed, **goal)
    plan = graphsched.solve("workflow", instance, method="random").solution
    rows = run_by_events(instance, plan, rng.uniform(0.3, 2, len(plan.tasks)))
    now_s = rng.uniform(0, 1.1) * max(end_s for *_, end_s in rows)
    return replace(instance, progress=progress_at(instance, rows, now_s))


@pytest.mark.filterwarnings("error::graphsched.InputWarning")
@pytest.mark.parametrize("seed", range(24))
def test_every_method_keeps_what_has_started_and_stays_above_the_bound(seed, model):
    instance = running_instance(seed, deadline=3e6 if seed % 3 == 0 else None)
    comparison = graphsched.compare("workflow", instance, methods=METHODS, model=model, iterations=200)
    for result in comparison.results.values():
        assert result.violations == ()
        assert comparison.bound <= result.objective + 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_a_gram_is_worth_as_many_seconds_in_the_rest_as_in_the_whole(seed):
    instance = graphsched.generate("workflow", "30x4", seed=seed)[0]
    rows = [row[1:4] for row in graphsched.solve("workflow", instance, method="heft").solution.tasks]
    progress = progress_at(instance, rows, np.median([row[1] for row in rows]))
    whole, rest = objective_of(instance), objective_of(Remainder(instance, progress).as_instance(None))
    assert rest.cost_per_s / rest.cost_per_footprint == pytest.approx(
        whole.cost_per_s / whole.cost_per_footprint
    )


def test_the_rest_waits_for_the_clean_hour_of_the_real_clock():
    instance = make_instance([3600], curves=[[900] * 5 + [10] + [900] * 18], deadline=12 * 3600)
    result = graphsched.solve("workflow", instance, method="green-heft", now="2h")
    assert result.solution.tasks[0].start == 5 * 3600


@pytest.mark.filterwarnings("ignore:.*is read as dates and times")
@pytest.mark.parametrize(
    "table",
    [
        HEADER + "a,v,0,700\nb,w,700,\n",
        "Task;VM;Start (min);End (min)\na;v;0;11m 40s\nb;w;700 s;\nc;;;\n",
        HEADER + "a,v,2023-03-08T06:00Z,2023-03-08 07:11:40+01:00\nb,w,700,\n",
        "id,vm,start (CET),end (CET)\na,v,08/03/2023 07:00,08/03/2023 07:11:40\nb,w,08/03/2023 07:11:40,\n",
        HEADER + "a,v,44993.25,1678255900\nb,w,44993.258101852,\n",
        "id,vm,start,end,energy_j,carbon_g\na,v,0,700,1,1\nb,w,700,1600,1,1\n",
        '{"tasks": [{"id": "a", "vm": "v", "start": 0, "end": 700}, {"id": "b", "vm": "w", "start": 700}]}',
    ],
)
@pytest.mark.parametrize("now", ["1200", "20m", "2023-03-08T06:20Z", timedelta(minutes=20)])
def test_times_may_be_seconds_durations_or_dates(table, now, tasks, cluster, write):
    result = graphsched.solve(
        "workflow", tasks, method="heft", cluster=cluster, progress=write("p", table), now=now
    )
    assert [row[:4] for row in result.solution.tasks] == [
        ("a", "v", 0, 700),
        ("b", "w", 700, 1600),
        ("c", "v", 1200, 1500),
        ("d", "w", 1600, 1660),
    ]
    assert result.metrics["carbon_g"] == pytest.approx(0.1 * (700 + 900 + 300 + 60))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("x,v,0,1", "line 2, column 'id': unknown task 'x'"),
        ("a,u,0,1", "line 2, column 'vm': unknown VM 'u'"),
        ("a,v,0,1\na,v,2,3", "line 3, column 'id': task 'a' is in line 2 too"),
        ("a,v,soon,", "line 2, column 'start': 'soon' is not a number"),
        ("a,v,,5", "line 2: task 'a' has no start"),
        ("a,v,-5,", "line 2: task 'a' starts at -5 s, but arrives at 0 s"),
        ("a,v,2023-03-08T05:00Z,", "line 2, column 'start': .* is before the start"),
        ("a,v,9,5", "line 2: task 'a' ends at 5 s, before its start"),
        ("a,v,0,600", "line 2: task 'a' ends at 600 s, after --now"),
        ("a,v,501,", "line 2: task 'a' starts at 501 s, after --now"),
        ("b,v,0,", "line 2: task 'b' .* parent 'a' has not started"),
        ("a,v,0,\nb,w,9,", "line 3: task 'b' .* parent 'a' has not ended"),
        ("a,v,0,10\nb,w,9,", "line 3: task 'b' .* parent 'a' ends at 10 s"),
        ("a,v,0,10\nc,w,10,", "line 3: task 'c' needs 20 MB, but 'w' has 10"),
        ("a,v,0,10\nb,v,10,\nc,v,20,30", "line 4: task 'c' starts on 'v' at 20 s, beside 'b'"),
    ],
)
def test_a_contradiction_is_refused_with_its_row(rows, message, tasks, cluster, write):
    with pytest.raises(InputError, match=f"p.csv: {message}"):
        graphsched.read("workflow", tasks, cluster=cluster, progress=write("p.csv", HEADER + rows), now=500)


def test_progress_from_python_is_checked_too():
    instance = make_instance([5, 5], [(0, 1, 0)])
    with pytest.raises(InputError, match="an entry for each of the 2 tasks"):
        graphsched.read("workflow", replace(instance, progress=Progress.nothing_started(3)))
    progress = Progress(9, np.array([-1, 0]), np.array([np.nan, 1]), np.full(2, np.nan))
    with pytest.raises(InputError, match="parent 't0' has not started"):
        graphsched.read("workflow", replace(instance, progress=progress))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"progress": "p.csv"}, "needs --now"),
        ({"deadline": "18:00"}, "a duration or a time of day"),
        ({"deadline": "soon"}, "deadline: 'soon' is not seconds"),
        ({"deadline": -1}, "greater than or equal to 0"),
        ({"deadline": "2023-03-08T18:00Z"}, "deadline: .* needs a start"),
        ({"now": "2023-03-08T05:00Z", "start": "2023-03-08T06:00Z"}, "now: .* is before the start"),
        ({"confidence": 0.9}, "needs --deadline"),
        ({"confidence": 0.9, "deadline": 9}, "needs --runtime-noise"),
    ],
)
def test_options_that_cannot_be_used_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        graphsched.read("workflow", make_instance([1]), **options)


@pytest.mark.parametrize("deadline", [43_200, "43200", "12h", "PT12H", "2023-03-08T19:00+01:00"])
def test_a_deadline_may_be_a_duration_or_a_time(deadline, tasks, cluster):
    assert graphsched.read("workflow", tasks, cluster=cluster, deadline=deadline).goal.deadline == 43_200


@pytest.mark.parametrize("method", ["search", "policy", "green-heft"])
@pytest.mark.parametrize("deadline", [50, 105])
def test_a_deadline_that_is_lost_gives_the_fastest_plan(method, deadline, model):
    instance = make_instance([8, 8], vms=[(0, 1.0), (1, 1.0)], curves=[1, 900], deadline=deadline)
    result = graphsched.solve("workflow", instance, method=method, model=model, iterations=200, now=100)
    assert result.violations == (f"deadline: the schedule ends at 108 s, after {deadline} s",)


def test_the_pareto_front_keeps_the_progress_and_an_environment_refuses_it():
    instance = running_instance(1)
    front = graphsched.pareto("workflow", instance, method="green-heft")
    assert all(result.feasible for result in front.points.values())
    with pytest.raises(InputError, match="from its beginning"):
        graphsched.make_env("workflow", instance)


def test_a_cut_down_schedule_is_planned_again_and_checked(tasks, cluster, tmp_path, capsys):
    first, second, progress = (tmp_path / name for name in ("first.csv", "second.csv", "progress.csv"))
    assert run("solve", "workflow", tasks, "--cluster", cluster, "--method", "heft", "--out", first) == 0
    progress.write_text("".join(first.read_text().splitlines(keepends=True)[:3]))
    flags = "--cluster", cluster, "--progress", progress, "--now", "15m"
    assert run("solve", "workflow", tasks, *flags, "--method", "heft", "--out", second) == 0
    assert "warning" not in capsys.readouterr().err
    assert run("check", "workflow", tasks, second, *flags, "--json") == 0
    assert json.loads(capsys.readouterr().out)["metrics"]["makespan_s"] == 600 + 900 + 60
    assert run("check", "workflow", tasks, first, *flags[:-1], "30m") == 1
