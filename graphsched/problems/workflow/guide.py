"""The workflow environments with the means to follow a schedule, so that a policy can imitate it.

Among a decision's candidates, the task that the schedule starts first is chosen, on the schedule's VM. With
raw features every ready task and every VM is a candidate, so each task gets the schedule's VM, unless that
would break a deadline. With expert features only the most urgent tasks are, so their order may differ. A task
takes its earliest start on that VM, even where the schedule waits for a cleaner hour.

A candidate's nodes are its task and, unless only a task is being chosen, its VM. A `Timing` has each task's
`vm` and `start_s`.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from graphsched.core.env import Actions, Decisions
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp import env
from graphsched.problems.workflow.mdp.conversion import to_timing
from graphsched.problems.workflow.mdp.raw import env as raw_env
from graphsched.problems.workflow.mdp.state import Timing
from graphsched.problems.workflow.solution import Schedule


def _closest_candidate(nodes: np.ndarray, timing: Timing) -> int:
    """Return the position of the candidate to choose, given the nodes of one decision's candidates."""
    tasks = nodes[:, 0]
    is_on_another_vm = (nodes[:, 1:] != timing.vm[tasks, None]).any(axis=1)
    return int(np.lexsort((timing.start_s[tasks], is_on_another_vm))[0])  # The last key counts most.


class _FollowsSchedules:
    _instances: list[Instance]
    """The instance of each episode."""

    def guide(self, solutions: Sequence[Schedule]) -> Callable[[Decisions], Actions]:
        """Return the choices by which each episode follows its instance's schedule, as a `GuidedEnv` does."""
        repeats = len(self._instances) // len(solutions)
        timings = list(map(to_timing, self._instances[::repeats], solutions))

        def choose(decisions: Decisions) -> Actions:
            choices = [
                _closest_candidate(decisions.nodes[first:end], timings[episode // repeats])
                for episode, (first, end) in zip(decisions.episode, pairwise(decisions.offsets), strict=True)
            ]
            return Actions(np.array(choices, np.int64), np.empty(0, np.float32))

        return choose


class GuidedVectorEnv(env.VectorEnv, _FollowsSchedules):
    """The environment with expert features, as a `GuidedEnv`."""


class GuidedRawVectorEnv(raw_env.VectorEnv, _FollowsSchedules):
    """The environment with raw features, as a `GuidedEnv`."""
