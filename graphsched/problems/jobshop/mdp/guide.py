"""Turn any schedule into choices under the rule of Giffler and Thompson, so that a policy can imitate it.

A decision's candidates compete for one machine. If the operation that the schedule runs next on that machine
is among them, it is chosen. If not, the schedule leaves the machine idle until the candidate that ends first
would have ended, so that one is chosen, and delays nothing.

Hence no operation ends later than in the schedule, and a schedule that the rule can build is built again
exactly. An operation that takes no time is the exception, since under the rule it waits for its machine.

`State` has record arrays with the rows of all episodes end to end. An episode's `conflict_machine` is the one
that is competed for, and its rows of `candidates` hold a row of `jobs` and a row of `options` for each. A
job's `next_operation` counts from its episode's `first_operation`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphsched.core import Actions, Decisions
from graphsched.problems.jobshop.instance import Shop
from graphsched.problems.jobshop.mdp.state import State, episode_rows
from graphsched.problems.jobshop.solution import Schedule


class _Target(NamedTuple):
    """The schedule to follow. Each array has an entry for every operation of the shop."""

    job: np.ndarray
    machine: np.ndarray
    start: np.ndarray


def _target(shop: Shop, schedule: Schedule) -> _Target:
    # Placements sort by their job and their index in it, which is how a shop numbers its operations.
    _, _, machine, start, _ = np.array(sorted(schedule.operations)).T
    return _Target(shop.job, machine, start)


class ScheduleGuide:
    """Answers the pending decisions of a batch of episodes, so that each follows its shop's schedule.

    Args:
        shops: The instances.
        schedules: A feasible schedule of each.
        state: The tables of the episodes, which the environment changes in place.
    """

    def __init__(self, shops: Sequence[Shop], schedules: Sequence[Schedule], state: State) -> None:
        self._targets = [_target(shop, schedule) for shop, schedule in zip(shops, schedules, strict=True)]
        self._repeats = len(state.episodes) // len(shops)
        self._state = state

    def __call__(self, decisions: Decisions) -> Actions:
        """Return a choice for each of the pending decisions."""
        choices = [self._choose(episode) for episode in decisions.episode.tolist()]
        return Actions(np.array(choices, np.int64), np.empty(0, np.float32))

    def _choose(self, episode_index: int) -> int:
        state, target = self._state, self._targets[episode_index // self._repeats]
        episode = state.episodes[episode_index]
        _, jobs, machines = episode_rows(state, episode_index)
        machine, first_job = episode["conflict_machine"], episode["first_job"]
        job_rows, option_rows = state.candidates[first_job : first_job + episode["candidate_count"]].T
        candidate_jobs = job_rows - first_job

        next_operations = jobs["next_operation"] - episode["first_operation"]
        is_unscheduled = np.arange(len(target.job)) >= next_operations[target.job]
        if len(queue := np.flatnonzero(is_unscheduled & (target.machine == machine))):
            is_next = next_operations[candidate_jobs] == queue[target.start[queue].argmin()]
            if is_next.any():
                return int(is_next.argmax())
        start_times = np.maximum(jobs["ready_time"][candidate_jobs], machines["free_time"][machine])
        return int((start_times + state.options["time"][option_rows]).argmin())
