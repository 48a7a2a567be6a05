"""The reference game: its vectors, actions, rewards and lambda, and the recipe that trains it."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphsched
from graphsched.conformance import random_actions
from graphsched.core import Actions, bundled
from graphsched.problems.edge.mdp.reference.env import ReferenceSettings
from graphsched.problems.edge.mdp.relaxation import fluid_relaxation
from graphsched.problems.edge.mdp.state import ROLES
from graphsched.problems.edge.problem import PROBLEM
from graphsched.problems.edge.simulator import EdgeBatchEnv
from graphsched.training.recipe import read_recipe, resolve
from tests.problems.edge.cases import scenario, scenarios

REFERENCE = PROBLEM.with_features("reference")
RECIPE = bundled("train", "reference-edge.toml")
SHORTEST, MIDDLE, LONGEST = -30.0, 0.0, 30.0
"""The actions for the waits at the ends of their range, and halfway."""


def reference_env(instance, seed=0, **keys):
    return REFERENCE.env([instance], 1, np.random.default_rng(seed), ReferenceSettings(**keys))


def act(env, choice=0, value=MIDDLE):
    return env.step([Actions(np.array([choice]), np.array([value], np.float32))])


def unsquashed(features):
    return features / (1 - np.abs(features.astype(float)) / 3)


def test_an_episode_in_a_batch_is_observed_as_it_is_alone():
    def seen_in_last_episode(instances):
        env, seen = REFERENCE.env(instances, 1, np.random.default_rng(0), ReferenceSettings()), []
        while pending := env.observe():
            for each in pending:
                if each.episode[-1] == len(instances) - 1:
                    own = slice(each.offsets[-2], None)
                    arrays = each.context[-1], each.state[-1], each.nodes[own], each.features[own]
                    seen.append([array.tolist() for array in arrays])
            last_candidates = [np.diff(each.offsets) - 1 for each in pending]
            env.step([Actions(choice, np.zeros(len(choice), np.float32)) for choice in last_candidates])
        return seen

    instance = scenario(3, [3, 4], [5, 6], first_decisions=[0, 1, 2], horizon=40)
    assert seen_in_last_episode([scenario(5, [2], horizon=40), instance]) == seen_in_last_episode([instance])


@settings(max_examples=12)
@given(scenarios(), st.integers(0, 99))
def test_the_networks_get_the_plain_simulators_vectors_and_rewards_and_nothing_else(instance, seed):
    env, plain = reference_env(instance, seed), EdgeBatchEnv(instance, reward="reference", seed=seed)
    users, servers, unit = instance.users, len(instance.servers), fluid_relaxation(instance).age
    rng = np.random.default_rng(seed)

    def own_values(user, now):
        return (plain.user_observation(user)[:3] - [now, now, 0]) / unit

    def arrivals(server, now, places):
        length, *times = plain.server_observation(server)
        return np.append((np.array(times[: int(length)]) - now) / unit, np.zeros(places - int(length)))

    while pending := env.observe():
        (decisions,), turn = pending, plain.turn()
        assert (ROLES[decisions.role], decisions.agent[0]) == (turn.role, turn.agent)
        lengths, flags = plain.user_observation(0)[3:].reshape(2, servers)
        # Undoing the squash turns a flag of 1, which had none, into 1.5.
        lengths, flags, padding = lengths * servers / users, 1.5 * flags, np.zeros(32 - servers)
        if turn.role == "server.start":
            vector = [lengths[turn.agent], *arrivals(turn.agent, turn.time, 66)]
        else:
            vector = [*own_values(turn.agent, turn.time), *lengths, *padding, *flags, *padding]
        assert np.allclose(unsquashed(decisions.context[0]), vector, rtol=1e-3, atol=1e-6)
        state = [own_values(user, turn.time) for user in range(users)] + [lengths]
        state = np.concatenate(
            state + [arrivals(each, turn.time, users) for each in range(servers)] + [flags]
        )
        assert np.allclose(unsquashed(decisions.state[0, : len(state)]), state, rtol=1e-3, atol=1e-6)
        assert not decisions.state[0, len(state) :].any()

        choice = random_actions(REFERENCE.schema, decisions, rng).choice[0]
        if turn.role == "user.wait":
            # The other waits would reach the two environments with different rounding.
            value, action = [(-math.inf, instance.min_wait), (math.inf, instance.max_wait)][rng.integers(2)]
        elif turn.role == "user.assign":
            assert decisions.nodes[:, 0].tolist() == np.flatnonzero(turn.mask).tolist()
            value, action = 0.0, decisions.nodes[choice, 0]
        else:
            value, action = 0.0, 1 - choice
        rewards = plain.step([action])[0]
        while (turn := plain.turn()) and turn.mask.sum() == 1:
            rewards = rewards + plain.step([turn.mask.argmax()])[0]
        assert np.allclose(act(env, choice, value).reward * unit**2, rewards)
    assert env.objectives() == pytest.approx(plain.objectives())


@pytest.mark.parametrize(
    ("action", "wait"), [(SHORTEST, 2), (MIDDLE, 6), (math.atanh(0.5), 8), (LONGEST, 10)]
)
def test_a_wait_is_the_tanh_of_the_action_within_its_range(action, wait):
    env = reference_env(scenario(1, [3], min_wait=2))
    act(env, value=action)
    assert env.solution(0).generated[0] == pytest.approx(wait)


def test_a_hold_lasts_until_max_hold_if_no_task_arrives():
    env = reference_env(scenario(2, [3, 4], server={"max_hold": 7}))
    act(env, value=SHORTEST)
    act(env, value=LONGEST)
    act(env, choice=1)
    assert env.solution(0).start[0] == 1 + 7


@pytest.mark.parametrize("fixed_lambda", [None, 0, 10])
def test_rewards_and_lambda_are_those_worked_by_hand(fixed_lambda):
    """One user waits 2 before each task, which takes 4. So tasks run from 2 to 6, and from 8 to 12."""
    instance = scenario(1, [4], min_wait=1, max_wait=3, horizon=15)
    env, unit = reference_env(instance, fixed_lambda=fixed_lambda), fluid_relaxation(instance).age
    # The age rises from 0 to 6, and then from 4 to 10. So the area is 18 by time 6, and 60 by time 12.
    learned = [(18 + unit**2) / (6 + unit), (60 + unit**2) / (12 + unit)]
    first_lambda, second_lambda = learned if fixed_lambda is None else [fixed_lambda] * 2
    first = -(0.5 * (6**2 - 4**2) - first_lambda * (0 - 0 + 2))
    second = -(0.5 * ((12 - 2) ** 2 - 4**2) - second_lambda * (6 - 2 + 2))
    unfinished = -0.5 * (15 - 8) ** 2
    outcomes = [act(env) for _ in range(3)]
    expected = [[first, first], [second, second], [unfinished, 0]]  # The user's, and the server's.
    assert np.allclose([each.reward * unit**2 for each in outcomes], expected)
    assert np.allclose([each.discount[0] for each in outcomes], [math.exp(-6 / (2 * unit))] * 2 + [0])


@pytest.mark.parametrize(
    ("instance", "message"),
    [
        (scenario(2, *[[3]] * 33), "room for 32 servers, but it has 33"),
        (scenario(70, [3] * 68), "room for 66 tasks that wait for a batch to fill, but it has 67"),
        (scenario(256, [3]), "room for 1024 values of the global state, but it has 1026"),
    ],
)
def test_a_scenario_that_is_too_large_for_the_vectors_is_refused(instance, message):
    with pytest.raises(graphsched.InputError, match=message):
        reference_env(instance)


def test_solving_needs_no_room_for_the_global_state():
    assert REFERENCE.rehearsal(
        [scenario(256, [3])], 1, np.random.default_rng(0), ReferenceSettings()
    ).observe()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": {"announce": True}}, "announce: the reference observations have no announcements"),
        ({"problem": "jobshop"}, "features: jobshop has only raw and expert features"),
    ],
)
def test_a_recipe_that_cannot_have_reference_observations_is_refused(changes, message):
    with pytest.raises(graphsched.InputError, match=message):
        resolve(read_recipe(RECIPE) | changes)


@pytest.mark.parametrize("heads", ["shared", "per-agent"])
def test_the_recipe_trains_a_model_that_solves(heads, tmp_path):
    small = {"ddpg": {"instances": 2, "max_steps": 40, "steps": 2}, "validation": {"instances": 1}}
    graphsched.train(
        RECIPE, out=tmp_path, updates=1, generator={"length": 1}, network={"heads": heads}, **small
    )
    model = graphsched.load_model(tmp_path)
    assert (model.features, model.env.announce, model.env.reward) == ("reference", False, "reference")
    assert resolve(read_recipe(tmp_path / "recipe.toml")).algorithm == "maddpg"
    assert graphsched.solve("edge", scenario(6, [6, 8], [6, 8]), model=model).feasible
