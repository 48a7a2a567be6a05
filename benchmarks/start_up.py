"""Time `graphsched solve` on each bundled example, beside another checkout such as the last release.

    git worktree add ../release COMMIT
    python benchmarks/start_up.py ../release

A first solve begins with an empty cache of kernels, and a warm one reuses it. Each is a new process, timed in
CPU seconds. The two checkouts share one core and work at the same time, so that a change in the machine's
speed affects both alike. Python's own files are compiled beforehand, as an installer does. It needs Linux.
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from common import print_markdown

PROBLEMS = ("workflow", "edge", "pricing", "timetable", "jobshop")


def cpu_seconds(checkouts: Sequence[Path], arguments: Sequence[str], cache: str | None) -> list[float]:
    """Run `graphsched solve` in all checkouts at once. With no `cache` folder, each uses its own."""
    variables = os.environ | {"OMP_NUM_THREADS": "1"} | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    command = [sys.executable, "-m", "graphsched", "solve", *arguments]
    quiet = subprocess.DEVNULL
    # `python -m` takes the package from the working folder.
    runs = [
        subprocess.Popen(command, cwd=each, env=variables, stdout=quiet, stderr=quiet) for each in checkouts
    ]
    endings = [os.wait4(run.pid, 0) for run in runs]
    for checkout, run, (_, status, _) in zip(checkouts, runs, endings, strict=True):
        run.returncode = os.waitstatus_to_exitcode(status)
        if run.returncode:
            sys.exit(f"in {checkout}, solve {' '.join(arguments)} ended with status {run.returncode}")
    return [usage.ru_utime + usage.ru_stime for _, _, usage in endings]


def cells(rounds: Sequence[Sequence[float]]) -> list[str]:
    """Return the medians of our seconds, of the other's, and of the rounds' ratios."""
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(our_s / their_s for our_s, their_s in rounds)
    return [f"{ours:.1f}", f"{theirs:.1f}", f"{ratio:.2f}"]


def row(problem: str, checkouts: Sequence[Path], options: argparse.Namespace) -> list[str]:
    arguments = [problem, *(["--method", options.method] if options.method else [])]
    arguments += [] if options.method == "policy" or problem == "pricing" else ["--time-limit", "1"]
    with tempfile.TemporaryDirectory() as folder:
        cache = None if options.warm_only else folder
        first = cpu_seconds(checkouts, arguments, cache)
        warm = [cpu_seconds(checkouts, arguments, cache) for _ in range(options.rounds)]
    return [problem, *([] if options.warm_only else cells([first])), *cells(warm)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path, help="the root of the other checkout")
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument(
        "--method", help="default: each problem's own. All but policy get a time limit of 1 s"
    )
    parser.add_argument("--rounds", type=int, default=3, help="the number of warm solves")
    parser.add_argument("--warm-only", action="store_true", help="use the kernels that the checkouts have")
    options = parser.parse_args()
    if not (options.checkout / "graphsched").is_dir():
        parser.error(f"{options.checkout} is not a checkout of graphsched")
    checkouts = [Path(__file__).resolve().parents[1], options.checkout]
    for checkout in checkouts:
        compileall.compile_dir(checkout / "graphsched", quiet=1)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # The solves inherit it.
    solves = ["Warm"] if options.warm_only else ["First", "Warm"]
    header = [name for solve in solves for name in (f"{solve} solve (s)", "The other's (s)", "Ratio")]
    print_markdown(["Problem", *header], (row(problem, checkouts, options) for problem in options.problems))


if __name__ == "__main__":
    main()
