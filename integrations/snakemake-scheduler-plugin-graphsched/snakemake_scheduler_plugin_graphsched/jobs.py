"""Read Snakemake's jobs and DAG, without changing them.

The plugin interface has no name for a job's rule, attempt or group, or for whether it is a checkpoint. These
come from Snakemake's own classes, and a job that has only the interface does without.
"""

import contextlib
import copy
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from snakemake_interface_scheduler_plugins.interfaces.jobs import GroupJobSchedulerInterface

from snakemake_scheduler_plugin_graphsched.tasks import Job, Resources, Task, Waiting


def members(job: Job) -> Collection[Job]:
    """Return the jobs of a group, or the job itself."""
    return job.jobs if isinstance(job, GroupJobSchedulerInterface) else (job,)


def last_write(job: Job) -> float | None:
    """Return the Unix time at which the job's last output was written, or None if it has none on disk."""
    times = []
    for member in members(job):
        for path in member.output:
            with contextlib.suppress(OSError):
                times.append(Path(path).stat().st_mtime)
    return max(times, default=None)


class JobReader:
    """Describes the jobs of one DAG. Resources may be costly functions, so descriptions are kept."""

    def __init__(self, dag: Any) -> None:
        self._dag = dag
        self._ready: dict[tuple[Job, int], Task] = {}
        self._unready: dict[Job, Task] = {}

    def ready(self, jobs: Iterable[Job], limits: Resources) -> dict[Job, Task]:
        """Describe jobs whose inputs are ready."""
        tasks = {}
        for job in jobs:
            key = job, getattr(job, "attempt", 1)
            if key not in self._ready:
                self._ready[key] = _describe(job, job, limits)
            tasks[job] = self._ready[key]
        return tasks

    def waiting(
        self, remaining: Iterable[Job], ready: Mapping[Job, Task], running: Collection[Job], limits: Resources
    ) -> dict[Job, Waiting]:
        """Return the jobs that can still start, with each group as one job.

        Args:
            remaining: The single jobs that are neither finished, running nor failed.
            ready: The jobs and groups whose inputs are ready.
            running: The jobs and groups that run.
            limits: The limited resources.
        """
        group_of = getattr(self._dag, "get_job_group", lambda job: None)
        unit_of = {job: group_of(job) or job for job in remaining}
        unit_of |= {member: unit for unit in (*ready, *running) for member in members(unit)}
        # Snakemake counts the jobs of a failed group as remaining, though it does not try them again.
        failed = getattr(scheduler_of(self._dag), "failed", ())
        unit_of |= {member: unit for unit in failed for member in members(unit)}

        parents: dict[Job, set[Job]] = {unit: set() for unit in unit_of.values() if unit not in running}
        children = defaultdict(list)
        for job, unit in unit_of.items():
            if unit in parents and unit not in ready:
                parents[unit] |= {unit_of.get(each, unit) for each in self._dag.job_dependencies(job)} - {
                    unit
                }
        for unit, its_parents in parents.items():
            for parent in its_parents:
                children[parent].append(unit)
        # Under --keep-going, the descendants of a failed job remain too.
        lost = list(failed)
        while lost:
            if parents.pop(unit := lost.pop(), None) is not None:
                lost += children[unit]
        return {
            unit: Waiting(ready.get(unit) or self._describe_unready(unit, limits), its_parents)
            for unit, its_parents in parents.items()
        }

    def _describe_unready(self, job: Job, limits: Resources) -> Task:
        if job not in self._unready:
            try:
                # Snakemake keeps a job's resources as they were first read, but they may depend on inputs
                # that do not exist yet. So they are read from a copy.
                self._unready[job] = _describe(job, copy.copy(job), limits)
            except Exception:  # The user's function may fail in any way until those inputs exist.
                self._unready[job] = _describe_without_resources(job)
        return self._unready[job]


def scheduler_of(dag: Any) -> Any:
    """Return Snakemake's `JobScheduler`, which calls the plugin, or None if the DAG has no such thing."""
    return getattr(getattr(dag, "workflow", None), "scheduler", None)


def _describe_without_resources(job: Job) -> Task:
    jobs = members(job)
    return Task(
        rule="+".join(sorted(getattr(each, "name", "") for each in jobs)),
        needs={},
        runtime_s=0.0 if all(getattr(each, "is_norun", False) for each in jobs) else None,
        priority=job.priority,
        is_checkpoint=any(getattr(each, "is_checkpoint", False) for each in jobs),
    )


def _describe(job: Job, source: Job, limits: Resources) -> Task:
    """Describe a job, with the resources of `source`."""
    task, counted = _describe_without_resources(job), source.scheduler_resources
    stated = getattr(source, "resources", counted)
    # Snakemake counts every attempt as it did the first, though a retry may ask for more.
    needs = {
        name: max(counted[name], min(_number(stated.get(name)), limit))
        for name, limit in limits.items()
        if isinstance(counted.get(name), int)
    }
    if task.runtime_s is None and (minutes := _number(stated.get("runtime"))) > 0:
        task = task._replace(runtime_s=60.0 * minutes)
    return task._replace(needs=needs)


def _number(value: object) -> int:
    """A resource may also be absent, a text, or still to be determined."""
    return value if isinstance(value, int) else 0
