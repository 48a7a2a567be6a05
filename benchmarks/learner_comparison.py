"""Train every learner for the same CPU time, and test the models on generated instances that none has seen.

Each run has the sizes, the network and the PPO settings of a shipped model's recipe. The other learners have
their defaults. A figure is the mean objective of one greedy pass over the best baseline's.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import print_markdown

import graphsched
from graphsched.core import bundled, get_problem
from graphsched.nn.model import LATEST, read_model
from graphsched.processes.memory import keep_freed_memory
from graphsched.training.validation import Validator

LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "ppo": ("ppo", {}),
    # A control: how much of any gain is due to the smaller batches and the higher rate of `reinforce`?
    "ppo-small": ("ppo", {"instances": 8, "minibatches": 2, "learning_rate": 0.01, "encoder_share": 0.2}),
    "reinforce": ("reinforce", {}),
    "imitation": ("imitation", {}),
    "imitation-search": ("imitation", {"teacher": "search", "teacher_seconds": 0.03}),
}
"""The algorithm and the settings of each row."""
TEST_SETS = {
    "jobshop": {"10x10": 200, "20x15": 40},
    "workflow": {"50x8": 200, "200x16": 30},
}
"""For each problem, the number of test instances of each size."""
TEST_SEED = 7


def rows(recipe: str, learners: list[str], cpu_minutes: float, seeds: int, out: Path) -> Iterator[list[str]]:
    """Train and test each learner on one recipe. A run that `out` holds already is not repeated."""
    problem, _, tier = recipe.partition("-")
    validators = [
        Validator(
            get_problem(problem).with_features("raw" if tier else "expert"),
            graphsched.generate(problem, size, count, seed=TEST_SEED),
        )
        for size, count in TEST_SETS[problem].items()
    ]
    for name in learners:
        algorithm, settings = LEARNERS[name]
        ratios, updates = [], []
        for seed in range(seeds):
            folder = out / f"{recipe}-{name}-{seed}"
            model = graphsched.train(
                bundled("train", f"{recipe}.toml"),
                out=folder,
                resume=True,
                algorithm=algorithm,
                cpu_minutes=cpu_minutes,
                seed=seed,
                validation={"instances": 1, "every": 10**9, "keep": "last"},  # All the time goes to learning.
                **{algorithm: {"decay": "linear", **settings}},
            )
            ratios.append([validate(model)["validation_ratio"] for validate in validators])
            updates.append(read_model(folder / LATEST).notes["update"])
        figures = [f"{each.mean():.4f} ({each.min():.4f} to {each.max():.4f})" for each in np.array(ratios).T]
        yield [f"`{name}`", f"{np.mean(updates):.0f}", *figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    recipes = ["jobshop", "jobshop-raw", "workflow", "workflow-raw-start"]
    parser.add_argument("--recipes", nargs="+", choices=recipes, default=recipes)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--cpu-minutes", type=float, default=1.0, help="for each run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, help="keep the runs in this folder, and resume those that it has")
    given = parser.parse_args()
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        for recipe in given.recipes:
            sizes = TEST_SETS[recipe.partition("-")[0]]
            print_markdown(
                [f"`{recipe}`", "Updates", *(f"{size}: mean (range over seeds)" for size in sizes)],
                rows(recipe, given.learners, given.cpu_minutes, given.seeds, given.out or Path(scratch)),
            )


if __name__ == "__main__":
    main()
