"""Measure the time and memory of reading, one policy pass and the check, at a usual size and ten times it.

It reads the memory from /proc, so it runs only on Linux.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from common import print_markdown

import graphsched
from graphsched.core import get_problem
from graphsched.nn.runner import PolicyRunner

SIZES = {
    "workflow": ("1000x50", "10000x50", "tasks x VMs"),
    "edge": ("200x6", "2000x6", "users x servers"),
    "pricing": ("5x8", "50x8", "stations x periods"),
    "timetable": ("400x40", "4000x400", "classes x rooms"),
    "jobshop": ("30x10", "300x10", "jobs x machines"),
}
"""Each problem's usual size, its large size, and what their numbers count."""
GENERATOR_SETTINGS = {"workflow": {"shape": "layered"}, "timetable": {"students": 3}, "pricing": {"zones": 8}}
SEEDS = {"edge": (0, 1, 2)}
"""The problems with several rows. A fleet's batch sizes, noise and coverage all bear on the time."""


class SolveCost(NamedTuple):
    """What solving one instance took."""

    cpu_s: float
    added_mb: float
    """The peak resident memory, less that before the solve."""
    work: int
    """The candidates that were scored, or for a game the payoffs that its check asked for."""


def memory_mb(field: str) -> float:
    """Read this process's resident memory: "VmRSS" is the current one, and "VmHWM" the peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**10


def measure(problem: str, path: Path) -> SolveCost:
    """Solve an instance file, after the bundled example has loaded everything. Call it in a new process."""
    model = graphsched.load_model(problem)
    act, work = PolicyRunner.act, 0

    def counting_act(runner: PolicyRunner, pending: Any, *arguments: Any) -> Any:
        nonlocal work
        work += sum(len(decisions.nodes) for decisions in pending)
        return act(runner, pending, *arguments)

    graphsched.solve(problem, method="policy", model=model)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before_mb, start_s = memory_mb("VmRSS"), time.process_time()
    with mock.patch.object(PolicyRunner, "act", counting_act):
        result = graphsched.solve(problem, path, method="policy", model=model)
    assert result.objective is not None
    if evaluations := result.metrics.get("verification_evaluations"):
        work = evaluations * len(result.metrics["stations"])
    return SolveCost(time.process_time() - start_s, memory_mb("VmHWM") - before_mb, work)


def measure_size(problem: str, size: str, seed: int) -> SolveCost:
    """Generate an instance, write it to a file, and measure that in a new process."""
    instance = graphsched.generate(problem, size, seed=seed, **GENERATOR_SETTINGS.get(problem, {}))[0]
    with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as pool:
        path = get_problem(problem).write(instance, Path(folder, "instance"))
        return pool.apply(measure, (problem, path))


def table_row(problem: str, seed: int) -> list[str]:
    small_size, large_size, meaning = SIZES[problem]
    small, large = measure_size(problem, small_size, seed), measure_size(problem, large_size, seed)
    return [
        f"`{problem}`, seed {seed}" if problem in SEEDS else f"`{problem}`",
        f"{small_size}, {large_size} ({meaning})",
        f"{large.work / small.work:.0f} x",
        f"{small.cpu_s:.2f}, {large.cpu_s:.2f}",
        f"{large.cpu_s / small.cpu_s:.0f} x",
        f"{small.added_mb:.0f}, {large.added_mb:.0f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(SIZES))
    header = ["Problem", "Sizes", "Work", "CPU seconds", "Ratio", "Added MB at the peak"]
    problems = parser.parse_args().problems
    print_markdown(header, (table_row(name, seed) for name in problems for seed in SEEDS.get(name, (0,))))
