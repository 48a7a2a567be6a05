"""The reference timetabling formulation beside our default, on generated terms that nothing was tuned on.

For each seed, a Selector is trained under each reward for the same number of updates. Each Scheduler gets the
same number of passes. A cell of the table has, for each seed, the mean total of the timetables by the
checker, and in brackets the mean number of unplaced classes, which ranks first. The last column counts the
pairs of a term and a seed on which the reference is better, equal and worse.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from common import print_markdown

import graphsched
from graphsched.core import bundled

SEEDS = range(3)
RECIPES = {"reference": "reference-timetable.toml", "default": "timetable.toml"}
TERMS_SEED = 1717
TERMS_PER_UPDATE = 4

Standings = list[list[tuple[int, int]]]
"""The unplaced classes and the total, as [seed][term]."""


def train(recipe: str, seed: int, arguments: argparse.Namespace) -> Any:
    """Train a Selector by a recipe, on a smaller budget than its own."""
    with tempfile.TemporaryDirectory() as folder:
        return graphsched.train(
            bundled("train", recipe),
            out=Path(folder, "run"),
            seed=seed,
            updates=arguments.updates,
            sizes=[arguments.size],
            ppo={"instances": TERMS_PER_UPDATE},
            validation={"instances": 8, "every": max(arguments.updates // 2, 1)},
        )


def standings(terms: Sequence[Any], models: Sequence[Any], **options: Any) -> Standings:
    """Solve every term with each seed and its model."""
    results = (
        [graphsched.solve("timetable", term, model=model, seed=seed, **options) for term in terms]
        for seed, model in zip(SEEDS, models, strict=True)
    )
    return [[(each.metrics["unassigned"], each.metrics["total"]) for each in row] for row in results]


def table_row(name: str, reference: Standings, default: Standings) -> list[str]:
    cells = [
        "; ".join(f"{total:,.0f} ({unplaced:.2f})" for unplaced, total in np.mean(each, axis=1))
        for each in (reference, default)
    ]
    pairs = [pair for rows in zip(reference, default, strict=True) for pair in zip(*rows, strict=True)]
    wins, ties = sum(one < other for one, other in pairs), sum(one == other for one, other in pairs)
    return [name, *cells, f"{wins}, {ties}, {len(pairs) - wins - ties}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--size", default="60", help="the size of the terms, in training and in the tests")
    parser.add_argument("--updates", type=int, default=40, help="updates for each Selector")
    parser.add_argument("--passes", type=int, default=50, help="passes for each Scheduler")
    parser.add_argument(
        "--terms", type=int, default=6, help="terms for the Schedulers; one pass gets 8 times"
    )
    arguments = parser.parse_args()

    many_terms = graphsched.generate("timetable", arguments.size, 8 * arguments.terms, seed=TERMS_SEED)
    terms = many_terms[: arguments.terms]
    trained = {name: [train(recipe, seed, arguments) for seed in SEEDS] for name, recipe in RECIPES.items()}
    shipped = [graphsched.load_model("timetable")] * len(SEEDS)
    hierarchical = {"method": "hierarchical", "passes": arguments.passes}
    comparisons = {
        "Both levels": lambda name: standings(terms, trained[name], preset=name, **hierarchical),
        "The Selector alone, one pass": lambda name: standings(many_terms, trained[name], method="policy"),
        "The Scheduler, with the shipped Selector": lambda name: standings(
            terms, shipped, preset=name, **hierarchical
        ),
    }
    rows = (table_row(name, run("reference"), run("default")) for name, run in comparisons.items())
    print_markdown(["What differs", "Reference, by seed", "Default, by seed", "Better, equal, worse"], rows)


if __name__ == "__main__":
    main()
