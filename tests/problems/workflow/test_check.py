"""The checker, on one valid schedule and on copies of it that each break one rule."""

from dataclasses import replace

import numpy as np
import pytest

import graphsched
from graphsched.problems.workflow import Placement, Schedule
from graphsched.problems.workflow.check import ObjectiveScales, check
from graphsched.problems.workflow.instance import Delivery, Progress, Reservation
from tests.problems.workflow.cases import make_instance

INSTANCE = make_instance(
    work=[10, 10, 10, 0],
    edges=[(0, 1, 5)],
    vms=[(0, 1.0, 4.0), (1, 1.0, 4.0), (1, 1.0, 1.0)],
    curves=[100, 200],
    memory=[0, 0, 2, 0],
    arrival=[0, 0, 3, 0],
    deadline=100,
)
# Each task's VM, start and end.
VALID = {"t0": ("v0", 0, 10), "t1": ("v1", 15, 25), "t2": ("v1", 3, 13), "t3": ("v0", 5, 5)}


def check_changed(extra=(), **changes):
    """Check the valid schedule with some tasks changed or, by None, removed, and `extra` rows added."""
    rows = [Placement(name, *row) for name, row in (VALID | changes).items() if row]
    return graphsched.check("workflow", INSTANCE, Schedule((*rows, *extra)))


def test_a_valid_schedule_is_costed():
    assert check_changed().feasible
    assert check_changed().metrics == pytest.approx(
        {"makespan_s": 25, "energy_j": 30 * 3.6e6, "carbon_g": 5000}
    )


@pytest.mark.parametrize(
    ("kind", "task", "changes"),
    [
        ("missing", "t2", {"t2": None}),
        ("duplicate", "t3", {"extra": [Placement("t3", "v0", 6, 6)]}),
        ("unknown task", "t9", {"t9": ("v0", 50, 60)}),
        ("unknown VM", "t2", {"t2": ("v7", 3, 13)}),
        ("time", "t2", {"t2": ("v1", float("nan"), 13)}),
        ("duration", "t2", {"t2": ("v1", 3, 12.999)}),
        ("duration", "t2", {"t2": ("v1", 3, 14)}),
        ("duration", "t3", {"t3": ("v0", 5, 4)}),
        ("memory", "t2", {"t2": ("v2", 3, 13)}),
        ("arrival", "t2", {"t2": ("v1", 2, 12)}),
        ("arrival", "t0", {"t0": ("v0", -1, 9)}),
        ("precedence", "t1", {"t1": ("v2", 9, 19)}),
        ("transfer", "t1", {"t1": ("v1", 14.999, 24.999)}),
        ("overlap", "t2", {"t2": ("v0", 9, 19)}),
        ("deadline", "101", {"t1": ("v1", 91, 101)}),
    ],
)
def test_each_broken_rule_gives_one_violation_that_names_it(kind, task, changes):
    (violation,) = check_changed(**changes).violations
    assert violation.startswith(f"{kind}:")
    assert task in violation


def test_a_long_task_overlaps_every_task_inside_it():
    rows = Placement("t0", "v0", 0, 10), Placement("t1", "v0", 1, 2), Placement("t2", "v0", 5, 6)
    assert len(graphsched.check("workflow", make_instance([10, 1, 1]), Schedule(rows)).violations) == 2


def test_stated_figures_are_never_believed():
    with pytest.warns(graphsched.InputWarning, match="misstates.*'t0'"):
        assert check_changed(t0=("v0", 0, 10, 1.0, 1.0)).metrics == check_changed().metrics


def with_cores(instance, task_cores, vm_cores):
    """Return the instance with these cores on its tasks and its VMs."""
    vms = tuple(replace(vm, cores=cores) for vm, cores in zip(instance.cluster.vms, vm_cores, strict=True))
    workflow = replace(instance.workflow, cores=np.array(task_cores))
    return replace(instance, workflow=workflow, cluster=replace(instance.cluster, vms=vms))


def check_rows(instance, *rows):
    """Check a schedule that has a (VM, start, end) for t0, t1, ..., with scales of 1 in place of HEFT's."""
    schedule = Schedule(tuple(Placement(f"t{task}", *row) for task, row in enumerate(rows)))
    return check(instance, schedule, lambda _: ObjectiveScales(1.0, 1.0))


SHARED = with_cores(
    make_instance([10, 10, 10], vms=[(0, 1.0, 8.0), (0, 1.0, 8.0)], memory=[1, 5, 4]), [3, 1, 2], [4, 2]
)


def test_tasks_share_a_vm_and_pay_for_each_core():
    report = check_rows(SHARED, ("v0", 0, 10), ("v0", 0, 10), ("v0", 10, 20))
    assert report.feasible
    assert report.metrics == pytest.approx({"makespan_s": 20, "energy_j": 60 * 3.6e6, "carbon_g": 6000})


@pytest.mark.parametrize(
    ("rows", "violation"),
    [
        (
            [("v0", 0, 10), ("v1", 0, 10), ("v0", 9, 19)],
            "cores: tasks 't2' and 't0' need 5 cores on 'v0' at 9 s; it has 4",
        ),
        (
            [("v0", 20, 30), ("v0", 0, 10), ("v0", 9, 19)],
            "memory: tasks 't2' and 't1' need 9 MB on 'v0' at 9 s; it has 8",
        ),
        ([("v1", 0, 10), ("v0", 0, 10), ("v0", 10, 20)], "cores: task 't0' needs 3 cores; 'v1' has 2"),
    ],
)
def test_an_overfull_vm_is_named_with_the_time_and_the_tasks(rows, violation):
    assert check_rows(SHARED, *rows).violations == (violation,)


def test_without_cores_on_any_vm_a_task_takes_a_whole_one_at_the_energy_of_one_core():
    report = check_rows(
        with_cores(SHARED, [3, 1, 2], [None, None]), ("v0", 0, 10), ("v0", 5, 15), ("v1", 0, 10)
    )
    assert report.violations == ("overlap: tasks 't0' and 't1' both run on 'v0' at 5 s",)
    assert report.metrics["energy_j"] == pytest.approx(30 * 3.6e6)


def test_sharing_agrees_with_a_count_at_every_second():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(200):
        work, starts, cores, memory = rng.integers([0, 0, 1, 0], [5, 12, 4, 6], (6, 4)).T
        instance = with_cores(make_instance(work, vms=[(0, 1.0, 8.0)], memory=list(memory)), cores, [5])
        instance = replace(instance, reservations=(Reservation(0, 3.0, 1, 2.0),))
        seconds = np.arange(20)
        runs = (starts <= seconds[:, None]) & (seconds[:, None] < starts + work)
        fits = ((runs @ cores + (seconds < 3) <= 5) & (runs @ memory + 2 * (seconds < 3) <= 8)).all()
        rows = [("v0", start, start + length) for start, length in zip(starts, work, strict=True)]
        assert check_rows(instance, *rows).feasible == fits
        verdicts.append(fits)
    assert 40 < sum(verdicts) < 160


def test_reservations_and_deliveries_hold_tasks_back():
    instance = replace(
        make_instance([10], vms=[(0, 1.0), (1, 1.0), (0, 1.0)], curves=[100, 100]),
        reservations=(Reservation(2, 50.0, 1, 0.0),),
        deliveries=(Delivery(0, 0, 3.0, 7.0),),
    )
    for vm, earliest_s, kind in (("v0", 3, "transfer"), ("v1", 7, "transfer"), ("v2", 50, "overlap")):
        report = check_rows(instance, (vm, earliest_s, earliest_s + 10))
        assert report.feasible
        assert report.metrics["makespan_s"] == max(50, earliest_s + 10)
        (violation,) = check_rows(instance, (vm, earliest_s - 1, earliest_s + 9)).violations
        assert violation.startswith(kind)


# By second 30, t0 has taken 14 s for an estimated 10. t1 began before its data was due and is overdue, and
# t2 began beside it.
RUNNING = replace(
    make_instance([10] * 4, edges=[(0, 1, 5)], vms=[(0, 1.0), (1, 1.0)], curves=[100, 100]),
    progress=Progress(
        now_s=30.0,
        vm=np.array([0, 1, 1, -1]),
        start_s=np.array([0, 15, 25, np.nan]),
        end_s=np.array([14, np.nan, np.nan, np.nan]),
    ),
)
AS_RUN = [("v0", 0, 14), ("v1", 15, 30), ("v1", 25, 35), ("v0", 30, 40)]


@pytest.mark.parametrize("vm_cores", [[None, None], [1, 1]])
def test_what_has_happened_is_no_violation_and_costs_its_real_runtime(vm_cores):
    report = check_rows(with_cores(RUNNING, [1] * 4, vm_cores), *AS_RUN)
    assert report.feasible
    assert report.metrics["energy_j"] == pytest.approx((14 + 15 + 10 + 10) * 3.6e6)


@pytest.mark.parametrize(
    ("task", "row", "violation"),
    [
        (0, ("v1", 0, 14), "progress: task 't0' started on 'v0'"),
        (0, ("v0", 1, 14), "progress: task 't0' started at 0 s"),
        (0, ("v0", 0, 10), "progress: task 't0' ended at 14 s"),
        (1, ("v1", 15, 25), "progress: task 't1' is running, and is expected to end at 30 s"),
        (2, ("v1", 25, 30), "progress: task 't2' is running, and is expected to end at 35 s"),
        (3, ("v0", 29, 39), "now: task 't3'"),
        (3, ("v1", 34, 44), "overlap: tasks 't2' and 't3'"),
    ],
)
def test_a_plan_cannot_change_the_past(task, row, violation):
    (found,) = check_rows(RUNNING, *AS_RUN[:task], row, *AS_RUN[task + 1 :]).violations
    assert found.startswith(violation)
