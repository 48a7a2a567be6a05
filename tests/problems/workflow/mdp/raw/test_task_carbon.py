"""Each task's carbon in the Gymnasium observation of the raw tier."""

import graphsched
from tests.problems.workflow.cases import make_instance


def test_the_observation_has_each_tasks_carbon_so_far():
    instance = make_instance([10, 20], [(0, 1, 0)], [(0, 2.0), (1, 1.0)], [300, 100])
    env = graphsched.make_env("workflow", instance, features="raw")
    # Only one task is ready at a time, so each action is a VM.
    observations = [env.reset()[0], env.step(1)[0], env.step(0)[0]]
    assert [each["task_carbon_g"].tolist() for each in observations] == [[0, 0], [1000, 0], [1000, 6000]]
