"""Three minutes of training from nothing for each of a few settings, then one greedy pass at w = 0.75."""

import tempfile
from typing import Any

import numpy as np
from common import print_markdown

import graphsched

DEEP: dict[str, Any] = {"shape": "deep", "transfers": 1.0}
ARMS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "`encoder = none`": {"encoder": "none"},
    "`refresh = 4-times`": {"network": {"refresh": "4-times"}},
    "`reward = relative`": {"env": {"reward": "relative"}, "ppo": {"reward_scale": 1.0}},
    "deep DAGs only, `depth = 4`, `urgent_tasks = 3`": {
        "sizes": ["50-100x8-12"],
        "generator": {**DEEP, "deadline_share": 0.0},
        "network": {"depth": 4},
        "env": {"urgent_tasks": 3},
    },
}


def row(name: str, sets: list[list[Any]]) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        model = graphsched.train("workflow", out=folder, minutes=3, **ARMS[name])
    means = []
    for instances in sets:
        found = [
            graphsched.compare("workflow", x, methods=["policy", "green-heft"], model=model)
            for x in instances
        ]
        ours, baseline = np.array([[result.objective for result in x.results.values()] for x in found]).T
        means.append((ours.mean(), (ours / baseline).mean()))
    return [name, means[0][0], *(ratio for _, ratio in means)]


if __name__ == "__main__":
    shapes = [(50, 200, {}), (500, 60, {}), (100, 100, DEEP)]
    sets = [graphsched.generate("workflow", n, k, seed=2026, carbon_weight=0.75, **s) for n, k, s in shapes]
    header = ["Setting", "50 tasks, over `heft`", "50 tasks", "500 tasks", "Deep with transfers"]
    print_markdown(header, (row(name, sets) for name in ARMS))
