"""Simulated annealing, against optima that are known."""

import itertools

import numpy as np
import pytest

import graphsched
from graphsched.problems.workflow import Placement, Schedule
from graphsched.problems.workflow.problem import PROBLEM
from tests.problems.workflow.cases import make_instance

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
