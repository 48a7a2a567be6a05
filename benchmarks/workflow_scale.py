"""Time and memory of one policy pass at 1,000 and 10,000 tasks on 50 VMs, reading and checking included."""

import resource
import sys
import tempfile
import time
from pathlib import Path

from common import print_markdown

import graphsched


def seconds(tasks: int, shape: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        graphsched.generate(
            "workflow", f"{tasks}x50", shape=shape, transfers=0.5, out=folder, references=False
        )
        times = []
        for _ in range(3):
            began = time.perf_counter()
            assert graphsched.solve(
                "workflow", next(Path(folder, "train").iterdir()), method="policy"
            ).feasible
            times.append(time.perf_counter() - began)
    return min(times)


def row(shape: str) -> list[object]:
    small_s, large_s = seconds(1000, shape), seconds(10_000, shape)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    return [shape, f"{small_s:.2f}", f"{large_s:.2f}", f"{large_s / small_s:.1f} x", f"{peak_mb:.0f}"]


if __name__ == "__main__":
    header = ["DAG", "1,000 tasks (s)", "10,000 tasks (s)", "Ratio", "Peak of the process so far (MB)"]
    print_markdown(header, map(row, ("layered", "gnp", "fork-join", "deep", "trace")))
