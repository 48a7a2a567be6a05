"""What the job shop's environments have in common: a batch of episodes, and the schedules that they build."""

from collections.abc import Callable, Sequence

import numpy as np

from graphsched.core import Actions, Decisions
from graphsched.problems.jobshop.instance import Shop
from graphsched.problems.jobshop.mdp.guide import ScheduleGuide
from graphsched.problems.jobshop.mdp.state import State, episode_rows
from graphsched.problems.jobshop.solution import Schedule, build_schedule


class ShopEpisodes:
    """`repeats` episodes of each shop. A subclass adds the observations, the steps and the rewards.

    Args:
        shops: The instances.
        repeats: The number of episodes of each.
        state: The tables of those episodes, with nothing scheduled yet.

    Attributes:
        stream_episode: The episode of each reward stream. Each episode has one.
        lengths: About how many steps each episode takes.
    """

    def __init__(self, shops: Sequence[Shop], repeats: int, state: State) -> None:
        self._shops = shops
        self._repeats = repeats
        self._state = state
        self.stream_episode = np.arange(len(state.episodes))
        # Roughly a third of the operations have no competitor, and so take no step.
        self.lengths = state.episodes["operation_count"] * 2 // 3 + 1

    def objectives(self) -> np.ndarray:
        """Return each episode's makespan, in its shop's unit."""
        job_ends = self._state.jobs["ready_time"]  # When each job's last scheduled operation ends.
        return np.maximum.reduceat(job_ends, self._state.episodes["first_job"]).astype(float)

    def solution(self, episode: int) -> Schedule:
        """Return the schedule of an episode that has ended."""
        shop = self._shops[episode // self._repeats]
        progress, _, _ = episode_rows(self._state, episode)  # Each operation's option and start.
        # The state numbers the options of all shops in one sequence, and a shop numbers its own from 0.
        first_operation = self._state.episodes["first_operation"][episode]
        first_option = self._state.operations["first_option"][first_operation]
        return build_schedule(shop, progress["option"] - first_option, progress["start_time"])

    def guide(self, solutions: Sequence[Schedule]) -> Callable[[Decisions], Actions]:
        """Return the choices by which each episode follows its shop's schedule, as a `GuidedEnv` does."""
        return ScheduleGuide(self._shops, solutions, self._state)
