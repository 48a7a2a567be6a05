"""The reference formulation of the edge problem beside our default, with the same instances and budget.

In each update, every variant plays the same generated fleets of 6 users and 2 servers for the same number of
steps. So the budget does not depend on the machine, and the CPU time is only reported. Each run's model is
then tested on fleets that no run has seen, and on the data folder's scenario of that size.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import data_folder, print_markdown

import graphsched
from graphsched.core import get_problem
from graphsched.nn.runner import play
from graphsched.training.recipe import read_recipe

PROBLEM = get_problem("edge")
RECIPE = Path(__file__).parents[1] / "train/reference-edge.toml"
STATED = read_recipe(RECIPE)
SAME_FOR_ALL = {
    **{key: STATED[key] for key in ("sizes", "generator", "validation")},
    "ppo": {key: STATED["ddpg"][key] for key in ("instances", "repeats", "max_steps")},
}
VARIANTS: dict[str, tuple[str | Path, dict[str, Any]]] = {
    "reference": (RECIPE, {}),
    "reference, with PPO": (RECIPE, {"algorithm": "ppo"}),
    "default": ("edge", {}),
}
"""The recipe of each row, and the changes to it."""
BASELINES = ("random", "shortest-queue", "expected-completion")
TEST_SEED, TEST_FLEETS, CLASSIC_EPISODES = 1000, 32, 2


def checked_ages(scenarios: list[Any], traces: list[Any]) -> np.ndarray:
    """Return the objective of each trace, all of which must pass the checker."""
    reports = list(map(PROBLEM.check, scenarios, traces))
    assert all(report.feasible for report in reports)
    return np.array([report.objective for report in reports])


def model_ages(model: Any, scenarios: list[Any]) -> np.ndarray:
    """Return a model's average age in one greedy episode of each scenario."""
    problem, rng = PROBLEM.with_features(model.features), np.random.default_rng(0)
    env = problem.rehearsal(scenarios, 1, rng, model.env)
    play(model.policy, env, list(map(problem.graph, scenarios)), np.ones(len(scenarios), bool), rng)
    return checked_ages(scenarios, [env.solution(episode) for episode in range(len(scenarios))])


def rows(updates: int, seeds: int) -> Iterator[list[str]]:
    """Yield a row for each baseline, and then for each variant: the mean over the seeds, and their range."""
    fleets = graphsched.generate("edge", STATED["sizes"][0], count=TEST_FLEETS, seed=TEST_SEED)
    classic = graphsched.read("edge", data_folder("edge") / "scenarios/classic_6x2.toml")
    scenarios, bounds = [*fleets, *[classic] * CLASSIC_EPISODES], [PROBLEM.bound(each) for each in fleets]

    def scores(ages: np.ndarray) -> tuple[float, float]:
        return np.mean(ages[:TEST_FLEETS] / bounds), np.mean(ages[TEST_FLEETS:])

    for name in BASELINES:
        rng = np.random.default_rng(0)
        traces = [PROBLEM.baselines[name](scenario, rng) for scenario in scenarios]
        yield [f"`{name}`", *(f"{score:.3f}" for score in scores(checked_ages(scenarios, traces))), ""]
    for name, (recipe, changes) in VARIANTS.items():
        results, cpu_s = [], []
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as out:
                began = time.process_time()
                model = graphsched.train(
                    recipe, out=out, seed=seed, updates=updates, **SAME_FOR_ALL, **changes
                )
                cpu_s.append(time.process_time() - began)
            results.append(scores(model_ages(model, scenarios)))
        cells = [
            f"{each.mean():.3f} ({each.min():.3f} to {each.max():.3f})" for each in np.transpose(results)
        ]
        yield [name, *cells, f"{np.median(cpu_s):.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=STATED["updates"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    header = ["Method", "Age over the bound, on new fleets", "Age on classic_6x2", "CPU seconds a run"]
    print_markdown(header, rows(arguments.updates, arguments.seeds))
