"""The reference formulation of workflows beside the default one, on the same instances and budget.

For each seed, train/reference-workflow.toml is trained as it stands, and again with the default's `exact`
reward. Both meet the same instances for the same number of updates. Each model then makes one greedy pass
over new instances of the reference preset. Every schedule is scored on the instance as it was generated, so 1
is HEFT without insertion. A cell is the mean over the instances, and then the mean and the standard deviation
over the seeds.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import print_markdown

import graphsched

RECIPE = Path(__file__).parents[1] / "train/reference-workflow.toml"
SEEDS = (0, 1, 2)
TEST_SETS = {"50x8": 100, "200x16": 30}
"""The number of test instances of each size."""
RECIPE_CHANGES: dict[str, dict[str, Any]] = {
    "relative": {},
    "exact": {"env": {"reward": "exact"}, "ppo": {"reward_scale": 10.0}},
}
ROWS = {
    "Reference: `relative` reward, no insertion": ("relative", False),
    "`exact` reward, no insertion": ("exact", False),
    "Default: `exact` reward, insertion": ("exact", True),
}
"""The reward of each row's training, and whether its policy may fill idle gaps in the test."""


def mean_objective(instances: list[Any], **settings: Any) -> float:
    solutions = (graphsched.solve("workflow", each, **settings).solution for each in instances)
    reports = [graphsched.check("workflow", *pair) for pair in zip(instances, solutions, strict=True)]
    assert all(report.feasible for report in reports)
    return float(np.mean([report.objective for report in reports]))


def trained(reward: str, seed: int, updates: int) -> tuple[Any, float]:
    """Return a model, and the CPU seconds that its training took."""
    began_s = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        model = graphsched.train(RECIPE, out=folder, seed=seed, updates=updates, **RECIPE_CHANGES[reward])
    return model, time.process_time() - began_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=200, help="the budget of each training run")
    updates = parser.parse_args().updates
    test_sets = [
        graphsched.generate("workflow", size, count, seed=2026, preset="reference")
        for size, count in TEST_SETS.items()
    ]
    trained("exact", 0, 1)  # This loads torch and the kernels, so that no run is charged for them.
    runs = {reward: [trained(reward, seed, updates) for seed in SEEDS] for reward in RECIPE_CHANGES}

    rows = []
    for name, (reward, insertion) in ROWS.items():
        models, cpu_s = zip(*runs[reward], strict=True)
        cells = []
        for instances in test_sets:
            means = [mean_objective(instances, method="policy", model=x, insertion=insertion) for x in models]
            cells.append(f"{np.mean(means):.3f} ± {np.std(means, ddof=1):.3f}")
        rows.append([name, *cells, f"{np.mean(cpu_s):.0f}"])
    baseline = [mean_objective(instances, method="green-heft", insertion=True) for instances in test_sets]
    rows.append(["`green-heft`, insertion", *baseline, ""])
    print_markdown(["Setting", *TEST_SETS, "CPU seconds a run"], rows)


if __name__ == "__main__":
    main()
