"""The list schedulers, against published and worked schedules."""

import json

import numpy as np
import pytest

import graphsched
from graphsched.problems.workflow.solvers import green_heft
from tests.problems.workflow.cases import make_instance


def vms_and_starts(instance, method):
    schedule = graphsched.solve("workflow", instance, method=method).solution
    return [(placement.vm, placement.start) for placement in schedule.tasks]


@pytest.mark.parametrize(("method", "makespan"), [("heft", 80), ("cpop", 86)])
def test_topcuoglus_example_gives_the_published_schedules(data, method, makespan):
    path = data / "topcuoglu2002.json"
    result = graphsched.solve("workflow", path, method=method)
    published = [
        (str(row["task"]), str(row["proc"]), row["start"], row["end"])
        for row in json.loads(path.read_text())[method]["schedule"]
    ]
    assert result.metrics["makespan_s"] == makespan
    assert [placement[:4] for placement in result.solution.tasks] == published


def test_the_simple_baselines_on_a_worked_case():
    instance = make_instance([2, 6, 4], vms=[(0, 1.0), (0, 2.0)])
    assert vms_and_starts(instance, "min-min") == [("v1", 0), ("v0", 0), ("v1", 1)]
    assert vms_and_starts(instance, "max-min") == [("v1", 3), ("v1", 0), ("v0", 0)]
    assert vms_and_starts(instance, "round-robin") == [("v0", 0), ("v1", 0), ("v0", 2)]


@pytest.mark.parametrize(("time_limit", "start_hour"), [(None, 300), (0, 100)])
def test_green_heft_tries_the_cleanest_hours_first_until_its_time_is_up(time_limit, start_hour, monkeypatch):
    # Hours are ranked over HEFT's makespan, so hour 100 comes first. But the clean host takes three hours.
    curve = np.full(24 * 28, 500.0)
    curve[100], curve[300:303] = 10, 50
    instance = make_instance([3600], vms=[(0, 1.0), (1, 1 / 3)], curves=[9000, curve], deadline=27 * 86_400)
    monkeypatch.setattr(green_heft, "_TRIALS_PER_CALL", 1)
    result = graphsched.solve("workflow", instance, method="green-heft", time_limit=time_limit)
    assert result.solution.tasks[0].start == 3600 * start_hour
