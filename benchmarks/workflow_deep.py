"""Train several designs on deep workflows only, where one pass gains least, and compare them there.

Each design has one seed, and a number of updates that takes a few CPU minutes. A cell is the mean objective
of one greedy pass over `green-heft`'s, with its standard error, on the deep instances of workflow_raw.py.
"""

import argparse
import tempfile
import time
from typing import Any

from common import print_markdown
from workflow_raw import TEST_SETS, instances_of, objectives, summarised

import graphsched

DESIGNS: dict[str, dict[str, Any]] = {
    "Raw, `scan`": {"features": "raw", "updates": 500},
    "Raw, `scan`, with a critic": {
        "features": "raw",
        "updates": 250,
        "ppo": {"critic": True, "gae_lambda": 1.0, "reward_scale": 3},
    },
    "Raw, `scan`, `refresh = 4-times`": {
        "features": "raw",
        "updates": 120,
        "network": {"refresh": "4-times"},
    },
    "Expert, `scan`, `urgent_tasks = 4`": {
        "updates": 200,
        "env": {"urgent_tasks": 4},
        "network": {"encoder": "scan"},
        "ppo": {"decay": "linear"},
    },
}
SHARED_SETTINGS: dict[str, Any] = {
    "sizes": ["40-100"],
    "generator": {"shape": "deep", "deadline_share": 0.0},
    "validation": {"instances": 1, "keep": "last"},
}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    instances = instances_of(*TEST_SETS["Deep, 100 tasks"])
    baseline = objectives(instances, method="green-heft")

    def row(label: str) -> list[str]:
        began_s = time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            model = graphsched.train("workflow", out=folder, **SHARED_SETTINGS, **DESIGNS[label])
        cpu_s = time.process_time() - began_s
        ratios = objectives(instances, model=model, method="policy") / baseline
        return [label, f"{cpu_s:.0f}", summarised(ratios)]

    print_markdown(["Design", "CPU seconds", "Deep, 100 tasks"], map(row, DESIGNS))


if __name__ == "__main__":
    main()
