"""Plans that meet a deadline in a stated share of noisy replays."""

import math
from statistics import NormalDist

import pytest

import graphsched
from tests.problems.workflow.cases import METHODS, make_instance
from tests.running import run

SIGMA = math.sqrt(math.log(1 + 0.2**2))
FALLING = list(range(480, 0, -20))
"""Every hour is cleaner than the last, so a task wants to start as late as it may."""


def share_below(factor):
    return NormalDist(-(SIGMA**2) / 2, SIGMA).cdf(math.log(factor))


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_one_task_leaves_just_the_room_that_its_distribution_needs(confidence, model):
    instance = make_instance([7200], curves=[FALLING], deadline=20 * 3600, runtime_noise=0.2)
    result = graphsched.solve("workflow", instance, model=model, iterations=600, confidence=confidence)
    true_share = share_below((20 * 3600 - result.solution.tasks[0].start) / 7200)
    assert confidence <= true_share < confidence + 0.04
    assert result.metrics["on_time_share"] == pytest.approx(true_share, abs=0.015)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_on_time_in_fresh_replays_or_says_that_it_is_not(method, model):
    instance = graphsched.generate("workflow", "25x4", seed=3)[0]
    deadline = 2 * graphsched.solve("workflow", instance, method="heft").metrics["makespan_s"]
    instance = graphsched.read("workflow", instance, deadline=deadline, runtime_noise=0.3)
    result = graphsched.solve("workflow", instance, method=method, model=model, iterations=1200)
    fresh = graphsched.simulate("workflow", instance, result, runs=2000, seed=5).metrics["on_time_share"]
    assert result.feasible or method in ("round-robin", "random")
    assert (fresh >= 0.94) == result.feasible


def test_a_running_task_is_known_to_have_outlasted_its_elapsed_time(write):
    instance = make_instance([100], deadline=130, runtime_noise=0.2)
    progress = write("p.csv", "id,vm,start\nt0,v0,0\n")
    result = graphsched.solve("workflow", instance, method="heft", progress=progress, now=110)
    expected = (share_below(1.3) - share_below(1.1)) / (1 - share_below(1.1))
    assert result.metrics["on_time_share"] == pytest.approx(expected, abs=0.02)


def test_no_safe_plan_gives_status_1_though_the_estimates_are_on_time(tasks, cluster, tmp_path, capsys):
    out, flags = tmp_path / "plan.csv", ("--cluster", cluster, "--deadline", "27m", "--runtime-noise", 0.2)
    assert run("solve", "workflow", tasks, "--method", "green-heft", *flags, "--out", out) == 1
    assert "found no plan that is on time in 95% of replays" in capsys.readouterr().err
    assert run("check", "workflow", tasks, out, *flags) == 1
    assert run("check", "workflow", tasks, out, *flags, "--confidence", 0.3) == 0
    assert run("check", "workflow", tasks, out, *flags[:4]) == 0


@pytest.mark.parametrize("method", ["search", "policy", "green-heft"])
def test_nothing_waits_under_a_flat_curve(method, model):
    instance = make_instance([600, 700], [(0, 1, 0)], deadline=86_400, runtime_noise=0.2)
    result = graphsched.solve("workflow", instance, method=method, model=model, iterations=600)
    assert result.metrics["makespan_s"] == 1300
