"""Measure the decisions a second of `graphsched train` on one core and on several, with the same recipe.

Start-up is left out of the speeds, and is part of the whole command's time. Separate runs on one core each,
at the same time, show the most that the machine's cores can give.
"""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import print_markdown

CASES = ("workflow:expert", "workflow:raw", "jobshop:expert", "jobshop:raw")


def measure(case: str, seconds: float, threads: int) -> tuple[float, float]:
    """Return the decisions a second after the first update, and the seconds that the command adds."""
    problem, features = case.split(":")
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--features", features, "--minutes", str(seconds / 60), "--threads", str(threads)]
        command = [sys.executable, "-m", "graphsched", "train", problem, *flags, "--out", folder]
        began_s = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        whole_s = time.perf_counter() - began_s
        first, *_, last = csv.DictReader(Path(folder, "metrics.csv").read_text().splitlines())
    decisions, spent_s = (float(last[column]) - float(first[column]) for column in ("decisions", "seconds"))
    return decisions / spent_s, whole_s - float(last["seconds"])


def table_row(case: str, options: argparse.Namespace) -> list[str]:
    """Return the medians over the rounds."""
    rounds = []
    for _ in range(options.rounds):
        one, one_start_s = measure(case, options.seconds, 1)
        several, start_s = measure(case, options.seconds, options.threads)
        with ThreadPoolExecutor(options.threads) as pool:
            runs = [pool.submit(measure, case, options.seconds, 1) for _ in range(options.threads)]
        separate = sum(run.result()[0] for run in runs)
        rounds.append((one, several, several / one, separate / one, one_start_s, start_s))
    one, several, ratio, best_ratio, one_start_s, start_s = map(statistics.median, zip(*rounds, strict=True))
    speeds = [f"{one:,.0f}", f"{several:,.0f}", f"{ratio:.2f} x", f"{best_ratio:.2f} x"]
    return ["`{}`, {}".format(*case.split(":")), *speeds, f"{one_start_s:.0f}, {start_s:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="each is PROBLEM:FEATURES")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=10, help="the budget of each run")
    parser.add_argument("--rounds", type=int, default=3, help="how often to repeat the measurements")
    options = parser.parse_args()
    header = ["Problem, features", "One core", f"{options.threads} cores", "Ratio", "Separate runs"]
    print_markdown([*header, "Start-up (s)"], (table_row(case, options) for case in options.cases))


if __name__ == "__main__":
    main()
