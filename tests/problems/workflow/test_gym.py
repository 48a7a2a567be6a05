"""The Gymnasium environment of workflows."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import graphsched
from graphsched.problems.workflow.gym import WorkflowEnv
from tests.problems.workflow.cases import make_instance


def test_gymnasium_accepts_the_environment():
    env = WorkflowEnv(size="12x3")
    check_env(env, skip_render_check=True)
    observation, info = env.reset(seed=0)
    total, done = 0.0, False
    while not done:
        assert observation["action_mask"].sum() == len(info["nodes"])
        observation, reward, done, _, info = env.step(env.action_space.sample(observation["action_mask"]))
        total += reward
    assert graphsched.check("workflow", env.instance, info["solution"]).objective == pytest.approx(-total)


def test_a_masked_gymnasium_action_changes_nothing():
    env = WorkflowEnv(make_instance([1, 1], [(0, 1, 0)]))
    before, _ = env.reset()
    after, reward, done, _, info = env.step(3)
    assert (reward, done, info["invalid_action"]) == (0, False, True)
    assert np.array_equal(before["candidates"], after["candidates"])
