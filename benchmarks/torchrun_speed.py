"""Decisions a second of one PPO run on one process, and on two torchrun ranks on loopback."""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import print_markdown


def speed(problem: str, updates: int, ranks: int) -> float:
    """From the second update to the last, so without start-up."""
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", str(ranks), "--master-addr", "127.0.0.1"]
    with tempfile.TemporaryDirectory() as folder:
        command = ["-m", "graphsched", "train", problem, "--updates", str(updates), "--out", folder]
        subprocess.run([sys.executable, *launcher * (ranks > 1), *command], check=True, capture_output=True)
        _, first, *_, last = csv.DictReader(Path(folder, "metrics.csv").read_text().splitlines())
    decisions, seconds = (float(last[name]) - float(first[name]) for name in ("decisions", "seconds"))
    return decisions / seconds


def row(problem: str, updates: int, rounds: int) -> list[str]:
    """Medians. Two runs that share nothing show what the machine's second core can give at all."""
    found = []
    for _ in range(rounds):
        one, two = speed(problem, updates, 1), speed(problem, updates, 2)
        with ThreadPoolExecutor(2) as pool:
            apart = sum(pool.map(speed, [problem] * 2, [updates] * 2, [1, 1]))
        found.append((one, two, two / one, apart / one))
    one, two, ratio, ceiling = map(statistics.median, zip(*found, strict=True))
    return [f"`{problem}`", f"{one:,.0f}", f"{two:,.0f}", f"{ratio:.2f} x", f"{ceiling:.2f} x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=["workflow", "jobshop"])
    parser.add_argument("--updates", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    rows = (row(name, arguments.updates, arguments.rounds) for name in arguments.problems)
    print_markdown(["Problem", "One process", "Two ranks", "Ratio", "Two separate runs"], rows)


if __name__ == "__main__":
    main()
