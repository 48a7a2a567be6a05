"""Episodes that follow a given schedule."""

import numpy as np
import pytest

import graphsched
from graphsched.problems.workflow.guide import GuidedRawVectorEnv, GuidedVectorEnv
from graphsched.problems.workflow.mdp.env import EnvSettings


@pytest.mark.parametrize("tier", ["raw", "expert"])
def test_episodes_follow_hefts_schedule(tier):
    instances = graphsched.generate("workflow", "5-20x2-4", 8, carbon_weight=0.0)
    schedules = [graphsched.solve("workflow", each, method="heft").solution for each in instances]
    env = GuidedRawVectorEnv(instances, 2) if tier == "raw" else GuidedVectorEnv(instances, 2, EnvSettings())
    guide = env.guide(schedules)
    while pending := env.observe():
        env.step([guide(decisions) for decisions in pending])
    for episode in range(2 * len(instances)):
        built, given = env.solution(episode).tasks, schedules[episode // 2].tasks
        assert [task.vm for task in built] == [task.vm for task in given]
        if tier == "raw":  # With expert features, the tasks may go in another order.
            assert np.allclose([task.start for task in built], [task.start for task in given])
