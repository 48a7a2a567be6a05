"""The simulator's rules and rewards, against known values and the checker."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphsched
from graphsched.problems.edge.mdp.relaxation import fluid_relaxation
from graphsched.problems.edge.simulator import EdgeBatchEnv
from tests.problems.edge.cases import (
    RANDOM_HORIZON,
    play,
    random_controller,
    replayed_area,
    scenario,
    scenarios,
)


def closed_form_case(setup, window):
    """The scenario and the controller of one case whose average age is known exactly.

    It has N users, who wait for w, and M servers with the batch time P and batches of up to B_max.
    """
    largest, count = setup.get("B_max", 1), setup.get("M", 1)
    table = (
        [2 * size + 4 for size in range(1, largest + 1)] if setup.get("P") == "2B+4" else [setup.get("P", 1)]
    )
    server = {"service_times": setup.get("service_cycle", [])}
    keys = {"warmup": window[0], "horizon": window[1], "first_decisions": setup.get("first_decision", [])}
    sent = Counter()

    def decide(turn, env):
        if turn.role == "user.wait":
            generated, done = env.user_observation(turn.agent)[:2]
            return setup.get("w") or setup["wait_after_long" if done - generated > 1 else "wait_after_short"]
        if turn.role == "user.assign":
            sent[turn.agent] += 1
            return (3 * (sent[turn.agent] - 1) + turn.agent // 2) % count
        return 1

    return scenario(setup["N"], *[table] * count, server=server, **keys), decide


def test_the_average_age_equals_each_closed_form(known):
    assert len(known["closed_form"]) == 11
    for case in known["closed_form"]:
        instance, decide = closed_form_case(case["setup"], case["window"])
        env, _ = play(instance, decide)
        report, exact = graphsched.check("edge", instance, env.trace()), Fraction(case["average_aoi_exact"])
        assert report.feasible, (case["name"], report.violations)
        assert [env.objectives()[0], report.objective] == pytest.approx([float(exact)] * 2, rel=1e-12)


def test_a_worked_trace_event_by_event_and_reward_by_reward(known):
    worked = known["hand_trace"]
    instance = scenario(3, *worked["setup"]["P"], server={"max_queue": 3}, horizon=25)
    env, events = EdgeBatchEnv(instance, reward="reference", fixed_lambda=10), worked["events"]
    assert len(events) == 30
    earned = np.zeros(5)  # The last step's rewards of 3 users and 2 servers, less those accounted for.
    for event in events:
        if event["event"] == "end":
            for user, task in event["users"].items():
                earned[int(user)] -= task["reward"]
            earned[3 + event["server"]] -= event["server_reward"]
            continue
        assert not earned.any(), f"before {event}"
        role, action = {
            "wait": ("user.wait", event.get("w")),
            "assign": ("user.assign", event.get("server")),
            "hold": ("server.start", 0),
            "start": ("server.start", 1),
        }[event["event"]]
        assert env.turn()[:3] == (event["t"], role, event.get("user", event.get("server")))
        if event["event"] == "assign":
            assert env.server_observation(event["server"])[0] == event["queue_len_after"] - 1
        earned = env.step([action])[0]
        if event["event"] == "start":
            trace = env.trace()
            batch = (trace.start == event["t"]) & (trace.server == event["server"])
            assert trace.user[batch].tolist() == event["batch"] and set(trace.end[batch]) == {event["ends"]}
    assert env.turn() is None
    assert (-earned).tolist() == [*worked["terminal_area_per_user"], 0, 0]
    report = graphsched.check("edge", instance, env.trace())
    assert report.feasible and [report.objective, env.objectives()[0]] == pytest.approx([8.98, 8.98])
    assert report.metrics["worst_user_aoi"] == pytest.approx(max(worked["aoi_integral_per_user"]) / 25)


@given(scenarios(), st.integers(0, 99))
def test_random_legal_actions_keep_every_rule(instance, seed):
    decide, assigned = random_controller(instance, seed), []
    limits = [server.max_queue for server in instance.servers]

    def watch(turn, env):
        assert (env.user_observation(0)[3 : 3 + len(limits)] <= limits).all()
        assigned.extend([turn.agent] * (turn.role == "user.assign"))
        return decide(turn, env)

    env, returns = play(instance, watch, reward="reference", fixed_lambda=0, seed=seed)
    trace, users = env.trace(), range(instance.users)
    assert trace.user.tolist() == assigned
    # The checker also finds a deadlock: a user with no task, or a server that holds, past its time.
    report = graphsched.check("edge", instance, trace)
    assert report.violations == ()
    area = sum(replayed_area(trace, user, instance.warmup, RANDOM_HORIZON) for user in users)
    age = area / instance.users / (RANDOM_HORIZON - instance.warmup)
    assert [env.objectives()[0], report.objective] == pytest.approx([age, age])
    assert returns[: instance.users] == pytest.approx(
        [-replayed_area(trace, user, 0, RANDOM_HORIZON) for user in users]
    )


def test_when_every_queue_is_full_users_wait_for_a_slot_in_turn():
    instance = scenario(3, [4], server={"max_queue": 1}, horizon=22, max_wait=1)
    trace = graphsched.solve("edge", instance, method="random").solution
    assert trace.user.tolist() == [0, 1, 2, 0, 1, 2]
    assert trace.generated.tolist() == trace.start.tolist() == [1, 5, 9, 13, 17, 21]


def test_a_starved_user_is_charged_in_the_objective_and_both_returns():
    instance = scenario(2, [4], max_wait=1000, horizon=200)

    def park_user_1(turn, _):
        return {"user.wait": 1000 if turn.agent else 1, "user.assign": 0, "server.start": 1}[turn.role]

    env, reference = play(instance, park_user_1, reward="reference", fixed_lambda=3)
    area, unit = replayed_area(env.trace(), 0, 0, 200) + 200**2 / 2, fluid_relaxation(instance).age
    assert env.objectives()[0] == pytest.approx(area / 2 / 200)
    assert reference[1] == -(200**2) / 2
    assert play(instance, park_user_1)[1][0] == pytest.approx(-(area - 2 * unit * 200) / unit**2)


def test_the_running_lambda_tracks_the_average_age():
    instance = scenario(1, [6], horizon=20_000)
    env, returns = play(
        instance, lambda turn, _: {"user.wait": 4, "user.assign": 0}.get(turn.role, 1), reward="reference"
    )
    assert env.current_lambda() == pytest.approx(6 + (6 + 4) / 2, rel=1e-3)
    assert abs(returns[0]) < 0.01 * 11 * 20_000


def test_hold_is_masked_by_the_timer_a_full_batch_and_an_empty_event_queue():
    def masks(instance, waits):
        """The time of the first two decisions of a server that holds when it may, and whether it may."""
        seen = []

        def decide(turn, _):
            if turn.role != "server.start":
                return waits[turn.agent] if turn.role == "user.wait" else 0
            seen.append((turn.time, bool(turn.mask[0])))
            return not turn.mask[0]

        play(instance, decide)
        return seen[:2]

    assert masks(scenario(2, [2, 3], max_wait=50), [1, 50]) == [(1, True), (10, False)]
    assert masks(scenario(3, [2, 3], max_wait=50), [1, 2, 50]) == [(1, True), (2, False)]
    assert masks(scenario(2, [2, 3, 4]), [1, 2]) == [(1, True), (2, False)]


def test_noise_has_mean_1_and_the_stated_spread():
    trace = graphsched.solve(
        "edge", scenario(1, [5], service_noise=0.3, horizon=3e5), method="random"
    ).solution
    factor = (trace.end - trace.start) / 5
    assert [factor.mean(), factor.std()] == pytest.approx([1, 0.3], abs=0.005)
    assert np.median(factor) == pytest.approx(1 / np.sqrt(1.09), abs=0.005)


def test_episodes_of_a_batch_play_as_they_do_alone():
    instances = [scenario(3, [4, 5], [3], horizon=60), scenario(5, [2, 3, 7], horizon=35)]
    env, deciders = (
        EdgeBatchEnv(instances, reward="reference"),
        [random_controller(each, 1) for each in instances],
    )
    totals = [0.0, 0.0]
    while any(turns := [env.turn(0), env.turn(1)]):
        earned = env.step(
            [decide(turn, env) if turn else 0 for decide, turn in zip(deciders, turns, strict=True)]
        )
        totals = [total + more for total, more in zip(totals, earned, strict=True)]
    for instance, objective, total in zip(instances, env.objectives(), totals, strict=True):
        alone, returns = play(instance, random_controller(instance, 1), reward="reference")
        assert alone.objectives()[0] == objective and returns.tolist() == total.tolist()


def test_an_illegal_action_is_named_and_changes_nothing():
    env = EdgeBatchEnv(scenario(1, [2], [3]))
    for wait, cause in ((np.nan, "user 0 .* NaN"), (11, "11, not 1 to 10")):
        with pytest.raises(graphsched.InputError, match=cause):
            env.step([wait])
    env.step([2])
    with pytest.raises(graphsched.InputError, match=r"user 0 .* 2 is masked; choose from \[0, 1\]"):
        env.step([2])
    assert env.turn()[:3] == (2, "user.assign", 0)


def test_blocked_users_go_on_in_the_order_of_their_waits_and_are_woken_one_by_one():
    # Users take their first decisions in the order 0, 1, 2, ..., but the later ones' waits end sooner.
    users = 50
    first_decisions = [user / 100 for user in range(users)]
    instance = scenario(
        users, [10], [10], server={"max_queue": 1}, first_decisions=first_decisions, horizon=250
    )

    def decide(turn, _):
        if turn.role == "user.wait":
            return 5 - 2 * turn.time if turn.time < 1 else 1
        return np.flatnonzero(turn.mask)[-1]

    env, _ = play(instance, decide)
    assert env.trace().user.tolist() == [49, 48, *range(48)]
    # A task has a wait, an attempt that is blocked, an assignment, a start and an end.
    assert env._state.episodes["handled_events"][0] < 8 * users
