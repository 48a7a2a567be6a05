"""Episodes that follow a given schedule."""

import numpy as np
import pytest

import graphsched
from graphsched.core import Actions
from graphsched.problems.jobshop.solution import build_schedule
from tests.problems.jobshop.cases import PROBLEM

each_tier = pytest.mark.parametrize("tier", ["expert", "raw"])


def played(tier, shops, repeats, schedules=None):
    """Return each episode's schedule. Without schedules to follow, the choices are random."""
    rng = np.random.default_rng(0)
    env = PROBLEM.with_features(tier).env(shops, repeats, rng, None)
    guide = (
        env.guide(schedules) if schedules else lambda each: Actions(rng.integers(np.diff(each.offsets)), None)
    )
    while pending := env.observe():
        env.step([guide(decisions) for decisions in pending])
    return [env.solution(episode) for episode in range(len(shops) * repeats)]


def random_schedule(shop, rng):
    """Append the operations in a random order to random machines, which leaves gaps that others would fit."""
    option, start = (
        rng.integers(shop.first_option[:-1], shop.first_option[1:]),
        np.zeros(shop.operations, int),
    )
    next_operation, job_ready, machine_free = (
        shop.first_operation.copy(),
        [0] * shop.jobs,
        [0] * shop.machines,
    )
    for job in rng.permutation(shop.job):
        operation = next_operation[job]
        machine = shop.machine[option[operation]]
        start[operation] = max(job_ready[job], machine_free[machine])
        job_ready[job] = machine_free[machine] = start[operation] + shop.time[option[operation]]
        next_operation[job] += 1
    return build_schedule(shop, option, start)


@each_tier
def test_a_schedule_that_the_rule_can_build_is_built_again(tier):
    shops = graphsched.generate("jobshop", "3-7x2-5", 30)
    schedules = played(tier, shops, 1)
    assert played(tier, shops, 2, schedules) == [each for each in schedules for _ in range(2)]


@each_tier
def test_no_operation_ends_later_than_in_any_other_schedule(tier):
    shops, rng = graphsched.generate("jobshop", "3-7x2-5", 60), np.random.default_rng(0)
    schedules = [random_schedule(shop, rng) for shop in shops]
    for shop, given, built in zip(shops, schedules, played(tier, shops, 1, schedules), strict=True):
        assert PROBLEM.check(shop, given).feasible and PROBLEM.check(shop, built).feasible
        assert all(new.end <= old.end for new, old in zip(built.operations, given.operations, strict=True))
