"""Decisions a second of one PPO run on one process, and on two torchrun ranks on loopback."""

import argparse
import csv
import subprocess
import sys
import tempfile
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=["workflow", "jobshop"])
    parser.add_argument("--updates", type=int, default=40)
    arguments = parser.parse_args()
    speeds = ((name, *(speed(name, arguments.updates, n) for n in (1, 2))) for name in arguments.problems)
    rows = ([name, f"{one:,.0f}", f"{two:,.0f}", f"{two / one:.2f} x"] for name, one, two in speeds)
    print_markdown(["Problem", "One process", "Two ranks", "Ratio"], rows)


if __name__ == "__main__":
    main()
