"""Replay, with a fixed plan and with replanning."""

import json
import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core import bundled
from graphsched.problems.workflow import Placement, Schedule
from graphsched.problems.workflow.execution import replanning
from graphsched.problems.workflow.execution.noise import draw_factors, mean_factor_above
from graphsched.problems.workflow.execution.replay import Replay, progress_of, run_costs
from graphsched.problems.workflow.mdp.conversion import to_timing
from tests.problems.workflow.cases import make_instance
from tests.problems.workflow.execution.running import carbon_of, run_by_events, whole_instance
from tests.running import run


@pytest.mark.parametrize("seed", range(40))
def test_a_replay_agrees_with_a_simulation_by_events(seed):
    instance = whole_instance(seed, deadline=1e5 if seed % 2 else None)
    schedule = graphsched.solve("workflow", instance, method="green-heft" if seed % 3 else "random").solution
    plan = to_timing(instance, schedule)
    factors = np.random.default_rng(seed).lognormal(0, 0.7, (3, len(plan.vm)))
    start_s, end_s = Replay(instance, progress_of(instance), plan).times_s(factors)
    expected = [run_by_events(instance, schedule, row) for row in factors]
    assert start_s == pytest.approx(np.array([[row[1] for row in rows] for rows in expected]))
    carbon_g = run_costs(instance, plan.vm, start_s, end_s).carbon_g
    assert carbon_g == pytest.approx([carbon_of(instance, rows) for rows in expected])


@pytest.mark.parametrize("control", ["plan", "replan"])
@pytest.mark.parametrize("seed", range(8))
def test_without_noise_a_run_has_the_figures_of_the_checker(seed, control):
    instance = whole_instance(seed, objective="energy" if seed == 5 else "carbon")
    result = graphsched.solve("workflow", instance, method="green-heft")
    simulation = graphsched.simulate("workflow", instance, result, control=control, runtime_noise=0, runs=3)
    for name, value in {**result.metrics, "objective": result.objective}.items():
        assert simulation.metrics[name] == pytest.approx({"mean": value, "p50": value, "p95": value})


def test_a_factor_has_mean_1_and_the_stated_variation_unless_its_task_has_its_own():
    instance = make_instance([100], runtime_noise=0.5)
    makespans = graphsched.simulate("workflow", instance, method="heft", runs=40_000).samples["makespan_s"]
    assert (makespans.mean(), makespans.std()) == pytest.approx((100, 50), rel=0.02)
    assert stats.skew(np.log(makespans)) == pytest.approx(0, abs=0.05)
    own = replace(instance, workflow=replace(instance.workflow, runtime_cv=np.array([0.1])))
    makespans = graphsched.simulate("workflow", own, method="heft", runs=5000).samples["makespan_s"]
    assert makespans.std() == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("least", [0.3, 1.0, 4.0])
def test_a_running_task_has_the_distribution_of_the_tail(least):
    sigma = np.array([0.5])
    expected = stats.lognorm(0.5, scale=math.exp(-0.125)).expect(lb=least, conditional=True)
    assert mean_factor_above(sigma, np.array([least])) == pytest.approx(expected)
    draws = draw_factors(sigma, np.array([least]), 20_000, np.random.default_rng(0))
    assert draws.min() >= least and draws.mean() == pytest.approx(expected, rel=0.01)


def test_all_methods_and_controls_meet_the_same_runtimes(model):
    # On one host the energy depends on nothing but the real work.
    instance = make_instance([50, 70, 90, 20], [(0, 2, 0)], vms=[(0, 1.0), (0, 2.0)], runtime_noise=0.4)
    energies = [
        graphsched.simulate("workflow", instance, model=model, seed=7, **keys).samples["energy_j"][:4]
        for keys in (
            {"method": "heft", "runs": 50},
            {"method": "random", "runs": 4, "control": "replan"},
            {"method": "search", "runs": 4, "control": "replan", "iterations": 50},
        )
    ]
    assert np.ptp(energies[0]) > 0
    assert energies[1] == pytest.approx(energies[0]) and energies[2] == pytest.approx(energies[0])


def test_replanning_moves_a_task_from_behind_one_that_overruns(write):
    cluster = (
        'hosts = [{name = "h", mips = 1, idle_watts = 0, peak_watts = 1, carbon = 1}]\nreference_mips = 1\n'
    )
    cluster += 'vms = [{name = "v", host = "h", mips = 1}, {name = "w", host = "h", mips = 1}]'
    tasks = write("t.csv", "id,runtime,parents\na,100,\nb,90,\nc,80,\n")
    keys = {"cluster": write("c.toml", cluster), "method": "heft", "runtime_noise": 0.5}
    keys["actual_runtimes"] = write("actual.csv", "id,runtime\na,100\nb,500\nc,80\n")
    assert graphsched.simulate("workflow", tasks, **keys).metrics["makespan_s"]["mean"] == 580
    assert (
        graphsched.simulate("workflow", tasks, control="replan", **keys).metrics["makespan_s"]["mean"] == 500
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_replanned_run_keeps_the_rules_and_never_peeks(seed):
    instance = whole_instance(seed, runtime_noise=0.5)
    first = Replay(instance, progress_of(instance), to_timing(instance, solved(instance)))
    factors = np.random.default_rng(seed).lognormal(0, 0.5, len(first.plan.vm))

    def play(factors):
        seen = []

        def replan(progress, _):
            seen.append(progress)
            return to_timing(
                instance, solved(replace(instance, progress=progress))
            )  # It refuses impossible ones.

        return replanning.replanned_run(first, factors, replan, every=1 + seed % 2), seen

    happened, seen = play(factors)
    real = replace(instance, workflow=replace(instance.workflow, work_mi=instance.workflow.work_mi * factors))
    rows = zip(solved(instance).tasks, *happened, strict=True)
    schedule = [Placement(row.id, f"v{vm}", start_s, end_s) for row, vm, start_s, end_s in rows]
    assert graphsched.check("workflow", real, Schedule(tuple(schedule))).feasible
    if seen:
        # All that the planner is told up to a time is the same if the runtimes that are open then change.
        middle = len(seen) // 2
        _, seen_later = play(np.where(np.isnan(seen[middle].end_s), 3 * factors, factors))
        for one, other in zip(seen[: middle + 1], seen_later, strict=False):
            np.testing.assert_equal(vars(one), vars(other))
        assert len(seen_later) > middle


def solved(instance):
    return graphsched.solve("workflow", instance, method="heft", runtime_noise=0).solution


def test_the_planner_is_given_the_estimates_and_the_stated_rate(tasks, cluster, write, monkeypatch):
    given, plan_rest = [], replanning.plan_rest
    monkeypatch.setattr(replanning, "plan_rest", lambda *args: given.append(args) or plan_rest(*args))
    actual = write("actual.csv", "id,runtime\na,10\nb,2000\nc,30\nd,40\n")
    keys = {"cluster": cluster, "method": "heft", "control": "replan", "actual_runtimes": actual}
    assert graphsched.simulate("workflow", tasks, replan_every=1, **keys).details["replans_per_run"] == 3
    assert graphsched.simulate("workflow", tasks, replan_every=2, **keys).details["replans_per_run"] == 1
    for _, request, remainder, _ in given:
        assert request.instance is remainder.instance
        assert request.instance.workflow.work_mi.tolist() == [600e3, 900e3, 300e3, 60e3]


def test_replanning_under_a_deadline_stays_on_time():
    instance = make_instance([3000] * 3, [(0, 1, 0), (1, 2, 0)], curves=[range(480, 0, -20)], deadline=30_000)
    keys = {"method": "green-heft", "control": "replan", "runtime_noise": 0.3, "runs": 30}
    assert graphsched.simulate("workflow", instance, **keys).metrics["on_time_share"] >= 0.9


WFFORMAT = {
    "schemaVersion": "1.4",
    "workflow": {
        "tasks": [
            {"name": name, "runtimeInSeconds": runtime, "parents": []}
            for name, runtime in {"d": 120, "c": 0, "b": 60, "a": 1200}.items()
        ]
    },
}


@pytest.mark.parametrize(
    "text",
    [
        "id,runtime (min)\nd,2\nc,0\nb,1\na,20\n",
        "id,runtime,parents\na,1200,\nb,60,a\nc,0,a\nd,120,b;c\n",
        "name\tstatus\trealtime\n" + "\tCOMPLETED\t".join(["a", "20m\nb", "1m\nc", "0ms\nd", "2m\n"]),
        json.dumps(WFFORMAT),
    ],
)
def test_actual_runtimes_come_in_any_format_and_are_scaled_alike(text, tasks, cluster, write):
    keys = {"cluster": cluster, "method": "heft", "actual_runtimes": write("actual", text), "work_scale": 2}
    metrics = graphsched.simulate("workflow", tasks, **keys).metrics
    # The last task may not start before its planned start, which is second 2 * 1500.
    assert metrics["makespan_s"]["mean"] == 2 * (1500 + 120)
    assert metrics["carbon_g"]["mean"] == pytest.approx(2 * 0.1 * 1380)


def test_a_snakemake_graph_takes_its_actual_runtimes_by_rule(cluster):
    examples = bundled("datasets", "examples", "workflow")
    runtimes = examples / "snakemake-runtimes.csv"
    instance = graphsched.read("workflow", examples / "snakemake-dag.dot", runtimes=runtimes)
    result = graphsched.solve("workflow", instance, method="heft")
    simulation = graphsched.simulate(
        "workflow", instance, result, actual_runtimes=runtimes, runtime_noise=0.5
    )
    assert simulation.objective == pytest.approx(result.objective)


def test_a_task_without_an_estimate_takes_its_actual_runtime_and_one_without_an_actual_its_estimate(
    cluster, write
):
    graph = nx.DiGraph([("a", "b")])
    nx.set_node_attributes(graph, {"a": 0, "b": 30}, "runtime")
    actual = write("actual.csv", "id,runtime\na,50\n")
    with pytest.warns(InputWarning, match=r"lacks 1 task\(s\), first 'b'"):
        metrics = graphsched.simulate(
            "workflow", graph, cluster=cluster, method="heft", actual_runtimes=actual
        ).metrics
    assert (metrics["makespan_s"]["mean"], metrics["energy_j"]["mean"]) == pytest.approx((80, 80 * 3600))


def test_bad_input_is_refused(tasks, cluster, write):
    plan = write("plan.csv", "id,vm,start,end\na,v,0,600\n")
    for keys, message in (
        (
            {"actual_runtimes": write("x.csv", "id,runtime\ne,1\n")},
            r"x.csv: line 2, column 'id': unknown task 'e'",
        ),
        ({"plan": plan}, "plan.csv: the plan cannot be followed: missing: task 'b'"),
        ({"replan_every": 2}, "is for --control replan"),
        ({"run": 2}, "did you mean 'runs'"),
        ({"runs": 0}, "runs"),
    ):
        with pytest.raises(InputError, match=message):
            graphsched.simulate("workflow", tasks, cluster=cluster, method="heft", **keys)
    with pytest.raises(InputError, match="jobshop has no simulation"):
        graphsched.simulate("jobshop")


def test_the_command_prints_the_distributions_and_draws_them(tasks, cluster, tmp_path, capsys):
    plan, picture = tmp_path / "plan.json", tmp_path / "runs.svg"
    assert run("solve", "workflow", tasks, "--cluster", cluster, "--method", "heft", "--out", plan) == 0
    command = (
        "simulate",
        "workflow",
        tasks,
        plan,
        "--cluster",
        cluster,
        "--runtime-noise",
        0.2,
        "--deadline",
        "30m",
    )
    assert run(*command, "--plot", picture) == 0
    assert "p95" in capsys.readouterr().out and "first plan" in picture.read_text()
    assert run(*command, "--runs", 300, "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["runs"] == 300 and 0.5 < summary["metrics"]["on_time_share"] < 0.95
    for name in ("makespan_s", "carbon_g", "objective"):
        assert list(summary["metrics"][name]) == ["mean", "p50", "p95"]
