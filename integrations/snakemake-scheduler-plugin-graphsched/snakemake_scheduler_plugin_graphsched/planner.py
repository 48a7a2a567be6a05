"""Plan the jobs that have not started with graphsched, and find which of them wait for a cleaner time.

Without a carbon series and a deadline, a plan is as short as the method can make it. With both, the method
plans for the least carbon, and the whole plan is then delayed to its cleanest start. That delay lets HEFT,
which knows nothing of carbon, hold jobs too.

Times are in seconds from the start of the run. In an `Instance` of graphsched, they count from the moment of
planning, a unit of work takes a second, and a `Reservation` is the part of the VM that a running job takes.
"""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from snakemake_interface_common.exceptions import ApiError

import graphsched
from graphsched.problems.workflow import Reservation, Workflow
from snakemake_scheduler_plugin_graphsched.carbon import Series
from snakemake_scheduler_plugin_graphsched.machine import MEMORY, read_machine, to_cores_and_memory
from snakemake_scheduler_plugin_graphsched.messages import Messages
from snakemake_scheduler_plugin_graphsched.settings import SchedulerSettings, flag
from snakemake_scheduler_plugin_graphsched.tasks import Busy, Job, Resources, Runtimes, Waiting

_ROUNDING_S = 1e-6


class Planned(NamedTuple):
    """One job's place in a plan."""

    start_s: float
    runtime_s: float
    is_urgent: bool
    """Whether the plan has it wait for no core, but start as soon as its inputs are ready."""
    may_be_held: bool


class Planner:
    """Makes the plans of one run.

    Args:
        settings: The user's settings.
        started: When the run started.
        logger: Snakemake's logger.

    Raises:
        ApiError: A setting or the series is wrong, or the series does not cover the start.
    """

    def __init__(self, settings: SchedulerSettings, started: datetime, logger: logging.Logger) -> None:
        self._settings, self._messages = settings, Messages(logger)
        self._longest_plan_s: float | None = None
        with self._messages.from_graphsched():
            self._plain = read_machine(settings, started, with_series=False)
            self._dated = read_machine(settings, started, with_series=True)
            # This refuses a wrong method or model before any job starts, and loads the kernels.
            self._solve(self._plain, settings.method)
        deadline_s = self._dated.goal.deadline
        self._deadline_s = math.inf if deadline_s is None else deadline_s
        self._series = self._read_series() if settings.carbon and deadline_s is not None else None
        if self._series is None and (settings.carbon or deadline_s is not None):
            self._messages.warn(
                "half", f"no job is held, since that needs both {flag('carbon')} and {flag('deadline')}"
            )

    def plan(
        self,
        waiting: Mapping[Job, Waiting],
        running: Mapping[Job, Busy],
        limits: Resources,
        runtimes: Runtimes,
        now_s: float,
    ) -> dict[Job, Planned]:
        """Plan the waiting jobs, of which there must be at least one.

        Raises:
            ApiError: This is the first plan, and it outlasts the series.
        """
        instance = self._to_instance(waiting, running, limits, runtimes, now_s)
        runtime_s, workflow = instance.workflow.work_mi, instance.workflow
        with self._messages.from_graphsched():
            start_s = self._solve(instance, "heft" if self._series else self._settings.method)
            length_s = max([(start_s + runtime_s).max(), *(busy.end_s - now_s for busy in running.values())])
            limit_s = self._limit_s(len(waiting), now_s, length_s)
            series = self._series if now_s + length_s < limit_s else None
            if series and self._settings.method != "heft":
                clean_start_s = self._solve(
                    self._with_carbon(instance, now_s, limit_s), self._settings.method
                )
                if now_s + (clean_start_s + runtime_s).max() <= limit_s + _ROUNDING_S:
                    start_s = clean_start_s

        ready_s = workflow.arrival_s.copy()
        np.maximum.at(ready_s, workflow.edges[:, 1], (start_s + runtime_s)[workflow.edges[:, 0]])
        is_urgent = start_s <= ready_s + _ROUNDING_S
        start_s, may_be_held = now_s + start_s, np.zeros(len(waiting), bool)
        if series:
            self._warn_of_guesses(waiting, runtimes)
            start_s += series.cleanest_delay_s(start_s, runtime_s, workflow.cores, limit_s)
            # The work behind a checkpoint is unknown, so there is no telling how long it could wait.
            is_before_checkpoint = _is_before_checkpoint(waiting, workflow.edges)
            is_urgent, may_be_held = is_urgent | is_before_checkpoint, ~is_before_checkpoint
        columns = (column.tolist() for column in (start_s, runtime_s, is_urgent, may_be_held))
        return dict(zip(waiting, map(Planned, *columns), strict=True))

    def held(self, jobs: Sequence[Job], plan: Mapping[Job, Planned], now_s: float) -> set[Job]:
        """Return the jobs that would emit more if they started now than at their planned times."""
        early = [job for job in jobs if plan[job].may_be_held and plan[job].start_s > now_s]
        if not (self._series and early):
            return set()
        start_s, runtime_s = np.array([(plan[job].start_s, plan[job].runtime_s) for job in early]).T
        is_held = self._series.is_cleaner_later(now_s, start_s, runtime_s)
        return {early[index] for index in np.flatnonzero(is_held)}

    def format_time(self, time_s: float) -> str:
        """Return a time of the run as a date and time."""
        try:
            moment = self._dated.cluster.start.astimezone(UTC) + timedelta(seconds=time_s)
        except OverflowError:
            return "a time beyond the year 9999"
        return f"{moment:%Y-%m-%d %H:%M:%S} UTC"

    def _read_series(self) -> Series:
        curve = self._dated.cluster.hosts[0].curve
        first_s, last_s = curve.times_s[[0, -1]]
        if not first_s <= 0 < last_s:
            raise ApiError(
                f"{self._settings.carbon}: covers {self.format_time(first_s)} to {self.format_time(last_s)}, "
                f"but the run starts at {self.format_time(0)}; give a forecast, or set {flag('start')}"
            )
        if last_s < self._deadline_s:
            cause = f"the carbon series ends before the deadline, so plans end by {self.format_time(last_s)}"
            self._messages.warn("short series", cause)
        return Series(curve.times_s, curve.values)

    def _limit_s(self, job_count: int, now_s: float, length_s: float) -> float:
        """Return by when a plan that holds jobs must end, and report on the shortest plan, of `length_s`."""
        end_s, is_first = now_s + length_s, self._longest_plan_s is None
        series_end_s = self._series.end_s if self._series else math.inf
        if end_s > series_end_s:
            cause = (
                f"{self._settings.carbon}: ends at {self.format_time(series_end_s)}, "
                f"but the jobs need until {self.format_time(end_s)}"
            )
            if is_first:
                raise ApiError(f"{cause}; give a longer series")
            self._messages.warn("beyond series", f"{cause}, so none is held")
        if is_first:
            self._messages.note(f"{job_count} jobs can end by {self.format_time(end_s)}")
        if end_s > self._deadline_s:
            cause = f"the jobs need until {self.format_time(end_s)}, so none is held"
            self._messages.warn("late", f"the deadline is {self.format_time(self._deadline_s)}, but {cause}")
        # A margin that shrank with the remaining work would be spent on more waiting.
        self._longest_plan_s = max(self._longest_plan_s or 0.0, length_s)
        return min(self._deadline_s - self._settings.margin * self._longest_plan_s, series_end_s)

    def _to_instance(
        self,
        waiting: Mapping[Job, Waiting],
        running: Mapping[Job, Busy],
        limits: Resources,
        runtimes: Runtimes,
        now_s: float,
    ) -> Any:
        """Return the waiting jobs as an instance whose objective is the makespan."""
        count, index = len(waiting), {job: position for position, job in enumerate(waiting)}
        last_to_end_first = sorted(running.values(), key=lambda busy: -busy.end_s)
        needs = [each.task.needs for each in waiting.values()] + [busy.needs for busy in last_to_end_first]
        vm_cores, cores, memory = to_cores_and_memory(needs, limits)

        edges, arrival_s = [], np.zeros(count)
        for child, each in enumerate(waiting.values()):
            for parent in each.parents:
                if parent in index:
                    edges.append((index[parent], child))
                else:
                    arrival_s[child] = max(arrival_s[child], running[parent].end_s - now_s)
        workflow = Workflow(
            ids=tuple(map(str, range(count))),
            work_mi=np.array([runtimes.estimate_s(each.task) for each in waiting.values()], float),
            memory_mb=np.array(memory[:count], float),
            arrival_s=arrival_s,
            edges=np.array(edges, np.int64).reshape(-1, 2),
            edge_bytes=np.zeros(len(edges)),
            cores=np.array(cores[:count], np.int64),
        )

        # Jobs that take different resources may run together, though their shares add up to more than the VM.
        taken_cores = np.diff(np.minimum(np.cumsum([0, *cores[count:]]), vm_cores)).tolist()
        taken_memory = np.diff(np.minimum(np.cumsum([0, *memory[count:]]), MEMORY)).tolist()
        reservations = tuple(
            Reservation(0, busy.end_s - now_s, busy_cores, float(busy_memory))
            for busy, busy_cores, busy_memory in zip(
                last_to_end_first, taken_cores, taken_memory, strict=True
            )
            if busy_cores and busy.end_s > now_s
        )
        cluster = replace(self._plain.cluster, vms=(replace(self._plain.cluster.vms[0], cores=vm_cores),))
        return replace(self._plain, workflow=workflow, cluster=cluster, reservations=reservations)

    def _with_carbon(self, instance: Any, now_s: float, limit_s: float) -> Any:
        """Return the instance with the series, and the objective of least carbon by `limit_s`."""
        now = self._dated.cluster.start + timedelta(seconds=now_s)
        dated = graphsched.read("workflow", self._dated, start=now, deadline=limit_s - now_s)
        return replace(instance, cluster=replace(dated.cluster, vms=instance.cluster.vms), goal=dated.goal)

    def _solve(self, instance: Any, method: str) -> np.ndarray:
        """Return the start of each task."""
        model = self._settings.model if method == self._settings.method else None
        result = graphsched.solve(
            "workflow", instance, method=method, model=model, time_limit=self._settings.time_limit
        )
        if result.interrupted:  # A search takes Ctrl-C as a request for its best result.
            raise KeyboardInterrupt
        start_s = {placement.id: placement.start for placement in result.solution.tasks}
        return np.array([start_s[name] for name in instance.workflow.ids], float)

    def _warn_of_guesses(self, waiting: Mapping[Job, Waiting], runtimes: Runtimes) -> None:
        if rules := sorted(
            {each.task.rule for each in waiting.values() if runtimes.known_s(each.task) is None}
        ):
            cause = f"these rules state no runtime, so the deadline rests on a guess: {', '.join(rules)}"
            self._messages.warn("guess", cause)


def _is_before_checkpoint(waiting: Mapping[Job, Waiting], edges: np.ndarray) -> np.ndarray:
    """Say for each job whether it is a checkpoint, or an ancestor of one."""
    is_before = np.array([each.task.is_checkpoint for each in waiting.values()])
    if is_before.any():
        to_parents = nx.DiGraph(edges[:, ::-1].tolist())
        to_parents.add_edges_from(("checkpoints", task) for task in np.flatnonzero(is_before).tolist())
        is_before[list(nx.descendants(to_parents, "checkpoints"))] = True
    return is_before
