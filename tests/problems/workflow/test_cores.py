"""Tasks that share VMs, and the rest of a running workflow: every method against the checker and by hand."""

from dataclasses import replace

import numpy as np
import pytest

import graphsched
from graphsched.conformance import random_actions
from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.instance import Delivery, Reservation
from graphsched.problems.workflow.problem import PROBLEM
from tests.problems.workflow.cases import METHODS, make_instance, shared_instance

pytestmark = pytest.mark.filterwarnings(
    "error:the schedule misstates", "error::RuntimeWarning", "ignore:.*cores:graphsched.InputWarning"
)


def solve(instance, method, model=None):
    settings = {"model": model} if method in ("policy", "search") else {}
    if method == "search":
        settings["iterations"] = 3000
    return graphsched.solve("workflow", instance, method=method, **settings)


def starts(instance, method="heft", model=None):
    return [placement.start for placement in solve(instance, method, model).solution.tasks]


def with_slack(instance, slack_s):
    """Add a deadline this long after HEFT's makespan, or none."""
    if slack_s is None:
        return instance
    deadline_s = solve(instance, "heft").metrics["makespan_s"] + slack_s
    return replace(instance, goal=instance.goal.model_copy(update={"deadline": deadline_s}))


def test_tasks_share_a_vm_while_both_cores_and_memory_fit():
    vms = [(0, 1.0, 0.3, 4)]
    assert starts(make_instance([30, 20, 10], vms=vms, cores=[2, 2, 1])) == [0, 0, 20]
    assert starts(make_instance([30, 20, 10], vms=vms, memory=[0.1, 0.2, 0.1])) == [0, 0, 20]


def test_a_task_needs_room_for_its_whole_duration():
    # The first task takes 3 of 4 cores from 10 to 40. Of two others, only the shorter fits before it.
    case = {"work": [30, 11, 10], "vms": [(0, 1.0, np.inf, 4)], "cores": [3, 2, 2], "arrival": [10, 0, 0]}
    assert starts(make_instance(**case)) == [10, 40, 0]


def test_without_insertion_the_tasks_of_a_vm_start_in_the_order_of_their_placement():
    case = {"work": [30, 5], "vms": [(0, 1.0, np.inf, 4)], "arrival": [10, 0]}
    assert starts(make_instance(**case)) == [10, 0]
    assert starts(make_instance(**case, insertion=False)) == [10, 10]


def test_energy_counts_every_core_unless_the_cluster_states_none():
    def energy_kwh(vm_cores):
        instance = make_instance([10], vms=[(0, 1.0, np.inf, vm_cores)], cores=[3])
        return solve(instance, "heft").solution.tasks[0].energy_j / 3.6e6

    assert (energy_kwh(4), energy_kwh(None)) == pytest.approx((30, 10))


def test_reservations_and_deliveries_delay_tasks_and_bound_the_makespan():
    instance = make_instance(
        [10, 5], vms=[(0, 1.0, np.inf, 2), (1, 1.0, np.inf, 1)], curves=[1, 1], cores=[2, 1]
    )
    running = replace(
        instance,
        reservations=(Reservation(0, 7, 1, 0), Reservation(1, 100, 1, 0)),
        deliveries=(Delivery(1, 1, 3, 20), Delivery(1, 0, 18, 50)),
    )
    assert starts(running) == [7, 20]
    assert solve(running, "heft").metrics["makespan_s"] == 100


def test_cpop_copes_with_a_critical_path_that_no_vm_fits():
    vms = [(0, 1.0, 1.0, 8), (0, 1.0, 9.0, 2)]
    instance = make_instance([5, 5], [(0, 1, 0)], vms, memory=[0, 9], cores=[8, 1])
    assert [placement.vm for placement in solve(instance, "cpop").solution.tasks] == ["v0", "v1"]


@pytest.mark.parametrize("seed", range(40))
def test_every_method_is_feasible_and_above_the_bound(model, seed):
    slack_s = [None, None, 0, 2000, 50_000][seed % 5]
    instance = with_slack(shared_instance(seed), slack_s)
    results = {method: solve(instance, method, model) for method in METHODS[: None if slack_s is None else 4]}
    assert all(result.feasible for result in results.values())
    objective = {method: result.objective for method, result in results.items()}
    assert objective["heft"] == pytest.approx(1)
    assert (
        PROBLEM.bound(instance) - 1e-9
        <= objective["search"]
        <= min(objective["policy"], objective["green-heft"]) + 1e-9
    )


@pytest.mark.parametrize("tier", ["expert", "raw"])
@pytest.mark.parametrize("slack_s", [None, 0, 30_000])
def test_random_play_is_feasible_and_rewards_sum_to_minus_the_objective(tier, slack_s):
    problem, rng, returns = PROBLEM.with_features(tier), np.random.default_rng(0), 0
    batch = [with_slack(shared_instance(seed), slack_s) for seed in range(100, 160)]
    env = problem.env(batch, 1, rng, problem.env_settings())
    while pending := env.observe():
        assert all(np.isfinite(table).all() for each in pending for table in (each.features, each.context))
        returns += env.step([random_actions(problem.schema, each, rng) for each in pending]).reward
    reports = [problem.check(instance, env.solution(episode)) for episode, instance in enumerate(batch)]
    assert all(report.feasible for report in reports)
    assert -returns == pytest.approx([report.objective for report in reports])
    assert all(np.isfinite(table).all() for each in batch for table in problem.graph(each).nodes.values())


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("vm_cores", [None, 3])
def test_under_flat_carbon_a_deadline_does_not_make_the_plan_drift(model, method, vm_cores):
    work = np.random.default_rng(0).uniform(1000, 9000, 12).tolist()
    vms = [(host, 1.0, np.inf, vm_cores) for host in (0, 0, 1)]
    instance = make_instance(
        work, [(0, 5, 0), (5, 9, 0)], vms, [[123.4] * 24, [700.1] * 24], deadline=400_000
    )
    tasks = solve(instance, method, model).solution.tasks
    assert {task.vm for task in tasks} <= {"v0", "v1"}
    # A task that does not wait starts at second 0, or when another ends.
    assert {task.start for task in tasks} <= {0, *(task.end for task in tasks)}


@pytest.mark.parametrize("method", METHODS[:3])
def test_where_all_plans_cost_the_same_none_ends_after_hefts(model, method):
    for seed in range(8):
        instance = shared_instance(seed, idle_energy=False)
        hosts = tuple(replace(host, curve=Curve.hourly([123.4] * 24)) for host in instance.cluster.hosts)
        instance = replace(instance, cluster=replace(instance.cluster, hosts=hosts))
        makespan_s = solve(with_slack(instance, 1e6), method, model).metrics["makespan_s"]
        assert makespan_s <= solve(instance, "heft").metrics["makespan_s"] * (1 + 1e-9)


@pytest.mark.parametrize("method", METHODS[:3])
def test_of_two_equally_clean_days_the_first_is_taken(model, method):
    curve = [500.0] * 5 + [50.3] * 3 + [500.0] * 16
    instance = make_instance([3000, 4000], [(0, 1, 0)], curves=[curve], deadline=5 * 86_400)
    assert starts(instance, method, model) == pytest.approx([5 * 3600, 5 * 3600 + 3000])
