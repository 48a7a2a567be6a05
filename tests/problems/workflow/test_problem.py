"""Every workflow method from end to end, against the checker, the bound and the other methods."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphsched
from tests.problems.workflow.cases import METHODS, instances, make_instance

pytestmark = pytest.mark.filterwarnings("error:the schedule misstates", "error::RuntimeWarning")


def assert_feasible_and_ranked(comparison, methods=METHODS):
    """The methods are feasible and above the bound, and none is worse than one that it starts from."""
    results = comparison.results
    for method in methods:
        assert results[method].violations == (), method
        assert results[method].objective >= comparison.bound - 1e-9, method
    assert results["search"].objective <= results["policy"].objective + 1e-9
    assert results["search"].objective <= results["green-heft"].objective + 1e-9
    assert results["green-heft"].objective <= results["heft"].objective + 1e-9
    assert results["heft"].objective == pytest.approx(1)


@settings(max_examples=150)
@given(instances())
def test_every_method_passes_check_and_respects_the_bound(model, instance):
    assert_feasible_and_ranked(graphsched.compare("workflow", instance, model=model, iterations=3000))


@pytest.mark.parametrize(
    "instance",
    [
        make_instance([0, 0, 0], [(0, 1, 5), (0, 2, 5)], [(0, 1.0), (1, 1.0)], [1, 2]),
        make_instance([5, 3, 9], vms=[(0, 1.0), (0, 2.0)]),
        make_instance([5, 3, 9], [(0, 2, 1)]),
        make_instance([5, 3, 9], vms=[(0, 9.0, 1.0), (1, 1.0, 2.0)], curves=[1, 900], memory=[2, 2, 2]),
        make_instance([5, 3], curves=[0]),
    ],
    ids=["zero work", "no edges", "one VM", "tight memory", "no carbon"],
)
def test_every_method_passes_check_on_corner_cases(model, instance):
    assert_feasible_and_ranked(graphsched.compare("workflow", instance, model=model, iterations=3000))


@settings(max_examples=100)
@given(instances(), st.sampled_from([0, 100, 5000, 86_400]))
def test_a_deadline_that_heft_meets_is_always_met(model, instance, slack_s):
    deadline = graphsched.solve("workflow", instance, method="heft").metrics["makespan_s"] + slack_s
    comparison = graphsched.compare(
        "workflow", instance, model=model, iterations=3000, deadline=deadline, samples=3
    )
    assert_feasible_and_ranked(comparison, ["search", "policy", "green-heft", "heft"])


@pytest.mark.filterwarnings("ignore::graphsched.InputWarning")
def test_every_method_passes_check_on_every_real_file(data, model):
    with (data / "expected_workflows.csv").open() as file:
        names = [row["file"] for row in csv.DictReader(file) if "not a DAG" not in row["note"]]
    cases = [(name, data / "cluster.toml") for name in names] + [
        ("cloudsim-dataset.json", None),
        ("topcuoglu2002.json", None),
    ]
    for name, cluster in cases:
        assert_feasible_and_ranked(
            graphsched.compare("workflow", data / name, cluster=cluster, model=model, iterations=3000)
        )


@pytest.mark.parametrize("method", ["green-heft", "policy", "search"])
def test_work_waits_for_the_clean_hours(model, method):
    curve = [500] * 9 + [50] * 3 + [500] * 12
    instance = make_instance([3600, 3600], [(0, 1, 0)], curves=[curve], deadline=20 * 3600)
    result = graphsched.solve("workflow", instance, method=method, model=model, iterations=20_000)
    assert result.objective == pytest.approx(0.1)


def test_the_policy_does_not_wait_when_idle_power_costs_more_than_waiting_saves(model):
    curve = [500] * 20 + [400] * 4
    instance = make_instance([600, 600], [(0, 1, 0)], curves=[curve], deadline=24 * 3600, idle_energy=True)
    assert graphsched.solve("workflow", instance, method="policy", model=model).objective == pytest.approx(1)


def test_an_impossible_deadline_gives_the_least_late_schedule(model):
    result = graphsched.solve(
        "workflow",
        make_instance([8, 8], vms=[(0, 1.0), (1, 1.0)], curves=[1, 900], deadline=5),
        model=model,
        iterations=10_000,
    )
    assert result.violations == ("deadline: the schedule ends at 8 s, after 5 s",)


def test_the_shipped_policy_matches_green_heft_on_unseen_instances(model):
    def ratio(instance):
        results = graphsched.compare(
            "workflow", instance, methods=["policy", "green-heft"], model=model
        ).results
        return results["policy"].objective / results["green-heft"].objective

    assert np.mean([ratio(instance) for instance in graphsched.generate("workflow", 50, 60, seed=11)]) <= 1.0


def test_more_samples_are_never_worse_and_a_seed_repeats(model):
    instance = graphsched.generate("workflow", "40x6", shape="deep")[0]
    one, many, again = (
        graphsched.solve("workflow", instance, method="policy", model=model, samples=samples)
        for samples in (1, 40, 40)
    )
    assert many.objective <= one.objective
    assert many.solution == again.solution


def test_the_pareto_front_trades_time_for_carbon(model):
    front = graphsched.pareto("workflow", model=model)
    makespans, carbons = np.array(
        [[point.metrics[name] for name in front.axes] for point in front.points.values()]
    ).T
    assert len(makespans) >= 4
    assert (np.diff(makespans) > 0).all()
    assert (np.diff(carbons) < 0).all()
    assert carbons[-1] < 0.5 * front.baselines["heft"].metrics["carbon_g"]
