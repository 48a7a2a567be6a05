"""The class that Snakemake calls to select jobs.

Snakemake calls it only while some job is ready and a core is free, and holds a lock meanwhile. It reports
neither a job's end nor a change of the DAG (version 9.27 never calls `dag_updated`), so each call finds out
what has happened since the last. The `Dispatcher` then decides, from the descriptions of a `JobReader`.
"""

import contextlib
import signal
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from snakemake_interface_scheduler_plugins.base import SchedulerBase

from snakemake_scheduler_plugin_graphsched.dispatcher import Dispatcher
from snakemake_scheduler_plugin_graphsched.jobs import JobReader, last_write, members, scheduler_of
from snakemake_scheduler_plugin_graphsched.settings import SchedulerSettings
from snakemake_scheduler_plugin_graphsched.tasks import Job, Resources

_JOB_COUNT = "_job_count"
"""How many jobs Snakemake's rate limit lets start now. It is given as a resource, but no end frees it."""
_IDLE_STEP_S = 0.5
_IDLE_STEPS = 60
"""While all jobs are held and none runs, one call waits for up to this many steps. Snakemake would otherwise
call many times a second, and look at every input file before each call."""
_REMINDER_S = 2.0
"""Snakemake is woken after this long if a job that fits was left. Its default rate limit wakes it sooner."""


class Scheduler(SchedulerBase):
    """Releases jobs in the order of a plan of the whole DAG, and holds them for cleaner electricity."""

    def __post_init__(self) -> None:
        self._started = time.time()
        self._reader = JobReader(self.dag)
        self._dispatcher = Dispatcher(
            self.settings or SchedulerSettings(),
            datetime.fromtimestamp(self._started, UTC),
            self._clock,
            self.logger,
        )
        self._reminder: threading.Timer | None = None

    def select_jobs(
        self,
        selectable_jobs: Collection[Job],
        remaining_jobs: Collection[Job],
        available_resources: Mapping[str, int | str],
        input_sizes: Mapping[Any, int],
    ) -> list[Job] | None:
        """Select the jobs to start now.

        Args:
            selectable_jobs: The jobs and groups whose inputs are ready.
            remaining_jobs: All jobs that have not started.
            available_resources: What the running jobs leave free.
            input_sizes: Not used.

        Returns:
            The jobs. In a process that Snakemake spawned for a job, which is planned already, it is None.
                That leaves the choice to Snakemake.
        """
        snakemake = scheduler_of(self.dag)
        if snakemake and not snakemake.workflow.is_main_process:
            return None
        if self._reminder:
            self._reminder.cancel()
        self._note_ends(snakemake)
        limits = self._limits(available_resources, snakemake)
        ready, running = self._reader.ready(selectable_jobs, limits), self._dispatcher.running
        most_jobs = int(available_resources.get(_JOB_COUNT, len(ready)))

        chosen: list[Job] = []
        with _sigterm_in_thread() as terminated:
            for _ in range(_IDLE_STEPS):
                chosen = self._dispatcher.release(
                    ready,
                    limits,
                    lambda: self._reader.waiting(remaining_jobs, ready, running, limits),
                    most_jobs,
                )
                if running or not snakemake or terminated.wait(_IDLE_STEP_S):
                    break
        if terminated.is_set():
            return []
        if snakemake and self._dispatcher.has_room(ready, limits):
            # The interface has no way to ask for another call. A daemon cannot delay the exit after Ctrl-C.
            self._reminder = threading.Timer(_REMINDER_S, snakemake._open_jobs.release)
            self._reminder.daemon = True
            self._reminder.start()
        return chosen

    def _clock(self) -> float:
        """The wall clock is that of the series and of files, and it goes on while a computer sleeps."""
        return time.time() - self._started

    def _note_ends(self, snakemake: Any) -> None:
        now_s = self._clock()
        for job, (_, start_s) in list(self._dispatcher.running.items()):
            if all(map(self.dag.finished, members(job))):
                # It may have ended long before this call. Snakemake touches a job's outputs at its end.
                written_s = (last_write(job) or 0.0) - self._started
                self._dispatcher.end(job, written_s if start_s < written_s < now_s else now_s)
            elif snakemake and job not in snakemake.running:
                self._dispatcher.end(job, None)

    def _limits(self, available: Mapping[str, int | str], snakemake: Any) -> Resources:
        """Return the whole of each resource: what is free, and what Snakemake counts for the running jobs."""
        limits = {
            name: free + sum(job.scheduler_resources.get(name, 0) for job in self._dispatcher.running)
            for name, free in available.items()
            if isinstance(free, int) and name != _JOB_COUNT
        }
        # Given --jobs beside --cores, Snakemake stops counting cores, even if the jobs run on this machine.
        if snakemake and snakemake.workflow.local_exec:
            limits["_cores"] = min(limits["_cores"], snakemake.workflow.cores)
        return limits


@contextlib.contextmanager
def _sigterm_in_thread() -> Iterator[threading.Event]:
    """Run Snakemake's handler of SIGTERM in a thread while the block runs, and yield whether it was called.

    The handler takes the lock that is held while jobs are selected. In this thread, it would wait forever.
    """
    terminated, handler = threading.Event(), signal.getsignal(signal.SIGTERM)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield terminated
        return

    def on_sigterm(*arguments: Any) -> None:
        terminated.set()
        threading.Thread(target=handler, args=arguments, daemon=True).start()

    signal.signal(signal.SIGTERM, on_sigterm)
    try:
        yield terminated
    except KeyboardInterrupt:  # The planner raises this for either signal.
        if not terminated.is_set():
            raise
    finally:
        signal.signal(signal.SIGTERM, handler)
