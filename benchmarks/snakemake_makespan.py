"""The Snakemake scheduler plugin beside Snakemake's own schedulers, and its methods beside each other.

    python benchmarks/snakemake_makespan.py makespan [RUNS] [SCHEDULER...]
    python benchmarks/snakemake_makespan.py carbon [METHOD...]
    python benchmarks/snakemake_makespan.py cost

`makespan` runs the real `snakemake` command on jobs that sleep. A scheduler is one of Snakemake's, or
`graphsched:METHOD`. `carbon` and `cost` drive the plugin in simulated time, and `carbon` needs the real data.
"""

import json
import logging
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from common import data_folder, print_markdown
from snakemake_scheduler_plugin_graphsched import SchedulerSettings
from snakemake_scheduler_plugin_graphsched.dispatcher import Dispatcher
from snakemake_scheduler_plugin_graphsched.machine import read_machine
from snakemake_scheduler_plugin_graphsched.tasks import Task, Waiting

from graphsched.problems.workflow import mean_intensity

CORES = 4
SERIES = ("DE_2023_hourly.csv", "US-CAL-CISO_2023_hourly.csv")
SNAKEFILE = """
import json
JOBS = json.load(open("jobs.json"))

rule all:
    input: expand("out/{n}", n=range(len(JOBS)))

rule sleep:  # A second of sleep stands for a minute of runtime, which is the least that Snakemake takes.
    input: lambda wildcards: expand("out/{n}", n=JOBS[int(wildcards.n)][2])
    output: "out/{n}"
    threads: lambda wildcards: JOBS[int(wildcards.n)][1]
    resources: runtime=lambda wildcards: JOBS[int(wildcards.n)][0]
    shell: "date +%s.%N > {output}; sleep {resources.runtime}; date +%s.%N >> {output}"
"""


class Job(NamedTuple):
    minutes: int
    threads: int
    parents: list[int]


def random_jobs(count: int, seed: int, most_minutes: int, most_threads: int) -> list[Job]:
    """Return jobs that each have up to two parents among the earlier ones."""
    rng = np.random.default_rng(seed)
    return [
        Job(
            int(rng.integers(1, most_minutes + 1)),
            int(rng.integers(1, most_threads + 1)),
            rng.choice(index, min(index, rng.integers(3)), replace=False).tolist(),
        )
        for index in range(count)
    ]


DAGS = {
    # The chain's first job, like the others, has no input, so Snakemake cannot tell it from them.
    "long critical path": [Job(1, 1, [index - 1] if 0 < index < 16 else []) for index in range(16 + 44)],
    "random, 1 to 3 threads": random_jobs(32, seed=0, most_minutes=3, most_threads=3),
    "independent and equal": [Job(1, 1, [])] * 32,
}


def lower_bound_s(jobs: list[Job]) -> float:
    """Return the longer of the critical path, and the work spread over all cores."""
    end_s: list[int] = []
    for job in jobs:
        end_s.append(job.minutes + max((end_s[parent] for parent in job.parents), default=0))
    return max(*end_s, sum(job.minutes * job.threads for job in jobs) / CORES)


def run_snakemake(jobs: list[Job], scheduler: str) -> tuple[float, float]:
    """Return the seconds from the first job's start to the last one's end, and those of the whole command."""
    name, _, method = scheduler.partition(":")
    flags = ["--scheduler", name, *([f"--scheduler-graphsched-method={method}"] if method else [])]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Snakefile").write_text(SNAKEFILE)
        Path(folder, "jobs.json").write_text(json.dumps(jobs))
        began_s = time.perf_counter()
        command = [sys.executable, "-m", "snakemake", "--cores", str(CORES), *flags]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
        command_s = time.perf_counter() - began_s
        if run.returncode or "falling back" in run.stderr.lower():
            sys.exit(run.stderr)
        times_s = [float(word) for path in Path(folder, "out").iterdir() for word in path.read_text().split()]
    return max(times_s) - min(times_s), command_s


def makespan(runs: str = "3", *schedulers: str) -> None:
    """Give the median of some runs. The schedulers take turns, so that a change of load falls on all."""
    schedulers = schedulers or ("graphsched", "greedy", "ilp")

    def rows() -> Iterator[list[str]]:
        for name, jobs in DAGS.items():
            times_s = np.array([[run_snakemake(jobs, each) for each in schedulers] for _ in range(int(runs))])
            for scheduler, (spans_s, commands_s) in zip(schedulers, times_s.transpose(1, 2, 0), strict=True):
                figures = lower_bound_s(jobs), median(spans_s), min(spans_s), max(spans_s), median(commands_s)
                yield [name, scheduler, *(f"{figure:.1f}" for figure in figures)]

    header = ["DAG", "Scheduler", "Bound (s)", "Makespan (s)", "least", "most", "Whole command (s)"]
    print_markdown(header, rows())


class Replay:
    """Drives the plugin through one run in simulated time. Its clock also counts the plugin's CPU time."""

    def __init__(
        self, jobs: list[Job], cores: int, settings: SchedulerSettings, started: datetime, seed: int
    ) -> None:
        noise = np.random.default_rng(seed).lognormal(-0.02, 0.2, len(jobs))  # Mean 1, and 20% variation.
        tasks = [Task("sleep", {"_cores": job.threads}, 60.0 * job.minutes) for job in jobs]
        self.spans_s: dict[int, tuple[float, float]] = {}
        self.calls_s: list[float] = []
        self._skipped_s = 0.0
        dispatcher = Dispatcher(settings, started, self._clock, logging.getLogger("snakemake"))
        self._skipped_s = -time.process_time()
        waiting = {index: Waiting(tasks[index], set(job.parents)) for index, job in enumerate(jobs)}
        while waiting:
            ready = {index: task for index, (task, parents) in waiting.items() if not parents}
            began_s = time.process_time()
            for index in dispatcher.release(ready, {"_cores": cores}, waiting.copy):
                runtime_s = 60 * jobs[index].minutes * noise[index]
                self.spans_s[index] = self._clock(), self._clock() + runtime_s
                del waiting[index]
            self.calls_s.append(time.process_time() - began_s)
            # While jobs are held, this asks every 15 minutes, where Snakemake asks every second.
            ends_s = {index: self.spans_s[index][1] for index in dispatcher.running}
            next_s = min([(self._clock() // 900 + 1) * 900, *ends_s.values()])
            self._skipped_s += max(next_s - self._clock(), 0)
            for index in [index for index, end_s in ends_s.items() if end_s <= next_s]:
                dispatcher.end(index, ends_s[index])
                for _, parents in waiting.values():
                    parents.discard(index)
        self.makespan_s = max(end_s for _, end_s in self.spans_s.values())

    def _clock(self) -> float:
        return self._skipped_s + time.process_time()


def carbon(*methods: str) -> None:
    """Run 40 jobs, about 7 hours of work, under a deadline of 24 hours, on 4 days of each of two grids."""

    def replay(series: Path, day: int, method: str | None) -> tuple[float, bool]:
        jobs, started = (
            random_jobs(40, day, 40, 3),
            datetime(2023, 3, 8, tzinfo=UTC) + timedelta(hours=51 * day),
        )
        settings = SchedulerSettings(carbon=series, deadline="24h", method=method or "heft", time_limit=0.05)
        run = Replay(jobs, CORES, settings if method else SchedulerSettings(), started, seed=day)
        host = read_machine(settings, started, with_series=True).cluster.hosts[0]
        emitted = sum(
            jobs[index].threads * (end_s - start_s) * mean_intensity(host, start_s, end_s)
            for index, (start_s, end_s) in run.spans_s.items()
        )
        return emitted, run.makespan_s <= 24 * 3600

    cases = [
        (data_folder() / "carbon/electricitymaps" / name, day) for name in SERIES for day in range(0, 8, 2)
    ]
    at_once = [replay(*case, None)[0] for case in cases]

    def row(method: str) -> list[object]:
        emitted, on_time = zip(*(replay(*case, method) for case in cases), strict=True)
        return [method, fmean(np.divide(emitted, at_once)), f"{sum(on_time)} of {len(cases)}"]

    print_markdown(
        ["Method", "Carbon / that without holding", "On time"],
        map(row, methods or ("heft", "green-heft", "policy")),
    )


def cost() -> None:
    """Time the first plan, and then one decision from a plan, on wide DAGs of 64 cores."""

    def row(count: int) -> list[object]:
        jobs = random_jobs(count, 0, 40, 8)
        waiting = {
            index: Waiting(Task("sleep", {"_cores": job.threads}, 60.0 * job.minutes), job.parents)
            for index, job in enumerate(jobs)
        }
        ready = {index: task for index, (task, parents) in waiting.items() if not parents}
        # With a deadline, graphsched is loaded before the first call. The clock stays at 0: no plan expires.
        dispatcher = Dispatcher(
            SchedulerSettings(deadline="999d"), datetime.now(UTC), float, logging.getLogger()
        )
        times_s = []
        for _ in range(2):
            dispatcher.running.clear()
            began_s = time.process_time()
            dispatcher.release(ready, {"_cores": 64}, waiting.copy)
            times_s.append(time.process_time() - began_s)
        return [count, len(ready), *(f"{1000 * each:.1f}" for each in times_s)]

    print_markdown(["Jobs", "Ready", "With a new plan (ms)", "Without (ms)"], map(row, (100, 1000, 10_000)))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", ".*are not read")
    name, *arguments = sys.argv[1:] or ["makespan"]
    {"makespan": makespan, "carbon": carbon, "cost": cost}[name](*arguments)
