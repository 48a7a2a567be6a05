"""The Gymnasium environment of workflows."""

import copy

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import SyncVectorEnv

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


def place(env, info, task, vm):
    return env.step(info["nodes"].tolist().index([task, vm]))


@pytest.mark.parametrize("objective", ["carbon", "energy"])
@pytest.mark.parametrize("make", [WorkflowEnv, lambda instance: graphsched.make_env("workflow", instance)])
def test_the_observation_has_each_tasks_carbon_so_far(make, objective):
    vms, curves = [(0, 2.0), (1, 1.0)], [[300, 100], 50]
    env = make(make_instance([3000, 4800], [(0, 1, 0)], vms, curves, objective=objective))
    observation, info = env.reset()
    assert observation["task_carbon_g"].tolist() == [0, 0]
    observation, *_, info = place(env, info, task=0, vm=1)
    assert observation["task_carbon_g"].tolist() == [3000 * 50, 0]
    # It runs from 3,000 s to 5,400 s, which is 600 s at 300 g/kWh and 1,800 s at 100.
    observation, *_ = place(env, info, task=1, vm=0)
    assert observation["task_carbon_g"].tolist() == [3000 * 50, 4800 * 150]
    assert observation in env.observation_space


def test_the_observation_can_leave_out_the_carbon():
    env = WorkflowEnv(size="9x3", task_carbon=False)
    assert list(env.reset()[0]) == list(env.observation_space) == ["candidates", "context", "action_mask"]
    assert env.observation_space == WorkflowEnv(size="20x3", task_carbon=False).observation_space


def test_the_relative_reward_of_two_workflows_without_insertion_on_a_worked_case():
    # Task 1 follows task 0. Task 2 is a workflow of its own. The estimate begins at 15 s, with all on VM 0.
    instance = make_instance([10, 20, 4], [(0, 1, 0)], [(0, 2.0), (1, 1.0)], [300, 100], insertion=False)
    env = WorkflowEnv(instance, reward="relative")
    _, info = env.reset()
    rewards = []
    for task, vm in [(0, 1), (1, 0), (2, 0)]:
        _, reward, _, _, info = place(env, info, task, vm)
        rewards.append(reward)
    # The estimate goes to 20, 20 and 22 s, as task 2 may not fill the gap before task 1. The carbon goes to
    # 1,000, 7,000 and 8,200 g.
    assert rewards == pytest.approx([-5 / 20 - 1, -6000 / 7000, -2 / 22 - 1200 / 8200])


def test_the_nodes_in_the_info_behave_as_an_array():
    nodes = WorkflowEnv(make_instance([2, 1], vms=[(0, 1.0), (0, 2.0)])).reset()[1]["nodes"]
    for each in (nodes, copy.deepcopy(nodes)):
        assert np.array_equal(each, [[0, 0], [0, 1], [1, 0], [1, 1]])
        assert (each.shape, each[:, 1].tolist(), tuple(each[2])) == ((4, 2), [0, 1, 0, 1], (1, 0))
        assert (each == [1, 0]).all(axis=1).argmax() == 2
        assert (2 * each).sum() == 8


def test_a_vector_environment_gives_each_episodes_own_nodes():
    vector = SyncVectorEnv([lambda: WorkflowEnv(size="6-12x2-3", render_mode="ansi")] * 3)
    observations, infos = vector.reset(seed=0)
    ended = 0
    while ended < 6:
        counts = [0 if nodes is None else len(nodes) for nodes in infos.get("nodes", [None] * 3)]
        assert counts == observations["action_mask"].sum(axis=1).tolist()
        observations, _, terminated, _, infos = vector.step(np.zeros(3, int))
        ended += terminated.sum()
    assert all(text.startswith("workflow: ") for text in vector.render())


def test_a_copy_in_mid_episode_goes_on_alone_and_alike():
    env = WorkflowEnv(size="8x3", reward="relative")
    env.reset(seed=0)
    for _ in range(3):
        env.step(1)
    copied = copy.deepcopy(env)
    expected = [env.step(0) for _ in range(5)]
    assert expected[-1][2]
    assert data_equivalence([copied.step(0) for _ in range(5)], expected, exact=True)
