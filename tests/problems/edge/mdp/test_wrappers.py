"""The PettingZoo environment."""

import copy

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

import graphsched
from graphsched.problems.edge.aec import EdgeAECEnv
from tests.problems.edge.cases import scenario

# These ask for one bounded space for all agents, which roles with different observations cannot have.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.*")


@pytest.mark.parametrize("reward", ["reference", "team"])
def test_pettingzoos_own_tests_pass(reward, capsys):
    instance = scenario(
        4, [3, 4], [5], server={"max_queue": 2}, service_noise=0.2, start_spread=3, horizon=150
    )
    api_test(EdgeAECEnv(instance, reward=reward), num_cycles=300)
    seed_test(lambda: EdgeAECEnv(instance, reward=reward))
    assert "Passed API test" in capsys.readouterr().out


def test_observations_state_and_rewards_are_the_reference_ones():
    instance = scenario(2, [6, 8], [5], server={"max_queue": 2}, horizon=30)
    env = EdgeAECEnv(instance, fixed_lambda=10)
    env.reset(seed=0)
    script = [("wait_0", 1), ("wait_1", 2), ("assign_0", 0), ("start_0", 1), ("assign_1", 0)]
    for agent, action in script:
        assert env.agent_selection == agent
        env.step(action)
    # At time 7, user 0's task of time 1 is done, and user 1's of time 2 waits at the idle server 0.
    seen, reward, *_ = env.last()
    assert env.agent_selection == "wait_0" and seen["observation"].tolist() == [1, 7, 1, 1, 0, 1, 1]
    assert reward == env.rewards["assign_0"] == env.rewards["start_0"] == -(0.5 * (7**2 - 6**2) - 10 * 1)
    assert env.observe("start_0")["observation"].tolist() == [1, 2, 0]
    assert env.state().tolist() == [1, 7, 1, 0, 0, 2, 1, 0, 2, 0, 0, 0, 1, 1]
    assert env.state_space.contains(env.state())
    with pytest.raises(graphsched.InputError, match=r"user 0 .* NaN"):
        env.step(np.array([np.nan]))


def play_to_the_end(env):
    """Wait 2, take the first legal action otherwise, and return all that the agents were told."""
    told = []
    for agent in env.agent_iter():
        seen, reward, _, truncated, info = env.last()
        told.append((agent, seen["observation"].tolist(), reward, info))
        env.step(None if truncated else seen["action_mask"].argmax() if "action_mask" in seen else 2)
    return told


@pytest.mark.parametrize("reward", ["reference", "team"])
def test_a_deep_copy_goes_on_alone_with_the_same_noise(reward):
    env = EdgeAECEnv(scenario(3, [3, 4], [5], service_noise=0.3, start_spread=3), reward=reward)
    unstarted = copy.deepcopy(env)
    for each in (env, unstarted):
        each.reset(seed=4)
        each.step(1)
    twin = copy.deepcopy(env)
    assert play_to_the_end(twin) == play_to_the_end(env) == play_to_the_end(unstarted)
    env.reset()
    twin.reset()
    assert play_to_the_end(twin) == play_to_the_end(env)


@pytest.mark.parametrize("mode", [None, "ansi", "human"])
def test_each_render_mode_returns_or_prints_the_queues(mode, capsys):
    env = EdgeAECEnv(scenario(1, [3], server={"name": "gpu"}), render_mode=mode)
    env.reset(seed=0)
    env.step(2)
    env.step(0)
    line = "time 2: start_0 decides; gpu is idle with a queue of 1"
    assert capsys.readouterr().out.splitlines()[2:] == ([line] if mode == "human" else [])
    assert (env.render_mode, env.render()) == (mode, line if mode == "ansi" else None)


def test_an_unknown_render_mode_is_refused():
    with pytest.raises(graphsched.InputError, match="unknown render_mode 'film'; choose from ansi, human"):
        EdgeAECEnv(render_mode="film")
