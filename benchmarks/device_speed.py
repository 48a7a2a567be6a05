"""Training speed on a GPU beside one CPU thread, by the network's width and the graph's size.

Both devices make the same updates of a problem's default recipe. The first updates are left out, since they
compile kernels and start the GPU. The environments always step on the CPU.
"""

import argparse
import tempfile
from collections.abc import Mapping
from typing import Any

from common import print_markdown

import graphsched

CASES = [
    ("workflow", "expert", "50x8"),
    ("workflow", "raw", "50x8"),
    ("workflow", "raw", "300x8"),
    ("jobshop", "raw", "10x10"),
]
"""The problem, the tier of features and the size of the instances."""
WIDTHS = (32, 128)
WARM_UP_UPDATES = 2


def decisions_per_second(problem: str, updates: int, **settings: Any) -> float:
    history: list[Mapping[str, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        graphsched.train(
            problem,
            out=folder,
            updates=WARM_UP_UPDATES + updates,
            validation={"instances": 1},
            on_update=lambda _, metrics: history.append(metrics),
            **settings,
        )
    first, last = history[WARM_UP_UPDATES - 1], history[-1]
    return (last["decisions"] - first["decisions"]) / (last["seconds"] - first["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--updates", type=int, default=3)
    arguments = parser.parse_args()

    def row(problem: str, features: str, size: str, width: int) -> list[str]:
        settings = {"features": features, "sizes": [size], "network": {"width": width, "head_width": width}}
        cpu, other = (
            decisions_per_second(problem, arguments.updates, device=device, **settings)
            for device in ("cpu", arguments.device)
        )
        label = f"`{problem}`, {features}, {size}"
        return [label, str(width), f"{cpu:,.0f}", f"{other:,.0f}", f"{other / cpu:.1f} x"]

    header = ["Problem, features, size", "Width", "CPU", arguments.device, "Ratio"]
    print_markdown(header, (row(*case, width) for case in CASES for width in WIDTHS))


if __name__ == "__main__":
    main()
