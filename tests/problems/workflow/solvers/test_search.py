"""Simulated annealing, against optima that are known."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import graphsched
from graphsched.problems.workflow import Placement, Schedule
from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.problem import PROBLEM
from tests.problems.workflow.cases import make_instance, shared_instance

pytestmark = pytest.mark.filterwarnings("error:the schedule misstates", "error::RuntimeWarning")


def append_in_order(instance, order, vm_of_task):
    """Schedule each task as early as it can follow those before it, with none of the solvers' code."""
    workflow, placements = instance.workflow, {}
    free_s = dict.fromkeys(instance.cluster.vms, 0.0)
    for task in order:
        vm = vm_of_task[task]
        start_s = free_s[vm]
        for (parent, child), size_bytes in zip(workflow.edges, workflow.edge_bytes, strict=True):
            if child == task:
                transfer_s = size_bytes / 1e6 * (vm_of_task[parent].host != vm.host)
                start_s = max(start_s, placements[parent].end + transfer_s)
        free_s[vm] = start_s + workflow.work_mi[task] / vm.mips
        placements[task] = Placement(workflow.ids[task], vm.name, start_s, free_s[vm])
    return Schedule(tuple(placements.values()))


def brute_force(instance):
    """Return the best objective over every order of the tasks and every choice of VMs."""
    tasks, best = len(instance.workflow.ids), np.inf
    for order in itertools.permutations(range(tasks)):
        if all(order.index(parent) < order.index(child) for parent, child in instance.workflow.edges):
            for vm_of_task in itertools.product(instance.cluster.vms, repeat=tasks):
                best = min(
                    best, PROBLEM.check(instance, append_in_order(instance, order, vm_of_task)).objective
                )
    return best


@pytest.mark.parametrize("seed", range(4))
def test_search_finds_the_optimum_of_small_instances(model, seed):
    rng = np.random.default_rng(seed)
    edges = [(*pair, rng.uniform(0, 3000)) for pair in ((0, 1), (0, 2), (1, 3), (2, 4))]
    instance = make_instance(
        rng.uniform(500, 9000, 5).tolist(),
        edges,
        [(0, 2.0), (1, 1.0), (1, 0.7)],
        [500, 120],
        carbon_weight=0.6,
    )
    comparison = graphsched.compare("workflow", instance, methods=["search"], model=model, iterations=100_000)
    assert comparison.bound <= comparison.results["search"].objective == pytest.approx(brute_force(instance))


def test_search_finds_the_proven_optimum_of_topcuoglus_example(data, model):
    result = graphsched.solve("workflow", data / "topcuoglu2002.json", model=model, iterations=1_000_000)
    assert result.metrics["makespan_s"] == 73


def in_whole_numbers(instance):
    """Make every time a whole number of seconds, and every host's carbon intensity a constant."""
    workflow, cluster = instance.workflow, instance.cluster
    work_mi, edge_bytes = 3 * np.ceil(workflow.work_mi / 900), 1e6 * np.ceil(workflow.edge_bytes / 9e8)
    hosts = [replace(host, curve=Curve.hourly(host.curve.values[0] + 10)) for host in cluster.hosts]
    return replace(
        instance,
        workflow=replace(
            workflow, work_mi=work_mi, edge_bytes=edge_bytes, arrival_s=workflow.arrival_s // 900
        ),
        cluster=replace(cluster, hosts=tuple(hosts)),
        reservations=tuple(each._replace(end_s=each.end_s // 900) for each in instance.reservations),
        deliveries=tuple(
            each._replace(on_host_s=each.on_host_s // 900, elsewhere_s=each.elsewhere_s // 900)
            for each in instance.deliveries
        ),
    )


def cp_sat_optimum(instance):
    """Return the best objective of an instance in whole numbers, from a model with cumulative constraints."""
    cp_model = pytest.importorskip("ortools.sat.python.cp_model")
    workflow, vms, model, horizon_s = instance.workflow, instance.cluster.vms, cp_model.CpModel(), 1000
    tasks, cores = range(len(workflow.ids)), instance.task_cores.tolist()
    start = [model.new_int_var(int(arrival_s), horizon_s, "") for arrival_s in workflow.arrival_s]
    is_on = [[model.new_bool_var("") for _ in vms] for _ in tasks]
    duration = [[round(work_mi / vm.mips) for vm in vms] for work_mi in workflow.work_mi]
    end = [start[task] + np.dot(is_on[task], duration[task]) for task in tasks]
    for index, vm in enumerate(vms):
        # Each user of the VM has an interval, its cores, and its memory in tenths.
        users = [
            (
                model.new_fixed_size_interval_var(0, int(each.end_s), ""),
                each.cores,
                round(10 * each.memory_mb),
            )
            for each in instance.reservations
            if each.vm == index and each.end_s
        ]
        for task in tasks:
            size, is_there = duration[task][index], is_on[task][index]
            if cores[task] > (vm.cores or 1) or workflow.memory_mb[task] > vm.memory_mb:
                model.add(is_there == 0)
            elif size:
                interval = model.new_optional_fixed_size_interval_var(start[task], size, is_there, "")
                users.append((interval, cores[task], round(10 * workflow.memory_mb[task])))
        for column, capacity in ((1, vm.cores or 1), (2, round(10 * min(vm.memory_mb, 100)))):
            model.add_cumulative([user[0] for user in users], [user[column] for user in users], capacity)
        for task, host, on_host_s, elsewhere_s in instance.deliveries:
            there_s = on_host_s if host == vm.host else elsewhere_s
            model.add(start[task] >= int(there_s)).only_enforce_if(is_on[task][index])
    for (parent, child), size_bytes in zip(workflow.edges, workflow.edge_bytes, strict=True):
        for one, other in itertools.product(range(len(vms)), repeat=2):
            transfer_s = round(size_bytes / 1e6) * (vms[one].host != vms[other].host)
            model.add(start[child] >= end[parent] + transfer_s).only_enforce_if(
                is_on[parent][one], is_on[child][other]
            )
    makespan_s = model.new_int_var(
        int(max([0, *(each.end_s for each in instance.reservations)])), horizon_s, ""
    )
    for task in tasks:
        model.add_exactly_one(is_on[task])
        model.add(makespan_s >= end[task])
    intensity = [float(instance.cluster.hosts[vm.host].curve.values[0]) for vm in vms]
    carbon_g = sum(
        cores[task] * float(workflow.work_mi[task]) * np.dot(is_on[task], intensity) for task in tasks
    )
    heft, weight = graphsched.solve("workflow", instance, method="heft").metrics, instance.goal.carbon_weight
    model.minimize((1 - weight) / heft["makespan_s"] * makespan_s + weight / heft["carbon_g"] * carbon_g)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.absolute_gap_limit = 1, 1e-9
    assert solver.solve(model) == cp_model.OPTIMAL
    return solver.objective_value


def small_shared_instances(count):
    """Return the first instances of 6 to 8 tasks that have cores."""
    drawn = (shared_instance(seed, 8, carbon_weight=0.4, idle_energy=False) for seed in itertools.count())
    suitable = (each for each in drawn if each.cluster.has_cores and len(each.workflow.ids) >= 6)
    return list(map(in_whole_numbers, itertools.islice(suitable, count)))


@pytest.mark.parametrize("instance", small_shared_instances(10))
def test_with_cores_search_finds_cp_sats_optimum_and_the_bound_is_below_it(model, instance):
    comparison = graphsched.compare("workflow", instance, methods=["search"], model=model, iterations=50_000)
    optimum = cp_sat_optimum(instance)
    assert comparison.results["search"].objective == pytest.approx(optimum, rel=1e-5)
    assert comparison.bound <= optimum + 1e-5
