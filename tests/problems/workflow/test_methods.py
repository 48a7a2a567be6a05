"""Every method against the checker, the bound and brute force."""

import csv
import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphsched
from graphsched.problems.workflow import Placement, Schedule
from graphsched.problems.workflow.problem import PROBLEM
from tests.problems.workflow.cases import METHODS, instances, make

pytestmark = pytest.mark.filterwarnings("error:the schedule misstates", "error::RuntimeWarning")


def assert_sound(comparison, methods=METHODS):
    results = comparison.results
    for method in methods:
        assert results[method].violations == (), method
        assert results[method].objective >= comparison.bound - 1e-9, method
    assert results["search"].objective <= min(results[m].objective for m in ("policy", "green-heft")) + 1e-9
    assert results["green-heft"].objective <= results["heft"].objective + 1e-9
    assert results["heft"].objective == pytest.approx(1)


@pytest.fixture(scope="module")
def model():
    return graphsched.load_model("workflow")


@settings(max_examples=150)
@given(instances())
def test_every_method_passes_check_and_respects_the_bound(model, instance):
    assert_sound(graphsched.compare("workflow", instance, model=model, time_limit=0.03))


@pytest.mark.parametrize(
    "instance",
    [
        make([0, 0, 0], [(0, 1, 5), (0, 2, 5)], [(0, 1.0), (1, 1.0)], [1, 2]),
        make([5, 3, 9], vms=[(0, 1.0), (0, 2.0)]),
        make([5, 3, 9], [(0, 2, 1)]),
        make([5, 3, 9], vms=[(0, 9.0, 1.0), (1, 1.0, 2.0)], curves=[1, 900], memory=[2, 2, 2]),
        make([5, 3], curves=[0]),
    ],
    ids=["zero work", "no edges", "one VM", "tight memory", "no carbon"],
)
def test_the_corners(model, instance):
    assert_sound(graphsched.compare("workflow", instance, model=model, time_limit=0.03))


@settings(max_examples=100)
@given(instances(), st.sampled_from([0, 100, 5000, 86_400]))
def test_a_deadline_that_heft_meets_is_always_met(model, instance, slack_s):
    deadline = graphsched.solve("workflow", instance, method="heft").metrics["makespan_s"] + slack_s
    found = graphsched.compare(
        "workflow", instance, model=model, time_limit=0.03, deadline=deadline, samples=3
    )
    assert_sound(found, METHODS[:4])


@pytest.mark.filterwarnings("ignore::graphsched.InputWarning")
def test_every_method_passes_check_on_every_real_file(data, model):
    with (data / "expected_workflows.csv").open() as file:
        names = [row["file"] for row in csv.DictReader(file) if "not a DAG" not in row["note"]]
    cases = [(name, data / "cluster.toml") for name in names] + [
        ("cloudsim-dataset.json", None),
        ("topcuoglu2002.json", None),
    ]
    for name, cluster in cases:
        assert_sound(
            graphsched.compare("workflow", data / name, cluster=cluster, model=model, time_limit=0.3)
        )


def brute_force(instance):
    """The best objective over every order and assignment, timed by the model's rules alone."""
    w, vms, best = instance.workflow, instance.cluster.vms, np.inf
    for order in itertools.permutations(range(len(w.ids))):
        if any(order.index(parent) > order.index(child) for parent, child in w.edges):
            continue
        for choice in itertools.product(vms, repeat=len(order)):
            rows, free_s = {}, dict.fromkeys(vms, 0.0)
            for task in order:
                vm, inputs = (
                    choice[task],
                    [(p, size) for (p, c), size in zip(w.edges, w.edge_bytes, strict=True) if c == task],
                )
                start = max(
                    [
                        free_s[vm],
                        *(rows[p].end + size / 1e6 * (choice[p].host != vm.host) for p, size in inputs),
                    ]
                )
                free_s[vm] = start + w.work_mi[task] / vm.mips
                rows[task] = Placement(w.ids[task], vm.name, start, free_s[vm])
            best = min(best, PROBLEM.check(instance, Schedule(tuple(rows.values()))).objective)
    return best


@pytest.mark.parametrize("seed", range(4))
def test_search_finds_the_optimum_of_small_instances(model, seed):
    rng = np.random.default_rng(seed)
    edges = [(*pair, rng.uniform(0, 3000)) for pair in ((0, 1), (0, 2), (1, 3), (2, 4))]
    instance = make(
        rng.uniform(500, 9000, 5).tolist(),
        edges,
        [(0, 2.0), (1, 1.0), (1, 0.7)],
        [500, 120],
        carbon_weight=0.6,
    )
    found = graphsched.compare("workflow", instance, methods=["search"], model=model, time_limit=0.5)
    assert found.bound <= found.results["search"].objective == pytest.approx(brute_force(instance))


def test_search_finds_the_proven_optimum_of_topcuoglus_example(data, model):
    assert (
        graphsched.solve("workflow", data / "topcuoglu2002.json", model=model, time_limit=2).metrics[
            "makespan_s"
        ]
        == 73
    )


def test_the_bound_is_tight_where_work_divides_evenly():
    instance = make([3600] * 4, vms=[(0, 1.0), (0, 1.0)], curves=[[500, 500, 50, 50, 500]], deadline=5 * 3600)
    assert PROBLEM.bound(instance) == pytest.approx(0.1)
    assert PROBLEM.bound(replace(instance, goal=type(instance.goal)())) == pytest.approx(1.0, abs=1e-4)


@pytest.mark.parametrize("method", ["green-heft", "policy", "search"])
def test_work_waits_for_the_clean_hours(model, method):
    instance = make([3600, 3600], [(0, 1, 0)], curves=[[500] * 9 + [50] * 3 + [500] * 12], deadline=20 * 3600)
    assert graphsched.solve(
        "workflow", instance, method=method, model=model, time_limit=0.2
    ).objective == pytest.approx(0.1)


def test_the_policy_does_not_wait_when_idle_power_costs_more_than_waiting_saves(model):
    curve = [500] * 20 + [400] * 4
    instance = make([600, 600], [(0, 1, 0)], curves=[curve], deadline=24 * 3600, idle_energy=True)
    assert graphsched.solve("workflow", instance, method="policy", model=model).objective == pytest.approx(1)


def test_an_impossible_deadline_gives_the_least_late_schedule(model):
    result = graphsched.solve(
        "workflow",
        make([8, 8], vms=[(0, 1.0), (1, 1.0)], curves=[1, 900], deadline=5),
        model=model,
        time_limit=0.1,
    )
    assert result.violations == ("deadline: the schedule ends at 8 s, after 5 s",)


def test_the_shipped_policy_matches_green_heft_on_unseen_instances(model):
    def ratio(instance):
        results = graphsched.compare(
            "workflow", instance, methods=["policy", "green-heft"], model=model
        ).results
        return results["policy"].objective / results["green-heft"].objective

    assert np.mean([ratio(each) for each in graphsched.generate("workflow", 50, 60, seed=11)]) <= 1.0


def test_more_samples_are_never_worse_and_a_seed_repeats(model):
    instance = graphsched.generate("workflow", "40x6", shape="deep")[0]
    one, many, again = (
        graphsched.solve("workflow", instance, method="policy", model=model, samples=n) for n in (1, 40, 40)
    )
    assert many.objective <= one.objective
    assert many.solution == again.solution


def test_the_pareto_front_trades_time_for_carbon(model):
    front = graphsched.pareto("workflow", model=model)
    times, carbons = np.array(
        [[point.metrics[name] for name in front.axes] for point in front.points.values()]
    ).T
    assert len(times) >= 4
    assert (np.diff(times) > 0).all()
    assert (np.diff(carbons) < 0).all()
    assert carbons[-1] < 0.5 * front.baselines["heft"].metrics["carbon_g"]
