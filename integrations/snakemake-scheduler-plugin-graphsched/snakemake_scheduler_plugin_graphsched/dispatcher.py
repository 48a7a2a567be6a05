"""Decide which ready jobs start, from a plan that is renewed as jobs end. Snakemake's objects are only keys.

Times are in seconds from the start of the run. A `Planner` makes the plans, in which each job is `Planned`.
It also says which jobs are `held`, because their planned time is cleaner than the present.
"""

import logging
import math
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from snakemake_scheduler_plugin_graphsched.backfilling import Queued, backfill, fits, without
from snakemake_scheduler_plugin_graphsched.settings import SchedulerSettings
from snakemake_scheduler_plugin_graphsched.tasks import Busy, Job, Resources, Runtimes, Task, Waiting

if TYPE_CHECKING:
    from snakemake_scheduler_plugin_graphsched.planner import Planned, Planner

_PLANNING_SHARE = 0.05
"""Planning again may take this share of the time in the long run."""
_PLANNING_BURST_S = 1.0
"""How far planning may get ahead of that share, so that a small DAG is planned again at every job's end."""
_OLDEST_PLAN_S = 60.0
"""A plan is renewed after this long even if no job has ended, since a running one may be overdue."""
_NOTABLE_CHANGE_S = 60.0
"""A hold is logged again if its end moves by this much."""


class Started(NamedTuple):
    """A running job."""

    task: Task
    start_s: float


class Dispatcher:
    """Follows one run, and releases its jobs.

    Args:
        settings: The user's settings.
        started: When the run started.
        clock: Gives the seconds since then.
        logger: Snakemake's logger.

    Attributes:
        running: The jobs that were released and have not ended.

    Raises:
        ApiError: A setting or the series is wrong.
    """

    def __init__(
        self,
        settings: SchedulerSettings,
        started: datetime,
        clock: Callable[[], float],
        logger: logging.Logger,
    ) -> None:
        self.running: dict[Job, Started] = {}
        self._settings, self._started, self._clock, self._logger = settings, started, clock, logger
        self._runtimes = Runtimes()
        self._planner: Planner | None = None
        self._plan: dict[Job, Planned] = {}
        self._plan_expires_s = -math.inf
        self._planning_paid_s = -math.inf
        """The time by which the planning so far is within its share."""
        self._logged_hold_s = -math.inf
        if settings != SchedulerSettings():
            self._load_planner()  # A wrong setting must be refused before any job starts.

    def end(self, job: Job, end_s: float | None) -> None:
        """Note that a running job finished at `end_s` or, with None, that it failed."""
        task, start_s = self.running.pop(job)
        if end_s is not None:
            self._runtimes.record(task, end_s - start_s)
        self._plan_expires_s = -math.inf

    def release(
        self,
        ready: Mapping[Job, Task],
        limits: Resources,
        read_waiting: Callable[[], Mapping[Job, Waiting]],
        most_jobs: int | None = None,
    ) -> list[Job]:
        """Return the jobs to start now, which then count as running.

        Args:
            ready: The jobs whose inputs are ready.
            limits: The most that all running jobs together may take.
            read_waiting: Gives all jobs that can still start, ready or not. It is called only to make a plan.
            most_jobs: How many may start, if that is limited.
        """
        if not self.has_room(ready, limits):
            return []
        left = without(self._free(limits), *(task.needs for task in ready.values()))
        all_fit = min(left.values(), default=0) >= 0
        if all_fit and self._settings.deadline is None and (most_jobs is None or len(ready) <= most_jobs):
            chosen = list(ready)  # There is nothing to choose, so no plan is needed.
        else:
            self._renew_plan(ready, limits, read_waiting)
            now_s = self._clock()
            # Cores are kept free only to wait for an end that there is an estimate of.
            running = [
                self._busy(each, now_s) if self._is_known(each.task) else Busy(each.task.needs, math.inf)
                for each in self.running.values()
            ]
            chosen = backfill(self._queue(ready, now_s), running, limits, now_s)[:most_jobs]
        self.running.update((job, Started(ready[job], self._clock())) for job in chosen)
        return chosen

    def has_room(self, ready: Mapping[Job, Task], limits: Resources) -> bool:
        """Say whether any of these jobs that has not started would fit beside the running ones."""
        free = self._free(limits)
        return any(fits(task.needs, free) for job, task in ready.items() if job not in self.running)

    def _free(self, limits: Resources) -> Resources:
        return without(limits, *(task.needs for task, _ in self.running.values()))

    def _load_planner(self) -> "Planner":
        if self._planner is None:
            from snakemake_scheduler_plugin_graphsched.planner import Planner

            self._planner = Planner(self._settings, self._started, self._logger)
        return self._planner

    def _renew_plan(
        self, ready: Mapping[Job, Task], limits: Resources, read_waiting: Callable[[], Mapping[Job, Waiting]]
    ) -> None:
        """Plan again if the plan lacks a ready job, or if it is out of date and there is time to."""
        planner, now_s = self._load_planner(), self._clock()
        is_affordable = now_s >= self._planning_paid_s - _PLANNING_BURST_S / _PLANNING_SHARE
        if ready.keys() <= self._plan.keys() and not (now_s >= self._plan_expires_s and is_affordable):
            return
        waiting, is_first = read_waiting(), not self._plan
        self._runtimes.renew_guess(task for task, _ in (*waiting.values(), *self.running.values()))
        running = {job: self._busy(each, now_s) for job, each in self.running.items()}
        self._plan = planner.plan(waiting, running, limits, self._runtimes, now_s)
        self._plan_expires_s = self._clock() + _OLDEST_PLAN_S
        if not is_first:  # The first plan may compile kernels, which says nothing of the cost of the next.
            cost_s = self._clock() - now_s
            self._planning_paid_s = max(self._planning_paid_s, now_s) + cost_s / _PLANNING_SHARE

    def _is_known(self, task: Task) -> bool:
        return self._runtimes.known_s(task) is not None

    def _busy(self, started: Started, now_s: float) -> Busy:
        """An overdue job is expected to take as long again as it is overdue."""
        left_s = started.start_s + self._runtimes.estimate_s(started.task) - now_s
        return Busy(started.task.needs, now_s + abs(left_s))

    def _queue(self, ready: Mapping[Job, Task], now_s: float) -> list[Queued]:
        """Return the ready jobs by Snakemake's priority, and then in the plan's order."""
        plan, held = self._plan, self._load_planner().held(list(ready), self._plan, now_s)
        # No job is held while one of lower priority may start.
        lowest = min((task.priority for job, task in ready.items() if job not in held), default=math.inf)
        held = {job for job in held if ready[job].priority <= lowest}
        self._log_hold(held)

        # Real ends differ from the plan's, so by planned start alone, a job of the critical path could find
        # itself behind jobs that were only meant to fill the time until it was ready.
        def position(job: Job) -> tuple[float, bool, float]:
            return -ready[job].priority, job in held or not plan[job].is_urgent, plan[job].start_s

        return [
            Queued(
                job,
                ready[job].needs,
                self._runtimes.estimate_s(ready[job]),
                plan[job].start_s if job in held else -math.inf,
            )
            for job in sorted(ready, key=position)
        ]

    def _log_hold(self, held: set[Job]) -> None:
        """Say why no job runs."""
        if not held or self.running:
            return
        until_s = min(self._plan[job].start_s for job in held)
        if abs(until_s - self._logged_hold_s) >= _NOTABLE_CHANGE_S:
            self._logged_hold_s = until_s
            until = self._load_planner().format_time(until_s)
            self._logger.info(
                f"graphsched: holding {len(held)} job(s) for cleaner electricity, until {until}"
            )
