"""The live controller: it decides as `solve` does, from reports alone, and refuses impossible ones."""

import dataclasses
import functools
import heapq
import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import graphsched
from graphsched.nn.model import Model
from graphsched.nn.policy import Policy
from graphsched.nn.settings import NetworkSettings
from graphsched.problems.edge import Trace
from graphsched.problems.edge.live import Assign, Hold, LiveController, Start, Wait
from graphsched.problems.edge.problem import PROBLEM
from tests.problems.edge.cases import scenario, scenarios

UNTRAINED = {"reference": ("reference", "never"), "raw": ("raw", "never"), "refreshed": ("expert", "every-9")}
"""The tier and the `refresh` of models with random weights."""
MODELS = ["edge", "edge-local", *UNTRAINED]


@functools.cache
def model_named(name):
    if name not in UNTRAINED:
        return graphsched.load_model(name)
    tier, refresh = UNTRAINED[name]
    problem = PROBLEM.with_features(tier)
    torch.manual_seed(0)
    policy = Policy(problem.schema.restricted(tier), NetworkSettings(depth=1, refresh=refresh), {})
    return Model("edge", policy, problem.env_settings(), tier)


def run_live(model, instance, batch_end, reports=("batch",), lateness=0.0, asks_after_each_event=False):
    """Play a system with a heap of timers, and return its trace. A batch ends at `batch_end`."""
    controller, timers, order, tasks, task_of = LiveController(model, instance), [], itertools.count(), [], {}

    def at(time, *calls):
        heapq.heappush(timers, (time, next(order), calls))

    for user, time in enumerate(instance.first_decisions):
        at(time, (controller.user_joined, user))
    while timers and (now := timers[0][0]) < instance.horizon:
        for report, agent in heapq.heappop(timers)[2]:
            report(agent, now)
        if timers and timers[0][0] == now and not asks_after_each_event:
            continue
        while decision := controller.next_decision(now):
            match decision:
                case Wait(user, until):
                    at(until + lateness, (controller.wait_ended, user))
                case Hold(_, until):
                    at(until + lateness)
                case Assign(user, server):
                    tasks.append([user, server, now, math.nan, math.nan])
                    task_of[user] = tasks[-1]
                case Start(server, users):
                    end = batch_end(server, now)
                    calls = {
                        "batch": [(controller.batch_ended, server)],
                        "tasks": [(controller.task_ended, user) for user in users],
                    }
                    at(end, *(call for kind in reports for call in calls[kind]))
                    for user in users:
                        task_of[user][3:] = now, end
    user, server, *times = np.array(tasks).T
    return Trace(user.astype(int), server.astype(int), *times, tuple(each.name for each in instance.servers))


def assert_decides_as_solve(model, instance, seed=0, **how):
    rng = np.random.default_rng(seed)
    first_decisions = tuple(rng.uniform(0, instance.start_spread, instance.users))
    instance = dataclasses.replace(instance, first_decisions=first_decisions)
    solved = graphsched.solve("edge", instance, model=model, seed=seed)
    trace = solved.solution
    ends = dict(zip(zip(trace.server, trace.start, strict=True), trace.end, strict=True))
    live = run_live(model, instance, lambda server, start: ends[server, start], **how)
    for column in ("user", "server", "generated", "start", "end"):
        np.testing.assert_array_equal(getattr(live, column), getattr(trace, column))
    assert graphsched.check("edge", instance, live).objective == solved.objective


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=8)
@given(scenarios(), st.integers(0, 99))
def test_it_decides_as_solve_does_with_ties_full_queues_and_noise(name, instance, seed):
    assert_decides_as_solve(model_named(name), instance, seed)


@pytest.mark.parametrize("reports", [("batch",), ("tasks",), ("batch", "tasks"), ("tasks", "batch")])
def test_an_end_may_be_reported_for_the_batch_or_its_tasks_and_booked_users_one_by_one(reports):
    instance = scenario(9, [4, 5, 6, 7], [5, 6, 8], service_noise=0.2, start_spread=5)
    assert_decides_as_solve(model_named("edge"), instance, reports=reports, asks_after_each_event=True)


def test_late_timers_hold_nobody_up():
    instance = scenario(6, [4, 5, 6], [5, 6], first_decisions=[0] * 6, horizon=200)
    trace = run_live(model_named("edge"), instance, lambda _, start: start + 5, lateness=0.25)
    assert all(trace.generated[trace.user == user].max() > 170 for user in range(6))


@pytest.mark.parametrize("name", ["edge", "edge-local", "reference"])
@pytest.mark.parametrize("noise", [True, False])
def test_the_manuals_simpy_example_gets_the_age_of_solve(name, noise, monkeypatch):
    page = (Path(__file__).parents[4] / "docs/edge.md").read_text()
    (code,) = [code for code in re.findall(r"(?ms)^```python\n(.*?)^```", page) if "simpy" in code]
    if not noise:
        code = code.replace("rng.lognormvariate(-0.02, 0.2)", "1").replace('noise": 0.2', 'noise": 0')
    model = model_named(name)
    monkeypatch.setattr(graphsched, "load_model", lambda _: model)
    exec(code, variables := {})
    assert variables["live_age"] == pytest.approx(variables["solved_age"], rel=1e-9)


def busy_controller():
    """At time 3, user 0's task has run since 2 and user 1's is queued. User 2 waits, and 3 has not joined."""
    servers = [{"name": "gpu", "batch_time": [5]}, {"name": "spare", "batch_time": [5], "reaches": [3]}]
    fleet = {"users": 4, "min_wait": 2, "max_wait": 2, "horizon": 99, "servers": servers}
    controller = LiveController(model_named("edge"), fleet)
    script = [
        (controller.user_joined, 0, 0, [Wait(0, 2)]),
        (controller.user_joined, 1, 1, [Wait(1, 3)]),
        (controller.wait_ended, 0, 2, [Assign(0, 0), Start(0, (0,))]),
        (controller.user_joined, 2, 2, [Wait(2, 4)]),
        (controller.wait_ended, 1, 3, [Assign(1, 0)]),
    ]
    for report, user, time, decisions in script:
        report(user, time)
        assert due(controller, time) == decisions
    return controller


def due(controller, time):
    return list(iter(lambda: controller.next_decision(time), None))


@pytest.mark.parametrize(
    ("event", "agent", "time", "message"),
    [
        ("user_joined", 0, 3.5, "user 0 has joined before"),
        ("user_joined", 4, 3.5, "users are numbered 0 to 3"),
        ("wait_ended", -1, 3.5, "users are numbered 0 to 3"),
        ("wait_ended", 2, 3.5, "user 2 waits until 4"),
        ("wait_ended", 3, 3.5, "user 3 has not joined"),
        ("wait_ended", 0, 3.5, "the task of user 0 runs at server 'gpu'"),
        ("task_ended", 1, 3.5, "the task of user 1 is queued at server 'gpu'"),
        ("task_ended", 2, 3.5, "user 2 waits until 4"),
        ("batch_ended", 1, 3.5, "server 'spare' runs no batch"),
        ("batch_ended", "gpu", 3.5, "servers are numbered 0 to 1"),
        ("batch_ended", 0, 2.5, "the time goes back, since it is 3.0 already"),
        ("batch_ended", 0, math.nan, "the time must be a finite number"),
        ("batch_ended", 0, math.inf, "the time must be a finite number"),
    ],
)
def test_an_impossible_event_is_refused_and_changes_nothing(event, agent, time, message):
    controller = busy_controller()
    with pytest.raises(graphsched.InputError, match=re.escape(f"{event}({agent}, {time}): {message}")):
        getattr(controller, event)(agent, time)
    controller.batch_ended(0, 3.25)
    assert due(controller, 3.25) == [Wait(0, 5.25), Start(0, (1,))]


def test_a_batch_ends_only_when_reported_and_only_once():
    controller = busy_controller()
    assert due(controller, 1000) == []
    controller.batch_ended(0, 1000)
    controller.task_ended(0, 1000)
    assert due(controller, 1000) == [Wait(0, 1002), Start(0, (1,))]
    with pytest.raises(graphsched.InputError, match="started its batch at this very time"):
        controller.batch_ended(0, 1000)
    with pytest.raises(graphsched.InputError, match="user 0 waits until 1002"):
        controller.task_ended(0, 1000)


def test_only_a_loaded_edge_model_is_accepted():
    with pytest.raises(graphsched.InputError, match=r"is a str; pass what graphsched\.load_model returns"):
        LiveController("edge")
    with pytest.raises(graphsched.InputError, match="is a model for jobshop, not for edge"):
        LiveController(graphsched.load_model("jobshop"))
