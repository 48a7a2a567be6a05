"""A Selector pass beside a greedy one, and the time and memory of whole commands. Needs a Unix."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import data_folder, print_markdown

import graphsched

FOLDER = data_folder("timetable") / "instances"


def passes() -> Iterator[list[object]]:
    """Medians of 5. Each solves a newly read instance, so it builds its arrays and sections its students."""
    path, model = FOLDER / "muni-fsps-spr17.xml.gz", graphsched.load_model("timetable")
    greedy, policy = (
        statistics.median(
            [graphsched.solve("timetable", path, method=m, model=model).seconds for _ in range(6)][1:]
        )
        for m in ("greedy", "policy")
    )
    yield ["muni-fsps-spr17", round(1e3 * greedy), round(1e3 * policy), f"{policy / greedy:.1f} x"]


def command(name: str, path: Path, limit_s: int) -> list[object]:
    words = ["-m", "graphsched", "solve", "timetable", str(path), "--time-limit", str(limit_s), "--json"]
    with subprocess.Popen(
        [sys.executable, *words], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        answer, usage = json.load(child.stdout), os.wait4(child.pid, 0)[2]
    return [
        name,
        limit_s,
        f"{answer['seconds']:.2f}",
        answer["metrics"]["unassigned"],
        round(usage.ru_maxrss / 1e3),
    ]


def commands() -> Iterator[list[object]]:
    yield command("bet-fal17", FOLDER / "bet-fal17.xml.gz", 10)
    yield command("pu-d5-spr17", FOLDER / "pu-d5-spr17.xml.gz", 10)
    with tempfile.TemporaryDirectory() as folder:
        graphsched.generate("timetable", "8000x500", out=folder, students=4, references=False)
        yield command("8,000 generated classes, 32,000 students", next(Path(folder, "train").iterdir()), 60)


if __name__ == "__main__":
    print_markdown(["Instance", "greedy (ms)", "policy (ms)", "Ratio"], passes())
    print_markdown(["Instance", "Limit (s)", "Taken (s)", "Unplaced", "Peak MB"], commands())
