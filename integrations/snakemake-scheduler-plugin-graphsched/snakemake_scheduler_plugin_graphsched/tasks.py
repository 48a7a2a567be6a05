"""What the scheduler knows of a job, and its estimates of runtimes. Nothing here depends on Snakemake.

Times are in seconds from the start of the run.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

Job = Any
"""Snakemake's object for a job, or for a group of jobs that are started together."""
Resources = Mapping[str, int]
"""Amounts by Snakemake's names, such as `_cores` and `mem_mb`."""

_FIRST_GUESS_S = 60.0
"""The runtime of a job while no runtime at all is known. It is the least that a rule can state."""


class Task(NamedTuple):
    """The description of one job."""

    rule: str
    needs: Resources
    """What it takes of each limited resource."""
    runtime_s: float | None = None
    """The runtime that it states, if any."""
    priority: float = 0
    is_checkpoint: bool = False
    """Whether its end may add jobs to the DAG."""


class Waiting(NamedTuple):
    """A job that has not started."""

    task: Task
    parents: Collection[Job]
    """The jobs that it depends on, and that are waiting or running."""


class Busy(NamedTuple):
    """The resources that a running job takes, and when it is expected to free them."""

    needs: Resources
    end_s: float


class Runtimes:
    """Estimates a job's runtime: the one that it states, or else the mean of its rule's finished jobs."""

    def __init__(self) -> None:
        self._total_s: dict[str, float] = defaultdict(float)
        self._count: dict[str, int] = defaultdict(int)
        self._guess_s = _FIRST_GUESS_S

    def record(self, task: Task, runtime_s: float) -> None:
        """Note how long a successful job took."""
        self._total_s[task.rule] += runtime_s
        self._count[task.rule] += 1

    def known_s(self, task: Task) -> float | None:
        """Return the estimate, or None if the job states no runtime and none of its rule has finished."""
        if task.runtime_s is None and task.rule in self._count:
            return self._total_s[task.rule] / self._count[task.rule]
        return task.runtime_s

    def estimate_s(self, task: Task) -> float:
        """Return the estimate, or the guess if there is none."""
        known_s = self.known_s(task)
        return self._guess_s if known_s is None else known_s

    def renew_guess(self, unfinished: Iterable[Task]) -> None:
        """Guess the mean estimate of these jobs or, if they have none, the mean of all finished jobs."""
        if estimates_s := [known_s for task in unfinished if (known_s := self.known_s(task))]:
            self._guess_s = fmean(estimates_s)
        elif self._count:
            self._guess_s = sum(self._total_s.values()) / sum(self._count.values())
